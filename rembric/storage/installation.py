"""Brings a data folder and its database, new or old, up to what this release needs."""

import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from django.contrib.auth.hashers import make_password
from django.core.exceptions import ImproperlyConfigured
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader

from memories import projects
from memories.access import Role
from memories.errors import Conflict
from memories.models import Project
from memories.transactions import writing
from oauth.models import Person
from rembric.storage import data_folder, schema

SETUP_LOCK = zlib.crc32(b"rembric setup")
CONNECT_SECONDS = 5


def prepare() -> None:
    """Writes nothing when there is nothing to do, so it is safe beside a running server."""
    data_folder.prepare()
    with setup_lock():
        _migrate()
        if not Project.objects.filter(is_default=True).exists():
            projects.ensure_default_project()
        if not Person.objects.exists():
            with writing():
                Person.objects.create(
                    username="admin", role=Role.ADMINISTRATOR, password=make_password(None)
                )


def first_administrator() -> Person:
    person = Person.objects.filter(role=Role.ADMINISTRATOR, is_active=True).order_by("id").first()
    if person is None:
        raise Conflict("No administrator is active. Add one with `rembric user`.")
    return person


@contextmanager
def setup_lock() -> Iterator[None]:
    """Excludes every other starting process, on other machines too."""
    if connection.vendor == "sqlite":
        with data_folder.setting_up():
            yield
        return
    # Outside the pool, which would retry a refused connection for long and hide the cause.
    parameters = {"connect_timeout": CONNECT_SECONDS, **connection.get_connection_params()}
    with connection.wrap_database_errors:
        holder = connection.Database.connect(autocommit=True, **parameters)  # type: ignore[attr-defined]
    with holder:
        holder.execute("SELECT pg_advisory_lock(%s)", [SETUP_LOCK])
        yield


def first_unknown_migration(
    applied: Iterable[tuple[str, str]], loader: MigrationLoader | None = None
) -> str | None:
    """Any such migration shows that a newer release has had the database."""
    loader = loader or MigrationLoader(None)
    replaced = {key for squashed in loader.replacements.values() for key in squashed.replaces}
    unknown = set(applied) - loader.disk_migrations.keys() - replaced
    return min((".".join(key) for key in unknown if key[0] in loader.migrated_apps), default=None)


def _migrate() -> None:
    executor = MigrationExecutor(connection)
    loader = executor.loader
    if newer := first_unknown_migration(loader.applied_migrations, loader):
        raise ImproperlyConfigured(
            f"A newer Rembric has changed this database (migration {newer}). "
            "Upgrade Rembric, or restore a backup that this release made."
        )
    if not loader.applied_migrations and not connection.introspection.table_names():
        schema.create(loader)
    elif executor.migration_plan(loader.graph.leaf_nodes()):
        schema.migrate()
