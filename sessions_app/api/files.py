"""The two routes of a survey, which docs/hook-protocol.md describes."""

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from memories import clock, limits
from sessions_app.api.fields import Flag, Shape, Text
from sessions_app.api.hooks import HookReply, HookView
from sessions_app.capture.shapes import parse
from sessions_app.learning import reflection
from sessions_app.staleness import citations, reports


class ListCitedFiles(HookView):
    """The files that the project's memories cite, for the client to hash."""

    writes = True

    class Takes(Shape):
        checkout = Text(allow_blank=True)

    class Returns(HookReply):
        files = serializers.ListField(child=serializers.DictField())
        reflecting = Flag()

    def post(self, request: Request, slug: str) -> Response:
        surveyor = parse(citations.Surveyor, self.body())
        # Asked first, so that a lesson which lands in between is either listed or waited for.
        owed = reflection.owed().filter(session=surveyor.session, person=self.actor.person_id)
        reflecting = owed.filter(reflect_at__lte=clock.now()).exists()
        files = citations.cited_files(self.actor, self.project, surveyor)
        return self.reply(files=files, reflecting=reflecting)


class ReportFiles(HookView):
    """What the client found of those files."""

    writes = True

    class Takes(Shape):
        checkout = Text(allow_blank=True)
        files = serializers.ListField(max_length=limits.SURVEY_FILES)

    Returns = HookReply

    def post(self, request: Request, slug: str) -> Response:
        reports.take_report(self.actor, self.project, parse(reports.Report, self.body()))
        return self.reply()
