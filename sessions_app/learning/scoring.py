"""Scores a turn against what was injected into it, with no model."""

import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from memories.models import Memory
from memories.models.memory import RULE_TYPES
from sessions_app.block import CONTENT_LENGTH
from sessions_app.extraction import commands, prose
from sessions_app.extraction.episodes import step_of
from sessions_app.learning import outcomes
from sessions_app.learning.use import shows_use
from sessions_app.models import Event, Injection, Outcome, Turn

Result = Outcome.Result

_MOST_READ = 128_000
_CORRECTION_READ = 300

# What a learned fix says in the words of its template is no sign of its being used.
_TEMPLATE = "failed with fixed by editing running"
_QUOTATION = re.compile(r"`[^`]*`|\"[^\"]*\"")
_REFUSAL = re.compile(
    r"\s*(?:no|nope|wrong|nein|non|нет|не так|不对|不是|いいえ|아니)(?:\s*[,.!，。、]|\s*$)"
    r"(?!\s*(?:problem|worries|thanks|need|that's (?:fine|ok|all|good)))",
    re.IGNORECASE,
)
_COMPLAINT = re.compile(
    r"\b(?:(?:that|this|it)(?:'s| is| was) (?:wrong|incorrect|not (?:right|correct|what I))"
    r"|still (?:fail|broken|crash|wrong|not work|doesn't|does not|getting|the same)"
    r"|(?:that|this|it) (?:didn't|did not|doesn't|does not) (?:work|help|fix)|you broke"
    r"|(?:revert|undo) (?:that|this|it)|I (?:told you|didn't ask)|sigue fallando|no funcion"
    r"|ne (?:marche|fonctionne) (?:toujours )?pas|funktioniert (?:immer noch )?nicht|não funcion"
    r"|не работает|не помогло)|还是不行|不对|違います|動かない",
    re.IGNORECASE,
)


def score_turn(turn: Turn) -> None:
    injections = list(turn.injections.select_related("memory__project", "event").order_by("id"))
    if not injections:
        return
    by_memory = defaultdict(list)
    for injection in injections:
        by_memory[injection.memory].append(injection)
    went_wrong = _went_wrong(turn)
    scores = []
    used = _use_of({memory: shown[0].event for memory, shown in by_memory.items()}, turn)
    for memory, shown in by_memory.items():
        result = _result(memory, shown, used[memory], went_wrong=went_wrong)
        scores.append(outcomes.Score(memory, result, sum(each.tokens for each in shown)))
    outcomes.record_scores(turn, scores)


def is_correction(prompt: str, previous_reply: str) -> bool:
    text = _QUOTATION.sub("", " ".join(prose.prose_lines(prompt[:_CORRECTION_READ])))
    answers_a_question = previous_reply.rstrip().endswith(("?", "？"))
    return bool(_COMPLAINT.search(text) or (_REFUSAL.match(text) and not answers_a_question))


def _result(
    memory: Memory, shown: Sequence[Injection], used: bool | None, *, went_wrong: bool
) -> Outcome.Result:
    # A rule or a pin does its work by being obeyed, which leaves no trace.
    stands = memory.type in RULE_TYPES or any(i.reason != Injection.Reason.MATCH for i in shown)
    if used and not went_wrong:
        return Result.SUCCESS
    if used is None or stands:
        return Result.UNMEASURED
    if used:
        return Result.FAILURE
    return Result.UNMEASURED if all(each.pointer for each in shown) else Result.UNUSED


def _use_of(recalls: dict[Memory, Event], turn: Turn) -> dict[Memory, bool | None]:
    """None when there is no telling. Words that memories share count if no others were used."""
    texts = {memory: _text_shown(memory, recall) for memory, recall in recalls.items()}
    said = {at: _said_since(turn, at) for at in {recall.at for recall in recalls.values()}}

    def is_used(memory: Memory, *rivals: str) -> bool | None:
        known, words = " ".join([_TEMPLATE, turn.prompt, *rivals]), said[recalls[memory].at]
        used = memory.id in words or shows_use(texts[memory], known, words)
        return used if used or turn.reply else None

    alone = {m: is_used(m, *(text for other, text in texts.items() if other != m)) for m in texts}
    return alone if any(alone.values()) else {memory: is_used(memory) for memory in texts}


def _text_shown(memory: Memory, recall: Event) -> str:
    """Of a long memory, the block held only the part that matched."""
    label = f"- [{memory.id}] "
    line = next((each for each in recall.text.split("\n") if each.startswith(label)), "")
    is_long = len(memory.content) > CONTENT_LENGTH
    return line.removeprefix(label) if is_long and line else memory.content[:CONTENT_LENGTH]


def _said_since(turn: Turn, since: datetime) -> str:
    """In the replies and in the arguments of tool calls."""
    later = [event for event in turn.timeline if event.at >= since]
    said = [event.text for event in later if event.kind == Event.Kind.REPLY]
    said += [value for e in later if e.kind == Event.Kind.TOOL for _, value in e.arguments]
    return "\n".join(said)[:_MOST_READ]


def _went_wrong(turn: Turn) -> bool:
    steps = [step_of(call) for call in turn.tool_calls if not call.data.get("interrupted")]
    doing = [s for s in steps if s.category == "edit" or commands.actions_of(s.command)]
    if doing and commands.has_failed(doing[-1]):
        return True
    later = turn.session.turns.filter(started_at__gt=turn.started_at).order_by("started_at")
    following = later.first()
    return following is not None and is_correction(following.prompt, turn.reply)
