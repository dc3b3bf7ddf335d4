from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import CommandParser

from rembric.management.base import OPERATOR, Verb
from rembric.transfer.backups.restoration import restore


class Command(Verb):
    example = 'rembric restore "$(ls ~/.rembric/backups/*-daily-* | tail -n 1)"'
    prepares_installation = False  # The database that it replaces may be unusable.

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "file",
            type=Path,
            help="a path, or a name from `rembric backup --list`; "
            "on PostgreSQL, also a SQLite database to move in",
        )

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        if not file.exists() and (settings.BACKUP_DIR / file).exists():
            file = settings.BACKUP_DIR / file
        kept = restore(OPERATOR, file)
        self.stdout.write(f"Restored {file}.")
        if kept:
            self.stdout.write(f"The database that it replaced is kept as {kept}.")
            self.stdout.write("Revoke and erase again whatever you did since the backup.")
