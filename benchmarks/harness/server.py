"""A real `rembric serve`, with the embedding model, on a scratch data folder."""

import json
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from benchmarks.harness.client import Client
from benchmarks.harness.options import Options
from benchmarks.harness.report import progress
from tests.server import COMMAND, Server, wait_until

MODEL = "Xenova/all-MiniLM-L6-v2"


class Rembric:
    """`server` is the tests' `Server`: it has `url`, `env`, `run`, `stop` and `start`."""

    def __init__(self, server: Any, options: Options) -> None:
        self.server = server
        self.options = options
        self.token: str = server.run("token", "create", "benchmark")

    def client(self, slug: str) -> Client:
        return Client(self.server.port, slug, self.token)

    def fill(self, sizes: Mapping[str, int]) -> None:
        """Creates these projects, and writes so many made-up memories straight into each."""
        progress(f"making {sum(sizes.values()):,} memories in {len(sizes)} projects")
        self.beside("benchmarks.harness.filling.fill", dict(sizes), str(self.options.data))

    def beside(self, function: str, *arguments: object) -> Any:
        """Calls a function in a Django process on the server's database. JSON goes both ways."""
        module = function.rpartition(".")[0]
        code = f"import json, sys, {module}; print(json.dumps({function}(*json.load(sys.stdin))))"
        printed = subprocess.check_output(
            [*COMMAND, "manage", "shell", "--no-imports", "--command", code],
            env=self.server.env | {"LOG_LEVEL": "warning"},
            cwd=self.server.home,
            input=json.dumps(arguments),
            text=True,
        )
        return json.loads(printed)

    def start(self) -> None:
        """Returns once the model has loaded."""
        self.server.start()
        if self.server.env["REMBRIC_EMBEDDING_MODEL"] != "off":
            wait_until(lambda: f"model {MODEL} is ready" in self.server.log)

    def restart(self) -> None:
        self.server.stop()
        self.start()

    def resident_megabytes(self) -> float:
        """Of the server and every process below it."""
        listing = subprocess.check_output(["ps", "-A", "-o", "pid=,ppid=,rss="], text=True)
        processes = [tuple(map(int, line.split())) for line in listing.splitlines()]
        family = {self.server.process.pid}
        while children := {pid for pid, parent, _ in processes if parent in family} - family:
            family |= children
        return sum(kilobytes for pid, _, kilobytes in processes if pid in family) / 1024


@contextmanager
def serving(options: Options, projects: Mapping[str, int], **settings: object) -> Iterator[Rembric]:
    """A running server whose projects hold so many made-up memories each; 0 is allowed."""
    server = Server(**{"REMBRIC_EMBEDDING_MODEL": MODEL} | settings)
    try:
        rembric = Rembric(server, options)
        rembric.fill(projects)
        rembric.start()
        yield rembric
    finally:
        server.close()
