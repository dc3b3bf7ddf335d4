"""Carries an operation out, for either site: its rights, preview, form, notice and undo."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

from django.contrib import messages
from django.db.models import Model
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect, QueryDict
from django.shortcuts import render

from memories import journal, limits
from memories.admin.operations import OperationForm, Page, Takes, actor_of
from memories.errors import Conflict, Forbidden, InvalidInput, NotFound, Refusal
from memories.lib.text import noting_removals, removal_notice
from memories.models import JournalEntry
from memories.transactions import writing, writing_to

if TYPE_CHECKING:
    from memories.admin.base import GovernedAdmin

_ROWS_TAKEN = {
    Takes.NO_ROW: (0, 0),
    Takes.ONE_ROW: (1, 1),
    Takes.ANY_ROWS: (1, limits.SELECTION),
    Takes.SEVERAL_ROWS: (2, limits.SELECTION),
}


class Outdated(Conflict):
    """The row is no longer what the person acted on."""


@dataclass(frozen=True)
class Site:
    """What differs between admin and the dashboard."""

    context: dict[str, Any]  # `frame` is the template to extend, and forms post to `address`.
    url_of: Callable[[Model], str]
    list_url: str
    opens_results: bool  # Whether it goes on to a new row, even from a list.


@dataclass
class Outcome:
    rows: list[Model] = field(default_factory=list)
    results: list[Any] = field(default_factory=list)
    entries: list[JournalEntry] = field(default_factory=list)
    refusals: list[Refusal] = field(default_factory=list)
    removed: set[str] = field(default_factory=set)


def notify(request: HttpRequest, message: str, entries: Sequence[JournalEntry | None]) -> None:
    """The notice offers Undo for the person's own entries, if they may undo them."""
    actor = actor_of(request)
    own = (entry for entry in entries if entry and entry.actor_kind == actor.kind)
    undoable = [entry.id for entry in own if journal.can_undo(actor, entry)]
    messages.success(request, message, extra_tags=" ".join(undoable))


