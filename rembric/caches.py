"""The shared cache: Redis when there is a broker, and otherwise files in the data folder.

Neither can fail a request. While its store is down, each process counts in its own memory.
"""

import logging
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from django.core.cache.backends.base import BaseCache
from django.core.cache.backends.filebased import FileBasedCache
from django.core.cache.backends.locmem import LocMemCache
from django.utils.module_loading import import_string

logger = logging.getLogger(__name__)

RETRY_SECONDS = 5


def describe_cache(broker_url: str, data_dir: Path) -> dict[str, Any]:
    if broker_url.startswith(("redis://", "rediss://")):
        store = {
            "STORE": "django.core.cache.backends.redis.RedisCache",
            "OUTAGE": "redis.RedisError",
            "LOCATION": broker_url,
            "OPTIONS": {"socket_connect_timeout": 0.25, "socket_timeout": 0.25},
        }
    else:
        store = {
            "STORE": "rembric.caches.FileCache",
            "OUTAGE": "builtins.OSError",
            "LOCATION": str(data_dir / "cache"),
            "OPTIONS": {"MAX_ENTRIES": 1000},
        }
    return {"BACKEND": "rembric.caches.ForgivingCache", "KEY_PREFIX": "rembric", **store}


class FileCache(FileBasedCache):
    """Counts atomically among threads, as Redis does."""

    _counting = threading.Lock()

    def add(self, *args: Any, **kwargs: Any) -> bool:
        with self._counting:
            return super().add(*args, **kwargs)

    def incr(self, *args: Any, **kwargs: Any) -> int:
        with self._counting:
            return super().incr(*args, **kwargs)


def _forgiving(operation: str) -> Callable[..., Any]:
    def method(self: "ForgivingCache", *args: Any, **kwargs: Any) -> Any:
        if time.monotonic() >= self.retry_at.get(self.location, 0):
            try:
                self.store = self.store or self.store_class(self.location, self.params)
                return getattr(self.store, operation)(*args, **kwargs)
            except self.outage as error:
                self.retry_at[self.location] = time.monotonic() + RETRY_SECONDS
                logger.warning("The shared cache is down, so this process uses its own: %s", error)
        return getattr(self.fallback, operation)(*args, **kwargs)

    return method


class ForgivingCache(BaseCache):
    # Django makes a backend for each thread, and one thread's news of an outage serves them all.
    retry_at: dict[str, float] = {}

    def __init__(self, location: str, params: dict[str, Any]) -> None:
        super().__init__(params)
        self.location, self.params = location, params
        self.store_class = import_string(params["STORE"])
        self.outage: type[Exception] = import_string(params["OUTAGE"])
        self.store: BaseCache | None = None
        self.fallback = LocMemCache(location, {"OPTIONS": {"MAX_ENTRIES": 10_000}})

    add = _forgiving("add")
    get = _forgiving("get")
    get_many = _forgiving("get_many")
    set = _forgiving("set")
    set_many = _forgiving("set_many")
    touch = _forgiving("touch")
    incr = _forgiving("incr")
    delete = _forgiving("delete")
    clear = _forgiving("clear")
