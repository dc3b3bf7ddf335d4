"""Consistent copies of the whole database, taken while the server runs."""

from rembric.transfer.backups.files import Backup, Kind
from rembric.transfer.backups.taking import get_backup, list_backups, take_backup

__all__ = ["Backup", "Kind", "get_backup", "list_backups", "take_backup"]
