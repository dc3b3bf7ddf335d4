"""A corpus in a project of its own, saved and searched as an agent would."""

from itertools import groupby
from statistics import mean
from typing import Any

from benchmarks.harness.data import Corpus, Text
from benchmarks.harness.report import progress
from benchmarks.harness.server import Rembric


class Store:
    def __init__(self, rembric: Rembric, slug: str, corpus: Corpus) -> None:
        progress(f"saving {len(corpus.texts):,} memories in {slug}")
        self.slug, self.corpus = slug, corpus
        self.client = rembric.client(slug)
        self.keys: dict[str, str] = {}
        self.saves_with_candidates = 0
        for session, texts in groupby(corpus.texts, lambda text: text.session):
            within = {}
            if session is not None:
                within["sessionId"] = self.client.call("memory.session_start")["sessionId"]
            for text in texts:
                saved = self.save(text, **within)
                self.keys.setdefault(saved["id"], text.key)
                self.saves_with_candidates += bool(saved["candidates"])
            if within:
                self.client.call("memory.session_end", **within)

    @property
    def questions(self) -> list[str]:
        return [question.text for question in self.corpus.questions]

    def save(self, text: Text, **more: Any) -> dict[str, Any]:
        if text.occurred_at:
            more["occurredAt"] = text.occurred_at.isoformat()
        return self.client.call(
            "memory.save", type="reference", title=text.title, content=text.content, **more
        )

    def search(self, query: str) -> list[str]:
        found = self.client.call("memory.search", query=query, limit=10)["memories"]
        return [self.keys[row["id"]] for row in found]


def recall(stores: list[Store]) -> float:
    return mean(
        question.recall(store.search(question.text))
        for store in stores
        for question in store.corpus.questions
    )
