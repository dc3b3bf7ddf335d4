"""`rembric mcp`: MCP on standard input and output, passed to the server one POST at a time.

It holds no session with the server, so a restart there costs only the calls made meanwhile.
"""

from __future__ import annotations

import json
import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote, urlencode

from rembric_client import __version__, config, drainer, files, git, log, projects, server, spool
from rembric_client import state as states
from rembric_client.capture.events import session_id
from rembric_client.errors import Trouble
from rembric_client.payloads import Json, as_list, as_object, as_text, encode, parse_object
from rembric_client.settings import Settings
from rembric_client.transport import Response

CALL_SECONDS = 120
HANDSHAKE_SECONDS = 4
RESTART_SECONDS = 3
PROTOCOL = "2025-06-18"

_HANDSHAKE = ("initialize", "tools/list", "server/discover")


class Bridge:
    def __init__(self, host: str, directory: str, project: str, query: dict[str, str]) -> None:
        self.host, self.place, self.query = host, projects.Place(directory), query
        self.project = project and projects.require_slug(project, "--project")
        self.is_fixed = bool(project)
        self.protocol = ""
        self.parent = os.getppid()
        self.owes_tools = False
        self.had_own_token = False
        self.writing = threading.Lock()

    def serve(self) -> None:
        threading.Thread(target=self._watch, daemon=True).start()
        with ThreadPoolExecutor(8) as workers:
            for line in sys.stdin.buffer:
                if line.strip():
                    workers.submit(self._handle, line)
            # The host has left. Calls in flight get a moment, since one may be a save.
            leaving = threading.Timer(5, os._exit, [0])
            leaving.daemon = True
            leaving.start()

    def answer(self, message: Json) -> Json | None:
        """The reply to one message, or None for one that takes none."""
        if "id" not in message or "method" not in message:
            return None  # The server keeps no session, so notifications have nothing to change.
        method = as_text(message["method"])
        if method == "ping":
            return _result(message, {})
        call = as_object(message.get("params"))
        if method == "tools/call" and call.get("name") == "mem-maintenance":
            return _result(message, self._maintain(as_object(call.get("arguments"))))
        try:
            reply = self._forward(message, method)
        except Trouble as trouble:
            log.note(f"mcp: {trouble.state}: {trouble.cause}")
            reply = self._without_server(message, method, trouble)
        if method == "initialize" and (result := as_object(reply.get("result"))):
            self.protocol = as_text(result.get("protocolVersion"))
            result.setdefault("capabilities", {}).setdefault("tools", {})["listChanged"] = True
        return reply

    def _maintain(self, arguments: Json) -> Json:
        """The one tool that acts on this machine's files. It answers in open-mem's envelope."""
        from rembric_client.agents_md.document import maintain

        action = as_text(arguments.get("action"))
        fields: Json = {"data": None, "error": None, "meta": {}}
        try:
            if action == "folderContextRebuild":  # The others need no server.
                self._connection(config.load())
            fields["data"] = maintain(self.place.directory, self.host, self.project, action)
        except (Trouble, OSError) as error:
            is_invalid = getattr(error, "code", "") == "invalid_input"
            code = "VALIDATION_ERROR" if is_invalid else "INTERNAL_ERROR"
            fields["error"] = {"code": code, "message": str(error)}
        outcome = {"isError": True} if fields["error"] else {"structuredContent": fields}
        return {"content": [{"type": "text", "text": encode(fields).decode()}], **outcome}

    def _handle(self, line: bytes) -> None:
        try:
            message = json.loads(line.decode(errors="replace").lstrip("\ufeff"))
        except (ValueError, RecursionError):
            self._write(_error({}, -32700, "That line is not JSON."))
            return
        if not isinstance(message, dict):
            self._write(_error({}, -32600, "Send one JSON object on each line."))
            return
        try:
            reply = self.answer(message)
        except Exception as error:
            log.crash("mcp", error)
            reply = _error(message, -32603, "The bridge failed. Run `rembric doctor`.")
        if reply:
            self._write(reply)

    def _forward(self, message: Json, method: str) -> Json:
        stored = config.load()
        connection = self._connection(stored)
        headers = {"MCP-Protocol-Version": self.protocol} if self.protocol else {}
        project, seconds = "", HANDSHAKE_SECONDS if method in _HANDSHAKE else CALL_SECONDS
        if method == "tools/call":
            project, context = self._context(as_object(message.get("params")), stored, connection)
            headers |= context
        elif method == "initialize":
            project = self._project_if_any(stored, connection)
        path = server.mcp_path(project) + (f"?{urlencode(self.query)}" if self.query else "")
        deadline = time.monotonic() + (0 if method in _HANDSHAKE else RESTART_SECONDS)
        while True:
            try:
                response = connection.send("POST", path, encode(message), headers, seconds)
                break
            except Trouble as trouble:
                # Only a request that never left is safe to send again.
                if trouble.code != "connection_refused" or time.monotonic() > deadline:
                    raise
                time.sleep(0.2)
        reply = _reply_in(response)
        if "jsonrpc" not in reply or response.status == 401:
            connection.check(response)
            raise Trouble(f"What answers at {connection.url} is not Rembric.", "unreachable")
        if method in _HANDSHAKE and "result" in reply:
            self._remember(method, reply["result"])
        return {**reply, "id": message["id"]}

    def _connection(self, stored: Json) -> server.Connection:
        """A bridge that outlives `disconnect` must not go on with another host's token."""
        connection = server.for_host(stored, self.host)
        if connection.name == self.host:
            self.had_own_token = True
        elif self.had_own_token:
            raise Trouble(f"{self.host} is not connected.", "not_configured")
        return connection

    def _context(
        self, call: Json, stored: Json, connection: server.Connection
    ) -> tuple[str, dict[str, str]]:
        """The project, and the headers that say what the model cannot know."""
        session = self._session(as_object(call.get("_meta")))
        known = states.State(session).values if session else {}
        flags = config.of_host(stored, self.host).get("settings", {})
        headers = {"X-Rembric-Pin-Scope": Settings(flags, self.place.file).pin_scope}
        if branch := git.branch(as_text(known.get("root")) or self.place.root):
            headers["X-Rembric-Branch"] = quote(branch, safe="")
        if session:
            headers["X-Rembric-Session"] = session
            if spool.waiting():  # The server must have heard of the session to file under it.
                drainer.drain(patience=2, seconds=2)
        if known.get("project") and not self.is_fixed:
            return known["project"], headers
        try:
            self.project = self.project or projects.resolve(self.place, stored, connection)
        except Trouble as trouble:
            if trouble.state != "no_project":
                raise
            # With this header the server refuses to fall back on its default project.
            fingerprint = git.fingerprint(self.place.root, 10) if self.place.root else ""
            headers[projects.FINGERPRINT_HEADER] = fingerprint or "unavailable"
        return self.project, headers

    def _project_if_any(self, stored: Json, connection: server.Connection) -> str:
        try:
            self.project = self.project or projects.resolve(self.place, stored, connection, 2)
        except Trouble:
            return ""
        return self.project

    def _session(self, meta: Json) -> str:
        """The conversation that is calling, or "" rather than a guess between two."""
        if given := as_text(meta.get("sessionId")) or os.environ.get("REMBRIC_SESSION"):
            return session_id(given)
        call_id = as_text(meta.get("claudecode/toolUseId"))
        if call_id and (claimed := states.session_of_call(call_id)):
            return claimed
        here = self.place.root or self.place.directory
        live = [
            (session, known)
            for session, known in states.recent()
            if known.get("host") == self.host and not known.get("ended")
        ]
        ours = [
            session for session, known in live if self.parent in as_list(known.get("processes"))
        ]
        nearby = [
            session
            for session, known in live
            if here == (known.get("root") or known.get("directory"))
            and time.time() - known.get("at", 0) < 1800
        ]
        candidates = [session for session in ours if session in nearby] or ours or nearby
        return candidates[0] if len(candidates) == 1 else ""

    def _without_server(self, message: Json, method: str, trouble: Trouble) -> Json:
        """A host gives up for good on a failed handshake, so the last one that worked stands in."""
        earlier = as_object(files.read_record(self._memo(method)).get("result"))
        if method == "initialize":
            asked = as_text(as_object(message.get("params")).get("protocolVersion"))
            agreed = min(asked or PROTOCOL, as_text(earlier.get("protocolVersion")) or PROTOCOL)
            identity = {"serverInfo": {"name": "rembric", "version": __version__}}
            return _result(message, {**identity, **earlier, "protocolVersion": agreed})
        if method == "tools/list":
            self.owes_tools = not earlier
            return _result(message, earlier or {"tools": []})
        if method == "tools/call":
            fields = {"ok": False, "code": trouble.code or trouble.state, "message": str(trouble)}
            content = [{"type": "text", "text": encode(fields).decode()}]
            return _result(message, {"content": content, "isError": True})
        return _error(message, -32601 if method == "server/discover" else -32000, str(trouble))

    def _remember(self, method: str, result: Json) -> None:
        try:
            files.write_record(self._memo(method), {"result": result})
        except OSError as error:
            log.crash("mcp", error)

    def _memo(self, method: str) -> str:
        return files.home("handshakes", files.key_for(self.host, method, urlencode(self.query)))

    def _watch(self) -> None:
        """Leaves with the host, even if another process holds our standard input open."""
        while os.getppid() == self.parent:
            time.sleep(1)
            if self.owes_tools and int(time.monotonic()) % 5 == 0:
                self._offer_tools()
        os._exit(0)

    def _offer_tools(self) -> None:
        try:
            self._forward({"jsonrpc": "2.0", "id": 0, "method": "tools/list"}, "tools/list")
        except Trouble as trouble:
            self.owes_tools = trouble.state != "auth_failed"
            return
        self.owes_tools = False
        self._write({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"})

    def _write(self, message: Json) -> None:
        with self.writing:
            try:
                sys.stdout.buffer.write(encode(message) + b"\n")
                sys.stdout.buffer.flush()
            except OSError:
                os._exit(0)


class EmptyBridge(Bridge):
    """Offers no tools, for a host that has them from another bridge already."""

    def answer(self, message: Json) -> Json | None:
        if "id" not in message or (method := message.get("method")) is None:
            return None
        if method == "initialize":
            about = {"serverInfo": {"name": "rembric", "version": __version__}, "capabilities": {}}
            return _result(message, {**about, "protocolVersion": PROTOCOL})
        if method in ("ping", "tools/list"):
            return _result(message, {} if method == "ping" else {"tools": []})
        return _error(message, -32601, "The tools are those of the other `rembric` server.")


def _reply_in(response: Response) -> Json:
    if "text/event-stream" not in response.headers.get("content-type", ""):
        return parse_object(response.body)
    lines = [line[5:] for line in response.body.splitlines() if line.startswith(b"data:")]
    return next((m for m in map(parse_object, lines) if "result" in m or "error" in m), {})


def _result(message: Json, result: Json) -> Json:
    return {"jsonrpc": "2.0", "id": message["id"], "result": result}


def _error(message: Json, code: int, text: str) -> Json:
    return {"jsonrpc": "2.0", "id": message.get("id"), "error": {"code": code, "message": text}}
