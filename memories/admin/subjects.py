"""Finds what journal entries are about. The journal itself holds only ids."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from django.contrib import admin
from django.db.models import Count, Max
from django.http import HttpRequest

from memories.admin import cells
from memories.admin.base import GovernedAdmin
from memories.models import Change, JournalEntry


class Subject(NamedTuple):
    name: str
    url: str


def subjects_of(request: HttpRequest, changes: Iterable[Change]) -> dict[int, Subject]:
    """By the change's id, for each row that still exists and is within reach."""
    by_kind = defaultdict(list)
    for change in changes:
        by_kind[change.kind].append(change)
    found: dict[int, Subject] = {}
    for pages in admin.site._registry.values():
        if isinstance(pages, GovernedAdmin) and pages.has_view_permission(request):
            own = [change for kind in pages.journal_kinds for change in by_kind[kind]]
            rows = pages.get_queryset(request).filter(pk__in={each.subject_id for each in own})
            known = {str(row.pk): Subject(pages.heading(row), cells.url_of(row)) for row in rows}
            found |= {each.id: known[each.subject_id] for each in own if each.subject_id in known}
    return found


def name_subjects(request: HttpRequest, entries: Iterable[JournalEntry]) -> None:
    """Sets `subject` on each entry, to words like "Deploys run on Fridays, and 2 more"."""
    by_id = {entry.id: entry for entry in entries}
    totals = Change.objects.filter(entry__in=by_id).values_list("entry")
    last = list(totals.annotate(Max("id"), Count("subject_id", distinct=True)))
    subjects = subjects_of(request, Change.objects.filter(id__in=[id for _, id, _ in last]))
    for entry_id, change_id, count in last:
        if subject := subjects.get(change_id):
            by_id[entry_id].subject = subject.name + (
                f", and {count - 1:,} more" if count > 1 else ""
            )
