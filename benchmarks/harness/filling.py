"""Makes large projects quickly. It runs beside the server, with Django set up.

Each memory joins the halves of two Hadoop reports. Its terms and entities are real; its vector is
the sum of the two reports' vectors and a little noise, since embedding it would take hours.
"""

import tempfile
from collections.abc import Mapping, Sequence
from datetime import timedelta
from pathlib import Path

import numpy as np
from django.db import connection
from numpy.typing import NDArray

from benchmarks.harness import data
from memories import clock
from memories.access import Actor, system_actor
from memories.extraction.entities import entity_rows
from memories.models import Entity, Indexed, IndexEntry, Memory, MemoryPassage, Project
from memories.projects import create_project
from memories.saving import Draft, build_memory
from memories.search import embedding
from memories.search.encoder import Encoder, quantise
from memories.search.indexing import LONG, prepare_entries, prepare_passages
from memories.search.passages import LENGTH
from memories.transactions import writing_to
from oauth.models import Principal
from sessions_app.history.entries import Text, passages_of
from sessions_app.models import Event, HistoryEntry, Passage, Session, Turn

_BATCH = 2_000
_OUTPUT = 1_700
_SESSION_SIZE = 8
_EXCHANGE_SIZE = 4
_EXCHANGES = 10
_PERIOD = timedelta(days=50)  # Short enough that no sweep finds anything to archive.


def fill(sizes: Mapping[str, int], folder: str) -> None:
    actor = system_actor("benchmark")
    projects = [create_project(actor, slug) for slug in sizes]
    if not any(sizes.values()):
        return
    maker = _Maker(actor, data.hadoop(Path(folder)).texts)
    for project, size in zip(projects, sizes.values(), strict=True):
        for start in range(0, size, _BATCH):
            maker.store(project, range(start, min(size, start + _BATCH)), size)


def fill_history(slug: str, passages: int, folder: str) -> None:
    """Exchanges of a title as the prompt and three passages as the reply, ten to a session."""
    maker = _Maker(system_actor("benchmark"), data.hadoop(Path(folder)).texts)
    project, size = Project.objects.get(slug=slug), passages // _EXCHANGE_SIZE
    for start in range(0, size, _BATCH):
        maker.store_exchanges(project, range(start, min(size, start + _BATCH)), size)


def fill_traces(slug: str, count: int, phrase: str, folder: str) -> float:
    """Tool calls, of which one in 1,000 printed the phrase. Returns the database's size in MB."""
    project, principal = Project.objects.get(slug=slug), Principal.objects.earliest("id")
    reports = "\n".join(text.content for text in data.hadoop(Path(folder)).texts)

    def call(number: int) -> Event:
        start = number * _OUTPUT % (len(reports) - _OUTPUT)
        ending = " ✓" if number % 1_000 else f" {phrase.upper()}"
        return Event(
            principal=principal,
            project=project,
            person_id=principal.person_id,
            key=f"call-{number}",
            kind=Event.Kind.TOOL,
            at=clock.now(),
            data={"name": "Bash", "category": "shell", "input": {"command": "make test"}},
            text=reports[start : start + _OUTPUT] + ending,
        )

    for first in range(0, count, _BATCH):
        with writing_to(project):
            Event.objects.bulk_create(map(call, range(first, min(count, first + _BATCH))))
    return Path(connection.settings_dict["NAME"]).stat().st_size / 1e6


