from dataclasses import replace

import pytest
from django.core import checks
from django.db import models
from django.test.utils import isolate_apps

from memories.models import Entity, Prompt
from memories.policy import WORKING_STATE, Policy
from rembric.checks import problems_of


def test_every_model_has_a_true_policy():
    assert checks.run_checks(tags=[checks.Tags.models]) == []


@isolate_apps("rembric")
@pytest.mark.parametrize(
    "field", [models.CharField, models.SlugField, models.TextField, models.JSONField]
)
def test_a_new_text_field_must_be_named(field):
    class Note(models.Model):  # noqa: DJ008
        words = field()

        class Meta:
            app_label = "rembric"

    assert list(problems_of(Note)) == ["It has no `policy`."]
    Note.policy = Policy(not_exported=WORKING_STATE, undo="")
    assert list(problems_of(Note)) == ["Its policy does not say what erasure does with `words`."]
    Note.policy = replace(Note.policy, text="words")
    assert list(problems_of(Note)) == []


@pytest.mark.parametrize(
    ("model", "untruth", "complaint"),
    [
        (Prompt, {"codes": "gone"}, "`gone`, which is not one of its text fields"),
        (Prompt, {"undo": "wish"}, "`wish`, which nothing reverts"),
        (Prompt, {"not_exported": WORKING_STATE}, "It is exported"),
        (Entity, {"not_exported": None}, "Export it"),
    ],
)
def test_an_untrue_policy_stops_the_server(monkeypatch, model, untruth, complaint):
    monkeypatch.setattr(model, "policy", replace(model.policy, **untruth))
    [error] = checks.run_checks(tags=[checks.Tags.models])
    assert (error.obj, complaint in error.msg) == (model, True)
