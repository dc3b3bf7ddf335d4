"""The client's own folder, and careful reading and writing."""

from __future__ import annotations

import json
import os
import sys
import time

from rembric_client.payloads import Json, encode, parse_object

FORMAT = 1


def home(*names: str) -> str:
    folder = os.environ.get("REMBRIC_CLIENT_DIR") or os.path.expanduser("~/.rembric-client")
    return os.path.join(os.path.abspath(folder), *names)


def scratch(*names: str) -> str:
    """Like `home`, for what may be lost. With a read-only home it is in a temporary folder."""
    if not _is_writable(home()) and sys.platform != "win32":
        name = f"rembric-client-{os.getuid()}-{key_for(home())}"
        folder = os.path.join(os.environ.get("TMPDIR") or "/tmp", name)
        if _is_writable(folder):
            found = os.lstat(folder)  # Anybody could have made it first.
            if (found.st_uid, found.st_mode & 0o170077) == (os.getuid(), 0o040000):
                return os.path.join(folder, *names)
    return home(*names)


def _is_writable(folder: str) -> bool:
    try:
        os.makedirs(folder, 0o700, exist_ok=True)
    except OSError:
        return False
    return os.access(folder, os.W_OK)


def key_for(*parts: str) -> str:
    """A short file name that stands for the parts."""
    number = int.from_bytes("\0".join(parts).encode(errors="replace"), "big")
    return f"{number % 0xD6E8FEB86659FD93:016x}"


def read(path: str) -> bytes:
    """Empty when the file cannot be read."""
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return b""


def decode(data: bytes, errors: str = "strict") -> str:
    """UTF-8, UTF-16 or UTF-32, without its byte order mark. The text need not be JSON."""
    return data.decode(json.detect_encoding(data), errors)


def write(path: str, data: bytes, *, mode: int = 0o600, durable: bool = False) -> None:
    """Whatever happens, the file holds all of its old content or all of the new."""
    draft = f"{path}.{os.urandom(4).hex()}.draft"
    try:
        with open(create(draft, os.O_EXCL, mode), "wb") as file:
            file.write(data)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        os.replace(draft, path)
    except OSError:
        remove(draft)
        raise


def create(path: str, flags: int = 0, mode: int = 0o600) -> int:
    """Opens a file for writing. Missing folders are made, and are private."""
    flags |= os.O_WRONLY | os.O_CREAT | getattr(os, "O_BINARY", 0)
    try:
        return os.open(path, flags, mode)
    except FileNotFoundError:
        if path.startswith(home("")):
            os.makedirs(home(), 0o700, exist_ok=True)
        os.makedirs(os.path.dirname(path), 0o700, exist_ok=True)
        return os.open(path, flags, mode)


def remove(path: str) -> None:
    try:
        os.unlink(path)
    except OSError:
        return


def modified(path: str) -> float:
    """Seconds since 1970, or 0 when there is no such file."""
    try:
        return os.stat(path).st_mtime
    except OSError:
        return 0


def listed(folder: str) -> list[str]:
    """The paths in a folder, sorted."""
    try:
        return [os.path.join(folder, name) for name in sorted(os.listdir(folder))]
    except OSError:
        return []


def read_record(path: str) -> Json:
    return parse_object(read(path))


def write_record(path: str, record: Json, *, durable: bool = False) -> None:
    write(path, encode({"format": FORMAT, **record}), durable=durable)


class Lock:
    """`with Lock(name, seconds) as held:`. The system frees it however its process ends."""

    def __init__(self, name: str, patience: float = 0, *, folder: str = "") -> None:
        self.path = os.path.join(folder or home(), "locks", name)
        self.patience = patience

    def __enter__(self) -> bool:
        self.descriptor = create(self.path)
        deadline = time.monotonic() + self.patience
        while not self._take():
            if time.monotonic() >= deadline:
                return False
            time.sleep(0.01)
        return True

    def __exit__(self, *error: object) -> None:
        os.close(self.descriptor)

    def _take(self) -> bool:
        try:
            if sys.platform == "win32":
                import msvcrt

                msvcrt.locking(self.descriptor, msvcrt.LK_NBLCK, 1)
            else:
                import fcntl

                fcntl.flock(self.descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            return False
        return True
