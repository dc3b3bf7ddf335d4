"""Limits on a request that is still arriving.

waitress stores a whole request before it spends a thread on it, but has one size limit for every
path, and waits for as long as any byte comes. Anybody could fill the disk with no token.
"""

import json
import time
from contextlib import suppress
from http import HTTPStatus
from typing import Any

from django.conf import settings
from waitress.adjustments import Adjustments
from waitress.channel import HTTPChannel
from waitress.parser import HTTPRequestParser
from waitress.utilities import Error

from memories import limits
from memories.errors import RateLimited, Refusal
from memories.lib.json_bodies import too_large

# Most clients send the whole body before they read, and would see only a broken pipe.
DISCARD_SECONDS = 1
UPLOAD_PAGES = ("/admin/", "/dashboard/")


class TooSlow(Refusal):
    code = "request_timeout"
    status = 408


class DiskFull(Refusal):
    code = "disk_full"
    status = 507


class ErrorReply(Error):
    def __init__(self, refusal: Refusal) -> None:
        self.refusal = refusal

    def to_response(self, ident: str | None = None) -> tuple[str, list[tuple[str, str]], Any]:
        status = f"{self.refusal.status} {HTTPStatus(self.refusal.status).phrase}"
        body = json.dumps(self.refusal.as_payload()).encode()
        return status, [("Content-Type", "application/json")], body


class Request(HTTPRequestParser):
    large_uploads: set["Request"] = set()
    path: str

    def __init__(self, adj: Adjustments) -> None:
        super().__init__(adj)
        self.deadline = time.monotonic() + limits.IDLE_SECONDS

    def received(self, data: bytes) -> int:
        if self.error:
            self.body_bytes_received += len(data)
            self.completed |= 0 < self.content_length <= self.body_bytes_received
            return len(data)
        consumed = len(data)
        try:
            consumed = super().received(data)
            if self.body_rcv is not None and not self.error:
                self._check_size()
                self._extend_deadline(consumed)
        except Refusal as refusal:
            self.refuse(refusal)
        except OSError:
            self.refuse(DiskFull("The server has no room for the body."))
        self.expect_continue &= not self.completed
        return consumed

    def refuse(self, refusal: Refusal) -> None:
        self.error = ErrorReply(refusal)
        self.completed |= self.expect_continue
        self.deadline = time.monotonic() + DISCARD_SECONDS
        self.close()

    def close(self) -> None:
        self.large_uploads.discard(self)
        with suppress(OSError):  # Closing writes what is left, which a full disk refuses.
            super().close()

    def _check_size(self) -> None:
        size = max(self.content_length, self.body_bytes_received)
        limit = limits.UPLOAD_BYTES if self._is_upload() else settings.MAX_BODY_BYTES
        if size > limit:
            raise too_large(limit)
        if size > settings.MAX_BODY_BYTES and self not in self.large_uploads:
            if len(self.large_uploads) >= limits.UPLOADS_AT_ONCE:
                raise RateLimited("Other large uploads are under way. Try later.")
            self.large_uploads.add(self)

    def _is_upload(self) -> bool:
        is_form = self.headers.get("CONTENT_TYPE", "").startswith("multipart/form-data")
        is_import = self.path.endswith("/hooks/v1/import")
        return is_import or (is_form and self.path.startswith(UPLOAD_PAGES))

    def _extend_deadline(self, size: int) -> None:
        latest = time.monotonic() + limits.BODY_SECONDS
        earned = self.deadline + size / limits.BODY_BYTES_PER_SECOND
        self.deadline = min(earned, latest) if self.body_bytes_received else latest


class Connection(HTTPChannel):
    parser_class = Request
    request: Request | None

    @property
    def is_busy(self) -> bool:
        return bool(self.request or self.requests or self.writable())

    def writable(self) -> bool:
        """Not while a request's thread sends: waitress would spin, and so hold that thread up."""
        if not self.outbuf_lock.acquire(blocking=False):
            return False
        try:
            return super().writable()
        finally:
            self.outbuf_lock.release()

    def drop_if_late(self) -> None:
        request = self.request
        if not (request and self.readable() and request.deadline < time.monotonic()):
            return
        if request.headers_finished:
            request.error = request.error or ErrorReply(TooSlow("The body arrived too slowly."))
            request.completed, request.expect_continue = True, False
            self.received(b" ")  # Only new data makes waitress look at the request again.
        else:
            self.handle_close()

    def handle_close(self) -> None:
        if self.request:
            self.request.close()
        super().handle_close()
