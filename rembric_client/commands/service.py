"""Keeps `rembric serve` running: a systemd user unit on Linux, a launchd agent on macOS."""

from __future__ import annotations

import argparse
import os
import plistlib
import subprocess
import sys
from pathlib import Path

from rembric_client import files, settings
from rembric_client.errors import Trouble
from rembric_client.setup import command, credentials, terminal
from rembric_client.setup.host import folder_from

UNIT = "rembric.service"
LABEL = "rembric.server"

_CLIENT_NAMES = (
    *settings.NAMES,
    "server_url",
    "api_token",
    "project_slug",
    "client_dir",
    "ca_file",
)
_SERVER_PREFIXES = ("REMBRIC_", "HF_", "AUTH_LOCKOUT_", "RATE_LIMIT_", "JUDGMENT_", "CANDIDATES_")
_SERVER_NAMES = ("LOG_LEVEL", "MAX_BODY_BYTES", "SESSION_ABANDON_AFTER_MS")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    install = actions.add_parser("install", help="start it now and at boot, with today's settings")
    install.add_argument("--print", action="store_true", help="only print the service's file")
    actions.add_parser("status", help="say whether it is running")
    actions.add_parser("uninstall", help="stop it and remove the service; the data stays")


def run(options: argparse.Namespace) -> int:
    if sys.platform not in ("linux", "darwin"):
        raise Trouble("A service needs systemd or launchd.", fix="Run `rembric serve` at sign-in.")
    manager = Launchd() if sys.platform == "darwin" else Systemd()
    if options.action == "install":
        _install(manager, only_print=options.print)
    elif not manager.path.exists():
        print("The service is not installed.")
        return int(options.action == "status")
    elif options.action == "status":
        is_running = manager.is_running()
        print(f"The service is {'running' if is_running else 'stopped'}. Its log: {manager.log}")
        return int(not is_running)
    else:
        manager.stop()
        manager.path.unlink()
        print("The service is stopped and removed. Your data stays.")
    return 0


def _install(manager: Systemd | Launchd, *, only_print: bool) -> None:
    if not (server := command.server_command()):
        raise Trouble("This machine has only the client, so there is no server to run.")
    text = manager.describe([*server, "serve"], _server_environment())
    if only_print:
        print(text, end="")
        return
    is_new = not manager.path.exists()
    if is_new and _a_server_is_running():
        raise Trouble("A server is running on this data folder.", fix="Stop it, and try again.")
    files.write(str(manager.path), text.encode(), durable=True)
    try:
        manager.start()
    except Trouble:
        if is_new:
            manager.path.unlink()
        raise
    print(f"Installed and started {terminal.short(manager.path)}. Its log: {manager.log}")


class Systemd:
    log = f"journalctl --user --unit {UNIT}"

    def __init__(self) -> None:
        self.path = folder_from("XDG_CONFIG_HOME", "~/.config") / "systemd" / "user" / UNIT

    def describe(self, arguments: list[str], environment: dict[str, str]) -> str:
        start = " ".join(self._quote(word).replace("$", "$$") for word in arguments)
        lines = [
            *("[Unit]", "Description=Rembric memory server", ""),
            *("[Service]", f"ExecStart={start}", "Restart=on-failure", "RestartSec=5"),
            *(f"Environment={self._quote(f'{name}={text}')}" for name, text in environment.items()),
            *("", "[Install]", "WantedBy=default.target", ""),
        ]
        return "\n".join(lines)

    def start(self) -> None:
        for arguments in (["daemon-reload"], ["enable", UNIT], ["restart", UNIT]):
            _call("systemctl", "--user", *arguments)
        if not _succeeds("loginctl", "--no-ask-password", "enable-linger"):
            print("It starts when you sign in. `loginctl enable-linger` makes it start at boot.")

    def stop(self) -> None:
        _call("systemctl", "--user", "disable", "--now", UNIT)

    def is_running(self) -> bool:
        return _succeeds("systemctl", "--user", "is-active", UNIT)

    def _quote(self, text: str) -> str:
        for plain, escaped in (("\\", "\\\\"), ('"', '\\"'), ("\n", "\\n"), ("%", "%%")):
            text = text.replace(plain, escaped)
        return f'"{text}"'


class Launchd:
    def __init__(self) -> None:
        self.path = Path.home() / "Library" / "LaunchAgents" / f"{LABEL}.plist"
        self.log = str(Path.home() / "Library" / "Logs" / "rembric.log")
        self.domain = f"gui/{os.getuid()}"

    def describe(self, arguments: list[str], environment: dict[str, str]) -> str:
        agent = {
            "Label": LABEL,
            "ProgramArguments": arguments,
            "EnvironmentVariables": environment,
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
            "StandardOutPath": self.log,
            "StandardErrorPath": self.log,
        }
        return plistlib.dumps(agent).decode()

    def start(self) -> None:
        self.stop()
        _call("launchctl", "bootstrap", self.domain, str(self.path))

    def stop(self) -> None:
        _succeeds("launchctl", "bootout", f"{self.domain}/{LABEL}")

    def is_running(self) -> bool:
        try:
            return "state = running" in _call("launchctl", "print", f"{self.domain}/{LABEL}")
        except Trouble:
            return False


def _server_environment() -> dict[str, str]:
    chosen = {
        name: value
        for name, value in sorted(os.environ.items())
        if (name.startswith(_SERVER_PREFIXES) or name in _SERVER_NAMES)
        and name.removeprefix("REMBRIC_").lower() not in _CLIENT_NAMES
    }
    return chosen | {"REMBRIC_DATA_DIR": str(credentials.data_folder())}


def _a_server_is_running() -> bool:
    import fcntl

    try:
        with open(credentials.data_folder() / "server.lock") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def _call(*arguments: str) -> str:
    try:
        done = subprocess.run(arguments, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    except FileNotFoundError:
        fix = "Have your own supervisor run `rembric serve`."
        raise Trouble(f"This machine has no {arguments[0]}.", fix=fix) from None
    if done.returncode:
        raise Trouble(f"`{' '.join(arguments)}` failed: {' '.join(done.stderr.split())}")
    return done.stdout


def _succeeds(*arguments: str) -> bool:
    try:
        _call(*arguments)
    except Trouble:
        return False
    return True
