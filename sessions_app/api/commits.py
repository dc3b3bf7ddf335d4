"""The route for commit messages, which docs/hook-protocol.md describes."""

from typing import Annotated

from pydantic import Field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from memories import limits
from sessions_app.api.fields import Count, Shape
from sessions_app.api.hooks import HookReply, HookView
from sessions_app.capture import shapes
from sessions_app.history.commits import SentCommit, record_commits

Words = Annotated[str, Field(max_length=limits.EVENT_TEXT)]


class CommitShape(shapes.Shape):
    sha: Annotated[str, Field(pattern=r"^[0-9a-f]{40}([0-9a-f]{24})?$")]
    author: Words = ""
    at: Annotated[int, Field(ge=0, le=shapes.LATEST_MILLISECOND)]
    subject: Words
    body: Words = ""
    paths: list[Words] = []

    def as_sent(self) -> SentCommit:
        fields = self.model_dump(exclude={"at"})
        return SentCommit(authored_at=shapes.from_milliseconds(self.at), **fields)


class Batch(shapes.Shape):
    commits: Annotated[list[CommitShape], Field(max_length=limits.COMMITS_PER_BATCH)]


class StoreCommits(HookView):
    """Adds commit messages to the project's history, each of them once."""

    writes = True

    class Takes(Shape):
        commits = serializers.ListField(max_length=limits.COMMITS_PER_BATCH)

    class Returns(HookReply):
        stored = Count()
        duplicates = Count()
        dropped = Count()

    def post(self, request: Request, slug: str) -> Response:
        sent = [commit.as_sent() for commit in shapes.parse(Batch, self.body()).commits]
        return self.reply(**record_commits(self.actor, self.project, sent)._asdict())
