"""Takes from a prompt what the person wrote themselves."""

import re
from collections.abc import Iterator

from sessions_app.extraction import prose
from sessions_app.prompts.authorship import authorship_of

LONGEST_TYPED = 4_000  # A longer prompt is a pasted document, or a program's.

# To the last closing tag, since the output that a host wraps may hold one too.
_TAGGED = re.compile(r"<([a-z][\w-]{2,40})\b[^<>]{0,200}>(?:.*</\1>|.*)", re.DOTALL)
_QUOTED = re.compile(r"\"[^\"]{30,}\"|“[^”]{30,}”|(?<!\w)'[^']{30,}'(?!\w)")
_INTRODUCES_A_PASTE = re.compile(
    r"\b(?:logs?|output|error|trace\w*|readme|docs?|e-?mail|message|comment|ticket|issue|text|page"
    r"|says?|said|wrote|got|get|getting|this|these|following|below|pasted?|file|translate|review)\b"
    r"[^:.]{0,60}:(?:\s|$)",
    re.IGNORECASE,
)
_INTRODUCES_RULES = re.compile(
    r"\b(?:rules?|conventions?|remember|from now on|going forward|future|always|never"
    r"|this (?:repo|repository|project|codebase))\b[^:.]{0,40}:",
    re.IGNORECASE,
)
_MACHINE_LINE = re.compile(
    r"\s{4}|\t|\s*(?:[$#@\[{]|//|/\*|\d{2,4}[-:/]\d\d|[A-Z]{4,}:? +\["
    r"|(?:WARN|INFO|DEBUG|ERROR)\w*\b"
    r"|(?:npm|hint|warning|error|remote|fatal)(?::| WARN| ERR| warn| notice)|\S+:\d+)"
)


def typed_lines(prompt: str) -> Iterator[str]:
    """The prompt without what was pasted into it, quoted in it or added by the host."""
    authored = authorship_of(prompt)
    prompt = authored.text
    if not authored.is_typed or len(prompt) > LONGEST_TYPED:
        return
    pasting = has_pasted = False
    for line in prose.prose_lines(_QUOTED.sub("“…”", _TAGGED.sub("", prompt))):
        if pasting or _MACHINE_LINE.match(line):
            has_pasted = True
            continue
        introduction = _INTRODUCES_A_PASTE.search(line)
        if introduction and not _INTRODUCES_RULES.search(line[: introduction.end()]):
            # A fenced paste ends with its fence. Any other may run to the end of the prompt.
            pasting = "```" not in prompt
            yield line[: introduction.end()]
        elif not has_pasted or "```" in prompt:
            yield line
