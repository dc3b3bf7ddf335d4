"""A connection to the server: its address, its token, and its refusals as `Trouble`."""

from __future__ import annotations

import os
import time

from rembric_client import __version__, config, files, processes
from rembric_client.errors import Trouble
from rembric_client.payloads import (
    Json,
    as_integer,
    as_object,
    as_text,
    encode,
    parse_object,
    plain_text,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from rembric_client.transport import Response

ENVIRONMENT = "environment"
PRIVATE_PROJECT = "~"
PATIENCE = 30.0
# How long a call waits for a local server to start. One with a hook's little time does not.
_START_SECONDS = 15
_HOOK_SECONDS = 2


class Connection:
    """`name` is the host whose token this is, or `environment`."""

    def __init__(self, name: str, record: Json) -> None:
        self.name, self.record = name, record
        self.url = as_text(record.get("url"))

    def get(self, path: str, seconds: float = PATIENCE) -> Json:
        return self._read(self.send("GET", path, seconds=seconds))

    def post(self, path: str, body: Json, seconds: float = PATIENCE) -> Json:
        return self._read(self.send("POST", path, encode(body), seconds=seconds))

    def upload(self, path: str, data: bytes, seconds: float) -> Json:
        headers = {"Content-Type": "application/octet-stream"}
        return self._read(self.send("POST", path, data, headers, seconds))

    def call_tool(
        self,
        project: str,
        name: str,
        arguments: Json,
        headers: dict[str, str] | None = None,
        seconds: float = PATIENCE,
    ) -> Json:
        call = {"name": name, "arguments": arguments}
        body = encode({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call})
        reply = self._read(self.send("POST", mcp_path(project), body, headers, seconds))
        if "result" not in reply:
            raise Trouble(
                as_text(as_object(reply.get("error")).get("message")) or f"{name} failed."
            )
        result = as_object(reply["result"])
        text = plain_text(result.get("content"))
        fields = as_object(result.get("structuredContent")) or parse_object(text)
        if result.get("isError"):
            raise _refusal({"message": text, **fields}, 200)
        return fields

    def send(
        self,
        method: str,
        path: str,
        body: bytes = b"",
        headers: dict[str, str] | None = None,
        seconds: float = PATIENCE,
    ) -> Response:
        began, is_starting = time.monotonic(), False
        while True:
            try:
                return self._send(method, path, body, headers, began + seconds - time.monotonic())
            except Trouble as trouble:
                if trouble.code != "connection_refused" or not (
                    is_starting or self._start_server()
                ):
                    raise
            is_starting = True
            if seconds <= _HOOK_SECONDS or time.monotonic() + 0.5 > began + min(
                seconds, _START_SECONDS
            ):
                fix = f"If that lasts, read {files.home('server.log')}."
                raise Trouble("The server on this machine is starting.", "unreachable", fix=fix)
            time.sleep(0.1)

    def check(self, response: Response) -> None:
        """Raises what a reply other than a success means."""
        status = response.status
        if status < 300:
            return
        fields = parse_object(response.body)
        if status == 401:
            raise Trouble("The server refused the token.", "auth_failed", status=status)
        if status < 500 and "code" in fields:
            raise _refusal(fields, status)
        if location := response.headers.get("location"):
            cause = f"{self.url} redirects to {location.partition('?')[0][:200]}."
            raise Trouble(cause, "unreachable", fix="Connect to the server's final address.")
        raise Trouble(f"{self.url} answered with status {status}.", "not_responding", status=status)

    def _start_server(self) -> bool:
        """Only the server on this machine, and only if the user has agreed to that."""
        if as_object(config.load().get("localServer")).get("url") != self.url:
            return False
        processes.in_background("server")
        return True

    def _send(
        self, method: str, path: str, body: bytes, headers: dict[str, str] | None, seconds: float
    ) -> Response:
        from rembric_client import transport

        deadline = time.monotonic() + seconds
        if self.record.get("expiresAt", float("inf")) < time.time():
            from rembric_client import renewal

            self.record = renewal.renewed(self.name, seconds, request_token)
        token = as_text(self.record.get("token"))
        return transport.send(
            method,
            self.url + path,
            {
                "Accept": "application/json, text/event-stream",
                "Content-Type": "application/json",
                "User-Agent": f"rembric-client/{__version__}",
                "X-Rembric-Client": __version__,
                **({"Authorization": f"Bearer {token}"} if token else {}),
                **(headers or {}),
            },
            body,
            seconds=deadline - time.monotonic(),
            authority_file=as_text(self.record.get("caFile")),
        )

    def _read(self, response: Response) -> Json:
        self.check(response)
        if not (fields := parse_object(response.body)):
            fix = "Check the address, and any proxy or sign-in page in front of it."
            raise Trouble(f"What answers at {self.url} is not Rembric.", "unreachable", fix=fix)
        return fields


def for_host(stored: Json, host: str) -> Connection:
    """A host's own connection outranks the environment, which a repository can set in some."""
    if record := config.of_host(stored, host).get("connection"):
        return Connection(host, record)
    return for_terminal(stored)


def for_terminal(stored: Json) -> Connection:
    """The one that the environment names, or else that of the host connected last."""
    for connection in (from_environment(), *reversed(stored_connections(stored))):
        if connection:
            return connection
    raise Trouble("No server is connected.", "not_configured")


def stored_connections(stored: Json) -> list[Connection]:
    records = {host: config.of_host(stored, host).get("connection") for host in stored["hosts"]}
    return [Connection(host, record) for host, record in records.items() if record]


def from_environment() -> Connection | None:
    """Takes both variables or neither, so a stored token never goes to another address."""
    url = base_url(os.environ.get("REMBRIC_SERVER_URL", ""))
    token = os.environ.get("REMBRIC_API_TOKEN", "").strip()
    record = {"url": url, "token": token, "caFile": os.environ.get("REMBRIC_CA_FILE", "")}
    return Connection(ENVIRONMENT, record) if url and token else None


def request_token(record: Json, form: dict[str, str]) -> Json:
    """The fields that a connection's record gains from the token endpoint."""
    reply = post_form(record, record["tokenPath"], form)
    if "access_token" not in reply:
        raise Trouble("The server gave no token.", "not_responding")
    lifetime = as_integer(reply.get("expires_in")) or 3600
    return {
        "token": reply["access_token"],
        "refreshToken": reply.get("refresh_token") or record.get("refreshToken", ""),
        "expiresAt": time.time() + lifetime * 0.9,
    }


def post_form(record: Json, path: str, form: dict[str, str]) -> Json:
    from urllib.parse import urlencode

    anonymous = Connection("", {"url": record["url"], "caFile": record.get("caFile")})
    body = urlencode({**form, "client_id": record["clientId"]}).encode()
    kind = {"Content-Type": "application/x-www-form-urlencoded"}
    response = anonymous.send("POST", path, body, kind)
    if response.status == 400:
        raise Trouble("The sign-in has ended.", "auth_failed")
    anonymous.check(response)
    return parse_object(response.body)


def base_url(text: str) -> str:
    """The server's address, also when given that of its MCP endpoint or dashboard."""
    parts = text.strip().rstrip("/").split("/")
    ends = [n for n, part in enumerate(parts) if n > 2 and part in ("mcp", "dashboard")]
    return "/".join(parts[: min(ends, default=len(parts))])


def hook_path(project: str, route: str) -> str:
    return f"/api/{project}/hooks/v1/{route}"


def mcp_path(project: str) -> str:
    return f"/mcp/{project}" if project else "/mcp"


def is_newer(version: object, than: str = __version__) -> bool:
    """Whether the server's version is later than this client's."""

    def numbers(text: str) -> list[int]:
        return [int(part) for part in text[:40].split(".") if part.isdecimal()]

    return numbers(as_text(version)) > numbers(than)


def _refusal(fields: Json, status: int) -> Trouble:
    code = as_text(fields.get("code"))
    message = as_text(fields.get("message"))[:500]
    if code == "project_not_found":
        message = message or f"The server has no project {as_text(fields.get('slug'))!r}."
    state = "refused"
    if code in ("project_not_found", "project_archived", "repository_ambiguous"):
        state = "no_project"
    elif status == 429:
        state = "not_responding"
    return Trouble(message or f"The server refused: {code}.", state, code=code, status=status)
