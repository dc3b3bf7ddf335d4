"""Wall-clock times, in milliseconds."""

import statistics
import time
from collections.abc import Callable, Iterable, Mapping
from typing import TypeVar

T = TypeVar("T")


class Times(list[float]):
    @property
    def median(self) -> float:
        return statistics.median(self)

    @property
    def p95(self) -> float:
        return statistics.quantiles(self, n=20, method="inclusive")[-1]


def time_once(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return (time.perf_counter() - start) * 1000


def time_in_turns(
    actions: Mapping[str, Callable[[T], object]], inputs: Iterable[T], *, warm_up: int = 5
) -> dict[str, Times]:
    """Gives each input to every action in turn, so that a busy moment slows them all alike."""
    times = {name: Times() for name in actions}
    for number, value in enumerate(inputs):
        for name, action in actions.items():
            start = time.perf_counter()
            action(value)
            if number >= warm_up:
                times[name].append((time.perf_counter() - start) * 1000)
    return times
