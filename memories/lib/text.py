"""Checks and redacts text on its way into the database."""

import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from memories.errors import InvalidInput
from rembric_client.redaction import redact_counting
from rembric_client.text import repair

_removed: ContextVar[set[str] | None] = ContextVar("removed", default=None)


@contextmanager
def noting_removals() -> Iterator[set[str]]:
    """Gathers the kinds of secret that are removed meanwhile, so that the writer can be told."""
    kinds: set[str] = set()
    outer = _removed.set(kinds)
    try:
        yield kinds
    finally:
        _removed.reset(outer)


def removal_notice(kinds: set[str]) -> str:
    if not kinds:
        return ""
    return f"Removed before saving, and marked [REDACTED]: {', '.join(sorted(kinds))}."


def redacted(text: str) -> str:
    text, counts = redact_counting(text)
    if (kinds := _removed.get()) is not None:
        kinds.update(counts)
    return text


def clean(field: str, text: str, limit: int) -> str:
    """The text as it will be stored. It is refused when blank or too long."""
    if len(text) > limit:
        raise InvalidInput(f"{field}: has {len(text):,} characters; the limit is {limit:,}.")
    if not (text := repair(text)).strip():
        raise InvalidInput(f"{field}: is blank.")
    # A redaction marker can be longer than the secret that it stands for.
    return redacted(text)[:limit]


def clean_optional(field: str, text: str | None, limit: int) -> str | None:
    return clean(field, text, limit) if text and repair(text).strip() else None


def clean_json(field: str, value: Any, limit: int) -> Any:
    """Any JSON value, with every string in it cleaned."""
    if isinstance(value, str):
        return clean_optional(field, value, limit) or value
    if isinstance(value, list):
        return [clean_json(field, item, limit) for item in value]
    if isinstance(value, dict):
        return {clean_json(field, k, limit): clean_json(field, v, limit) for k, v in value.items()}
    return value


def comparable(text: str) -> str:
    """The text without its differences of case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", repair(text)).casefold().split())
