"""Nothing is lost, and nothing arrives twice."""

import pytest

from rembric_client import commands, drainer, server, spool
from rembric_client.capture import events
from tests.rembric_client.gateway import FAILURES
from tests.rembric_client.helpers import QUESTION, Session, kinds, shell


def work(session, count, output=""):
    for number in range(count):
        session.next().after_tool(shell(f"echo {number}", output))


def commands_in(activity):
    return sorted(
        event["data"]["input"]["command"] for event in activity if event["kind"] == "tool"
    )


def test_events_from_every_kind_of_outage_arrive_once_each(inside, gateway):
    session = Session(inside)
    work(session, 105)

    for mode in (*FAILURES, "forgetful"):
        gateway.set(mode)
        assert drainer.drain(seconds=30 if mode == "forgetful" else 0.2)
        assert len(inside.spooled()) == 105
    gateway.set("working")

    assert drainer.drain() == []
    assert commands_in(inside.activity()) == sorted(f"echo {number}" for number in range(105))


@pytest.mark.parametrize("is_bound", [True, False])
def test_events_wait_to_learn_their_project(inside, gateway, slug, is_bound):
    (inside.repository / ".rembric").unlink()
    if is_bound:
        commands.run("init", [slug])
        for memo in inside.client_dir.glob("bindings/*"):
            memo.unlink()
    gateway.set("down")
    work(Session(inside), 2)
    assert len(inside.spooled()) == 2

    gateway.set("working")

    assert len(inside.activity("--project", slug)) == (2 if is_bound else 0)


def test_a_bad_event_is_set_aside_and_blocks_no_other(inside, slug, capsys):
    to = spool.destination(server.from_environment(), slug)
    spool.add(to, events.event("sneeze", {}, {"agent": "test", "session": "session-1"}))
    (inside.client_dir / "spool/0-torn.json").write_text('{"format":1,"to"')
    work(Session(inside), 1)

    assert kinds(inside.activity()) == ["tool"]
    assert commands.run("doctor", []) == 1
    assert "2 events were set aside" in capsys.readouterr().out
    assert commands.run("doctor", ["--discard"]) == 0


def test_a_batch_that_a_proxy_finds_too_large_is_split(inside, gateway):
    work(Session(inside), 8, "output " * 500)
    gateway.largest_body = 10_000

    assert len(inside.activity()) == 8


def test_events_go_to_another_server_only_when_asked(inside, account, monkeypatch):
    work(Session(inside), 1)
    monkeypatch.setenv("REMBRIC_SERVER_URL", account.url)

    assert "no longer connected" in str(drainer.drain()[0])
    assert len(inside.spooled()) == 1
    assert commands.run("doctor", ["--resend"]) == 0
    assert len(inside.activity()) == 1


def test_a_full_spool_is_reported_and_loses_nothing_that_it_holds(inside, gateway, monkeypatch):
    monkeypatch.setattr("rembric_client.limits.SPOOL_BYTES", 500)
    work(session := Session(inside), 3)
    gateway.set("down")
    drainer.drain()
    gateway.set("working")

    assert "spool is full" in session.next().prompt(QUESTION).notice
    drainer.drain()
    work(session, 1)
    assert len(commands_in(inside.activity())) == 4


def test_events_that_the_server_will_not_take_are_told(inside, gateway):
    work(session := Session(inside), 1)
    gateway.set("refusing")
    drainer.drain()
    gateway.set("working")

    assert "Events are not arriving" in session.next().prompt(QUESTION).notice
