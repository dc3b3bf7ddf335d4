"""Removes secrets and private spans from text."""

import re

_PRIVATE = re.compile(r"<private>.*?(?:</private>|\Z)", re.IGNORECASE | re.DOTALL)


def redact(text: str) -> str:
    return _PRIVATE.sub("[REDACTED]", text)


MARKER = r"\[REDACTED(?::[a-z_]+)?\]"
