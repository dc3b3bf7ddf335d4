import gzip
import itertools
import os
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pytest

from memories import clock
from memories.access import Actor, ActorKind, Role
from memories.errors import Forbidden, NotFound, Refusal
from memories.models import JournalEntry, Project
from rembric.transfer import backups
from rembric.transfer.backups import creation, files, postgres, restoration
from tests.rembric.server.calls import finds, one_line, query, save
from tests.server import POSTGRES_URL, wait_until

FROM_THE_FUTURE = (
    "INSERT INTO django_migrations (app, name, applied) "
    "VALUES ('memories', '9999_later', '2099-01-01 00:00:00')"
)


@pytest.fixture
def folder(default_project, settings, tmp_path):
    settings.BACKUP_DIR = tmp_path / "backups"
    return settings.BACKUP_DIR


def slugs(server):
    return {slug for (slug,) in query(server, "SELECT slug FROM memories_project")}


@pytest.mark.slow
def test_a_backup_taken_during_heavy_writing_has_every_earlier_write(install):
    server = install().start()
    acknowledged, numbers, enough = [], itertools.count(), threading.Event()

    def write():
        while not enough.is_set():
            acknowledged.append(save(server, f"Write number{next(numbers)}"))

    with ThreadPoolExecutor(6) as pool:
        writers = [pool.submit(write) for _ in range(6)]
        try:
            wait_until(lambda: len(acknowledged) >= 30)
            earlier = list(acknowledged)
            backup = server.run("backup")
        finally:
            enough.set()
    for writer in writers:
        writer.result()
    assert len(acknowledged) > len(earlier)
    late = save(server, "Written after the backup")

    assert "Stop it first" in one_line(server.attempt("restore", backup))
    server.kill()
    output = server.run("restore", Path(backup).name)

    restored = {id for (id,) in query(server, "SELECT id FROM memories_memory")}
    assert restored >= set(earlier)
    assert late not in restored
    assert len(query(server, "SELECT 1 FROM memories_indexentry")) == len(restored)
    [kept] = server.data_dir.glob("backups/*-replaced-*")
    assert str(kept) in output


@pytest.mark.full
def test_a_restore_can_itself_be_taken_back(install):
    server = install()
    backup = server.run("backup", "--to", "elsewhere")
    server.start()
    saved = save(server, "Written after the backup")
    server.stop()

    server.run("restore", backup)
    server.run("restore", *server.data_dir.glob("backups/*-replaced-*"))

    assert finds(server.start(), "written", saved)


@pytest.mark.full
def test_an_upgrade_is_backed_up_first_and_can_be_gone_back_from(install):
    server = install()
    server.run("project", "create", "before")
    server.run("manage", "migrate", "rembric", "zero", REMBRIC_BACKUP_BEFORE_UPGRADE="false")
    nowhere = {"REMBRIC_BACKUP_DIR": "secret-key/backups"}

    assert "was not upgraded" in one_line(server.attempt("project", "list", **nowhere))
    assert "was not upgraded" in server.attempt("manage", "migrate", **nowhere).stderr
    assert not query(server, "SELECT 1 FROM django_migrations WHERE app = 'rembric'")

    server.run("project", "create", "after")
    [backup] = server.data_dir.glob("backups/*-upgrade-*")
    query(server, FROM_THE_FUTURE)
    query(server, "CREATE TABLE memories_later (id varchar(64) REFERENCES memories_project (id))")
    assert "A newer Rembric has changed" in one_line(server.attempt("serve"))

    server.run("restore", backup)
    assert slugs(server) == {"default", "before"}
    query(server, "CREATE TABLE memories_later (id integer)")
    [newer] = server.data_dir.glob("backups/*-replaced-*")
    assert "A newer Rembric made" in one_line(server.attempt("restore", newer))


@pytest.mark.full
def test_a_damaged_sqlite_database_is_replaced_and_kept_as_it_was(install):
    server = install(REMBRIC_DATABASE_URL="")
    server.run("project", "create", "shop")
    backup = server.run("backup")
    (server.data_dir / "rembric.sqlite3").write_bytes(b"rubble" * 1000)
    assert "rembric restore" in one_line(server.attempt("project", "list"))

    server.run("restore", backup)

    assert "shop" in server.run("project", "list")
    [kept] = server.data_dir.glob("backups/unreadable-*/rembric.sqlite3")
    assert kept.read_bytes() == b"rubble" * 1000


