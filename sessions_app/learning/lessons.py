"""Turns a finding into a memory or a proposal, as the project's policy says, and only once."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from django.db.models import Q

from memories import clock, journal, limits, proposals
from memories.access import Actor, ActorKind, Role
from memories.governance.erasure import was_erased
from memories.lifecycle import restore_memories
from memories.models import Memory, Project, Proposal
from memories.saving import Draft, prepare_memories, proposed_save, store_memories
from memories.transactions import writing_to, writing_to_all
from oauth.models import Person
from oauth.people import private_project
from sessions_app.extraction import prose
from sessions_app.extraction.episodes import Finding
from sessions_app.extraction.preferences import is_personal
from sessions_app.learning import duplicates
from sessions_app.models import Lesson, Turn

TAG = Lesson.TAG
LEARNER = "reflection"
_TYPES = {
    **dict.fromkeys(Lesson.RULE_KINDS, Memory.Type.FEEDBACK),
    **dict.fromkeys((Lesson.Kind.DECISION, Lesson.Kind.FACT), Memory.Type.PROJECT),
}


def learner(person_id: int) -> Actor:
    return Actor(LEARNER, ActorKind.SYSTEM, Role.CURATOR, person_id=person_id)


def keep(turns: Sequence[Turn], finding: Finding) -> Lesson | None:
    """The lesson that now stands for the finding, or None if it may not be kept.

    `turns` are those that it cites. The last is the one that taught it.
    """
    turn = turns[-1]
    project = turn.project
    if finding.is_rule and not turn.session.attended:
        return None
    updated = project.memories.active().filter(id=finding.updates).first()
    finding = replace(
        finding,
        gist=finding.gist or finding.content,
        updates=updated.id if updated else "",
        verified=finding.verified and (updated is None or TAG in updated.tags),
    )
    content = _draft(finding).cleaned().content
    if was_erased(content):
        return None
    alike = duplicates.lessons_like(project, finding)
    alike = [each for each in alike if not updated or each.memory != updated]
    known = [each for each in alike if _counts_for(each, turn.person_id)]
    if same := next((each for each in known if _has_its_error(each, finding)), None):
        return _teach_again(same, turn, finding)
    if known:
        return _teach_again(_add_error(known[0], turn, finding), turn, finding)
    if not alike and proposals.was_rejected(project, content):
        return None
    return _keep_new(turns, finding, alike)


def _keep_new(turns: Sequence[Turn], finding: Finding, others: Sequence[Lesson]) -> Lesson | None:
    """`others` are the same rule, where it is so far only other people's private one."""
    turn = turns[-1]
    project, actor = turn.project, learner(turn.person_id)
    lesson = _lesson(
        turn, finding, duplicates.fingerprint_of(finding, turn.person_id if others else None)
    )
    lesson.memory = None if finding.updates else duplicates.memory_like(actor, project, finding)
    is_new = lesson.memory is None
    home = _home(turn, finding) if is_new else None
    is_own = home is not None and _follows_person(finding)
    lesson.proposal = others[0].proposal if others and not is_own else None
    reversed_ = duplicates.lessons_reversed(turn, finding)
    store = _prepare(turn, finding, home, reversed_) if home else None
    with writing_to_all([project, home or project]):
        if project.lessons.filter(fingerprint=lesson.fingerprint).exists():
            return None  # Another worker was quicker.
        if not Turn.objects.filter(id=turn.id).exists():
            return None  # It was erased meanwhile.
        if store:
            lesson.memory = store()
        if is_new and home != project and lesson.proposal is None and not is_own:
            draft = _draft(finding, _memories_in(project, reversed_)).cleaned()
            write = proposed_save(project, draft, turn.session_id, turn.agent)
            [lesson.proposal] = proposals.propose(actor, project, [write], Proposal.Origin.LEARNED)
        lesson.save(force_insert=True)
        lesson.turns.add(*Turn.objects.filter(id__in=[each.id for each in turns]))
    return lesson


def _lesson(turn: Turn, finding: Finding, fingerprint: str) -> Lesson:
    return Lesson(
        project=turn.project,
        kind=finding.kind,
        fingerprint=fingerprint,
        person_id=turn.person_id,
        model=finding.model,
        gist=finding.gist,
        branch=finding.branch,
        error=finding.error,
        pattern=finding.pattern,
        command=finding.command,
        remedy=finding.remedy_digest,
        trusted=True,
    )


def _has_its_error(lesson: Lesson, finding: Finding) -> bool:
    """True too of what is no fix, or has been erased."""
    is_same = lesson.error in ("", finding.error) or not finding.error
    return is_same or (bool(lesson.pattern) and lesson.pattern == finding.pattern)


def _add_error(known: Lesson, turn: Turn, finding: Finding) -> Lesson:
    """Another error that the same remedy cures shares its memory, and so its fate."""
    lesson = _lesson(turn, finding, duplicates.fingerprint_of(finding))
    if not finding.verified:
        return known
    lesson.memory, lesson.proposal, lesson.times_taught = known.memory, known.proposal, 0
    with writing_to(turn.project):
        if not turn.project.lessons.filter(fingerprint=lesson.fingerprint).exists():
            lesson.save(force_insert=True)
            return lesson
    return known


