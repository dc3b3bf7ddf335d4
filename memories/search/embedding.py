"""This process's embedding model, which loads in the background. Nothing waits for it."""

import importlib.util
import logging
import os
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Literal, TypeVar

from django.conf import settings

from memories.search.encoder import Encoder
from memories.search.model_files import open_model

logger = logging.getLogger(__name__)

T = TypeVar("T")
State = Literal["off", "loading", "ready", "failed"]

NO_RUNTIME = "ONNX Runtime has no build for this system and Python; Python 3.13 has one"

_FIRST_RETRY_SECONDS = 30
_LAST_RETRY_SECONDS = 3600
_HAS_RUNTIME = importlib.util.find_spec("onnxruntime") is not None


@dataclass(frozen=True)
class ModelStatus:
    name: str
    state: State
    detail: str = ""


class _Loader:
    def __init__(self, name: str) -> None:
        self.name = name
        self.status = ModelStatus(name, "loading")
        self.encoder: Encoder | None = None
        self.has_tried = threading.Event()
        self.abandoned = threading.Event()

    def run(self) -> None:
        pause = _FIRST_RETRY_SECONDS
        while not self._try() and not self.abandoned.wait(pause):
            pause = min(2 * pause, _LAST_RETRY_SECONDS)

    def _try(self) -> bool:
        try:
            self.encoder = open_model(self.name, self._report)
        except Exception as error:
            cause = str(error).strip().partition("\n")[0] or type(error).__name__
            self.status = ModelStatus(self.name, "failed", cause)
            logger.warning("Search uses keywords alone until %s loads: %s", self.name, cause)
        else:
            self.status = ModelStatus(self.name, "ready")
            logger.info("The embedding model %s is ready.", self.name)
        self.has_tried.set()
        return self.encoder is not None

    def _report(self, progress: str) -> None:
        self.status = ModelStatus(self.name, "loading", progress)
        logger.info("Embedding model %s: %s", self.name, progress)


_loader: _Loader | None = None
_starting = threading.Lock()


def start_loading() -> None:
    """Returns at once, and is safe to repeat. After a failure it keeps trying, ever more rarely."""
    global _loader
    with _starting:
        if is_off() or _configured_loader():
            return
        if _loader:
            _loader.abandoned.set()
        _loader = _Loader(settings.EMBEDDING_MODEL)
        threading.Thread(target=_loader.run, name="embedding-model", daemon=True).start()


def load(timeout: float | None = None) -> ModelStatus:
    """Waits for the first attempt. It is for commands: a request never waits for the model."""
    start_loading()
    if loader := _configured_loader():
        loader.has_tried.wait(timeout)
    return status()


def is_off() -> bool:
    return settings.EMBEDDING_MODEL.lower() == "off" or not _HAS_RUNTIME


def status() -> ModelStatus:
    if is_off():
        return ModelStatus("off", "off", "" if _HAS_RUNTIME else NO_RUNTIME)
    loader = _configured_loader()
    return loader.status if loader else ModelStatus(settings.EMBEDDING_MODEL, "loading")


def ready_encoder() -> Encoder | None:
    loader = _configured_loader()
    return loader.encoder if loader else None


def meanwhile(work: Callable[[], T]) -> Future[T]:
    """Runs the model on another core while this thread goes on. It must not use the database."""
    future = _helpers(os.getpid()).submit(work)
    time.sleep(0)  # Or the other thread would wait for the interpreter until this one next blocks.
    return future


@cache
def _helpers(process_id: int) -> ThreadPoolExecutor:
    """A forked worker would inherit the pool but not its threads."""
    return ThreadPoolExecutor(settings.THREADS, thread_name_prefix="meanwhile")


@contextmanager
def tolerating_failure() -> Iterator[None]:
    """A text that the model fails on is still saved and searched, by its keywords."""
    try:
        yield
    except Exception as error:
        # The message might quote the text, which does not belong in a log.
        logger.warning("The embedding model failed on a text: %s", type(error).__name__)


def _configured_loader() -> _Loader | None:
    loader = _loader
    return loader if loader and loader.name == settings.EMBEDDING_MODEL else None


def _forget_unfinished_loader() -> None:
    """A forked worker inherits the loader but not its thread."""
    global _loader, _starting
    _starting = threading.Lock()
    if _loader and _loader.encoder is None:
        _loader = None


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_unfinished_loader)
