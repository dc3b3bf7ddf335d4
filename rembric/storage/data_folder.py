"""The data folder: its private files, its locks, and the note that says a server is running."""

import errno
import fcntl
import json
import logging
import os
import secrets
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

from memories.errors import Conflict

logger = logging.getLogger(__name__)

ADDRESS_FILE = "server.json"
ADDRESS_FORMAT = 1


def prepare() -> None:
    """Creates the folder and the secret key. From here on, this process writes private files."""
    os.umask(0o077)
    folder = settings.DATA_DIR
    try:
        folder.mkdir(parents=True, exist_ok=True)
        status = folder.stat()
        if status.st_uid == os.getuid() and not status.st_mode & stat.S_ISVTX:
            folder.chmod(stat.S_IMODE(status.st_mode) & 0o700)
        with setting_up():
            _load_secret_key()
    except OSError as error:
        raise _unwritable(error.filename or folder, error) from None


def read_secret(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace").strip()
    except FileNotFoundError:
        return ""


@contextmanager
def private_file(path: Path) -> Iterator[IO[str]]:
    """Only its owner can read it. Whatever happens, it holds all of the old text or the new."""
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".rembric-")
    try:
        with open(descriptor, "w", encoding="utf-8", newline="") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)


def write_private(path: Path, text: str) -> None:
    try:
        with private_file(path) as file:
            file.write(f"{text}\n")
    except OSError as error:
        raise _unwritable(path, error) from None


@contextmanager
def setting_up() -> Iterator[None]:
    """Makes processes that start together take turns."""
    with _locked("setup.lock", fcntl.LOCK_EX):
        yield


def announce(url: str) -> None:
    """Tells `rembric connect` where the server is. Without that, searches can still be served."""
    address = {"format": ADDRESS_FORMAT, "url": url, "pid": os.getpid()}
    try:
        write_private(settings.DATA_DIR / ADDRESS_FILE, json.dumps(address))
    except ImproperlyConfigured as error:
        logger.warning("%s Until a restart, `rembric connect` may need --server.", error)


@contextmanager
def in_use() -> Iterator[None]:
    """Prepares the folder, and makes `without_server` refuse."""
    prepare()
    with _locked("server.lock", fcntl.LOCK_SH):
        yield


@contextmanager
def without_server() -> Iterator[None]:
    """Refuses while a server uses the folder, and makes one that starts meanwhile wait."""
    with open(settings.DATA_DIR / "server.lock", "a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Conflict(
                f"A server, worker or command is running on {settings.DATA_DIR}. Stop it first."
            ) from None
        yield


@contextmanager
def _locked(name: str, mode: int) -> Iterator[None]:
    # The system releases the lock however the process ends, so none is ever stale.
    with open(settings.DATA_DIR / name, "a") as lock:
        fcntl.flock(lock, mode)
        yield


def _unwritable(path: Path | str, error: OSError) -> ImproperlyConfigured:
    cause = "It is not a folder" if isinstance(error, FileExistsError) else error.strerror
    fix = "Make room" if error.errno in (errno.ENOSPC, errno.EDQUOT) else "Make it writable"
    return ImproperlyConfigured(
        f"Cannot write to {path}: {cause}. {fix}, or set REMBRIC_DATA_DIR to another folder."
    )


def _load_secret_key() -> None:
    try:
        settings.SECRET_KEY  # noqa: B018 (Django raises when it is empty.)
    except ImproperlyConfigured:
        if not read_secret(settings.SECRET_KEY_FILE):
            write_private(settings.SECRET_KEY_FILE, secrets.token_urlsafe(48))
        settings.SECRET_KEY = read_secret(settings.SECRET_KEY_FILE)
