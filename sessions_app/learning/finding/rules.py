"""A standing rule that the user typed, as opposed to a request, a question or a paste."""

import re
from collections.abc import Iterator

from memories.governance.erasure import MARK
from sessions_app.learning.finding import prose
from sessions_app.learning.finding.episodes import Finding
from sessions_app.models import Lesson

RULE_LENGTH = 300
_LONGEST_TYPED = 4_000  # A longer prompt is a pasted document, or a program's.
_MOST_RULES = 5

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
_LEAD_IN = re.compile(
    r"(?:(?:no(?! more)|nope|ok|okay|yes|yeah|thanks|great|good|also|and|but|oh|hey|btw|fyi"
    r"|ugh|wait|again"
    r"|for the record"
    r"|actually|please|pls|one more thing|by the way|note|important|reminder|heads up|so)\b"
    r"[\s,:;!—–-]+)+",
    re.IGNORECASE,
)
_OPENS = r"(?:^|[,;:—–] ?| - |\b(?:and|but|so) )(?:please |just )?"
_VERB = (
    r"(?:use|run|write|put|keep|add|prefer|avoid|make|name|call|ask|check|commit|push|include|do"
    r"|don't|stop|go|leave|wrap|log|return|format|give|show|tell|update|open|create|bump|prefix"
    r"|answer|reply|sign|squash|rebase|pin|store|import|follow|stick|treat|test|mention|regenerate)\b"
)
_NOT_AN_ORDER = (
    r"(?!mind|\w+(?<!e)ed\b|\w+[^su\W]s\b|\w{3,}ing\b|(?:the|a|an|been|seen|had|saw|got|get|heard"
    r"|thought|knew|did|was|were|is|ran|made|said|on|in|at|true|false|null|seem|forget about"
    r"|have (?:to|trouble|problems|issues)|end|hit|see|know|wonder)\b)"
)
_HERE = r"(?:in|for|on|across) (?:this|our) (?:repo|repository|project|codebase|team|monorepo)"
_STANDING = re.compile(
    "|".join(
        (
            r"\b(?:from now on|from here on|going forward|henceforth|as a (?:general )?rule)\b",
            rf"\b(?:in (?:the )?future|next time|for future \w+),? (?:please |you should )?{_VERB}",
            rf"{_OPENS}(?:(?:you|we) (?:should |must |need to |have to )?|make sure (?:to|you) "
            rf"|remember to |I (?:want|need) you to )?(?:always|never(?: ever)?) {_NOT_AN_ORDER}\S",
            r"\b(?:don't|do not|dont) (?:ever\b|[^,]{5,80} (?:again|any ?more)\b)",
            rf"^(?:whenever|every time|each time|any ?time|when(?= you)) (?:you|we)\b.*, ?{_VERB}",
            rf"^{_VERB}.*\b(?:(?:whenever|every time|any ?time) you|(?:before|after) (?:every|each)"
            r" (?:commit|push|pr|release|change|merge))\b",
            rf"^{_HERE},? (?:we\b|always|never|all\b|{_VERB}"
            r"|.*\b(?:must|go(?:es)? in|lives? in)\b)",
            rf"{_OPENS}we (?:only )?(?:use|write|keep|put)\b"
            r".*(?:\bhere\b|\b(?:not|never) |instead)",
            rf"^(?:we|only|don't|do not) {_VERB}.*{_HERE}",
            r"^(?:this|our) (?:repo|project|codebase|team) (?:only )?uses\b.*\b(?:not|never)\b",
            r"^we (?:don't|do not) (?:use|allow|commit|do|mock|put|write)\b",
            r"\b(?:our|the team|team|house|project|standing|ground) "
            r"(?:rule|convention|policy|style)(?: here)?(?: is\b|:)|^(?:new )?rule:",
            r"^I (?:always |generally |usually |much )?prefer\b|^I (?:always|never) want\b",
            r"^remember(?: that|:|,) ",
            r"^(?:all|every|any) (?:new |future )\w+.*\b(?:must|should|needs?|ha(?:s|ve) to)\b",
            r"^(?!(?:the|this|that|it|I|there)\b)(?:\S+ ){1,4}always\b.*, (?:never|not) ",
            r"\bfor the future: \S|^under no circumstances\b",
            r"^no (?:more )?\w.*, ever[.!]?$",
            r"^default to\b.*\b(?:new|anything|everything|everywhere|unless)\b",
            rf"^(?:in general|for (?:future reference|the future)|as a habit)[,:] (?:we |{_VERB})",
            rf"^I(?: keep telling|(?:'ve| have)? (?:already )?told) you\b.{{0,30}}[,:] {_VERB}",
            rf"^{_VERB}.*[, ] ?(?:always|every time|no exceptions)[.!]?$",
            r"^stop (?!runn|work|try|look|wait|doing)\w+ing\b",
            r"a partir de ahora|de ahora en adelante|de agora em diante|désormais|dorénavant"
            r"|à partir de maintenant|\bab (?:jetzt|sofort)\b|d'ora in poi|впредь|отныне"
            r"|^(?:siempre usa|usa siempre|nunca (?:uses|hagas)|всегда используй|никогда не)"
            r"|今後は|これからは|以后都|以后请|从现在开始|앞으로는",
        )
    ),
    re.IGNORECASE,
)
# Beside a request to build something, these specify it.
_REQUIREMENT = re.compile(
    r"(?!(?:the|this|that|it|I|there|users?|customers?|visitors?|admins?|people|guests?)\b)"
    r"(?:(?:\S+ ){1,4}(?:must|should) (?:always|never)\b"
    r"|(?:all|every) (?:\S+ ){1,4}(?:must|ha(?:s|ve) to|needs? to) (?!pass|be green|still))",
    re.IGNORECASE,
)
_ASKS_TO_BUILD = re.compile(
    r"(?:^|[.!?] )(?:please |can you |let's |now )?"
    r"(?:build|implement|add|create|write|make|design)\b",
    re.IGNORECASE | re.MULTILINE,
)
_ONE_OFF = re.compile(
    r"\b(?:for now|right now|this time|this once|today|tonight|tomorrow|for the (?:moment|rest)|yet"
    r"|until|just (?:for|this)|(?:for|in|on|during) this (?:one|task|pr|change|commit|session|run"
    r"|file|function|test|case|branch|ticket|conversation|chat|demo|script|method|endpoint)"
    r"|the (?:first|second|last|other|former|latter) (?:one|option|version|approach)|option \w"
    r"|maybe|might|perhaps|not sure|I wonder)\b|^[^,]*\b(?:I|we)(?:'ll| will)\b",
    re.IGNORECASE,
)
# What the program is to do, which is a feature request however lasting it sounds.
_ABOUT_THE_PRODUCT = re.compile(
    r"^(?:it|they|this|that|the(?: \S+){1,2}) (?:should|must|will|needs? to|has to)\b"
    r"|^(?:make (?!sure)|(?:fix|change|implement|refactor|rewrite|explain|find|investigate)\b"
    r"|(?:add|write) (?:a|an)\b[^,]*\b(?:that|so|saying)\b)"
    r"|\b(?:always|never) (?:show|hide|display|disable|enable|redirect|render|highlight|sort)\b"
    r".*\b(?:button|screen|page|banner|modal|dialog|field|tab|menu|list|table|column|icon)s?\b"
    r"|\b(?:the|this|that) (?:\S+ ){1,3}(?:should|must|will) (?:always |never )?(?:be )?"
    r"(?:return|show|display|visible|shown|open|redirect|render|null|empty|negative|disabled)",
    re.IGNORECASE,
)
_DANGLES = re.compile(
    r"\b(?:do|doing|use|touch|change|run|try|like|prefer) (?:it|that|this|them|those|these)\b"
    r"(?! (?:repo|project|codebase))|\b(?:that|this) way\b",
    re.IGNORECASE,
)
_GIVES_THE_REASON = re.compile(r"(?:because|otherwise|it|it's|they|they're|that)\b", re.IGNORECASE)


