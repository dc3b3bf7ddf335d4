"""The further web processes of `serve --workers N`. They share the first one's socket and fate."""

import logging
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import zlib
from contextlib import suppress
from pathlib import Path

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

logger = logging.getLogger(__name__)

RESTART_SECONDS = 1
# prometheus_client shares figures through mapped files, and a write to one kills the process if its
# disk is full. So they stay off the disk that holds the data.
SHARED_MEMORY = Path("/dev/shm")
METRICS_BYTES = 256 * 1024
METRICS_SETTING = "PROMETHEUS_MULTIPROC_DIR"


class Siblings:
    """Make it before prometheus_client is imported, which reads its setting just once."""

    def __init__(self, listener: socket.socket, count: int) -> None:
        self.listener = listener.dup()
        # Only this process holds the writing end, so its death, however sudden, reaches them all.
        self.lifeline, self.lifeline_end = os.pipe()
        self.stopping = threading.Event()
        self.keepers = [threading.Thread(target=self._keep_one, daemon=True) for _ in range(count)]
        if count:
            os.environ[METRICS_SETTING] = self.metrics = make_metrics_folder(count + 1)

    def start(self) -> None:
        for keeper in self.keepers:
            keeper.start()

    def stop(self) -> None:
        if not self.stopping.is_set():
            self.stopping.set()
            os.close(self.lifeline_end)

    def wait(self, seconds: float) -> None:
        for keeper in self.keepers:
            keeper.join(seconds)
        if self.keepers:
            shutil.rmtree(self.metrics, ignore_errors=True)

    def _keep_one(self) -> None:
        while not self.stopping.is_set():
            try:
                cause = f"status {self._run_one()}"
            except OSError as error:
                cause = str(error.strerror)
            if not self.stopping.wait(RESTART_SECONDS):
                logger.error("A web worker ended (%s). Starting another.", cause)

    def _run_one(self) -> int:
        from prometheus_client.multiprocess import mark_process_dead

        process = subprocess.Popen(
            [
                *(sys.executable, "-P", "-m", "rembric", "serve"),
                *("--sibling", str(self.listener.fileno()), self.metrics),
                *(f"--host={settings.HOST}", f"--port={settings.PORT}"),
            ],
            stdin=self.lifeline,
            pass_fds=[self.listener.fileno()],
        )
        status = process.wait()
        mark_process_dead(process.pid)  # type: ignore[no-untyped-call]
        return status


def follow_first_process(listener: str, metrics: str) -> socket.socket:
    """Takes what `Siblings` passed, and returns the socket to serve."""

    def watch() -> None:
        with suppress(OSError):
            os.read(0, 1)
        os.kill(os.getpid(), signal.SIGTERM)

    os.environ[METRICS_SETTING] = metrics
    threading.Thread(target=watch, name="lifeline", daemon=True).start()
    return socket.socket(fileno=int(listener))


def make_metrics_folder(processes: int) -> str:
    """Also removes any that this server left when it was killed."""
    server = f"{settings.DATA_DIR} {settings.HOST} {settings.PORT}"
    prefix = f"rembric-{zlib.crc32(os.fsencode(server))}-"
    try:
        for leftover in SHARED_MEMORY.glob(f"{prefix}*"):
            shutil.rmtree(leftover, ignore_errors=True)
        if shutil.disk_usage(SHARED_MEMORY).free >= processes * METRICS_BYTES:
            return tempfile.mkdtemp(prefix=prefix, dir=SHARED_MEMORY)
        cause = "It is full"
    except OSError as error:
        cause = str(error.strerror)
    raise ImproperlyConfigured(
        f"Several workers share their metrics in {SHARED_MEMORY}: {cause}. "
        "Give it room and make it writable, or leave --workers out."
    )
