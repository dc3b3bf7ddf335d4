import json
import shlex
import sys
import time

import pytest

from rembric_client import limits
from rembric_client.distillation import choice, meter, runners, runs
from rembric_client.errors import Trouble
from rembric_client.processes import DISTILLING
from tests.rembric_client.helpers import SECRET, Session
from tests.server import wait_until

CAUSE = "Replayed webhooks fail because the parser reorders JSON keys, so the signature differs."
REPLY = CAUSE + " The suite passes again." * 12
ANSWER = {"memories": [{"kind": "cause", "quote": CAUSE, "title": "", "text": CAUSE}]}
JOB = {"instructions": "Read.", "material": "é" * 200_000}


def program(machine, then=None):
    """A distiller that notes each prompt and environment in `calls`."""
    machine.write(
        {
            "shop/reader.py": "import json, os, sys\n"
            f"with open({str(machine.home / 'calls')!r}, 'a') as calls:\n"
            "    print(json.dumps([sys.stdin.read(), dict(os.environ)]), file=calls)\n"
            + (then or f"print(json.dumps({ANSWER!r}))")
        }
    )
    return f"{shlex.quote(sys.executable)} -I -S reader.py"


def calls(machine):
    path = machine.home / "calls"
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def talk(machine):
    session = Session(machine)
    session.next().prompt(f"Why does the replay check fail with the token {SECRET}?")
    session.next().reply(REPLY)
    time.sleep(0.002)
    session.next().end()


@pytest.mark.slow
def test_an_ended_session_is_distilled_and_the_person_is_told_once(machine, account, slug):
    notice = machine.connect("claude-code", account, "--distil-command", program(machine))
    assert "vendor's terms" in notice
    first, second = Session(machine), Session(machine)
    first.hook("UserPromptSubmit", prompt="Why does the replay check fail?")
    first.hook("Stop", last_assistant_message=REPLY)
    first.hook("SessionEnd")
    wait_until((machine.client_dir / "distillation.news").exists)

    assert CAUSE in json.dumps(account.call(slug, "memory.search", query="replayed webhooks"))
    told = [json.dumps(second.hook("UserPromptSubmit", prompt="Go on.")) for _ in range(2)]
    assert ["1 kept, 0 for the inbox. Today 1 of at most 10" in t for t in told] == [True, False]
    assert "1 kept" in machine.run("distil")
    assert "Today 1 of at most 10" in machine.attempt("doctor").stdout
    assert "No session is due" in machine.run("distil", "--now")
    assert len(calls(machine)) == 1

    machine.connect("claude-code", account, "--distil", "off")
    assert "Distilling is off" in machine.attempt("distil", "--now").stderr


def test_the_cap_holds_and_the_program_gets_no_secret(inside, account, slug, monkeypatch):
    inside.connect("claude-code", account, "--distil-command", program(inside), "--distil-cap", 1)
    talk(inside)
    talk(inside)
    assert [run.live for run in runs.distil("claude-code", slug)] == [1]
    assert list(runs.distil("claude-code", slug)) == []
    [(prompt, environment)] = calls(inside)
    assert CAUSE in prompt
    assert SECRET not in prompt
    assert environment[DISTILLING]
    assert account.token not in environment.values()

    tomorrow, localtime = time.time() + 90_000, time.localtime
    monkeypatch.setattr(time, "localtime", lambda at=tomorrow: localtime(at))
    assert len(list(runs.distil("claude-code", slug))) == 1


def test_a_failure_is_told_and_not_repeated_at_once(inside, account, slug):
    command = program(inside, "sys.exit('Please sign in.')")
    inside.connect("claude-code", account, "--distil-command", command)
    talk(inside)
    talk(inside)
    runs.in_background("claude-code", slug)
    runs.in_background("claude-code", slug)
    assert len(calls(inside)) == 1
    assert "failed: Please sign in." in Session(inside).next().prompt("Go on.").notice

    program(inside)
    assert [run.finished for run in runs.distil("claude-code", slug)] == [True, True]
    assert len(meter.today()) == 3


def test_inside_a_distiller_nothing_is_captured_or_distilled(inside, slug, monkeypatch):
    payload = Session(inside).payload("UserPromptSubmit", prompt="A whole session.")
    assert inside.hook("claude-code", payload, **{DISTILLING: "1"}) == {}
    assert not inside.client_dir.exists()
    monkeypatch.setenv(DISTILLING, "1")
    with pytest.raises(Trouble, match="cannot start another"):
        next(runs.distil("claude-code", slug))


def test_a_program_that_hangs_is_stopped_with_its_children(here, monkeypatch):
    monkeypatch.setattr(limits, "DISTILLER_SECONDS", 0.05)
    late = here.home / "late"
    distiller = choice.Distiller(["/bin/sh", "-c", '(sleep 0.3; touch "$0") & wait', str(late)])
    with pytest.raises(Trouble, match="no answer in"):
        runners.ask(distiller, JOB)
    time.sleep(0.4)
    assert not late.exists()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--distil-command", "no-such-reader"], "no program no-such-reader"),
        (["--distil-command", "'cat"], "cannot be read"),
        (["--distil-command", "cat", "--distil-model", "big"], "needs --distil"),
        (["--distil-command", "cat", "--distil-cap", "0"], "not from 1"),
    ],
)
def test_a_bad_flag_changes_nothing(machine, flags, cause):
    assert cause in machine.attempt("connect", "claude-code", "--yes", *flags).stderr
    assert machine.files() == {}
