import contextlib
import json
import signal
import subprocess
from http.client import HTTPConnection

import pytest

from rembric_client import limits, processes
from tests.rembric_client.helpers import LESSON, QUESTION, SECRET, kinds
from tests.server import PATIENCE

CLAUDE_CODE = [
    {"type": "session.start", "sessionId": "s1"},
    {"type": "chat.message", "sessionId": "s1", "text": f"Use {SECRET} <private>my diary"},
    {"type": "tool.execute", "sessionId": "s1", "toolName": "Bash", "output": "ok", "callId": "c"},
    {"event": "chat.message", "sessionId": "s1", "text": "Done.", "role": "assistant"},
    {"type": "idle.flush", "sessionId": "s1"},
    {"type": "session.end", "sessionId": "s1"},
]
CURSOR = [
    {"eventName": "sessionStart", "session": "s1"},
    {"eventName": "chatMessage", "session": "s1", "message": f"Use {SECRET} <private>my diary"},
    {"event": "toolExecute", "session": "s1", "tool": "Bash", "output": "ok", "invocationId": "c"},
    {"eventName": "chatMessage", "sessionId": "s1", "text": "Done.", "role": "assistant"},
    {"eventName": "idleFlush", "session": "s1"},
    {"eventName": "sessionEnd", "session": "s1"},
]
PROMPT = {"type": "chat.message", "sessionId": "s1", "text": QUESTION}
FLUSH, HEALTH = {"command": "flush"}, {"command": "health"}


def exchange(machine, requests, *options, **settings):
    lines = [each if isinstance(each, str) else json.dumps(each) for each in requests]
    said = machine.run("adapter", *options, input="\r\n".join(lines), **settings)
    return [json.loads(line) for line in said.splitlines()]


@pytest.mark.parametrize("events", [CLAUDE_CODE, CURSOR])
def test_both_spellings_reach_the_server_by_the_end_of_input(connected, events):
    options = ["--project", connected.repository, "--platform", "aider"]

    replies = exchange(connected, events, *options, cwd=connected.home)

    assert replies == [{"ok": True, "code": "OK", "ingested": True}] * len(events)
    assert connected.spooled() == []
    stored = connected.activity()
    assert kinds(stored) == ["session_start", "prompt", "tool", "reply", "session_end"]
    assert {event["agent"] for event in stored} == {"aider"}
    assert SECRET not in str(stored)
    assert "diary" not in str(stored)


def test_each_line_gets_its_code_in_order(connected):
    requests = [
        "\ufeff" + json.dumps({"id": 7, "command": "event", "payload": PROMPT}),
        "",
        "{nonsense",
        "[]",
        {"id": "a", "type": "tool.execute", "sessionId": "s1", "toolName": "Read", "output": " "},
        {**PROMPT, "command": "unheard-of", "role": "system"},
        "x" * (limits.ADAPTER_BYTES + 10),
        HEALTH,
        FLUSH,
        {"command": "shutdown"},
        PROMPT,
    ]

    first, broken, listed, blank, dropped, huge, health, flush, last = exchange(connected, requests)

    assert first == {"id": 7, "ok": True, "code": "OK", "ingested": True}
    assert (broken["code"], huge["code"]) == ("INVALID_JSON", "INVALID_JSON")
    assert (listed["code"], blank["code"], blank["id"]) == (*["UNSUPPORTED_EVENT"] * 2, "a")
    assert (dropped["ok"], dropped["ingested"]) == (True, False)
    assert health["status"] == {
        "platform": "adapter",
        "projectPath": str(connected.repository),
        "queue": {"mode": "in-process", "running": True, "processing": False, "pending": 1},
        "daemon": {"enabled": False, "running": False, "pid": None},
    }
    assert (flush["processed"], last["message"]) == (1, "shutting down")


def test_it_enqueues_only_beside_a_live_server_and_an_outage_loses_nothing(connected, gateway):
    _, health, flush = exchange(connected, [PROMPT, HEALTH, FLUSH], "--daemon")
    assert (health["status"]["queue"]["mode"], flush["code"]) == ("enqueue-only", "ENQUEUED")
    connected.settle()

    gateway.set("down")
    kept, health, flush = exchange(connected, [PROMPT, HEALTH, FLUSH], "--daemon")
    assert (kept["ingested"], health["status"]["queue"]["mode"]) == (True, "in-process")
    assert (flush["processed"], "Kept for later" in flush["message"]) == (0, True)

    gateway.set("working")
    assert kinds(connected.activity()) == ["prompt", "prompt"]


def test_recall_is_on_request_and_an_events_time_is_kept(connected, account, slug):
    account.save(slug, LESSON)
    dated = PROMPT | {"occurredAt": "2024-05-06T07:08:09.5Z"}

    plain, asking = exchange(connected, [dated, PROMPT | {"recall": True}])

    assert "context" not in plain
    assert "replay_store" in asking["context"]
    assert connected.activity()[0]["at"] == 1714979289500


def test_a_short_session_id_does_not_carry_its_project_to_another_folder(connected):
    exchange(connected, [PROMPT])

    [reply] = exchange(connected, [PROMPT], cwd=connected.new_repository("unbound"))

    assert reply["code"] == "INGESTION_FAILED"
    assert "rembric init" in reply["message"]


def test_the_bridge_serves_programs_with_the_token_and_no_web_page(connected):
    adapter = subprocess.Popen(
        processes.client_command("adapter", "--http-port", "0"),
        stdin=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        env=connected.env | {"REMBRIC_ADAPTER_TOKEN": "sesame"},
        cwd=connected.repository,
        text=True,
    )

    def status(method="POST", path="/v1/events", body=None, **headers):
        with contextlib.closing(HTTPConnection(address, timeout=PATIENCE)) as connection:
            connection.request(method, path, body, {"Authorization": "Bearer sesame", **headers})
            return connection.getresponse().status

    with adapter:
        try:
            address = adapter.stderr.readline().strip().removeprefix("Listening on http://")
            event = json.dumps(PROMPT).encode()
            assert status(body=event) == status(body=iter([event[:9], event[9:]])) == 200
            assert status("GET", "/v1/health") == 200
            assert [status(body=b"{"), status(body=b"{}"), status("PUT")] == [400, 422, 404]
            assert status(body=event, Authorization="Bearer guess") == 401
            assert status(body=event, Origin="https://example.com") == 403
            assert status("GET", "/v1/health", Host="example.com") == 403
            taken = connected.attempt("adapter", "--http-port", address.partition(":")[2])
            assert "Cannot listen" in taken.stderr
        finally:
            adapter.send_signal(signal.SIGTERM)

    assert (adapter.returncode, connected.spooled()) == (0, [])
    assert kinds(connected.activity()) == ["prompt", "prompt"]
