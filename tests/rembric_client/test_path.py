"""`connect` puts `rembric` on the PATH of the user's shell, and `disconnect` takes it off."""

import json
import sys

import pytest

from rembric_client import commands
from rembric_client.setup import command
from rembric_client.setup.edits import MARK
from tests.server import COMMAND

MINE = "alias l=ls\n"


@pytest.fixture
def installed(inside):
    """Has the server too. With only the client, the command stays to connect again with."""
    inside.write({".rembric-client/server-command.json": json.dumps({"command": COMMAND})})
    return inside


def connect(host="cursor"):
    assert commands.run("connect", [host, "--yes"]) == 0


def disconnect(host="cursor"):
    assert commands.run("disconnect", [host]) == 0


@pytest.mark.parametrize(
    ("platform", "variables", "present", "profile"),
    [
        ("linux", {}, [], ".profile"),
        ("linux", {"SHELL": "/bin/sh"}, [".bashrc"], ".profile"),
        ("linux", {"SHELL": "/bin/bash"}, [".profile"], ".bashrc"),
        ("linux", {"SHELL": "/bin/zsh"}, [], ".zshrc"),
        ("linux", {"SHELL": "/bin/zsh", "ZDOTDIR": "~/zsh"}, [], "zsh/.zshrc"),
        ("linux", {"SHELL": "/bin/fish"}, [], ".config/fish/conf.d/rembric.fish"),
        ("linux", {"SHELL": "fish", "XDG_CONFIG_HOME": "~/c"}, [], "c/fish/conf.d/rembric.fish"),
        ("darwin", {"SHELL": "/bin/bash"}, [".bashrc"], ".profile"),
        ("darwin", {"SHELL": "/bin/bash"}, [".profile"], ".profile"),
        ("darwin", {"SHELL": "/bin/bash"}, [".profile", ".bash_login"], ".bash_login"),
        ("darwin", {"SHELL": "/bin/bash"}, [".profile", ".bash_profile"], ".bash_profile"),
    ],
    ids=str,
)
def test_the_file_that_the_shell_reads_is_changed(
    here, monkeypatch, platform, variables, present, profile
):
    here.write(dict.fromkeys(present, MINE))
    monkeypatch.setattr(sys, "platform", platform)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)

    assert command.profile() == here.home / profile


@pytest.mark.full  # It needs bash.
def test_a_new_terminal_finds_the_command(inside, monkeypatch, capsys):
    monkeypatch.setenv("SHELL", "/bin/bash")
    connect()

    as_a_terminal = "--login" if sys.platform == "darwin" else "-i"
    found = inside.run(command=["bash", as_a_terminal, "-c", "command -v rembric"])

    assert found.splitlines()[-1] == str(inside.home / ".local/bin/rembric")
    assert "a new terminal has" in capsys.readouterr().out


@pytest.mark.parametrize("own", [{}, {".zshrc": "", ".bashrc": MINE}], ids=["bare", "profiles"])
def test_disconnect_cleans_up_after_every_shell(installed, monkeypatch, own):
    installed.write(own)
    shells = [(shell, "") for shell in ("bash", "zsh", "fish", "sh")]
    for shell, folder in [*shells, ("zsh", "~/first"), ("zsh", "~/second")]:
        monkeypatch.setenv("SHELL", shell)
        monkeypatch.setenv("ZDOTDIR", folder)
        connect()
        assert "$HOME/.local/bin" in command.profile().read_text()

    monkeypatch.delenv("SHELL")
    monkeypatch.delenv("ZDOTDIR")
    disconnect()

    assert installed.files() == own


def test_the_last_host_to_leave_removes_the_profile_that_the_first_made(installed):
    connect("cursor")
    connect("pi")

    disconnect("cursor")
    assert MARK in installed.files()[".profile"]
    disconnect("pi")

    assert installed.files() == {}


def test_the_users_links_stay(installed):
    (early := installed.home / ".profile").symlink_to("not-yet-written")
    connect()
    (late := installed.home / ".zshrc").symlink_to(".profile")

    disconnect()

    assert (early.is_symlink(), late.is_symlink(), installed.files()) == (True, True, {})


def test_a_line_that_the_user_has_wrapped_stays(installed):
    connect()
    installed.write(own := {".profile": f"if true; then\n  {installed.files()['.profile']}fi\n"})

    connect()
    disconnect()

    assert installed.files() == own


def test_a_profile_that_cannot_be_read_stops_nothing(installed, capsys):
    (profile := installed.home / ".profile").mkdir()
    connect()
    said = capsys.readouterr().out
    assert "Skipping ~/.local/bin on the PATH. Cannot read" in said
    assert "add ~/.local/bin to your PATH" in said

    profile.rmdir()
    connect()
    profile.unlink()
    profile.mkdir()
    disconnect()

    assert "Skipping ~/.local/bin on the PATH. Cannot read" in capsys.readouterr().out
    assert installed.files() == {}


def test_a_profile_that_cannot_be_written_stops_nothing(installed, capsys):
    # Unlike a permission, a name that leaves no room for its draft's suffix stops root too.
    (installed.home / ".profile").symlink_to("x" * 250)

    connect()

    assert "Skipping ~/.local/bin on the PATH. Cannot write" in capsys.readouterr().out
    assert ".local/bin/rembric" in installed.files()
