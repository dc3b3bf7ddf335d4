"""Records how memories fared, and lets that move their rank and their place in recall."""

from collections import Counter
from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

from django.db.models import F

from memories import clock, journal
from memories.access import Actor, system_actor
from memories.errors import Forbidden, NotFound
from memories.lifecycle import stamp
from memories.models import Change, JournalEntry, Memory, Project
from memories.models.memory import RULE_TYPES
from memories.projects import recalled_with
from memories.transactions import writing_to
from sessions_app.models import Injection, Outcome, Turn, Usage

Result, Judge = Outcome.Result, Outcome.Judge

VALUES = {Result.SUCCESS: 1, Result.UNUSED: -0.3, Result.FAILURE: -1}
OUTCOMES_COUNTED = 30
DOUBT = 3  # Counted as so many outcomes of no value, so that one turn moves little.
UNUSED_BEFORE_SHELVING = 8
VERDICT_REACH = timedelta(hours=6)

SCORER = system_actor("outcome scoring")


class Score(NamedTuple):
    memory: Memory
    result: Outcome.Result
    tokens: int


def record_scores(turn: Turn, scores: Sequence[Score]) -> None:
    """Sets the automatic results. A verdict that was given stands."""
    for project in sorted({score.memory.project for score in scores}, key=lambda each: each.id):
        with writing_to(project) as revision:
            if not Turn.objects.filter(id=turn.id).exists():
                return
            wanted = {score.memory.id: score for score in scores}
            for memory in project.memories.filter(id__in=wanted):
                outcome, score = _outcome_in(turn, memory), wanted[memory.id]
                result = score.result if outcome.judge == Judge.AUTOMATIC else outcome.result
                fields = {"turn_id": turn.id, "injected": True, "tokens": score.tokens}
                _store(outcome, revision, result=result, **fields)


def report_outcome(
    actor: Actor, project: Project, ids: Sequence[str], result: str, session_id: str | None = None
) -> list[str]:
    """An agent's verdict on memories that it was shown or looked up. A repeat counts once."""
    actor.require_write(project)
    if actor.person_id is None:
        raise Forbidden("A verdict belongs to a person.")
    found = Memory.objects.filter(project__in=recalled_with(actor, project)).in_bulk(ids)
    if missing := [id for id in ids if id not in found]:
        raise NotFound(f"There is no memory {missing[0]} here.")
    for memory in found.values():
        with writing_to(memory.project) as revision:
            memory.refresh_from_db()
            outcome = _latest_outcome(memory, actor.person_id, session_id)
            if outcome.judge <= Judge.AGENT:
                _store(outcome, revision, result=result, judge=Judge.AGENT)
    return list(found)


def judge_turn(actor: Actor, turn: Turn, memory: Memory, result: str) -> JournalEntry:
    """A person's verdict on a memory that was shown in a turn."""
    actor.require_curator(memory.project)
    if not actor.can_read_traces_of(turn.person_id):
        raise Forbidden("Only its owner or an administrator may judge a turn.")
    tokens = list(turn.injections.filter(memory=memory).values_list("tokens", flat=True))
    if not tokens:
        raise NotFound("That memory was not shown in this turn.")
    with writing_to(memory.project) as revision:
        memory.refresh_from_db()
        outcome = _outcome_in(turn, memory)
        before, after = _verdict(outcome), {"result": str(result), "judge": int(Judge.PERSON)}
        _store(outcome, revision, turn_id=turn.id, injected=True, tokens=sum(tokens), **after)
        changes = [journal.change("outcome", outcome.pk, before, after)]
        return journal.record(actor, "outcome_judge", memory.project, changes)


def _outcome_in(turn: Turn, memory: Memory) -> Outcome:
    """An agent's verdict can arrive before the turn that it is about, which is still spooled."""
    early = memory.outcomes.filter(
        injected=False,
        turn=None,
        person=turn.person_id,
        created_at__range=(turn.started_at, turn.replied_at or turn.changed_at),
    )
    found = memory.outcomes.filter(turn=turn).first() or early.first()
    return found or Outcome(
        memory=memory,
        project_id=memory.project_id,
        person_id=turn.person_id,
        created_at=min(turn.started_at, clock.now()),
    )


