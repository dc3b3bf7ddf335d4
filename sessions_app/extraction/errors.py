"""Picks the line that names a failure, and takes from it what varies between runs."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from fnmatch import fnmatchcase

from rembric_client.text import one_line

LONGEST_LINE = 400
_MOST_LINES = 400

_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
# Those that say only that something failed, or where, or that quote code or a test that passed.
_SAYS_NOTHING = re.compile(
    r"^(?:traceback|at |file \"|from |raise |def |assert |during handling|[=_-]{3}|\d+\s*[|│]"
    r"|[>|^$#✓✔]|:\w+ |[\"']{3}|//|hint:|note:|usage:|\W*(?:pass|ok)\b|<\w+>)"
    r"|^make(?:\[\d+\])?: \*\*\* \[|^npm (?:err!|error) (?:code|a complete|errno|path|command)"
    r"|^(?:\[\S+\] )?(?:error:? )?(?:\S+ failed\W*$|command failed|process completed|build fail"
    r"|could not compile|aborting due|failed to push some|failures?:|tests?:|test (?:result|suite))"
    r"|\bexit(?:ed with)? (?:code|status)\b|\b\d+ (?:failed|failing|errors?|issues?|problems?)\b"
    r"|\bsome (?:errors|warnings|tests|checks)\b|\b(?:script|test|task) failed\b"
    r"|^fail(?:ed)?:?(?:\s+\S+){0,3}$|\bwarn(?:ing)?\b[: ]|ld returned \d|panicked at \S+$",
    re.IGNORECASE,
)
# In order of how surely they name the failure. A log line may only mention one.
_TELLING = (
    re.compile(
        r"^[\w.]*[A-Z]\w*(?:Error|Exception|Violation)(?: \[\w+\])? ?: +\S|^panic: |^\*\* \("
    ),
    re.compile(
        r"(?i)^(?:\S+ )?(?:error|fatal|err!)(?:\[\w+\]| [A-Z]+\d+)?:? +\S+ +\S|^[×✖✗] \S+ \S"
    ),
    re.compile(
        r"(?i)^(?![\[{])[^{};]*\b(?:cannot|can't|could not|couldn't|unable to|not found|no such"
        r"|denied|refused|undefined|missing|invalid|illegal|unexpected|unknown|unrecogni[sz]ed"
        r"|timed out|mismatch|(?:does|is|are) not|must be|already|expected|not set|unsupported"
        r"|required?s?|exceeded|violates|ignored|deprecated|at most|no matches|failed)\b"
    ),
)
_PYTEST_LINE = re.compile(r"^E {2,}(\S.*)", re.MULTILINE)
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
_REFUSED_USAGE = re.compile(
    r"(?:unknown|unrecogni[sz]ed|unexpected|illegal|invalid|no such|bad) (?:\w+ )?"
    r"(?:option|flag|argument|(?:sub)?command)|at most \d+ arg|command not found",
    re.IGNORECASE,
)
_NAME = re.compile(r"""(?<!\w)(['"`])[^'"`]{1,300}(?:\1|$)""")
_ANY_ASSERTION = re.compile(r"\bexpect\(|^(?:\w*Assertion\w*: )?assert\b")
_IN_ANY_FAILURE = re.compile(
    r"assert\w*|error|fail\w*|build|command|process|job|step|task|run|in|with|after|the"
    r"|expected|actual|got|want|but|was|to|be|is|not|true|false|none|left|right"
)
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
    """Empty if no line names a failure."""
    marked = "\n".join(_PYTEST_LINE.findall(_COLOUR.sub("", output)))
    lines = [line for line in lines_of(marked or output) if line]
    useful = [n for n, line in enumerate(lines) if not _SAYS_NOTHING.search(line)]
    for pattern in _TELLING:
        for n in useful:
            if pattern.search(lines[n]):
                goes_on = lines[n].endswith(":") and n + 1 in useful and " " not in lines[n + 1]
                return " ".join(lines[n : n + 1 + goes_on])
    return ""


def error_of(output: str) -> str:
    """Of a command that failed, the only line that it printed is its error, however worded."""
    lines = [line for line in lines_of(output) if line and not _SAYS_NOTHING.search(line)]
    is_sole = len(lines) == 1 and telling_words(normalise(lines[0])) > 2
    return error_line(output) or (lines[0] if is_sole else "")


def line_meant(text: str) -> str:
    """Of a text that is known to be an error, its last line will do if no other names one."""
    lines = (line for line in reversed(lines_of(text)) if line and not _SAYS_NOTHING.search(line))
    return error_line(text) or next(lines, "")


def normalise(line: str) -> str:
    """Its words, without line numbers, addresses, times, ids and temporary paths."""
    for pattern, stand_in in _VARYING:
        line = pattern.sub(f" {stand_in} ", line)
    return " ".join(re.findall(r"\w+", line.casefold()))


def shape_of(line: str) -> str:
    """What is left of it without the names that it quotes."""
    return normalise(_NAME.sub(" ", line))


def names_in(line: str) -> list[str]:
    """Each with its quotation marks."""
    return [each[0] for each in _NAME.finditer(line)]


def are_same(line: str, other: str) -> bool:
    """Two missing names in one named place are the same error too."""
    names, others = names_in(line), names_in(other)
    same_place = len(names) > 1 and names[1:] == others[1:] and shape_of(line) == shape_of(other)
    return same_place or normalise(line) == normalise(other)


def is_refused_usage(line: str) -> bool:
    return _REFUSED_USAGE.search(line) is not None


def pattern_of(lines: Sequence[str]) -> str:
    """The words that lines of one shape all have, paths too, with `*` wherever they differ."""
    common, *others = map(_words, lines)
    for other in others:
        runs = SequenceMatcher(None, common, other, autojunk=False).get_matching_blocks()
        common = " * ".join(" ".join(common[run.a : run.a + run.size]) for run in runs).split()
    return " ".join(common)


def fits(line: str, pattern: str) -> bool:
    return fnmatchcase(f"{' '.join(_words(line))} ", f"{pattern}*")


def names_nothing(pattern: str, line: str) -> bool:
    """Whether a pattern that fits the line has kept only the wording, and none of its names."""
    return set(_words(pattern)) <= set(_words(_NAME.sub(" ", line)))


def is_vague(line: str) -> bool:
    """Whether failures with quite different causes would all say this."""
    return _ANY_ASSERTION.search(line) is not None or not telling_words(normalise(line))


def telling_words(signature: str) -> int:
    return sum(not _IN_ANY_FAILURE.fullmatch(word) for word in set(signature.split()))


def reports_failure(output: str) -> bool:
    return _FAILED_RUN.search(_COLOUR.sub("", output)) is not None


def mentions_trouble(output: str) -> bool:
    return reports_failure(output) or bool(error_line(output))


def mentions(error: str, word: str) -> bool:
    """Whether the error names this word of a command."""
    spellings = [re.escape(word), *([f"-- '?{word[1]}"] if re.fullmatch(r"-\w", word) else [])]
    return re.search(rf"(?<![\w/.-])(?:{'|'.join(spellings)})(?![\w/-])", error) is not None


def _words(line: str) -> list[str]:
    return re.findall(r"\w+", line.casefold())
