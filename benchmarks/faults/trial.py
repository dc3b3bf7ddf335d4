"""One run on one database. `survive` starts it, inside the namespaces that it relies on."""

import json
import os
import random
import signal
import sqlite3
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict
from http.client import HTTPException
from pathlib import Path

from benchmarks.faults import audit, upgrade
from benchmarks.faults.agents import PROJECTS, Agent, Ledger, new_word, search_ids
from benchmarks.faults.site import Site
from benchmarks.harness.client import Client
from benchmarks.harness.report import Table, progress
from tests.rembric.server.calls import query, request
from tests.server import COMMAND, wait_until

PATIENCE = 180  # Longer than a dead worker's lease and the model's retry together.
Fault = Callable[[], None]
UNVISITED = ("/livez", "/readyz", "/healthz", "/metrics", "/dashboard/", "/admin/")


class Trial:
    def __init__(self, site: Site, title: str, *, quick: bool) -> None:
        self.site, self.server, self.quick = site, site.server, quick
        self.table, self.ledger, self.chance = Table(title), Ledger(), random.Random("faults")
        self.imported: list[str] = []
        self.recoveries: dict[str, float] = {}
        for slug in PROJECTS:
            self.server.run("project", "create", slug)
        self.token: str = self.server.run("token", "create", "agents")
        numbers = range(12 if quick else 32)
        self.agents = [Agent(n, self.server.port, self.token, self.ledger) for n in numbers]

    def run(self) -> Table:
        upgrade.interrupt(self.table, self.site, quick=self.quick)
        self.site.web.start()
        if self.site.is_team:
            self.site.worker.start()
        for agent in self.agents:
            agent.start()
        self._await_every_agent()
        for fault in self._schedule():
            progress(name := fault.__name__.replace("_", " "))
            time.sleep(self.chance.uniform(0, 1))
            fault()
            began = time.monotonic()
            self._await_every_agent()
            self.recoveries[name] = max(self.recoveries.get(name, 0), time.monotonic() - began)
        for agent in self.agents:
            agent.stopping.set()
        for agent in self.agents:
            agent.join(PATIENCE)
        self._audit()
        return self.table

    def _schedule(self) -> list[Fault]:
        """The last start is on the damaged model, and its index lives through all that follows."""
        kills: list[Fault] = [self.kill_the_server] * (1 if self.quick else 19)
        lasting: list[Fault] = [self.fill_the_disk, self.back_up, self.run_an_import]
        if self.site.is_team:
            kills += [self.kill_the_worker] * (1 if self.quick else 4)
            lasting += [self.restart_postgresql, self.restart_redis] * (1 if self.quick else 2)
        self.chance.shuffle(kills)
        self.chance.shuffle(lasting)
        return [*kills, self.damage_the_model, *lasting]

    def kill_the_server(self) -> None:
        self.site.web.stop()
        self.site.web.start()

    def kill_the_worker(self) -> None:
        self.site.worker.stop()
        self._await_every_agent()
        self.site.worker.start()

    def damage_the_model(self) -> None:
        whole = self.site.weights.read_bytes()
        self.site.weights.write_bytes(whole[: len(whole) // 2])
        self.kill_the_server()
        wait_until(lambda: "keywords alone" in self.site.web.log.read_text())
        self._await_every_agent()
        self.site.weights.write_bytes(whole)

    def restart_postgresql(self) -> None:
        self.site.postgres.stop(signal.SIGQUIT)  # A crash, from which it must recover.
        self._await_a_refusal()
        self.site.postgres.start()

    def restart_redis(self) -> None:
        self.site.redis.stop()
        refused = len(self.ledger.refusals)
        self._await_every_agent(steps=5)
        audit.none_of(self.table, "Refusals while Redis was down", self.ledger.refusals[refused:])
        self.site.redis.start()

    def fill_the_disk(self) -> None:
        self._await_a_refusal(meanwhile=self.site.fill_disk)
        # A route's first request begins its metrics, which must need no room on the disk.
        unanswered = [path for path in UNVISITED if not self._answers(path)]
        audit.none_of(self.table, "Routes that gave no answer on the full disk", unanswered)
        if not self.site.is_team:  # A full disk may stop PostgreSQL altogether.
            agent = self.agents[0]
            client = Client(self.server.port, agent.project, self.token)
            found = search_ids(client, self.ledger.memories[saved := agent.own[-1]])
            self.table.add("Search worked on the full disk", saved in found, at_least=1)
        failed = self.server.attempt("backup")
        if failed.returncode != 1 or "Traceback" in failed.stderr:
            self.ledger.surprises.append(f"A backup to a full disk printed {failed.stderr!r}")
        self.site.free_disk()
        if self.site.is_team and not self.site.postgres.runs:
            self.site.postgres.start()  # It exits when it cannot write its log.

    def back_up(self) -> None:
        before = set(self.ledger.memories)
        path = Path(self.server.run("backup"))
        if self.site.is_team:
            command = [
                "pg_restore",
                "--data-only",
                "--table=memories_memory",
                "--file=-",
                str(path),
            ]
            held = set(subprocess.check_output(command, text=True).split())
        else:
            with closing(sqlite3.connect(path)) as backup:
                held = {id for (id,) in backup.execute("SELECT id FROM memories_memory")}
        audit.none_of(self.table, "Earlier memories missing from the backup", [*before - held])

    def run_an_import(self) -> None:
        """It is killed once it has begun to write, and run again."""
        words = [new_word(self.chance) for _ in range(300 if self.quick else 2000)]
        source = self.site.scratch / "notes.csv"
        source.write_text("title,content\n" + "".join(f"{w},Imported {w}.\n" for w in words))
        arguments = ["import", str(source), "--project", PROJECTS[0]]
        begun = "SELECT 1 FROM memories_memory WHERE content LIKE 'Imported %' LIMIT 1"
        quiet = subprocess.DEVNULL
        with subprocess.Popen(
            [*COMMAND, *arguments], env=self.server.env, stdin=quiet, stdout=quiet, stderr=quiet
        ) as first:
            wait_until(lambda: first.poll() is not None or query(self.server, begun))
            first.kill()
        self.server.run(*arguments)
        self.imported = words

    def _await_every_agent(self, steps: int = 2) -> None:
        """Two steps, since the first may have been answered before the wait began."""
        goals = {agent: agent.steps + steps for agent in self.agents}
        self._await(lambda: all(agent.steps >= goal for agent, goal in goals.items()))

    def _await_a_refusal(self, meanwhile: Fault = lambda: None) -> None:
        def failures() -> int:
            meanwhile()
            return len(self.ledger.refusals) + len(self.ledger.surprises)

        before = failures()
        self._await(lambda: failures() >= before + len(self.agents))

    def _await(self, condition: Callable[[], bool]) -> None:
        web = self.site.web
        wait_until(lambda: condition() or not web.runs, PATIENCE)
        if web.process is not None and not web.runs:
            raise RuntimeError(f"The server ended by itself, with status {web.process.returncode}.")

    def _answers(self, path: str) -> bool:
        try:
            request(self.server, path)
        except (OSError, HTTPException):
            return False
        return True

    def _audit(self) -> None:
        progress("waiting for the model and the backlog")
        query(self.server, audit.MAKE_A_SWEEP_DUE)
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline and (
            query(self.server, audit.WITHOUT_VECTOR)
            or query(self.server, audit.HISTORY_BACKLOG)
            or query(self.server, audit.UNSWEPT)
            or not self.site.metric("rembric_model_ready")
        ):
            time.sleep(0.5)
        progress("auditing")
        table, ledger = self.table, self.ledger
        audit.check_writes(table, self.server, ledger, self.imported)
        audit.check_index(table, self.server, self.token)
        audit.check_history(table, self.server, self.token, ledger)
        audit.none_of(table, "Sweeps that no longer run", query(self.server, audit.UNSWEPT))
        table.add("Model loaded again", self.site.metric("rembric_model_ready"), at_least=1)
        table.add(
            "Searches that missed an agent's own save", ledger.searches.count(False), at_most=0
        )
        table.add("Refusals that said to try again", len(ledger.refusals))
        audit.none_of(table, "Other failures", ledger.surprises)
        replaced = self.site.web.log.read_text().count("A web worker ended")
        table.add("Web processes that ended by themselves", replaced, at_most=0)
        for name, seconds in self.recoveries.items():
            table.add(f"Longest until every agent had worked twice: {name}", seconds, "s")


def main() -> None:
    if os.getpid() != 1:
        sys.exit("Run `python -m benchmarks faults`, which gives this namespaces of its own.")
    asked = json.load(sys.stdin)
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    site = Site(Path.home(), asked["model"], is_team=asked["database"] == "PostgreSQL")
    trial = Trial(site, f"Faults on {asked['database']}", quick=asked["quick"])
    has_passed = False
    try:
        print(json.dumps(asdict(trial.run())), flush=True)
        has_passed = not trial.table.missed
    finally:
        for log in () if has_passed else site.scratch.glob("*.log"):
            progress(f"the end of {log.name}:\n{log.read_text()[-5000:]}")
        for surprise in trial.ledger.surprises[:5]:
            progress(surprise)


if __name__ == "__main__":
    main()
