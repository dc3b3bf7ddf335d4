"""What becomes of a turn when it cannot be added to history."""

from django.db import DataError, OperationalError, connection

from sessions_app.models import Event, Turn
from tests.hooks import event

BATCH = [event("prompt", text="Why is the ledger off?"), event("reply", text="It rounds twice.")]


def passages_fail(error):
    def execute(run, sql, *arguments):
        if sql.startswith('INSERT INTO "sessions_app_passage"'):
            raise error
        return run(sql, *arguments)

    return connection.execute_wrapper(execute)


def test_a_full_disk_refuses_the_batch_so_that_its_repeat_reaches_history(ana):
    with passages_fail(OperationalError("No space left on device")):
        assert ana.post("events", {"events": BATCH}).status_code == 503

    assert ana.statuses(*BATCH) == ["stored", "stored"]
    assert ana.asked("ledger") == ["Why is the ledger off?"]


def test_a_turn_that_cannot_be_read_keeps_its_events_and_holds_nothing_up(ana):
    with passages_fail(DataError("A value is out of range")):
        assert ana.statuses(*BATCH) == ["stored", "stored"]

    assert Event.objects.count() == 2
    assert not Turn.objects.filter(is_indexed=False)
