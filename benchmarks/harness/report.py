"""Results as Markdown tables, each figure beside its target."""

import sys
from dataclasses import dataclass, field


@dataclass
class Table:
    title: str
    rows: list[tuple[str, str, str]] = field(default_factory=list)
    missed: int = 0

    def add(
        self,
        measure: str,
        value: float,
        unit: str = "",
        *,
        at_least: float | None = None,
        at_most: float | None = None,
        note: str = "",
    ) -> None:
        target = ""
        if at_least is not None:
            target = self._judge(f"at least {at_least:g} {unit}", value >= at_least)
        elif at_most is not None:
            target = self._judge(f"at most {at_most:g} {unit}", value <= at_most)
        figure = f"{_figure(value)} {unit}".strip()
        self.rows.append((measure, f"{figure} ({note})" if note else figure, target))

    def ratio(
        self,
        measure: str,
        ours: float,
        base: float,
        unit: str = "ms",
        *,
        at_least: float | None = None,
        at_most: float | None = None,
    ) -> None:
        note = f"{_figure(ours)} against {_figure(base)} {unit}"
        self.add(measure, ours / base, "times", at_least=at_least, at_most=at_most, note=note)

    def _judge(self, target: str, is_met: bool) -> str:
        self.missed += not is_met
        return target.strip() + ("" if is_met else ": **missed**")

    def __str__(self) -> str:
        rows = [("Measure", "Result", "Target"), ("---", "---", "---"), *self.rows]
        return f"### {self.title}\n\n" + "".join(f"| {' | '.join(row)} |\n" for row in rows)


def progress(message: str) -> None:
    print(f"... {message}", file=sys.stderr, flush=True)


def _figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
