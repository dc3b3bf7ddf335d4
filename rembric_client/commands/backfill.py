from __future__ import annotations

import argparse
import os
import sys
import time
from collections import Counter
from collections.abc import Iterator

from rembric_client import drainer, hosts, server
from rembric_client.backfill.history import History
from rembric_client.commands import shared
from rembric_client.errors import Trouble
from rembric_client.payloads import Json, as_object
from rembric_client.setup.terminal import printable
from rembric_client.text import one_line, snippet

COMPLAINTS_SHOWN = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--send", action="store_true", help="send it (default: only preview)")
    parser.add_argument(
        "--host",
        action="append",
        choices=hosts.WITH_TRANSCRIPTS,
        help="only this agent's sessions; may be repeated",
    )
    parser.add_argument(
        "--since", type=shared.moment, default=0, metavar="WHEN", help="12h, 7d or an ISO date"
    )


def run(options: argparse.Namespace) -> int:
    drainer.drain(patience=5)  # What the hooks captured counts only once it has arrived.
    report = Report()
    try:
        for host in dict.fromkeys(options.host or hosts.WITH_TRANSCRIPTS):
            _backfill(History(host, os.getcwd(), report.complain), options, report)
    except Trouble:
        if options.send and report.counts["session"]:
            print("It stopped part of the way. Run it again for the rest.")
        raise
    print(report.summary(sent=options.send))
    return 1 if report.counts["rejected"] else 0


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
            day = time.strftime("%Y-%m-%d", time.localtime(first["at"] / 1000))
            size, title = _count(counts["prompt"], "prompt"), snippet(one_line(prompt), 60)
            print(printable(f"{day}  {first['agent']:<11}  {size:>11}  {title}").rstrip())

    def summary(self, *, sent: bool) -> str:
        counts, lines = self.counts, []
        if counts["known"]:
            lines.append(f"Skipped {_count(counts['known'], 'turn')} that the server has had.")
        if len(self._complaints) > COMPLAINTS_SHOWN:
            lines.append(f"{len(self._complaints) - COMPLAINTS_SHOWN:,} more were left out.")
        if counts["rejected"]:
            lines.append(f"The server refused {_count(counts['rejected'], 'event')}.")
        amount = (
            f"{_count(counts['session'], 'session')}, with {_count(counts['prompt'], 'prompt')} "
            f"and {_count(counts['tool'], 'tool call')},"
        )
        if not counts["session"]:
            lines.append(f"There is nothing new for {self.project}.")
        elif sent:
            lines.append(f"Sent {amount} to {self.project}.")
        else:
            lines.append(f"`rembric backfill --send` would send {amount} to {self.project}.")
        return "\n".join(lines)


def _backfill(history: History, options: argparse.Namespace, report: Report) -> None:
    report.project = history.project
    if not history.settings(history.here).capture:
        print(f"Capture is off here for {history.host}, so its sessions are left out.")
        return
    if transcripts := history.transcripts():
        _require_capture(history)
    for transcript in transcripts:
        events = report.listing(history.missing_events(transcript, options.since))
        for batch in drainer.in_batches(events):
            if options.send:
                _send(history, batch, report)
    report.counts["known"] += history.known_turns


def _require_capture(history: History) -> None:
    status = history.connection.get(server.hook_path(history.project, "status"))
    if as_object(status.get("policy")).get("capture") is False:
        fix = "An administrator can turn it on, on the project's page in admin."
        raise Trouble(f"Capture is off for {history.project}.", fix=fix)


def _send(history: History, batch: list[Json], report: Report) -> None:
    results = drainer.deliver(history.connection, history.project, batch)
    for event, result in zip(batch, results):
        if result["status"] in ("rejected", "dropped"):
            cause = result.get("message") or "it was deleted, or capture is off."
            report.complain(f"of session {event['session']}: {cause}")
            report.counts["rejected"] += 1


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
