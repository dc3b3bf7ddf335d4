"""Lets a good match lift the memories saved around it: an answer often follows its question."""

from typing import NamedTuple

import numpy as np

from memories.search.columns import Floats, Mask, Rows, best
from memories.search.scope import Scope
from memories.search.snapshot import NO_ROW, NO_SESSION

_LEADERS = 16
# The share of its gap to the leader that a neighbour closes, so it never passes the leader.
# In the order of `Selection.neighbours`: one and two before, one and two after.
_PULLS = np.array([0.5, 0.5, 0.7, 0.5], np.float32)
_RELATED = 0.35  # Two memories with a lower cosine pull each other less.
_COHERENT = 0.04  # How much closer than strangers neighbours must be to pull in full.
_SITTING_SECONDS = 300


class Pulls(NamedTuple):
    leaders: Rows
    followers: Rows
    strengths: Floats
    involved: Rows  # Each leader and follower once, in ascending order.

    def lift(self, rows: Rows, matches: Floats) -> Floats:
        """What each of these ascending rows gains. They include all leaders and followers."""
        leaders, followers = rows.searchsorted(self.leaders), rows.searchsorted(self.followers)
        gains = np.zeros_like(matches)
        np.maximum.at(gains, followers, self.strengths * (matches[leaders] - matches[followers]))
        return gains


def find_pulls(scope: Scope, allowed: Mask, rows: Rows, matches: Floats) -> Pulls:
    leaders = np.sort(rows[best(matches, _LEADERS)])
    neighbours = scope.at(leaders).neighbours()
    which, step = np.nonzero((neighbours != NO_ROW) & allowed[neighbours])
    leaders, followers, strengths = leaders[which], neighbours[which, step], _PULLS[step]

    involved = np.array(sorted({*leaders.tolist(), *followers.tolist()}), np.intp)
    ahead, behind = involved.searchsorted(leaders), involved.searchsorted(followers)
    selection = scope.at(involved)
    # Saves outside any session belong together only if they came in one sitting.
    created, in_session = selection["created"], selection["session"][ahead] != NO_SESSION
    strengths *= in_session | (np.abs(created[ahead] - created[behind]) <= _SITTING_SECONDS)
    vectors = selection.vectors()
    strengths *= _kinship(vectors.take(ahead, axis=0), vectors.take(behind, axis=0))
    return Pulls(leaders, followers, strengths, involved)


def _kinship(leaders: Floats, followers: Floats) -> Floats:
    """From 0 to 1 for each pair: how far the order of saves says anything about their subjects."""
    cosines: Floats = np.vecdot(leaders, followers)
    if not (count := np.count_nonzero(cosines)):
        return np.ones_like(cosines)
    by_chance = float(leaders.sum(axis=0) @ followers.sum(axis=0)) / len(cosines) ** 2
    coherence = min(max((float(cosines.sum()) / count - by_chance) / _COHERENT, 0), 1)
    related = np.minimum(np.maximum(cosines / _RELATED, 0), 1)
    kinship: Floats = np.where(cosines == 0, 1, related) * coherence
    return kinship
