"""Whether a prompt sounds like a correction, a preference or a decision.

People seldom announce these. They object, contrast and give opinions, in passing. No pattern can
tell which will last, so this only picks the prompts about which the agent's own model is asked.
"""

import re

from sessions_app.extraction.typed import typed_lines

_READ = 1_200
_ENOUGH = 2

# Each way of speaking, and its weight. One of weight 1 is also common in plain requests.
_CLAUSE = r"(?:^|[.,;:!] |\b(?:and|but|please|so|also|just) )"
_CUES = {
    "lasting": (
        2,
        rf"(?:{_CLAUSE}|\b(?:should|must|to|we|you|I) )(?:always|never)\b"
        r"|\b(?:from now on|going forward|in (?:the )?future|next time|every ?time|whenever"
        r"|remember|(?:keep|have|bear) in mind|as a rule"
        r"|for the future|in this (?:repo|project|codebase)|our (?:policy|conventions?))\b",
    ),
    "preference": (
        2,
        r"\b(?:i|we)(?:'d| would)? (?:\w+ )?(?:prefer|rather|hate|dislike)"
        r"|\b(?:i|we) (?:\w+ )?(?:don'?t|do not) (?:\w+ )?(?:want|like|need|use|care)\b"
        rf"|{_CLAUSE}use \S",
    ),
    "prohibition": (
        2,
        rf"{_CLAUSE}(?:don'?t|do not|avoid|stop \w+ing)\b|\b(?:should|must)(?:n'?t| not)\b"
        r"|\bno need\b",
    ),
    "decision": (
        2,
        r"\bwe(?:'ve| have)? (?:\w+ )?(?:decided|agreed|chose)|\blet'?s (?:go|stick) with",
    ),
    "reproach": (
        2,
        r"\bi (?:\w+ )?(?:told you|said|asked|thou\w+)\b|\byou (?:\w+ )?(?:should|forgot|missed)\b"
        r"|\bwhy (?:did|are|do)(?:n't)? you\b|\bcan'?t we just\b"
        r"|\b(?:that|this|it)(?:'s| is) (?:wrong|incorrect|not (?:right|correct|ok|appropriate))",
    ),
    "objection": (1, r"\A\W*(?:\w+\W+)?(?:no|nope|but|wait|hm+|sorry)\b|\brevert\b|\bactually\b"),
    "contrast": (1, r"\binstead\b|\brather than\b|, not \w|\bno longer\b|\bany ?more\b"),
    "obligation": (
        1,
        r"\b(?:should|must|make sure|ensure|(?:ha(?:ve|s)|needs) to)\b(?! (?:we|i)\b)",
    ),
    "opinion": (1, r"\bi (?:\w+ )?(?:think|feel|believe|meant?)\b"),
    "generality": (1, r"\b(?:only|keep|any(?:thing)?|every|always|never|by default)\b"),
}
_PATTERNS = [(weight, re.compile(cue, re.I | re.M)) for weight, cue in _CUES.values()]


def sounds_worth_saving(prompt: str) -> bool:
    text = "\n".join(typed_lines(prompt))[:_READ]
    return sum(weight for weight, cue in _PATTERNS if cue.search(text)) >= _ENOUGH
