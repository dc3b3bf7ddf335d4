"""A real `rembric serve` on a scratch data folder and a free port."""

import atexit
import functools
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path
from urllib.parse import urlsplit

import psycopg

POSTGRES_URL = os.environ.get("REMBRIC_TEST_DATABASE_URL", "")
SERVER_PYTHON = os.environ.get("REMBRIC_TEST_SERVER_PYTHON", sys.executable)
COMMAND = [SERVER_PYTHON, "-P", "-m", "rembric"]
CHECKOUT = Path(__file__).resolve().parent.parent
PATIENCE = 120
# What a download of the embedding model may need.
INHERITED = ("HF_", "SSL_", "REQUESTS_CA_BUNDLE", "HTTPS_PROXY", "NO_PROXY", "OPENBLAS_")


class Server:
    """`with Server(SETTING="value") as server:` starts one, then stops and removes it.

    Without `with`, call `run` or `start`, and `close` at the end. The database is a copy of a
    migrated one, unless `fresh` is set. The embedding model is off unless a setting names one.
    """

    def __init__(self, *, fresh=False, port=None, **settings):
        self.home = Path(tempfile.mkdtemp(prefix="rembric-server-"))
        self.data_dir = self.home / "data"
        self.port = port or free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.process = None
        self.database = f"rembric_{uuid.uuid4().hex}" if POSTGRES_URL else None
        self.env = {
            "HF_HOME": str(Path.home() / ".cache/huggingface"),
            **{name: value for name, value in os.environ.items() if name.startswith(INHERITED)},
            "PATH": os.defpath,
            "HOME": str(self.home),
            "PYTHONPATH": str(CHECKOUT),
            "REMBRIC_DATA_DIR": str(self.data_dir),
            "REMBRIC_PORT": str(self.port),
            "REMBRIC_EMBEDDING_MODEL": "off",
            "REMBRIC_OAUTH_CLIENT_DOCUMENTS": "false",
        }
        if self.database:
            template = "template0" if fresh else _migrated().database
            _administer(f"CREATE DATABASE {self.database} TEMPLATE {template}")
            address = urlsplit(POSTGRES_URL)._replace(path=f"/{self.database}")
            self.env["REMBRIC_DATABASE_URL"] = address.geturl()
        elif not fresh:
            shutil.copytree(_migrated().data_dir, self.data_dir)
        self.env |= {name: str(value) for name, value in settings.items()}

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.close()
            raise

    def __exit__(self, *error):
        self.close()

    @property
    def log(self):
        """All that the latest start has printed."""
        return (self.home / "server.log").read_text()

    @property
    def admin_token(self):
        chosen = self.env.get("REMBRIC_ADMIN_TOKEN")
        return chosen or (self.data_dir / "admin-token").read_text().strip()

    def attempt(self, *arguments, input=None, **settings):
        """Runs `rembric` beside the server, and returns the finished process."""
        return subprocess.run(
            [*COMMAND, *map(str, arguments)],
            env=self.env | settings,
            cwd=self.home,
            input=input or "",
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )

    def run(self, *arguments, **options):
        """Runs a command that must succeed, and returns its standard output."""
        done = self.attempt(*arguments, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def python(self, code):
        """Runs code with Django set up on this server's database, and returns what it prints."""
        return self.run("manage", "shell", "--no-imports", "--command", code)

    def start(self, *arguments):
        with open(self.home / "server.log", "w") as log:
            self.process = subprocess.Popen(
                [*COMMAND, "serve", *arguments],
                env=self.env,
                cwd=self.home,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
            )
        wait_until(lambda: "is running at" in self.log or self.process.poll() is not None)
        assert self.process.poll() is None, self.log
        return self

    def stop(self, with_signal=signal.SIGTERM):
        """Returns the exit status."""
        self.process.send_signal(with_signal)
        return self.process.wait(PATIENCE)

    def kill(self):
        self.stop(signal.SIGKILL)

    def close(self):
        if self.process:
            self.kill()
        if self.database:
            _administer(f"DROP DATABASE IF EXISTS {self.database} WITH (FORCE)")
        shutil.rmtree(self.home, ignore_errors=True)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition, seconds=PATIENCE):
    """Returns the condition's first true result."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Still waiting after {seconds} s."
        time.sleep(0.05)
    return result


@functools.cache
def _migrated():
    template = Server(fresh=True)
    atexit.register(template.close)
    template.run("project", "list")
    return template


def _administer(statement):
    with psycopg.connect(POSTGRES_URL, autocommit=True) as connection:
        connection.execute(statement)
