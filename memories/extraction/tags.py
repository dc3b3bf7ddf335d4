"""Spells tags one way, so that a filter finds them however they were typed."""

import re
import unicodedata
from collections.abc import Iterable

from anyascii import anyascii

from memories import limits
from memories.errors import InvalidInput
from memories.lib.text import clean
from rembric_client.redaction import MARKER

_WORD_BREAK = re.compile(r"[\s._/\\-]+")
_SYMBOL = re.compile(r"[^a-z0-9 ]+")


def normalise_tags(tags: Iterable[str]) -> list[str]:
    """Lowercase ASCII words joined by hyphens, each tag once, in the order given."""
    tags = list(tags)
    if len(tags) > limits.TAGS:
        raise InvalidInput(f"tags: has {len(tags):,} items; the limit is {limits.TAGS}.")
    return list(dict.fromkeys(_normalise(tag) for tag in tags))


def spelled_tag(tag: str) -> str:
    """As a save would store it, for a filter. One that no save would take stays as it is."""
    return "-".join(ascii_words(tag[: 4 * limits.TAG])) or tag


def ascii_words(text: str) -> list[str]:
    """The words of redacted text. Redact first: no secret is recognisable afterwards."""
    text = anyascii(unicodedata.normalize("NFKC", re.sub(MARKER, " redacted ", text)))
    return _SYMBOL.sub("", _WORD_BREAK.sub(" ", text.lower())).split()


def _normalise(tag: str) -> str:
    tag = clean("tags", unicodedata.normalize("NFKC", tag), limits.TAG)
    spelled = "-".join(ascii_words(tag))
    if not spelled:
        raise InvalidInput(f"tags: {tag!r} has no letter or digit.")
    if len(spelled) > limits.TAG:
        raise InvalidInput(
            f"tags: {tag!r} has {len(spelled):,} characters in ASCII; the limit is {limits.TAG}."
        )
    return spelled
