import ctypes
import json
import socket
import stat
from pathlib import Path
from signal import SIGTERM

import pytest
from django.core.exceptions import ImproperlyConfigured

from rembric.databases import describe_database
from rembric.server import admin_token, web
from rembric.storage import data_folder, installation
from tests.rembric.server.calls import finds, one_line, query, request, save, tool
from tests.server import PATIENCE, wait_until

CHOSEN = "a token that the operator chose"


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_a_first_start_makes_everything_and_ignores_the_users_own_project(install):
    server = install(
        fresh=True,
        LOG_LEVEL="debug",
        PORT=1,
        DATABASE_URL="postgresql:///theirs",
        DJANGO_SETTINGS_MODULE="theirs.settings",
        CELERY_BROKER_URL="theirs://",
        PROMETHEUS_MULTIPROC_DIR="theirs",
    )
    (server.home / ".env").write_text("REMBRIC_PORT=1\n")
    for module in ("memories", "celery", "kombu"):
        (server.home / f"{module}.py").write_text("raise SystemExit('their module')")
    server.start()

    assert mode(server.data_dir) == 0o700
    assert {mode(path) & 0o077 for path in server.data_dir.rglob("*")} == {0}
    assert mode(server.data_dir / "admin-token") == 0o600
    assert query(server, "SELECT slug FROM memories_project WHERE is_default") == [("default",)]
    assert query(server, "SELECT username, role FROM oauth_person") == [("admin", "administrator")]
    assert finds(server, "deploys", save(server, "Deploys happen on Tuesdays"))
    wait_until(
        lambda: query(
            server,
            "SELECT 1 FROM memories_sweepstate WHERE started_at < due_at",
        )
    )

    assert server.stop() == 0
    for shown in (f"{server.url}/mcp", f"{server.url}/dashboard/", "connect claude-code"):
        assert shown in server.log
    key = (server.data_dir / "secret-key").read_text().strip()
    for hidden in (server.admin_token, key, "Tuesdays", "Traceback", "WARNING", "ERROR"):
        assert hidden not in server.log
    assert not list(server.data_dir.glob("backups/*"))


@pytest.mark.slow
def test_beat_abandons_a_stale_session_and_a_resume_brings_it_back(server):
    server.run("project", "create", "beat")
    session = tool(server, "memory.session_start", slug="beat")["sessionId"]
    row = f"sessions_app_session WHERE id = '{session}'"
    # Once the start's own round is over, only beat can bring the next.
    sweep = "memories_sweepstate WHERE name = 'stale_sessions'"
    wait_until(lambda: query(server, f"SELECT 1 FROM {sweep} AND succeeded_at IS NOT NULL"))

    long_ago = "'2020-01-01 00:00:00'"
    query(server, "UPDATE " + row.replace("WHERE", f"SET last_activity_at = {long_ago} WHERE"))
    query(server, "UPDATE " + sweep.replace("WHERE", f"SET due_at = {long_ago} WHERE"))
    wait_until(lambda: query(server, f"SELECT status FROM {row}") == [("abandoned",)])

    tool(server, "memory.session_resume", slug="beat", sessionId=session)
    assert query(server, f"SELECT status, ended_at FROM {row}") == [("active", None)]
    # A service's working directory is read-only, so beat may keep nothing there.
    assert {path.name for path in server.home.iterdir()} == {"data", "server.log"}


@pytest.mark.full
def test_a_wake_up_runs_a_sweep_ahead_of_its_schedule(install):
    program = """if True:
        from memories.models import SweepState
        from memories.sweeps import wake
        from rembric.server import background
        from tests.server import wait_until

        background.start_worker()
        daily = SweepState.objects.filter(name="empty_sessions")
        first = wait_until(lambda: daily.exclude(succeeded_at=None).first())
        wake("empty_sessions")
        print(wait_until(daily.filter(succeeded_at__gt=first.succeeded_at).exists, 60))
    """
    assert install().python(program) == "True"


@pytest.mark.slow
def test_a_write_at_the_very_start_leaves_loading_celery_to_the_worker(install):
    """Two threads that imported it at once could both fail, and end all background work."""
    program = """if True:
        import sys, threading
        from memories.models import SweepState
        from memories.sweeps import wake
        from rembric.server import background
        from tests.server import wait_until

        importers = set()
        def note(event, arguments):
            if event == "import" and arguments[0] in ("celery", "kombu", "rembric.celery"):
                importers.add(threading.current_thread().name)
        sys.addaudithook(note)

        background.start_worker()
        wake("empty_sessions")
        wait_until(SweepState.objects.exclude(succeeded_at=None).exists)
        print(*importers)
    """
    assert install().python(program) == "celery-worker"


@pytest.mark.full
def test_sigterm_lets_a_request_under_way_finish(install):
    server = install().start()
    body = b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}'
    head = (
        f"POST /mcp/default HTTP/1.1\r\nHost: 127.0.0.1:{server.port}\r\n"
        f"Authorization: Bearer {server.admin_token}\r\nContent-Type: application/json\r\n"
        f"Content-Length: {len(body)}\r\nExpect: 100-continue\r\n\r\n"
    )
    with socket.create_connection(("127.0.0.1", server.port), PATIENCE) as client:
        client.sendall(head.encode())
        assert client.recv(100).startswith(b"HTTP/1.1 100")
        server.process.terminate()
        client.sendall(body)

        assert client.recv(100).startswith(b"HTTP/1.1 200")
        assert server.process.wait(PATIENCE) == 0
    assert "Traceback" not in server.log