def _teach_again(lesson: Lesson, turn: Turn, finding: Finding) -> Lesson:
    if lesson.turns.filter(id=turn.id).exists():
        return lesson
    actor = learner(turn.person_id)
    if finding.verified:
        _revive(lesson, turn, finding)
    with writing_to(turn.project):
        if lesson.turns.filter(id=turn.id).exists() or not Turn.objects.filter(id=turn.id).exists():
            return lesson
        lesson.turns.add(turn)
        lesson.times_taught += 1
        lesson.pattern = finding.pattern if finding.pattern and lesson.error else lesson.pattern
        lesson.save(update_fields=["times_taught", "pattern"])
        Memory.objects.filter(id=lesson.memory_id).update(last_seen_at=clock.now())
        if (memory := lesson.memory) and memory.project_id == turn.project_id and _decayed(memory):
            restore_memories(actor, turn.project, [memory.id], "Learned again.")
    return lesson


def _revive(lesson: Lesson, turn: Turn, finding: Finding) -> None:
    """Makes a known lesson live, where it is not, and now has earned that."""
    memory, proposal = lesson.memory, lesson.proposal
    if (home := _home(turn, finding)) is None:
        return
    if memory is None:
        # Once a person has undone its approval, it is theirs to decide.
        is_untouched = proposal and not journal.history(proposal.id).filter(
            action="proposal_approve"
        )
        if proposal and proposal.is_pending and is_untouched and home == turn.project:
            proposals.approve(learner(turn.person_id), proposal, "Another session bore it out.")
            lesson.refresh_from_db()
        if not (proposal and proposal.is_pending and home != turn.project):
            return
    reversed_ = duplicates.lessons_reversed(turn, finding)
    is_doubted = lesson.trusted is False and memory and memory.is_active and memory.shelved_at
    if memory and is_doubted:
        finding = replace(finding, updates=memory.id)
    elif memory:
        is_back = memory.status == Memory.Status.SUPERSEDED and reversed_
        is_misplaced = memory.only_in_id not in (None, turn.project_id)
        if not (is_back or is_misplaced):
            return
    store = _prepare(turn, finding, home, reversed_)
    with writing_to_all([turn.project, home]):
        lesson.memory, lesson.trusted, lesson.remedy = store(), True, finding.remedy_digest
        lesson.save(update_fields=["memory", "trusted", "remedy"])


def _prepare(
    turn: Turn, finding: Finding, home: Project, reversed_: Sequence[Lesson]
) -> Callable[[], Memory]:
    """Does the slow half of the save now, and returns the half that takes the lock."""
    actor, is_private = learner(turn.person_id), home != turn.project
    finding = replace(finding, updates="") if is_private else finding
    # A session belongs to its own project.
    session_id = None if is_private else turn.session_id
    draft = _draft(finding, _memories_in(home, reversed_))
    prepared = prepare_memories(actor, home, [draft], session_id, turn.agent)
    prepared[0].memory.only_in = (
        turn.project if is_private and not _follows_person(finding) else None
    )

    def store() -> Memory:
        for lesson in reversed_:
            _withdraw(actor, lesson)
        return store_memories(actor, home, prepared)[0].memory

    return store


def _withdraw(actor: Actor, lesson: Lesson) -> None:
    """Nobody should be asked to approve a rule that its only author has given up."""
    waiting = Proposal.objects.pending().filter(id=lesson.proposal_id).first()
    if waiting and not waiting.lessons.exclude(person=lesson.person_id).exists():
        proposals.reject(actor, waiting, "Its author has reversed it.")


def _memories_in(project: Project, lessons: Sequence[Lesson]) -> list[str]:
    memories = (lesson.memory for lesson in lessons)
    return [memory.id for memory in memories if memory and memory.project_id == project.id]


def _home(turn: Turn, finding: Finding) -> Project | None:
    """Where it goes live at once, if anywhere."""
    project, policy = turn.project, turn.project.learning
    if project.requires_approval or policy == Project.Learning.INBOX:
        return None
    if not finding.verified and (finding.is_rule or policy != Project.Learning.LIVE):
        return None
    is_private = _follows_person(finding) or (finding.is_rule and _is_shared(project))
    return private_project(turn.person) if is_private else project


def _follows_person(finding: Finding) -> bool:
    return (
        finding.is_rule and not (finding.branch or finding.updates) and is_personal(finding.content)
    )


def _is_shared(project: Project) -> bool:
    reach = Q(role=Role.ADMINISTRATOR) | Q(all_projects=True) | Q(projects=project)
    people = Person.objects.filter(reach, is_active=True).distinct()
    return project.owner_id is None and people.count() > 1


def _draft(finding: Finding, replaces: Sequence[str] = ()) -> Draft:
    return Draft(
        type=_TYPES.get(finding.kind, Memory.Type.PROCEDURAL),
        title=prose.opening_of(finding.title or finding.content, limits.TITLE),
        content=finding.content,
        tags=[TAG],
        replaces=list(dict.fromkeys(filter(None, [finding.updates, *replaces]))),
        branch=finding.branch,
    )


def _counts_for(lesson: Lesson, person_id: int) -> bool:
    """Somebody else's private rule does not reach this person, unless a curator has decided."""
    memory, proposal = lesson.memory, lesson.proposal
    if lesson.person_id == person_id or memory is None or memory.project_id == lesson.project_id:
        return True
    is_given_up = memory.status == Memory.Status.SUPERSEDED
    is_preference = proposal is None and memory.only_in_id is None
    return not (is_given_up or is_preference or (proposal is not None and proposal.is_pending))


def _decayed(memory: Memory) -> bool:
    """Archived for want of use, which is not the same as forgotten."""
    if memory.status != Memory.Status.ARCHIVED:
        return False
    latest = journal.history(memory.id).first()
    return latest is not None and latest.action == "memory_decay"
