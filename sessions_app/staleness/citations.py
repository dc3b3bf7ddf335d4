"""Which files a project's memories cite, as a client is asked about them."""

import re
from datetime import timedelta
from typing import Any

from django.db.models import Q, QuerySet

from memories import clock, limits
from memories.access import Actor
from memories.extraction.entities import extract_entities
from memories.models import Memory, Project
from memories.transactions import writing_to
from sessions_app.capture.shapes import Branch, Key, Shape, to_milliseconds
from sessions_app.models import Citation, Session
from sessions_app.staleness.marks import place_of

# For so long, only the conversation that wrote a memory, while open, gives its baseline.
AUTHORS_TURN = timedelta(hours=1)
_BACKLOG_BATCH = 500
_LONGEST_READ = 10_000

# An identifier is a path only with a folder. Here a name that is no file costs nothing.
_BARE_NAME = re.compile(
    r"(?<![\w/\\.@-])(?:[A-Za-z_][\w-]{1,60}(?:\.[a-z]{2,12}){0,2}\.(?:py|[jt]sx?|[mc]js|go|rs|rb"
    r"|php|java|kts?|cs|exs?|sh|sql|json|ya?ml|toml|ini|cfg|xml|mod|gradle|md|txt|tf)"
    r"|(?:Make|Docker|Gem|Rake|Just|Proc)file)(?![\w/-]|\.\w)",
    re.ASCII,
)


class Surveyor(Shape):
    """Who is looking: a conversation, in one checkout on one machine, on one branch."""

    session: Key = ""
    checkout: Key
    branch: Branch = ""

    @property
    def place(self) -> str:
        return place_of(self.checkout, self.branch)


def cited_files(actor: Actor, project: Project, surveyor: Surveyor) -> list[dict[str, Any]]:
    """What to look at, for the memories that were seen most recently."""
    actor.require_write(project)
    _note_backlog(project)
    being_written = Q(
        hash="",
        memory__session__status=Session.Status.ACTIVE,
        memory__affirmed_at=None,
        since__gte=clock.now() - AUTHORS_TURN,
    )
    citations = active_citations(project).exclude(
        being_written & ~Q(memory__session=surveyor.session)
    )
    return [
        {
            "id": citation.id,
            "path": citation.path,
            "hash": citation.hash,
            "since": to_milliseconds(citation.since),
            "state": None if surveyor.place in citation.elsewhere else citation.state,
        }
        for citation in citations.order_by("-memory__last_seen_at", "id")[: limits.SURVEY_FILES]
    ]


def active_citations(project: Project) -> QuerySet[Citation]:
    return Citation.objects.filter(project=project, memory__status=Memory.Status.ACTIVE)


def paths_in(text: str) -> list[str]:
    text = text[:_LONGEST_READ]
    paths = [entity.value for entity in extract_entities(text) if entity.kind == "path"]
    return list(dict.fromkeys([*paths, *_BARE_NAME.findall(text)]))[: limits.CITED_FILES]


def _note_backlog(project: Project) -> None:
    """Makes the citations of new memories, and starts those of affirmed ones afresh."""
    backlog = project.memories.active().filter(files_noted=False)
    newest = backlog.order_by("-created_at").values_list("id", "title", "content")
    cited = {id: paths_in(f"{title}\n{text}") for id, title, text in newest[:_BACKLOG_BATCH]}
    if not cited:
        return
    with writing_to(project):
        memories = list(backlog.filter(id__in=cited).only("created_at", "affirmed_at", "project"))
        earlier = Citation.objects.filter(memory__in=memories)
        followed = {(each.memory_id, each.cited): each.path for each in earlier}
        earlier.delete()
        Citation.objects.bulk_create(
            Citation(
                memory=memory,
                project=project,
                cited=path,
                path=followed.get((memory.id, path), path),
                since=memory.review_baseline,
            )
            for memory in memories
            for path in cited[memory.id]
        )
        Memory.objects.filter(id__in=[memory.id for memory in memories]).update(files_noted=True)
