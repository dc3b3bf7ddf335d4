"""The erase button, which memories, prompts, proposals and sessions share."""

from collections.abc import Sequence
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect

from memories import limits
from memories.admin import cells
from memories.admin.operations import Operation, OperationForm, actor_of, administrators
from memories.governance import erasure

CONSEQUENCES = f"This cannot be undone. {erasure.BACKUP_WARNING}"


class EraseForm(OperationForm):
    reason = forms.CharField(
        required=False,
        max_length=limits.REASON,
        help_text="Optional. The journal keeps it, so leave the secret itself out.",
    )
    certain = forms.BooleanField(label="Erase it for good")


def erase_operation(what: str, form: type[EraseForm] = EraseForm) -> Operation:
    return Operation(
        "Erase",
        help=f"Removes {what}, and every quote of that text in the project. {CONSEQUENCES}",
        who=administrators,
        form=form,
        tone="danger",
        together=True,
    )


def erase_rows(request: HttpRequest, rows: Sequence[Any], reason: str) -> HttpResponse:
    return report(request, erasure.erase(actor_of(request), rows, reason))


def report(request: HttpRequest, erased: erasure.Erased) -> HttpResponse:
    counts = f"Rows erased: {erased.rows}. Quotes removed: {erased.quotes}."
    messages.success(request, f"{counts} {erased.warning}")
    return HttpResponseRedirect(cells.url_of(erased.entry))
