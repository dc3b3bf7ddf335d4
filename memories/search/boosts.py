"""What a memory's standing adds to its match, as a share of that match."""

from datetime import datetime

import numpy as np

from memories.search.columns import Floats
from memories.search.records import STATUS_CODES
from memories.search.scope import Selection

# Together the gains stay under an eighth, so they settle close calls and nothing else.
_RECENT = 0.03
_CONFIRMED = 0.04
_USEFUL = 0.05
_OVERDUE = -0.1
_REFUTED = -0.35
_SUPERSEDED = -0.2

_HALF_LIFE_DAYS = 60
_ENOUGH_CONFIRMATIONS = 3
_DAY = 86_400


def standing(rows: Selection, now: datetime) -> Floats:
    # Whole days, so that the order does not drift between one page and the next.
    age = np.maximum(now.timestamp() // _DAY - np.floor(rows["occurred"] / _DAY), 0)
    confirmed = np.minimum(rows["confirmations"], _ENOUGH_CONFIRMATIONS) / _ENOUGH_CONFIRMATIONS
    share: Floats = _RECENT * np.exp2(-age / _HALF_LIFE_DAYS) + _CONFIRMED * confirmed
    share += _USEFUL * rows["usefulness"]
    # A memory in doubt keeps none of its gains.
    for in_doubt, loss in (
        (rows["review_after"] <= now.timestamp(), _OVERDUE),
        (rows["status"] == STATUS_CODES["superseded"], _SUPERSEDED),
        (rows["refuted"], _REFUTED),
    ):
        share[in_doubt] = loss
    return share
