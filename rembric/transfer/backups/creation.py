"""Taking backups: on request, each day, and before a migration."""

import logging
from datetime import timedelta
from pathlib import Path
from typing import Any

from django.conf import settings
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from memories import clock, journal
from memories.access import Actor
from memories.errors import NotFound, Refusal
from memories.models import Project
from memories.transactions import writing
from rembric.transfer.backups import files, postgres, sqlite
from rembric.transfer.backups.files import Backup, BackupFailed, Kind

logger = logging.getLogger(__name__)

FIRST_BACKUP_AFTER = timedelta(hours=1)
UPGRADES_KEPT = 3


def list_backups(actor: Actor) -> list[Backup]:
    """Those in this machine's backup folder, newest first."""
    actor.require_administrator()
    return files.find_all()


def get_backup(actor: Actor, name: str) -> Backup:
    for backup in list_backups(actor):
        if backup.name == name:
            return backup
    raise NotFound("There is no backup of that name.")


def take_backup(actor: Actor, folder: Path | None = None) -> Backup:
    """Call it outside any transaction. No retention ever deletes the result."""
    actor.require_administrator()
    backup = write_backup(Kind.MANUAL, folder)
    with writing():
        journal.record(actor, "backup", None, reason=backup.name)
    return backup


def take_daily_backup() -> Backup | None:
    """Does nothing if today, in UTC, has had one."""
    now = clock.now()
    days = {each.created_at.date() for each in files.find_all() if each.kind == Kind.DAILY}
    in_use = Project.objects.filter(created_at__lt=now - FIRST_BACKUP_AFTER)
    if not settings.BACKUP_DAYS or now.date() in days or not in_use.exists():
        return None
    backup = write_backup(Kind.DAILY)
    files.prune(Kind.DAILY, settings.BACKUP_DAYS)
    logger.info("Backed up the database to %s.", backup.path)
    return backup


def back_up_before_migrating(plan: list[Any], **kwargs: Any) -> None:
    """Receives `pre_migrate`. A failure stops the migration."""
    if not (plan and settings.BACKUP_BEFORE_UPGRADE):
        return
    if not MigrationRecorder(connection).applied_migrations():
        return
    # Upgrades take turns, so these are dead. A server that keeps dying would fill the disk.
    files.remove_drafts(settings.BACKUP_DIR, Kind.UPGRADE)
    try:
        backup = write_backup(Kind.UPGRADE)
    except Refusal as error:
        raise BackupFailed(
            f"The database was not upgraded, because it could not be backed up. {error} "
            "If you have a backup of your own, set REMBRIC_BACKUP_BEFORE_UPGRADE=false."
        ) from None
    files.prune(Kind.UPGRADE, UPGRADES_KEPT)
    logger.info("Upgrading the database. `rembric restore %s` goes back.", backup.path)


def write_backup(kind: Kind, folder: Path | None = None) -> Backup:
    """The file gets its name only once it has been read back whole."""
    folder = folder or settings.BACKUP_DIR
    engine = sqlite if connection.vendor == "sqlite" else postgres
    with files.drafting(folder, kind) as scratch:
        draft = scratch / f"backup{engine.SUFFIX}"
        engine.write_snapshot(draft)
        engine.verify(draft)
        if kind == Kind.DAILY and engine is sqlite:  # A dump is compressed already.
            draft = files.compressed(draft)
        return files.publish(draft, kind, folder)
