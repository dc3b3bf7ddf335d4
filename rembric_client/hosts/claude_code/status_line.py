"""The line under Claude Code's prompt. It reads this machine's files, and makes no request."""

from __future__ import annotations

import sys

from rembric_client import spool, state
from rembric_client.capture.events import session_id
from rembric_client.payloads import as_text, parse_object


def run(own: str = "") -> int:
    """`own` is the command of the user's own status line, which is shown first."""
    event, lines = sys.stdin.buffer.read(), []
    if own:
        import subprocess

        from rembric_client.setup.shells import Posix

        done = subprocess.run(Posix().command(own), input=event, stdout=subprocess.PIPE)
        lines += done.stdout.splitlines()
    session = state.State(session_id(as_text(parse_object(event).get("session_id"))))
    lines.append(f"rembric: {' · '.join(_facts(session))}".encode())
    sys.stdout.buffer.write(b"\n".join(lines) + b"\n")
    return 0


def _facts(session: state.State) -> list[str]:
    project, trouble = session.text("project"), session.text("trouble").replace("_", " ")
    if not project:
        return [trouble or "no project yet"]
    shown = sum(mark.startswith("m:") for mark in session.items("seen:"))
    facts = [project, trouble or f"{shown} recalled"]
    return [*facts, f"{len(spool.waiting())} unsent"] if trouble else facts
