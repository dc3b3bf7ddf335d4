"""The README's ways to install: what resolves where, and a new user's first three commands."""

import os
import pty
import shutil
import subprocess
import sys
import tomllib

import pytest
from packaging.requirements import Requirement

from tests.server import CHECKOUT, INHERITED, PATIENCE, free_port
from tests.tools import tool

pytestmark = pytest.mark.full

UV = "installers/env/bin/uv"
# uv's name for it, then sys_platform, platform_machine and platform_release, and its macOS.
LINUX = ("x86_64-manylinux_2_28", "linux", "x86_64", "6.1.0-13-amd64", "")
LINUX_ON_ARM = ("aarch64-manylinux_2_28", "linux", "aarch64", "6.8.0-1022-aws", "")
MAC = ("aarch64-apple-darwin", "darwin", "arm64", "23.6.0", "14.0")
MACOS_13 = ("aarch64-apple-darwin", "darwin", "arm64", "22.6.0", "13.0")
INTEL_MAC = ("x86_64-apple-darwin", "darwin", "x86_64", "24.6.0", "13.0")


@pytest.mark.parametrize(
    ("system", "python", "has_model"),
    [
        (LINUX, "3.11", True),
        (LINUX, "3.15", False),
        (LINUX_ON_ARM, "3.14", True),
        (MAC, "3.14", True),
        (MAC, "3.15", False),
        (MACOS_13, "3.13", True),
        (MACOS_13, "3.14", False),
        (INTEL_MAC, "3.11", True),
        (INTEL_MAC, "3.13", True),
        (INTEL_MAC, "3.14", False),
    ],
    ids=str,
)
def test_the_pinned_set_has_wheels_for(system, python, has_model, tmp_path):
    target, *markers, macos = system
    names = ("sys_platform", "platform_machine", "platform_release")
    there = dict(zip(names, markers, strict=True))
    there |= {"python_version": python, "python_full_version": f"{python}.0"}

    def holding_there(lines):
        """uv knows no platform's release but this one's, so the markers are decided here."""
        wanted = [r for r in map(Requirement, lines) if not r.marker or r.marker.evaluate(there)]
        return "\n".join(str(each).partition(";")[0] for each in wanted)

    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    pins = (CHECKOUT / "constraints.txt").read_text().splitlines()
    (tmp_path / "pins.txt").write_text(holding_there(pins))
    options = ["--python", sys.executable, "--python-version", python, "--python-platform", target]
    done = subprocess.run(
        [tool(UV), "pip", "compile", "-", "-c", "pins.txt", "--only-binary", ":all:", *options],
        input=holding_there(project["dependencies"]),
        env=os.environ | ({"MACOSX_DEPLOYMENT_TARGET": macos} if macos else {}),
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )

    assert done.returncode == 0, done.stderr
    assert ("onnxruntime==" in done.stdout) is has_model


def test_three_commands_lead_from_an_empty_home_to_an_answer_from_commits(machine, tmp_path):
    source = tmp_path / "source"
    listed = ("rembric*", "memories", "oauth", "sessions_app", "templates")
    for folder in (path for pattern in listed for path in CHECKOUT.glob(pattern)):
        shutil.copytree(folder, source / folder.name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(CHECKOUT / name, source)
    for arguments in (["init"], ["add", "."], ["commit", "--message", "All of it"]):
        machine.git(*arguments, cwd=source)
    machine.git("commit", "--allow-empty", "--message", "Round VAT once, since lines lose a cent")
    folders = [tool(UV).parent, machine.home / ".local/bin", os.defpath]
    cache = subprocess.check_output([tool(UV), "cache", "dir"], text=True).strip()
    network = {n: v for n, v in os.environ.items() if n.upper().startswith((*INHERITED, "UV_"))}
    machine.env |= network | {
        "PATH": os.pathsep.join(map(str, folders)),
        "UV_CACHE_DIR": cache,
        "UV_CONSTRAINT": str(CHECKOUT / "constraints.txt"),
        "UV_PYTHON": sys._base_executable,
        "REMBRIC_PORT": str(free_port()),
        "REMBRIC_EMBEDDING_MODEL": "off",
    }

    machine.run("tool", "install", f"git+{source.as_uri()}", command=["uv"])
    try:
        with_every_default(["rembric", "connect", "claude-code"], machine)
        answer = machine.run("history", "why is VAT rounded once?", command=["rembric"])
        assert "lose a cent" in answer
        machine.run("doctor", command=["rembric"])
    finally:
        machine.run("service", "stop", command=["rembric"])


def with_every_default(command, machine):
    """Runs it at a terminal, at which the user only presses Enter."""
    keyboard, terminal = pty.openpty()
    with open(keyboard, "wb", buffering=0) as keys, open(terminal) as given:
        keys.write(b"\n" * 10)
        options = {"env": machine.env, "cwd": machine.repository, "timeout": PATIENCE}
        done = subprocess.run(command, stdin=given, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
