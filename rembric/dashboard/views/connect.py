"""Connecting a machine, and the machines that a person has."""

from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import HttpResponse
from django.shortcuts import render

from memories import clock
from oauth import people
from oauth.models import Credential, Grant, Person, Principal, Token
from oauth.protocol.registration import LOOPBACK_HOSTS
from rembric.client_download import install_command, server_address
from rembric.dashboard.handlers import Visit, page
from sessions_app.models import Session

HOSTS = {
    "claude-code": "Claude Code",
    "codex": "Codex",
    "hermes": "Hermes",
    "opencode": "OpenCode",
    "pi": "Pi",
    "cursor": "Cursor",
    "gemini": "Gemini CLI",
    "copilot": "Copilot CLI",
    "vscode": "VS Code",
}


@page
def connect(request: Visit) -> HttpResponse:
    return connect_page(request)


def connect_page(request: Visit) -> HttpResponse:
    host, address, since = request.GET.get("host", ""), server_address(request), _since(request)
    awaited = _awaited(request.user, since)
    sessions = Session.objects.live().filter(principal__in=awaited, started_at__gte=since)
    callers = _machines(Q(principal__in=awaited, last_used_at__gte=since))
    context = {
        "hosts": HOSTS,
        "host": host if host in HOSTS else next(iter(HOSTS)),
        "address": address,
        "is_local": urlsplit(address).hostname in LOOPBACK_HOSTS,
        "has_oauth": bool(settings.PUBLIC_URL),
        "install_command": install_command(request),
        "since": f"{since.timestamp():.6f}",
        "caller": next(iter(callers), None),
        "session": request.actor.visible(sessions).newest_first().first(),
    }
    return render(request, "dashboard/connect.html", context)


@page
def machine_list(request: Visit) -> HttpResponse:
    person = request.user
    if (named := request.GET.get("person")) and named != person.username:
        request.actor.require_administrator()
        person = people.get_person(named)
    context = {
        "person": person,
        "machines": _machines(Q(principal__person=person)),
        "reach": set(request.actor.projects()),
    }
    return render(request, "dashboard/machines.html", context)


def _since(request: Visit) -> datetime:
    """When the page was first opened."""
    try:
        return datetime.fromtimestamp(float(request.GET.get("since", "")), UTC)
    except (ValueError, OverflowError, OSError):
        return clock.now()


def _awaited(person: Person, since: datetime) -> QuerySet[Principal]:
    """Their machines that had never worked by then. A new one may send its older sessions."""
    earlier = Session.objects.filter(principal=OuterRef("id"), started_at__lt=since)
    return person.principals.filter(Q(created_at__gte=since) | ~Exists(earlier))


def _machines(which: Q) -> list[Any]:
    """The live tokens and grants, the last used first."""
    found: list[Credential] = []
    for rows in (
        Token.objects.filter(is_admin_token=False),
        Grant.objects.select_related("client"),
    ):
        live = rows.filter(which, Credential.states()["active"])
        found += live.select_related("principal").prefetch_related("projects")
    return sorted(found, key=lambda each: each.last_used_at or each.created_at, reverse=True)
