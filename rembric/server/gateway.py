"""Stands between Granian's event loop and Django's threads, so that no client can hold a thread.

Granian's own WSGI mode gives a request its thread as soon as the headers are in, and lets it wait
for the body without end. Here a thread gets only a whole request, and leaves a whole response.
"""

import asyncio
import io
import json
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import IO, Any

from django.conf import settings
from django.db import connection
from granian.rsgi import HTTPProtocol, ProtocolClosed, ProtocolError, Scope  # type: ignore[attr-defined]

from memories import limits
from rembric.server.threads import TURNS, Threads

Environ = dict[str, Any]
Application = Callable[[Environ, Callable[..., Any]], Any]

IN_MEMORY_BYTES = 256 * 1024
OUTGOING_PREFIX = ".outgoing-"
OUTGOING_SECONDS = 10
DISCARD_SECONDS = 1
UPLOAD_PATHS = ("/admin/", "/dashboard/")
CONSTANTS: Environ = {
    "SCRIPT_NAME": "",
    "wsgi.version": (1, 0),
    "wsgi.errors": sys.stderr,
    "wsgi.multithread": True,
    "wsgi.multiprocess": True,
    "wsgi.run_once": False,
}


class TurnedAway(Exception):
    def __init__(self, status: int, code: str, message: str) -> None:
        self.status = status
        self.body = json.dumps({"ok": False, "code": code, "message": message}).encode()


class Gateway:
    def __init__(self, application: Application) -> None:
        self.application = application
        # With PostgreSQL a request spends much of its time waiting for the network.
        turns = TURNS if connection.vendor == "sqlite" else settings.THREADS
        self.threads = Threads(settings.THREADS, turns)
        self.large_uploads = 0
        for leftover in settings.DATA_DIR.glob(f"{OUTGOING_PREFIX}*"):
            with suppress(FileNotFoundError):
                if leftover.stat().st_mtime < time.time() - OUTGOING_SECONDS:
                    leftover.unlink()

    async def __call__(self, scope: Scope, protocol: HTTPProtocol) -> None:
        loop = asyncio.get_running_loop()
        with ExitStack() as cleanup, suppress(ProtocolClosed, ProtocolError):
            environ = _environ(scope)
            try:
                await self._receive(environ, protocol, cleanup)
            except TurnedAway as refusal:
                headers = [("content-type", "application/json"), ("connection", "close")]
                protocol.response_bytes(refusal.status, headers, refusal.body)
                return
            if path := await self.threads.run(lambda: self._answer(environ, protocol, loop)):
                loop.call_later(OUTGOING_SECONDS, path.unlink, True)

    async def _receive(self, environ: Environ, protocol: HTTPProtocol, cleanup: ExitStack) -> None:
        """Of a body past the limit the view gets the size, and refuses it in its own envelope."""
        environ["wsgi.input"] = io.BytesIO()
        chunked = environ.pop("HTTP_TRANSFER_ENCODING", None) is not None
        declared = 0 if chunked else int(environ.get("CONTENT_LENGTH") or 0)
        limit = settings.MAX_BODY_BYTES
        if declared > limit and _is_upload(environ):
            self._admit_upload(declared, cleanup)
            limit = declared
        if declared > limit and "HTTP_EXPECT" not in environ:
            await _discard(_chunks(protocol))
        if not (chunked or 0 < declared <= limit):
            return

        body = cleanup.enter_context(_spool())
        try:
            async with asyncio.timeout(limits.BODY_SECONDS) as patience:
                if 0 < declared <= limits.BODY_BYTES_PER_SECOND:
                    body.write(await protocol())
                else:
                    await _copy(_chunks(protocol), body, limit, patience)
        except TimeoutError:
            raise TurnedAway(408, "request_timeout", "The body arrived too slowly.") from None
        except OSError:
            raise TurnedAway(507, "disk_full", "The server has no room for the body.") from None
        size = body.tell()
        if size < declared:
            raise TurnedAway(400, "invalid_input", "The body was cut off.")
        body.seek(0)
        environ["CONTENT_LENGTH"], environ["wsgi.input"] = str(size), body

    def _admit_upload(self, size: int, cleanup: ExitStack) -> None:
        if size > limits.UPLOAD_BYTES:
            message = f"The upload is larger than {limits.UPLOAD_BYTES:,} bytes."
            raise TurnedAway(413, "payload_too_large", message)
        if self.large_uploads >= limits.UPLOADS_AT_ONCE:
            raise TurnedAway(429, "rate_limited", "Other large uploads are under way. Try later.")
        self.large_uploads += 1
        cleanup.callback(self._finish_upload)

    def _finish_upload(self) -> None:
        self.large_uploads -= 1

    def _answer(
        self, environ: Environ, protocol: HTTPProtocol, loop: asyncio.AbstractEventLoop
    ) -> Path | None:
        """Runs in a thread. Returns the file, if any, that Granian is about to open and send."""
        started: list[Any] = []
        response = self.application(environ, lambda *arguments: started.extend(arguments))
        status, headers = int(started[0][:3]), started[1]
        with closing(response):
            if response.streaming and response.get("Content-Type") == "text/event-stream":
                _send_events(response, protocol.response_stream(status, headers), loop)
                return None
            body = _gather(response) if response.streaming else response.content
        if isinstance(body, Path):
            protocol.response_file(status, headers, str(body))
            return body
        protocol.response_bytes(status, headers, body)
        return None


