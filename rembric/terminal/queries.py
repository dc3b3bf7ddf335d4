"""What a token may read: memories, sessions, pins, and how many there are."""

from typing import Any

from django.db.models import prefetch_related_objects
from rest_framework import serializers

from memories import clock, limits
from memories.models import Memory
from memories.queries import note_found
from memories.search.query import Query, search_memories
from rembric.dashboard.inbox import SOURCES
from rembric.terminal import prefixes, rows
from rembric.terminal.base import InProjects, Paged, TerminalView
from sessions_app.api.fields import Flag, Text, Texts
from sessions_app.history.queries import visible_entries
from sessions_app.models import Session
from sessions_app.notes.pins import listed_pins, visible_pins

KINDS = ("memory", "session", "history", "pin")


class ListMemories(TerminalView):
    """The memories that match the query or, without one, the newest."""

    class Takes(Paged):
        query = Text(required=False, allow_blank=True)
        type = Text(required=False)
        tag = Text(required=False)
        status = Text(required=False)

    def answer(self) -> dict[str, Any]:
        names = ("type", "tag", "status", "limit", "offset")
        filters = {name: self.asked[name] for name in names if name in self.asked}
        query = Query(text=self.asked.get("query"), **filters)
        page = search_memories(self.actor, self.projects(), query)
        memories = [hit.memory for hit in page.hits]
        prefetch_related_objects(memories, "project", "author")
        if query.text:
            note_found(memories)
        return {"rows": list(map(rows.memory_row, memories)), "more": page.has_more}


class ListSessions(TerminalView):
    """Sessions, the newest first."""

    class Takes(Paged):
        mine = Flag(default=False)

    def answer(self) -> dict[str, Any]:
        sessions = Session.objects.live().filter(project__in=self.projects())
        if self.asked["mine"]:
            sessions = sessions.filter(principal__person=self.actor.person_id)
        sessions = sessions.attributed().select_related("project").defer("summary").newest_first()
        start, size = self.asked["offset"], self.asked["limit"]
        found = list(sessions[start : start + size + 1])
        return {"rows": list(map(rows.session_row, found[:size])), "more": len(found) > size}


class ListPins(TerminalView):
    """The pinned lines and memories."""

    class Takes(InProjects):
        pass

    def answer(self) -> dict[str, Any]:
        listed = []
        for project in self.projects():
            listed += [
                rows.memory_row(memory) | {"text": memory.title, "scope": "memory", "branch": ""}
                for memory in project.memories.pinned().select_related("author")
            ]
            listed += [
                {"id": pin.id, "project": rows.name_of(project), "text": pin.text}
                | {"createdAt": clock.iso(pin.created_at), "author": str(pin.author or "")}
                | {"scope": pin.scope, "branch": pin.branch}
                for pin in listed_pins(self.actor, project).select_related("author")
            ]
        return {"rows": listed}


class FindRow(TerminalView):
    """The one row whose id starts with `id`. A memory or a session comes whole."""

    class Takes(InProjects):
        id = Text(max_length=limits.NAME + 8)
        kinds = Texts(child=serializers.ChoiceField(KINDS), min_length=1, max_length=len(KINDS))

    def answer(self) -> dict[str, Any]:
        every: dict[str, Any] = {
            "memory": Memory.objects.all(),
            "session": Session.objects.live(),
            "history": visible_entries(self.actor),
            "pin": visible_pins(self.actor),
        }
        projects = self.projects()
        kinds = {kind: every[kind].filter(project__in=projects) for kind in self.asked["kinds"]}
        kind, row = prefixes.find(self.asked["id"], kinds)
        found = {"id": row.pk, "project": rows.name_of(row.project)}
        if isinstance(row, Memory):
            found = rows.whole_memory(row)
        elif isinstance(row, Session):
            saved = self.actor.visible(row.memories.select_related("project", "author"))
            memories = map(rows.memory_row, saved.newest_first()[: limits.TERMINAL_ROWS])
            found = rows.session_row(row) | {"summary": row.summary, "memories": list(memories)}
        return {"kind": kind, "row": found}


class ReadOverview(TerminalView):
    """Who the token's owner is, and how much each project holds."""

    class Takes(InProjects):
        pass

    def answer(self) -> dict[str, Any]:
        person = self.person()
        projects = [
            {
                "project": rows.name_of(project),
                "memories": project.memories.active().count(),
                "sessions": project.sessions.live().count(),
                "inbox": sum(source.rows([project]).count() for source in SOURCES),
            }
            for project in self.projects()
            if not project.is_archived
        ]
        return {"person": person.username, "role": person.role, "rows": projects}


class ListProjects(TerminalView):
    """The token's owner, and the names of the open projects within reach."""

    class Takes(InProjects):
        pass

    def answer(self) -> dict[str, Any]:
        shared = (each for each in self.projects() if not (each.owner_id or each.is_archived))
        person = self.person()
        return {
            "person": person.username,
            "hasPassword": person.has_usable_password(),
            "slugs": sorted(each.slug for each in shared),
        }
