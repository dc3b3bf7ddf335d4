"""What identifies a repository: its root commit and, among forks, its remotes."""

import re
from collections.abc import Iterable

from memories import limits
from memories.errors import InvalidInput

FINGERPRINT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_URL = re.compile(r"[a-z][a-z0-9+.-]*://(?:.*@)?(\[[^\]]+\]|[^/:@?#]+)(?::\d*)?/([^?#@]*)")
_SCP = re.compile(r"(?:[^/]*@)?(\[[^\]]+\]|[^/:@]{2,}):(?!//)([^?#@]*)")
_REDUCED = re.compile(r"(\[[^\]]+\]|\w[^/:@]*)/([^?#@]*)")


def check_fingerprint(fingerprint: str) -> str:
    if not FINGERPRINT.fullmatch(fingerprint):
        raise InvalidInput(
            "A fingerprint is a root commit: 40 or 64 lowercase hex digits.",
            code="invalid_repository_fingerprint",
        )
    return fingerprint


def reduce_remote(remote: str) -> str | None:
    """`host/path`, without credentials. A remote on the local disk says nothing, and gives None."""
    remote = remote.strip().lower()
    found = _URL.match(remote) or _REDUCED.fullmatch(remote) or _SCP.match(remote)
    if found is None or not remote.isprintable() or remote.startswith("file:"):
        return None
    path = re.sub(r"(?:/|\.git)+$", "", found[2]).lstrip("/")
    return f"{found[1]}/{path}" if path else None


def reduce_remotes(remotes: Iterable[str]) -> list[str]:
    return merge_remotes(filter(None, map(reduce_remote, remotes)))


def merge_remotes(*groups: Iterable[str]) -> list[str]:
    """Without repeats. Over the limit, the earliest stay."""
    merged = dict.fromkeys(remote for group in groups for remote in group)
    return list(merged)[: limits.REMOTES_KEPT]
