from datetime import timedelta

from django.conf import settings

from memories.access import system_actor
from memories.sweeps import in_batches, sweep
from sessions_app import sweeps
from sessions_app.capture import retention
from sessions_app.distillation.sweep import distil_next
from sessions_app.history import backlog
from sessions_app.learning.reflection import reflect_next
from sessions_app.learning.upgrade import judge_old_fixes

SWEEPER = system_actor("session sweep")


@sweep(every=min(timedelta(minutes=30), settings.SESSION_ABANDON_AFTER))
def stale_sessions(seconds: float) -> int:
    return in_batches(lambda: sweeps.abandon_stale_sessions(SWEEPER), seconds)


@sweep(every=timedelta(hours=24))
def empty_sessions(seconds: float) -> int:
    return len(sweeps.purge_empty_sessions(SWEEPER, seconds))


@sweep(every=timedelta(hours=1))
def trace_retention(seconds: float) -> int:
    return in_batches(retention.expire_traces, seconds)


@sweep(every=timedelta(seconds=30))
def reflection(seconds: float) -> int:
    return in_batches(reflect_next, seconds)


@sweep(every=timedelta(seconds=30))
def history_backlog(seconds: float) -> int:
    return backlog.work_off(seconds)


@sweep(every=timedelta(minutes=1))
def distillation(seconds: float) -> int:
    return in_batches(distil_next, seconds)


@sweep(every=timedelta(hours=1))
def old_fixes(seconds: float) -> int:
    return in_batches(judge_old_fixes, seconds)
