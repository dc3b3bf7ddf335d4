"""Puts right the times of a client whose clock is wrong. History and the briefing rely on them."""

from collections.abc import Sequence

from memories import clock
from sessions_app.capture.shapes import LATEST_MILLISECOND, Envelope, to_milliseconds

_TOLERATED = 15 * 60_000  # Milliseconds.


def correct(envelopes: Sequence[Envelope], sent_at: object) -> None:
    """`sent_at` is what the client's clock said when it sent them, if it tells."""
    now = to_milliseconds(clock.now())
    live = [each for each in envelopes if not each.backfill]
    if type(sent_at) is int and 0 <= sent_at <= LATEST_MILLISECOND:
        lag = now - sent_at
        # An event that is later than its sending dates from before the clock went wrong.
        _shift([each for each in live if each.at <= sent_at and abs(lag) > _TOLERATED], lag)
    if ahead := [each for each in live if each.at > now + _TOLERATED]:
        _shift(ahead, now - max(each.at for each in ahead))


def _shift(envelopes: Sequence[Envelope], milliseconds: int) -> None:
    for envelope in envelopes:
        envelope.at = max(0, envelope.at + milliseconds)
