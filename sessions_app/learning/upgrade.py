"""Release 1.0 took whatever came between a failure and a success for a fix. This judges those."""

from collections import defaultdict

from memories import clock, journal
from memories.access import system_actor
from memories.lifecycle import stamp
from memories.models import Change, Memory, Project
from memories.transactions import writing_to
from sessions_app.extraction import errors
from sessions_app.extraction.episodes import episodes_until
from sessions_app.extraction.fixes import find_failures
from sessions_app.models import Lesson

UPGRADER = system_actor("upgrade")
REASON = "Release 1.0 learned these fixes on less evidence than a fix now needs."
_TURNS_READ = 10


def judge_old_fixes() -> int:
    """Does one project, in one journal entry. Returns how many fixes it looked at."""
    waiting = Lesson.objects.filter(kind=Lesson.Kind.FIX, trusted=None)
    if (project := Project.objects.filter(id__in=waiting.values("project")).first()) is None:
        return 0
    lessons = list(waiting.filter(project=project).select_related("memory"))
    doubted = [lesson.id for lesson in lessons if _is_doubtful(lesson)]
    with writing_to(project) as revision:
        unvouched = Memory.objects.active().filter(confirmation_count=0, pinned_at=None)
        memories = list(unvouched.filter(project=project, lessons__in=doubted).distinct())
        changes = [_shelve(memory, revision, shelved=True) for memory in memories]
        waiting.filter(id__in=doubted).update(trusted=False)
        waiting.filter(id__in=[lesson.id for lesson in lessons]).update(trusted=True)
        if changes:
            journal.record(UPGRADER, "fixes_doubt", project, changes, reason=REASON)
    return len(lessons)


def _is_doubtful(lesson: Lesson) -> bool:
    """A person has vouched for one that they approved, confirmed, pinned or wrote themselves."""
    memory = lesson.memory
    if memory is None or not memory.is_active or Lesson.TAG not in memory.tags:
        return False
    is_vouched = lesson.proposal_id or memory.confirmation_count or memory.pinned_at
    return not (is_vouched or _is_borne_out(lesson, memory))


def _is_borne_out(lesson: Lesson, memory: Memory) -> bool:
    """Whether today's rules find the remedy that it names, in two sessions."""
    sessions = defaultdict(set)
    for turn in (
        lesson.turns.order_by("-started_at")[:_TURNS_READ] if lesson.times_taught > 1 else ()
    ):
        for failure, sequel in find_failures(episodes_until(turn)):
            is_its_error = errors.normalise(failure.error) == lesson.error
            if sequel and is_its_error and all(each in memory.content for each in sequel.remedy):
                sessions[tuple(sequel.remedy)].add(turn.session_id)
    return any(len(each) > 1 for each in sessions.values())


def _shelve(memory: Memory, revision: int, *, shelved: bool) -> Change:
    before = {"shelved": memory.shelved_at is not None}
    memory.shelved_at = (memory.shelved_at or clock.now()) if shelved else None
    memory.schedule_review()
    stamp(memory, revision, shelved_at=memory.shelved_at, review_after=memory.review_after)
    return journal.change("doubt", memory.id, before, {"shelved": shelved})


@journal.reverts("doubt")
def _trust_again(change: Change, undoing: journal.Undoing) -> None:
    memory = journal.subject_of(change, Memory, "Memory")
    _shelve(memory, undoing.revision, shelved=change.before["shelved"])
    memory.lessons.filter(trusted=False).update(trusted=True)
