"""Prometheus metrics. No label names a project, a person or a token."""

import functools
import os
import threading
import time
from collections.abc import Iterator

from prometheus_client import (
    CollectorRegistry,
    Gauge,
    Histogram,
    disable_created_metrics,
    generate_latest,
)
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from memories import clock
from memories.extraction.entities import entity_backlog
from memories.models import Project, SweepState
from memories.search import embedding, index
from memories.search.indexing import embedding_backlog
from memories.sweeps.registry import all_sweeps

REFRESH_SECONDS = 5

disable_created_metrics()  # type: ignore[no-untyped-call]
_process = CollectorRegistry()
_gauge = functools.partial(Gauge, registry=_process, multiprocess_mode="livesum")

request_seconds = Histogram(
    "rembric_request_seconds",
    "Time spent answering a request.",
    ["route", "status"],
    buckets=(0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.5, 5, 20),
    registry=_process,
)
_index_bytes = _gauge("rembric_index_bytes", "Memory that the search indexes hold.")
_index_memories = _gauge("rembric_index_memories", "Memories in the loaded search indexes.")
_model_ready = _gauge(
    "rembric_model_ready",
    "1 when every process has loaded the embedding model.",
    multiprocess_mode="livemin",
)


def render() -> bytes:
    """The figures of every process of this `rembric serve`, and those of the database."""
    _refresh()
    registry = CollectorRegistry()
    registry.register(MultiProcessCollector(None) if _are_shared() else _process)  # type: ignore[no-untyped-call]
    registry.register(_Database())
    return generate_latest(registry)


def keep_refreshing() -> None:
    """A scrape reaches only one of several processes, so each keeps its gauges fresh."""

    def refresh_forever() -> None:
        while True:
            _refresh()
            time.sleep(REFRESH_SECONDS)

    if _are_shared():
        threading.Thread(target=refresh_forever, name="metrics", daemon=True).start()


def _are_shared() -> bool:
    return "PROMETHEUS_MULTIPROC_DIR" in os.environ


def _refresh() -> None:
    usage = index.usage()
    _index_bytes.set(usage.bytes)
    _index_memories.set(usage.rows)
    _model_ready.set(embedding.status().state == "ready")


class _Database(Collector):
    def collect(self) -> Iterator[Metric]:
        backlog = GaugeMetricFamily(
            "rembric_backlog", "Memories that wait for background work.", labels=["work"]
        )
        backlog.add_metric(["embedding"], embedding_backlog(Project.objects.all()))
        backlog.add_metric(["entities"], entity_backlog(Project.objects.all()))

        per_sweep = functools.partial(GaugeMetricFamily, labels=["sweep"])
        age = per_sweep("rembric_sweep_age_seconds", "Time since the sweep last succeeded.")
        overdue = per_sweep("rembric_sweep_overdue_seconds", "Time since the sweep fell due.")
        failures = per_sweep("rembric_sweep_failures", "The sweep's failures in a row.")
        now = clock.now()
        for state in SweepState.objects.filter(name__in=list(all_sweeps())).order_by("name"):
            if state.succeeded_at:
                age.add_metric([state.name], (now - state.succeeded_at).total_seconds())
            overdue.add_metric([state.name], max(0, (now - state.due_at).total_seconds()))
            failures.add_metric([state.name], state.failures)
        yield from (backlog, age, overdue, failures)
