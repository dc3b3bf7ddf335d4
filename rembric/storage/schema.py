"""Makes the tables of an empty database, and migrates those of an old one."""

from django.core.management import call_command
from django.core.management.sql import emit_post_migrate_signal
from django.db import connection, transaction
from django.db.migrations import RunSQL, SeparateDatabaseAndState
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.operations.base import Operation
from django.db.migrations.recorder import MigrationRecorder

OWN_APPS = ("rembric", "sessions_app", "oauth", "memories")


def own_steps(loader: MigrationLoader) -> list[Operation]:
    ours = (each for (app, _), each in loader.disk_migrations.items() if app in OWN_APPS)
    return [step for migration in ours for step in migration.operations]


def needs_replay(steps: list[Operation]) -> bool:
    """Whether any step makes something that the models cannot show.

    `RunPython` only moves old rows, and a new database has none.
    """
    return any(
        isinstance(step, RunSQL | SeparateDatabaseAndState) and not step.elidable for step in steps
    )


def migrate() -> None:
    """In one transaction, so that a process that dies leaves the old release's database.

    Django alone commits some migrations before it records them, and then fails to repeat them.
    """
    # SQLite's schema changes need its foreign keys off, which no transaction can arrange.
    with connection.constraint_checks_disabled(), transaction.atomic():
        call_command("migrate", interactive=False, verbosity=0, skip_checks=True)


def create(loader: MigrationLoader) -> None:
    """Goes straight to the state that the migrations end in, in one transaction.

    Replaying every migration is ten times slower, mostly in libraries' histories.
    """
    if needs_replay(own_steps(loader)):
        migrate()
        return

    record = MigrationRecorder.Migration
    applied = {*loader.disk_migrations}
    applied.update(key for squashed in loader.replacements.values() for key in squashed.replaces)
    with connection.schema_editor() as editor:
        editor.create_model(record)
        for model in loader.project_state().apps.get_models():
            if model._meta.can_migrate(connection):
                editor.create_model(model)
        record.objects.bulk_create(record(app=app, name=name) for app, name in sorted(applied))
    emit_post_migrate_signal(verbosity=0, interactive=False, db=connection.alias)
