"""Tells a secret from the code, placeholder or prose that stands where a secret could."""

from __future__ import annotations

import re

# Only the start of a value is judged, which keeps the cost of a huge one flat.
JUDGED = 256

_PLACEHOLDER = (
    r"(?i)example|placeholder|redacted|change.?(?:me|this|it)|replace.?me|dummy|(?<![a-z0-9])your"
    r"|xxxx|\*\*\*|\.\.\.|…|•|\$[{(]|\{\{|\{[\w.\[\]!:]*\}|<[\w -]+>|%\(|^%\w+%?$|^\$[a-z_:]+\d*$"
    r"|[_-]here$"
)
# Types, states and the well-known passwords of development set-ups.
_HARMLESS = (
    r"(?i)(?:true|false|null|none|nil|undefined|empty|unset|required|optional|hidden|masked|invalid"
    r"|missing|string|bytes|text|bool(?:ean)?|unknown|default|enabled|disabled|prompt|stdin|value"
    r"|postgres|mysql|root|admin|guest|user|test(?:ing)?|demo|foo|bar|str|int|uuid"
    r"|(?:secure|secret)str(?:ing)?|n?(?:var)?char\d?)[!?]?(?:\(\d+\))?"
    # Counts, times and standards.
    r"|\d{1,4}(?:[/.:]\d{1,4}){1,2}%?|\d{1,4}(?:%|ms|[smhd])|\d{1,4}-[a-z]{3,12}|\d{1,3}\+"
    r"|(?:argon2(?:id?|d)|bcrypt|scrypt|pbkdf2|sha|md5|base|aes|scram-sha|utf|[hre]s)[_-]?(?:sha)?\d*"
    r"(?:-[a-z]+)?"
)
_SPEAKS_OF_A_SECRET = r"(?i)passw|passphrase|(?<![a-z])(?:pass|pwd?)(?![a-z])|secret|token|key"
_WORDS_AND_NUMBERS = r"[$-]{0,2}[a-z]+(?:[./_-](?:[a-z]+|\d{1,4}[a-z]{0,3}))+"
_PATH_OR_ADDRESS = r"~?/[\w.-]+(?:/|$)|\.{1,2}/|[A-Za-z]:\\|[a-z][a-z0-9+]{1,15}://|arn:"
_CODE = (
    r"[(\[{<*&!@:]{0,2}[A-Za-z_][\w.:>?!-]*(?:[(\[<]|[)\]}]*$(?<=[)\]}]))"
    r"|[A-Za-z_]\w*(?:(?:\??\.|::|->)[A-Za-z_]\w*)+$|[(\[{<]"
)


def is_placeholder(value: str) -> bool:
    value = value[:JUDGED]
    return len(set(value)) < 2 or bool(re.search(_PLACEHOLDER, value))


def is_random(value: str) -> bool:
    """Whether it has a long stretch of hex, or letters and digits that make no words."""
    value = value[:JUDGED]
    if re.search(r"(?i)[0-9a-f]{8}(?:-?[0-9a-f]{4}){2}", value):
        return True
    if len(re.findall(r"[A-Za-z]\d|\d[A-Za-z]", value)) >= 3:
        return True
    return len(value) >= 12 and _wordless(value) >= 0.7 * len(value)


def is_key_material(run: str) -> bool:
    """Random enough to be a secret although nothing names it one. Hashes and ids are not."""
    run = run[:JUDGED]
    if not re.search(r"\d", run) or len(set(run)) < 20 or is_placeholder(run):
        return False
    if re.search("(?i)abcdef|012345|123456", run):  # An alphabet.
        return False
    return _wordless(run) >= max(24, 0.62 * len(run))


def _is_jumbled(value: str, share: float = 0.5) -> bool:
    """Capitals and small letters in an order that no name has."""
    is_plain = len(value) >= 12 and value.isalnum()
    return is_plain and _wordless(value) >= share * len(value)


def _wordless(value: str) -> int:
    """How many characters stand in mixed-case stretches without being part of a word."""
    count = 0
    for part in re.findall(r"[A-Za-z0-9+]+", value):
        if not (part.islower() or part.isupper() or part.isdigit()):
            words = re.findall(r"[A-Z]?[a-z]{3,}|[A-Z]{4,}(?![a-z])", part)
            count += len(part) - sum(len(word) for word in words if _is_pronounceable(word))
    return count


def _is_pronounceable(word: str) -> bool:
    word = word.lower()
    vowels = sum(letter in "aeiouy" for letter in word)
    return vowels * 4 >= len(word) - 1 and not re.search(
        "q[^u]|[jxzv][^aeioupt]|[^aeiouy]{5}", word
    )


def is_password(value: str, literal: bool) -> bool:
    """`literal` says that the value cannot be code: it is quoted, or in a flag or env file."""
    value = value[:JUDGED]
    if len(value) < 4 or _is_no_secret(value, literal):
        return False
    if not re.search("[A-Za-z0-9]", value):
        return False
    if re.search(r"\s", value):
        return False
    if re.fullmatch(r"[\w./-]+", value) and not re.search(r"\d", value):
        is_a_name = re.search(_SPEAKS_OF_A_SECRET, value) or _is_constant(value)
        return _is_jumbled(value) or (literal and not is_a_name)
    if not literal and re.fullmatch(r"[\d.]{1,5}|(?i:pass(?:word)?|pwd?)_?\d|\w+_\w+\d?", value):
        return is_random(value)
    return literal or bool(re.search(r"\d|\w[!@#$%^&*]", value))


def is_passphrase(value: str, literal: bool) -> bool:
    if re.search(r"\s", value[:JUDGED]):
        return not is_placeholder(value) and not re.search(_SPEAKS_OF_A_SECRET, value[:JUDGED])
    return is_password(value, literal)


def is_token(value: str, literal: bool) -> bool:
    value = value[:JUDGED]
    if len(value) < 8 or re.search(r"[^!-~]", value) or _is_no_secret(value, literal):
        return False
    if is_random(value) or (literal and _is_jumbled(value, share=0.3)):
        return True
    if re.search(_SPEAKS_OF_A_SECRET + "|_", value) and not literal:
        return False
    return bool(re.search(r"\d\d", value) and re.search("[A-Za-z]{3}", value))


def is_issued_token(value: str, literal: bool) -> bool:
    """A token is made by a machine, so words and numbers, as in `color-primary-500`, are none."""
    is_a_name = re.fullmatch(_WORDS_AND_NUMBERS, value[:JUDGED])
    if is_a_name and not re.search(_SPEAKS_OF_A_SECRET, value[:JUDGED]):
        return False
    return is_token(value, literal)


def is_spoken_secret(value: str) -> bool:
    """What follows "the password is" is most often a word, so it must mix letters and digits."""
    is_a_word_and_digits = re.fullmatch(r"[A-Za-z]{3,}[!@#$%&*]?\d+[!@#$%&*]?", value)
    is_mixed = is_a_word_and_digits or is_random(value) or _is_jumbled(value)
    return bool(is_mixed) and is_password(value, literal=False)


def is_key(value: str, literal: bool) -> bool:
    """For names that often hold something harmless, such as `signature` and `auth`."""
    return len(value) >= 16 and is_token(value, literal) and is_random(value)


def _is_no_secret(value: str, literal: bool) -> bool:
    if is_placeholder(value) or re.fullmatch(_HARMLESS, value):
        return True
    if re.match(_PATH_OR_ADDRESS, value) and not is_key_material(value):
        return True
    return not literal and bool(re.match(_CODE, value)) and not is_key_material(value)


def _is_constant(value: str) -> bool:
    return value.isupper() and "_" in value
