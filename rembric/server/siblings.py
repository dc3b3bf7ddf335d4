"""The further web processes of `serve --workers N`. They share the first one's socket and fate."""

import logging
import os
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress

from django.conf import settings

from rembric.monitoring import tallies

logger = logging.getLogger(__name__)

RESTART_SECONDS = 1


class Siblings:
    def __init__(self, listener: socket.socket, count: int) -> None:
        self.listener = listener.dup()
        # Only this process holds the writing end, so its death, however sudden, reaches them all.
        self.lifeline, self.lifeline_end = os.pipe()
        self.stopping = threading.Event()
        self.keepers = [
            threading.Thread(target=self._keep_one, args=[place], daemon=True)
            for place in range(1, count + 1)
        ]
        if count:
            self.shared_memory = tallies.reserve(count + 1)
            tallies.board.join(self.shared_memory.fileno(), place=0)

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

    def _keep_one(self, place: int) -> None:
        while not self.stopping.is_set():
            try:
                cause = f"status {self._run_one(place)}"
            except OSError as error:
                cause = str(error.strerror)
            if not self.stopping.wait(RESTART_SECONDS):
                logger.error("A web worker ended (%s). Starting another.", cause)

    def _run_one(self, place: int) -> int:
        listener, memory = self.listener.fileno(), self.shared_memory.fileno()
        process = subprocess.Popen(
            [
                *(sys.executable, "-P", "-m", "rembric", "serve"),
                *("--sibling", str(place), str(listener), str(memory)),
                *(f"--host={settings.HOST}", f"--port={settings.PORT}"),
            ],
            stdin=self.lifeline,
            pass_fds=[listener, memory],
        )
        status = process.wait()
        tallies.board.sheets[place].is_running = False
        return status


def follow_first_process(place: int, listener: int, memory: int) -> socket.socket:
    """Takes what `Siblings` passed, and returns the socket to serve."""

    def watch() -> None:
        with suppress(OSError):
            os.read(0, 1)
        os.kill(os.getpid(), signal.SIGTERM)

    tallies.board.join(memory, place)
    threading.Thread(target=watch, name="lifeline", daemon=True).start()
    return socket.socket(fileno=listener)
