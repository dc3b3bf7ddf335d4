"""The Celery application. Its messages only say "look now": the database says what is due."""

import ssl
from datetime import datetime

from celery import Celery
from django.conf import settings
from django.db import connections

from memories.sweeps import runner

TICK_SECONDS = 5

# Celery's Django fix-up would put the working directory first on `sys.path`.
app = Celery("rembric", broker=settings.BROKER_URL or "memory://localhost/", fixups=[])
app.conf.update(
    beat_schedule={
        "tick": {
            "task": "rembric.tick",
            "schedule": TICK_SECONDS,
            "options": {"expires": 2 * TICK_SECONDS},
        }
    },
    broker_connection_max_retries=None,
    broker_connection_retry_on_startup=True,
    broker_transport_options=(
        {"socket_connect_timeout": 5, "socket_timeout": 30, "health_check_interval": 30}
        if settings.BROKER_URL
        else {"polling_interval": 0.25}
    ),
    # Left alone, Celery takes any certificate. Options in the address come before these.
    broker_use_ssl=(
        {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}
        if settings.BROKER_URL.startswith("rediss://")
        and "ssl_cert_reqs" not in settings.BROKER_URL
        else None
    ),
    # The user's own Celery application may share the Redis database.
    task_default_queue="rembric",
    task_ignore_result=True,
    task_publish_retry=False,
    worker_cancel_long_running_tasks_on_connection_loss=False,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    # With a limit, a pool of threads stalls for seconds each time that it reaches it.
    worker_prefetch_multiplier=0,
)


@app.task(name="rembric.tick")
def tick() -> None:
    """Any number of beats may send it, since each sweep checks again under its lease."""
    try:
        names = runner.due_sweeps()
    finally:
        _return_connection()
    for name in names:
        run_sweep.delay(name)


@app.task(name="rembric.run_sweep")
def run_sweep(name: str, woken_at: datetime | None = None) -> None:
    try:
        again = runner.run_slice(name, woken_at)
    finally:
        _return_connection()
    if again:
        run_sweep.delay(name)


def _return_connection() -> None:
    connections["default"].close_if_unusable_or_obsolete()
