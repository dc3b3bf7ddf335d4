"""Tells the server what became of the files that memories cite: hashes, never content.

It runs in the detached process that sends the spool, so no hook waits for it.
"""

from __future__ import annotations

import hashlib
import os
import time
from functools import cached_property, partial

from rembric_client import files, git, server
from rembric_client.capture.denylist import Denylist
from rembric_client.conversation import Conversation
from rembric_client.merges import Branches
from rembric_client.payloads import Json, as_integer, as_list, as_object, as_text
from rembric_client.processes import output_of

LARGEST_FILE = 8 * 1024 * 1024

_PAUSES = (0.3, 0.7, 2, 0)
_GIT_SECONDS = 20
_PATHS_PER_CALL = 100
_MOST_UNTRACKED = 300
_MOST_RENAME_SEARCHES = 20
_HISTORY_MARGIN_SECONDS = 30 * 24 * 3600  # A commit can be made long before it is merged.


class GitFailed(Exception):
    """Without git's answer a file would only seem to be gone, so nothing is reported."""


def run(host: str, session: str, directory: str) -> None:
    conversation = Conversation(host, session, directory)
    root = conversation.root or conversation.state.text("directory")
    if not (conversation.project and conversation.settings.capture and os.path.isdir(root)):
        return
    who = {**conversation.context(), "checkout": conversation.checkout}
    route = server.hook_path(conversation.project, "files")
    with files.Lock(f"survey-{conversation.checkout}", server.PATIENCE) as held:
        if not held:
            return
        for pause in _PAUSES:
            # The turn that has just ended may teach a lesson that cites files.
            asked = conversation.connection.post(f"{route}/cited", who)
            if not asked.get("reflecting"):
                break
            time.sleep(pause)
        cited = [as_object(each) for each in as_list(asked.get("files"))]
        awaited = [as_text(each) for each in as_list(asked.get("branches"))]
        if not (cited or awaited):
            return
        try:
            checkout = Checkout(root, conversation.denylist)
            report = checkout.report(cited) if cited else {}
            merged = checkout.merged(awaited)
        except GitFailed:
            return
        if merged:
            merges = server.hook_path(conversation.project, "merges")
            conversation.connection.post(merges, {"branches": merged})
        if report.get("files") and git.branch(conversation.root) == who.get("branch", ""):
            conversation.connection.post(route, {**who, **report})


