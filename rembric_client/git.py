"""What the client asks of a git checkout."""

from __future__ import annotations

import os

from rembric_client import files
from rembric_client.errors import Trouble
from rembric_client.processes import output_of


def find_root(directory: str) -> str:
    """The top of the checkout that holds the directory, or "" outside one."""
    while not os.path.exists(os.path.join(directory, ".git")):
        if directory == (directory := os.path.dirname(directory)):
            return ""
    return directory


def main_checkout(root: str) -> str:
    """For a linked worktree, the checkout that it belongs to. Otherwise the root itself."""
    folder = _git_folder(root)
    if common := _line(os.path.join(folder, "commondir")):
        return os.path.realpath(os.path.join(folder, common)).removesuffix(f"{os.sep}.git")
    return root


def superproject(root: str) -> str:
    """The checkout that has this one as a submodule, or ""."""
    outer = find_root(os.path.dirname(root)) if root else ""
    listed = _line(os.path.join(outer, ".gitmodules")) if outer else ""
    entries = (line.partition("=") for line in listed.splitlines())
    paths = (value.strip().strip('"') for key, _, value in entries if key.strip() == "path")
    return outer if root in (os.path.normpath(os.path.join(outer, p)) for p in paths) else ""


def branch(root: str) -> str:
    head = _line(os.path.join(_git_folder(root), "HEAD")) if root else ""
    name = head.partition("ref: refs/heads/")[2]
    # With the reftable format, HEAD is only a placeholder.
    return _ask(root, 0.5, "branch", "--show-current")[1] if name == ".invalid" else name


def head(root: str) -> str:
    """The commit that is checked out, or "" if there is none."""
    status, output = _ask(root, 10, "rev-parse", "--verify", "--quiet", "HEAD")
    return output if status == 0 else ""


def is_shallow(root: str) -> bool:
    return os.path.exists(os.path.join(_git_folder(main_checkout(root)), "shallow"))


def fingerprint(root: str, seconds: float) -> str | None:
    """The first commit. "" if there is none or the clone is shallow; None if git ran too long."""
    if is_shallow(root):
        return ""
    status, output = _ask(root, seconds, "rev-list", "--first-parent", "--max-parents=0", "HEAD")
    if status is None and _is_installed():
        return None
    return output if status == 0 else ""


def remotes(root: str) -> list[str]:
    """Their addresses, without credentials."""
    output = _ask(root, 0.5, "config", "--get-regexp", r"^remote\..*\.url$")[1]
    addresses = []
    for line in output.splitlines()[:8]:
        scheme, slashes, rest = line.partition(" ")[2].partition("://")
        addresses.append(f"{scheme}{slashes}{rest.rpartition('@')[2].partition('?')[0]}"[:512])
    return addresses


def is_untracked(path: str, seconds: float) -> bool | None:
    """False as well when git cannot tell, and None if it ran too long."""
    folder, name = os.path.split(path)
    if not find_root(folder):
        return True
    status, output = _ask(folder, seconds, "ls-files", "--", name)
    return None if status is None and _is_installed() else (status, output) == (0, "")


def ignored(paths: list[str]) -> set[str]:
    """Those of these real paths that git ignores: all of them, if it runs and cannot tell."""
    by_root: dict[str, list[str]] = {}
    for path in paths:
        if root := find_root(os.path.dirname(path)):
            by_root.setdefault(root, []).append(path)
    found: set[str] = set()
    for root, inside in by_root.items():
        status, output = _ask(root, 1, "-c", "core.quotePath=false", "check-ignore", "--", *inside)
        named = set(output.split("\n")) if status == 0 else set()
        has_failed = status not in (0, 1) and _is_installed()
        # git quotes an unusual name, and then there is no telling which path it was.
        found.update(inside if has_failed or not named.issubset(inside) else named)
    return found


def refusal(root: str) -> Trouble | None:
    """Says so if git will not work in the checkout, where every file then counts as ignored."""
    if not root or _ask(root, 1, "check-ignore", "--", ".git")[0] in (0, 1, None):
        return None
    import shlex

    return Trouble(
        "git refuses this checkout, so its ignored files cannot be told from the rest.",
        "git_refuses",
        fix="If another user owns it and you trust it, run `git config --global --add "
        f"safe.directory {shlex.quote(root)}`. Otherwise `git status` shows the cause.",
    )


def _is_installed() -> bool:
    """Found without running it, since on a busy machine that would time out too."""
    name = "git.exe" if os.name == "nt" else "git"
    return any(os.path.isfile(os.path.join(folder, name)) for folder in os.get_exec_path())


def _ask(root: str, seconds: float, *arguments: str) -> tuple[int | None, str]:
    command = ["git", "-C", root, "-c", "core.fsmonitor=false", *arguments]
    status, output = output_of(command, seconds)
    return status, output.decode(errors="replace").strip()


def _git_folder(root: str) -> str:
    folder = os.path.join(root, ".git")
    link = _line(folder).partition("gitdir: ")[2]
    return os.path.join(root, link) if link else folder


def _line(path: str) -> str:
    return files.read(path).decode(errors="replace").strip()
