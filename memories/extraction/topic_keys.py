"""Suggests the key under which an evolving fact is saved."""

import re

from memories.extraction.tags import ascii_words
from rembric_client.redaction import redact

FAMILIES = {
    "user": "preference",
    "feedback": "feedback",
    "project": "decision",
    "procedural": "runbook",
    "reference": "reference",
}
WORDS = 6
SLUG_LENGTH = 48

_STOP_WORD = re.compile(
    "a|an|and|are|as|at|be|been|but|by|for|from|has|have|in|into|is|it|its|of|on|or|our|that|the"
    "|their|this|to|was|we|were|will|with"
    "|al|como|con|de|del|el|en|es|la|las|lo|los|o|para|por|que|se|su|sus|un|una|unas|unos|y"
)
# Han, Kana and Hangul: their romanisation is too ambiguous to name a topic.
_UNSPELLABLE = re.compile(
    r"[\u1100-\u11ff\u2e80-\u9fff\uac00-\ud7ff\uf900-\ufaff\uff66-\uffdc\U00020000-\U0003ffff]+"
)


def suggest_topic_key(type: str, text: str) -> str | None:
    """`<family>/<first words>`, or None when the text has no word to make one from."""
    words = ascii_words(_UNSPELLABLE.sub(" ", redact(text)))
    kept = [word for word in words if not _STOP_WORD.fullmatch(word)][:WORDS]
    if all(word.isdigit() for word in kept):
        return None
    return f"{FAMILIES[type]}/{'-'.join(kept)[:SLUG_LENGTH].rstrip('-')}"


def nearby_prefix(key: str) -> str:
    """The family and first two words, which keys on the same subject tend to share."""
    family, slash, slug = key.rpartition("/")
    return family + slash + "-".join(slug.split("-")[:2])
