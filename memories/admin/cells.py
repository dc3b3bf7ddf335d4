"""How values are shown in admin's lists and facts. All text is escaped."""

from collections.abc import Iterable
from datetime import datetime
from operator import attrgetter
from typing import Any

from django.contrib import admin
from django.db.models import Model
from django.urls import reverse
from django.utils.html import format_html, format_html_join

from memories import clock
from memories.models import Project

NOTHING = "—"


def url_of(row: Model) -> str:
    return reverse(f"admin:{row._meta.app_label}_{row._meta.model_name}_change", args=[row.pk])


def link(row: Model, label: object = None) -> str:
    return format_html('<a href="{}">{}</a>', url_of(row), label or row)


def badge(state: str, label: object = "") -> str:
    """The stylesheet colours the states that it knows."""
    words = label or str(state).replace("_", " ")
    return format_html('<span class="badge" data-state="{}">{}</span>', state, words)


def joined(parts: Iterable[object], separator: str = " ") -> str:
    return format_html_join(separator, "{}", ((part,) for part in parts if part)) or NOTHING


def headline(row: Model, title: object, excerpt: str | None = "") -> str:
    return format_html(
        '<a class="title" href="{}">{}</a><div class="excerpt">{}</div>',
        url_of(row),
        title,
        (excerpt or "")[:200],
    )


def name_of(project: Project) -> str:
    return "Private" if project.owner_id else project.slug


def plain(value: Any) -> Any:
    if isinstance(value, Project):
        return link(value, name_of(value))
    if isinstance(value, Model):
        return link(value)
    if isinstance(value, datetime):
        shown = f"{value:%Y-%m-%d %H:%M}"
        return format_html('<time datetime="{0}" title="{0}">{1}</time>', clock.iso(value), shown)
    if isinstance(value, bool):
        return "Yes" if value else "No"
    if isinstance(value, list):
        return joined(value, ", ")
    return NOTHING if value in (None, "") else value


def column(path: str, heading: str) -> Any:
    """A column for an attribute, shown as the facts beside a row's page show it."""

    def cell(row: Model) -> Any:
        return plain(attrgetter(path)(row))

    cell.__name__ = path.replace(".", "_")
    return admin.display(description=heading)(cell)


project = column("project", "project")
created = column("created_at", "created")
