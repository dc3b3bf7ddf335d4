"""JSON that somebody else wrote, in which any field may be missing or of another type."""

from __future__ import annotations

import json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Json = dict[str, Any]
else:
    Json = dict

# The one field of the event with which `doctor` tries a hook. It is sent straight back.
TRIAL = "rembric_trial"


def as_text(value: object) -> str:
    return value if isinstance(value, str) else ""


def as_object(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def as_integer(value: object) -> int | None:
    return value if isinstance(value, int) and not isinstance(value, bool) else None


def parse_object(data: bytes | str) -> Json:
    """The object that the data holds, or an empty one."""
    try:
        text = data if isinstance(data, str) else data.decode(errors="replace")
        return as_object(json.loads(text.lstrip("\ufeff")))
    except (ValueError, RecursionError):
        return {}


def encode(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")


def plain_text(result: object) -> str:
    """The text of a tool's result, be it a string, a list of content blocks or an object."""
    if result is None or isinstance(result, str):
        return result or ""
    if isinstance(result, list):
        return "\n".join(filter(None, map(plain_text, result)))
    fields = as_object(result)
    if fields.get("type") in ("image", "audio", "document"):
        return ""
    if "stdout" in fields or "stderr" in fields:
        return plain_text([fields.get("stdout") or None, fields.get("stderr") or None])
    for name in ("text", "content", "output", "result", "file", "filenames"):
        if isinstance(fields.get(name), (str, list, dict)):
            return plain_text(fields[name])
    return json.dumps(result, ensure_ascii=False)
