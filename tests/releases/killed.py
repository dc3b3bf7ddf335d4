"""A server that gets `kill -9` on cue, which no signal from outside could time as well."""

import os
import re
import signal
import subprocess
import sys

from django.db.backends.signals import connection_created

from rembric.cli import main
from tests.server import PATIENCE

EVENTS = ("sqlite3.connect", "subprocess.Popen", "os.rename")
# Cues, in the order in which an upgrade reaches them.
IN_BACKUP = r"^(sqlite3.connect|subprocess.Popen.*pg_restore).*rembric-draft"
NAMING_BACKUP = r"^os.rename.*-upgrade-"
CHANGING_TABLE = r"^(ALTER|CREATE|DROP) "
RECORDING_MIGRATION = r'^INSERT INTO "django_migrations"'
ADDING_PERMISSIONS = r'^INSERT INTO "auth_permission"'
ANNOUNCING = r"^os.rename.*server.json"  # The upgrade is done, and nothing is served yet.
FILLING_HISTORY = r'^INSERT INTO "sessions_app_passage"'


def start(server, pattern, count=1):
    """Serves until just before the `count`th step that the pattern matches.

    A step is an SQL statement, or one of Python's audit events with its arguments.
    """
    command = [sys.executable, "-m", __name__, pattern, str(count), "serve"]
    done = subprocess.run(command, env=server.env, capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == -signal.SIGKILL, done.stderr


def die_at(pattern, count):
    def step(text):
        nonlocal count
        if re.search(pattern, text) and not (count := count - 1):
            os.kill(os.getpid(), signal.SIGKILL)

    def on_statement(execute, sql, *arguments):
        step(sql)
        return execute(sql, *arguments)

    def on_connection(connection, **_):
        if on_statement not in connection.execute_wrappers:
            connection.execute_wrappers.insert(0, on_statement)

    connection_created.connect(on_connection, weak=False)
    sys.addaudithook(lambda event, given: event in EVENTS and step(f"{event} {given[:2]}"))


if __name__ == "__main__":
    die_at(sys.argv.pop(1), int(sys.argv.pop(1)))
    sys.exit(main())
