"""Memories for a query, a prompt or a file. None of these counts as seeing a memory."""

import re
from typing import Any

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from memories import limits
from memories.models import Memory
from memories.search.query import Query, search_memories
from rembric_client.text import one_line, snippet
from sessions_app import counters, hints
from sessions_app.api.base import ProjectView, SessionView, ok
from sessions_app.api.fields import Count, Flag, Reply, Shape, Text, Texts

MEMORIES_RECALLED = 5
SNIPPET = 240
_BLOCK_TAG = re.compile(r"<(?=\s*/?\s*(?:memory-context|rembric-))", re.IGNORECASE)


class RecalledMemory(Shape):
    id = Text()
    title = Text()
    snippet = Text()
    needsReview = Flag(required=False)


class RecallMemories(ProjectView):
    """The best few memories for a query, as data and as a block for a prompt."""

    writes = False

    class Takes(Shape):
        query = Text(allow_blank=True, help_text=f"Its first {limits.QUERY:,} characters are read.")
        limit = Count(min_value=1, default=MEMORIES_RECALLED, help_text="Lowered to 5.")

    class Returns(Reply):
        memories = RecalledMemory(many=True)
        formatted = Text(allow_blank=True)

    def post(self, request: Request, **_: str) -> Response:
        body = self.validated(self.Takes)
        query = Query(
            text=body["query"].strip()[: limits.QUERY], limit=min(body["limit"], MEMORIES_RECALLED)
        )
        hits = search_memories(self.actor, [self.project], query).hits if query.text else []
        rows = [_row(hit.memory) for hit in hits]
        block = ["<memory-context>", *map(_line, rows), "</memory-context>"]
        return ok(memories=rows, formatted="\n".join(block) if rows else "")


def _row(memory: Memory) -> dict[str, Any]:
    row = {"id": memory.id, "title": memory.title, "snippet": snippet(memory.content, SNIPPET)}
    return {**row, "needsReview": True} if memory.needs_review else row


def _line(row: dict[str, Any]) -> str:
    review = " (needs review)" if "needsReview" in row else ""
    line = one_line(f"- {row['title']}{review}: {row['snippet']}")
    return _BLOCK_TAG.sub("&lt;", line)


class RecallHints(SessionView):
    """The titles of memories about the paths, tickets and other identifiers in a prompt."""

    writes = False

    class Takes(Shape):
        prompt = Text(allow_blank=True)

    class Returns(Reply):
        lines = serializers.ListField(child=Text())

    def post(self, request: Request, **_: str) -> Response:
        lines = hints.prompt_hints(self.session, **self.validated(self.Takes))
        counters.count_recall(self.actor, "recall", lines)
        return ok(lines=lines)


class FileRecall(SessionView):
    """Memories about one file. After `exhausted`, the session gets no more until it resumes."""

    writes = False

    class Takes(Shape):
        path = Text(allow_blank=True, max_length=limits.FILE_PATH)
        siblings = Texts(
            child=Text(allow_blank=True, max_length=limits.FILE_PATH),
            required=False,
            max_length=limits.SIBLINGS,
        )

    class Returns(RecallHints.Returns):
        exhausted = Flag()

    def post(self, request: Request, **_: str) -> Response:
        hint = hints.file_hint(self.session, **self.validated(self.Takes))
        counters.count_recall(self.actor, "fileRecall", hint.lines)
        return ok(lines=hint.lines, exhausted=hint.exhausted)
