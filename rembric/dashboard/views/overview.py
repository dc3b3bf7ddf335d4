from collections.abc import Sequence

from django.http import HttpResponse
from django.shortcuts import render
from django.utils.dateparse import parse_datetime

from memories.admin.subjects import name_subjects
from memories.models import JournalEntry, Memory, Project, Relation
from oauth.models import Token
from rembric.client_download import server_address
from rembric.dashboard import inbox
from rembric.dashboard.charts import daily_chart
from rembric.dashboard.digest import digest_of
from rembric.dashboard.handlers import Visit, page
from rembric.dashboard.lists import tally
from rembric.dashboard.views.connect import connect_page
from rembric.dashboard.views.tokens import visible_tokens
from rembric.health import health_report
from sessions_app.models import Session
from sessions_app.team.work import recent_work

FEED_LENGTH = 8


@page
def overview(request: Visit) -> HttpResponse:
    projects = list(request.actor.projects())
    memories = Memory.objects.filter(project__in=projects)
    sessions = Session.objects.filter(project__in=projects)
    if not (memories.exists() or sessions.exists()):
        return connect_page(request)
    pairs = Relation.objects.filter(project__in=projects, status=Relation.Status.JUDGED)
    context = {
        "memory_count": memories.active().count(),
        "session_count": tally(sessions.active()),
        "token_count": tally(visible_tokens(request.actor).filter(Token.states()["active"])),
        "inbox_count": inbox.waiting(request.actor),
        "saves": daily_chart(Memory, "created_at", projects),
        "starts": daily_chart(Session, "started_at", projects),
        "digest": digest_of(projects),
        "work": recent_work(request.actor, projects, limit=FEED_LENGTH),
        "pairs": pairs.order_by("-created_at").prefetch_related("source", "target")[:3],
        "feed": _feed(request, projects),
    }
    return render(request, "dashboard/overview.html", context)


def _feed(request: Visit, projects: Sequence[Project]) -> list[JournalEntry]:
    """The latest changes. Sessions would drown them out."""
    journal = JournalEntry.objects.filter(project__in=projects)
    latest = journal.exclude(action__startswith="session_").order_by("-created_at")
    entries = list(
        JournalEntry.objects.filter(id__in=list(latest.values_list("id", flat=True)[:FEED_LENGTH]))
        .select_related("project")
        .order_by("-created_at", "-id")
    )
    name_subjects(request, entries)
    return entries


@page
def health(request: Visit) -> HttpResponse:
    """A page of its own, which the overview loads: now and then it checks the whole database."""
    report = health_report(request.actor)
    swept_at = parse_datetime(report["consolidation"]["lastRunAt"] or "")
    context = {"report": report, "swept_at": swept_at, "address": server_address(request)}
    return render(request, "dashboard/health.html", context)
