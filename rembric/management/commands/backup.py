from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from rembric.management.base import OPERATOR, Verb
from rembric.transfer import backups


class Command(Verb):
    example = "rembric backup --to /mnt/backups"

    def add_arguments(self, parser: CommandParser) -> None:
        choice = parser.add_mutually_exclusive_group()
        choice.add_argument(
            "--to", type=Path, metavar="FOLDER", help="where it goes (default: REMBRIC_BACKUP_DIR)"
        )
        choice.add_argument("--list", action="store_true", help="list the backups, and take none")

    def handle(self, *args: Any, to: Path | None, **options: Any) -> None:
        if options["list"]:
            self.table(
                ["TAKEN", "KIND", "SIZE", "NAME"],
                (
                    [backup.created_at, backup.kind, f"{backup.size / 1e6:.1f} MB", backup.name]
                    for backup in backups.list_backups(OPERATOR)
                ),
            )
        else:
            folder = to and to.expanduser().absolute()
            self.stdout.write(str(backups.take_backup(OPERATOR, folder).path))
