"""Keeps a spreadsheet from running text as a formula, in a way that an import can take back."""

import re

FIRST_COLUMNS = (  # Every release writes these.
    "id",
    "project",
    "type",
    "title",
    "content",
    "tags",
    "topic_key",
    "status",
    "created_at",
    "occurred_at",
)
COLUMNS = (*FIRST_COLUMNS, "paths", "branch", "loaded_by")

# A spreadsheet that expects another separator starts a cell after a semicolon, tab or line end.
_START = r"(?:^|(?<=[;\t\r\n]))"
_FORMULA = r"""['" \xa0]*[=+\-@＝＋－＠]"""
_TO_DEFUSE = re.compile(rf"{_START}(?={_FORMULA})|^(?='*[\t\r])")
_DEFUSED = re.compile(rf"{_START}'(?={_FORMULA})|^'(?='*[\t\r])")


def defuse(text: str) -> str:
    return _TO_DEFUSE.sub("'", text)


def restore(text: str) -> str:
    return _DEFUSED.sub("", text)
