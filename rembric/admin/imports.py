from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import URLPattern, path

from memories import journal, limits
from memories.admin import cells
from memories.admin.base import GovernedAdmin
from memories.admin.operations import Operation, OperationForm, Takes, actor_of, administrators
from memories.errors import Refusal
from memories.models import Memory
from rembric.dashboard.doors import Visit
from rembric.models import Import
from rembric.transfer import dates
from rembric.transfer.imports import planning, uploads
from rembric.transfer.readers.records import Hints

_TONES = {"finished": "good", "running": "info", "undoing": "info", "stopped": "bad"}


class UploadForm(OperationForm):
    file = forms.FileField(help_text=f"Up to {limits.UPLOAD_BYTES // 1024**3} GB.")
    encoding = forms.CharField(
        required=False, max_length=40, help_text="Only if it is not Unicode, such as cp1252."
    )
    dates = forms.ChoiceField(
        required=False,
        choices=[("", "As the file shows"), *((o, o.replace("-", " ")) for o in dates.ORDERS)],
        help_text="How to read a date such as 01/02/2026.",
    )
    type = forms.ChoiceField(
        required=False,
        choices=[("", "As the file shows"), *Memory.Type.choices],
        help_text="The type of every memory in it.",
    )


class PreviewForm(forms.Form):
    hold = forms.BooleanField(required=False, label="Send everything to the inbox for approval")

    def __init__(self, job: Import, data: Any = None) -> None:
        super().__init__(data, initial={"hold": job.choices["hold"]})
        self.job = job
        for number, (name, slug) in enumerate(job.choices["mapping"]):
            self.fields[f"project_{number}"] = forms.CharField(
                required=False,
                max_length=limits.SLUG,
                initial=slug,
                label=name or "(none)",
                help_text=planning.contents(job.choices["counts"][name]),
                widget=forms.TextInput({"list": "slugs", "placeholder": "Left out"}),
            )

    @property
    def projects(self) -> list[forms.BoundField]:
        return [field for field in self if field.name != "hold"]

    @property
    def mapping(self) -> dict[str, str]:
        names = (name for name, _ in self.job.choices["mapping"])
        return {name: self.cleaned_data[f"project_{n}"] for n, name in enumerate(names)}


@admin.register(Import)
class ImportAdmin(GovernedAdmin[Import]):
    about = "Memory brought in from files and other tools. Each import can be undone as a whole."
    readers = staticmethod(administrators)
    journal_kinds = ["import"]

    list_display = ["source", "format", "status", "actor_name", cells.column("created_at", "when")]
    list_display_links = None
    fields = ["status", "format", "actor_name", cells.column("created_at", "when")]

    def within_reach(self, request: HttpRequest) -> QuerySet[Import]:
        return Import.objects.all()

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view
        return [
            path("upload/", view(self.upload_view), name="rembric_import_upload"),
            path("<str:object_id>/start/", view(self.start_view), name="rembric_import_start"),
            *super().get_urls(),
        ]

    def upload_view(self, request: Visit) -> HttpResponse:
        request.actor.require_administrator()
        form = UploadForm(request.actor, (), request.POST if request.method == "POST" else None)
        form.files = request.FILES
        if form.is_valid():
            file, *hints = (form.cleaned_data[name] for name in ("file", *Hints._fields))
            try:
                job = uploads.receive(
                    request.actor, request.user, file.name, file.chunks(), Hints(*hints)
                )
                return HttpResponseRedirect(cells.url_of(job))
            except Refusal as refusal:
                form.add_error(None, refusal.message)
        return self.page(request, "admin/rembric/upload.html", {"title": "Import", "form": form})

    def start_view(self, request: Visit, object_id: str) -> HttpResponse:
        [job] = self.find(request, [object_id])
        if request.method == "POST" and uploads.can_start(job):
            form = PreviewForm(job, request.POST)
            try:
                if form.is_valid():
                    asked = {"hold": form.cleaned_data["hold"], "dry_run": "dry" in request.POST}
                    uploads.start(request.actor, request.user, job, form.mapping, **asked)
            except Refusal as refusal:
                form.add_error(None, refusal.message)
            if form.errors:
                context = self.details(request, job) | {"title": job.name, "row": job, "form": form}
                return self.page(request, "admin/rembric/import.html", context)
        return HttpResponseRedirect(cells.url_of(job))

    def details(self, request: HttpRequest, row: Import) -> dict[str, Any]:
        return {
            "form": PreviewForm(row) if uploads.can_start(row) else None,
            "slugs": actor_of(request).projects().shared().live().values_list("slug", flat=True),
        }

    @admin.display
    def source(self, row: Import) -> str:
        return cells.headline(row, row.name, row.report.get("summary"))

    @admin.display(description="state")
    def status(self, row: Import) -> str:
        died = row.state == Import.State.RUNNING and not row.is_running
        state = Import.State.STOPPED if died else Import.State(row.state)
        return cells.badge(_TONES.get(state, "plain"), state.label)

    @Operation("Upload a file", takes=Takes.NO_ROW, who=administrators, tone="primary")
    def add(self, request: HttpRequest) -> str:
        return f"{self.list_url}upload/"

    def operation_view(self, request: HttpRequest, name: str) -> HttpResponse:
        if name == "add":
            actor_of(request).require_administrator()
            return HttpResponseRedirect(self.add(request))
        return super().operation_view(request, name)

    @Operation(
        "Undo",
        help="Deletes what the import made, but for what has been changed or used since.",
        takes=Takes.ONE_ROW,
        who=administrators,
        when=lambda job: job.entry_id is not None and not job.is_undone,
        form=OperationForm,
        tone="danger",
        atomic=False,
    )
    def undo(self, request: HttpRequest, row: Any) -> str:
        return journal.outcome_of([journal.undo(actor_of(request), row.entry)])

    @Operation(
        "Discard the upload",
        done="Discarded.",
        takes=Takes.ONE_ROW,
        who=administrators,
        when=uploads.can_discard,
    )
    def discard(self, request: HttpRequest, row: Import) -> None:
        uploads.discard(actor_of(request), row)
