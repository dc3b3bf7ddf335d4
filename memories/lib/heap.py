"""Keeps glibc from holding on to freed memory. With another C library, nothing happens."""

import ctypes
import sys

_M_ARENA_MAX = -8
_ARENAS = 2


def share_between_threads() -> None:
    """Each thread would get a heap of its own, and keep the most that it ever needed."""
    _call("mallopt", _M_ARENA_MAX, _ARENAS)


def release_freed() -> None:
    _call("malloc_trim", 0)


def _call(name: str, *arguments: int) -> None:
    if sys.platform == "linux" and (function := getattr(ctypes.CDLL(None), name, None)):
        function(*arguments)