def find_rules(prompt: str) -> Iterator[Finding]:
    found, specifies = [], _ASKS_TO_BUILD.search(prompt[:_LONGEST_TYPED]) is not None
    for typed in map(prose.sentences, typed_lines(prompt)):
        for sentence, following in zip(typed, [*typed[1:], ""], strict=False):
            lead_in = _LEAD_IN.match(sentence)
            rule = sentence[lead_in.end() if lead_in else 0 :]
            if _is_standing(rule, specifies=specifies):
                content = prose.as_sentence(rule)
                if _GIVES_THE_REASON.match(following) and _is_statement(f"{rule} {following}"):
                    content += f" {prose.as_sentence(following)}"
                found.append(
                    Finding(kind=Lesson.Kind.RULE, content=content, gist=rule, verified=True)
                )
    # So many at once are a pasted style guide, which is for a person to save.
    yield from found if len(found) <= _MOST_RULES else ()


def typed_lines(prompt: str) -> Iterator[str]:
    """The prompt without what was pasted into it, quoted in it or added by the host."""
    if len(prompt) > _LONGEST_TYPED:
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


def is_one_off(sentence: str) -> bool:
    return bool(_ONE_OFF.search(sentence) or _ABOUT_THE_PRODUCT.search(sentence))


def _is_standing(sentence: str, *, specifies: bool) -> bool:
    if not _is_statement(sentence) or is_one_off(sentence):
        return False
    if not (_STANDING.search(sentence) or (_REQUIREMENT.match(sentence) and not specifies)):
        return False
    substance = len(prose.claim_of(sentence))
    return substance >= (5 if _DANGLES.search(sentence) else 2)


def _is_statement(text: str) -> bool:
    whole = MARK not in text and "“…”" not in text
    return whole and len(text) <= RULE_LENGTH and not text.endswith(("?", "？", ":"))
