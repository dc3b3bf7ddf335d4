"""What is kept when a language model reads the distiller's prompts for real sessions.

The first run writes the prompts to `--dump FOLDER`. Once a model's answer to each `NAME.txt`
lies beside it as `NAME.answer`, the second run passes those through the server's checks.
"""

import hashlib
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks.harness.client import Client, ToolFailed
from benchmarks.harness.options import Options
from benchmarks.harness.report import Table, progress
from benchmarks.harness.server import serving
from benchmarks.real.database import Database
from benchmarks.real.player import play
from benchmarks.real.sessions import Json, Repository, repositories
from rembric_client.distillation.runners import whole_prompt

REVISED_ON = 50  # The prompt and the checks were revised on the first ones, which so come last.


@dataclass(frozen=True)
class Reading:
    """`sample` holds one session, and its labelled knowledge."""

    sample: Repository
    material: str
    kept: list[Json]
    dropped: list[Json]

    @property
    def texts(self) -> list[str]:
        return [f"{each['title']}\n{each['text']}" for each in self.kept]


def run(options: Options) -> list[Table]:
    if (folder := options.dump) is None:
        progress("distillation needs a language model: see --dump")
        return []
    folder.mkdir(parents=True, exist_ok=True)
    samples = _samples(options)
    with serving(options, {sample.name: 0 for sample in samples}) as rembric:
        database = Database(rembric.server.data_dir / "rembric.sqlite3")
        readings = [_read(each, rembric.client(each.name), database, folder) for each in samples]
    answered = [each for each in readings if each]
    if len(answered) < len(samples):
        progress(f"{len(samples) - len(answered)} prompts in {folder} have no NAME.answer yet")
        return []
    (folder / "kept.md").write_text("".join(map(_for_a_judge, answered)), encoding="utf-8")
    progress(f"whether each is worth keeping is for a reader of {folder / 'kept.md'}")
    return [_scores(answered)]


def _samples(options: Options) -> list[Repository]:
    """Each has a project of its own, so that no prompt depends on another's answer."""
    found = [
        replace(repository, sessions=[session], labels=labels)
        for repository in repositories(replace(options, quick=False))
        for session in repository.sessions
        if (labels := [q for q in repository.questions if q["session"] == session["session"]])
    ]
    found.sort(key=lambda each: hashlib.sha256(each.sessions[0]["session"].encode()).digest())
    found = found[REVISED_ON:] + found[:REVISED_ON]
    chosen = enumerate(found[: options.size(25, quick=3)], 1)
    return [replace(each, name=f"{number:02}-{each.name}") for number, each in chosen]


def _read(sample: Repository, client: Client, database: Database, folder: Path) -> Reading | None:
    play(sample, client.post, database.settle)
    job = client.post(f"/api/{sample.name}/distillations", {})["job"]
    prompt, answer = folder / f"{sample.name}.txt", folder / f"{sample.name}.answer"
    if not answer.exists():
        prompt.write_bytes(whole_prompt(job).encode())
        return None
    if prompt.read_bytes() != whole_prompt(job).encode():
        progress(f"{prompt.name} is no longer quite the prompt that the server writes")
    route = f"/api/{sample.name}/sessions/{job['session']}/distillation"
    try:
        reply = client.post(route, {"answer": answer.read_text("utf-8"), "model": "reader"})
    except ToolFailed as refusal:
        progress(f"{answer.name} counts as empty: {refusal}")
        return Reading(sample, job["material"], [], [])
    return Reading(sample, job["material"], reply["kept"], reply["dropped"])


def _scores(readings: list[Reading]) -> Table:
    labels = [(each, label["words"]) for each in readings for label in each.sample.questions]
    table = Table(f"A model's reading of {len(readings)} real sessions")

    def share(measure: str, hits: list[bool], at_least: float | None = None) -> None:
        note = f"{sum(hits)} of {len(hits)}"
        table.add(measure, sum(hits) / len(hits), at_least=at_least, note=note)

    in_prompt = [_holds(each.material, words) for each, words in labels]
    in_any = [_holds("\n".join(each.texts), words) for each, words in labels]
    in_one = [any(_holds(text, words) for text in each.texts) for each, words in labels]
    share("Labelled knowledge whose words are in the prompt", in_prompt)
    share("Whose words are in what was kept of its session", in_any, at_least=0.6)
    share("Whose words are all in one memory", in_one)
    kept = [memory for each in readings for memory in each.kept]
    table.add("Memories kept", len(kept), note=f"{sum(each['live'] for each in kept)} live")
    reasons = [item["reason"] for each in readings for item in each.dropped]
    for reason in sorted(set(reasons)):
        table.add(f"Dropped: {reason}", reasons.count(reason))
    return table


def _holds(text: str, words: list[str]) -> bool:
    return all(word.casefold() in text.casefold() for word in words)


def _for_a_judge(reading: Reading) -> str:
    lines = (
        f"{number}. [{each['kind']}, {'live' if each['live'] else 'proposed'}] "
        f"**{each['title']}** {each['text']}\n"
        for number, each in enumerate(reading.kept, 1)
    )
    return f"## {reading.sample.name}\n\n{''.join(lines)}\n"
