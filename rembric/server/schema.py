"""Makes the tables of an empty database."""

from django.core.management import call_command
from django.core.management.sql import emit_post_migrate_signal
from django.db import connection
from django.db.migrations import RunPython, RunSQL, SeparateDatabaseAndState
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

OWN_APPS = ("rembric", "sessions_app", "oauth", "memories")


def create(loader: MigrationLoader) -> None:
    """Goes straight to the state that the migrations end in, in one transaction.

    Replaying every migration is ten times slower, mostly in libraries' histories. It is done only
    if one of ours holds a step that the models cannot show.
    """
    if any(
        isinstance(step, RunPython | RunSQL | SeparateDatabaseAndState) and not step.elidable
        for (app, _), migration in loader.disk_migrations.items()
        if app in OWN_APPS
        for step in migration.operations
    ):
        call_command("migrate", interactive=False, verbosity=0, skip_checks=True)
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
