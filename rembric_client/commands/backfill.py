from __future__ import annotations

import argparse
import os
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence

from rembric_client import config, drainer, git, hosts, projects, server, updates
from rembric_client.backfill.commits import Commits, capture_is_off
from rembric_client.backfill.history import History
from rembric_client.console import shared
from rembric_client.errors import Trouble
from rembric_client.payloads import Json, as_object
from rembric_client.plurals import counted
from rembric_client.projects import Place
from rembric_client.server import Connection
from rembric_client.settings import Settings
from rembric_client.setup import terminal
from rembric_client.setup.terminal import printable
from rembric_client.text import one_line, snippet

COMPLAINTS_SHOWN = 20
COMMITS_SHOWN = 10
LEFT_OUT = {
    "duplicates": "that the server had",
    "bots": "by bots",
    "empty": "with no message",
    "dropped": "whose text was erased",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--send", action="store_true", help="send it (default: only preview)")
    what = parser.add_mutually_exclusive_group()
    what.add_argument(
        "--host",
        action="append",
        choices=hosts.WITH_TRANSCRIPTS,
        help="only this agent's sessions; may be repeated",
    )
    what.add_argument(
        "--commits", action="store_true", help="commit messages instead; new ones then follow"
    )
    parser.add_argument(
        "--since", type=shared.moment, default=0, metavar="WHEN", help="12h, 7d or an ISO date"
    )
    parser.add_argument("--off", action="store_true", help="with --commits: stop sending new ones")


def run(options: argparse.Namespace) -> int:
    if options.off and (options.send or not options.commits):
        raise Trouble("--off goes with --commits alone.")
    if not options.commits:
        chosen = options.host or hosts.WITH_TRANSCRIPTS
        return sessions(chosen, send=options.send, since=options.since)
    connection, place = shared.connection(), Place(os.getcwd())
    project = projects.resolve(place, config.load() | {"autoProjects": False}, connection)
    if options.off:
        updates.agree(place, project, updates.COMMITS, on=False)
        print(f"New commits no longer follow into {project}.")
    elif not place.root:
        raise Trouble(f"{place.directory} is not in a git repository.")
    else:
        commits(place, connection, project, send=options.send, since=options.since)
    return 0


def sessions(chosen: Sequence[str], *, send: bool, since: int = 0) -> int:
    drainer.drain(patience=5)  # What the hooks captured counts only once it has arrived.
    report = Report()
    try:
        for host in dict.fromkeys(chosen):
            _backfill(History(host, os.getcwd(), report.complain), report, send=send, since=since)
    except Trouble:
        if send and report.counts["session"]:
            print("It stopped part of the way. `rembric backfill --send` sends the rest.")
        raise
    print(report.summary(sent=send))
    return 1 if report.counts["rejected"] else 0


def commits(
    place: Place, connection: Connection, project: str, *, send: bool, since: int = 0
) -> None:
    flags = config.of_host(config.load(), connection.name).get("settings", {})
    if not (settings := Settings(flags, place.file)).capture:
        print("Capture is off here, so commits are left out.")
        return
    _require_capture(connection, project)
    found = Commits(place, connection, project, settings.deny)
    if send:
        progress = terminal.Progress("commits", found.total(since))
        try:
            found.send(since, progress=progress)
        except Trouble:
            if found.counts["stored"]:
                print("It stopped part of the way. `rembric backfill --commits --send` goes on.")
            raise
        finally:
            progress.clear()
        updates.agree(place, project, updates.COMMITS)
        print(f"Sent {counted(found.counts['stored'], 'new commit')} to {project}.")
    else:
        amount = 0
        for amount, commit in enumerate(found.read(since), 1):
            if amount <= COMMITS_SHOWN:
                print(_listed(commit["at"], commit["author"], commit["subject"]))
        command = "`rembric backfill --commits --send`"
        print(
            f"{command} would send {counted(amount, 'commit')} to {project}, which keeps each once."
        )
    left = [
        f"{found.counts[why]:,} {words}" for why, words in LEFT_OUT.items() if found.counts[why]
    ]
    print(f"Left out: {', '.join([*left, 'all merges'])}.")
    if git.is_shallow(place.root):
        print("This clone is shallow. `git fetch --unshallow` gets the older commits.")
    if send:
        print("New commits follow by themselves. `rembric backfill --commits --off` stops that.")


def _listed(at: int, who: str, text: str) -> str:
    day = time.strftime("%Y-%m-%d", time.localtime(at / 1000))
    return printable(f"{day}  {who}  {snippet(one_line(text), 60)}").rstrip()


class Report:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.project = ""
        self._complaints: set[str] = set()

    def complain(self, cause: str) -> None:
        if cause not in self._complaints:
            self._complaints.add(cause)
            if len(self._complaints) <= COMPLAINTS_SHOWN:
                print(f"rembric: left out: {printable(cause)}", file=sys.stderr)

    def listing(self, events: Iterator[Json]) -> Iterator[Json]:
        """Passes on one session's events, and then prints its line."""
        counts: Counter[str] = Counter()
        first, prompt = None, ""
        for event in events:
            yield event
            counts[event["kind"]] += 1
            first = first or event
            prompt = prompt or (event["data"]["text"] if event["kind"] == "prompt" else "")
        if first:
            self.counts.update(counts, session=1)
            size = counted(counts["prompt"], "prompt")
            print(_listed(first["at"], f"{first['agent']:<11}  {size:>11}", prompt))

    def summary(self, *, sent: bool) -> str:
        counts, lines = self.counts, []
        if counts["known"]:
            lines.append(f"Skipped {counted(counts['known'], 'turn')} that the server has had.")
        if len(self._complaints) > COMPLAINTS_SHOWN:
            lines.append(f"{len(self._complaints) - COMPLAINTS_SHOWN:,} more were left out.")
        if counts["rejected"]:
            lines.append(f"The server refused {counted(counts['rejected'], 'event')}.")
        amount = (
            f"{counted(counts['session'], 'session')}, with {counted(counts['prompt'], 'prompt')} "
            f"and {counted(counts['tool'], 'tool call')},"
        )
        if not counts["session"]:
            lines.append(f"Earlier sessions have nothing new for {self.project}.")
        elif sent:
            lines.append(f"Sent {amount} to {self.project}.")
        else:
            lines.append(f"`rembric backfill --send` would send {amount} to {self.project}.")
        return "\n".join(lines)


def _backfill(history: History, report: Report, *, send: bool, since: int) -> None:
    report.project = history.project
    if not history.settings(history.here).capture:
        print(f"Capture is off here for {history.host}, so its sessions are left out.")
        return
    if transcripts := history.transcripts():
        _require_capture(history.connection, history.project)
    for transcript in transcripts:
        events = report.listing(history.missing_events(transcript, since))
        for batch in drainer.in_batches(events):
            if send:
                _send(history, batch, report)
    report.counts["known"] += history.known_turns


def _require_capture(connection: Connection, project: str) -> None:
    status = connection.get(server.hook_path(project, "status"))
    if as_object(status.get("policy")).get("capture") is False:
        raise capture_is_off(project)


def _send(history: History, batch: list[Json], report: Report) -> None:
    results = drainer.deliver(history.connection, history.project, batch)
    for event, result in zip(batch, results):
        if result["status"] in ("rejected", "dropped"):
            cause = result.get("message") or "it was deleted, or capture is off."
            report.complain(f"of session {event['session']}: {cause}")
            report.counts["rejected"] += 1
