import pytest
from django.db import migrations
from django.db.migrations.loader import MigrationLoader

from rembric.storage import schema


@pytest.mark.parametrize(
    ("step", "replays"),
    [
        (migrations.RunPython(migrations.RunPython.noop), False),
        (migrations.RunSQL("UPDATE memories_memory SET title = ''", elidable=True), False),
        (migrations.RunSQL("CREATE VIEW titles AS SELECT title FROM memories_memory"), True),
    ],
)
def test_moving_old_rows_costs_a_new_database_nothing(step, replays):
    assert schema.needs_replay([step]) is replays


def test_no_migration_of_ours_slows_a_first_start(settings):
    settings.MIGRATION_MODULES = {}

    steps = schema.own_steps(MigrationLoader(None))

    assert steps
    assert not schema.needs_replay(steps)
