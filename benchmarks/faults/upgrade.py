"""Kills the server again and again while it upgrades the frozen install of release 1.0."""

import os
import random
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path
from typing import Any

from benchmarks.faults import audit
from benchmarks.faults.agents import search_ids
from benchmarks.faults.site import Site
from benchmarks.harness.client import Client
from benchmarks.harness.report import Table, progress
from tests.releases import killed
from tests.releases.frozen import FOLDER, Release, missing_from
from tests.rembric.server.calls import query
from tests.server import CHECKOUT, Server, wait_until

MIGRATIONS = "SELECT name FROM django_migrations"
UNINDEXED = "SELECT 1 FROM sessions_app_turn WHERE NOT is_indexed"
OUTSIDE_HISTORY = "SELECT id FROM sessions_app_turn WHERE exchange_id IS NULL"


def interrupt(table: Table, site: Site, *, quick: bool) -> None:
    release = Release(FOLDER / "1.0")
    with closing(_installed(release, site)) as server:
        before, half_done = query(server, MIGRATIONS), []
        cues = _cues(quick)
        for cue in cues:
            progress(f"kill the upgrade at {cue}")
            killed.start(server, *cue)
            if query(server, MIGRATIONS) != before:
                half_done.append(cue)
        killed.start(server, killed.ANNOUNCING, 1)
        # Before any sweep has run, since those rightly change some records.
        lost = missing_from(server.run("export", "--everyone"), release.export())
        killed.start(server, killed.FILLING_HISTORY, 2)
        server.start()
        wait_until(lambda: not query(server, UNINDEXED))

        table.add("Kills during an upgrade from 1.0", len(cues) + 2)
        audit.none_of(table, "Kills that left an upgrade half done", half_done)
        audit.none_of(table, "Records of 1.0 lost or changed", lost)
        audit.none_of(table, "Records of 1.0 that a search misses", _missed(release, server))
        if not site.is_team:
            audit.none_of(table, "Faults in the upgraded file", audit.faults_in_file(server))
        backups = list((server.data_dir / "backups").glob("*upgrade*"))
        table.add("Backups from before the upgrade", len(backups), at_least=1)
        useless = [path.name for path in backups if _migrations_in(path) != len(before)]
        audit.none_of(table, "Of those, drafts and ones that 1.0 would refuse", useless)


def _cues(quick: bool) -> list[tuple[str, int]]:
    cues = [(killed.IN_BACKUP, 1), (killed.RECORDING_MIGRATION, 4)]
    if not quick:
        cues += [(killed.NAMING_BACKUP, 1), (killed.ADDING_PERMISSIONS, 1)]
        cues += [(killed.CHANGING_TABLE, n) for n in random.Random(1).sample(range(1, 80), 10)]
        cues += [(killed.RECORDING_MIGRATION, n) for n in range(1, 15)]
    return cues


def _installed(release: Any, site: Site) -> Any:
    server = Server(
        fresh=True,
        PATH=os.environ["PATH"],
        PYTHONPATH=os.pathsep.join(map(str, (FOLDER / "clock", CHECKOUT))),
        REMBRIC_TEST_SECONDS_BEHIND=release.seconds_behind(),
    )
    release.lay_out_secrets(server.data_dir)
    if not site.is_team:
        release.unpack("rembric.sqlite3", server.data_dir)
        return server
    query(site.server, "CREATE DATABASE upgraded")
    url = site.server.env["REMBRIC_DATABASE_URL"].removesuffix("postgres") + "upgraded"
    server.env["REMBRIC_DATABASE_URL"] = url
    # Not `rembric restore`, which would upgrade it.
    dump = release.unpack("rembric-*.dump", server.home)
    subprocess.run(["pg_restore", "--no-owner", "--schema=public", "-d", url, dump], check=True)
    return server


def _missed(release: Any, server: Any) -> list[Any]:
    client = Client(server.port, "shop", release.facts["tokens"]["admin"])
    missed = list(query(server, OUTSIDE_HISTORY))
    if release.facts["memories"]["refunds"] not in search_ids(client, "refund timeouts"):
        missed.append("the memory about refunds")
    if not client.call("memory.search_history", kind="exchange")["results"]:
        missed.append("every exchange")
    return missed


def _migrations_in(backup: Path) -> int:
    if backup.suffix == ".sqlite3":
        with closing(sqlite3.connect(backup)) as database:
            return len(database.execute(MIGRATIONS).fetchall())
    if backup.suffix == ".dump":
        command = ["pg_restore", "--data-only", "--table=django_migrations", "-f-", str(backup)]
        return sum("\t" in line for line in subprocess.check_output(command, text=True).split("\n"))
    return 0
