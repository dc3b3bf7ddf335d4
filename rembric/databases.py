"""Turns REMBRIC_DATABASE_URL into Django's description of a database."""

from pathlib import Path
from typing import Any

import environ
from django.core.exceptions import ImproperlyConfigured


def describe_database(url: str, data_dir: Path) -> dict[str, Any]:
    if not url:
        return {
            "ENGINE": "django.db.backends.sqlite3",
            "NAME": data_dir / "rembric.sqlite3",
            "CONN_MAX_AGE": None,
            "OPTIONS": {
                "transaction_mode": "IMMEDIATE",
                "timeout": 20,
                # FULL syncs each commit, so that an acknowledged write survives power loss.
                # macOS flushes the drive's own cache only with fullfsync.
                "init_command": (
                    "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA fullfsync=ON"
                ),
            },
        }
    if not url.startswith(("postgres://", "postgresql://")):
        raise ImproperlyConfigured(
            "REMBRIC_DATABASE_URL is not a PostgreSQL address. "
            "Write it as postgresql://user:password@host/name, or unset it to use SQLite."
        )
    database: dict[str, Any] = environ.Env.db_url_config(url)
    database["CONN_HEALTH_CHECKS"] = True
    database.setdefault("OPTIONS", {})["pool"] = {"min_size": 1, "max_size": 24}
    return database
