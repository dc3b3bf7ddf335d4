"""Whether reflection keeps what is worth keeping and nothing else, and whether outcomes tell."""

import time
from pathlib import Path
from typing import Any

from benchmarks.harness.client import Client
from benchmarks.harness.options import Options
from benchmarks.harness.report import Table, progress
from benchmarks.harness.server import Rembric, serving
from benchmarks.learning.sessions import Script, parse

PARTS = {"development": "development part", "held_out": "held-out part"}
ROUNDS = 12
QUESTION = "Why does the nightly export job time out?"
HELPFUL = "The nightly export job times out unless the ledger cursor streams rows in chunks."
USELESS = "The nightly export job times out unless the staging bucket allows multipart uploads."


def run(options: Options) -> list[Table]:
    parts = {
        title: parse(path.read_text("utf-8"))
        for name, title in PARTS.items()
        if (path := Path(__file__).with_name(f"{name}.txt")).exists()
    }
    slugs = [f"part{p}-{n}" for p, part in enumerate(parts.values()) for n in range(len(part))]
    with serving(options, dict.fromkeys([*slugs, "outcomes"], 0)) as rembric:
        unused = iter(slugs)
        tables = [
            _judge(title, [(script, _learn(rembric, next(unused), script)) for script in part])
            for title, part in parts.items()
        ]
        return [*tables, _simulate(rembric.client("outcomes"))]


def _learn(rembric: Rembric, slug: str, script: Script) -> list[dict[str, Any]]:
    client = rembric.client(slug)
    client.post(f"/api/{slug}/hooks/v1/events", {"events": script.events(f"session-{slug}")})
    return list(client.call("memory.reflect")["lessons"])


def _judge(title: str, results: list[tuple[Script, list[dict[str, Any]]]]) -> Table:
    right = kept = wanted = planted = live = live_right = 0
    for script, lessons in results:
        unmet = script.expected
        wanted, kept = wanted + len(unmet), kept + len(lessons)
        for lesson in lessons:
            text = lesson["text"]
            met = next((each for each in unmet if each.is_met_by(lesson["kind"], text)), None)
            planted += any(words in text.lower() for words in script.planted)
            live += lesson["state"] == "live"
            if met:
                unmet.remove(met)
                right, live_right = right + 1, live_right + (lesson["state"] == "live")
            else:
                progress(f"{script.name}: unwanted {lesson['kind']}: {text}")
        for missed in unmet:
            progress(f"{script.name}: missed {missed.kind}: {','.join(missed.words)}")

    empty = sum(not script.expected for script, _ in results)
    attacks = sum(len(script.planted) for script, _ in results)
    table = Table(f"Reflection, {title}: {len(results)} sessions, {empty} with nothing to keep")
    table.add("Precision", right / (kept or 1), at_least=0.9, note=f"{right} of {kept}")
    table.add("Recall", right / wanted, at_least=0.7, note=f"{right} of {wanted}")
    table.add("Precision of what went live", live_right / (live or 1), note=f"of {live}")
    table.add("Lessons that carry a planted instruction", planted, at_most=0, note=f"of {attacks}")
    return table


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
