from collections.abc import Iterable
from typing import Any

from django.contrib import admin
from django.db.models import Q
from django.http import HttpRequest, HttpResponse

from memories.admin import cells
from memories.admin.base import GovernedAdmin
from memories.admin.erasure_forms import erase_operation, erase_rows
from memories.admin.lists import Filter, ProjectFilter, box, choices_of, days, menu
from memories.admin.operations import Operation, Takes, actor_of
from memories.admin.prompts import DELETED
from sessions_app import lifecycle, summaries
from sessions_app.models import Session, SummaryVersion

MOST_LISTED = 50
AGENTS_FROM_NEWEST = 300
NEWEST_FIRST = ("-created_at", "-id")


class AgentFilter(Filter):
    parameter_name, title = "agent", "All agents"
    only_when_set = True  # Without a session there is no menu.

    def lookups(self, request: HttpRequest, model_admin: Any) -> Iterable[tuple[str, str]]:
        newest = model_admin.get_queryset(request).values_list("agent", flat=True)[
            :AGENTS_FROM_NEWEST
        ]
        return [(name, name) for name in sorted({*newest, self.value() or ""} - {""})]

    def queryset(self, request: HttpRequest, queryset: Any) -> Any:
        return queryset.filter(agent=self.value()) if self.value() else queryset


@admin.register(Session)
class SessionAdmin(GovernedAdmin[Session]):
    about = "Agents' conversations, with every version of their summaries."
    journal_kinds = ["session", "summary", "description"]
    dashboard_list = "/dashboard/sessions"
    dashboard_has_details = True

    ordering = ["-started_at", "-id"]
    list_display = [
        "session",
        cells.project,
        "agent",
        "state",
        cells.column("started_at", "started"),
    ]
    list_display_links = None
    list_select_related = ["project"]
    search_fields = ["title", "description", "summary", "id__exact"]
    list_filter = [
        ProjectFilter,
        menu("status", "Any status", choices_of("status", Session.Status.choices)),
        DELETED,
        AgentFilter,
        *days("started_at"),
    ]
    fields = [
        "state",
        "project",
        "agent",
        cells.column("principal.name", "token or client"),
        cells.column("principal.person.username", "on behalf of"),
        "started_at",
        "last_activity_at",
        "ended_at",
        "id",
    ]

    def details(self, request: HttpRequest, row: Session) -> dict[str, Any]:
        own = Q(project=row.project_id)
        return {
            "versions": row.versions.defer("summary").order_by(*NEWEST_FIRST)[:MOST_LISTED],
            "memories": row.memories.filter(own).order_by(*NEWEST_FIRST)[:MOST_LISTED],
            "prompts": row.prompts.filter(own).order_by(*NEWEST_FIRST)[:MOST_LISTED],
        }

    @admin.display
    def session(self, row: Session) -> str:
        return cells.headline(row, row, row.description)

    @admin.display(description="status")
    def state(self, row: Session) -> str:
        return cells.joined([cells.badge(row.status), row.deleted_at and cells.badge("deleted")])

    @Operation("Abandon", "Abandoned {rows}.", when=lambda session: session.is_active)
    def abandon(self, request: HttpRequest, row: Session) -> None:
        lifecycle.abandon_session(actor_of(request), row)

    @Operation("Delete", "Deleted {rows}.", when=lambda session: session.deleted_at is None)
    def delete(self, request: HttpRequest, row: Session) -> None:
        lifecycle.delete_session(actor_of(request), row)

    @Operation("Restore", "Restored {rows}.", when=lambda session: session.deleted_at is not None)
    def restore(self, request: HttpRequest, row: Session) -> None:
        lifecycle.undelete_session(actor_of(request), row)

    @erase_operation("the session's title, summaries, handoffs and traces, but not its memories")
    def erase(self, request: HttpRequest, rows: list[Session], **choices: Any) -> HttpResponse:
        return erase_rows(request, rows, **choices)


@admin.register(SummaryVersion)
class SummaryVersionAdmin(GovernedAdmin[SummaryVersion]):
    about = "Each title and summary that a session has had."
    project_field = "session__project"

    list_display = ["version", "actor_name", cells.created]
    list_display_links = None
    list_select_related = ["session__project"]
    list_filter = [box("session", "Id of a session", lambda rows, id: rows.filter(session=id))]
    fields = ["session", "actor_name", cells.column("summary_final", "final"), "created_at"]

    def counterpart_of(self, row: SummaryVersion) -> str:
        return f"/dashboard/sessions/{row.session_id}"

    def details(self, request: HttpRequest, row: SummaryVersion) -> dict[str, Any]:
        earlier = Q(created_at__lt=row.created_at) | Q(created_at=row.created_at, id__lt=row.id)
        return {"previous": row.session.versions.filter(earlier).order_by(*NEWEST_FIRST).first()}

    def state_of(self, row: SummaryVersion) -> object:
        return row.session.title, row.session.summary

    @admin.display
    def version(self, row: SummaryVersion) -> str:
        return cells.headline(row, row.title or row.session_id, row.summary)

    @Operation(
        "Restore this version",
        "Restored that version.",
        takes=Takes.ONE_ROW,
        when=lambda row: (row.title, row.summary) != (row.session.title, row.session.summary),
        tone="primary",
    )
    def restore(self, request: HttpRequest, row: SummaryVersion) -> Session:
        summaries.restore_version(actor_of(request), row)
        return row.session
