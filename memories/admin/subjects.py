"""Finds what journal entries are about. The journal itself holds only ids."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from django.contrib import admin
from django.db.models import Count, Max, Model
from django.http import HttpRequest

from memories.admin import cells
from memories.admin.base import GovernedAdmin
from memories.models import Change, JournalEntry, Relation

# These make one memory, and only retire others on the way.
ABOUT_ONE = ("memory_save", "memory_revise", "memory_merge")


class Subject(NamedTuple):
    pages: GovernedAdmin[Any]
    row: Model

    @property
    def name(self) -> str:
        return self.pages.heading(self.row)

    @property
    def url(self) -> str:
        return cells.url_of(self.row)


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
            known = {str(row.pk): Subject(pages, row) for row in rows}
            found |= {each.id: known[each.subject_id] for each in own if each.subject_id in known}
    return found


def name_subjects(request: HttpRequest, entries: Iterable[JournalEntry]) -> None:
    """Sets `subject` on each entry, to a row's name or to words like "3 memories"."""
    by_id = {entry.id: entry for entry in entries}
    kinds = Change.objects.filter(entry__in=by_id).values_list("entry", "kind")
    groups = list(kinds.annotate(last=Max("id"), rows=Count("subject_id", distinct=True)))
    subjects = subjects_of(request, Change.objects.filter(id__in=[group[2] for group in groups]))
    # The kind that the action names comes last, and so is the one that counts.
    groups.sort(key=lambda group: (by_id[group[0]].action.split("_")[0] == group[1], group[2]))
    for entry_id, _, change_id, count in groups:
        entry = by_id[entry_id]
        if subject := subjects.get(change_id):
            pages, row = subject
            if count == 1 or entry.action in ABOUT_ONE:
                name = subject.name if isinstance(row, Relation) else pages.named(row)
                entry.subject, entry.subject_url = name, pages.counterpart_of(row)
            else:
                entry.subject, entry.subject_url = pages.counted(count), ""
