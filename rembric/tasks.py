from datetime import timedelta

from memories import clock
from memories.sweeps import in_batches, sweep
from memories.transactions import compact, writing
from rembric.models import Connection
from rembric.storage.sizes import database_size
from rembric.transfer.backups.creation import take_daily_backup
from rembric.transfer.imports import rollback, upload_store

BATCH = 500
LEAST_FREED = 8 * 2**20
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


@sweep(every=timedelta(days=1))
def free_space(seconds: float) -> int:
    """Writers wait while SQLite's file is written anew, so it is done only to halve the file."""
    _, total, free = database_size()
    if free and free > max(total / 2, LEAST_FREED):
        compact()
    return 0


@sweep(every=timedelta(minutes=30))
def undone_imports(seconds: float) -> int:
    return rollback.remove_undone(seconds)


@sweep(every=timedelta(hours=1))
def old_uploads(seconds: float) -> int:
    return upload_store.forget_old()
