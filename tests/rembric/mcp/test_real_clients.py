"""The SDK's client and raw sockets, against a real server."""

import asyncio
import http.client
import itertools
import json
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp_types import ListRootsResult, Root

from tests.server import PATIENCE, Server, wait_until

STATELESS = "2026-07-28"


@pytest.fixture(scope="module")
def token(server):
    return server.run("token", "create", f"clients-{uuid.uuid4().hex}")


@pytest.fixture
def slug(server, token):
    name = f"p-{uuid.uuid4().hex[:8]}"
    call(server, token, name, "project.use", slug=name, autocreate=True)
    return name


@asynccontextmanager
async def connect(url, token, **options):
    headers = {"Authorization": f"Bearer {token}"}
    async with (
        httpx2.AsyncClient(headers=headers, timeout=PATIENCE, trust_env=False) as http,
        Client(streamable_http_client(url, http_client=http), **options) as client,
    ):
        yield client


async def use(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    return result.structured_content


def call(server, token, project, tool, *, chunked=False, **arguments):
    params = {"name": tool, "arguments": arguments}
    body = json.dumps(
        {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    ).encode()
    link = http.client.HTTPConnection("127.0.0.1", server.port, timeout=PATIENCE)
    try:
        sent = iter([body[:20], body[20:]]) if chunked else body
        link.request("POST", f"/mcp/{project}", sent, {"Authorization": f"Bearer {token}"})
        result = json.load(link.getresponse())["result"]
    finally:
        link.close()
    assert "isError" not in result, result
    return result["structuredContent"]


@pytest.mark.parametrize(
    ("mode", "version"), [("legacy", "2025-11-25"), ("auto", STATELESS), (STATELESS, STATELESS)]
)
def test_save_and_find_in_each_era(server, token, slug, mode, version):
    async def converse():
        async with connect(f"{server.url}/mcp/{slug}", token, mode=mode) as client:
            assert client.protocol_version == version
            assert mode == STATELESS or slug in client.instructions
            assert len((await client.list_tools()).tools) >= 24
            saved = await use(client, "memory.save", type="user", title="Tabs", content="Tabs 👍")
            [found] = (await use(client, "memory.search", query="tabs"))["memories"]
            assert (found["id"], found["content"], found["topicKey"]) == (
                saved["id"],
                "Tabs 👍",
                None,
            )
            assert (await client.call_tool("memory.archive", {"id": "gone"})).is_error

    asyncio.run(converse())


def test_on_plain_mcp_a_probing_client_falls_back_and_keeps_its_project(server, token, slug):
    async def converse():
        async with connect(f"{server.url}/mcp", token) as client:
            assert client.protocol_version == "2025-11-25"
            await use(client, "project.use", slug=slug)
            assert (await use(client, "project.current"))["slug"] == slug

    asyncio.run(converse())


@pytest.mark.filterwarnings("ignore:.*roots.*")
@pytest.mark.parametrize(
    ("mode", "lists_first"), [("legacy", True), ("legacy", False), (STATELESS, False)]
)
def test_roots_pick_the_project(server, token, slug, mode, lists_first):
    async def list_roots(context):
        return ListRootsResult(roots=[Root(uri=f"file:///code/{slug}")])

    async def converse():
        url = f"{server.url}/mcp"
        async with connect(url, token, mode=mode, list_roots_callback=list_roots) as client:
            if lists_first:
                await client.list_tools()
            found = await use(client, "project.current")
            assert (found["slug"], found["source"]) == (slug, "roots")

    asyncio.run(converse())


def test_a_chunked_body_is_read(server, token, slug):
    assert call(server, token, slug, "project.current", chunked=True)["slug"] == slug


def test_parallel_saves_on_one_topic_key_leave_one_chain(server, token, slug):
    def save(number):
        fact = {
            "type": "project",
            "title": "Port",
            "content": f"Port {number}",
            "topic_key": "port",
        }
        return call(server, token, slug, "memory.save", **fact)["id"]

    with ThreadPoolExecutor(20) as pool:
        ids = list(pool.map(save, range(20)))
    rows = call(server, token, slug, "memory.get_batch", ids=ids)["memories"]
    [active] = [row["id"] for row in rows if row["status"] == "active"]
    assert [row["head"]["id"] for row in rows] == [active] * 20
    assert [
        row["id"] for row in call(server, token, slug, "memory.search", query="port")["memories"]
    ] == [active]


@pytest.mark.slow
def test_acknowledged_saves_and_connections_survive_a_kill():
    acknowledged = []

    def keep_saving(server):
        with suppress(OSError, http.client.HTTPException):
            for number in itertools.count():
                fact = {"type": "user", "title": "Fact", "content": f"Fact {number}"}
                acknowledged.append(call(server, server.admin_token, "kept", "memory.save", **fact))

    async def converse(server):
        async with connect(f"{server.url}/mcp", server.admin_token, mode="legacy") as client:
            await use(client, "project.use", slug="kept", autocreate=True)
            writer = threading.Thread(target=keep_saving, args=[server])
            writer.start()
            wait_until(lambda: len(acknowledged) >= 20)
            server.kill()
            writer.join()
            await asyncio.to_thread(server.start)
            return await use(client, "memory.search", limit=200)

    with Server() as server:
        found = asyncio.run(converse(server))
    assert {row["id"] for row in found["memories"]} >= {saved["id"] for saved in acknowledged}
