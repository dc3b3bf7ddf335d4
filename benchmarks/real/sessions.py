"""Reads the real sessions and their labels, which are not part of the project."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.harness.options import Options

Json = dict[str, Any]
Place = tuple[str, int]  # A session, and the number of a turn in it.


@dataclass(frozen=True)
class Repository:
    name: str
    sessions: list[Json]
    labels: list[Json]

    def labelled(self, label: str) -> dict[Place, Json]:
        return {(e["session"], e["turn"]): e for e in self.labels if e["label"] == label}

    @property
    def questions(self) -> list[Json]:
        return [each for each in self.labels if each["label"] == "question"]

    @property
    def turns(self) -> dict[Place, Json]:
        return {
            (session["session"], number): turn
            for session in self.sessions
            for number, turn in enumerate(session["turns"])
        }


def repositories(options: Options) -> list[Repository]:
    folders = sorted(path.parent for path in options.data.glob("sessions/*/sessions.jsonl"))
    if not folders:
        raise SystemExit(f"{options.data / 'sessions'} is missing. Name its folder with --data.")
    found = [
        Repository(folder.name, _lines(folder / "sessions.jsonl"), _lines(folder / "labels.jsonl"))
        for folder in folders
    ]
    return [min(found, key=lambda each: len(each.sessions))] if options.quick else found


def _lines(path: Path) -> list[Json]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]
