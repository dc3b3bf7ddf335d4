"""An installation on a small disk of its own, and the means to break each part of it."""

import errno
import os
import pwd
import shutil
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from tests.rembric.server.calls import request
from tests.server import COMMAND, Server, free_port, wait_until

DISK_MEGABYTES = 500


class Service:
    """A process that leads a group, so that its children can be ended with it."""

    def __init__(self, command: Sequence[object], log: Path, ready: str, **options: Any) -> None:
        self.command, self.log, self.ready = list(map(str, command)), log, ready
        self.options = options
        self.process: subprocess.Popen[bytes] | None = None

    @property
    def runs(self) -> bool:
        return self.process is not None and self.process.poll() is None

    def start(self) -> None:
        with open(self.log, "ab") as log:
            earlier = log.tell()
            self.process = subprocess.Popen(
                self.command, stdout=log, stderr=log, start_new_session=True, **self.options
            )
        wait_until(lambda: not self.runs or self.ready.encode() in self.log.read_bytes()[earlier:])
        if not self.runs:
            raise RuntimeError(self.log.read_text()[-3000:])

    def stop(self, with_signal: int = signal.SIGKILL) -> None:
        if self.process is not None:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, with_signal)
            self.process.wait()
            self.process = None


class Site:
    """With PostgreSQL it also has Redis, a worker and two web processes."""

    def __init__(self, scratch: Path, model_files: list[str], *, is_team: bool) -> None:
        self.scratch, self.is_team, self.disk = scratch, is_team, scratch / "disk"
        self.disk.mkdir()
        size = f"size={DISK_MEGABYTES}m"
        subprocess.run(["mount", "-t", "tmpfs", "-o", size, "tmpfs", self.disk], check=True)
        (scratch / "model").mkdir()
        self.weights, _ = (Path(shutil.copy(file, scratch / "model")) for file in model_files)
        self.server = Server(
            fresh=True,
            PATH=os.environ["PATH"],
            REMBRIC_DATA_DIR=self.disk / "data",
            REMBRIC_EMBEDDING_MODEL=scratch / "model",
        )
        self.server.data_dir = self.disk / "data"
        if is_team:
            self._add_services()
        workers = ["--workers", "2"] if is_team else []
        self.web = self._rembric("is running at", "serve", *workers)
        self.worker = self._rembric("worker is running", "worker")

    def metric(self, name: str) -> float:
        text = request(self.server, "/metrics", token=self.server.admin_token).text
        [line] = [line for line in text.splitlines() if line.startswith(f"{name} ")]
        return float(line.split()[1])

    def fill_disk(self) -> None:
        with open(self.disk / "ballast", "ab", buffering=0) as ballast:
            try:
                while True:
                    ballast.write(bytes(1 << 20))
            except OSError as error:
                if error.errno != errno.ENOSPC:
                    raise

    def free_disk(self) -> None:
        (self.disk / "ballast").unlink()

    def _rembric(self, ready: str, verb: str, *arguments: str) -> Service:
        log = self.scratch / f"{verb}.log"
        return Service([*COMMAND, verb, *arguments], log, ready, env=self.server.env, cwd="/")

    def _add_services(self) -> None:
        # PostgreSQL refuses to run as root.
        as_user: dict[str, Any] = {"cwd": "/"}
        if os.getuid() == 0:
            as_user |= {"user": "nobody", "group": pwd.getpwnam("nobody").pw_gid}
        data, port = self.disk / "postgres", free_port()
        options = ["--username=rembric", "--encoding=UTF8", "--no-locale", "--wal-segsize=1"]
        subprocess.run(["initdb", data, *options], check=True, capture_output=True, **as_user)
        command = ["postgres", "-D", data, "-h", "127.0.0.1", "-p", port, "-k", ""]
        log = self.scratch / "postgres.log"
        self.postgres = Service(command, log, "ready to accept connections", **as_user)
        self.postgres.start()
        self.server.database = "postgres"
        self.server.env["REMBRIC_DATABASE_URL"] = f"postgresql://rembric@127.0.0.1:{port}/postgres"

        port = free_port()
        command = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""]
        self.redis = Service(command, self.scratch / "redis.log", "Ready to", cwd=self.scratch)
        self.redis.start()
        self.server.env["REMBRIC_BROKER_URL"] = f"redis://127.0.0.1:{port}/0"
