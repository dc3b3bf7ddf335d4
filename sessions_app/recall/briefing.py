"""What a conversation needs when it starts, or has just been compacted."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from django.db.models import Q
from django.utils.text import slugify
from django.utils.timesince import timesince

from memories import clock
from memories.models import Memory
from memories.models.memory import RULE_TYPES
from oauth.models import Person
from rembric_client.text import snippet
from sessions_app.models import Checkpoint, Handoff, Injection, Session
from sessions_app.notes import checkpoints, handoffs
from sessions_app.recall import reach
from sessions_app.recall.block import Block, Entry, Section
from sessions_app.recall.entries import CONTENT_LENGTH, memory_entry
from sessions_app.recall.request import Asking
from sessions_app.summary_merge import sections

RECENT_WORK = timedelta(days=30)
RECENT_ANSWERS = timedelta(days=3)
CHECKPOINT_LENGTH = 2_000
_RULES_READ = 30
_SESSIONS_READ = 5
_HANDOFFS_SHOWN = 3
_NOTHING = ("", "none", "nothing", "n/a")


def add_rules(block: Block, asking: Asking, share: float) -> None:
    """The person's own first, then the most confirmed, then the newest."""
    rules = [
        rule
        for project in asking.projects
        for type in RULE_TYPES
        # One type at a time, so that the index gives the order however many there are.
        for rule in Memory.objects.active()
        .filter(reach.standing(asking), project=project, type=type, refuted_at=None)
        .filter(Q(only_in=None) | Q(only_in=asking.project))
        .order_by("-created_at")[:_RULES_READ]
        if not (asking.request.pointers and asking.was_shown(rule.id))
    ]
    rules.sort(key=lambda rule: (rule.confirmation_count, rule.created_at, rule.id), reverse=True)
    personal = [rule for rule in rules if rule.project_id != asking.project.id]
    # Half of the room at most, or a long list of preferences would shut out the project's rules.
    for chosen, room in ((personal, share / 2), (rules, share)):
        left_out = block.offer(
            (memory_entry(asking, rule, Injection.Reason.RULE) for rule in chosen), room
        )
    if left_out and any(entry.section == Section.RULES for entry, _ in block.entries):
        more = "More rules did not fit: memory.search lists them, with type user or feedback."
        block.offer([Entry(Section.RULES, more)])


def handoff_entries(asking: Asking) -> Iterator[Entry]:
    """Open ones, with those that name this agent or its person first; then fresh answers."""
    recent = handoffs.open_handoffs(asking.project).filter(created_at__gte=_ago(RECENT_WORK))
    waiting = [each for each in recent[:50] if each.session_id != asking.request.session]
    if any(handoff.to for handoff in waiting):
        person = Person.objects.get(pk=asking.actor.person_id or 0)
        names = {slugify(name) for name in (asking.request.agent, asking.actor.name, str(person))}
        waiting.sort(key=lambda each: (slugify(each.to) not in names or not each.to, bool(each.to)))
    for handoff in waiting[:_HANDOFFS_SHOWN]:
        yield Entry(Section.HANDOFFS, _describe(handoff))
    if more := len(waiting[_HANDOFFS_SHOWN:]):
        yield Entry(Section.HANDOFFS, f"{more} more: memory.notes lists them.")

    answered = handoffs.answered_handoffs(asking.actor, asking.project)
    for handoff in answered.filter(answered_at__gte=_ago(RECENT_ANSWERS))[:_HANDOFFS_SHOWN]:
        # A bare acknowledgement tells the next conversation nothing.
        if handoff.comments or handoff.verdict != Handoff.Verdict.ACKNOWLEDGE:
            answer = f"{handoff.verdict}. {snippet(handoff.comments, CONTENT_LENGTH)}"
            subject = snippet(handoff.content, 80)
            yield Entry(Section.ANSWERS, f'{handoff.answered_by} on "{subject}": {answer}')


def last_work(asking: Asking) -> Iterator[Entry]:
    """The person's latest other session that has something to tell, and their latest checkpoint."""
    own = Session.objects.live().filter(
        project=asking.project,
        principal__person=asking.actor.person_id,
        last_activity_at__gte=_ago(RECENT_WORK),
    )
    since = _ago(RECENT_WORK)
    latest = own.exclude(id=asking.request.session).order_by("-last_activity_at")
    for session in latest[:_SESSIONS_READ]:
        if entries := list(_account_of(session)):
            state = "still open" if session.is_active else session.status
            when = _when(session.last_activity_at)
            yield Entry(Section.STOPPED, f"A {session.agent} session, {when}, {state}.")
            yield from entries
            since = session.started_at
            break
    written = checkpoints.own_checkpoints(asking.actor, asking.project).filter(event=None)
    if checkpoint := written.filter(created_at__gte=since).first():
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


def _account_of(session: Session) -> Iterator[Entry]:
    if not (session.summary_final and session.summary):
        yield from (Entry(Section.STOPPED, line) for line in checkpoints.progress(session.id))
        return
    parts = [part for part in sections(session.summary) if _says_something(part.body)]
    unfinished = [part for part in parts if part.key.startswith("unfinished")]
    for part in [part for part in parts if part not in unfinished][:2]:
        text = snippet(part.body.strip(), CONTENT_LENGTH // 2)
        yield Entry(Section.STOPPED, f"{part.name}: {text}" if part.name else text)
    for part in unfinished:
        yield Entry(Section.UNFINISHED, snippet(part.body.strip(), CONTENT_LENGTH))


def _says_something(body: str) -> bool:
    return body.strip(" \t\r\n-*.()").casefold() not in _NOTHING


def _describe(handoff: Handoff) -> str:
    route = f"From {handoff.actor_name}" + (f" for {handoff.to}" if handoff.to else "")
    content = snippet(handoff.content, CONTENT_LENGTH)
    rest = " (memory.notes has the rest)" if content != handoff.content else ""
    when = _when(handoff.created_at)
    return f"[{handoff.id}] {route}, {when}, to {handoff.action}: {content}{rest}"


def _quote(checkpoint: Checkpoint, length: int) -> str:
    name = f'Checkpoint "{checkpoint.label}"' if checkpoint.label else "Checkpoint"
    rest = " (memory.notes has the rest)" if len(checkpoint.text) > length else ""
    return f"{name}: {snippet(checkpoint.text, length)}{rest}"


def _ago(interval: timedelta) -> datetime:
    return clock.now() - interval


def _when(moment: datetime) -> str:
    is_recent = moment > _ago(timedelta(minutes=1))
    return "a moment ago" if is_recent else f"{timesince(moment, depth=1)} ago"
