"""What a conversation needs when it starts, or has just been compacted."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import product

from django.db.models import Q
from django.utils.text import slugify

from memories import clock
from memories.models import Memory
from memories.models.memory import RULE_TYPES
from oauth.models import Person
from rembric_client.text import snippet
from sessions_app.block import CONTENT_LENGTH, Block, Entry, Section
from sessions_app.models import Checkpoint, Handoff, Session, Turn
from sessions_app.notes import checkpoints, handoffs
from sessions_app.recall import scoped_rules
from sessions_app.recall.entries import rule_entry
from sessions_app.recall.request import Asking
from sessions_app.recall.threads import RECENT_WORK, when

RECENT_ANSWERS = timedelta(days=3)
CHECKPOINT_LENGTH = 2_000
_RULES_READ = 60
_RULE_LENGTHS = (CONTENT_LENGTH, 300, 200, 140)
_HANDOFFS_SHOWN = 3


def add_rules(block: Block, asking: Asking, share: float) -> None:
    """The person's own first, then the most confirmed, then the newest. Many are each cut short."""
    standing = Memory.objects.active().filter(
        scoped_rules.standing(asking), Q(only_in=None) | Q(only_in=asking.project), refuted_at=None
    )
    found: set[Memory] = set()
    for project, type in product(asking.projects, RULE_TYPES):
        # One type at a time, so that an index gives the order however many there are.
        alike = standing.filter(project=project, type=type)
        found.update(newest := alike.order_by("-created_at")[:_RULES_READ])
        if len(newest) == _RULES_READ:
            confirmed = alike.filter(confirmation_count__gt=0)
            found.update(confirmed.order_by("-confirmation_count", "-created_at")[:_RULES_READ])
    rules = [rule for rule in found if not (asking.request.pointers and asking.was_shown(rule.id))]
    rules.sort(key=lambda rule: (rule.confirmation_count, rule.created_at, rule.id), reverse=True)
    asking.look_up_conflicts(rules)

    for length in _RULE_LENGTHS:
        entries = {rule: rule_entry(asking, rule, length) for rule in rules}
        if block.fits(entries.values(), share):
            break
    personal = [entry for rule, entry in entries.items() if rule.project_id != asking.project.id]
    # Half of the room at most, or a long list of preferences would shut out the project's rules.
    block.offer(personal, share / 2)
    left_out = block.offer(entries.values(), share)
    if left_out and any(entry.section == Section.RULES for entry, _ in block.entries):
        more = "More rules did not fit: memory.search lists them, with type user or feedback."
        block.offer([Entry(Section.RULES, more)])


def handoff_entries(asking: Asking) -> Iterator[Entry]:
    """Open ones, with those that name this agent or its person first; then fresh answers."""
    recent = handoffs.open_handoffs(asking.project).filter(created_at__gte=_ago(RECENT_WORK))
    routes = recent.values_list("id", "to", "session")
    waiting = [(id, to) for id, to, session_id in routes if session_id != asking.request.session]
    if any(to for _, to in waiting):
        person = Person.objects.get(pk=asking.actor.person_id or 0)
        names = {slugify(name) for name in (asking.request.agent, asking.actor.name, str(person))}
        waiting.sort(key=lambda each: (slugify(each[1]) not in names or not each[1], bool(each[1])))
    shown = recent.in_bulk([id for id, _ in waiting[:_HANDOFFS_SHOWN]])
    yield from (Entry(Section.HANDOFFS, _describe(shown[id])) for id, _ in waiting if id in shown)
    if more := len(waiting[_HANDOFFS_SHOWN:]):
        yield Entry(Section.HANDOFFS, f"{more} more: memory.notes lists them.")

    answered = handoffs.answered_handoffs(asking.actor, asking.project)
    for handoff in answered.filter(answered_at__gte=_ago(RECENT_ANSWERS))[:_HANDOFFS_SHOWN]:
        # A bare acknowledgement tells the next conversation nothing.
        if handoff.comments or handoff.verdict != Handoff.Verdict.ACKNOWLEDGE:
            answer = f"{handoff.verdict}. {snippet(handoff.comments, CONTENT_LENGTH)}"
            subject = snippet(handoff.content, 80)
            yield Entry(Section.ANSWERS, f'{handoff.answered_by} on "{subject}": {answer}')


def latest_checkpoint(asking: Asking) -> Iterator[Entry]:
    """One that the person's agent wrote on this branch, unless a later session has begun."""
    written = checkpoints.own_checkpoints(asking.actor, asking.project).filter(event=None)
    recent = written.filter(created_at__gte=_ago(RECENT_WORK)).exclude(session__attended=False)
    if not asking.actor.attended or (checkpoint := recent.first()) is None:
        return
    session, branch = checkpoint.session, asking.request.branch
    is_elsewhere = session and branch and session.branch not in (None, branch)
    later = Turn.objects.filter(
        person=checkpoint.person_id,
        project=asking.project,
        started_at__gt=checkpoint.created_at,
        session__started_at__gt=checkpoint.created_at,
        session__attended=True,
        branch__in=("", branch),
    )
    if not (is_elsewhere or later.exclude(session=asking.request.session).exists()):
        yield Entry(Section.STOPPED, _quote(checkpoint, CONTENT_LENGTH))


def own_progress(asking: Asking) -> Iterator[Entry]:
    """Composed afresh: the event that announced the compaction may still be in the spool."""
    session_id = asking.request.session
    own = Session.objects.live().filter(
        id=session_id, project=asking.project, principal__person=asking.actor.person_id
    )
    if (session := own.first()) is None:
        return
    lines = checkpoints.progress(session_id)
    # One written before the session's first event had arrived belongs to no session.
    stored = checkpoints.own_checkpoints(asking.actor, asking.project).filter(
        Q(session=session) | Q(session=None, created_at__gte=session.started_at)
    )
    # The host gives the model its own summary, so ours repeats it only for want of anything else.
    if checkpoint := stored.filter(event=None).first() or (None if lines else stored.first()):
        yield Entry(Section.CHECKPOINT, _quote(checkpoint, CHECKPOINT_LENGTH))
    yield from (Entry(Section.CHECKPOINT, line) for line in lines)


def _describe(handoff: Handoff) -> str:
    route = f"From {handoff.actor_name}" + (f" for {handoff.to}" if handoff.to else "")
    content = snippet(handoff.content, CONTENT_LENGTH)
    rest = " (memory.notes with this id has the rest)" if content != handoff.content else ""
    return (
        f"[{handoff.id}] {route}, {when(handoff.created_at)}, to {handoff.action}: {content}{rest}"
    )


def _quote(checkpoint: Checkpoint, length: int) -> str:
    name = f'Checkpoint "{checkpoint.label}"' if checkpoint.label else "Checkpoint"
    rest = " (memory.notes has the rest)" if len(checkpoint.text) > length else ""
    return f"{name}: {snippet(checkpoint.text, length)}{rest}"


def _ago(interval: timedelta) -> datetime:
    return clock.now() - interval
