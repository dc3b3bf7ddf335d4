"""Where an upload waits between its preview and its import.

On SQLite that is the data folder. On PostgreSQL the next request may reach another machine, so it
is the database, and a file exists only while it is being read.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path

from django.conf import settings
from django.db import connection

from memories import clock
from memories.errors import NotFound
from memories.ids import new_id
from rembric.models import Import, UploadPiece

KEPT = timedelta(days=1)
PIECE_BYTES = 4 * 1024**2


@contextmanager
def scratch_file(job: Import, chunks: Iterable[bytes]) -> Iterator[Path]:
    _folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    path = _folder() / f"{job.id}.{new_id()}"
    try:
        with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.writelines(chunks)
        yield path
    finally:
        path.unlink(missing_ok=True)


def put(job: Import, path: Path) -> None:
    """Call it in the transaction that saves the job."""
    if not _is_shared():
        path.rename(_folder() / job.id)
        return
    with path.open("rb") as file:
        while piece := file.read(PIECE_BYTES):
            job.pieces.create(content=piece)


def holds(job: Import) -> bool:
    return job.pieces.exists() if _is_shared() else (_folder() / job.id).exists()


@contextmanager
def borrowed(job: Import) -> Iterator[Path]:
    if not _is_shared():
        yield _folder() / job.id
        return
    with scratch_file(job, _contents(job)) as path:
        yield path


def remove(job: Import) -> None:
    _delete_files(f"{job.id}*")
    if _is_shared():
        job.pieces.all().delete()


def clear_scratch_files() -> None:
    """For a server's start: the one before may have ended in the middle of reading."""
    _delete_files("*.*")


def forget_old() -> int:
    """An upload is not yet redacted, so none lies about for long."""
    oldest = clock.now() - KEPT
    files = 0
    for path in _folder().glob("*"):
        with suppress(FileNotFoundError):
            if path.stat().st_mtime < oldest.timestamp():
                path.unlink()
                files += 1
    jobs = list(Import.objects.filter(created_at__lt=oldest, pieces__isnull=False).distinct())
    for job in jobs:
        remove(job)
    return files + len(jobs)


def _contents(job: Import) -> Iterator[bytes]:
    """One query for each piece, so that only one is in memory."""
    for id in job.pieces.order_by("id").values_list("id", flat=True):
        if not (piece := UploadPiece.objects.filter(id=id).first()):
            raise NotFound("The upload has just been discarded.")
        yield bytes(piece.content)


def _delete_files(pattern: str) -> None:
    for path in _folder().glob(pattern):
        path.unlink(missing_ok=True)


def _is_shared() -> bool:
    return connection.vendor == "postgresql"


def _folder() -> Path:
    return Path(settings.DATA_DIR, "uploads")
