"""Small pieces that the dashboard's templates share."""

from datetime import datetime, timedelta
from typing import Any

from django import template
from django.templatetags.static import static
from django.urls import NoReverseMatch, reverse
from django.utils.html import format_html
from django.utils.safestring import SafeString

from memories import clock
from memories.action_labels import action_label
from memories.admin import cells
from memories.models import Memory, Project
from rembric.dashboard import inbox, navigation
from rembric_client import __version__
from rembric_client.plurals import counted
from rembric_client.text import one_line
from sessions_app.models import Session
from sessions_app.staleness.marks import cautions

register = template.Library()

UNITS = {"year": 365 * 86_400, "month": 30 * 86_400, "day": 86_400, "hour": 3600, "minute": 60}
EXCERPT = 240


@register.inclusion_tag("dashboard/parts/sidebar.html", takes_context=True)
def sidebar(context: template.RequestContext) -> dict[str, Any]:
    request = context["request"]
    sections = navigation.links(request)
    waiting = context.get("inbox_count") or inbox.waiting(request.actor)
    return {"request": request, "sections": sections, "waiting": waiting, "version": __version__}


@register.simple_tag
def icon(name: str) -> SafeString:
    sheet = static("dashboard/icons.svg")
    return format_html(
        '<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>', sheet, name
    )


@register.simple_tag(takes_context=True)
def form_fields(context: template.RequestContext) -> SafeString:
    """What every form that posts to an `@action` needs."""
    return format_html(
        '<input type="hidden" name="csrfmiddlewaretoken" value="{}">'
        '<input type="hidden" name="next" value="{}">',
        context["csrf_token"],
        context["request"].get_full_path(),
    )


@register.simple_tag
def admin_link(name: str, *arguments: Any, label: str = "Open in admin") -> str:
    """A link to a page's counterpart, if admin has one."""
    try:
        url = reverse(f"admin:{name}", args=arguments)
    except NoReverseMatch:
        return ""
    return format_html('<a class="button" href="{}">{}</a>', url, label)


@register.filter
def ago(moment: datetime | None, otherwise: str = "never") -> str:
    if moment is None:
        return otherwise
    seconds = (clock.now() - moment).total_seconds()
    span = _span(abs(seconds))
    words = "just now" if not span else f"{span} ago" if seconds > 0 else f"in {span}"
    exact = f"{moment:%Y-%m-%d %H:%M} UTC"
    return format_html('<time datetime="{}" title="{}">{}</time>', clock.iso(moment), exact, words)


@register.filter
def dated(moment: datetime) -> str:
    words = f"{moment.day} {moment:%b %Y, %H:%M} UTC"
    return format_html('<time datetime="{}">{}</time>', clock.iso(moment), words)


@register.filter
def duration(span: timedelta) -> str:
    return _span(span.total_seconds()) or "under a minute"


def _span(seconds: float) -> str:
    for unit, size in UNITS.items():
        if seconds >= size:
            return counted(round(seconds / size), unit)
    return ""


register.filter(action_label)
register.filter(cells.badge)


@register.filter
def excerpt(text: str | None) -> str:
    return one_line((text or "")[:EXCERPT])


@register.filter
def project_name(project: Project | None) -> str:
    return cells.name_of(project) if project else "whole server"


@register.filter
def thousands(number: int) -> str:
    return f"{number:,}"


@register.filter
def length_of(session: Session) -> timedelta:
    """An abandoned session is closed long after its last activity."""
    ended = session.ended_at if session.status == Session.Status.ENDED else None
    return (ended or session.last_activity_at) - session.started_at


@register.filter
def file_cautions(memory: Memory) -> str:
    return "; ".join(cautions(memory))
