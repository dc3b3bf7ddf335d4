"""The refusals that operations raise. Each door renders them in its own envelope."""

from typing import Any


class Refusal(Exception):
    """A request that cannot be met. Its message and extras are safe to show to the caller."""

    code = "refused"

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


class Forbidden(Refusal):
    code = "forbidden"


class NotFound(Refusal):
    code = "not_found"


class Conflict(Refusal):
    code = "conflict"


class TooLarge(Refusal):
    code = "payload_too_large"


class RateLimited(Refusal):
    code = "rate_limited"


class Held(Refusal):
    """The write is stored as a proposal. Doors answer it as a success, and `writing` commits it."""

    code = "held"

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
