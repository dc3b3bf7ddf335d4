"""The further web processes of `serve --workers N`. They share the first one's socket and fate."""

import logging
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

from django.conf import settings

logger = logging.getLogger(__name__)

METRICS_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
RESTART_SECONDS = 1


class Siblings:
    """Make it before the application loads: prometheus_client reads its variable on import."""

    def __init__(self, listener: socket.socket, count: int) -> None:
        self.listener = listener.dup()
        # Only this process holds the writing end, so its death, however sudden, reaches them all.
        self.lifeline, self.lifeline_end = os.pipe()
        self.stopping = threading.Event()
        self.keepers = [threading.Thread(target=self._keep_one, daemon=True) for _ in range(count)]
        if count:
            folder = _share_metrics()
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)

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

        descriptor = self.listener.fileno()
        process = subprocess.Popen(
            [
                *(sys.executable, "-P", "-m", "rembric", "serve", f"--listener={descriptor}"),
                *(f"--host={settings.HOST}", f"--port={settings.PORT}"),
            ],
            stdin=self.lifeline,
            pass_fds=[descriptor],
        )
        status = process.wait()
        mark_process_dead(process.pid)  # type: ignore[no-untyped-call]
        return status


def follow_first_process() -> None:
    def watch() -> None:
        with suppress(OSError):
            os.read(0, 1)
        os.kill(os.getpid(), signal.SIGTERM)

    _share_metrics()
    threading.Thread(target=watch, name="lifeline", daemon=True).start()


def _share_metrics() -> Path:
    folder: Path = settings.DATA_DIR / "metrics" / f"{socket.gethostname()}-{settings.PORT}"
    os.environ[METRICS_FOLDER] = str(folder)
    return folder
