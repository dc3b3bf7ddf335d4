import os
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from ctypes import sizeof
from types import SimpleNamespace

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.urls import URLResolver, get_resolver
from prometheus_client import CollectorRegistry, Histogram, generate_latest
from prometheus_client.parser import text_string_to_metric_families

from rembric.monitoring import metrics, tallies


@pytest.fixture
def memory(monkeypatch, tmp_path):
    monkeypatch.setattr(tallies, "SHARED_MEMORY", tmp_path)
    with tallies.reserve(3) as file:
        yield file


@pytest.fixture
def join(memory, monkeypatch):
    """Each board stands for a process, and the last to join answers the scrape."""

    def join(place):
        board = tallies.Board()
        board.join(memory.fileno(), place)
        monkeypatch.setattr(metrics, "board", board)
        return board

    return join


def samples(exposition, prefix):
    return {
        (sample.name, *sorted(sample.labels.items())): sample.value
        for family in text_string_to_metric_families(exposition.decode())
        for sample in family.samples
        if sample.name.startswith(prefix) and not sample.name.endswith("_created")
    }


def routes(resolver, prefix="/"):
    for entry in resolver.url_patterns:
        route = prefix + str(entry.pattern).lstrip("^")
        yield from routes(entry, route) if isinstance(entry, URLResolver) else [route]


def test_shared_memory_has_no_holes_to_fill_later_and_no_name(memory):
    status = os.fstat(memory.fileno())

    assert status.st_size == 3 * sizeof(tallies.Sheet)
    assert status.st_nlink == 0
    if hasattr(os, "SEEK_HOLE"):
        assert os.lseek(memory.fileno(), 0, os.SEEK_HOLE) == status.st_size


def test_missing_shared_memory_is_named_at_the_start(monkeypatch, tmp_path):
    monkeypatch.setattr(tallies, "SHARED_MEMORY", tmp_path / "absent")

    with pytest.raises(ImproperlyConfigured, match=r"absent: No such file.*leave --workers out"):
        tallies.reserve(2)


@pytest.mark.parametrize("seed", range(3))
def test_processes_that_come_and_go_add_up_to_one_histogram(db, join, seed):
    chance, registry = random.Random(seed), CollectorRegistry()
    name, bounds = "rembric_request_seconds", tallies.BUCKET_SECONDS
    expected = Histogram(name, "", ["route", "status"], buckets=bounds, registry=registry)
    boards = [join(place) for place in range(3)]
    for _ in range(500):
        place, route = chance.randrange(3), chance.choice(["/mcp", "/livez", "/a/<b>"])
        status_class = chance.randint(2, 5)
        seconds = chance.choice([chance.choice(bounds[:-1]), 10 ** chance.uniform(-4, 2)])
        if chance.random() < 0.05:
            boards[place] = join(place)
        boards[place].note(route, status_class, seconds)
        expected.labels(route, f"{status_class}xx").observe(seconds)

    assert samples(metrics.render(), name) == pytest.approx(
        samples(generate_latest(registry), name)
    )


def test_gauges_count_only_the_processes_that_run(db, join):
    first, second, _ = (join(place).own for place in range(3))
    name = "rembric_index_memories"
    alone = samples(metrics.render(), name)[name,]
    first.index_memories, second.index_memories = 7, 100
    first.is_running = True

    assert samples(metrics.render(), name)[name,] == alone + 7


def test_the_model_is_ready_only_when_every_running_process_has_it(db, join, monkeypatch):
    monkeypatch.setattr(metrics.embedding, "status", lambda: SimpleNamespace(state="ready"))
    other, _ = join(0).own, join(1)
    name = "rembric_model_ready"
    assert samples(metrics.render(), name) == {(name,): 1}

    other.is_running = True
    assert samples(metrics.render(), name) == {(name,): 0}
    other.model_ready = True
    assert samples(metrics.render(), name) == {(name,): 1}


def test_threads_that_begin_a_series_together_share_it(monkeypatch):
    board, both_inside = tallies.Board(), threading.Barrier(2, timeout=0.2)
    begin = board._begin

    def begin_together(key):
        with suppress(threading.BrokenBarrierError):
            both_inside.wait()
        return begin(key)

    monkeypatch.setattr(board, "_begin", begin_together)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda _: board.note("/mcp", 2, 0.001), range(2)))

    assert [series.counts[0] for series in board.all_series()] == [2]


def test_a_sheet_holds_every_route_with_every_class_of_status():
    labels = {route.partition("(")[0] for route in routes(get_resolver())} | {"other"}

    assert len(labels) * len(["2xx", "3xx", "4xx", "5xx"]) <= tallies.SERIES
    assert max(map(len, labels)) <= tallies.ROUTE_BYTES


def test_a_full_sheet_fails_no_request_and_goes_on_counting():
    board = tallies.Board()
    for number in [*range(tallies.SERIES + 5), 0]:
        board.note(f"/{number}".ljust(200, "x"), 2, 0.001)

    assert [series.counts[0] for series in board.all_series()] == [2] + [1] * (tallies.SERIES - 1)
