from typing import Any

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import URLPattern, path

from memories import journal, limits
from memories.admin import cells
from memories.admin.base import GovernedAdmin
from memories.admin.operations import Operation, OperationForm, Takes, actor_of, administrators
from memories.errors import Conflict, InvalidInput, Refusal
from rembric.admin.import_forms import PreviewForm, ReadingForm, UploadForm, in_terms_of_fields
from rembric.dashboard.handlers import Visit
from rembric.models import Import
from rembric.transfer.imports import uploads
from rembric.transfer.readers.records import Hints

_TONES = {"finished": "good", "running": "info", "undoing": "info", "stopped": "bad"}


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
            path("<str:object_id>/read/", view(self.read_view), name="rembric_import_read"),
            path("<str:object_id>/start/", view(self.start_view), name="rembric_import_start"),
            *super().get_urls(),
        ]

    def upload_view(self, request: Visit) -> HttpResponse:
        request.actor.require_administrator()
        form = UploadForm(request.POST, request.FILES) if request.method == "POST" else UploadForm()
        if form.is_valid():
            file = form.cleaned_data["file"]
            hints = Hints(*(request.POST.get(name, "")[: limits.NAME] for name in Hints._fields))
            try:
                job = uploads.receive(request.actor, request.user, file.name, file.chunks(), hints)
                return HttpResponseRedirect(cells.url_of(job))
            except Refusal as refusal:
                form.add_error(None, refusal.message)
        return self.page(request, "admin/rembric/upload.html", {"title": "Import", "form": form})

    def read_view(self, request: Visit, object_id: str) -> HttpResponse:
        [job] = self.find(request, [object_id])
        if request.method == "POST" and uploads.can_read_again(job):
            form = ReadingForm(job, request.POST)
            try:
                if not form.is_valid():
                    raise InvalidInput("Choose from the menus, and preview it again.")
                uploads.read_again(request.actor, request.user, job, Hints(**form.cleaned_data))
            except Refusal as refusal:
                messages.error(request, refusal.message)
        return HttpResponseRedirect(cells.url_of(job))

    def start_view(self, request: Visit, object_id: str) -> HttpResponse:
        [job] = self.find(request, [object_id])
        if request.method == "POST" and uploads.can_start(job):
            form = PreviewForm(job, request.POST)
            try:
                if request.POST.get("seen", self.seen(job)) != self.seen(job):
                    raise Conflict("The file is now read in another way. Check the preview again.")
                if form.is_valid():
                    asked = {name: form.cleaned_data.get(name, False) for name in ("hold", "sync")}
                    asked["dry_run"] = "dry" in request.POST
                    uploads.start(request.actor, request.user, job, form.mapping, **asked)
            except Refusal as refusal:
                form.add_error(None, refusal.message)
            if form.errors:
                context = self.details(request, job) | {"title": job.name, "row": job, "form": form}
                return self.page(request, "admin/rembric/import.html", context)
        return HttpResponseRedirect(cells.url_of(job))

    def state_of(self, row: Import) -> object:
        return row.choices.get("hints")

    def details(self, request: HttpRequest, row: Import) -> dict[str, Any]:
        is_ready = uploads.can_start(row) and "question" not in row.choices
        reasons = row.report.get("reasons", ())
        return {
            "reading": ReadingForm(row) if uploads.can_read_again(row) else None,
            "form": PreviewForm(row) if is_ready else None,
            "reasons": [each | {"reason": in_terms_of_fields(each["reason"])} for each in reasons],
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
