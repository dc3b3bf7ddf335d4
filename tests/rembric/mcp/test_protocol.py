"""The HTTP and JSON-RPC layers, and what a client is told about the tools."""

import io
import json

import pytest
from django.db import OperationalError, connection
from django.test import Client
from jsonschema import Draft7Validator

from memories import projects
from memories.lib.json_bodies import compact_json
from memories.models import Memory
from rembric.mcp.instructions import instructions_for
from rembric.mcp.registry import TOOLS, underscored
from tests.agent import Agent, mint

PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}


def listed(agent, query=""):
    return Agent(agent.secret, f"/mcp/app{query}").request("tools/list").json()["result"]["tools"]


def test_tool_text_stays_inside_its_budgets(agent):
    tools = listed(agent)
    text = [{key: tool[key] for key in ("name", "description", "inputSchema")} for tool in tools]
    assert len(compact_json(text).encode()) < 18_000
    core = listed(agent, "?tools=core")
    assert len(core) <= 10
    assert len(compact_json(core).encode()) < 7_000


@pytest.mark.parametrize("slug", [None, "x" * 64])
def test_instructions_fit_and_name_only_real_tools(slug):
    text = instructions_for(slug)
    assert len(text) <= 1_500
    assert "memory." not in underscored(text).replace("memory. ", "")


def test_every_tool_has_strict_schemas_and_annotations(agent):
    for tool in listed(agent):
        for schema in (tool["inputSchema"], tool["outputSchema"]):
            Draft7Validator.check_schema(schema)
            assert schema["type"] == "object"
            assert "$ref" not in json.dumps(schema)
        assert tool["inputSchema"]["additionalProperties"] is False
        assert 0 < len(tool["description"]) <= 1_900
        hints = tool["annotations"]
        assert hints["title"]
        assert hints["destructiveHint"] is (tool["name"] == "memory.archive")
        assert not hints["openWorldHint"]
    hints = {tool["name"]: tool["annotations"] for tool in listed(agent)}
    for name, read_only, idempotent in [
        ("memory.search", True, True),
        ("project.list", True, True),
        ("project.use", False, False),
        ("memory.session_start", False, False),
        ("memory.compare", False, True),
    ]:
        assert (hints[name]["readOnlyHint"], hints[name]["idempotentHint"]) == (
            read_only,
            idempotent,
        )


def test_underscore_names_are_listed_on_request_and_always_accepted(agent):
    tools = listed(agent, "?names=underscore")
    assert "memory_session_get_batch" in [tool["name"] for tool in tools]
    assert not any(name in json.dumps(tools) for name in TOOLS if "." in name)
    assert agent.call("memory_session_start")["reused"] is False


@pytest.mark.parametrize("name", ["memory.get", "memory.confirm", "", "x" * 10_000])
def test_an_unknown_tool_is_a_failed_result(agent, name):
    result = agent.request("tools/call", {"name": name}).json()["result"]
    assert result["isError"]
    assert result["content"][0]["text"].startswith("MCP error -32602:")
    assert len(result["content"][0]["text"]) < 200


def test_results_are_compact_raw_utf8(agent):
    agent.save("Déjà vu 日本語")
    body = agent.request("tools/call", {"name": "memory.search"}).content
    assert "Déjà vu 日本語".encode() in body
    assert b'": ' not in body


@pytest.mark.parametrize(
    ("body", "code"),
    [
        (b"", -32700),
        (b"{", -32700),
        (b"\xff\xfe{", -32700),
        (b'{"jsonrpc":"2.0","id":NaN,"method":"ping"}', -32700),
        (b'{"jsonrpc":"2.0","id":' + b"9" * 5_000 + b',"method":"ping"}', -32700),
        (b"[" * 100_000, -32700),
        (b'{"a":' * 70 + b"1" + b"}" * 70, -32700),
        (b"null", -32600),
        (b"[]", -32600),
        ([PING] * 21, -32600),
        ({"id": 1, "method": "ping"}, -32600),
        ({"jsonrpc": "2.0", "id": 1}, -32600),
        (PING | {"method": ["ping"]}, -32600),
        (PING | {"id": None}, -32600),
        (PING | {"id": {}}, -32600),
        (PING | {"params": [1]}, -32600),
        (PING | {"method": "resources/list"}, -32601),
        (PING | {"method": "no/such"}, -32601),
        (PING | {"method": "initialize"}, -32602),
        (PING | {"method": "tools/call"}, -32602),
        (PING | {"method": "tools/call", "params": {"name": 5}}, -32602),
        (PING | {"method": "tools/call", "params": {"name": "a", "arguments": []}}, -32602),
    ],
    ids=lambda value: repr(value)[:60],
)
def test_malformed_messages_get_an_error_code(agent, body, code):
    response = agent.post(body)
    assert response.status_code in (200, 400)
    assert response.json()["error"]["code"] == code


def test_a_byte_order_mark_is_ignored(agent):
    assert agent.post(b"\xef\xbb\xbf" + json.dumps(PING).encode()).json()["result"] == {}


