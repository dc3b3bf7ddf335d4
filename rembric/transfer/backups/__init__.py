"""Consistent copies of the whole database, taken while the server runs."""

from rembric.transfer.backups.creation import get_backup, list_backups, take_backup
from rembric.transfer.backups.files import Backup, Kind

__all__ = ["Backup", "Kind", "get_backup", "list_backups", "take_backup"]
