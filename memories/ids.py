import secrets
import threading
import time

ALPHABET = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"

_lock = threading.Lock()
_last = 0


def new_id() -> str:
    """A ULID. Those made by one process sort in the order in which they were made."""
    global _last
    value = (time.time_ns() // 1_000_000) << 80 | secrets.randbits(80)
    with _lock:
        value = _last = max(value, _last + 1 + secrets.randbits(32))
    return spelled(value)


def spelled(value: int) -> str:
    """128 bits in a ULID's alphabet."""
    return "".join(ALPHABET[(value >> shift) & 31] for shift in range(125, -1, -5))
