"""Chooses the memories and the leads that a prompt gets, and says why the others stay out."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from django.utils.functional import cached_property

from memories.access import Actor
from memories.models import Memory, Project
from memories.search import embedding
from memories.search import gate as topic_gate
from memories.search.boosts import standing as memory_standing
from memories.search.columns import Floats, Rows, first_of_each
from memories.search.corpus import Corpus
from memories.search.index import current_snapshots, loading_within
from memories.search.postings import read_matches
from memories.search.query import Hit, Query, allowed_rows, hits_at
from memories.search.ranking import Probe, Ranking, rank
from memories.search.records import Memories, memory_scope
from memories.search.scope import Scope
from memories.search.texts import Texts
from sessions_app.history import corpus
from sessions_app.history.entries import branch_term, edit_term
from sessions_app.history.search import Found, load_texts
from sessions_app.learning.lessons import LEARNER
from sessions_app.models import Passage
from sessions_app.prompts.subjects import Subject, subject_of
from sessions_app.recall import conversation, gate, matching
from sessions_app.recall.request import Asking, RecallRequest

LEADS = 2
FIRST_LEADS = 3
_WARMING_SECONDS = 1
_SPARES = 5  # To take the place of matches that may not be injected.
_FOLLOW_UP_WORDS = 2
_FOR_A_FOLLOW_UP = 2
_PASSAGES_PER_ENTRY = 4


class Verdict(StrEnum):
    CHOSEN = "chosen"
    OFF_TOPIC = "off_topic"
    BELOW_BAR = "below_bar"
    SHELVED = "shelved"
    ELSEWHERE = "elsewhere"  # It holds for another branch or project, or the host loads it itself.
    SEEN = "seen"
    CAP = "cap"


@dataclass(frozen=True)
class Candidate:
    """A memory has its `hit`. One about a chore passes no gate, and so has no signals."""

    id: str
    verdict: Verdict
    chance: float = 1
    signals: dict[str, float] | None = None
    hit: Hit | None = None
    topic_bar: float = 0  # The relevance that a memory needs.

    @property
    def is_shown(self) -> bool:
        return self.verdict in (Verdict.CHOSEN, Verdict.SEEN)


class Selection:
    def __init__(self, asking: Asking, limit: int) -> None:
        self.asking, self.limit = asking, limit
        self.subject: Subject = subject_of(asking.request.text)
        self.model = asking.request.gate or gate.fitted()
        self._probe = Probe(self.subject.text if self.subject.is_searched else "")
        self._previous = conversation.previous_exchange(asking) if self.subject.is_searched else ""
        self._meaning = conversation.meaning_of(self._previous, self._probe.encoder)

    @property
    def hits(self) -> list[Hit]:
        return [each.hit for each in self.memories if each.hit and each.verdict == Verdict.CHOSEN]

    @cached_property
    def memories(self) -> list[Candidate]:
        if self.subject.is_chore:
            hits = matching.about_chore(self.asking, self.subject)
            return [Candidate(hit.memory.id, Verdict.CHOSEN, hit=hit) for hit in hits]
        if not self.subject.is_searched:
            return []
        found = self._memories_for(self._probe)
        # "And the other one?" is about whatever the last reply brought up.
        is_follow_up = self._previous and self.subject.words <= _FOLLOW_UP_WORDS
        if is_follow_up and all(each.verdict == Verdict.OFF_TOPIC for each in found):
            return [
                each
                for each in self._memories_for(Probe(self._previous))[:_FOR_A_FOLLOW_UP]
                if each.hit and each.verdict == Verdict.CHOSEN
                if _is_saved(each.hit.memory) and not self.asking.was_shown(each.id)
            ] or found
        return found

    @cached_property
    def history(self) -> list[Candidate]:
        """The likeliest first."""
        if (texts := self._history_texts) is None:
            return []
        starts = conversation.session_starts(self.asking)
        later_sessions = len(starts) - np.searchsorted(starts, texts["occurred"], "right")
        signals = gate.signals_of(texts, self.subject, self._meaning.result())._replace(
            files=self._shared_work(texts), age=np.log1p(later_sessions)
        )
        odds, table = self.model.log_odds(signals), np.array(signals).T
        odds += gate.head_start(texts.scope.size - texts.scope.absent)
        most = FIRST_LEADS if self.asking.request.briefing else LEADS
        found = []
        for place, at in enumerate(np.argsort(-odds, kind="stable").tolist()):
            id, chance = texts.ids[at], gate.chance_of(odds[at])
            verdict = Verdict.CHOSEN
            if chance < gate.BAR:
                verdict = Verdict.BELOW_BAR
            elif place >= most:
                verdict = Verdict.CAP
            elif id in self.asking.told:
                verdict = Verdict.SEEN
            found.append(Candidate(id, verdict, chance, _named(table[at])))
        return found

    def load(self, ids: list[str]) -> list[Found]:
        """Entries of `history`, with what matched in them."""
        if not ids or (texts := self._history_texts) is None:
            return []
        return load_texts(texts, {texts.ids.index(id): 0 for id in ids})

    def _memories_for(self, probe: Probe) -> list[Candidate]:
        asking = self.asking
        scope = memory_scope(asking.projects, probe.encoder)
        if not scope.size or not (allowed := allowed_rows(scope, Query())).any():
            return []
        ranking = rank(scope, allowed, probe, memory_standing)
        topic_bar = topic_gate.strict_bar(ranking.evidence, int(np.count_nonzero(allowed)))
        on_topic = ranking.evidence.relevance >= topic_bar
        if not (on_topic.any() or asking.request.explain):
            return []
        order = ranking.best_first(scope)
        order = np.concatenate([order[on_topic[order]], order[~on_topic[order]]])
        most = max(gate.FIELD + 1, self.limit + _SPARES)
        texts = _best_texts(scope, ranking, order[ranking.match[order] > 0], most)
        if texts is None:
            return []
        signals = gate.signals_of(texts, self.subject, self._meaning.result())
        odds, table = self.model.log_odds(signals), np.array(signals).T
        wanted = texts.places[: self.limit + _SPARES]
        wanted = wanted if asking.request.explain else wanted[on_topic[wanted]]

        found: list[Candidate] = []
        for hit in hits_at(asking.projects, scope, ranking, wanted):
            memory, at = hit.memory, texts.ids.index(hit.memory.id)
            chance = gate.chance_of(odds[at] + gate.SAVED * _is_saved(memory))
            verdict = Verdict.CHOSEN
            if not on_topic[texts.places[at]]:
                verdict = Verdict.OFF_TOPIC
            elif not asking.admits(memory):
                verdict = Verdict.SHELVED if memory.shelved_at else Verdict.ELSEWHERE
            elif chance < gate.BAR:
                verdict = Verdict.BELOW_BAR
            elif sum(each.verdict == Verdict.CHOSEN for each in found) == self.limit:
                verdict = Verdict.CAP
            found.append(Candidate(memory.id, verdict, chance, _named(table[at]), hit, topic_bar))
        return found

    @cached_property
    def _history_texts(self) -> Texts | None:
        if not self.subject.is_searched or (scope := history_scope(self.asking)) is None:
            return None
        allowed = scope["present"] & ~scope["automatic"]
        allowed &= scope["role"] != corpus.ROLE_CODES[Passage.Role.FILES]
        if session := self.asking.request.session:
            allowed &= scope["session"] != hash(session)
        if not allowed.any():
            return None
        ranking = rank(scope, allowed, self._probe, corpus.standing)
        order = np.argsort(-ranking.match, kind="stable")
        return _best_texts(scope, ranking, order[ranking.match[order] > 0], gate.CANDIDATES)

    def _shared_work(self, texts: Texts) -> Floats:
        """Each file that an entry changed counts for one over the number of entries that did."""
        scope, branch = texts.scope, self.asking.request.branch
        terms = [edit_term(path) for path in conversation.files_in_play(self.asking)]
        terms += [branch_term(branch)] if branch else []
        by_row = np.zeros(scope.size, np.float32)
        found = [snapshot.postings.find(terms) for snapshot in scope.snapshots]
        rows, _, sizes = read_matches(found, scope.first_rows, list(range(len(terms))))
        shares = 1 / np.maximum(sizes, 1)
        if branch:  # Every passage of an entry holds its branch.
            shares[-1] = min(1, shares[-1] * _PASSAGES_PER_ENTRY)
        np.add.at(by_row, rows, np.repeat(shares, sizes))
        return np.log1p(texts.largest(by_row[texts.rows]))


def history_scope(asking: Asking) -> Scope | None:
    corpora = corpus.corpora_of(asking.actor, asking.project)
    scope = Scope(current_snapshots(corpora, embedding.ready_encoder()))
    return scope if scope.size else None


def prepare_for_prompt(actor: Actor, project: Project, session: str) -> None:
    """Does what the session's next prompt will need, while the person types it."""
    asking = Asking(actor, [project], RecallRequest(moment="prompt", session=session))
    encoder = embedding.ready_encoder()
    conversation.meaning_of(conversation.previous_exchange(asking), encoder)
    corpora: list[Corpus] = [Memories(project.id), *corpus.corpora_of(actor, project)]
    with loading_within(_WARMING_SECONDS):
        current_snapshots(corpora, encoder)


def _best_texts(scope: Scope, ranking: Ranking, order: Rows, most: int) -> Texts | None:
    places = first_of_each(scope.at(ranking.rows)["id_hash"], order)[:most]
    return Texts(scope, ranking, places) if len(places) else None


def _is_saved(memory: Memory) -> bool:
    return memory.actor_name != LEARNER


def _named(signals: Floats) -> dict[str, float]:
    return dict(zip(gate.Signals._fields, signals.tolist(), strict=True))
