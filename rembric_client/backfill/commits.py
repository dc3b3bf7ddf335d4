"""Sends a checkout's commit messages: subject, body, author, date and paths, and never a diff."""

from __future__ import annotations

import os
import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from typing import IO

from rembric_client import drainer, files, git, limits, server
from rembric_client.capture import scrub
from rembric_client.capture.denylist import Denylist
from rembric_client.errors import Trouble
from rembric_client.payloads import Json, as_list, as_object
from rembric_client.projects import Place
from rembric_client.server import Connection
from rembric_client.text import one_line

# An empty field opens a commit. Its paths follow these six.
_FORMAT = "%x00%H%x00%an%x00%ae%x00%at%x00%s%x00%b"
_LOG = ("log", "-z", "--name-only", "--no-renames", "--no-show-signature", "--encoding=UTF-8")
_BOT = re.compile(
    r"\[bot\]|(?:^|[-_+])(?:bots?|robot)(?:@|$)|^(?:bot|github.actions)\b"
    r"|^(?:dependabot|renovate|greenkeeper|semantic-release|pre-commit-ci)",
    re.IGNORECASE,
)
_YEAR_3000 = 32_503_680_000
_TIPS_KEPT = 100


class Commits:
    """Those of the branch that is checked out. `counts` says what became of them."""

    def __init__(self, place: Place, connection: Connection, project: str, deny: list[str]) -> None:
        self.place, self.connection, self.project = place, connection, project
        self.denylist = Denylist(place.root, place.root, deny)
        self.head = git.head(place.root) if place.root else ""
        self.counts: Counter[str] = Counter()
        self._memo = files.home("commits", files.key_for(connection.url, project, place.main))

    def total(self, since: int = 0) -> int:
        """Of those that `read` goes through, with the bots' and the empty ones."""
        if not self.head:
            return 0
        return int(b"".join(self._git(["rev-list", "--count"], since, [])) or 0)

    def read(self, since: int = 0, known: list[str] | None = None) -> Iterator[Json]:
        """The newest first. It leaves out all that leads up to the `known` commits."""
        if not self.head:
            return
        output = self._git([*_LOG, f"--format={_FORMAT}"], since, known or [])
        for (sha, name, address, at, subject, body), paths in _records(output):
            self.counts["read"] += 1
            if _BOT.search(name) or _BOT.search(address):
                self.counts["bots"] += 1
            elif not any(map(str.isalnum, subject + body)):
                self.counts["empty"] += 1
            else:
                yield {
                    "sha": sha,
                    "author": scrub.clean(name, 200),
                    "at": min(int(at) if at.isdecimal() else 0, _YEAR_3000) * 1000,
                    "subject": scrub.clean(subject, limits.MESSAGE_BYTES),
                    "body": scrub.clean(body.strip(), limits.MESSAGE_BYTES),
                    "paths": [scrub.clean(p, 1024) for p in paths if not self.denylist.lists(p)],
                }

    def send(
        self, since: int = 0, *, only_new: bool = False, progress: Callable[[int], object] = int
    ) -> None:
        """The server knows a commit by what a rebase keeps of it, so sending again is harmless."""
        tips = as_list(files.read_record(self._memo).get("tips"))
        if not self.head or (only_new and self.head in tips):
            return
        for batch in drainer.in_batches(self.read(since, tips if only_new else [])):
            path = server.hook_path(self.project, "commits")
            reply = self.connection.post(path, {"commits": batch})
            if as_object(reply.get("policy")).get("capture") is False:
                raise capture_is_off(self.project)
            self.counts.update({name: reply[name] for name in ("stored", "duplicates", "dropped")})
            progress(self.counts["read"])
        tips = [*(tip for tip in tips if tip != self.head), self.head]
        files.write_record(self._memo, {"tips": tips[-_TIPS_KEPT:]})

    def _git(self, command: list[str], since: int, known: list[str]) -> Iterator[bytes]:
        """Each field of the output, as it comes."""
        # The first commit of a shallow clone would seem to add every file.
        shows_root = f"log.showRoot={not git.is_shallow(self.place.root)}"
        arguments = ["git", "-C", self.place.root, "-c", shows_root, *command, "--no-merges"]
        arguments += [f"--max-age={since // 1000}"] if since else []
        arguments += ["--ignore-missing", self.head, "--not", *known, "--"]
        if self.place.is_nested:  # The folder is a project of its own.
            arguments.append(f":(literal){os.path.dirname(self.place.file)}")
        # Set when a git hook runs the agent, and then they may name another repository.
        env = {name: os.environ[name] for name in os.environ.keys() - {"GIT_DIR", "GIT_WORK_TREE"}}
        with tempfile.TemporaryFile() as errors:
            with subprocess.Popen(
                arguments,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=errors,
                env=env | {"GIT_NO_LAZY_FETCH": "1"},
            ) as process:
                assert process.stdout is not None
                yield from _fields(process.stdout)
            if process.returncode:
                errors.seek(0)
                cause = one_line(errors.read(300).decode(errors="replace"))
                raise Trouble(f"git cannot list the commits: {cause}")


def capture_is_off(project: str) -> Trouble:
    fix = "An administrator can turn it on, on the project's page in admin."
    return Trouble(f"Capture is off for {project}.", fix=fix)


def _fields(output: IO[bytes]) -> Iterator[bytes]:
    unfinished: list[bytes] = []
    while chunk := output.read(65536):
        *ended, rest = chunk.split(b"\0")
        for field in ended:
            yield b"".join([*unfinished, field])
            unfinished = []
        unfinished.append(rest)
    if last := b"".join(unfinished):
        yield last


def _records(output: Iterator[bytes]) -> Iterator[tuple[list[str], list[str]]]:
    fields = (field.decode(errors="replace") for field in output)
    about: list[str] = []
    paths: list[str] = []
    for field in fields:
        if not field:
            if about:
                yield about, paths
            about, paths = list(islice(fields, 6)), []
        elif len(paths) < limits.COMMIT_PATHS:
            paths.append(field if paths else field.removeprefix("\n"))
    if len(about) == 6:
        yield about, paths
