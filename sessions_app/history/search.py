"""Searching history, by the ranking that memories have."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import NamedTuple

import numpy as np

from memories import limits
from memories.access import Actor
from memories.errors import InvalidInput
from memories.lib.sql import among, select_objects, select_values
from memories.models import Project
from memories.search import gate
from memories.search.columns import Floats, Mask, first_of_each
from memories.search.index import current_snapshots
from memories.search.ranking import Probe, rank
from memories.search.scope import Scope
from memories.search.snapshot import where_among
from memories.search.texts import Texts
from rembric_client.text import repair
from sessions_app.history.corpus import KIND_CODES, corpora_of, standing
from sessions_app.history.entries import branch_term, file_term
from sessions_app.models import HistoryEntry, Passage

PAGE = 7

_WEIGHED = 60  # So many of the best entries are weighed as wholes. The rest follow in order.
_WHOLE = 0.3  # The weight of an entry's likeness as a whole, beside its best passage's match.
# An entry closes this share of its gap to the best of its session, where the answer often is.
_SESSION_PULL = 0.5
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
            text=repair(self.text).strip(),
            file=self.file.strip().replace("\\", "/").removeprefix("./"),
            branch=self.branch.strip(),
        )


class Excerpt(NamedTuple):
    position: int
    role: str
    text: str
    score: float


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
    return search_histories(actor, [project], query)


def search_histories(actor: Actor, projects: Sequence[Project], query: HistoryQuery) -> HistoryPage:
    corpora = [corpus for project in projects for corpus in corpora_of(actor, project)]
    query = query.checked()
    probe = Probe(query.text)
    scope = Scope(current_snapshots(corpora, probe.encoder))
    if not scope.size or not (allowed := _allowed(scope, query)).any():
        return HistoryPage()
    end = query.offset + query.limit
    if not query.text:
        rows = np.flatnonzero(allowed)
        newest = first_of_each(scope["id_hash"], rows[np.argsort(-scope["occurred"][rows])])
        ids = [scope.id_at(row) for row in newest[query.offset : end].tolist()]
        return HistoryPage(load_found(ids, {}), end if len(newest) > end else None)

    ranking = rank(scope, allowed, probe, standing)
    admitted = gate.admit(ranking.evidence, ranking.match, int(np.count_nonzero(allowed)))
    order = ranking.best_first(scope)
    places = first_of_each(scope.at(ranking.rows)["id_hash"], order[admitted[order]])
    if not len(places):
        return HistoryPage()
    texts = Texts(scope, ranking, places[: max(_WEIGHED, end)])
    scores = _weighed(texts)
    page = np.argsort(-scores, kind="stable")[query.offset : end].tolist()
    found = load_texts(texts, {at: float(scores[at]) for at in page})
    later = _amendments(texts, page)
    found = [replace(each, later=later[each.entry.id]) for each in found]
    return HistoryPage(found, end if len(places) > end else None)


def _weighed(texts: Texts) -> Floats:
    ranking, vectors = texts.ranking, texts.ranking.scorer.vectors
    scores = (ranking.match + ranking.boost)[texts.places]
    whole = texts.likeness(None if vectors is None else vectors[1])
    own = scores[:_WEIGHED] + _WHOLE * np.fmax(whole[:_WEIGHED], 0)
    # A summary or a checkpoint gains nothing from the exchanges that it repeats.
    sessions = texts["session"][:_WEIGHED]
    is_exchange = texts["kind"][:_WEIGHED] == KIND_CODES[HistoryEntry.Kind.EXCHANGE]
    together = (sessions[:, np.newaxis] == sessions) & is_exchange[:, np.newaxis] & is_exchange
    scores[:_WEIGHED] = own + _SESSION_PULL * np.maximum((together * own).max(axis=1) - own, 0)
    return scores


def _amendments(texts: Texts, page: list[int]) -> dict[str, str | None]:
    """For each, the latest exchange that comes back to the subject of its best passage."""
    occurred, matches = texts["occurred"], texts.ranking.match[texts.places]
    vectors = texts.best_vectors()
    cosines = np.vecdot(vectors[page, np.newaxis], vectors)
    amends = (
        (occurred > occurred[page, np.newaxis])
        & (texts["kind"] == KIND_CODES[HistoryEntry.Kind.EXCHANGE])
        & (matches >= _NEARLY_AS_WELL * matches[page, np.newaxis])
        & ((cosines >= _SAME_SUBJECT) | (cosines == 0))  # Without a vector, keywords have to do.
    )
    latest = (amends * occurred).argmax(axis=1).tolist()
    return {
        texts.ids[at]: texts.ids[later] if amends[place, later] else None
        for place, (at, later) in enumerate(zip(page, latest, strict=True))
    }


def load_texts(texts: Texts, scores: dict[int, float]) -> list[Found]:
    """The entries at these places among the texts, with these scores."""
    if not scores:
        return []
    by_id = {texts.ids[at]: score for at, score in scores.items()}
    weights = texts.ranking.scorer.keywords.weights
    found = load_found(list(by_id), texts.passage_matches())
    return [replace(each, score=by_id[each.entry.id], weights=weights) for each in found]


def load_found(ids: list[str], scores: dict[int, float]) -> list[Found]:
    """In that order. An entry that was deleted meanwhile is missing."""
    if not ids:
        return []
    entries = {each.id: each for each in select_objects(HistoryEntry, among("id", ids), ids)}
    passages: dict[str, list[Excerpt]] = {id: [] for id in ids}
    fields, where = ("entry_id", "id", "position", "role", "text"), among("entry_id", ids)
    for entry_id, id, position, role, text in select_values(Passage, fields, where, ids):
        passages[entry_id].append(Excerpt(position, role, text, scores.get(id, 0)))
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
