"""`python -m benchmarks.real.fit` fits recall's gate on the real sessions, and writes its weights.

It then plays each repository again, with weights fitted on the others.
"""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks.harness.options import CHECKOUT, Options, argument_parser
from benchmarks.real import Result, player_for, tables_of
from benchmarks.real.sessions import repositories

WEIGHTS = CHECKOUT / "sessions_app/recall/gate.json"
_PENALTY = 3  # On the square of each weight, with the signals scaled to a deviation of 1.
_HELPS = 2  # The weight of a turn that clearly helps, beside one that is only on the subject.
_STEPS = 12


def main() -> None:
    arguments = argument_parser("python -m benchmarks.real.fit").parse_args()
    options = Options(arguments.data.resolve())
    chosen = repositories(options)
    with player_for(options, chosen) as measure:
        results = [measure(repository, explain=True) for repository in chosen]
    WEIGHTS.write_text(json.dumps(fit(results), indent=2) + "\n")
    print(f"Wrote {WEIGHTS.relative_to(CHECKOUT)}.\n")
    with player_for(options, chosen) as measure:
        left_out = [
            measure(result.repository, gate=fit([each for each in results if each is not result]))
            for result in results
        ]
    print(*tables_of(left_out, "Left out of the fit"), sep="\n")


def fit(results: list[Result]) -> dict[str, Any]:
    """A logistic regression, by Newton's method."""
    signals, is_right, worth = zip(
        *(row for each in results for row in _examples(each)), strict=True
    )
    table = np.array([list(each.values()) for each in signals])
    centre, spread = table.mean(axis=0), table.std(axis=0) + 1e-9
    scaled = np.column_stack([(table - centre) / spread, np.ones(len(table))])
    penalty = np.diag([_PENALTY] * table.shape[1] + [0])
    weights = np.zeros(scaled.shape[1])
    for _ in range(_STEPS):
        chances = 1 / (1 + np.exp(-scaled @ weights))
        slope = scaled.T @ (np.array(worth) * (chances - is_right)) + penalty @ weights
        curvature = (scaled.T * (np.array(worth) * chances * (1 - chances))) @ scaled + penalty
        weights -= np.linalg.solve(curvature, slope)
    plain = weights[:-1] / spread
    return {
        "bias": round(float(weights[-1] - plain @ centre), 2),
        "weights": dict(zip(signals[0], plain.round(2).tolist(), strict=True)),
    }


def _examples(result: Result) -> Iterator[tuple[dict[str, float], bool, int]]:
    """A candidate is right if its turn is graded so, or if the prompt needs it."""
    prompts, needs = result.repository.labelled("prompt"), result.repository.labelled("need")
    for place, reply in result.played.replies.items():
        label, need = prompts.get(place), needs.get(place)
        for candidate in reply.get("candidates", ()):
            turns = set(result.credits.turns_by_id.get(candidate["id"], ()))
            if not (candidate["signals"] and turns):
                continue
            if label:
                grades = [grade for *turn, grade in label["graded"] if tuple(turn) in turns]
                grade = 0 if label["kind"] in ("chore", "filler") else max(grades, default=0)
                yield candidate["signals"], grade > 0, _HELPS if grade == 2 else 1
            if need and not turns.isdisjoint(map(tuple, need["sources"])):
                yield candidate["signals"], True, _HELPS


if __name__ == "__main__":
    main()
