"""The verbs for a terminal."""

import json
import plistlib
import sys
import uuid

import pytest

from rembric_client import commands, drainer
from rembric_client.cli import VERBS
from rembric_client.commands.service import Launchd, Systemd
from tests.rembric_client.helpers import LESSON, QUESTION, SECRET, Session, shell


@pytest.mark.parametrize("verb", VERBS)
def test_every_verb_explains_itself(verb):
    assert VERBS[verb][:20] in commands.parser_for(verb).format_help()


def test_remember_recall_and_forget(rembric):
    memory_id = rembric("remember", LESSON, "--tag", "webhooks").split()[-1]

    assert memory_id in rembric("recall", "webhook", "signatures")
    rembric("forget", memory_id)
    assert "Nothing" in rembric("recall", "webhook", "signatures")
    assert "rembric: " in rembric("forget", "no-such-id", status=1)


def test_history_is_searched_and_shown_and_recall_falls_back_to_it(rembric, inside):
    session = Session(inside)
    session.next().prompt("Shall we use numpy?")
    session.next().reply("No: it doubles the \x1b[2J image size.")

    found = rembric("history", "numpy", "--from", "yesterday")

    assert ("doubles the" in found, "\x1b" in found) == (True, False)
    assert "asked: Shall we use numpy?" in rembric("history", "--show", found.split()[0])
    assert json.loads(rembric("history", "--json"))["kind"] == "exchange"
    assert "doubles the" in rembric("recall", "numpy").partition("From history")[2]
    assert "Nothing" in rembric("history", "zeppelin")
    assert "from:" in rembric("history", "--from", "soon", status=1)


def test_remember_names_what_it_may_contradict(rembric):
    first = rembric("remember", "Order data is stored in MySQL.").split()[-1]
    assert (
        first in rembric("remember", "Order data is stored in PostgreSQL.").split("contradict")[1]
    )


def test_a_preference_is_kept_for_every_repository(rembric, slug):
    word = f"pref{uuid.uuid4().hex[:8]}"
    memory_id = rembric("remember", "--everywhere", f"I like {word}").split()[-1]
    try:
        assert word in rembric("recall", "--everywhere", word)
        assert word not in rembric("recall", "--project", slug, word)
    finally:
        rembric("forget", "--everywhere", memory_id)


def test_remember_is_queued_while_offline(rembric, inside, gateway):
    gateway.set("down")
    assert "Queued" in rembric("remember", f"{LESSON} {SECRET}")
    assert inside.files_holding(SECRET) == []

    gateway.set("working")
    drainer.drain()

    assert "replay_store" in rembric("recall", "webhook")


def test_a_queued_memory_with_no_project_is_kept_and_told(rembric, inside, gateway, slug):
    (inside.repository / ".rembric").unlink()
    gateway.set("down")
    rembric("remember", LESSON)
    gateway.set("working")
    drainer.drain()
    rembric("init", slug)

    assert "could not be stored" in Session(inside).next().prompt("ok").notice
    rembric("doctor", "--resend")
    assert "replay_store" in rembric("recall", "webhook")


def test_a_memory_cannot_drive_the_terminal(rembric, account, slug):
    account.save(slug, "Colours \x1b[2J in webhooks")

    assert "\x1b" not in rembric("recall", "webhooks")


def test_the_latest_block_is_shown_as_the_model_got_it(rembric, inside, account, slug):
    account.save(slug, LESSON)
    block = Session(inside).next().prompt(QUESTION).block

    assert block
    assert block in rembric("recall", "--last")


def test_pins_hold_for_their_scope(rembric, inside):
    session, other = Session(inside), Session(inside)
    session.next().start()
    pin_id = rembric("pin", "Keep the API stable").split()[-1]
    rembric("pin", "--scope", "conversation", "Only this talk")
    rembric("pin", "--scope", "branch", "Only this branch")

    assert "(branch main)" in rembric("pin", "--list")
    assert session.next().prompt("ok").block.count("Only this") == 2
    rembric("pin", "--remove", pin_id)
    inside.git("switch", "--create", "feature")
    assert other.next().prompt("ok").block == ""


def test_activity_is_json_lines_and_can_be_filtered(rembric, inside):
    session = Session(inside)
    session.next().start()
    session.next().after_tool(shell("make"))

    [line] = rembric("activity", "--kind", "tool", "--since", "1h").splitlines()

    assert json.loads(line)["data"]["input"] == {"command": "make"}
    assert rembric("activity", "--since", "2999-01-01") == ""


@pytest.mark.skipif(sys.platform != "linux", reason="It stands in for systemd.")
@pytest.mark.skipif(sys.version_info < (3, 11), reason="A service runs the server, on 3.11.")
def test_a_service_is_installed_with_the_servers_settings_alone(rembric, inside, monkeypatch):
    (programs := inside.home / "bin").mkdir()
    for name in ("systemctl", "loginctl"):
        (programs / name).write_text('#!/bin/sh\necho "$@" >> "$HOME/calls"\n')
        (programs / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(programs))
    monkeypatch.setenv("REMBRIC_PORT", "9000")
    network = {"https_proxy": "http://proxy.test:3128", "SSL_CERT_FILE": "/etc/ours.pem"}
    for name, value in network.items():
        monkeypatch.setenv(name, value)

    rembric("service", "install")

    unit = Systemd().path
    assert '"-m" "rembric" "serve"' in unit.read_text()
    assert 'Environment="REMBRIC_PORT=9000"' in unit.read_text()
    for name, value in {**network, "PATH": programs}.items():
        assert f'Environment="{name}={value}"' in unit.read_text()
    assert "REMBRIC_API_TOKEN" not in unit.read_text()
    assert unit.stat().st_mode & 0o777 == 0o600
    assert "--user enable rembric.service" in (inside.home / "calls").read_text()
    rembric("service", "uninstall")
    assert not unit.exists()


def test_odd_paths_stay_text_in_a_service_file(here):
    arguments, environment = ['/a "b" 5%/$x'], {"NAME": "<&>\n"}

    assert r'ExecStart="/a \"b\" 5%%/$$x"' in Systemd().describe(arguments, environment)
    agent = plistlib.loads(Launchd().describe(arguments, environment).encode())
    assert (agent["ProgramArguments"], agent["EnvironmentVariables"]) == (arguments, environment)
