"""Searching history, by the ranking that memories have."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import NamedTuple

import numpy as np

from memories import limits
from memories.access import Actor
from memories.errors import InvalidInput
from memories.models import Project
from memories.search import gate
from memories.search.columns import Floats, Mask, Rows, first_of_each
from memories.search.index import current_snapshots
from memories.search.ranking import Probe, Ranking, rank
from memories.search.scope import Scope
from memories.search.snapshot import where_among
from memories.sql import among, select_objects, select_values
from rembric_client.text import repair
from sessions_app.history.corpus import KIND_CODES, corpora_of, standing
from sessions_app.history.entries import branch_term, file_term
from sessions_app.models import HistoryEntry, Passage

PAGE = 5

_SECOND_PASSAGE = 0.1  # Its share in an entry's score, beside the best passage's.
# A later exchange may amend a hit if it matches nearly as well, in words of like meaning.
_NEARLY_AS_WELL = 0.8
_SAME_SUBJECT = 0.65


@dataclass(frozen=True)
class HistoryQuery:
    """Without a text, what the filters admit comes newest first. `end` is not included."""

    text: str = ""
    start: datetime | None = None
    end: datetime | None = None
    file: str = ""
    branch: str = ""
    kind: str = ""
    limit: int = PAGE
    offset: int = 0

    def checked(self) -> "HistoryQuery":
        if self.kind and self.kind not in KIND_CODES:
            raise InvalidInput(f"kind: choose one of {', '.join(KIND_CODES)}.")
        if not 1 <= self.limit <= limits.HISTORY_PAGE or self.offset < 0:
            raise InvalidInput(f"limit is 1 to {limits.HISTORY_PAGE}, and offset is not negative.")
        if self.start and self.end and self.start >= self.end:
            raise InvalidInput("from must be earlier than to.")
        if len(self.text) > limits.QUERY:
            raise InvalidInput(
                f"query: has {len(self.text):,} characters; the limit is {limits.QUERY:,}."
            )
        return replace(
            self,
            text=repair(self.text).replace("\0", " ").strip(),
            file=self.file.strip().replace("\\", "/").removeprefix("./"),
            branch=self.branch.strip(),
        )


class Excerpt(NamedTuple):
    position: int
    role: str
    text: str
    score: float  # 0 for a passage that did not match.


@dataclass(frozen=True)
class Found:
    """`passages` are all of the entry's, in order. `later` is the id of one that may amend it."""

    entry: HistoryEntry
    passages: list[Excerpt]
    score: float = 0
    later: str | None = None
    weights: Mapping[int, float] = field(default_factory=dict, repr=False)


@dataclass(frozen=True)
class HistoryPage:
    found: list[Found] = field(default_factory=list)
    next_offset: int | None = None


def search_history(actor: Actor, project: Project, query: HistoryQuery) -> HistoryPage:
    corpora, query = corpora_of(actor, project), query.checked()
    probe = Probe(query.text)
    scope = Scope(current_snapshots(corpora, probe.encoder))
    if not scope.size or not (allowed := _allowed(scope, query)).any():
        return HistoryPage()
    end = query.offset + query.limit
    if not query.text:
        rows = np.flatnonzero(allowed)
        newest = first_of_each(scope["id_hash"], rows[np.argsort(-scope["occurred"][rows])])
        ids = [scope.id_at(row) for row in newest[query.offset : end].tolist()]
        return HistoryPage(load_found(project, ids, {}), end if len(newest) > end else None)

    ranking = rank(scope, allowed, probe, standing)
    admitted = gate.admit(ranking.evidence, ranking.match, int(np.count_nonzero(allowed)))
    matches = Matches(scope, ranking)
    best = matches.best_passages[admitted[matches.best_passages]]
    page = best[query.offset : end]
    later = {matches.id_of(place): matches.amendment(place, best) for place in page.tolist()}
    found = [replace(each, later=later[each.entry.id]) for each in matches.load(project, page)]
    return HistoryPage(found, end if len(best) > end else None)


