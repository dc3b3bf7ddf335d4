"""Small pieces that the dashboard's templates share."""

from datetime import datetime
from typing import Any

from django import template
from django.templatetags.static import static
from django.urls import NoReverseMatch, reverse
from django.utils.html import format_html
from django.utils.safestring import SafeString

from memories import clock
from memories.models import Project
from rembric.dashboard import navigation
from rembric_client import __version__

register = template.Library()

UNITS = (("y", 365 * 86_400), ("mo", 30 * 86_400), ("d", 86_400), ("h", 3600), ("min", 60))


@register.inclusion_tag("dashboard/parts/sidebar.html", takes_context=True)
def sidebar(context: template.RequestContext) -> dict[str, Any]:
    request = context["request"]
    return {"request": request, "sections": navigation.links(request), "version": __version__}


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
    """A link to a page's twin, if admin has one."""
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
    span = next((f"{abs(seconds) // n:.0f} {unit}" for unit, n in UNITS if abs(seconds) >= n), "")
    words = "just now" if not span else f"{span} ago" if seconds > 0 else f"in {span}"
    exact = f"{moment:%Y-%m-%d %H:%M} UTC"
    return format_html('<time datetime="{}" title="{}">{}</time>', clock.iso(moment), exact, words)


@register.filter
def badge(state: str, label: str = "") -> SafeString:
    """The stylesheet colours the states that it knows."""
    words = label or str(state).replace("_", " ")
    return format_html('<span class="badge" data-state="{}">{}</span>', state, words)


@register.filter
def project_name(project: Project | None) -> str:
    if project is None:
        return "whole server"
    return "Private" if project.owner_id else project.slug


@register.filter
def thousands(number: int) -> str:
    return f"{number:,}"
