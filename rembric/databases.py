"""Turns REMBRIC_DATABASE_URL into Django's description of a database."""

import secrets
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
                # No `optimize` or ANALYZE: with statistics, SQLite sorts lists that it could read
                # from an index, which makes them ten times slower at 100,000 memories.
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
    try:
        database: dict[str, Any] = environ.Env.db_url_config(url)
    except ValueError:
        database = {}
    if not database.get("NAME"):
        raise ImproperlyConfigured(
            "REMBRIC_DATABASE_URL cannot be read. Write it as postgresql://user:password@host/name,"
            " with any punctuation in the password percent-encoded."
        )
    database["CONN_HEALTH_CHECKS"] = True
    database.setdefault("OPTIONS", {}).update(
        # By this name `rembric restore` sees processes on other machines.
        application_name=f"rembric-{secrets.token_hex(4)}",
        # Left to itself, the pool backs off for minutes after an outage.
        pool={"min_size": 1, "max_size": 24, "timeout": 10, "reconnect_timeout": 4},
    )
    return database


def explain_failure(database: dict[str, Any], error: Exception) -> str:
    """One line with the cause and the fix, for a command that the database has stopped."""
    cause = str(error).strip().partition("\n")[0].rstrip(".")
    if not database["ENGINE"].endswith("sqlite3"):
        return (
            f"Cannot use PostgreSQL: {cause}. "
            "Check that it runs, and that REMBRIC_DATABASE_URL names it and a database in it."
        )
    if "malformed" in cause or "not a database" in cause:
        fix = "It is damaged: bring back a backup with `rembric restore`."
    elif "locked" in cause:
        fix = "Close the other program that is writing to it, and try again."
    else:
        fix = "Check that this user may write to it, and that its disk has room."
    return f"Cannot use the database {database['NAME']}: {cause}. {fix}"