class Matches:
    """A ranking of passages, read as one of entries. All arrays are by place in the ranking."""

    def __init__(self, scope: Scope, ranking: Ranking) -> None:
        self.scope, self.ranking = scope, ranking
        self.rows = scope.at(ranking.rows)
        self.scores: Floats = ranking.match + ranking.boost
        order, ids = ranking.best_first(scope), self.rows["id_hash"]
        firsts = first_of_each(ids, order)
        seconds = first_of_each(ids, order[~np.isin(order, firsts)])
        runners_up = dict(zip(ids[seconds].tolist(), self.scores[seconds].tolist(), strict=True))
        self.entry_scores = self.scores.copy()
        self.entry_scores[firsts] += _SECOND_PASSAGE * np.array(
            [runners_up.get(id, 0) for id in ids[firsts].tolist()]
        )
        # One for each entry, the best entry's first.
        self.best_passages: Rows = firsts[np.argsort(-self.entry_scores[firsts], kind="stable")]

    def id_of(self, place: int) -> str:
        return self.scope.id_at(int(self.ranking.rows[place]))

    def load(self, project: Project, places: Rows) -> list[Found]:
        totals = {self.id_of(place): float(self.entry_scores[place]) for place in places.tolist()}
        scores = dict(zip(self.rows["part"].tolist(), self.scores.tolist(), strict=True))
        found = load_found(project, list(totals), scores)
        weights = self.ranking.keywords.weights
        return [replace(each, score=totals[each.entry.id], weights=weights) for each in found]

    def amendment(self, place: int, others: Rows) -> str | None:
        """The latest exchange among the others that comes back to this passage's subject."""
        occurred = self.rows["occurred"]
        rivals = others[
            (occurred[others] > occurred[place])
            & (self.rows["kind"][others] == KIND_CODES[HistoryEntry.Kind.EXCHANGE])
            & (self.scores[others] >= _NEARLY_AS_WELL * self.scores[place])
        ]
        if not len(rivals):
            return None
        rivals = np.sort(rivals)
        own = self.scope.at(self.ranking.rows[[place]]).vectors()
        if own.any():
            [cosines] = self.scope.at(self.ranking.rows[rivals]).cosines(own)
            rivals = rivals[~(cosines < _SAME_SUBJECT)]  # Without a vector, keywords have to do.
        return self.id_of(int(rivals[occurred[rivals].argmax()])) if len(rivals) else None


def load_found(project: Project, ids: list[str], scores: dict[int, float]) -> list[Found]:
    """In that order. An entry that was deleted meanwhile is missing."""
    if not ids:
        return []
    entries = {each.id: each for each in select_objects(HistoryEntry, among("id", ids), ids)}
    passages: dict[str, list[Excerpt]] = {id: [] for id in ids}
    fields, where = ("entry_id", "id", "position", "role", "text"), among("entry_id", ids)
    for entry_id, id, position, role, text in select_values(Passage, fields, where, ids):
        passages[entry_id].append(Excerpt(position, role, text, scores.get(id, 0)))
    for entry in entries.values():
        HistoryEntry.project.field.set_cached_value(entry, project)
    return [Found(entries[id], sorted(passages[id])) for id in ids if id in entries]


def _allowed(scope: Scope, query: HistoryQuery) -> Mask:
    allowed: Mask = scope["present"].copy()
    if query.kind:
        allowed &= scope["kind"] == KIND_CODES[query.kind]
    if query.start:
        allowed &= scope["occurred"] >= query.start.timestamp()
    if query.end:
        allowed &= scope["occurred"] < query.end.timestamp()
    if query.branch:
        allowed &= scope.holding(branch_term(query.branch))
    if query.file:
        allowed &= of_same_entries(scope, scope.holding(file_term(query.file)) & allowed)
    return allowed


def of_same_entries(scope: Scope, rows: Mask) -> Mask:
    ids = scope["id_hash"]
    same = np.zeros(scope.size, np.bool_)
    same[where_among(ids, ids[rows].tolist())] = True
    return same
