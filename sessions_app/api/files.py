"""The routes of a survey, which docs/hook-protocol.md describes."""

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from memories import clock, limits
from sessions_app.api.fields import Count, Flag, Shape, Text, Texts
from sessions_app.api.hooks import HookReply, HookView
from sessions_app.capture.shapes import parse
from sessions_app.learning import reflection
from sessions_app.staleness import citations, reports
from sessions_app.team import merges


class ListCitedFiles(HookView):
    """The files that the project's memories cite, for the client to hash."""

    writes = True

    class Takes(Shape):
        checkout = Text(allow_blank=True)

    class Returns(HookReply):
        files = serializers.ListField(child=serializers.DictField())
        reflecting = Flag()
        branches = serializers.ListField(child=Text())

    def post(self, request: Request, slug: str) -> Response:
        surveyor = parse(citations.Surveyor, self.body())
        # Asked first, so that a lesson which lands in between is either listed or waited for.
        owed = reflection.owed().filter(session=surveyor.session, person=self.actor.person_id)
        reflecting = owed.filter(reflect_at__lte=clock.now()).exists()
        files = citations.cited_files(self.actor, self.project, surveyor)
        branches = merges.awaited_branches(self.actor, self.project)
        return self.reply(files=files, reflecting=reflecting, branches=branches)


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


class ReportMerges(HookView):
    """Branches that the client found merged. Their memories are offered to the whole project."""

    writes = True

    class Takes(Shape):
        branches = Texts(child=Text(max_length=limits.BRANCH), max_length=limits.MERGED_BRANCHES)

    class Returns(HookReply):
        offered = Count()

    def post(self, request: Request, slug: str) -> Response:
        offers = merges.offer_merged(self.actor, self.project, **self.validated(self.Takes))
        return self.reply(offered=len(offers))