class Dispatch:
    def __init__(
        self, pages: "GovernedAdmin[Any]", request: HttpRequest, name: str, site: Site
    ) -> None:
        if name not in pages.operations:
            raise NotFound("There is no such operation.")
        if name not in pages.allowed_operations(request, *Takes):
            raise Forbidden("Your role does not allow this.")
        self.pages, self.request, self.name, self.site = pages, request, name, site
        self.operation = pages.operations[name]
        self.seen: set[str] = set()

    def respond(
        self, asked: QueryDict, keys: Sequence[str], back: str, *, runs: bool
    ) -> HttpResponse:
        """Shows the form or, if it `runs`, acts. `back` may be empty."""
        fewest, most = _ROWS_TAKEN[self.operation.takes]
        keys, self.seen = [*dict.fromkeys(keys)], set(asked.getlist("seen"))
        rows = self.pages.find(self.request, keys[:most] or keys[:1])
        if not back:
            back = self.site.url_of(rows[0]) if len(rows) == 1 else self.site.list_url
        if not fewest <= len(keys) <= most:
            wanted = most if fewest == most else f"from {fewest} to {most}"
            return self._refuse(InvalidInput(f"Select {wanted} rows."), back)

        fitting = [row for row in rows if self.operation.when(row)]
        if not runs and rows and not fitting:
            return self._refuse(self._outdated(rows[0]), back)
        kind, data = self.operation.form, asked if runs else None
        form = kind(actor_of(self.request), fitting or rows, data) if kind else None
        if not runs or (form and not form.is_valid()):
            return self._show(form, fitting or rows, back, passed_over=rows if fitting else [])

        with noting_removals() as removed:
            outcome = self._run(rows, form.cleaned_data if form else {})
        outcome.removed = removed
        if gone := len(keys) - len(rows):
            outcome.refusals.append(NotFound(f"Rows that are gone or out of your reach: {gone}."))
        if outcome.results:
            return self._report(outcome, back)
        refusal = Refusal(journal.some_of(each.message for each in outcome.refusals))
        if form and self._keeps(form, outcome.refusals[0]):
            form.add_error(None, refusal.message)
            return self._show(form, fitting or rows, back)
        return self._refuse(refusal, back)

    def _run(self, rows: list[Model], fields: dict[str, Any]) -> Outcome:
        """A row that is refused does not hold up the others."""
        outcome, method = Outcome(), getattr(self.pages, self.name)

        def attempt(chosen: list[Model], act: Callable[[], Any]) -> None:
            try:
                result, entries = journal.entries_of(act)
            except Refusal as refusal:
                outcome.refusals.append(refusal)
            else:
                outcome.rows += chosen
                outcome.results.append(result)
                outcome.entries += entries

        def alone(row: Model) -> Any:
            project = self.pages.project_of(row)
            lock = writing_to(project) if project else writing()
            with lock if self.operation.atomic else nullcontext():
                [row] = self.pages.find(self.request, [row.pk])
                if not self._is_as_shown(row):
                    raise self._outdated(row)
                return method(self.request, row, **fields)

        if not rows:
            attempt([], lambda: method(self.request, **fields))
        elif self.operation.together:
            stale = [row for row in rows if not self._is_as_shown(row)]
            outcome.refusals += map(self._outdated, stale)
            # A text that was made from several rows stands or falls with all of them.
            if not (stale and (stale == rows or self.operation.takes == Takes.SEVERAL_ROWS)):
                shown = [row for row in rows if row not in stale]
                attempt(shown, lambda: method(self.request, shown, **fields))
        else:
            for row in reversed(rows) if self.operation.oldest_first else rows:
                attempt([row], partial(alone, row))
        return outcome

    def _is_as_shown(self, row: Model) -> bool:
        return self.operation.when(row) and not self._has_changed(row)

    def _has_changed(self, row: Model) -> bool:
        return bool(self.seen) and self.pages.seen(row) not in self.seen

    def _outdated(self, row: Model) -> Outdated:
        name = self.pages.named(row)
        if self._has_changed(row):
            return Outdated(
                f"Nothing was done to {name}, which has changed since you saw it. Read it again."
            )
        return Outdated(f"“{self.operation.label}” does not apply to {name}.")

    def _keeps(self, form: OperationForm, refusal: Refusal) -> bool:
        """Whether the form stays open, with what was typed."""
        if isinstance(refusal, Outdated):
            return form.edits_text
        return self.operation.needs_form and bool(form.fields)

    def _report(self, outcome: Outcome, back: str) -> HttpResponse:
        for result in outcome.results:
            if isinstance(result, HttpResponse):
                return result
            if isinstance(result, Page):
                return self._render(result.template, result.context | {"back": back})
        made = [result for result in outcome.results if isinstance(result, Model)]
        named = outcome.rows or made
        rows = self.pages.named(named[0]) if len(named) == 1 else self.pages.counted(len(named))
        words = [
            self.operation.done.format(rows=rows)
            if outcome.entries
            else "Nothing needed changing.",
            journal.some_of(result for result in outcome.results if isinstance(result, str)),
            removal_notice(outcome.removed),
        ]
        if left := outcome.refusals:
            words += [f"Left {len(left)} alone:", journal.some_of(each.message for each in left)]
        notify(self.request, " ".join(filter(None, words)), outcome.entries)
        return HttpResponseRedirect(self._next(outcome, made, back), status=303)

    def _next(self, outcome: Outcome, made: list[Model], back: str) -> str:
        pages = {self.site.url_of(row): row for row in outcome.rows}
        left = pages.get(back.partition("?")[0])
        if len(made) == 1 and (left or self.site.opens_results):
            return self.site.url_of(made[0])
        if left and not self.pages.get_queryset(self.request).filter(pk=left.pk).exists():
            return self.site.list_url
        return back

    def _show(
        self,
        form: OperationForm | None,
        rows: list[Model],
        back: str,
        passed_over: Sequence[Model] = (),
    ) -> HttpResponse:
        pages, label = self.pages, self.operation.label
        in_the_form = (
            form is not None and form.edits_text and bool(form.initial) and not form.errors
        )
        context = {
            "title": f"{label} {pages.counted(len(rows))}" if len(rows) > 1 else label,
            "name": self.name,
            "operation": self.operation,
            "rows": [
                (
                    row,
                    pages.heading(row),
                    "" if in_the_form else pages.preview(row),
                    pages.seen(row),
                )
                for row in rows
            ],
            "passed_over": [pages.heading(row) for row in passed_over if row not in rows],
            "form": form,
            "back": back,
        }
        response = self._render("admin/operation.html", context)
        response.changed_nothing = True  # type: ignore[attr-defined]
        return response

    def _render(self, template: str, context: dict[str, Any]) -> HttpResponse:
        return render(self.request, template, self.site.context | context)

    def _refuse(self, refusal: Refusal, back: str) -> HttpResponse:
        messages.error(self.request, refusal.message)
        return HttpResponseRedirect(back, status=303)
