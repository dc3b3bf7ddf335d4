"""What the person asks the agent to write down for later sessions, which shows that it lasts."""

import re

_PLACE = r"(?:(?:the |your |our )?@?(?:claude|agents|gemini)[. ]md(?: file)?|your memory)"
_WRITE = r"(?:add|put|write|note|record|save|mention|say|document)"
_IT = r"(?:this|that|it)"
_PRECEPT = r"(?:rule|prin\w+|convention|preference|policy|guideline|lesson)"
_OPENING = r"^(?:let's |please )?"
# What follows one of these is the thing to keep.
_AHEAD = re.compile(
    rf"{_OPENING}(?:{_WRITE} (?:a (?:note|rule) )?(?:in|to) {_PLACE}(?: that|:)"
    rf"|in {_PLACE},? {_WRITE}(?: that|:)|make a note(?: that|:)|note for (?:the future|later):"
    rf"|update {_PLACE}(?: to say(?: that)?|\b[^.]{{0,30}} that(?= (?:claude|(?:the )?agents?) )))"
    r" (?P<rule>.+)",
    re.IGNORECASE,
)
# And what comes before one of these.
_BEHIND = re.compile(
    rf"(?:{_OPENING}|(?P<rule>.+?)[,;] (?:and |so |please )*)"
    rf"(?:(?:{_WRITE} {_IT}|\w+ (?:this|that) {_PRECEPT}) (?:down )?(?:in|to|into) {_PLACE}"
    rf"|(?:remember|make a note of) {_IT}(?: {_PRECEPT})?(?: for (?:the future|next time))?\W*$)",
    re.IGNORECASE,
)
_PRESCRIBES = re.compile(
    r"\b(?:should|must|always|never|prefer|avoid)\b|^(?:we )?(?:only|use|don't|do not)\b"
    r"|\b(?:I|we) (?:don't|do not) (?:want|use)\b",
    re.IGNORECASE,
)


def dictated(sentence: str, previous: str) -> str:
    """The rule that this sentence asks to have written down, or nothing."""
    request = _AHEAD.match(sentence) or _BEHIND.match(sentence)
    rule = (request["rule"] or previous) if request else ""
    return rule if _PRESCRIBES.search(rule) else ""
