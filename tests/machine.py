"""A user's machine: a scratch home, an empty environment and a git repository."""

import json
import os
import subprocess
import uuid
from pathlib import Path

from rembric_client import processes
from rembric_client.server import Connection
from tests.server import COMMAND, PATIENCE, wait_until


class Machine:
    def __init__(self, folder, **environment):
        # Spaces and accents, so that every test checks the quoting of paths.
        self.home = Path(folder).resolve() / "café d'été"
        self.client_dir = self.home / ".rembric-client"
        self.env = {"HOME": str(self.home), "PATH": os.defpath, **environment}
        self.repository = self.new_repository("shop")

    def new_repository(self, name):
        folder = self.home / name
        folder.mkdir(parents=True)
        self.git("init", "--initial-branch=main", cwd=folder)
        self.git("commit", "--allow-empty", "--message", uuid.uuid4().hex, cwd=folder)
        return folder

    def git(self, *arguments, cwd=None):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        command = ["git", *identity, *map(str, arguments)]
        subprocess.run(
            command, cwd=cwd or self.repository, env=self.env, check=True, capture_output=True
        )

    def attempt(self, *arguments, input="", cwd=None, command=None, **environment):
        """Runs `rembric` as on a machine with only the client. Returns the finished process."""
        return subprocess.run(
            [*(command or processes.client_command()), *map(str, arguments)],
            cwd=cwd or self.repository,
            env=self.env | environment,
            input=input,
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            timeout=PATIENCE,
            start_new_session=True,  # Away from the terminal of whoever runs the tests.
        )

    def run(self, *arguments, **options):
        done = self.attempt(*arguments, **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def connect(self, host, account, *arguments):
        return self.run("connect", host, "--yes", *arguments, **account.environment)

    def beside(self, server):
        """Options for `run` that give it the whole of `rembric`, and that server's data."""
        names = (
            "REMBRIC_DATA_DIR",
            "REMBRIC_DATABASE_URL",
            "REMBRIC_EMBEDDING_MODEL",
            "PYTHONPATH",
        )
        shared = {name: server.env[name] for name in names if name in server.env}
        return {"command": COMMAND, **shared}

    def hook(self, host, payload, **options):
        """The hook's reply. It must exit 0, with nothing on standard error."""
        done = self.attempt("hook", host, input=json.dumps(payload), **options)
        assert (done.returncode, done.stderr) == (0, "")
        return json.loads(done.stdout or "{}")

    def activity(self, *arguments):
        """The events on the server, once the spool is empty."""
        self.settle()
        return [json.loads(line) for line in self.run("activity", *arguments).splitlines()]

    def settle(self):
        wait_until(lambda: not self.spooled() or (self.run("background", "drain") and False))

    def spooled(self):
        return sorted(self.client_dir.glob("spool/*.json"))

    def write(self, files):
        for name, text in files.items():
            (self.home / name).parent.mkdir(parents=True, exist_ok=True)
            (self.home / name).write_text(text)

    def files(self):
        """The text of each file in the home, but for the client's own and the repository's."""
        ours = {self.client_dir, self.repository}
        paths = [path for path in self.home.rglob("*") if not ours & set(path.parents)]
        return {str(p.relative_to(self.home)): p.read_text() for p in paths if p.is_file()}

    def files_holding(self, text):
        return files_holding(self.client_dir, text)


class Account:
    """A token that reaches every project of a running server."""

    def __init__(self, server):
        self.server, self.url = server, server.url
        self.token = server.run("token", "create", f"machine-{uuid.uuid4().hex[:8]}")
        self.connection = Connection("test", {"url": self.url, "token": self.token})
        self.environment = {"REMBRIC_SERVER_URL": self.url, "REMBRIC_API_TOKEN": self.token}

    def new_project(self):
        slug = f"shop-{uuid.uuid4().hex[:8]}"
        self.call("", "project.create", slug=slug)
        return slug

    def call(self, project, tool, **arguments):
        return self.connection.call_tool(project, tool, arguments)

    def sessions_of(self, project, *memory_ids):
        found = self.call(project, "memory.get_batch", ids=memory_ids)["memories"]
        return [memory["sessionId"] for memory in found]

    def save(self, project, content, type="project"):
        return self.call(project, "memory.save", type=type, title=content[:60], content=content)


def files_holding(folder, text):
    found = []
    for path in Path(folder).rglob("*"):
        try:
            if path.is_file() and text.encode() in path.read_bytes():
                found.append(path)
        except FileNotFoundError:
            continue  # A drainer has just sent it.
    return found