def test_notifications_batches_and_other_http_methods(agent):
    notification = {"jsonrpc": "2.0", "method": "notifications/initialized"}
    assert agent.post(notification).status_code == 202
    replies = agent.post([PING, notification, PING | {"id": "b", "method": "x"}]).json()
    assert [(reply["id"], "error" in reply) for reply in replies] == [(1, False), ("b", True)]
    assert Client().get("/mcp/", headers=agent.headers).status_code == 405


def test_an_unknown_protocol_version_is_refused_with_the_known_ones(agent):
    meta = {
        "io.modelcontextprotocol/protocolVersion": "2031-01-01",
        "io.modelcontextprotocol/clientCapabilities": {},
    }
    headers = {"MCP-Protocol-Version": "2031-01-01", "Mcp-Method": "tools/list"}
    response = agent.post(PING | {"method": "tools/list", "params": {"_meta": meta}}, **headers)
    assert response.status_code == 400
    assert response.json()["error"]["data"]["supported"] == ["2026-07-28"]


def test_a_connection_belongs_to_its_token_until_it_is_deleted(agent, administrator):
    agent.connect()
    assert agent.greeting["serverInfo"]["name"] == "rembric"
    stranger = Agent(mint(administrator), "/mcp/app")
    stolen = stranger.post(PING, **{"Mcp-Session-Id": agent.headers["Mcp-Session-Id"]})
    assert (stolen.status_code, stolen.json()["error"]["code"]) == (404, -32001)
    assert agent.post(PING).status_code == 200
    assert Client().delete("/mcp/app", headers=agent.headers).status_code == 200
    assert agent.post(PING).status_code == 404
    assert agent.connect().post(PING).status_code == 200


def test_the_body_limit_holds_with_and_without_a_length(agent, settings):
    settings.MAX_BODY_BYTES = 2_000
    body = json.dumps(PING | {"padding": "x" * 2_000}).encode()
    chunked = Client().post(
        "/mcp/app",
        headers=agent.headers,
        CONTENT_LENGTH="",
        **{"wsgi.input": io.BytesIO(body), "wsgi.input_terminated": True},
    )
    for response in (agent.post(body), chunked):
        assert (response.status_code, response.json()["code"]) == (413, "payload_too_large")


@pytest.mark.parametrize(
    ("configured", "headers", "status"),
    [
        ({}, {"Host": "127.0.0.1:8787", "Origin": "http://localhost:6274"}, 200),
        ({}, {"Host": "[::1]:8787"}, 200),
        ({}, {"Host": "rebound.example"}, 403),
        ({}, {"Host": "localhost.rebound.example"}, 403),
        ({}, {"Host": "[oops"}, 403),
        ({}, {"Origin": "https://site.example"}, 403),
        ({}, {"Origin": "null"}, 403),
        ({"HOST": "0.0.0.0"}, {"Host": "nas.lan:8787"}, 200),
        ({"HOST": "0.0.0.0"}, {"Host": "nas.lan", "Origin": "http://nas.lan"}, 403),
        (
            {"PUBLIC_URL": "https://memory.example"},
            {"Host": "memory.example", "Origin": "https://memory.example"},
            200,
        ),
        ({"MCP_ALLOWED_HOSTS": ["nas.lan:8787"]}, {"Host": "NAS.lan:8787"}, 200),
        ({"MCP_ALLOWED_HOSTS": ["nas.lan:8787"]}, {"Host": "localhost"}, 403),
        ({"MCP_ALLOWED_ORIGINS": ["https://a.example"]}, {"Origin": "https://a.example"}, 200),
    ],
)
def test_host_and_origin(agent, settings, configured, headers, status):
    for name, value in configured.items():
        setattr(settings, name, value)
    response = agent.post(PING, **headers)
    assert response.status_code == status
    assert status == 200 or response.json()["error"]["code"] == -32000


def test_gates_on_the_slug(agent, operator, other_project):
    projects.archive_project(operator, other_project)
    for slug, status, code in [
        ("other", 403, "project_archived"),
        ("a%20b", 400, "invalid_project_slug"),
        ("a%00", 400, "invalid_project_slug"),
        ("x" * 129, 400, "invalid_project_slug"),
    ]:
        response = Agent(agent.secret, f"/mcp/{slug}").post(PING)
        assert (response.status_code, response.json()["code"]) == (status, code)


def test_healthz_needs_a_token(agent):
    refused = Client().get("/healthz")
    assert (refused.status_code, refused["WWW-Authenticate"]) == (401, "Bearer")
    healthy = Client().get("/healthz", headers=agent.headers).json()
    assert healthy.keys() == {"ok", "version"}
    assert tuple(map(int, healthy["version"].split("."))) >= (0, 24, 0)


@pytest.mark.parametrize(
    ("error", "code"), [(RuntimeError, "internal_error"), (OperationalError, "db_unavailable")]
)
def test_a_failure_in_mid_save_writes_nothing_and_reveals_nothing(agent, caplog, error, code):
    def fail_at_the_journal(execute, sql, *rest):
        if "journalentry" in sql:
            raise error("a private detail")
        return execute(sql, *rest)

    with connection.execute_wrapper(fail_at_the_journal):
        refusal = agent.refusal("memory.save", type="user", title="A", content="B")
    assert refusal["code"] == code
    assert "private" not in json.dumps(refusal)
    assert refusal["errorId"] in caplog.text
    assert not Memory.objects.exists()
