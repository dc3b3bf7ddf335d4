"""Reads a request's JSON body within the size and nesting limits."""

import json
import math
from typing import Any

from django.conf import settings
from django.http import HttpRequest

from memories import limits
from memories.errors import InvalidInput, TooLarge
from rembric_client.text import repair


def read_body(request: HttpRequest, limit: int | None = None) -> bytes:
    limit = limit or settings.MAX_BODY_BYTES
    declared = request.META.get("CONTENT_LENGTH") or ""
    if declared.isdecimal():
        if int(declared) > limit:
            raise too_large(limit)
        return request.read()

    # Django takes a chunked body for an empty one, so it is read from the server's own stream.
    body = bytearray()
    if request.META.get("wsgi.input_terminated"):
        while len(body) <= limit and (chunk := request.META["wsgi.input"].read(65_536)):
            body += chunk
    if len(body) > limit:
        raise too_large(limit)
    return bytes(body)


def parse_json(body: bytes | str) -> Any:
    """A JSON value that can be stored and sent again: whole characters and finite numbers."""
    return storable(load_json(body))


def load_json(body: bytes | str) -> Any:
    """For a body whose parts stand or fall alone. Pass each of them through `storable`."""
    try:
        return json.loads(body)
    except RecursionError:
        raise _too_deep() from None
    except ValueError as error:
        raise InvalidInput(f"The body is not valid JSON in UTF-8: {error}.") from None


def compact_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def storable(value: Any, depth: int = limits.JSON_NESTING) -> Any:
    if isinstance(value, str):
        return repair(value)
    if isinstance(value, float) and not math.isfinite(value):
        raise InvalidInput("The body is not valid JSON: a number is infinite or not a number.")
    if not isinstance(value, list | dict):
        return value
    if depth == 0:
        raise _too_deep()
    if isinstance(value, list):
        return [storable(item, depth - 1) for item in value]
    return {repair(key): storable(item, depth - 1) for key, item in value.items()}


def too_large(limit: int) -> TooLarge:
    setting = " (MAX_BODY_BYTES)" if limit == settings.MAX_BODY_BYTES else ""
    return TooLarge(f"The body is larger than {limit:,} bytes{setting}.")


def _too_deep() -> InvalidInput:
    return InvalidInput(f"The body is nested more than {limits.JSON_NESTING} levels deep.")
