"""Real people's sessions, played into a real server. The data's README defines the scores."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from benchmarks.harness.client import Client
from benchmarks.harness.options import Options
from benchmarks.harness.report import Table, progress
from benchmarks.harness.server import serving
from benchmarks.real import scores, use
from benchmarks.real.database import Database
from benchmarks.real.player import Played, play
from benchmarks.real.scores import Credits, Scores
from benchmarks.real.sessions import Repository, repositories

_BLOCKS_READ = 100
_CONTEXT = 1_000

# For each score: its name, what it is multiplied by, its unit, and its lower and upper target.
_SHOWN: dict[str, tuple[str, int, str, float | None, float | None]] = {
    "questions": ("Questions answered", 1, "", 0.80, None),
    "needs": ("Needs met", 1, "", 0.60, None),
    "subject": ("Matches on the subject", 1, "", 0.60, None),
    "chores": ("Chores with matches", 100, "%", None, 5),
    "machine": ("Machine prompts with matches", 100, "%", None, 1),
    "tokens": ("Tokens a prompt", 1, "", None, 70),
    "typed": ("Typed prompts with matches", 100, "%", None, None),
}


@dataclass(frozen=True)
class Result:
    repository: Repository
    played: Played
    credits: Credits
    scores: Scores


def run(options: Options) -> list[Table]:
    chosen = repositories(options)
    with player_for(options, chosen) as measure:
        results = [measure(repository) for repository in chosen]
    _dump_blocks(options, results)
    return [*tables_of(results, "Real sessions"), use.measure(chosen)]


@contextmanager
def player_for(options: Options, chosen: list[Repository], **settings: object) -> Iterator[Any]:
    """Yields a function that plays one of these repositories, and scores it."""
    with serving(options, dict.fromkeys((each.name for each in chosen), 0), **settings) as rembric:
        database = Database(rembric.server.data_dir / "rembric.sqlite3")

        def measure(repository: Repository, **asked: Any) -> Result:
            progress(f"playing the {len(repository.sessions)} sessions of {repository.name}")
            client = rembric.client(repository.name)
            played = play(repository, client.post, database.settle, **asked)
            credits = Credits(repository, database.turns_by_id())
            answered = scores.score_questions(repository, lambda text: _ask(client, text))
            total = answered + scores.score_blocks(repository, played, credits)
            return Result(repository, played, credits, total)

        yield measure


def tables_of(results: list[Result], title: str) -> list[Table]:
    total = sum((each.scores for each in results), Scores())
    parts = [_table(f"{title}: {each.repository.name}", each.scores) for each in results]
    return [*parts, _table(f"{title}: all", total, judged=True)]


def _dump_blocks(options: Options, results: list[Result]) -> None:
    """A sample of the blocks with matches at typed prompts, for a reader to judge."""
    rows = []
    for result in results:
        turns = result.repository.turns
        for (session, number), reply in result.played.replies.items():
            turn, before = turns[session, number], turns.get((session, number - 1), {})
            entries = result.credits.entries(reply["block"], (session, number))
            if (matches := [e.text for e in entries if e.is_match]) and turn["origin"] == "typed":
                said = {"previous": before.get("reply", ""), **turn}
                context = {key: said[key][:_CONTEXT] for key in ("previous", "prompt", "reply")}
                rows.append({"repository": result.repository.name, **context, "matches": matches})
    options.write_dump("blocks", random.Random(0).sample(rows, min(len(rows), _BLOCKS_READ)))


def _ask(client: Client, question: str) -> str:
    return client.call_for_text("memory.search_history", query=question)


def _table(title: str, found: Scores, *, judged: bool = False) -> Table:
    table = Table(title)
    for key, (name, factor, unit, least, most) in _SHOWN.items():
        if count := found.totals[key]:
            least, most = (least, most) if judged else (None, None)
            value, note = factor * found[key], f"of {count:,}"
            table.add(name, value, unit, at_least=least, at_most=most, note=note)
    return table
