"""What a process does beside its requests: the Celery worker and beat, and wake-ups."""

import logging
import threading
import time
from contextlib import suppress
from datetime import datetime
from functools import cache
from typing import Any

from django.conf import settings
from django.db import DatabaseError, connection

from memories import clock
from memories.search import embedding
from memories.sweeps import registry, runner

logger = logging.getLogger(__name__)

WORKER_THREADS = 2
RESTART_SECONDS = 5
WAKE_PAUSE_SECONDS = 0.5


class Waker:
    """Sends wake-ups from its own thread, so that no request waits for the broker."""

    def __init__(self) -> None:
        self.pending: dict[str, datetime] = {}
        self.has_work = threading.Event()
        registry.woken.connect(self.note, weak=False)

    def start(self) -> None:
        threading.Thread(target=self.run, name="sweep-waker", daemon=True).start()

    def note(self, name: str, **kwargs: Any) -> None:
        self.pending[name] = clock.now()
        self.has_work.set()

    def run(self) -> None:
        while self.has_work.wait():
            self.has_work.clear()
            while self.pending:
                self._send(*self.pending.popitem())
            # A burst of writes becomes one message.
            time.sleep(WAKE_PAUSE_SECONDS)

    def _send(self, name: str, woken_at: datetime) -> None:
        from rembric.celery import run_sweep

        try:
            run_sweep.delay(name, woken_at)
        except Exception as error:
            logger.warning(
                "The sweep %s waits for its schedule: the broker is down (%s).", name, error
            )


def start_beside_requests() -> None:
    """Returns at once. With a broker, `rembric worker` does the sweeping."""
    if settings.BROKER_URL:
        Waker().start()
    else:
        start_worker()
    # Not imported before `siblings` has said whether the figures are shared.
    from rembric.monitoring import metrics

    metrics.keep_refreshing()


def start_worker() -> None:
    waker = Waker()
    threading.Thread(target=_work_forever, args=[waker], name="celery-worker", daemon=True).start()
    threading.Thread(target=_embed_once_loaded, name="first-embedding", daemon=True).start()


def _embed_once_loaded() -> None:
    """What was saved while the model loaded need not wait for the schedule."""
    if embedding.load().state == "ready":
        for name in ("embedding_backlog", "history_backlog"):
            registry.woken.send(registry.Sweep, name=name)


def _work_forever(waker: Waker) -> None:
    from celery.beat import EmbeddedService, Scheduler

    from rembric.celery import app, tick

    # Should this fail, each sweep still runs when it next falls due.
    with suppress(DatabaseError):
        runner.schedule_all()
    connection.close()

    @cache
    def start_senders() -> None:
        """Not sooner: two threads that import Celery at once can both fail on its circles."""
        # The default scheduler keeps a file in the working directory, which may be read-only.
        EmbeddedService(app, thread=True, scheduler_cls=Scheduler).start()  # type: ignore[union-attr]
        waker.start()

    def on_ready(consumer: object) -> None:
        tick.delay()
        start_senders()

    while True:
        app.WorkController(
            pool_cls="threads",
            concurrency=WORKER_THREADS,
            use_eventloop=False,
            without_gossip=True,
            without_heartbeat=True,
            without_mingle=True,
            ready_callback=on_ready,
        ).start()
        logger.error("The Celery worker stopped. It starts again in %d s.", RESTART_SECONDS)
        time.sleep(RESTART_SECONDS)
