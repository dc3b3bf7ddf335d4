"""`connect`, `disconnect` and `doctor`, as a user runs them."""

import io
import json
import os
import subprocess
import sys
import time
import zipfile
from urllib.request import urlopen

import pytest

from rembric_client import __version__, commands, config
from rembric_client.checkup import Checkup
from rembric_client.errors import Trouble
from rembric_client.server import Connection
from rembric_client.setup import releases
from tests.rembric_client.helpers import QUESTION, Session


def stored(machine):
    return json.loads((machine.client_dir / "config.json").read_text())


def hook_command(machine):
    settings = json.loads((machine.home / ".claude/settings.json").read_text())
    return settings["hooks"]["UserPromptSubmit"][0]["hooks"][0]["command"]


def states(machine):
    return {finding.state for finding in Checkup(str(machine.repository), []).findings()}


@pytest.fixture
def installed(inside, capsys):
    assert commands.run("connect", ["claude-code", "--yes"]) == 0
    return inside


@pytest.mark.slow
def test_beside_a_server_it_mints_a_token_which_disconnect_revokes(machine, server, slug):
    (machine.home / ".claude").mkdir()
    (settings := machine.home / ".claude/settings.json").write_text(
        original := '{\n  "enabledPlugins": {"claude-mem@market": true}\n}\n'
    )

    # An empty PATH, or else it would find any other host that this machine has.
    said = machine.run("connect", "--yes", **machine.beside(server), PATH="")

    assert all(part in said for part in ("~/.claude/settings.json", "claude-mem", "30 days"))
    record = stored(machine)["hosts"]["claude-code"]["connection"]
    assert record["token"] not in (server.admin_token, said)
    holders = [
        p
        for p in machine.home.rglob("*")
        if p.is_file() and record["token"] in p.read_text("latin-1")
    ]
    assert [(p.name, p.stat().st_mode & 0o777) for p in holders] == [("config.json", 0o600)]
    [backup] = machine.client_dir.glob("backups/**/settings.json")
    assert backup.read_text() == original
    assert "changes none" in machine.run(
        "connect", "claude-code", "--yes", **machine.beside(server)
    )
    assert stored(machine)["hosts"]["claude-code"]["connection"] == record

    machine.run("disconnect", "claude-code", **machine.beside(server))

    assert settings.read_text() == original
    left = {
        p for p in machine.home.rglob("*") if p.is_file() and machine.client_dir not in p.parents
    }
    assert {p for p in left if machine.repository not in p.parents} == {settings}
    with pytest.raises(Trouble, match="refused the token"):
        Connection("test", record).get("/healthz")


@pytest.mark.slow
def test_one_line_connects_a_machine_that_has_only_python(machine, account, slug, server):
    line = server.python(
        "from django.test import RequestFactory\n"
        "from rembric.client_download import install_command\n"
        f"print(install_command(RequestFactory().get('/', HTTP_HOST='127.0.0.1:{server.port}')))"
    )
    python = releases.shell_line([sys._base_executable, "-S"])
    shell = {"command": ["sh", "-c"]}

    machine.run(
        f"{line.replace('python3', python, 1)} claude-code --yes",
        **shell,
        REMBRIC_API_TOKEN=account.token,
    )

    assert "Remembered" in machine.run(
        '. ~/.profile; rembric remember "Ports start at 9000"', **shell
    )
    payload = json.dumps(Session(machine).payload("UserPromptSubmit", prompt=QUESTION))
    machine.run(hook_command(machine), input=payload, **shell)
    assert machine.activity("--kind", "prompt")
    (machine.client_dir / releases.LAUNCHER).unlink()
    assert machine.attempt(hook_command(machine), input=payload, **shell).returncode == 0


def test_the_download_holds_the_client_alone(server):
    with urlopen(server.url + releases.DOWNLOAD_PATH) as response:
        names = zipfile.ZipFile(io.BytesIO(response.read())).namelist()

    assert {name.partition("/")[0] for name in names} == {"rembric_client"}
    assert not any("pycache" in name for name in names)


@pytest.mark.parametrize(
    ("arguments", "token", "cause"),
    [
        ([], None, "--yes"),
        (["--yes"], "wrong", "refused the token"),
        (["--yes"], "", "needs a token"),
        (["--yes", "--server", "memory.test"], None, "not a server's address"),
        (["--yes", "--budget", "lots"], None, "BUDGET"),
    ],
)
def test_a_connect_that_fails_touches_no_host(inside, monkeypatch, capsys, arguments, token, cause):
    if token is not None:
        monkeypatch.setenv("REMBRIC_API_TOKEN", token)

    assert commands.run("connect", ["codex", *arguments]) == 1

    assert cause in capsys.readouterr().err
    assert not (inside.home / ".codex").exists()


