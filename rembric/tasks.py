from datetime import timedelta

from memories import clock
from memories.sweeps import in_batches, sweep
from memories.transactions import writing
from rembric.models import Connection
from rembric.transfer.backups.taking import take_daily_backup
from rembric.transfer.imports import shelf, undoing

BATCH = 500
IDLE_CONNECTIONS_KEPT = timedelta(days=30)


@sweep(every=timedelta(hours=6))
def expired_connections(seconds: float) -> int:
    idle = Connection.objects.filter(last_used_at__lt=clock.now() - IDLE_CONNECTIONS_KEPT)

    def batch() -> int:
        with writing():
            return idle.filter(id__in=list(idle.values_list("id", flat=True)[:BATCH])).delete()[0]

    return in_batches(batch, seconds)


@sweep(every=timedelta(hours=1))
def daily_backup(seconds: float) -> int:
    return 1 if take_daily_backup() else 0


@sweep(every=timedelta(minutes=30))
def undone_imports(seconds: float) -> int:
    return undoing.remove_undone(seconds)


@sweep(every=timedelta(hours=1))
def old_uploads(seconds: float) -> int:
    return shelf.forget_old()
