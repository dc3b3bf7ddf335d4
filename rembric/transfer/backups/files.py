"""The backup folder. A backup is one file in its database's own format, described by its name."""

import enum
import gzip
import hashlib
import os
import re
import shutil
import tempfile
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from django.conf import settings

from memories import clock
from memories.errors import InvalidInput, Refusal

FORMAT = 1
DRAFT_PREFIX = ".rembric-draft-"
DRAFT_SECONDS = 24 * 3600


class BackupFailed(Refusal):
    code = "backup_failed"


class Kind(enum.StrEnum):
    DAILY = "daily"
    MANUAL = "manual"
    UPGRADE = "upgrade"
    REPLACED = "replaced"


# The checksum is in the name so that it travels with every copy and download.
_NAME = re.compile(
    rf"rembric-v{FORMAT}-(?P<time>\d{{8}}T\d{{6}}\.\d{{3}})Z-(?P<kind>{'|'.join(Kind)})"
    r"-(?P<checksum>[0-9a-f]{12})\.(?:sqlite3(?:\.gz)?|dump)"
)


@dataclass(frozen=True)
class Backup:
    path: Path
    kind: Kind
    created_at: datetime
    size: int

    @property
    def name(self) -> str:
        return self.path.name


def damaged(path: Path, cause: str) -> InvalidInput:
    return InvalidInput(f"{path} is damaged ({cause}). Use another backup.", code="backup_damaged")


def find_all() -> list[Backup]:
    """Newest first."""
    found = []
    for path in settings.BACKUP_DIR.glob("rembric-*"):
        with suppress(FileNotFoundError, ValueError):
            if parts := _NAME.fullmatch(path.name):
                moment = datetime.fromisoformat(parts["time"]).replace(tzinfo=UTC)
                found.append(Backup(path, Kind(parts["kind"]), moment, path.stat().st_size))
    return sorted(found, key=lambda backup: backup.created_at, reverse=True)


@contextmanager
def drafting(folder: Path, label: str = "") -> Iterator[Path]:
    """A private scratch folder, on the same disk as what will be moved out of it."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        remove_drafts(folder, older_than=DRAFT_SECONDS)
        with tempfile.TemporaryDirectory(prefix=DRAFT_PREFIX + label, dir=folder) as scratch:
            yield Path(scratch)
    except OSError as error:
        raise BackupFailed(f"Cannot write to {folder}: {error.strerror}.") from None


def remove_drafts(folder: Path, label: str = "", older_than: float = 0) -> None:
    with suppress(OSError):
        for draft in folder.glob(f"{DRAFT_PREFIX}{label}*"):
            if draft.stat().st_mtime <= time.time() - older_than:
                shutil.rmtree(draft, ignore_errors=True)


def publish(draft: Path, kind: Kind, folder: Path) -> Backup:
    now = clock.now()
    stamp = f"{now:%Y%m%dT%H%M%S}.{now.microsecond // 1000:03}Z"
    path = folder / f"rembric-v{FORMAT}-{stamp}-{kind}-{_checksum(draft)}{''.join(draft.suffixes)}"
    move_durably(draft, path)
    return Backup(path, kind, now, path.stat().st_size)


def compressed(draft: Path) -> Path:
    packed = draft.with_name(f"{draft.name}.gz")
    with draft.open("rb") as source, gzip.open(packed, "wb", compresslevel=3) as target:
        shutil.copyfileobj(source, target)
    return packed


def uncompressed(path: Path, scratch: Path) -> Path:
    """The file itself, unless its name says that it is compressed."""
    if path.suffix != ".gz":
        return path
    plain = scratch / f"unpacked-{path.stem}"
    try:
        with gzip.open(path) as source, plain.open("wb") as target:
            shutil.copyfileobj(source, target)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise damaged(path, str(error)) from None
    return plain


def move_durably(draft: Path, path: Path) -> None:
    draft.chmod(0o600)
    _sync(draft)
    draft.replace(path)
    _sync(path.parent)


def check_checksum(path: Path) -> None:
    """A file that has been renamed has none, and relies on its database's own checks."""
    if (parts := _NAME.fullmatch(path.name)) and parts["checksum"] != _checksum(path):
        raise damaged(path, "it does not match the checksum in its name")


def prune(kind: Kind, days: int) -> None:
    """Keeps the newest, and the first of each of the latest days that have one.

    So an upgrade that fails again and again never pushes out the backup from before it.
    """
    backups = [backup for backup in find_all() if backup.kind == kind]
    first_by_day = {backup.created_at.date(): backup for backup in backups}
    kept = {*backups[:1], *list(first_by_day.values())[:days]}
    for backup in set(backups) - kept:
        backup.path.unlink(missing_ok=True)


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:12]


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
