import os
import socket
import uuid

import pytest

from rembric.caches import ForgivingCache, describe_cache


def open_cache(broker_url, folder):
    described = describe_cache(broker_url, folder)
    return ForgivingCache(described["LOCATION"], described)


@pytest.mark.parametrize("store", ["files", pytest.param("redis", marks=pytest.mark.full)])
def test_workers_count_together(tmp_path, store):
    url = os.environ["REMBRIC_TEST_BROKER_URL"] if store == "redis" else ""
    one, other, key = open_cache(url, tmp_path), open_cache(url, tmp_path), uuid.uuid4().hex
    assert one.add(key, 1, 600)
    assert not other.add(key, 1, 600)
    assert (other.incr(key), one.incr(key)) == (2, 3)
    assert one.fallback.get(key) is None


@pytest.mark.parametrize("store", ["files", "redis"])
def test_a_store_that_is_down_fails_nothing(tmp_path, refusing_port, caplog, store):
    (tmp_path / "cache").write_text("A file where the folder should be.")
    cache = open_cache(f"redis://127.0.0.1:{refusing_port}" if store == "redis" else "", tmp_path)
    assert cache.add("count", 1, 600)
    assert cache.incr("count") == 2
    assert "The shared cache is down" in caplog.text


@pytest.fixture
def refusing_port():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]
