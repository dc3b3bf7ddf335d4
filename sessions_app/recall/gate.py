"""The chance that a memory or a lead is on a prompt's subject, from nine signals.

It is a logistic regression on real prompts. `python -m benchmarks.real.fit` fits it again.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict

from memories.search.columns import Floats
from memories.search.encoder import Vector
from memories.search.texts import Texts
from sessions_app.prompts.subjects import Subject

FILE = Path(__file__).with_name("gate.json")
BAR = 0.63
# Added to the log odds of a memory that somebody chose to save, which real sessions have too few
# of to fit. With it, the gate loses none of the shop's or of Hadoop's answers.
SAVED = 4.0
# In a new project little can match by chance, so its leads get up to this much, less with each
# passage. Real sessions have too few such prompts to fit it, and bear it out as far as they go.
_NEW_PROJECT = 1.8
_NEW_UNTIL = 60  # Passages.
CANDIDATES = 30

FIELD = 15  # A text's lead is over the one in this place,
_USUAL_MATCH = 0.3  # or over this match, if there are fewer.
_MOST_WORDS = 4


class Signals(NamedTuple):
    """Each is an array, by text."""

    rank: Floats  # The logarithm of its place among the matches.
    lead: Floats  # How far its match is ahead of the field.
    keywords: Floats  # Its BM25 against the prompt's length, whatever the other texts have.
    meaning: Floats  # The cosine of the whole text with the prompt.
    conversation: Floats  # The same with the previous exchange, or with a first prompt.
    files: Floats  # Files in play that it changed, and the branch. Rare ones count more.
    age: Floats  # The logarithm of how many sessions ago it was. A memory has none.
    subject: Floats  # The prompt's words that name a subject.
    looks_back: Floats  # The prompt says "again", "last time" or the like.


class Model(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    bias: float
    weights: dict[str, float]

    def log_odds(self, signals: Signals) -> Floats:
        weights = np.array([self.weights.get(name, 0) for name in Signals._fields])
        odds: Floats = weights @ np.array(signals) + self.bias
        return odds


@cache
def fitted() -> Model:
    return Model.model_validate_json(FILE.read_bytes())


def head_start(passages: int) -> float:
    return _NEW_PROJECT * max(0, 1 - passages / _NEW_UNTIL)


def chance_of(log_odds: float) -> float:
    return float(1 + np.tanh(log_odds / 2)) / 2


def signals_of(texts: Texts, subject: Subject, conversation: Vector | None) -> Signals:
    """The texts come best first. `files` and `age` are left for the caller."""
    ranking, count = texts.ranking, len(texts.ids)
    scorer, keywords = ranking.scorer, ranking.scorer.keywords
    matches = ranking.match[texts.places]
    bm25 = texts.largest(scorer.plain_bm25(texts.rows))
    wording = np.log1p(bm25 / np.sqrt(keywords.total_worth * keywords.unseen_rarity))
    meaning = texts.likeness(None if scorer.vectors is None else scorer.vectors[0])
    # Without a vector, it is the cosine that such wording has on real prompts.
    meaning = np.where(np.isnan(meaning), 0.17 + 0.36 * wording, meaning)
    in_context = texts.likeness(conversation)
    return Signals(
        rank=np.log1p(np.arange(count)),
        lead=matches - (matches[FIELD] if count > FIELD else _USUAL_MATCH),
        keywords=wording,
        meaning=meaning,
        conversation=np.where(np.isnan(in_context), meaning, in_context),
        files=np.zeros(count),
        age=np.zeros(count),
        subject=np.full(count, float(min(subject.words, _MOST_WORDS))),
        looks_back=np.full(count, float(subject.looks_back)),
    )
