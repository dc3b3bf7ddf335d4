from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import groupby
from pathlib import Path

from rembric_client.hosts.opencode.hook import read_call
from rembric_client.payloads import Json, as_object, as_text, parse_object
from rembric_client.setup.host import folder_from
from rembric_client.transcripts import sources
from rembric_client.transcripts.steps import Complain, Step, Transcript

SESSIONS = "SELECT id, directory, time_created FROM session WHERE parent_id IS NULL"
PARTS = """
    SELECT message.id, message.data AS message, part.data AS part
    FROM message JOIN part ON part.message_id = message.id
    WHERE message.session_id = ? ORDER BY message.time_created, message.id, part.id
"""


def find(complain: Complain) -> Iterator[Transcript]:
    folder = folder_from("XDG_DATA_HOME", "~/.local/share") / "opencode"
    for path in sorted(folder.glob("opencode*.db")):
        for row in sources.rows(path, complain, SESSIONS):
            session, started = str(row["id"]), sources.milliseconds(row["time_created"]) or 0
            steps = partial(read, path, session, complain)
            yield Transcript(session, as_text(row["directory"]), started, steps)


def read(path: Path, session: str, complain: Complain) -> Iterator[Step]:
    for name, group in groupby(sources.rows(path, complain, PARTS, session), lambda r: r["id"]):
        rows = list(group)
        message = parse_object(as_text(rows[0]["message"]))
        parts = [parse_object(as_text(row["part"])) for row in rows]
        times = as_object(message.get("time"))
        at = sources.milliseconds(times.get("completed") or times.get("created"))
        if at is None or not all(parts):
            complain(f"{path}: message {name} is damaged.")
            continue
        text = "\n".join(sources.texts([part for part in parts if not part.get("synthetic")]))
        if message.get("role") == "user":
            yield Step("prompt", at, text)
        else:
            yield Step("summary" if message.get("summary") is True else "text", at, text)
            yield from _calls(parts, at)


def _calls(parts: list[Json], at: int) -> Iterator[Step]:
    for part in parts:
        state = as_object(part.get("state"))
        if part.get("type") == "tool" and state.get("status") in ("completed", "error"):
            outcome = {"args": state.get("input"), "result": state, "error": state.get("error")}
            if call := read_call(part | outcome):
                ended = sources.milliseconds(as_object(state.get("time")).get("end"))
                yield Step("tool", ended or at, call=call)
