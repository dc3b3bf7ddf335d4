"""The YAML or TOML at the top of a note."""

import json
import re
import tomllib
from typing import Any

import yaml

from memories import limits
from memories.errors import InvalidInput
from memories.lib.globs import split_patterns

_BLOCK = re.compile(r"[\s\ufeff]*(---|\+\+\+)[ \t]*\n((?:.*\n)*?)(?:\1|\.\.\.)[ \t]*(?:\n|$)")
_OPENING = re.compile(r"\s*---[ \t]*\n(?=[a-z])")
_FIRST_KEY = re.compile(r"""(?:[ \t]*(?:#.*)?\n)*+[ \t]*["']?([\w-]+)["']?[ \t]*[:=]""")
# Editors write `globs: *.ts` and `description: Tests: how`, which YAML does not allow.
_LOOSE_VALUE = re.compile(r"^([ \t]*(?:[\w-]+:|-)[ \t]+)(\S.*)$", re.MULTILINE)


class FrontMatter:
    """Keys are in lower case without `_` or `-`. It remembers which were never asked for."""

    def __init__(self, values: dict[str, Any]) -> None:
        nested = values.get("metadata")
        if isinstance(nested, dict):
            values = nested | {key: value for key, value in values.items() if key != "metadata"}
        self._values = {_plain(key): value for key, value in values.items()}
        self._unread = {_plain(key): str(key) for key, value in values.items() if value}

    def has(self, *keys: str) -> bool:
        return any(key in self._values for key in keys)

    def text(self, *keys: str) -> str:
        for key in keys:
            value = self._values.get(key, "")
            if not isinstance(value, list | dict) and str(value).strip():
                self._unread.pop(key, None)
                return str(value).strip()
        return ""

    def items(self, *keys: str) -> list[str]:
        """A list, or a text with commas."""
        for key in keys:
            if isinstance(value := self._values.get(key), list):
                self._unread.pop(key, None)
                return [item.strip() for item in value if isinstance(item, str) and item.strip()]
        return [item.strip("\"'[] ") for item in split_patterns(self.text(*keys))]

    @property
    def unread(self) -> list[str]:
        return list(self._unread.values())


def split(whole: str) -> tuple[FrontMatter, str]:
    """The front matter and the body. The lines that it took stay, empty.

    One tool may put its block above another's, so several are merged.
    """
    values: dict[str, Any] = {}
    end = 0
    while block := _BLOCK.match(whole, end, limits.IMPORT_FRONT_MATTER):
        key = _FIRST_KEY.match(block[2])
        # After the first, `---` may as well be a rule above a line such as `Note: this`.
        if block[2].strip() and not (key and (end == 0 or key[1][0].islower())):
            break
        values |= _parse(block[2], block[1])
        end = block.end()
    if end == 0 and (opening := _OPENING.match(whole)) and _FIRST_KEY.match(whole, opening.end()):
        limit = f"{limits.IMPORT_FRONT_MATTER:,} characters"
        raise InvalidInput(f"Its front matter is not closed by `---` within {limit}.")
    return FrontMatter(values), "\n" * whole.count("\n", 0, end) + whole[end:]


def _parse(text: str, fence: str) -> dict[str, Any]:
    try:
        if fence == "+++":
            return tomllib.loads(text)
        try:
            values = _load(text)
        except yaml.YAMLError:
            values = _load(_LOOSE_VALUE.sub(_quoted, text.expandtabs(2)))
    except (yaml.YAMLError, tomllib.TOMLDecodeError, RecursionError) as error:
        cause = getattr(error, "problem", None) or str(error).partition("\n")[0]
        raise InvalidInput(f"Its front matter cannot be read: {cause}.") from None
    if values and not isinstance(values, dict):
        raise InvalidInput("Its front matter is not a list of keys, each with `: ` and a value.")
    return values or {}


def _load(text: str) -> Any:
    """Every scalar stays text, so that `title: No` and `date: 2026-03` mean what they say."""
    return yaml.load(text, yaml.BaseLoader)


def _quoted(line: re.Match[str]) -> str:
    try:
        if not isinstance(_load(line[2]), dict):
            return line[0]
    except yaml.YAMLError:
        pass
    return line[1] + json.dumps(line[2].rstrip(), ensure_ascii=False)


def _plain(key: object) -> str:
    return re.sub(r"[_ -]", "", str(key)).lower()
