"""The two ways in: JSON Lines on standard input, and HTTP on loopback."""

from __future__ import annotations

import hmac
import os
import stat
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from rembric_client.adapter.worker import SHUTTING_DOWN, Worker, refusal, too_large
from rembric_client.limits import ADAPTER_BYTES
from rembric_client.payloads import Json, encode

STATUSES = {
    "INVALID_JSON": 400,
    "UNAUTHORIZED": 401,
    "FORBIDDEN": 403,
    "NOT_FOUND": 404,
    "UNSUPPORTED_EVENT": 422,
    "INGESTION_FAILED": 500,
}


def has_input() -> bool:
    """False under a service manager, which gives a program nothing to read."""
    if sys.stdin is None:
        return False
    return sys.stdin.isatty() or not stat.S_ISCHR(os.fstat(0).st_mode)


def serve_lines(worker: Worker) -> None:
    # Not `sys.stdin`: Python aborts at exit if another thread is still waiting on that.
    source = os.fdopen(0, "rb", closefd=False)
    try:
        while line := source.readline(ADAPTER_BYTES + 1):
            if not line.strip():
                continue
            reply = worker.answer(line) if len(line) <= ADAPTER_BYTES else too_large()
            while len(line) > ADAPTER_BYTES and not line.endswith(b"\n"):
                line = source.readline(ADAPTER_BYTES + 1)
            sys.stdout.buffer.write(encode(reply) + b"\n")
            sys.stdout.buffer.flush()
            if reply.get("message") == SHUTTING_DOWN:
                break
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    finally:
        worker.stopping.set()


class HttpBridge(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, worker: Worker, port: int, token: str) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.worker, self.token = worker, token

    def handle_error(self, *where: object) -> None:
        """A caller that hangs up is no news."""


class _Handler(BaseHTTPRequestHandler):
    server: HttpBridge
    timeout = 30

    def respond(self) -> None:
        reply = self._refusal() or self._route()
        body = encode(reply)
        self.send_response(STATUSES.get(reply["code"], 200))
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
        if reply.get("message") == SHUTTING_DOWN:
            self.server.worker.stopping.set()

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = do_OPTIONS = do_HEAD = respond  # noqa: N815

    def log_message(self, format: str, *arguments: object) -> None:
        return

    def _refusal(self) -> Json | None:
        # Node's fetch sends Sec-Fetch-Mode; only a browser adds Sec-Fetch-Site.
        is_browser = "Origin" in self.headers or "Sec-Fetch-Site" in self.headers
        host = self.headers.get("Host", "localhost").partition(":")[0].lower()
        if is_browser or host not in ("127.0.0.1", "localhost"):
            return refusal("FORBIDDEN", "The bridge takes no requests from a web page.")
        given = self.headers.get("Authorization", "").encode("latin-1")
        token = self.server.token
        if token and not hmac.compare_digest(given, os.fsencode(f"Bearer {token}")):
            return refusal("UNAUTHORIZED", "Send REMBRIC_ADAPTER_TOKEN as a bearer token.")
        return None

    def _route(self) -> Json:
        route = (self.command, self.path.partition("?")[0])
        if route == ("GET", "/v1/health"):
            return self.server.worker.health()
        if route != ("POST", "/v1/events"):
            return refusal("NOT_FOUND", "There are POST /v1/events and GET /v1/health.")
        try:
            body = self._body()
        except ValueError:
            return refusal("INVALID_JSON", "The body's length is not a number.")
        return too_large() if body is None else self.server.worker.answer(body)

    def _body(self) -> bytes | None:
        if self.headers.get("Transfer-Encoding", "").lower() != "chunked":
            size = int(self.headers.get("Content-Length", "0"))
            return self.rfile.read(size) if 0 <= size <= ADAPTER_BYTES else None
        body = bytearray()
        while size := int(self.rfile.readline(100).partition(b";")[0], 16):
            if not 0 < size <= ADAPTER_BYTES - len(body):
                return None
            body += self.rfile.read(size + 2)[:size]
        self.rfile.readline(100)
        return bytes(body)
