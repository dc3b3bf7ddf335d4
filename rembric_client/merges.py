"""Finds which branches have been merged into the one that is checked out."""

from __future__ import annotations

import re
from collections.abc import Callable

from rembric_client import files, git
from rembric_client.payloads import as_text

_COMMITS_READ = 500
_SQUASHES_TRIED = 20
_FILES_COMPARED = 100


class Branches:
    """`ask` runs git in the checkout, and gives "" where git fails."""

    def __init__(self, root: str, ask: Callable[..., str]) -> None:
        self._root, self._ask = root, ask
        self._memo = files.home("branches", files.key_for(git.main_checkout(root)))

    def note_tip(self, awaited: list[str]) -> None:
        """Unless it was merged by a commit, a branch that is deleted leaves no other trace."""
        if (current := git.branch(self._root)) in awaited and self._was_committed_to(current):
            known = files.read_record(self._memo)
            tips = {name: known[name] for name in awaited if name in known}
            files.write_record(self._memo, {**tips, current: git.head(self._root)})

    def merged(self, awaited: list[str]) -> list[str]:
        log = ("log", "--no-show-signature", "--first-parent", f"-{_COMMITS_READ}")
        subjects = self._ask(*log, "--merges", "--format=%s")
        refs = self._ask(
            "for-each-ref", "--format=%(refname) %(objectname)", "refs/heads", "refs/remotes/origin"
        )
        tips = dict(line.split(" ") for line in refs.splitlines())
        noted, found = files.read_record(self._memo), []
        for name in (each for each in awaited if each != git.branch(self._root)):
            tip = tips.get(f"refs/heads/{name}") or tips.get(f"refs/remotes/origin/{name}")
            is_named = not tip and _names_merge_of(name, subjects)
            tip = tip or as_text(noted.get(name))
            if is_named or (tip and self._holds(name, tip)):
                found.append(name)
        return found

    def _was_committed_to(self, name: str) -> bool:
        moves = self._ask("log", "-g", "--format=%gs", f"refs/heads/{name}", "--")
        return any(move.startswith("commit") for move in moves.splitlines())

    def _holds(self, name: str, tip: str) -> bool:
        base = self._ask("merge-base", "HEAD", tip).strip()
        if base == tip:
            # A branch that has no commit of its own yet is contained too.
            line = self._ask("rev-list", "--first-parent", f"-{_COMMITS_READ}", "HEAD").split()
            if tip not in line:
                return bool(line) and self._ask("merge-base", line[-1], tip).strip() != tip
            return name in files.read_record(self._memo) or self._was_committed_to(name)
        # After a squash or a rebase, some commit here has the branch's files as it left them.
        changed = base and self._ask("diff", "--name-only", "--no-renames", "-z", base, tip, "--")
        if not (paths := changed.split("\0")[:-1][:_FILES_COMPARED]):
            return False
        later = self._ask("rev-list", "--first-parent", f"{base}..HEAD", "--", *paths).split()
        wanted = self._ask("ls-tree", "-z", tip, "--", *paths)
        return any(
            self._ask("ls-tree", "-z", commit, "--", *paths) == wanted
            for commit in later[:_SQUASHES_TRIED]
        )


def _names_merge_of(name: str, subjects: str) -> bool:
    """As git, GitHub, GitLab and Bitbucket word a merge."""
    branch = re.escape(name)
    merge = (
        rf"^Merge (?:remote-tracking )?branch '(?:origin/)?{branch}'"
        rf"|^Merge pull request #\d+ from [^/\s]+/{branch}$|^Merged in {branch} \("
    )
    return re.search(merge, subjects, re.MULTILINE) is not None
