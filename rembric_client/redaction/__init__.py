"""Removes secrets and private spans from text, in the client and again in the server.

Every hook process imports this, so a pattern is compiled only once a text holds one of its hints.
Every pattern is linear: a repeat is bounded, or cannot fail, or starts only where a word starts.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from rembric_client.redaction import places, services, values
from rembric_client.redaction.assignments import QUOTE, assigned_secrets

MARKER = r"\[REDACTED(?::[a-z_]+)?\]"
PRIVATE = "private"

# A marker can uncover a neighbour that was hidden inside a longer word.
_MOST_PASSES = 4

# The start of a word, also behind a JSON or URL escape.
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2}))"


TYPE_CHECKING = False
if TYPE_CHECKING:
    _Detector = tuple[str, tuple[str, ...], Callable[[str], Iterator[tuple[int, int]]]]


def redact(text: str) -> str:
    return redact_counting(text)[0]


def redact_counting(text: str) -> tuple[str, dict[str, int]]:
    """The redacted text, and how many of each kind it lost."""
    counts: dict[str, int] = {}
    for _ in range(_MOST_PASSES):
        before, held = text, set(filter(text.lower().__contains__, _HINTS))
        for kind, hints, find in _DETECTORS:
            if not held.isdisjoint(hints):
                text = _replace(text, find(text), kind, counts)
        if text == before:
            break
    return text, counts


def without_private_spans(text: str) -> str:
    """For a text that is too long to redact whole: a span can open anywhere in it."""
    return _replace(text, private_spans(text), PRIVATE, {}) if "<private" in text.lower() else text


def _replace(text: str, spans: Iterator[tuple[int, int]], kind: str, counts: dict[str, int]) -> str:
    marker = "[REDACTED]" if kind == PRIVATE else f"[REDACTED:{kind}]"
    kept, position = [], 0
    for start, end in spans:
        kept.append(text[position:start])
        position = end
        counts[kind] = counts.get(kind, 0) + 1
    return marker.join([*kept, text[position:]])


def private_spans(text: str) -> Iterator[tuple[int, int]]:
    """Spans nest, and one that is never closed runs to the end."""
    depth = start = 0
    tags = list(re.finditer(r"(?i)<(/?)private(?:\s{1,9}\w{1,40}=[^<>]{0,200}|\s{0,9})>", text))
    closers = {tag[0] for tag in tags if tag[1]}
    for tag in tags:
        if not tag[1]:
            if _is_a_type(text, tag) and f"</{tag[0][1:]}" not in closers:
                continue
            start = start if depth else tag.start()
            depth += 1
        elif depth:
            depth -= 1
            if not depth:
                yield start, tag.end()
    if depth:
        yield start, len(text)


def _is_a_type(text: str, tag: re.Match[str]) -> bool:
    """As in `PKey<Private>` and `key::<Private>`."""
    before = text[max(0, tag.start() - 2) : tag.start()]
    return tag[0] == "<Private>" and (
        before == "::" or (before.isascii() and before[-1:].isalnum())
    )


def _private_keys(text: str) -> Iterator[tuple[int, int]]:
    """A block ends at its footer or, when that was cut off, with its last line of base64."""
    label = r"[A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    gap = r"""(?:[\s"'+,>#]|\\{1,2}[nr]|(?<=\s)\d{1,6}[\t→:|]){0,40}"""
    header = r"(?:Proc-Type|DEK-Info|Version|Comment): [^\r\n\\]{0,200}"
    line = rf"{gap}(?:{header}|[A-Za-z0-9+/=]{{16,}})"
    last_lines = rf"(?:{gap}[A-Za-z0-9+/=]{{1,15}}(?![A-Za-z0-9+/=])){{0,2}}"
    block = rf"-----BEGIN {label}(?:{line})+(?:{last_lines}{gap}-----END {label})?"
    return (match.span() for match in re.finditer(block, text))


def _matches(
    pattern: str, is_secret: Callable[[str], bool] | None = None
) -> Callable[[str], Iterator[tuple[int, int]]]:
    """Finds the pattern's one group, or the whole match when it has none."""

    def find(text: str) -> Iterator[tuple[int, int]]:
        for match in re.finditer(pattern, text, re.ASCII):
            group = match.lastindex or 0
            if (is_secret or _is_real)(match[group]):
                yield match.span(group)

    return find


def _is_real(value: str) -> bool:
    """A key with a known prefix is a secret unless it is plainly made up."""
    value = value[: values.JUDGED]
    return not re.search(r"EXAMPLE|example|[_-](?:your|YOUR)|(.)\1{7}|REDACTED", value)


def _is_real_and_random(value: str) -> bool:
    return _is_real(value) and values.is_random(value)


def _is_credential(value: str) -> bool:
    if value.endswith("=") and _is_real(value):
        return True
    return values.is_token(value, literal=True)


def _is_password(value: str) -> bool:
    return values.is_password(value, literal=True)


def _key_material(text: str) -> Iterator[tuple[int, int]]:
    """Long random strings, except where their place shows them to be hashes, links or images."""
    public = (
        r"(?:base64,|h1:|sha\d{1,3}[:=]|SHA256:|://[^\s\"']*"
        r"|(?:ssh-\w+|nistp\d+) |(?:hash|sum|digest|integrity|[_\"]id|Id)\W{1,5})\Z"
    )
    for run in re.finditer(r"(?<!\\)[A-Za-z0-9+/_-]{32,}={0,2}", text):
        start = run.start()
        if values.is_key_material(run[0]) and not (
            re.match(r"sha\d{1,3}-|pk_(?:live|test)_|//", run[0])
            or re.search(public, text[max(0, start - 200) : start])
        ):
            yield run.span()


def _prefixed(
    pattern: str, is_secret: Callable[[str], bool] | None = None
) -> Callable[[str], Iterator[tuple[int, int]]]:
    return _matches(f"{_START}(?:{pattern})", is_secret)


def _service(
    kind: str, prefixes: str, rest: str, is_secret: Callable[[str], bool] | None = None
) -> _Detector:
    starts = prefixes.split()
    find = _prefixed("(?:" + "|".join(starts).replace(".", r"\.") + ")" + rest, is_secret)

    def find_exactly(text: str) -> Iterator[tuple[int, int]]:
        return find(text) if any(start in text for start in starts) else iter(())

    return kind, tuple(prefixes.lower().split()), find_exactly


# Kind, lowercase hints of which the text must hold one, and finder. The most specific come first.
_DETECTORS: tuple[_Detector, ...] = (
    (PRIVATE, ("<private",), private_spans),
    ("private_key", ("private key",), _private_keys),
    ("jwt", ("eyj",), _prefixed(r"(?<![_-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w.-]*[\w-]")),
    *(_service(*key) for key in services.KEYS),
    *(_service(*key, _is_real_and_random) for key in services.RANDOM_KEYS),
    _service("mubit_api_key", "mbt_", r"[\w-]{8,}", _is_credential),
    ("terraform_token", (".atlasv1.",), _prefixed(r"[A-Za-z0-9]{14}\.atlasv1\.[\w=-]{60,}")),
    ("telegram_token", (":aa",), _matches(r"(?<!\d)\d{8,10}:AA[\w-]{33,}")),
    ("mailchimp_key", ("-us",), _prefixed(r"[0-9a-f]{32}-us\d\d?\b")),
    ("azure_client_secret", ("q~",), _prefixed(r"[\w~.]{3}\dQ~[\w~.-]{31,34}")),
    (
        "webhook_secret",
        ("hooks.slack.com/", "/api/webhooks/", "/incomingwebhook/"),
        _matches(
            r"(?:hooks\.slack\.com/(?:services|workflows|triggers)(?:/\w{1,19}){2,3}"
            r"|/api/webhooks/\d+|/IncomingWebhook)/([\w-]{20,})"
        ),
    ),
    (
        "authorization_header",
        ("bearer", "authorization"),
        _matches(
            rf"(?i)(?:authorization{QUOTE}\]?[ \t]{{0,9}}[:=,][ \t]{{0,9}}{QUOTE}"
            r"(?:(?:basic|token|bot|bearer|apikey)[ \t]{1,9})?|\bbearer[ \t]{1,9})"
            r"([\w.~+/|-]{11,}[\w~+/-]=*)",
            _is_credential,
        ),
    ),
    (
        "url_password",
        ("@",),
        _matches(
            r"""://[^\s:/?#"'\[\]]{0,256}:(?!\d{1,5}[?#])([^\s/"'`]{1,512})@(?=[\w\[$<{])""",
            _is_password,
        ),
    ),
    (
        "url_password",
        ("@",),
        _matches(r"https?://([\w.~%-]{20,512})(?::(?:x-oauth-basic)?)?@", _is_real_and_random),
    ),
    (
        "url_password",
        ("@tcp(", "@unix("),
        _matches(r"""(?<![\w.-])[\w.-]{1,64}:([^\s"'`]{1,200})@(?:tcp|unix)\(""", _is_password),
    ),
    *(("assigned_secret", hints, _matches(each, _is_password)) for hints, each in places.PASSWORDS),
    ("assigned_secret", places.SENTENCE_HINTS, _matches(places.SENTENCE, values.is_spoken_secret)),
    ("assigned_secret", places.NAME_HINTS, places.named_secrets),
    (
        "assigned_secret",
        (
            "pass",
            "pwd",
            "secret",
            "token",
            "key",
            "credential",
            "assertion",
            "sig",
            "auth",
            "cookie",
        ),
        assigned_secrets,
    ),
    ("high_entropy", tuple("0123456789"), _key_material),
)
_HINTS = {hint for _, hints, _ in _DETECTORS for hint in hints}
