"""Turns a finding into a memory or a proposal, as the project's policy says, and only once."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from django.db.models import Q
from django.dispatch import receiver
from django.utils.crypto import salted_hmac

from memories import clock, journal, limits
from memories.access import Actor, ActorKind, Role
from memories.governance.erasure import erasing, was_erased
from memories.governance.proposals import propose, was_rejected
from memories.lifecycle import reactivate, restore_memories, retire
from memories.models import Change, JournalEntry, Memory, Project, Proposal
from memories.saving import Draft, prepare_memories, proposed_save, store_memories
from memories.search.query import ANY_STATUS, Query, search_memories
from memories.signals import proposal_approved, proposal_approving
from memories.transactions import writing_to, writing_to_all
from oauth.models import Person
from oauth.people import private_project
from sessions_app.learning.finding import prose
from sessions_app.learning.finding.episodes import Finding
from sessions_app.models import Lesson, Turn

TAG = "learned"
_LESSONS_COMPARED = 1_000
_MEMORIES_COMPARED = 5
_TYPES = {
    **dict.fromkeys(Lesson.RULE_KINDS, Memory.Type.FEEDBACK),
    **dict.fromkeys((Lesson.Kind.DECISION, Lesson.Kind.FACT), Memory.Type.PROJECT),
}


def learner(person_id: int) -> Actor:
    return Actor("reflection", ActorKind.SYSTEM, Role.CURATOR, person_id=person_id)


def keep(turns: Sequence[Turn], finding: Finding) -> Lesson | None:
    """The lesson that now stands for the finding, or None if it may not be kept.

    `turns` are those that it cites, all of one session.
    """
    turn = turns[-1]
    project, actor = turn.project, learner(turn.person_id)
    if _is_rule(finding.kind) and not turn.session.attended:
        return None
    updated = project.memories.active().filter(id=finding.updates).first()
    finding = replace(
        finding,
        gist=finding.gist or finding.content,
        updates=updated.id if updated else "",
        verified=finding.verified and (updated is None or TAG in updated.tags),
    )
    draft = _draft(finding).cleaned()
    if was_erased(draft.content) or was_rejected(project, draft.content):
        return None
    alike = [each for each in _alike(project, finding) if not updated or each.memory != updated]
    if known := next((each for each in alike if _counts_for(each, turn.person_id)), None):
        _reinstate(actor, known, turn, finding)
        return _teach_again(actor, known, turn)

    lesson = Lesson(
        project=project,
        kind=finding.kind,
        # One that is somebody's private rule so far is learned once for each person who types it.
        fingerprint=_fingerprint(finding, turn.person_id if alike else None),
        person_id=turn.person_id,
        proposal=alike[0].proposal if alike else None,
        model=finding.model,
        gist=finding.gist,
        error=finding.error,
        command=finding.command,
        memory=None if updated else _saved_already(actor, project, finding),
    )
    is_new = lesson.memory is None
    home = _home(turn, finding) if is_new else None
    store = _prepare(actor, turn, finding, home) if home else None
    with writing_to_all([project, home or project]):
        if project.lessons.filter(fingerprint=lesson.fingerprint).exists():
            return None  # Another worker was quicker.
        if not Turn.objects.filter(id=turn.id).exists():
            return None  # It was erased meanwhile.
        if store:
            lesson.memory = store()
        if is_new and home != project and lesson.proposal is None:
            write = proposed_save(project, draft, turn.session_id, turn.agent)
            [lesson.proposal] = propose(actor, project, [write], Proposal.Origin.LEARNED)
        lesson.save(force_insert=True)
        lesson.turns.add(*Turn.objects.filter(id__in=[each.id for each in turns]))
    return lesson


def _prepare(actor: Actor, turn: Turn, finding: Finding, home: Project) -> Callable[[], Memory]:
    """Does the slow half of the save now, and returns the half that takes the lock."""
    is_private = home != turn.project
    draft = _draft(finding)
    replaces = [*(() if is_private else draft.replaces), *_reversed_by(turn, finding, home)]
    draft = replace(draft, replaces=list(dict.fromkeys(replaces)))
    # A session belongs to its own project.
    session_id = None if is_private else turn.session_id
    prepared = prepare_memories(actor, home, [draft], session_id, turn.agent)
    prepared[0].memory.only_in = turn.project if is_private else None
    return lambda: store_memories(actor, home, prepared)[0].memory


def _reversed_by(turn: Turn, finding: Finding, home: Project) -> list[str]:
    """The person's live rules that say the opposite. An old transcript reverses nothing."""
    if turn.backfill or not _is_rule(finding.kind):
        return []
    own = turn.project.lessons.filter(
        kind=Lesson.Kind.RULE,
        person=turn.person_id,
        memory__project=home,
        memory__status=Memory.Status.ACTIVE,
    )
    claim = prose.claim_of(finding.gist)
    rows = own.order_by("-created_at").values_list("memory", "gist")[:_LESSONS_COMPARED]
    return list({id for id, gist in rows if prose.are_opposed(claim, prose.claim_of(gist))})


