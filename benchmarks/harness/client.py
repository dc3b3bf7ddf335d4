"""Calls MCP tools over one kept-alive HTTP connection."""

import json
from http.client import HTTPConnection
from typing import Any


class ToolFailed(Exception):
    pass


class Client:
    """One agent in one project. Give each thread its own."""

    def __init__(self, port: int, slug: str, token: str) -> None:
        self._connection = HTTPConnection("127.0.0.1", port, timeout=120)
        self._path = f"/mcp/{slug}"
        self._headers = {
            "Authorization": f"Bearer {token}",
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
        }

    def call(self, tool: str, /, **arguments: Any) -> dict[str, Any]:
        payload: dict[str, Any] = self._result(tool, arguments)["structuredContent"]
        return payload

    def call_for_text(self, tool: str, /, **arguments: Any) -> str:
        return str(self._result(tool, arguments)["content"][0]["text"])

    def post(self, path: str, body: object) -> Any:
        try:
            return self._exchange(path, body)
        except (BrokenPipeError, ConnectionResetError):
            # The server closes a connection that has been idle for long.
            self.close()
            return self._exchange(path, body)

    def close(self) -> None:
        self._connection.close()

    def _result(self, tool: str, arguments: dict[str, Any]) -> Any:
        params = {"name": tool, "arguments": arguments}
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        reply = self.post(self._path, message)
        if "result" not in reply or reply["result"].get("isError"):
            raise ToolFailed(f"{tool}: {reply}")
        return reply["result"]

    def _exchange(self, path: str, body: object) -> Any:
        self._connection.request("POST", path, json.dumps(body).encode(), self._headers)
        response = self._connection.getresponse()
        text = response.read()
        if response.status >= 400:
            raise ToolFailed(f"{path} answered {response.status}: {text[:500]!r}")
        return json.loads(text)
