"""Checks and redacts text on its way into the database."""

import unicodedata
from typing import Any

from memories.errors import InvalidInput
from rembric_client.redaction import redact
from rembric_client.text import repair


def clean(field: str, text: str, limit: int) -> str:
    """The text as it will be stored. It is refused when blank or too long."""
    if len(text) > limit:
        raise InvalidInput(f"{field}: has {len(text):,} characters; the limit is {limit:,}.")
    if not (text := repair(text)).strip():
        raise InvalidInput(f"{field}: is blank.")
    # A redaction marker can be longer than the secret that it stands for.
    return redact(text)[:limit]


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