def _reinstate(actor: Actor, lesson: Lesson, turn: Turn, finding: Finding) -> None:
    """A person who has reversed a rule may go back to it."""
    was_replaced = lesson.memory and lesson.memory.status == Memory.Status.SUPERSEDED
    if not was_replaced or lesson.turns.filter(id=turn.id).exists():
        return
    if (home := _home(turn, finding)) and _reversed_by(turn, finding, home):
        store = _prepare(actor, turn, finding, home)
        with writing_to(home):
            lesson.memory = store()
            lesson.save(update_fields=["memory"])


def _home(turn: Turn, finding: Finding) -> Project | None:
    """Where it goes live at once, if anywhere."""
    project, policy = turn.project, turn.project.learning
    if project.requires_approval or policy == Project.Learning.INBOX:
        return None
    is_rule = _is_rule(finding.kind)
    if not finding.verified and (is_rule or policy != Project.Learning.LIVE):
        return None
    return private_project(turn.person) if is_rule and _is_shared(project) else project


def _is_shared(project: Project) -> bool:
    reach = Q(role=Role.ADMINISTRATOR) | Q(all_projects=True) | Q(projects=project)
    people = Person.objects.filter(reach, is_active=True).distinct()
    return project.owner_id is None and people.count() > 1


def _draft(finding: Finding) -> Draft:
    title = finding.title or finding.content
    if len(title) > limits.TITLE:
        title = title[: limits.TITLE - 1].rsplit(" ", 1)[0] + "…"
    type = _TYPES.get(finding.kind, Memory.Type.PROCEDURAL)
    replaces = [finding.updates] if finding.updates else []
    return Draft(type=type, title=title, content=finding.content, tags=[TAG], replaces=replaces)


def _fingerprint(finding: Finding, person_id: int | None = None) -> str:
    """Keyed, since it outlives an erasure."""
    is_fix = finding.kind == Lesson.Kind.FIX
    what = (
        (finding.error, sorted(finding.remedy)) if is_fix else sorted(prose.claim_of(finding.gist))
    )
    text = repr((str(finding.kind), what, person_id))
    return salted_hmac("rembric.lesson.1", text, algorithm="sha256").hexdigest()


def _alike(project: Project, finding: Finding) -> Iterator[Lesson]:
    lessons = project.lessons.select_related("memory", "proposal")
    kinds = [each for each in Lesson.Kind if _is_rule(each) == _is_rule(finding.kind)]
    recent = project.lessons.filter(kind__in=kinds).order_by("-created_at")[:_LESSONS_COMPARED]
    claim = prose.claim_of(finding.gist)
    ids = [
        id
        for id, gist, error in recent.values_list("id", "gist", "error")
        if _says_the_same(finding, claim, gist, same_error=bool(error) and error == finding.error)
    ]
    yield from lessons.filter(Q(fingerprint=_fingerprint(finding)) | Q(id__in=ids)).order_by("id")


def _says_the_same(finding: Finding, claim: prose.Claim, text: str, *, same_error: bool) -> bool:
    other = prose.claim_of(text)
    shared, sizes = len(claim & other), (len(claim), len(other))
    if not shared:
        return False
    if _is_rule(finding.kind):
        # One word exchanged makes another rule, so one has to hold all of the other.
        return shared == min(sizes) and shared >= (0.4 if claim <= other else 0.75) * max(sizes)
    return 2 * shared / sum(sizes) >= (0.4 if same_error else 0.75)


