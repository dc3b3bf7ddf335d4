"""Prometheus metrics. No label names a project, a person or a token."""

import functools
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate

from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from memories import clock
from memories.extraction.entities import entity_backlog
from memories.models import Project, SweepState
from memories.search import embedding, index
from memories.search.indexing import embedding_backlog
from memories.sweeps.registry import all_sweeps
from rembric.monitoring.tallies import BUCKET_SECONDS, Series, board

REFRESH_SECONDS = 5


def render() -> bytes:
    """The figures of every process of this `rembric serve`, and those of the database."""
    _refresh()
    registry = CollectorRegistry()
    registry.register(_Processes())
    registry.register(_Database())
    return generate_latest(registry)


def keep_refreshing() -> None:
    """For one of several processes, since a scrape reaches only one of them."""

    def refresh_forever() -> None:
        while True:
            _refresh()
            time.sleep(REFRESH_SECONDS)

    threading.Thread(target=refresh_forever, name="metrics", daemon=True).start()


def _refresh() -> None:
    sheet, usage = board.own, index.usage()
    sheet.index_bytes, sheet.index_memories = usage.bytes, usage.rows
    sheet.model_ready = embedding.status().state == "ready"
    sheet.is_running = True


class _Processes(Collector):
    def collect(self) -> Iterator[Metric]:
        yield self._latency()
        running = [sheet for sheet in board.sheets if sheet.is_running]
        yield GaugeMetricFamily(
            "rembric_index_bytes",
            "Memory that the search indexes hold.",
            sum(sheet.index_bytes for sheet in running),
        )
        yield GaugeMetricFamily(
            "rembric_index_memories",
            "Memories in the loaded search indexes.",
            sum(sheet.index_memories for sheet in running),
        )
        yield GaugeMetricFamily(
            "rembric_model_ready",
            "1 when every process has loaded the embedding model.",
            all(sheet.model_ready for sheet in running),
        )

    def _latency(self) -> Metric:
        alike: dict[tuple[str, str], list[Series]] = defaultdict(list)
        for series in board.all_series():
            alike[series.route.decode(errors="ignore"), f"{series.status_class}xx"].append(series)
        latency = HistogramMetricFamily(
            "rembric_request_seconds", "Time spent answering a request.", labels=["route", "status"]
        )
        bounds = list(map(floatToGoString, BUCKET_SECONDS))
        for labels, group in sorted(alike.items()):
            counts = map(sum, zip(*(series.counts for series in group), strict=True))
            buckets = list(zip(bounds, accumulate(counts), strict=True))
            latency.add_metric(labels, buckets, sum(series.seconds for series in group))
        return latency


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
