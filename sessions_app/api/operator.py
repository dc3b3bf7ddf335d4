"""Routes for an administrator's token."""

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from sessions_app.api.base import ApiView, ProjectView, ok
from sessions_app.api.fields import Reply
from sessions_app.counters import read_counters
from sessions_app.sweeps import consolidate_now


def _counts_by_token() -> serializers.DictField:
    return serializers.DictField(child=serializers.DictField(child=serializers.IntegerField()))


class ReadCounters(ProjectView):
    """Each token's searches, saves and recalls, over all projects."""

    writes = False

    class Returns(Reply):
        counters = _counts_by_token()
        recall = _counts_by_token()
        fileRecall = _counts_by_token()

    def get(self, request: Request, **_: str) -> Response:
        return ok(**read_counters(self.actor))


class RunConsolidation(ApiView):
    """Consolidates every live project now."""

    class Returns(Reply):
        result = serializers.DictField()

    def post(self, request: Request) -> Response:
        return ok(result=consolidate_now(self.actor))
