"""Picks the line that names a failure, and takes from it what varies between runs."""

import re

from rembric_client.text import one_line

LONGEST_LINE = 400
_MOST_LINES = 400

_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
# Those that say only that something failed, or where.
_SAYS_NOTHING = re.compile(
    r"^(?:traceback|at |file \"|from |raise |def |assert |during handling|[=_-]{3}|\d+\s*\||[>|^])"
    r"|^make(?:\[\d+\])?: \*\*\* \[|^npm (?:err!|error) (?:code|a complete|errno|path|command)"
    r"|^(?:error:? )?(?:command failed|process completed|exit (?:code|status)|could not compile"
    r"|aborting due|test failed, to rerun|build fail|failures?:|tests?:|test result|test suites:)"
    r"|^\W*\d+ (?:failed|failing|errors?|examples?|tests?)\b|^found \d+ errors?|^fail\s+\S+\s*\S*$"
    r"|\bwarn(?:ing)?\b[: ]|ld returned \d|panicked at \S+$",
    re.IGNORECASE,
)
_TELLING = (
    re.compile(r"\b[A-Z]\w*(?:Error|Exception|Violation)\b\]?: +\S|\bpanic: |\*\* \(\w[\w.]*\) "),
    re.compile(r"(?i)\b(?:error|fatal|err!)(?:\[\w+\]| [A-Z]+\d+)?:? +\S+ +\S"),
    re.compile(
        r"(?i)\b(?:cannot|can't|could not|couldn't|unable to|not found|no such|denied|refused"
        r"|undefined|missing|invalid|unexpected|unknown|timed out|mismatch|does not|must be"
        r"|already|expected|want|not set|unsupported|required?s?|exceeded|data race|violates)\b"
    ),
    re.compile(r"(?i)\b(?:fail(?:ed|ure|s)?|panicked|abort(?:ed)?|killed|segmentation)\b"),
)
_PREFIX = re.compile(
    r"^(?:E\s+|npm (?:ERR!|error) |\[ERROR\] |Caused by: |(?:FAILED|ERROR) \S+::\S+ - "
    r"|[\w./\\-]{1,200}(?::\d+){1,2}:? (?:- )?|[\w./\\-]{1,200}\(\d+,\d+\): )+"
)
_VARYING = [
    (re.compile(pattern, re.IGNORECASE), stand_in)
    for pattern, stand_in in (
        (r"\d{4}[-/]\d\d[-/]\d\d(?:[T ]\d\d:\d\d(?::\d\d)?(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?)?", ""),
        (r"\b\d\d?:\d\d:\d\d(?:[.,]\d+)?", ""),
        (
            r"(?:/private)?(?:/tmp|/var/folders|/var/tmp|[a-z]:\\\S{0,99}?\\Temp)[/\\][^\s'\"]*",
            "tmp",
        ),
        (r"(?<![\w.])(?:[a-z]:)?(?:[/\\][\w.@+~-]+){2,}[/\\]", ""),
        (r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b", ""),
        (r"\b0x[0-9a-f]+\b|\b(?=[a-f]*\d)[0-9a-f]{7,}\b", ""),
        (r"\b\d{1,3}(?:\.\d{1,3}){3}\b|\blocalhost\b|\[?::1\]?", "host"),
        (r"(?<=\w)(?::\d+)+\b|\(\d+,\s?\d+\)", ""),
        (r"\b(?:line|column|col|pid|port|offset|position|thread|goroutine)[ =#]+\d+", ""),
        (r"\b\d+(?:\.\d+)?\s?(?:[mnµ]?s|seconds?|minutes?|bytes|[kmg]i?b)\b", ""),
        # A number of three digits is often a status, which tells failures apart.
        (r"(?<![\w.])(?:\d{1,2}|\d{4,})(?![\w.])", ""),
    )
]
_FAILED_RUN = re.compile(
    r"\b[1-9]\d* (?:failed|failing|failures?|errors?)\b|^(?:FAILED|FAIL|--- FAIL|Traceback)\b"
    r"|^(?:error|Error|ERROR|fatal)(?:\[\w+\])?:|BUILD FAIL|\berror TS\d+|^\w+Error: ",
    re.MULTILINE,
)


def lines_of(output: str) -> list[str]:
    lines = [line[:LONGEST_LINE] for line in _COLOUR.sub("", output).splitlines() if line.strip()]
    if len(lines) > _MOST_LINES:
        lines = lines[: _MOST_LINES // 2] + lines[-_MOST_LINES // 2 :]
    return [_PREFIX.sub("", one_line(line)) for line in lines]


def error_line(output: str) -> str:
    lines = [line for line in lines_of(output) if line and not _SAYS_NOTHING.search(line)]
    for pattern in _TELLING:
        if found := next(filter(pattern.search, lines), None):
            return found
    return lines[-1] if lines else ""


def normalise(line: str) -> str:
    """Its words, without line numbers, addresses, times, ids and temporary paths."""
    for pattern, stand_in in _VARYING:
        line = pattern.sub(f" {stand_in} ", line)
    return " ".join(re.findall(r"\w+", line.casefold()))


def reports_failure(output: str) -> bool:
    return _FAILED_RUN.search(_COLOUR.sub("", output)) is not None