@pytest.mark.full
def test_a_sigterm_that_lands_on_another_thread_still_stops_the_server(install):
    server = install().start()
    request(server, "/livez")
    threads = {int(task.name) for task in Path(f"/proc/{server.process.pid}/task").iterdir()}

    ctypes.CDLL(None).tgkill(server.process.pid, min(threads - {server.process.pid}), SIGTERM)

    assert server.process.wait(PATIENCE) == 0


@pytest.mark.slow
def test_an_acknowledged_write_survives_kill_9_and_a_chosen_token_takes_over(install):
    server = install().start()
    generated = server.admin_token
    saved = save(server, "The ledger is append-only")
    server.kill()

    server.env["REMBRIC_ADMIN_TOKEN"] = CHOSEN
    server.start()

    assert finds(server, "ledger", saved)
    assert request(server, "/healthz", token=generated).status == 401
    assert CHOSEN not in server.log
    assert not (server.data_dir / "admin-token").exists()


@pytest.mark.full
def test_a_hub_that_never_answers_holds_nothing_up(install):
    with socket.create_server(("127.0.0.1", 0)) as hub:
        server = install(
            REMBRIC_EMBEDDING_MODEL="somebody/model",
            HF_ENDPOINT=f"http://127.0.0.1:{hub.getsockname()[1]}",
            NO_PROXY="127.0.0.1",
        )
        server.env["HF_HOME"] = str(server.home / "hub")
        server.start()
        hub.settimeout(60)
        with hub.accept()[0]:
            assert finds(server, "keywords", save(server, "Search runs on keywords"))
            assert "keywords alone" in json.dumps(tool(server, "memory.doctor")["warnings"])
            assert server.stop() == 0


@pytest.mark.full
def test_turning_the_model_on_embeds_old_memories_in_the_background(install, downloaded_model):
    server = install().start()
    saved = save(server, "The puppy sleeps in the kitchen")
    server.stop()

    server.env["REMBRIC_EMBEDDING_MODEL"] = downloaded_model
    server.start()

    assert finds(server, "puppy", saved)
    wait_until(lambda: finds(server, "where does a young dog rest", saved))
    wait_until(lambda: tool(server, "memory.doctor")["embeddings"]["backlog"] == 0)


@pytest.mark.full
def test_a_new_database_is_the_same_as_one_that_had_every_migration(install):
    describe = """if True:
        from django.contrib.auth.models import Permission
        from django.db import connection
        from django.db.migrations.recorder import MigrationRecorder

        look, cursor = connection.introspection, connection.cursor()
        print(sorted(MigrationRecorder(connection).applied_migrations()))
        print(Permission.objects.count())
        for table in look.table_names():
            print(table, *sorted(map(str, look.get_table_description(cursor, table))), sep="\\n")
            print(*sorted(map(str, look.get_constraints(cursor, table).values())), sep="\\n")
    """
    new, migrated = install(), install(fresh=True)
    migrated.run("manage", "migrate")

    assert new.python(describe).splitlines() == migrated.python(describe).splitlines()


def test_a_taken_port_is_one_line_and_touches_nothing(server, tmp_path):
    done = server.attempt("serve", REMBRIC_DATA_DIR=str(tmp_path / "data"))

    assert f"Port {server.port} on 127.0.0.1 is in use" in one_line(done)
    assert "REMBRIC_PORT" in done.stderr
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize(
    ("arguments", "settings", "says"),
    [
        (["serve"], {"REMBRIC_PORT": "eighty"}, "REMBRIC_PORT is 'eighty'. Set it to a whole"),
        (["serve"], {"REMBRIC_BROKER_URL": "amqp://"}, "REMBRIC_BROKER_URL is not a Redis"),
        (["serve", "--workers", "2"], {}, "Several workers need"),
        (["worker"], {}, "REMBRIC_BROKER_URL is not set"),
        (["srve"], {}, "Did you mean `rembric serve`?"),
    ],
)
def test_a_bad_setting_is_one_line(server, arguments, settings, says):
    assert says in one_line(server.attempt(*arguments, **settings))


def test_a_folder_that_cannot_be_made_names_the_fix(settings, tmp_path):
    (tmp_path / "file").touch()
    settings.DATA_DIR = tmp_path / "file" / "data"

    with pytest.raises(ImproperlyConfigured, match=r"Not a directory.*REMBRIC_DATA_DIR"):
        data_folder.prepare()


@pytest.mark.parametrize("url", ["mysql://me:hunter2@db/x", "postgresql://me:hunter2@db:port/x"])
def test_a_bad_database_address_is_refused_without_its_password(url, tmp_path):
    with pytest.raises(ImproperlyConfigured, match="REMBRIC_DATABASE_URL") as refusal:
        describe_database(url, tmp_path)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.slow
def test_files_that_cannot_be_written_stop_no_start_and_cost_no_token(install):
    server = install().start()
    saved = save(server, "Deploys happen on Tuesdays")
    server.stop()
    (server.data_dir / "server.json").unlink()
    (server.data_dir / "server.json").mkdir()

    server.start()
    assert "server.json: Is a directory" in server.log

    (server.data_dir / "admin-token").unlink()
    (server.data_dir / "admin-token").mkdir()
    rotated = server.attempt("token", "rotate", "admin")
    assert "admin-token: Is a directory" in rotated.stderr
    assert finds(server, "deploys", saved, token=rotated.stdout.strip())
    assert not list(server.data_dir.glob(".*"))


def test_a_short_admin_token_is_refused(transactional_db, settings):
    settings.ADMIN_TOKEN = "short"
    installation.prepare()

    with pytest.raises(ImproperlyConfigured, match="16 or more"):
        admin_token.ensure()


def test_the_default_address_is_loopback(settings):
    assert web.local_url(settings.HOST, settings.PORT) == "http://127.0.0.1:8787"
