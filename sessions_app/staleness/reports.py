"""Takes in what a client found, and decides whether it holds everywhere or only there."""

from typing import Annotated

from django.db.models import Exists, OuterRef
from pydantic import AfterValidator, Field

from memories import clock, journal, limits
from memories.access import Actor
from memories.lifecycle import stamp
from memories.models import Entity, Memory, Project
from memories.transactions import writing_to
from sessions_app.capture import shapes
from sessions_app.models import Citation, Turn
from sessions_app.staleness.citations import Surveyor, active_citations
from sessions_app.staleness.marks import marks_of

State = Citation.State

_PLACES_KEPT = 8

Path = Annotated[
    str,
    Field(min_length=1, max_length=limits.FILE_PATH),
    AfterValidator(lambda path: shapes.scrub(path)[: limits.FILE_PATH]),
]


class Sighting(shapes.Shape):
    """`path` is where the file is now. With no `hash`, it is nowhere."""

    id: Annotated[int, Field(ge=0, lt=2**31)]
    path: Path
    hash: Annotated[str, Field(pattern="^([0-9a-f]{40}|[0-9a-f]{64})?$")] = ""
    committed: bool = False
    descends: bool = False


class Report(Surveyor):
    trunk: bool = False
    head_at: Annotated[int, Field(ge=0, le=shapes.LATEST_MILLISECOND)] = 0
    files: Annotated[list[Sighting], Field(max_length=limits.SURVEY_FILES)]


def take_report(actor: Actor, project: Project, report: Report) -> None:
    actor.require_write(project)
    sightings = {sighting.id: sighting for sighting in report.files}
    with writing_to(project) as revision:
        # Its session would have given a baseline, so the memory tells of the file's removal.
        absent = [sighting.id for sighting in report.files if not sighting.hash]
        hooked = Exists(Turn.objects.filter(session=OuterRef("memory__session"), backfill=False))
        active_citations(project).filter(hooked, id__in=absent, hash="").delete()

        touched = set()
        for citation in active_citations(project).filter(id__in=sightings):
            before = dict(vars(citation))
            _apply(citation, sightings[citation.id], report)
            if vars(citation) != before:
                citation.save()
                touched.add(citation.memory_id)
        # One that was affirmed since the client asked is about to start afresh.
        memories = Memory.objects.filter(id__in=touched, files_noted=True)
        for memory in memories.prefetch_related("citations"):
            _refresh(actor, project, memory, revision)


def _apply(citation: Citation, seen: Sighting, report: Report) -> None:
    checkout = report.checkout[: limits.CHECKOUT]
    if seen.hash and not citation.hash:
        citation.hash, citation.path, citation.state = seen.hash, seen.path, State.SAME
        citation.checkout, citation.branch, citation.elsewhere = checkout, report.branch, {}
        return

    state = State.GONE if not seen.hash else State.SAME if seen.hash == citation.hash else None
    same_branch = report.branch == citation.branch and bool(report.branch or not report.head_at)
    is_origin = same_branch and checkout == citation.checkout
    elsewhere = {place: s for place, s in citation.elsewhere.items() if place != report.place}
    # A checkout that never had the file as the memory knew it cannot say that it changed.
    if state == State.SAME or is_origin or seen.descends:
        state = state or State.CHANGED
        head_at = shapes.from_milliseconds(report.head_at)
        judged_at = citation.head_at
        is_current = not judged_at or head_at > judged_at or (is_origin and head_at == judged_at)
        if is_current and (is_origin or (seen.committed and (report.trunk or same_branch))):
            citation.state, citation.head_at = state, min(head_at, clock.now())
            citation.path = seen.path if seen.hash else citation.path
        elif state != citation.state:
            elsewhere[report.place] = str(state)
    citation.elsewhere = dict(list(elsewhere.items())[-_PLACES_KEPT:])


def _refresh(actor: Actor, project: Project, memory: Memory, revision: int) -> None:
    citations = list(memory.citations.all())
    marks = marks_of(citations)
    is_stale = any(each.state == State.GONE for each in citations)
    was_stale = memory.stale_at is not None
    if (marks, is_stale) == (memory.file_marks, was_stale):
        return
    memory.stale_at = (memory.stale_at or clock.now()) if is_stale else None
    memory.schedule_review()
    stamp(
        memory,
        revision,
        file_marks=marks,
        stale_at=memory.stale_at,
        review_after=memory.review_after,
    )
    for moved in (mark["movedTo"] for mark in marks if "movedTo" in mark):
        # So that touching the file under its new name still recalls the memory.
        value = moved[: limits.ENTITY_VALUE]
        Entity.objects.get_or_create(memory=memory, project=project, kind="path", value=value)
    if is_stale != was_stale:
        changes = [
            journal.change("staleness", memory.id, {"stale": was_stale}, {"stale": is_stale})
        ]
        action = "memory_stale" if is_stale else "memory_fresh"
        journal.record(actor, action, project, changes, undoable=False)
