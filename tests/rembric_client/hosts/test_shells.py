"""Each host's hook command, in each shell that the host may run it in."""

import json
import os
import shutil
import subprocess

import pytest

from rembric_client import commands, hosts, manifests, payloads
from rembric_client.checkup import Checkup
from rembric_client.setup import releases, shells
from tests.server import CHECKOUT
from tests.tools import tool

WITH_COMMANDS = [name for name in hosts.NAMES if not hosts.setup(name).has_plugin]
TRIAL = {payloads.TRIAL: "it's `$HOME`"}
EVENT = json.dumps(TRIAL)


@pytest.fixture
def python(here, monkeypatch):
    """An installed client whose interpreter, like the home, has an awkward path."""
    link = here.home / "Program Files (x86) $1" / "python"
    link.parent.mkdir()
    link.symlink_to(releases.python())
    monkeypatch.setattr(releases, "python", lambda: str(link))
    releases.install(releases.bundle())
    return link


def run(command, event=""):
    environment = os.environ | {"DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"}
    done = subprocess.run(command, input=event, capture_output=True, text=True, env=environment)
    return done.returncode, json.loads(done.stdout or "null")


def posix_calls(shell):
    lines = {name: hosts.setup(name).hook_command for name in WITH_COMMANDS}
    calls = [([shell, "-c", line], EVENT) for line in lines.values()]
    for name in ("cursor", "claude-code"):  # Cursor runs both.
        calls.append(([shell, "-c", f"{lines[name]} <<'END'\n{EVENT}\nEND"], ""))
    return calls


def check(calls):
    assert [run(*call) for call in calls] == [(0, TRIAL)] * len(calls)
    os.unlink(releases.command()[-1])
    assert [run(*call) for call in calls] == [(0, None)] * len(calls)


@pytest.mark.parametrize("shell", ["sh", "bash", pytest.param("zsh", marks=pytest.mark.full)])
def test_in_a_posix_shell_the_hook_gets_its_event_and_never_blocks(python, shell):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is missing.")
    check(posix_calls(shell))


@pytest.mark.full
def test_on_windows_the_hook_gets_its_event_and_never_blocks(python, monkeypatch):
    monkeypatch.setattr(shells, "IS_WINDOWS", True)
    monkeypatch.setenv("PATH", f"{tool('powershell/env/bin/pwsh').parent}:{os.defpath}")
    calls = [hosts.setup(name).hook_call(EVENT.encode()) for name in WITH_COMMANDS]
    calls = [(command, event.decode()) for command, event in calls]
    cursor, gemini = hosts.setup("cursor").hook_command, hosts.setup("gemini").hook_command
    other_ways = [
        (f"@'\n{EVENT}\n'@ | & {{ $input | {cursor} }}", ""),
        (f"{gemini}; if ($LASTEXITCODE -ne 0) {{ exit $LASTEXITCODE }}", EVENT),
    ]
    calls += [(shells.PowerShell().command(line), event) for line, event in other_ways]

    in_powershell = [command[-1] for command, _ in calls if command[0].endswith("pwsh")]
    assert len(in_powershell) == len(calls) - 1  # Claude Code has Git's bash.
    assert not any("||" in line or "&&" in line for line in in_powershell)  # 5.1 has neither.
    check(calls)


@pytest.mark.parametrize("shell", ["sh", pytest.param("pwsh", marks=pytest.mark.full)])
def test_the_plugins_command_is_one_line_for_both_kinds_of_shell(here, monkeypatch, shell):
    folder, root = here.home / "programs", here.home / "1.0.0"
    folder.mkdir()
    (folder / "python3").symlink_to(releases.python())
    monkeypatch.setenv("PATH", f"{folder}:{os.defpath}")
    hooks = json.loads(manifests.generated()["rembric_client/.codex-plugin/hooks.json"])["hooks"]
    line = hooks["Stop"][0]["hooks"][0]["command"].replace("${PLUGIN_ROOT}", str(root))
    program = ["/bin/sh"] if shell == "sh" else [tool("powershell/env/bin/pwsh"), "-NoProfile"]

    assert run([*program, "-c", line], EVENT) == (0, None)
    shutil.copytree(CHECKOUT / "rembric_client", root)
    assert run([*program, "-c", line], EVENT) == (0, TRIAL)


def test_doctor_runs_the_hook_as_its_host_would(inside, monkeypatch):
    def finding():
        return next(Checkup(str(inside.repository), ["cursor"]).findings())

    assert commands.run("connect", ["cursor", "--yes"]) == 0
    assert finding().state == "ok"

    monkeypatch.setattr(hosts.setup("cursor"), "posix_shell", shells.Posix())
    assert commands.run("connect", ["cursor", "--yes"]) == 0
    assert finding().state == "hook_broken"
