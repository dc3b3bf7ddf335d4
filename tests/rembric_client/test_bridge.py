import json
import subprocess
import threading

import pytest

from rembric_client import config, processes
from rembric_client.bridge import Bridge
from rembric_client.capture.events import ToolCall
from tests.rembric_client.helpers import Session
from tests.server import PATIENCE

HELLO = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "t", "version": "1"},
}


def request(method, **params):
    return {"jsonrpc": "2.0", "id": method, "method": method, "params": params}


def save(bridge, content, **meta):
    arguments = {"type": "project", "title": content, "content": content}
    return bridge.answer(
        request("tools/call", name="memory.save", arguments=arguments, _meta=meta)
    )["result"]


def new_bridge(machine):
    return Bridge("claude-code", str(machine.repository), "", {})


def test_it_speaks_mcp_on_standard_streams_and_ends_with_its_input(connected, slug):
    call = request("tools/call", name="project.current", arguments={})
    note = {"jsonrpc": "2.0", "method": "notifications/initialized"}
    with subprocess.Popen(
        processes.client_command("mcp"),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=connected.env,
        cwd=connected.repository,
    ) as bridge:

        def exchange(text):
            bridge.stdin.write(f"{text}\n".encode())
            bridge.stdin.flush()
            return json.loads(bridge.stdout.readline())

        assert exchange(json.dumps(request("initialize", **HELLO)))["result"]["serverInfo"]
        assert exchange(f"{json.dumps(note)}\n\nnonsense")["error"]["code"] == -32700
        assert exchange(json.dumps(call))["result"]["structuredContent"]["slug"] == slug
        bridge.stdin.close()
        assert bridge.wait(PATIENCE) == 0


@pytest.mark.full
def test_it_ends_with_its_host_although_its_input_stays_open(connected):
    host = ["sh", "-c", 'exec 3<&0; "$@" <&3 & wait', "sh", *processes.client_command("mcp")]
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(host, **streams, env=connected.env, cwd=connected.repository) as process:
        process.stdin.write(json.dumps(request("ping")).encode() + b"\n")
        process.stdin.flush()
        assert process.stdout.readline()

        process.kill()

        assert process.stdout.read() == b""


def test_a_disconnected_host_does_not_go_on_with_anothers_token(inside, account, monkeypatch):
    monkeypatch.delenv("REMBRIC_API_TOKEN")
    with config.Editing() as stored:
        for host in ("claude-code", "codex"):
            stored["hosts"][host] = {"connection": account.connection.record}
    bridge = new_bridge(inside)
    assert not save(bridge, "While connected").get("isError")
    with config.Editing() as stored:
        del stored["hosts"]["claude-code"]

    assert "claude-code is not connected" in save(bridge, "Afterwards")["content"][0]["text"]
    assert not save(new_bridge(inside), "From a host that was set up by hand").get("isError")


def test_two_agents_in_one_project_each_get_their_own_session(inside, account, slug):
    one, two, bridge = Session(inside), Session(inside), new_bridge(inside)
    one.next().start()
    two.next().start()
    one.next().before_tool(ToolCall("mcp__rembric__memory_save", "mcp", {}, "call-1"))

    by_call = save(bridge, "First", **{"claudecode/toolUseId": "call-1"})
    by_name = save(bridge, "Second", sessionId=two.id)
    unknown = save(bridge, "Third")
    two.next().end()
    only_one_left = save(bridge, "Fourth")

    ids = [each["structuredContent"]["id"] for each in (by_call, by_name, unknown, only_one_left)]
    assert account.sessions_of(slug, *ids) == [one.id, two.id, None, one.id]


def test_with_no_project_nothing_goes_to_the_default_one(inside):
    (inside.repository / ".rembric").unlink()

    assert "project_unbound" in str(save(new_bridge(inside), "Stray"))


def test_a_call_waits_for_a_server_that_is_restarting(inside, gateway):
    gateway.set("down")
    threading.Timer(0.3, gateway.set, ["working"]).start()

    assert not save(new_bridge(inside), "Patient").get("isError")


def test_a_host_that_starts_in_an_outage_still_gets_its_tools(inside, gateway):
    tools = new_bridge(inside).answer(request("tools/list"))
    gateway.set("bad gateway")
    bridge = new_bridge(inside)

    assert (
        bridge.answer(request("initialize", **HELLO))["result"]["protocolVersion"] == "2025-06-18"
    )
    assert bridge.answer(request("tools/list")) == tools
    assert save(bridge, "Early")["isError"]
    gateway.set("working")
    assert not save(bridge, "Later").get("isError")
