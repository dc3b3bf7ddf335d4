"""The checks of `rembric doctor`, cheapest first: files, then the server, then the spool."""

from __future__ import annotations

import time
from collections.abc import Iterator
from dataclasses import dataclass

from rembric_client import (
    __version__,
    config,
    drainer,
    files,
    git,
    hosts,
    limits,
    projects,
    server,
    spool,
)
from rembric_client import state as states
from rembric_client.distillation import choice, meter
from rembric_client.errors import Trouble
from rembric_client.payloads import Json, as_object
from rembric_client.server import Connection
from rembric_client.settings import Settings
from rembric_client.setup import edits, releases
from rembric_client.setup.host import PERMISSION

SERVER_SECONDS = 5
# An agent may work this long on one step, during which no hook runs.
SILENCE_SECONDS = 3600


@dataclass
class Finding:
    state: str
    subject: str
    detail: str
    fix: str = ""

    @classmethod
    def of(cls, subject: str, trouble: Trouble) -> Finding:
        return cls(trouble.state, subject, trouble.cause, trouble.fix)


class Checkup:
    def __init__(self, directory: str, names: list[str]) -> None:
        self.place, self.names = projects.Place(directory), names
        self.stored: Json = {}

    def findings(self) -> Iterator[Finding]:
        try:
            self.stored = config.load()
            fallback = server.for_terminal(self.stored)
        except Trouble as trouble:
            yield Finding.of("client", trouble)
            return
        names = self.names or [name for name in hosts.NAMES if name in self.stored["hosts"]]
        for problem in Settings({}, self.place.file).problems:
            yield Finding("bad_setting", "settings", problem)
        if refusal := git.refusal(self.place.root):
            yield Finding.of("checkout", refusal)
        for name in names:
            yield from self._host(name)
        yield from self._distiller(names)
        connections = [server.for_host(self.stored, name) for name in names] or [fallback]
        working = {}
        for connection in connections:
            finding = self._server(connection)
            yield finding
            if finding.state in ("ok", "client_out_of_date"):
                working[connection.url] = connection
        for connection in working.values():
            yield from self._project(connection)
        yield from self._spool(can_send=bool(working))

    def _host(self, name: str) -> Iterator[Finding]:
        host, fix = hosts.setup(name), f"Run `rembric connect {name}`."
        if name not in self.stored["hosts"] or not releases.current():
            yield Finding("not_configured", name, "It is not connected.", fix)
            return
        try:
            changes = edits.plan(host.edits())
            missing = dict.fromkeys(summary for change in changes for summary in change.summaries)
            missing.pop(PERMISSION, None)  # The user may prefer to be asked.
            problems = [] if missing else list(host.problems())
        except Trouble as trouble:
            yield Finding("not_configured", name, trouble.cause, trouble.fix)
            return
        if missing:
            detail = f"Missing or out of date: {', '.join(missing)}."
            yield Finding("not_configured", name, detail, fix)
            return
        try:
            host.try_hook()
        except Trouble as trouble:
            problems.append(trouble)
        yield from (Finding.of(name, problem) for problem in problems)
        heard = states.last_heard(name)
        connected = config.of_host(self.stored, name).get("connectedAt", 0)
        used = host.last_used()
        if not problems and used > connected and used > heard + SILENCE_SECONDS:
            yield Finding(
                "capture_gone_silent",
                name,
                f"It was used {_ago(used)}, without its hooks. Last run: {_ago(heard)}.",
                f"{host.next_step} If it lasts, run `rembric connect {name}` again.",
            )
        elif not problems:
            yield Finding(
                "ok", name, f"Its hooks are in place and answer. Last run: {_ago(heard)}."
            )

    def _distiller(self, names: list[str]) -> Iterator[Finding]:
        caps = [each.cap for name in names if (each := choice.of_host(self.stored, name))]
        failures = [run.failure for run in meter.runs()[-1:] if run.failure]
        if caps and failures:
            fix = "Mend that, then run `rembric distil --now` in the repository."
            yield Finding("distiller_failed", "distiller", failures[0], fix)
        elif caps:
            yield Finding("ok", "distiller", meter.reading(max(caps)))

    def _server(self, connection: Connection) -> Finding:
        subject = f"server for {connection.name}"
        try:
            version = connection.get("/healthz", SERVER_SECONDS).get("version")
        except Trouble as trouble:
            return Finding.of(subject, trouble)
        installed = releases.current().partition("-")[0] or __version__
        if server.is_newer(version, than=installed):
            cause = f"The server is {version}, and the client {installed}."
            return Finding.of(subject, Trouble(cause, "client_out_of_date"))
        return Finding("ok", subject, f"{connection.url}, version {version}, accepts the token.")

    def _project(self, connection: Connection) -> Iterator[Finding]:
        try:
            slug = projects.resolve(self.place, self.stored, connection, 2 * SERVER_SECONDS)
            status = connection.get(server.hook_path(slug, "status"), SERVER_SECONDS)
        except Trouble as trouble:
            yield Finding.of("project", trouble)
            return
        if not status.get("canWrite"):
            detail = f"The token can only read {slug}, so nothing is captured."
            yield Finding("auth_failed", "project", detail, "Connect with a token that can write.")
        else:
            flags = config.of_host(self.stored, connection.name).get("settings", {})
            capture = "on" if Settings(flags, self.place.file).capture else "off by your settings"
            if not as_object(status.get("policy")).get("capture"):
                capture = "off by the project's policy"
            yield Finding(
                "ok", "project", f"{slug}, as {status.get('person')}. Capture is {capture}."
            )
        if status.get("search") == "warming":
            detail = "The embedding model is loading, so search uses keywords."
            yield Finding("warming", "search", detail, "Wait a moment; nothing is wrong.")
        elif status.get("search") == "keywords":
            yield Finding("ok", "search", "Keywords only: the server has no embedding model.")
        for warning in status.get("warnings") or ():
            yield Finding("server_warning", "background jobs", str(warning))

    def _spool(self, *, can_send: bool) -> Iterator[Finding]:
        troubles = drainer.drain(SERVER_SECONDS, 2 * SERVER_SECONDS) if can_send else []
        waiting, set_aside = spool.waiting(), spool.set_aside()
        if files.modified(spool.full_marker()):
            detail = f"It is full at {limits.SPOOL_BYTES >> 20} MB, so new events are not kept."
            yield Finding("spool_stuck", "spool", detail, "It empties once the server takes them.")
        if waiting and (troubles or not can_send):
            oldest = _ago(min(map(files.modified, waiting)))
            cause = "".join(f" {trouble.cause}" for trouble in troubles[:1])
            detail = f"{len(waiting)} events wait, the oldest from {oldest}.{cause}"
            fix = troubles[0].fix if troubles else "They are kept, and sent once the server works."
            yield Finding("spool_stuck", "spool", detail, fix)
        elif not set_aside:
            yield Finding("ok", "spool", "Every event has been sent.")
        if set_aside:
            refusal = as_object(files.read_record(set_aside[-1]).get("refusal"))
            reason = refusal.get("message") or "Its file is damaged."
            yield Finding(
                "spool_stuck",
                "spool",
                f"{len(set_aside)} events were set aside. The latest: {reason}",
                "`rembric doctor --resend` tries them again, and `--discard` deletes them.",
            )


def _ago(moment: float) -> str:
    if not moment:
        return "never"
    seconds = max(0, time.time() - moment)
    for unit, size in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * size:
            return f"{int(seconds // size)} {unit} ago"
    return "a moment ago"
