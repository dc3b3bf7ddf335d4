"""What distilling has spent on this machine, and what came of it. It holds no session's text."""

from __future__ import annotations

import time
from dataclasses import asdict, dataclass, field

from rembric_client import files
from rembric_client.payloads import as_list, as_object

DAYS_KEPT = 30


@dataclass
class Run:
    """It is recorded before it starts, so that one that crashes counts against the cap too."""

    project: str
    session: str
    program: str
    at: float = field(default_factory=time.time)
    tokens: int = 0
    dollars: float = 0
    live: int = 0
    proposed: int = 0
    dropped: int = 0
    finished: bool = False
    failure: str = ""

    @property
    def outcome(self) -> str:
        if not self.finished:
            return self.failure or "not finished"
        return f"{self.live} kept, {self.proposed} for the inbox, {self.dropped} dropped"


def runs() -> list[Run]:
    """Oldest first."""
    records = map(as_object, as_list(files.read_record(_path()).get("runs")))
    names = Run.__annotations__
    known = (Run(**{name: each[name] for name in names if name in each}) for each in records)
    return [run for run in known if run.at > time.time() - DAYS_KEPT * 86_400]


def today() -> list[Run]:
    return [run for run in runs() if time.localtime(run.at)[:3] >= time.localtime()[:3]]


def record(run: Run) -> None:
    """Call it while holding the distiller's lock."""
    others = [each for each in runs() if (each.at, each.session) != (run.at, run.session)]
    files.write_record(_path(), {"runs": [asdict(each) for each in (*others, run)]}, durable=True)


def spent(these: list[Run]) -> str:
    tokens, dollars = sum(run.tokens for run in these), sum(run.dollars for run in these)
    return f"about {tokens:,} tokens" + (f" (${dollars:.2f} at list prices)" if dollars else "")


def reading(cap: int) -> str:
    these = today()
    return f"Today {len(these)} of at most {cap} sessions, {spent(these)}."


def _path() -> str:
    return files.home("distillation.json")
