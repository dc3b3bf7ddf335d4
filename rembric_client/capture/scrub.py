"""Removes secrets and our own blocks from text, and only then cuts it to size."""

from __future__ import annotations

import json

from rembric_client import limits
from rembric_client.payloads import Json
from rembric_client.redaction import redact, without_private_spans
from rembric_client.text import repair

# How far beyond a cut the redactor reads, so that it sees all of a secret that lies across it.
_MARGIN = 8 * 1024


def clean(text: str, limit: int) -> str:
    """Keeps the start and the end of a long text: an error is usually last."""
    text = without_our_blocks(text).replace("\0", "")
    reach = limit // 2 + _MARGIN
    if len(text) > 2 * reach:
        text = without_private_spans(text)
    if len(text) <= 2 * reach:
        return cut(redact(repair(text)), limit)
    # Redaction can shrink a margin into view, so no word that the margin's edge split is kept.
    start = _without_last_word(redact(repair(text[:reach])))
    end = _without_last_word(redact(repair(text[-reach:]))[::-1])[::-1]
    return _join(start.encode(), end.encode(), limit, len(text.encode(errors="replace")))


def cut(text: str, limit: int) -> str:
    data = text.encode()
    return text if len(data) <= limit else _join(data, data, limit, len(data))


def clean_input(fields: Json) -> Json:
    """A tool's arguments. Each is judged with its name, which may be what marks it a secret."""
    cleaned: Json = {}
    room = limits.INPUT_BYTES - 2
    # The command first, so that a long argument cannot crowd it out.
    for name in sorted(fields, key=lambda name: name != "command")[: limits.INPUT_FIELDS]:
        label = clean(name, 100)
        room -= len(label.encode()) + 8
        if room < 100:
            break
        cleaned[label] = value = _clean_field(label, fields[name], min(limits.FIELD_BYTES, room))
        room -= len((value if isinstance(value, str) else json.dumps(value)).encode())
    return cleaned


def without_our_blocks(text: str) -> str:
    kept, position = [], 0
    unclosed: set[str] = set()
    search = 0
    while (start := text.find("<rembric-", search)) >= 0 and len(unclosed) < 8:
        name = text[start + 1 : start + 40].replace(">", " ").split()[0]
        end = -1 if name in unclosed else text.find(f"</{name}>", start)
        if end < 0:
            unclosed.add(name)
            search = start + 1
        else:
            kept.append(text[position:start])
            position = search = end + len(name) + 3
    return "".join([*kept, text[position:]])


def _clean_field(name: str, value: object, limit: int) -> object:
    if value is None or isinstance(value, bool):
        return value
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    if len(text) <= limits.FIELD_BYTES and name not in ("command", "description", "file_path"):
        opening = f'"{name}": "'
        named = redact(opening + repair(text).replace('"', "'") + '"')
        if named.startswith(f"{opening}[REDACTED:assigned_secret]"):
            return "[REDACTED:assigned_secret]"
    cleaned = clean(text, limit)
    is_plain_number = isinstance(value, int) and cleaned == text
    return value if is_plain_number else cleaned


def _join(start: bytes, end: bytes, limit: int, size: int) -> str:
    half = (limit - 40) // 2
    start, end = start[:half], end[-half:]
    gap = f"\n[… {size - len(start) - len(end)} bytes cut …]\n"
    return start.decode(errors="ignore") + gap + end.decode(errors="ignore")


def _without_last_word(text: str) -> str:
    words = text.rsplit(None, 1)
    return words[0] if len(words) > 1 and len(words[1]) < _MARGIN else text[:-_MARGIN]