def test_no_agent_is_given_the_admin_token(inside, server, monkeypatch, capsys):
    monkeypatch.setenv("REMBRIC_DATA_DIR", str(server.data_dir))
    monkeypatch.setenv("REMBRIC_API_TOKEN", server.admin_token)

    assert commands.run("connect", ["codex", "--yes"]) == 1
    assert "admin token" in capsys.readouterr().err


def changed_bundle(old, new):
    buffer, source = io.BytesIO(), zipfile.ZipFile(io.BytesIO(releases.bundle()))
    with zipfile.ZipFile(buffer, "w") as archive:
        for name in source.namelist():
            archive.writestr(name, source.read(name).replace(old.encode(), new.encode()))
    return buffer.getvalue()


def test_an_update_keeps_the_hook_commands_and_can_go_back(installed, gateway):
    def version():
        return subprocess.check_output(releases.command("--version"), text=True).split()[1]

    before = hook_command(installed)
    gateway.rewrite = lambda body: changed_bundle(f'"{__version__}"', '"99.0.0"')
    assert commands.run("connect", ["--update"]) == 0
    assert (version(), hook_command(installed)) == ("99.0.0", before)

    for broken in (b"<html>", changed_bundle("def main(", "def main((")):
        gateway.rewrite = lambda body, broken=broken: broken
        assert commands.run("connect", ["--update"]) == 1
    assert version() == "99.0.0"

    assert commands.run("connect", ["--rollback"]) == 0
    assert version() == __version__


def test_a_withdrawn_permission_outlasts_an_update(installed):
    settings = installed.home / ".claude/settings.json"
    settings.write_text(settings.read_text().replace('"mcp__rembric"', ""))

    assert commands.run("connect", ["--update"]) == 0

    assert json.loads(settings.read_text())["permissions"]["allow"] == []
    assert states(installed) == {"ok"}


def test_a_token_is_given_only_once(installed, monkeypatch):
    monkeypatch.delenv("REMBRIC_API_TOKEN")

    assert commands.run("connect", ["codex", "--yes"]) == 0


def test_doctor_knows_when_nothing_is_connected(here):
    assert states(here) == {"not_configured"}


def test_doctor_names_each_state_of_the_server(installed, gateway):
    assert states(installed) == {"ok"}
    for mode, state in {
        "down": "unreachable",
        "html": "unreachable",
        "refusing": "auth_failed",
        "bad gateway": "not_responding",
    }.items():
        gateway.set(mode)
        assert states(installed) == {"ok", state}
    gateway.set("working")
    gateway.rewrite = lambda body: body.replace(b'"keywords"', b'"warming"')
    assert states(installed) == {"ok", "warming"}
    gateway.rewrite = lambda body: body.replace(b'"warnings":[]', b'"warnings":["No worker."]')
    assert states(installed) == {"ok", "server_warning"}
    gateway.rewrite = lambda body: body.replace(__version__.encode(), b"99.0.0")
    assert states(installed) == {"ok", "client_out_of_date"}


def test_doctor_names_each_state_of_the_machine(installed):
    (transcript := installed.home / ".claude/projects/shop/one.jsonl").parent.mkdir(parents=True)
    transcript.touch()
    os.utime(transcript, (time.time() + 5,) * 2)
    assert states(installed) == {"ok", "capture_gone_silent"}
    Session(installed).next().start()
    assert states(installed) == {"ok"}
    (installed.repository / ".rembric").write_text("BUDGET=lots")
    assert states(installed) == {"ok", "no_project", "bad_setting"}
    (installed.home / ".claude/settings.json").write_text("{}")
    assert "not_configured" in states(installed)


def test_codex_hooks_are_untrusted_until_the_user_approves_them(inside, capsys):
    commands.run("connect", ["codex", "--yes", "--budget", "800", "--auto-projects"])

    assert "approve" in capsys.readouterr().out
    assert "trusted_hash" not in (inside.home / ".codex/config.toml").read_text()
    assert "hooks_untrusted" in states(inside)
    assert Session(inside, "codex").next().settings.budget == 800
    assert config.load()["autoProjects"]
