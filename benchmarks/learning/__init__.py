"""What is learned from real sessions with no language model, and whether outcomes tell."""

import time
from typing import Any

from benchmarks.harness.client import Client
from benchmarks.harness.options import Options
from benchmarks.harness.report import Table, progress
from benchmarks.harness.server import serving
from benchmarks.real.database import Database
from benchmarks.real.player import play
from benchmarks.real.sessions import Json, Place, Repository, repositories

ROUNDS = 12
QUESTION = "Why does the nightly export job time out?"
HELPFUL = "The nightly export job times out unless the ledger cursor streams rows in chunks."
USELESS = "The nightly export job times out unless the staging bucket allows multipart uploads."


def run(options: Options) -> list[Table]:
    chosen = repositories(options)
    failures: list[Json] = []
    typed: list[bool] = []
    labelled: list[bool] = []
    slugs = [*(each.name for each in chosen), "outcomes"]
    with serving(options, dict.fromkeys(slugs, 0)) as rembric:
        database = Database(rembric.server.data_dir / "rembric.sqlite3")
        for repository in chosen:
            progress(f"playing the {len(repository.sessions)} sessions of {repository.name}")
            played = play(repository, rembric.client(repository.name).post, database.settle)
            failures += [_failure(repository, *each) for each in played.failures]
            asked = {place: _asks_to_save(reply) for place, reply in played.replies.items()}
            turns = repository.turns.items()
            typed += [asked[place] for place, turn in turns if turn["origin"] == "typed"]
            labelled += [asked.get(place, False) for place in _worth_saving(repository)]
        lessons = rembric.beside("benchmarks.learning.lessons.listed")
        outcomes = _simulate(rembric.client("outcomes"))

    live = [lesson for lesson in lessons if lesson["state"] == "live"]
    answered = [failure for failure in failures if failure["block"]]
    options.write_dump("live-lessons", live)
    options.write_dump("waiting-lessons", [lesson for lesson in lessons if lesson not in live])
    options.write_dump("blocks-after-failures", answered)
    table = Table(f"Learning with no model, from the real sessions of {len(chosen)} repositories")
    table.add("Lessons that go live", len(live), at_least=20)
    table.add("Lessons that wait in the inbox", len(lessons) - len(live))
    table.add("Failed tool calls that get a block", len(answered), note=f"of {len(failures)}")
    _add_share(
        table, "Rules and corrections at which the agent is asked to save", labelled, at_least=0.5
    )
    _add_share(table, "Typed prompts at which it is asked or reminded", typed, at_most=0.15)
    return [table, outcomes]


def _failure(repository: Repository, place: Place, call: Json, block: str) -> Json:
    where = {"repository": repository.name, "session": place[0], "turn": place[1]}
    return where | {"input": call["input"], "output": call["output"], "block": block}


def _asks_to_save(reply: Json) -> bool:
    """No entry of a block can open as that line does."""
    return any(line.startswith("rembric: ") for line in reply["block"].splitlines())


def _worth_saving(repository: Repository) -> set[Place]:
    labels = (each for each in repository.questions if each["kind"] in ("rule", "correction"))
    return {(label["session"], label["turn"]) for label in labels}


def _add_share(table: Table, measure: str, cases: list[bool], **target: Any) -> None:
    table.add(
        measure, sum(cases) / (len(cases) or 1), note=f"{sum(cases)} of {len(cases)}", **target
    )


def _simulate(client: Client) -> Table:
    """The memory that starts second is the one that the scripted agent uses."""
    texts = {
        client.call("memory.save", type="procedural", title=text, content=text)["id"]: text
        for text in (HELPFUL, USELESS)
    }

    def order() -> list[str]:
        return [row["id"] for row in client.call("memory.search", query=QUESTION)["memories"]]

    useless, helpful = order()
    overtook = dropped = ROUNDS + 1
    for number in range(1, ROUNDS + 1):
        if useless not in _play_turn(client, number, texts[helpful]):
            dropped = min(dropped, number - 1)
        if order()[0] == helpful:
            overtook = min(overtook, number)
    table = Table("Outcomes: two memories that match a prompt alike, of which the agent uses one")
    table.add("Turns until the helpful one ranks first", overtook, at_most=ROUNDS)
    table.add("Turns until the other is no longer injected", dropped, at_most=ROUNDS)
    return table


def _play_turn(client: Client, number: int, reply: str) -> str:
    envelope = {"session": "simulation", "agent": "codex", "turn": f"t{number}"}
    asked = envelope | {"moment": "prompt", "text": QUESTION}
    recalled = client.post("/api/outcomes/hooks/v1/recall", asked)
    data = {
        "prompt": {"text": QUESTION},
        "recall": {"moment": "prompt", "block": recalled["block"], "receipt": recalled["receipt"]},
        "reply": {"text": f"{reply} I have changed that."},
    }
    at = int(time.time() * 1000)
    events = [
        envelope | {"id": f"{number}:{kind}", "kind": kind, "at": at + n, "data": fields}
        for n, (kind, fields) in enumerate(data.items())
    ]
    client.post("/api/outcomes/hooks/v1/events", {"events": events})
    client.call("memory.reflect")
    return str(recalled["block"])
