import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memories.extraction.topic_keys import nearby_prefix, suggest_topic_key
from memories.models import Memory


@pytest.mark.parametrize(
    ("type", "text", "key"),
    [
        ("project", "The auth model is in src/auth.py", "decision/auth-model-src-auth-py"),
        ("user", "Configuración de la caché", "preference/configuracion-cache"),
        ("procedural", "b c d e f g h i", "runbook/b-c-d-e-f-g"),
        ("feedback", "x" * 47 + " cut", "feedback/" + "x" * 47),
        ("reference", "数据库 Redis", "reference/redis"),
        ("project", "key gh" + "p_" + "aB3x" * 9, "decision/key-redacted"),
        *[("project", text, None) for text in ("", "2024 12", "the of", "数据库 カナ 한글")],
    ],
)
def test_suggestions(type, text, key):
    assert suggest_topic_key(type, text) == key


def test_nearby_keys_share_the_family_and_two_words():
    assert nearby_prefix("decision/auth-model-v2") == "decision/auth-model"
    assert nearby_prefix("decision/auth") == "decision/auth"


@given(st.sampled_from(Memory.Type.values), st.text())
def test_every_suggestion_is_a_tidy_key(type, text):
    key = suggest_topic_key(type, "cache " + text)
    assert re.fullmatch("[a-z]+/cache(-[a-z0-9]+){0,5}", key)
    assert key.startswith(nearby_prefix(key))
