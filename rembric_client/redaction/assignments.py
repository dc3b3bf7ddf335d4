"""Finds values given to a name such as `password`: in code, JSON, YAML, flags, URLs, env files."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import lru_cache

from rembric_client.redaction import values

QUOTE = r"""(?:\\?["'])?"""

NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
# What a name ends in, and how its value is judged. The first that fits is used.
_NAMES = (
    (r"pass_?phrase", values.is_passphrase),
    (r"pass_?wor[dt]|passwd|pwd|(?<![a-z])pass|pgpass|sshpass", values.is_password),
    (r"token", values.is_issued_token),
    (r"secret|(?:api|access|secret|private|account)_?key(?:_base)?", values.is_token),
    (r"credentials?|assertion|signature|(?<![a-z])(?:sig|auth|key)|cookie", values.is_key),
)
_HARMLESS_NAME = (
    r"idempoten|pub(?:lic|lishable)?_?key|(?:page|next|continuation|sync|cancel)_?token"
    r"|(?:cache|primary|foreign|sort|partition|topic|object|row|issue|project|dedup)_?key"
    r"|^oldpwd$|^key$"
)
_NAME_END = (
    r"(?i)(?:pass(?:[_-]?(?:wor[dt]|phrase)|wd)?|pwd|secret|token|key(?:_base)?|credentials?"
    r"|assertion|signature|sig|auth|cookie)(?:_?\d{1,2})?"
    rf"(?P<sign>{QUOTE}[\]*`]{{0,2}}[ \t]{{0,40}}(?:: ?(?:str|string) ?=|:=|=>|[:=](?![:=]))"
    r"(?:\*\*(?= ))?[ \t]{0,40}|>|[ ](?!-))"
)
_VALUE = (
    r'''[bru]?(?:"((?:[^"\\\n]|\\.){0,4096})"|'([^'\n]{0,4096})'|\\"([^"\n]{0,4096}?)\\"'''
    r"|`([^`\n]{0,4096})`)"
    # Unquoted, it runs to white space, or to the separator before another name.
    r"""|["']?((?:[^\s"'`&;,\\<]|[&;,](?![\w.-]{1,40}[=:]|[\s&"'`]|$)|<(?!/))+)"""
)


def assigned_secrets(text: str) -> Iterator[tuple[int, int]]:
    if not any(sign in text for sign in ("=", ":", "--", "</")):
        return
    position = 0
    for found in re.finditer(_NAME_END, text, re.ASCII):
        if found.start() < position:
            continue
        lead = text[max(0, found.start() - 60) : found.start("sign")]
        before = lead.rstrip(NAME_CHARACTERS)
        name, sign = lead[len(before) :], found["sign"]
        if (sign == " " and not name.startswith("--")) or (sign == ">" and before[-1:] != "<"):
            continue
        judge = values.is_key if name == "key" and before[-1:] in ("?", "&") else judge_for(name)
        value = re.compile(_VALUE).match(text, found.end()) if judge else None
        if not (judge and value and value.lastindex):
            continue
        start, end = value.span(value.lastindex)
        literal = end < value.end()
        if not literal:
            position = end
            end = start + len(_without_closing_punctuation(text[start:end]))
            after = text[end : end + 2]
            if sign == ">" and after != "</":
                continue
            if sign == ": " and _is_a_result(before, name):
                continue
            literal = _is_configuration(before, name, sign, text[start:end], after)
        if judge(text[start:end], literal):
            position = end
            yield start, end


@lru_cache(maxsize=256)
def judge_for(name: str) -> Callable[[str, bool], bool] | None:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|-", "_", name).lower().strip("_0123456789")
    if re.search(_HARMLESS_NAME, words):
        return None
    return next((judge for ending, judge in _NAMES if re.search(f"(?:{ending})$", words)), None)


def _is_a_result(before: str, name: str) -> bool:
    """As in "Tests pass: 142/142" and "--- PASS: TestS3", but not after a user's name."""
    line = before.rpartition("\n")[2].lower()
    is_prose = name == "PASS" or (name.lower() == "pass" and line[-2:-1].isalpha())
    return is_prose and not re.search("user|login|admin", line)


def _is_configuration(before: str, name: str, sign: str, value: str, after: str) -> bool:
    """Whether an unquoted value is the value itself, and not a variable or a sentence."""
    if sign == "=":
        return name.isupper() or name[0] == "-" or before.endswith(("?", "&", ";"))
    if sign == ": ":
        fills_its_line = not before.rpartition("\n")[2].strip(" \t-") and after[:1] in "\r\n"
        return fills_its_line and value.isalpha() and value.islower()
    return sign == ">"


def _without_closing_punctuation(value: str) -> str:
    unopened = "".join(closer for opener, closer in ("()", "[]", "{}") if opener not in value)
    return value if value.endswith("...") else value.rstrip(".:" + unopened)
