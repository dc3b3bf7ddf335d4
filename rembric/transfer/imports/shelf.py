"""Where an upload waits between its preview and its import.

On SQLite that is the data folder. On PostgreSQL the next request may reach another machine, so it
is the database, and a file exists only while it is being read.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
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
def scratch_file(chunks: Iterable[bytes]) -> Iterator[Path]:
    _folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    path = _folder() / new_id()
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
    with scratch_file(_contents(job)) as path:
        yield path


def remove(job: Import) -> None:
    (_folder() / job.id).unlink(missing_ok=True)
    if _is_shared():
        job.pieces.all().delete()


def forget_old() -> int:
    """An upload is not yet redacted, so none lies about for long."""
    oldest = clock.now() - KEPT
    files = [path for path in _folder().glob("*") if path.stat().st_mtime < oldest.timestamp()]
    for path in files:
        path.unlink(missing_ok=True)
    jobs = list(Import.objects.filter(created_at__lt=oldest, pieces__isnull=False).distinct())
    for job in jobs:
        remove(job)
    return len(files) + len(jobs)


def _contents(job: Import) -> Iterator[bytes]:
    """One query for each piece, so that only one is in memory."""
    for id in job.pieces.order_by("id").values_list("id", flat=True):
        if not (piece := UploadPiece.objects.filter(id=id).first()):
            raise NotFound("The upload has just been discarded.")
        yield bytes(piece.content)


def _is_shared() -> bool:
    return connection.vendor == "postgresql"


def _folder() -> Path:
    return Path(settings.DATA_DIR, "uploads")
