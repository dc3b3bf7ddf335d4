"""An export, for a machine that has only the client."""

import gzip
import tempfile
from contextlib import ExitStack

from django.conf import settings
from django.http import FileResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request

from oauth.throttling import check_rate
from rembric.terminal.base import InProjects, Proof, TerminalView
from rembric.transfer import exports
from sessions_app.api.openapi import REFUSALS, Refusal


class Export(TerminalView):
    """The export, compressed. JSON Lines also has the inbox and the journal, so it needs proof."""

    class Takes(InProjects, Proof):
        format = serializers.ChoiceField(list(exports.FORMATS))

    @extend_schema(
        responses={(200, "application/gzip"): OpenApiTypes.BINARY}
        | dict.fromkeys(REFUSALS, Refusal)
    )
    def post(self, request: Request) -> FileResponse:  # type: ignore[override]
        check_rate(self.actor)
        self.asked = self.validated(self.Takes)
        if self.asked["format"] == "jsonl":
            self.act_as_person()
        scope = exports.Scope(self.actor, sorted(set(self.projects()), key=lambda p: p.slug))
        with ExitStack() as unless_sent:
            file = unless_sent.enter_context(tempfile.TemporaryFile(dir=settings.DATA_DIR))
            with gzip.open(file, "wt", compresslevel=4, encoding="utf-8", newline="") as text:
                exports.export(scope, self.asked["format"], text)
            file.seek(0)
            unless_sent.pop_all()
        return FileResponse(file, content_type="application/gzip")