def _is_rule(kind: str) -> bool:
    return kind in Lesson.RULE_KINDS


def _counts_for(lesson: Lesson, person_id: int) -> bool:
    """Somebody else's private rule does not reach this person, while its proposal waits."""
    is_private = lesson.memory is not None and lesson.memory.project_id != lesson.project_id
    waits = lesson.proposal is not None and lesson.proposal.is_pending
    return lesson.person_id == person_id or not (is_private and waits)


def _saved_already(actor: Actor, project: Project, finding: Finding) -> Memory | None:
    """A memory that an agent or a person saved. If they have archived it, that stands too."""
    query = Query(text=finding.gist, status=ANY_STATUS, limit=_MEMORIES_COMPARED)
    claim = prose.claim_of(finding.gist)
    for hit in search_memories(actor, [project], query).hits:
        said = [hit.memory.content, *prose.sentences(hit.memory.content[: prose.LONGEST_LINE])]
        if TAG not in hit.memory.tags and any(
            _says_the_same(finding, claim, text, same_error=False) for text in said
        ):
            return hit.memory
    return None


def _teach_again(actor: Actor, lesson: Lesson, turn: Turn) -> Lesson:
    with writing_to(turn.project):
        if lesson.turns.filter(id=turn.id).exists() or not Turn.objects.filter(id=turn.id).exists():
            return lesson
        lesson.turns.add(turn)
        lesson.times_taught += 1
        lesson.save(update_fields=["times_taught"])
        Memory.objects.filter(id=lesson.memory_id).update(last_seen_at=clock.now())
        if (memory := lesson.memory) and memory.project_id == turn.project_id and _decayed(memory):
            restore_memories(actor, turn.project, [memory.id], "Learned again.")
    return lesson


def _decayed(memory: Memory) -> bool:
    """Archived for want of use, which is not the same as forgotten."""
    if memory.status != Memory.Status.ARCHIVED:
        return False
    latest = journal.history(memory.id).first()
    return latest is not None and latest.action == "memory_decay"


@receiver(proposal_approving)
def _homes_of_copies(proposal: Proposal, **_: Any) -> list[Project]:
    return list(Project.objects.filter(memories__lessons__proposal=proposal))


@receiver(proposal_approved)
def _promote(proposal: Proposal, entry: JournalEntry, **_: Any) -> None:
    """The approved memory takes over from each private copy."""
    if proposal.origin != Proposal.Origin.LEARNED:
        return
    approved = proposal.project.memories.active().filter(
        title=proposal.title, content=proposal.text
    )
    for lesson in proposal.lessons.select_related("memory__project"):
        before, copy = {"memory": lesson.memory_id, "retired": False}, lesson.memory
        if copy and copy.is_active and copy.project_id != proposal.project_id:
            with writing_to(copy.project) as revision:
                retire(copy, revision)
            before["retired"] = True
        lesson.memory = approved.first()
        lesson.save(update_fields=["memory"])
        after = {"memory": lesson.memory_id}
        journal.extend(entry, [journal.change("lesson", lesson.id, before, after)])


def _home_of_copy(change: Change) -> list[Project]:
    return list(Project.objects.filter(memories__in=[change.before["memory"]]))


@journal.reverts("lesson", locks=_home_of_copy)
def _demote(change: Change, undoing: journal.Undoing) -> None:
    copy = Memory.objects.filter(id=change.before["memory"]).first()
    Lesson.objects.filter(id=change.subject_id).update(memory=copy)
    if copy and change.before["retired"] and not copy.is_active:
        with writing_to(copy.project) as revision:
            reactivate(copy, revision)


@receiver(erasing, sender=Memory)
@receiver(erasing, sender=Proposal)
def _erase_lessons(sender: type, ids: Sequence[str], **_: Any) -> None:
    lessons = Lesson.objects.filter(**{"memory__in" if sender is Memory else "proposal__in": ids})
    lessons.update(gist="", error="", command="")
    if sender is Memory:
        Proposal.objects.filter(id__in=list(lessons.values_list("proposal", flat=True))).delete()
