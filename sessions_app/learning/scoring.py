"""Scores a turn against what was injected into it, with no model."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime

from memories.models import Memory
from memories.models.memory import RULE_TYPES
from memories.search.analysis import count_terms, telling_terms
from sessions_app.learning import outcomes
from sessions_app.learning.finding import commands, prose
from sessions_app.learning.finding.episodes import step_of
from sessions_app.models import Event, Injection, Outcome, Turn
from sessions_app.recall.entries import CONTENT_LENGTH

Result = Outcome.Result

_MOST_TERMS = 32
_MOST_READ = 128_000
_CORRECTION_READ = 300

# What a learned fix says in the words of its template is no sign of its being used.
_TEMPLATE = set(telling_terms("failed with fixed by editing running"))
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
    terms = _own_terms(list(by_memory), turn.prompt)
    went_wrong = _went_wrong(turn)
    said_after = {
        at: _terms_said(turn, at) for at in {shown[0].event.at for shown in by_memory.values()}
    }
    scores = []
    for memory, shown in by_memory.items():
        used = _was_used(terms[memory], said_after[shown[0].event.at], turn)
        result = _result(memory, shown, used, went_wrong=went_wrong)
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


def _own_terms(memories: Sequence[Memory], prompt: str) -> dict[Memory, set[int]]:
    """For each, the terms that the agent can have had from nowhere else in its prompt."""
    known = _TEMPLATE | count_terms(prompt)[0].keys()
    terms = {
        memory: list(dict.fromkeys(telling_terms(memory.content[:CONTENT_LENGTH])))
        for memory in memories
    }
    holders = Counter(term for each in terms.values() for term in each)
    return {
        memory: set([t for t in each if holders[t] == 1 and t not in known][:_MOST_TERMS])
        for memory, each in terms.items()
    }


def _terms_said(turn: Turn, since: datetime) -> set[int]:
    """In the replies and in the arguments of tool calls."""
    later = [event for event in turn.timeline if event.at >= since]
    said = [event.text for event in later if event.kind == Event.Kind.REPLY]
    said += [value for e in later if e.kind == Event.Kind.TOOL for _, value in e.arguments]
    return set(count_terms("\n".join(said)[:_MOST_READ])[0])


def _was_used(terms: set[int], said: set[int], turn: Turn) -> bool | None:
    """None when there is no telling."""
    if not terms:
        return None
    if len(terms & said) >= min(len(terms), max(2, math.ceil(len(terms) / 4))):
        return True
    return False if turn.reply else None


def _went_wrong(turn: Turn) -> bool:
    steps = [step_of(call) for call in turn.tool_calls if not call.data.get("interrupted")]
    doing = [s for s in steps if s.category == "edit" or commands.actions_of(s.command)]
    if doing and commands.has_failed(doing[-1]):
        return True
    later = turn.session.turns.filter(started_at__gt=turn.started_at).order_by("started_at")
    following = later.first()
    return following is not None and is_correction(following.prompt, turn.reply)