class Checkout:
    """A git checkout, or a plain folder."""

    def __init__(self, root: str, denylist: Denylist) -> None:
        self.root, self.denylist = root, denylist
        self.is_git = git.find_root(root) == root
        self.head_at = 0
        self.committed: dict[str, str] = {}
        if self.is_git and self._git("rev-parse", "--verify", "--quiet", "HEAD", may_fail=True):
            self.head_at = int(self._git("log", "-1", "--no-show-signature", "--format=%ct"))
            for line in self._git("ls-tree", "-r", "-z", "HEAD").split("\0")[:-1]:
                fields, _, path = line.partition("\t")
                self.committed[path] = fields.split()[2]
        self.by_name: dict[str, list[str]] = {}
        for path in self.committed:
            self.by_name.setdefault(path.rpartition("/")[2], []).append(path)

    def report(self, cited: list[Json]) -> Json:
        asked = [{**each, "path": self._resolve(each)} for each in cited]
        allowed = self._allowed({each["path"] for each in asked})
        hashes = self._hashes(allowed)
        news = [each for each in asked if each["path"] in allowed and _is_news(each, hashes)]
        differing = [e for e in news if hashes.get(e["path"]) != e.get("hash")]
        history = self._history([e for e in differing if e.get("hash") or e["path"] not in hashes])
        renames: dict[str, dict[str, str]] = {}
        sightings = [self._sight(each, hashes, history, renames) for each in news]
        return {
            "trunk": self._is_on_trunk(),
            "headAt": self.head_at * 1000,
            "files": [each for each in sightings if each],
        }

    def merged(self, awaited: list[str]) -> list[str]:
        """Those of these branches that the trunk has taken in, if it is checked out."""
        if not (awaited and self.head_at):
            return []
        branches = Branches(self.root, partial(self._git, may_fail=True))
        branches.note_tip(awaited)
        return branches.merged(awaited) if self._is_on_trunk() else []

    def _sight(
        self,
        cited: Json,
        hashes: dict[str, str],
        history: dict[str, list[tuple[str, int, str, str]]],
        renames: dict[str, dict[str, str]],
    ) -> Json | None:
        path, baseline = cited["path"], as_text(cited.get("hash"))
        changes = history.get(path, [])
        since = (as_integer(cited.get("since")) or 0) // 1000
        deletions = [commit for commit, at, _, how in changes if how == "D" and at >= since]
        had = {self.committed.get(path), *(old for _, _, old, _ in changes)}
        descends = baseline in had or (path not in hashes and bool(deletions))
        now, found = path, hashes.get(path, "")
        if not found:
            if not (baseline or descends):
                return None
            deleted_by = next((commit for commit, _, _, how in changes if how == "D"), "")
            before = f"{deleted_by}^" if deleted_by and path not in self.committed else "HEAD"
            if moved := self._moved_to(path, {baseline, self.committed.get(path)}, before, renames):
                if not (found := self._hashes(self._allowed({moved})).get(moved, "")):
                    return None
                now = moved
        return {
            "id": cited.get("id"),
            "path": now,
            "hash": found,
            "committed": self.is_git and self.committed.get(now, "") == found,
            "descends": descends,
        }

    def _resolve(self, cited: Json) -> str:
        """A memory may give only the end of a path. That will do if one file has it."""
        path = as_text(cited.get("path"))
        if cited.get("hash") or os.path.lexists(os.path.join(self.root, path.replace("\0", ""))):
            return path
        named = self.by_name.get(path.rpartition("/")[2], [])
        ending = [each for each in named if each.endswith(f"/{path}")]
        return ending[0] if len(ending) == 1 else path

    def _allowed(self, paths: set[str]) -> set[str]:
        """The server chose these paths, so none may lead outside or to what is never captured."""
        real = {p: os.path.join(self.root, *p.split("/")) for p in paths if p and p.isprintable()}
        plain = {
            path: full
            for path, full in real.items()
            if os.path.realpath(full) == full
            and full.startswith(self.root + os.sep)
            and {"", ".git"}.isdisjoint(path.lower().split("/"))
            and (not os.path.lexists(full) or _is_small_file(full))
        }
        denied = {
            full
            for chunk in _chunks(list(plain.values()))
            for full in self.denylist.denied_among(chunk)
        }
        return {path for path, full in plain.items() if full not in denied}

    def _hashes(self, paths: set[str]) -> dict[str, str]:
        """Git's own ids, which are the same whatever line endings a machine checks out."""
        present = sorted(path for path in paths if _is_small_file(os.path.join(self.root, path)))
        if not self.is_git:
            return {path: _blob_id(files.read(os.path.join(self.root, path))) for path in present}
        found = [self._git("hash-object", "--", *chunk).split() for chunk in _chunks(present)]
        return {
            path: found[n // _PATHS_PER_CALL][n % _PATHS_PER_CALL] for n, path in enumerate(present)
        }

    def _history(self, cited: list[Json]) -> dict[str, list[tuple[str, int, str, str]]]:
        """By path and newest first: each change's commit, time, earlier content and letter."""
        history: dict[str, list[tuple[str, int, str, str]]] = {}
        if not (cited and self.head_at):
            return history
        earliest = min(as_integer(each.get("since")) or 0 for each in cited) // 1000
        log = ("log", "--first-parent", "-m", "--raw", "--no-abbrev", "--no-renames", "--no-follow")
        shape = ("-z", "--no-show-signature", "--format=%H %ct")
        since = f"--max-age={max(0, earliest - _HISTORY_MARGIN_SECONDS)}"
        for chunk in _chunks(sorted({each["path"] for each in cited})):
            fields = iter(self._git(*log, *shape, since, "--", *chunk).split("\0"))
            commit, at = "", "0"
            for words in map(str.split, fields):
                if len(words) == 2:
                    commit, at = words
                elif len(words) == 5:
                    change = (commit, int(at), words[2], words[4])
                    history.setdefault(next(fields), []).append(change)
        return history

    def _moved_to(
        self, path: str, contents: set[str | None], before: str, renames: dict[str, dict[str, str]]
    ) -> str:
        if not self.is_git:
            return ""
        if self.head_at and before not in renames:
            if len(renames) == _MOST_RENAME_SEARCHES:
                renames.clear()
            search = ("diff", "-M", "--diff-filter=R", "--name-status", "-z", before, "--")
            fields = self._git(*search, may_fail=True).split("\0")
            renames[before] = {fields[n]: fields[n + 1] for n in range(1, len(fields) - 1, 3)}
        if moved := renames.get(before, {}).get(path):
            return moved
        # A file that was moved without git is a new file with the old content or the old name.
        untracked = self._untracked
        alike = [new for new, content in untracked.items() if content in contents]
        alike = alike or [new for new in untracked if new.endswith(f"/{os.path.basename(path)}")]
        return alike[0] if len(alike) == 1 else ""

    @cached_property
    def _untracked(self) -> dict[str, str]:
        """Git walks the whole tree for these."""
        listed = self._git("ls-files", "-z", "--others", "--exclude-standard").split("\0")
        return self._hashes(self._allowed(set(listed[:_MOST_UNTRACKED])))

    def _is_on_trunk(self) -> bool:
        if not self.is_git:
            return False
        remote = self._git("symbolic-ref", "--short", "refs/remotes/origin/HEAD", may_fail=True)
        trunks = [remote.strip().partition("/")[2]] if remote else ["main", "master", "trunk"]
        return git.branch(self.root) in trunks

    def _git(self, *arguments: str, may_fail: bool = False) -> str:
        options = ["-c", "core.fsmonitor=false", "--no-optional-locks", "--literal-pathspecs"]
        status, output = output_of(["git", "-C", self.root, *options, *arguments], _GIT_SECONDS)
        if status is None or (status and not may_fail):
            raise GitFailed
        return "" if status else output.decode(errors="replace")


def _is_news(cited: Json, hashes: dict[str, str]) -> bool:
    found = hashes.get(cited["path"])
    state = "gone" if not found else "same" if found == cited.get("hash") else "changed"
    return state != cited.get("state") or bool(found and not cited.get("hash"))


def _is_small_file(path: str) -> bool:
    try:
        return os.path.isfile(path) and os.path.getsize(path) <= LARGEST_FILE
    except OSError:
        return False


def _blob_id(content: bytes) -> str:
    content = content.replace(b"\r\n", b"\n")
    return hashlib.sha1(b"blob %d\0" % len(content) + content, usedforsecurity=False).hexdigest()


def _chunks(items: list[str]) -> list[list[str]]:
    return [items[n : n + _PATHS_PER_CALL] for n in range(0, len(items), _PATHS_PER_CALL)]
