"""What can go wrong, each with its state and its fix."""

from __future__ import annotations

FIXES = {
    "not_configured": "Run `rembric connect`.",
    "unreachable": "Run `rembric service start`, or check the server's address and your network.",
    "not_responding": "Try again in a moment. If it lasts, read the server's log.",
    "auth_failed": "Run `rembric connect` to sign in again.",
    "no_project": "Run `rembric init` in the repository.",
    "client_out_of_date": "Run `rembric connect --update`.",
    "spool_stuck": "Run `rembric doctor`.",
}


class Trouble(Exception):
    """A failure that a person can act on. `code` and `status` are the server's, if it answered."""

    def __init__(
        self, cause: str, state: str = "refused", *, fix: str = "", code: str = "", status: int = 0
    ) -> None:
        self.cause, self.state, self.code, self.status = cause, state, code, status
        self.fix = fix or FIXES.get(state, "")
        super().__init__(f"{cause} {self.fix}".strip())

    @property
    def is_outage(self) -> bool:
        return self.state in ("unreachable", "not_responding")