class _Maker:
    def __init__(self, actor: Actor, texts: list[data.Text]) -> None:
        embedding.load()
        self.actor = actor
        self.principal = Principal.objects.get(name="benchmark")
        self.texts = texts
        self.encoder = embedding.ready_encoder()
        self.vectors = _vectors(self.encoder, texts) if self.encoder else None
        self.random = np.random.default_rng(0)
        self.now = clock.now()

    def store(self, project: Project, numbers: range, size: int) -> None:
        pairs = self.random.integers(len(self.texts), size=(len(numbers), 2))
        sessions = [
            Session(project=project, principal=self.principal, status="ended", ended_at=self.now)
            for _ in numbers[::_SESSION_SIZE]
        ]
        memories = []
        for place, (first, second) in enumerate(pairs):
            session_id = sessions[place // _SESSION_SIZE].id
            memory = build_memory(self.actor, project, self._draft(first, second), session_id)
            memory.created_at = self.now - _PERIOD * (1 - numbers[place] / size)
            memories.append(memory)
        entries = prepare_entries(memories, embed=False)
        self._give_vectors(entries, pairs)
        passages = []
        for entry, pair in zip(entries, pairs, strict=True):
            if entry.length >= LONG:  # Or the server would be splitting them while it is timed.
                own, entry.is_split = prepare_passages(entry, None), True
                self._give_vectors(own, np.tile(pair, (len(own), 1)))
                passages += own
        with writing_to(project) as revision:
            for memory in memories:
                memory.revision = revision
            Session.objects.bulk_create(sessions)
            Memory.objects.bulk_create(memories)
            IndexEntry.objects.bulk_create(entries)
            MemoryPassage.objects.bulk_create(passages)
            Entity.objects.bulk_create(row for memory in memories for row in entity_rows(memory))

    def store_exchanges(self, project: Project, numbers: range, size: int) -> None:
        sessions, entries, passages = [], [], []
        for number in numbers:
            at = self.now - _PERIOD * (1 - number / size)
            if number % _EXCHANGES == 0:
                times = {"started_at": at, "last_activity_at": at, "ended_at": at}
                sessions.append(
                    Session(project=project, principal=self.principal, status="ended", **times)
                )
            entry = HistoryEntry(
                project=project,
                owner_id=self.principal.person_id,
                kind=HistoryEntry.Kind.EXCHANGE,
                origin="person",
                session=sessions[-1],
                occurred_at=at,
            )
            pairs = self.random.integers(len(self.texts), size=(_EXCHANGE_SIZE, 2))
            texts = [Text(Passage.Role.PROMPT, self.texts[pairs[0][0]].title)]
            texts += [
                Text(Passage.Role.REPLY, self._draft(*pair).content[:LENGTH]) for pair in pairs[1:]
            ]
            own = passages_of(entry, texts)
            self._give_vectors(own, pairs)
            entries.append(entry)
            passages += own
        with writing_to(project) as revision:
            for entry in entries:
                entry.revision = revision
            Session.objects.bulk_create(sessions)
            HistoryEntry.objects.bulk_create(entries)
            Passage.objects.bulk_create(passages)
            Turn.objects.bulk_create(map(self._turn_of, entries))

    def _turn_of(self, exchange: HistoryEntry) -> Turn:
        """A session with no turns would be purged as empty."""
        return Turn(
            session_id=str(exchange.session_id),
            key=exchange.id,
            project_id=exchange.project_id,
            person_id=self.principal.person_id,
            started_at=exchange.occurred_at,
            exchange=exchange,
            is_indexed=True,
        )

    def _give_vectors(self, rows: Sequence[Indexed], pairs: NDArray[np.int64]) -> None:
        if self.encoder and self.vectors is not None:
            mixed = self.vectors[pairs].sum(axis=1)
            mixed += self.random.normal(0, 0.02, mixed.shape)
            for row, vector in zip(rows, mixed, strict=False):
                row.vector, row.model = quantise(vector), self.encoder.fingerprint

    def _draft(self, first: int, second: int) -> Draft:
        text = data.joined("", self.texts[first], self.texts[second])
        return Draft(type="project", title=text.title, content=text.content)


def _vectors(encoder: Encoder, texts: list[data.Text]) -> NDArray[np.float32]:
    cache = Path(tempfile.gettempdir(), f"rembric-bench-{encoder.fingerprint}-{len(texts)}.npy")
    if not cache.exists():
        np.save(cache, [encoder.embed(f"{text.title}\n\n{text.content}") for text in texts])
    vectors: NDArray[np.float32] = np.load(cache)
    return vectors
