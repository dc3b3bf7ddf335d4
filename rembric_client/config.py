"""What `connect` and `init` have stored. The file holds tokens, so only its owner can read it.

hosts         For each connected host: its `connection`, `settings`, `distiller` and `created` files
command       The files `changed` to put `rembric` on the PATH, and those of them `created`
accepted      For each tracked `.rembric`, the slug that the user accepted
directories   The projects of folders that could not be bound on the server
agentsMd      For each checkout, the `file` and `budget` of its section, and whether it is `auto`
autoProjects  Whether a new repository gets a project of its own
follows       For each checkout, and each of its projects, what is sent as it changes
localServer   The `command`, `environment` and `url` of a server that the client may start
machine       A random name, by which the server knows where a host loads its own memories
"""

from __future__ import annotations

import json

from rembric_client import files
from rembric_client.errors import Trouble
from rembric_client.payloads import Json, as_object, parse_object


def path() -> str:
    return files.home("config.json")


def load() -> Json:
    data = files.read(path())
    stored = parse_object(files.decode(data, "replace"))
    if data and not stored:
        raise Trouble(
            f"{path()} is not valid JSON.",
            "not_configured",
            fix="Repair it, or delete it and run `rembric connect`.",
        )
    for section in ("hosts", "command", "accepted", "directories", "agentsMd"):
        stored[section] = as_object(stored.get(section))
    return stored


def of_host(stored: Json, host: str) -> Json:
    return as_object(stored["hosts"].get(host))


class Editing:
    """`with Editing() as stored:` changes the file, one process at a time."""

    def __enter__(self) -> Json:
        self.lock = files.Lock("config", 30)
        try:
            if not self.lock.__enter__():
                raise Trouble(f"Another rembric command is changing {path()}.", fix="Try again.")
            self.stored = {"format": files.FORMAT, **load()}
        except Trouble:
            self.lock.__exit__()
            raise
        return self.stored

    def __exit__(self, failure: object, *details: object) -> None:
        try:
            if failure is None:
                files.write(path(), f"{json.dumps(self.stored, indent=2)}\n".encode(), durable=True)
        finally:
            self.lock.__exit__()
