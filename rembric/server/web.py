"""Serves HTTP from the very process that the user started.

Granian normally forks a worker from a supervisor. That costs a second interpreter's memory, and
leaves the worker serving when the supervisor is killed. Its threaded server does neither.
"""

import errno
import logging
import os
import resource
import shlex
import shutil
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import DatabaseError, connection, connections
from granian.constants import HTTPModes, Interfaces
from granian.http import HTTP1Settings
from granian.log import LogLevels
from granian.net import SocketHolder  # type: ignore[attr-defined]
from granian.server.mt import MTServer

from memories import limits
from memories.sweeps import runner
from rembric.server.gateway import Gateway

BACKLOG = 1024
SPARE_FILES = 256
TIDY_SECONDS = 3
GRACE_SECONDS = 5
LAST_RESORT_SECONDS = 30
WILDCARDS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


class SignalledEvent(threading.Event):
    """For a signal handler to set.

    Python runs handlers only when the main thread wakes. A signal that lands on another thread,
    or just before the wait begins, does not wake it.
    """

    def wait(self, timeout: float | None = None) -> bool:
        if timeout is not None:
            return super().wait(timeout)
        while not self.is_set():
            time.sleep(0.1)
        return True


class InProcessServer(MTServer):
    def __init__(self, listener: socket.socket, on_stopping: Callable[[], None]) -> None:
        host, port = listener.getsockname()[:2]
        super().__init__(
            "rembric.wsgi:application",
            address=host,
            port=port,
            interface=Interfaces.RSGI,
            http=HTTPModes.http1,
            websockets=False,
            backlog=BACKLOG,
            backpressure=_connection_limit(),
            http1_settings=HTTP1Settings(header_read_timeout=limits.IDLE_SECONDS * 1000),
            blocking_threads_idle_timeout=600,
            workers_kill_timeout=GRACE_SECONDS,
            log_level=LogLevels.error,
            log_dictconfig=settings.LOGGING | {"loggers": dict(settings.LOGGING["loggers"])},
        )
        self.listener = listener
        self.on_stopping = on_stopping
        self.main_loop_interrupt = SignalledEvent()

    def shutdown(self, exit_code: int = 0) -> None:
        signal.alarm(LAST_RESORT_SECONDS)  # The kernel ends a shutdown that is stuck.
        self.on_stopping()
        super().shutdown(exit_code)  # type: ignore[no-untyped-call]

    def _check_gil(self) -> None:
        """Granian keeps this server for free-threaded Python. With one worker, any will do."""

    def _init_shared_socket(self) -> None:
        if sys.platform == "linux":
            # Here Granian's own socket has SO_REUSEPORT, and would share a taken port silently.
            self._shd = SocketHolder(self.listener.detach(), False, BACKLOG)  # type: ignore[assignment, call-arg]
        else:
            self.listener.close()
            super()._init_shared_socket()

    def signal_handler_reload(self, *args: object, **kwargs: object) -> None:
        """SIGHUP means that the terminal has closed."""
        self.signal_handler_interrupt()  # type: ignore[no-untyped-call]


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        address = socket.getaddrinfo(host.strip("[]"), port, family, socket.SOCK_STREAM)[0][4]
        listener = socket.create_server(
            address, family=family, backlog=BACKLOG, dualstack_ipv6=address[0] == "::"
        )
    except (OSError, UnicodeError) as error:
        raise ImproperlyConfigured(_why_not_listening(host, port, error)) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    if sys.platform == "linux":
        # Connections inherit it, and are dropped when their client has stopped reading.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, limits.IDLE_SECONDS * 1000)
    listener.setblocking(False)
    return listener


def serve(
    listener: socket.socket,
    on_ready: Callable[[], None],
    on_stopping: Callable[[], None] = lambda: None,
) -> None:
    """Returns after SIGTERM or Ctrl-C, once the requests under way have been answered."""
    connections.close_all()
    server = InProcessServer(listener, on_stopping)
    server.on_startup(on_ready)
    if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:  # As under nohup.
        server.on_startup(lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN))
    from rembric.wsgi import application

    server.serve(target_loader=lambda: Gateway(application), wrap_loader=False)


def exit_on_sigterm() -> None:
    """Covers the start, until the server installs its own handlers."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))


def leave() -> NoReturn:
    """Ends the process without waiting for a download or a sweep: both resume at the next start."""
    tidying = threading.Thread(target=_tidy, daemon=True)
    tidying.start()
    tidying.join(TIDY_SECONDS)
    logging.shutdown()
    os._exit(0)


def _tidy() -> None:
    with suppress(DatabaseError):
        runner.give_up_leases()
        if connection.vendor == "sqlite":
            # Leaves everything in the one file, for whoever copies a stopped server's database.
            with connection.cursor() as cursor:
                cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def local_url(host: str, port: int) -> str:
    host = WILDCARDS.get(host.strip("[]"), host.strip("[]"))
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def command_name() -> str:
    """What to type for `rembric`, which after `make run` is not on the PATH."""
    script = Path(sys.executable).with_name("rembric")
    found = shutil.which("rembric")
    if not script.exists() or (found and script.samefile(found)):
        return "rembric"
    return shlex.quote(str(script))


def _connection_limit() -> int:
    """Low enough that the database can always open its files. A connection may need two."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 2 * limits.CONNECTIONS + SPARE_FILES
    if 0 <= soft < wanted:
        with suppress(ValueError, OSError):
            raised = wanted if hard < 0 else min(wanted, hard)
            resource.setrlimit(resource.RLIMIT_NOFILE, (raised, hard))
            soft = raised
        return max((soft - SPARE_FILES) // 2, settings.THREADS)
    return limits.CONNECTIONS


def _why_not_listening(host: str, port: int, error: Exception) -> str:
    another_port = "choose another with --port or REMBRIC_PORT."
    match getattr(error, "errno", None):
        case errno.EADDRINUSE:
            return f"Port {port} on {host} is in use. Stop what holds it, or {another_port}"
        case errno.EACCES:
            return f"Port {port} needs privileges that this user lacks, so {another_port}"
    return (
        f"Cannot listen on {host!r}: it is not an address of this machine. "
        "Set --host or REMBRIC_HOST to 127.0.0.1, or to 0.0.0.0 for every address."
    )
