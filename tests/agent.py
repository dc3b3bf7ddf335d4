"""An agent that calls tools through Django's test client, and checks each result's schema."""

import json
import uuid
from functools import cache

from django.test import Client
from jsonschema import Draft7Validator

import rembric.mcp.tools  # noqa: F401
from memories.access import system_actor
from oauth.tokens import create_token
from rembric.mcp.registry import find_tool

ACCEPT = "application/json, text/event-stream"


class Agent:
    """`agent.call("memory.stats")` must succeed; `agent.refusal(...)` must fail."""

    def __init__(self, secret, path, **headers):
        self.secret = secret
        self.path = path
        self.headers = {"Authorization": f"Bearer {secret}", "Accept": ACCEPT, "Host": "localhost"}
        self.headers |= headers

    def post(self, body, **headers):
        data = body if isinstance(body, bytes | str) else json.dumps(body)
        return Client().post(self.path, data, "application/json", headers=self.headers | headers)

    def request(self, method, params=None):
        return self.post({"jsonrpc": "2.0", "id": 1, "method": method, "params": params or {}})

    def connect(self, **capabilities):
        """Shakes hands, so that later calls share a connection."""
        hello = {
            "protocolVersion": "2025-11-25",
            "capabilities": capabilities,
            "clientInfo": {"name": "tests", "version": "1"},
        }
        response = self.request("initialize", hello)
        self.headers["Mcp-Session-Id"] = response["Mcp-Session-Id"]
        self.greeting = response.json()["result"]
        return self

    def attempt(self, tool, /, **arguments):
        """Whether it succeeded, and the payload."""
        response = self.request("tools/call", {"name": tool, "arguments": arguments})
        assert response.status_code == 200, response.content
        result = response.json()["result"]
        payload = json.loads(result["content"][0]["text"])
        if result.get("isError"):
            assert "structuredContent" not in result
            assert payload["ok"] is False
            return False, payload
        assert result["structuredContent"] == payload
        _validator(tool).validate(payload)
        return True, payload

    def call(self, tool, /, **arguments):
        succeeded, payload = self.attempt(tool, **arguments)
        assert succeeded, payload
        return payload

    def refusal(self, tool, /, **arguments):
        succeeded, payload = self.attempt(tool, **arguments)
        assert not succeeded, payload
        return payload

    def save(self, content, **arguments):
        """Returns the memory's id."""
        defaults = {"type": "project", "title": content[:100], "content": content}
        return self.call("memory.save", **defaults | arguments)["id"]

    def get(self, memory_id):
        return self.call("memory.get_batch", ids=[memory_id])["memories"][0]

    def find(self, query=None, **arguments):
        """Returns the ids found."""
        return [
            row["id"] for row in self.call("memory.search", query=query, **arguments)["memories"]
        ]


def mint(owner, projects=None, **options):
    name = f"agent-{uuid.uuid4().hex[:8]}"
    return create_token(system_actor("tests"), owner, name, projects=projects, **options).secret


@cache
def _validator(tool):
    return Draft7Validator(find_tool(tool).output_schema)
