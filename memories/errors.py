"""The refusals that operations raise. Each interface renders them in its own envelope."""

import logging
import uuid
from typing import Any

from django.db import InterfaceError, OperationalError

logger = logging.getLogger(__name__)


class Refusal(Exception):
    """A request that cannot be met. Its message and extras are safe to show to the caller."""

    code = "refused"
    status = 400  # Where the interface is HTTP.

    def __init__(self, message: str, *, code: str | None = None, **extras: Any) -> None:
        super().__init__(message)
        self.message = message
        self.code = code or self.code
        self.extras = extras

    def as_payload(self) -> dict[str, Any]:
        return {"ok": False, "code": self.code, "message": self.message, **self.extras}


class InvalidInput(Refusal):
    code = "invalid_input"


class Unauthenticated(Refusal):
    code = "token_invalid"
    status = 401


class Forbidden(Refusal):
    code = "forbidden"
    status = 403


class NotFound(Refusal):
    code = "not_found"
    status = 404


class Conflict(Refusal):
    code = "conflict"
    status = 409


class TooLarge(Refusal):
    code = "payload_too_large"
    status = 413


class RateLimited(Refusal):
    code = "rate_limited"
    status = 429


class Held(Refusal):
    """The write is stored as a proposal. Callers get a success, and `writing` commits it."""

    code = "held"
    status = 200

    def __init__(self, proposal_ids: list[str]) -> None:
        super().__init__(
            "This project's policy holds the write until a curator approves it. "
            "Nothing has changed yet, and there is no need to send it again."
        )
        self.proposal_ids = proposal_ids

    def as_payload(self) -> dict[str, Any]:
        return {
            "ok": True,
            "status": "held",
            "proposalIds": self.proposal_ids,
            "message": self.message,
        }


class InternalError(Refusal):
    code = "internal_error"
    status = 500


class Unavailable(Refusal):
    code = "db_unavailable"
    status = 503


def as_refusal(error: Exception) -> Refusal:
    """What to tell the caller. Of an unexpected error that is only an id, to find it in the log."""
    if isinstance(error, Refusal):
        return error
    error_id = str(uuid.uuid4())
    logger.error("Internal error %s", error_id, exc_info=error)
    if isinstance(error, OperationalError | InterfaceError):
        return Unavailable(
            "The database is unreachable, busy or full. Try again.", errorId=error_id
        )
    return InternalError("The server failed. Its log has the cause.", errorId=error_id)
