"""Puts `rembric` on the PATH."""

from __future__ import annotations

import importlib.util
import os
import shlex
import sys
from pathlib import Path

from rembric_client import config, files
from rembric_client.errors import Trouble
from rembric_client.payloads import as_list
from rembric_client.setup import releases
from rembric_client.setup.edits import MARK, Change, Edit, Line, OwnFile, plan
from rembric_client.setup.host import folder_from

# On macOS, bash reads only the first of these that exists, so a new one would hide the user's own.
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
    """Hosts do not need the command, so a file that cannot be changed stops nothing."""
    found = []
    for edit in _edits(undoing):
        try:
            found += plan([edit], undoing=undoing)
        except Trouble as trouble:
            print(f"Skipping {edit.summary}. {trouble.cause}")
    return found


def carry_out(planned: list[Change], backups: Path) -> list[Change]:
    """Returns the changes that could be made."""
    made = []
    with config.Editing() as stored:
        record = stored["command"]
        changed, created = as_list(record.get("changed")), as_list(record.get("created"))
        for change in planned:
            try:
                change.carry_out(backups, created)
            except Trouble as trouble:
                print(f"Skipping {change.summaries[0]}. {trouble.cause}")
                continue
            made.append(change)
            path = str(change.path)
            changed = sorted({*changed} - {path} if change.undoing else {*changed, path})
        record.update(changed=changed, created=[path for path in created if path in changed])
    return made


def is_on_path() -> bool:
    return _script().path.parent in map(Path, os.get_exec_path())


def reaches_new_terminals() -> bool:
    try:
        return sys.platform != "win32" and not plan([_on_the_path(profile())])
    except Trouble:
        return False


def profile() -> Path:
    """The file that the user's shell reads when a terminal opens."""
    shell = os.path.basename(os.environ.get("SHELL", ""))
    if shell == "fish":
        return folder_from("XDG_CONFIG_HOME", "~/.config") / "fish/conf.d/rembric.fish"
    if shell == "zsh":
        return folder_from("ZDOTDIR", "~") / ".zshrc"
    if shell != "bash":
        return Path.home() / ".profile"
    if sys.platform != "darwin":
        return Path.home() / ".bashrc"
    for_login = [Path.home() / name for name in LOGIN_PROFILES]
    return next(filter(Path.exists, for_login), for_login[-1])


def _edits(undoing: bool) -> list[Edit]:
    script = _script()
    if undoing:  # The user's shell may have changed since.
        changed = map(Path, as_list(config.load()["command"].get("changed")))
        return [script, *(_on_the_path(path) for path in changed if path != script.path)]
    if sys.platform == "win32" or is_on_path():
        return [script]
    return [script, _on_the_path(profile())]


def _script() -> Edit:
    folder = Path.home() / ".local" / "bin"
    client, server = releases.shell_line(releases.command()), server_command()
    if sys.platform == "win32":
        return OwnFile(folder / "rembric.cmd", "the command", f"@rem {MARK}\n@{client} %*\n")
    lines = ["#!/bin/sh", f"# {MARK}.", f"export REMBRIC_CLIENT_DIR={shlex.quote(files.home())}"]
    if server:
        lines.append(f'[ -x {shlex.quote(server[0])} ] && exec {shlex.join(server)} "$@"')
    return OwnFile(folder / "rembric", "the command", "\n".join([*lines, f'exec {client} "$@"\n']))


def _on_the_path(path: Path) -> Edit:
    summary = "~/.local/bin on the PATH"
    if path.suffix == ".fish":
        return OwnFile(path, summary, f"# {MARK}.\nfish_add_path --path $HOME/.local/bin\n")
    return Line(path, summary, f'export PATH="$PATH:$HOME/.local/bin"  # {MARK}.')
