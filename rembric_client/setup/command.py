"""Puts `rembric` on the PATH."""

from __future__ import annotations

import importlib.util
import os
import shlex
import sys
from pathlib import Path

from rembric_client import files
from rembric_client.payloads import as_list
from rembric_client.setup import releases
from rembric_client.setup.edits import MARK, Edit, Line, OwnFile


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
    if undoing or not is_on_path():
        found.append(_path_edit())
    return found


def is_on_path() -> bool:
    return Path.home() / ".local" / "bin" in map(Path, os.get_exec_path())


def _path_edit() -> Edit:
    shell, summary = os.path.basename(os.environ.get("SHELL", "")), "~/.local/bin on the PATH"
    if shell == "fish":
        path = Path.home() / ".config/fish/conf.d/rembric.fish"
        return OwnFile(path, summary, f"# {MARK}.\nfish_add_path --path $HOME/.local/bin\n")
    bash = ".bash_profile" if sys.platform == "darwin" else ".bashrc"
    profile = Path.home() / {"zsh": ".zshrc", "bash": bash}.get(shell, ".profile")
    return Line(profile, summary, f'export PATH="$PATH:$HOME/.local/bin"  # {MARK}.')