@pytest.mark.slow
def test_a_daily_backup_is_compressed_and_restores_and_a_hollow_file_shrinks(install):
    server = install(REMBRIC_DATABASE_URL="")
    server.run("project", "create", "shop")
    live = server.data_dir / "rembric.sqlite3"
    with closing(sqlite3.connect(live)) as database:
        database.executescript("CREATE TABLE old AS SELECT zeroblob(20e6); DROP TABLE old")
    assert live.stat().st_size > 20e6

    server.python(
        "from rembric import tasks; tasks.free_space(1); "
        "from rembric.transfer.backups import creation; creation.write_backup(creation.Kind.DAILY)"
    )

    [backup] = server.data_dir.glob("backups/*-daily-*.sqlite3.gz")
    assert backup.stat().st_size * 4 < live.stat().st_size < 5e6
    server.run("project", "create", "later")
    server.run("restore", backup.name)
    assert "later" not in (listed := server.run("project", "list"))
    assert "shop" in listed


@pytest.mark.full
def test_settings_that_this_server_lacks_are_left_out_of_a_dump(default_project, tmp_path):
    script = tmp_path / "restore.sql"
    body = "SET lock_timeout = 0;\nCREATE TABLE t ();\nSET data = 0;\n"
    script.write_text(f"SET timeout_of_the_future = 0;\n{body}")
    postgres.drop_newer_settings(script)
    assert script.read_text().lstrip() == body


def test_a_backup_is_private_journaled_and_listed(operator, folder):
    backup = backups.take_backup(operator)

    assert backups.list_backups(operator) == [backup] == [backups.get_backup(operator, backup.name)]
    assert list(folder.iterdir()) == [backup.path]
    assert backup.path.stat().st_mode & 0o777 == 0o600
    assert JournalEntry.objects.get(action="backup").reason == backup.name
    with pytest.raises(NotFound):
        backups.get_backup(operator, f"../backups/{backup.name}")


@pytest.mark.parametrize("operation", [backups.take_backup, backups.list_backups])
def test_only_an_administrator_has_backups(operation):
    for kind, role in ((ActorKind.PERSON, Role.CURATOR), (ActorKind.AGENT, Role.ADMINISTRATOR)):
        with pytest.raises(Forbidden):
            operation(Actor("somebody", kind, role))


def test_a_snapshot_that_does_not_read_back_is_not_published(operator, folder, monkeypatch):
    engine = creation.postgres if POSTGRES_URL else creation.sqlite
    write = engine.write_snapshot

    def write_half(target):
        write(target)
        os.truncate(target, target.stat().st_size // 2)

    monkeypatch.setattr(engine, "write_snapshot", write_half)

    with pytest.raises(Refusal, match="damaged"):
        backups.take_backup(operator)
    assert list(folder.iterdir()) == []


def test_a_damaged_or_foreign_file_is_refused_and_nothing_changes(operator, folder, tmp_path):
    good = backups.take_backup(operator).path
    content = good.read_bytes()
    with closing(sqlite3.connect(tmp_path / "data.db")) as foreign:
        foreign.execute("CREATE TABLE memory (id)")
    cases = {
        good.name: (content[:-1] + bytes([content[-1] ^ 1]), "does not match the checksum"),
        "cut-off": (content[: len(content) // 2], "is damaged"),
        "empty": (b"", "no backup"),
        "zipped": (b"\x1f\x8b" + content, "compressed"),
        "cut.gz": (gzip.compress(content)[:-99], "is damaged"),
        "foreign": ((tmp_path / "data.db").read_bytes(), "rembric import"),
    }
    for name, (data, says) in cases.items():
        (tmp_path / name).write_bytes(data)
        with pytest.raises(Refusal, match=says):
            restoration.restore(operator, tmp_path / name)
    for unreadable in (tmp_path / "missing", tmp_path):
        with pytest.raises(Refusal, match="Cannot read"):
            restoration.restore(operator, unreadable)

    assert list(folder.iterdir()) == [good]
    assert Project.objects.get().is_default


def test_daily_backups_are_taken_once_a_day_and_only_they_expire(
    operator, folder, settings, monkeypatch
):
    settings.BACKUP_DAYS = 2
    assert creation.take_daily_backup() is None, "a new installation has nothing to lose"
    manual = backups.take_backup(operator)
    start, taken = clock.now(), []

    for day in (1, 1, 2, 3):
        monkeypatch.setattr(clock, "now", lambda day=day: start + timedelta(days=day))
        taken.append(creation.take_daily_backup())

    assert taken[1] is None
    assert backups.list_backups(operator) == [taken[3], taken[2], manual]


def test_an_upgrade_that_keeps_failing_does_not_push_out_its_first_backup(folder):
    folder.mkdir()
    names = [f"rembric-v1-20300101T00000{n}.000Z-upgrade-{'0' * 12}.dump" for n in range(6)]
    for name in names:
        (folder / name).touch()

    files.prune(files.Kind.UPGRADE, creation.UPGRADES_KEPT)

    assert sorted(path.name for path in folder.iterdir()) == [names[0], names[-1]]
