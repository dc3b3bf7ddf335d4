"""Keeps `rembric serve` running: on demand, as a systemd user unit or as a launchd agent."""

from __future__ import annotations

import argparse
import os
import plistlib
import subprocess
import sys
from pathlib import Path

from rembric_client import config, files, local_server
from rembric_client.errors import Trouble
from rembric_client.server import stored_connections
from rembric_client.setup import command, terminal
from rembric_client.setup.host import folder_from

UNIT = "rembric.service"
LABEL = "rembric.server"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    actions.add_parser(
        "start", help="(re)start it with today's settings, and whenever it is needed"
    )
    actions.add_parser("stop", help="stop it, and no longer start it when it is needed")
    install = actions.add_parser("install", help="start it now and at boot, with today's settings")
    install.add_argument("--print", action="store_true", help="only print the service's file")
    actions.add_parser("status", help="say whether it is running")
    actions.add_parser("uninstall", help="stop it and remove the service; the data stays")


def run(options: argparse.Namespace) -> int:
    manager = _manager()
    if options.action == "install":
        _install(manager, only_print=options.print)
    elif not manager.path.exists():
        return _on_demand(options.action)
    elif options.action == "start":
        manager.start()
        print("The service is started, with the settings that it was installed with.")
    elif options.action == "stop":
        manager.stop()
        print("The service is stopped. `rembric service start` starts it again.")
    elif options.action == "status":
        is_running = manager.is_running()
        print(f"The service is {'running' if is_running else 'stopped'}. Its log: {manager.log}")
        return int(not is_running)
    else:
        manager.stop()
        manager.path.unlink()
        print("The service is stopped and removed. Your data stays.")
    return 0


def could_start() -> bool:
    """Whether this machine has a server that is stopped, and that nothing else would start."""
    if sys.platform == "win32" or not command.server_command() or _manager().path.exists():
        return False
    return not (local_server.consent() or local_server.is_running())


def start() -> None:
    url = local_server.keep_running(_server_command(), local_server.environment())
    print(f"The server is running at {url}. `rembric service stop` stops it.")
    folder = terminal.short(local_server.data_folder())
    print(f"Its data is in {folder}, and `admin-token` there signs you in at {url}/dashboard/.")
    for line in files.read(local_server.log_path()).decode(errors="replace").splitlines():
        if "keywords alone" in line:
            print(terminal.printable(line))


def _on_demand(action: str) -> int:
    is_agreed = bool(local_server.consent())
    if action == "start":
        if is_agreed:
            local_server.stop()
        start()
        local = (c for c in stored_connections(config.load()) if c.record.get("tokenName"))
        if moved := [each.name for each in local if each.url != local_server.url()]:
            print(f"Its address has changed, so run `rembric connect {' '.join(moved)}`.")
    elif not is_agreed:
        print("The service is not installed, and the server is not started on demand.")
        return int(action == "status")
    elif action == "status":
        state = "running" if (is_running := local_server.is_running()) else "stopped"
        log = terminal.short(local_server.log_path())
        print(f"The server is {state}, and starts when it is needed. Its log: {log}")
        return int(not is_running)
    else:
        local_server.stop()
        print("The server is stopped, until `rembric service start`. Your data stays.")
    return 0


def _manager() -> Systemd | Launchd:
    return Launchd() if sys.platform == "darwin" else Systemd()


def _server_command() -> list[str]:
    if sys.platform == "win32":
        raise Trouble("The server needs Linux or macOS.", fix="Run it in WSL, or elsewhere.")
    if not (server := command.server_command()):
        raise Trouble("This machine has only the client, so there is no server to run.")
    return server


def _install(manager: Systemd | Launchd, *, only_print: bool) -> None:
    text = manager.describe([*_server_command(), "serve"], local_server.environment())
    if only_print:
        print(text, end="")
        return
    is_new, agreed = not manager.path.exists(), local_server.consent()
    if agreed:
        local_server.stop()
    if is_new and local_server.is_running():
        raise Trouble("A server is running on this data folder.", fix="Stop it, and try again.")
    files.write(str(manager.path), text.encode(), durable=True)
    try:
        manager.start()
    except Trouble:
        if is_new:
            manager.path.unlink()
        if agreed:
            local_server.keep_running(agreed["command"], agreed["environment"])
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
