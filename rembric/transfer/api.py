"""The route by which a client imports, with its token's rights. docs/hook-protocol.md has it."""

from collections.abc import Iterator
from typing import Annotated, Literal

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from memories import limits
from memories.errors import TooLarge
from memories.transactions import writing
from rembric.models import Import
from rembric.transfer import kinds
from rembric.transfer.imports import importer, plans, upload_store
from rembric.transfer.imports.report import Report
from rembric.transfer.readers import open_source
from rembric.transfer.readers.records import Hints
from sessions_app.api.fields import Count, Text
from sessions_app.api.hooks import HookReply, HookView
from sessions_app.capture.shapes import Shape, parse

Words = Annotated[str, Field(max_length=limits.SOURCE, pattern=r"^[^\x00-\x1f]*$")]


class Options(Shape):
    name: Words = "upload"
    source: Words = ""
    whole: bool = False
    map: Annotated[list[Words], Field(max_length=limits.IMPORT_PROJECTS)] = []
    dry_run: bool = False
    hold: bool = False
    sync: bool = False
    type: Literal["", "user", "feedback", "project", "reference", "procedural"] = ""
    column: Words = ""
    encoding: Words = ""
    dates: Literal["", "day-first", "month-first"] = ""


class ImportFile(HookView):
    """Imports the file that is the request's body, and reports on it."""

    writes = True

    class Returns(HookReply):
        format = Text()
        projects = serializers.ListField(child=serializers.ListField(child=Text()))
        summary = Text()
        reasons = serializers.ListField(child=serializers.DictField())
        refused = Count()
        entry = Text(allow_null=True)

    @extend_schema(request={"application/octet-stream": OpenApiTypes.BINARY})
    def post(self, request: Request, slug: str) -> Response:
        given = request.query_params
        options = parse(Options, {**given.dict(), "map": given.getlist("map")})
        hints, report = Hints(*(getattr(options, name) for name in Hints._fields)), Report()
        with upload_store.scratch_file(Import(), _chunks(request)) as path:
            source = open_source(path, hints, options.name, options.source)
            found, owner = plans.survey(source), self.person()
            here = kinds.PRIVATE + owner.username if self.project.owner_id else self.project.slug
            project = here if options.whole else None
            mapping = plans.suggest_mapping(self.actor, source, found, owner, project, here)
            mapping = plans.remapped(mapping, options.map)
            plan = plans.Plan(source, found, owner, mapping, options.hold, options.sync)
            plans.check(self.actor, plan)
            projects = plans.preview(self.actor, plan)
            if options.dry_run:
                importer.rehearse(self.actor, plan, report)
            else:
                self._run(plan, options, report)
        return self.reply(
            format=source.format,
            projects=projects,
            refused=report.totals["refused"],
            entry=report.entry_id,
            **report.as_json(dry_run=options.dry_run),
        )

    def _run(self, plan: plans.Plan, options: Options, report: Report) -> None:
        path = f"client:{options.source or options.name}"
        job = importer.job_for(self.actor, plan, path, options.name)
        importer.run(self.actor, plan, job, report)
        # Administrators see each import, and the places in a report may name personal notes.
        with writing():
            Import.objects.filter(id=job.id, entry=None).delete()
        importer.update(job, report={"summary": report.summary(dry_run=False), "reasons": []})


def _chunks(request: Request) -> Iterator[bytes]:
    declared = request.META.get("CONTENT_LENGTH") or "0"
    size = 0
    while chunk := request._request.read(1024**2):
        size += len(chunk)
        yield chunk
    if declared.isdecimal() and size < int(declared):
        raise TooLarge("The file is larger than the server takes.")
