"""Checks and redacts a record's value for one column."""

import json
import math
import re
from functools import lru_cache
from typing import Any

from django.core.exceptions import ValidationError
from django.db import models

from memories import limits
from memories.errors import InvalidInput
from memories.lib.text import clean
from memories.models import Memory
from rembric.transfer import dates
from rembric.transfer.kinds import Field

# Hashes and keys, which the redactor would take for secrets.
_VERBATIM = {"key", "fingerprint", "hash", "checkout", "subject_id", "conversation", "slot"}
_VERBATIM |= {"imported_hash", "before", "after", "elsewhere", "source"}
_ID = re.compile(r"[A-Za-z0-9_-]+")
_MEMORY_ID = 26  # The search index keeps no more of one.


def checked_id(name: str, model: Any, value: object) -> str:
    longest = _MEMORY_ID if model is Memory else model._meta.pk.max_length
    if not (isinstance(value, str) and len(value) <= longest and _ID.fullmatch(value)):
        raise InvalidInput(f"{name}: an id has 1 to {longest} letters, digits, _ and -.")
    return value


def checked(name: str, field: Field, value: Any) -> Any:
    if isinstance(field, models.DateTimeField):
        return dates.parse(name, value)
    if isinstance(field, models.JSONField):
        if field.has_default() and not isinstance(value, type(field.get_default())):
            raise InvalidInput(f"{name}: is not shaped like {json.dumps(field.get_default())}.")
        return _json(name, value, limits.JSON_NESTING)
    choices = [choice for choice, _ in field.choices or ()]
    if choices and value not in choices and not (field.blank and value == ""):
        raise InvalidInput(f"{name}: choose one of {', '.join(map(str, choices))}.")
    if isinstance(field, models.CharField | models.TextField):
        if not isinstance(value, str):
            raise InvalidInput(f"{name}: is not text.")
        limit = field.max_length or limits.MEMORY_CONTENT
        return value if field.choices else _text(name, value, limit)
    if isinstance(field, models.BooleanField):
        if value not in (True, False):
            raise InvalidInput(f"{name}: is neither true nor false.")
        return bool(value)
    return _number(name, field, value)


def _number(name: str, field: Field, value: Any) -> Any:
    wanted = int if isinstance(field, models.IntegerField) else int | float
    if not isinstance(value, wanted) or not abs(value) < 2**63:
        raise InvalidInput(f"{name}: is not a number that fits.")
    try:
        field.run_validators(value)
    except ValidationError as error:
        raise InvalidInput(f"{name}: {error.messages[0]}") from None
    return value


def _text(name: str, text: str, limit: int) -> str:
    if name in _VERBATIM:
        if len(text) > limit or not text.isprintable():
            raise InvalidInput(f"{name}: is too long, or holds a control character.")
        return text
    if not text.strip() and len(text) <= limit:
        return text
    return _short(name, text, limit) if len(text) <= limits.NAME else clean(name, text, limit)


_short = lru_cache(1024)(clean)  # Names and labels come again on every row.


def _json(name: str, value: Any, depth: int) -> Any:
    if depth < 0:
        raise InvalidInput(f"{name}: is nested more than {limits.JSON_NESTING} deep.")
    if isinstance(value, str):
        return _text(name, value, limits.MEMORY_CONTENT)
    if isinstance(value, list):
        return [_json(name, item, depth - 1) for item in value]
    if isinstance(value, dict):
        return {_json(name, k, 0): _json(name, v, depth - 1) for k, v in value.items()}
    if isinstance(value, bytes) or (isinstance(value, float) and not math.isfinite(value)):
        raise InvalidInput(f"{name}: holds a value that JSON has not.")
    return value