def _send_events(events: Iterable[bytes], stream: Any, loop: asyncio.AbstractEventLoop) -> None:
    """Each goes out as it is made, since the next may wait for the client's answer to it."""

    async def send(event: bytes) -> None:
        await asyncio.wait_for(stream.send_bytes(event), OUTGOING_SECONDS)

    with suppress(TimeoutError):
        for event in events:
            asyncio.run_coroutine_threadsafe(send(event), loop).result()


def _gather(response: Iterable[bytes]) -> bytes | Path:
    """Granian reads a file at the client's pace, but would hold a whole stream in memory."""
    chunks, start = iter(response), bytearray()
    for chunk in chunks:
        start += chunk
        if len(start) > IN_MEMORY_BYTES:
            break
    else:
        return bytes(start)
    descriptor, name = tempfile.mkstemp(prefix=OUTGOING_PREFIX, dir=settings.DATA_DIR)
    try:
        with open(descriptor, "wb") as file:
            file.write(start)
            file.writelines(chunks)
    except BaseException:
        Path(name).unlink()
        raise
    return Path(name)


async def _chunks(protocol: HTTPProtocol) -> AsyncIterator[bytes]:
    """Granian's own iterator cannot be taken up by a second loop."""
    async for chunk in protocol:
        yield chunk


async def _discard(chunks: AsyncIterator[bytes]) -> None:
    """Most clients send the whole body before they read, and would see only a broken pipe."""
    with suppress(TimeoutError):
        async with asyncio.timeout(DISCARD_SECONDS):
            async for _ in chunks:
                pass


async def _copy(
    chunks: AsyncIterator[bytes], body: IO[bytes], limit: int, patience: asyncio.Timeout
) -> None:
    loop = asyncio.get_running_loop()
    async for chunk in chunks:
        body.write(chunk)
        if body.tell() > limit:
            await _discard(chunks)
            return
        earned = (patience.when() or 0) + len(chunk) / limits.BODY_BYTES_PER_SECOND
        patience.reschedule(min(earned, loop.time() + limits.BODY_SECONDS))


def _spool() -> IO[bytes]:
    # The system's temporary folder is often in memory.
    return tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES, dir=str(settings.DATA_DIR))


def _is_upload(environ: Environ) -> bool:
    is_form: bool = environ.get("CONTENT_TYPE", "").startswith("multipart/form-data")
    path: str = environ["PATH_INFO"]
    return (is_form and path.startswith(UPLOAD_PATHS)) or path.endswith("/hooks/v1/import")


def _environ(scope: Scope) -> Environ:
    host, _, port = scope.server.rpartition(":")
    environ = CONSTANTS | {
        "REQUEST_METHOD": scope.method,
        "PATH_INFO": scope.path.encode().decode("latin-1"),
        "QUERY_STRING": scope.query_string.encode().decode("latin-1"),
        "REMOTE_ADDR": scope.client.rpartition(":")[0].strip("[]"),
        "SERVER_NAME": host,
        "SERVER_PORT": port,
        "SERVER_PROTOCOL": f"HTTP/{scope.http_version}",
        "wsgi.url_scheme": scope.scheme,
    }
    for name, value in scope.headers.items():
        if "_" in name:  # It could pose as the header with a hyphen, which a proxy vouches for.
            continue
        key = name.upper().replace("-", "_")
        key = key if key in ("CONTENT_LENGTH", "CONTENT_TYPE") else f"HTTP_{key}"
        if key in environ and key != "CONTENT_LENGTH":
            value = f"{environ[key]}{'; ' if key == 'HTTP_COOKIE' else ','}{value}"
        environ[key] = value
    return environ
