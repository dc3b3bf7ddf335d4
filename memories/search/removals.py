"""Deleting texts without making every process load its index again."""

from collections.abc import Collection
from datetime import timedelta

from django.db.models import Max

from memories import clock
from memories.models import Project, ProjectCounter, Removal
from memories.search.snapshot import Snapshot
from memories.transactions import writing_to

# An index that nobody has used for this long loads afresh, if anything was deleted meanwhile.
_LISTED_FOR = timedelta(days=2)


def note_removal(project: Project, ids: Collection[str], parts: Collection[int] = ()) -> None:
    """Call it in the transaction that deletes these texts, or these passages of them."""
    with writing_to(project) as revision:
        Removal.objects.create(project=project, revision=revision, ids=[*ids], parts=[*parts])
        ProjectCounter.objects.filter(project=project).update(last_removal=revision)


def without_removed(snapshot: Snapshot, project_id: str, until: int) -> Snapshot:
    removals = Removal.objects.filter(
        project=project_id, revision__gt=snapshot.revision, revision__lte=until
    )
    whole: list[str] = []
    partly: list[str] = []
    passages: list[int] = []
    for ids, parts in removals.values_list("ids", "parts"):
        (partly if parts else whole).extend(ids)
        passages += parts
    if whole:
        snapshot = snapshot.without(whole, ())
    return snapshot.without(partly, passages) if partly else snapshot


def forget_old_removals() -> int:
    """Does one project's, and returns how many those were."""
    old = Removal.objects.filter(created_at__lt=clock.now() - _LISTED_FOR)
    project = Project.objects.filter(id__in=old.values("project")[:1]).first()
    if project is None:
        return 0
    with writing_to(project):
        last = old.filter(project=project).aggregate(last=Max("revision", default=0))["last"]
        ProjectCounter.objects.filter(project=project, last_forgotten__lt=last).update(
            last_forgotten=last
        )
        return Removal.objects.filter(project=project, revision__lte=last).delete()[0]