def _latest_outcome(memory: Memory, person_id: int, session_id: str | None) -> Outcome:
    since = clock.now() - VERDICT_REACH
    shown = Injection.objects.filter(
        memory=memory, turn__person=person_id, turn__changed_at__gte=since
    )
    if session_id:
        shown = shown.filter(turn__session=session_id)
    if (injection := shown.order_by("id").last()) and injection.turn:
        outcome = _outcome_in(injection.turn, memory)
        outcome.turn = injection.turn
        return outcome
    given = memory.outcomes.filter(person=person_id, judge=Judge.AGENT, created_at__gte=since)
    alone = given.filter(turn=None).first()
    return alone or Outcome(memory=memory, project_id=memory.project_id, person_id=person_id)


def _store(outcome: Outcome, revision: int, **fields: object) -> None:
    if outcome.pk and all(getattr(outcome, name) == value for name, value in fields.items()):
        return
    before = _counts(outcome)
    for name, value in fields.items():
        setattr(outcome, name, value)
    outcome.save()
    after = _counts(outcome)
    Usage.objects.bulk_create([Usage(memory_id=outcome.memory_id)], ignore_conflicts=True)
    Usage.objects.filter(memory=outcome.memory_id).update(
        **{name: F(name) + after[name] - before[name] for name in after}
    )
    if before["used"] != after["used"] or outcome.result != Result.UNMEASURED or "judge" in fields:
        _reassess(outcome.memory, revision, helped=outcome.result == Result.SUCCESS)


def _counts(outcome: Outcome) -> Counter[str]:
    return Counter(
        injected=int(outcome.injected),
        used=int(outcome.result in (Result.SUCCESS, Result.FAILURE)),
        failed=int(outcome.result == Result.FAILURE),
        tokens=outcome.tokens,
    )


def _reassess(memory: Memory, revision: int, *, helped: bool) -> None:
    measured = memory.outcomes.exclude(result=Result.UNMEASURED).order_by("-created_at", "-id")
    recent = list(measured[:OUTCOMES_COUNTED])
    # A judge's rank is also the weight of their verdict.
    total = sum(VALUES[Result(each.result)] * each.judge for each in recent)
    usefulness = total / (sum(each.judge for each in recent) + DOUBT)

    was_shelved = memory.shelved_at is not None
    if not _goes_unused(memory, recent):
        is_doubted = was_shelved and memory.lessons.filter(trusted=False).exists()
        memory.shelved_at = memory.shelved_at if is_doubted else None
    elif not was_shelved:
        memory.shelved_at = clock.now()
        changes = [journal.change("shelving", memory.id, {"shelved": False}, {"shelved": True})]
        reason = f"Injected {UNUSED_BEFORE_SHELVING} times in a row without being used."
        journal.record(
            SCORER, "memory_shelve", memory.project, changes, reason=reason, undoable=False
        )
    memory.schedule_review()
    stamp(
        memory,
        revision,
        usefulness=usefulness,
        shelved_at=memory.shelved_at,
        review_after=memory.review_after,
        last_seen_at=clock.now() if helped else memory.last_seen_at,
    )


def _goes_unused(memory: Memory, recent: Sequence[Outcome]) -> bool:
    if memory.type in RULE_TYPES or memory.pinned_at:
        return False
    since_affirmed = [
        each for each in recent if not memory.affirmed_at or each.created_at > memory.affirmed_at
    ]
    latest = [each.result for each in since_affirmed[:UNUSED_BEFORE_SHELVING]]
    return latest == [Result.UNUSED] * UNUSED_BEFORE_SHELVING


def _verdict(outcome: Outcome) -> dict[str, object]:
    return {"result": str(outcome.result), "judge": int(outcome.judge)}


@journal.reverts("outcome")
def _revert_verdict(change: Change, undoing: journal.Undoing) -> None:
    outcome = Outcome.objects.filter(pk=change.subject_id).first()
    if outcome is None or _verdict(outcome) != change.after:
        raise journal.CannotRevert("That verdict has changed since.")
    _store(outcome, undoing.revision, **change.before)
