"""What approving, undoing and erasing do to the lessons behind a proposal or a memory."""

from collections.abc import Sequence
from typing import Any

from django.dispatch import receiver

from memories import journal
from memories.governance.erasure import erasing
from memories.lifecycle import reactivate, retire
from memories.models import Change, JournalEntry, Memory, Project, Proposal
from memories.signals import proposal_approved, proposal_approving
from memories.transactions import writing_to
from sessions_app.models import Lesson, Repair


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
        # Release 1.0 could give the lessons of two projects one copy.
        is_its_own = copy is not None and copy.only_in_id in (None, proposal.project_id)
        if copy and is_its_own and copy.is_active and copy.project_id != proposal.project_id:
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
    for project_id, remedy in lessons.exclude(remedy="").values_list("project", "remedy"):
        Repair.objects.filter(project=project_id, remedy_digest=remedy).delete()
    lessons.update(gist="", error="", pattern="", command="", branch="")
    if sender is Memory:
        Proposal.objects.filter(id__in=list(lessons.values_list("proposal", flat=True))).delete()
