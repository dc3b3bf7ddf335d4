"""Puts `rembric` on the PATH."""

from __future__ import annotations

import importlib.util
import os
import shlex
import sys
from pathlib import Path

from rembric_client import files
from rembric_client.errors import Trouble
from rembric_client.payloads import as_list
from rembric_client.setup import releases
from rembric_client.setup.edits import MARK, Change, Edit, Line, OwnFile, plan
from rembric_client.setup.host import folder_from

ON_THE_PATH = "~/.local/bin on the PATH"
# Bash reads only the first of these that exists, so a new one would hide the user's own.
LOGIN_PROFILES = (".bash_profile", ".bash_login", ".profile")


def server_command() -> list[str]:
    """Runs the whole of `rembric`, server verbs included. Empty where there is only the client."""
    if importlib.util.find_spec("rembric") and importlib.util.find_spec("django"):
        return [sys.executable, "-P", "-m", "rembric"]
    known = as_list(files.read_record(files.home("server-command.json")).get("command"))
    return known if known and os.access(known[0], os.X_OK) else []


def remember_server_command() -> None:
    """For the installed client, which cannot see the server's packages."""
    if command := server_command():
        files.write_record(files.home("server-command.json"), {"command": command})


def changes(*, undoing: bool = False) -> list[Change]:
    """Hosts do not need the command, so a profile that cannot be changed stops nothing."""
    found = []
    for edit in edits(undoing=undoing):
        try:
            found += plan([edit], undoing=undoing)
        except Trouble as trouble:
            print(f"Skipping {edit.summary}. {trouble.cause}")
    return found


def edits(*, undoing: bool = False) -> list[Edit]:
    folder = Path.home() / ".local" / "bin"
    client, server = releases.shell_line(releases.command()), server_command()
    if sys.platform == "win32":
        return [OwnFile(folder / "rembric.cmd", "the command", f"@rem {MARK}\n@{client} %*\n")]
    lines = ["#!/bin/sh", f"# {MARK}.", f"export REMBRIC_CLIENT_DIR={shlex.quote(files.home())}"]
    if server:
        lines.append(f'[ -x {shlex.quote(server[0])} ] && exec {shlex.join(server)} "$@"')
    script = "\n".join([*lines, f'exec {client} "$@"', ""])
    found: list[Edit] = [OwnFile(folder / "rembric", "the command", script)]
    if undoing:  # The user's shell may have changed since.
        found += [_fish(), _zsh(), *map(_in_home, (".bashrc", *LOGIN_PROFILES))]
    elif not is_on_path():
        shell = os.path.basename(os.environ.get("SHELL", ""))
        edit = {"fish": _fish, "zsh": _zsh, "bash": _bash}.get(shell)
        found.append(edit() if edit else _in_home(".profile"))
    return found


def is_on_path() -> bool:
    return Path.home() / ".local" / "bin" in map(Path, os.get_exec_path())


def _fish() -> Edit:
    path = folder_from("XDG_CONFIG_HOME", "~/.config") / "fish/conf.d/rembric.fish"
    return OwnFile(path, ON_THE_PATH, f"# {MARK}.\nfish_add_path --path $HOME/.local/bin\n")


def _zsh() -> Edit:
    return _export(folder_from("ZDOTDIR", "~") / ".zshrc")


def _bash() -> Edit:
    # Terminals on macOS open login shells.
    names = LOGIN_PROFILES if sys.platform == "darwin" else (".bashrc",)
    return _in_home(next((name for name in names if (Path.home() / name).exists()), names[-1]))


def _in_home(name: str) -> Edit:
    return _export(Path.home() / name)


def _export(profile: Path) -> Edit:
    return Line(profile, ON_THE_PATH, f'export PATH="$PATH:$HOME/.local/bin"  # {MARK}.')
