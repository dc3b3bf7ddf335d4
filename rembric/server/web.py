"""Serves HTTP with waitress, from the very process that the user started."""

import errno
import logging
import os
import resource
import shlex
import shutil
import signal
import socket
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NoReturn
from wsgiref.types import StartResponse, WSGIEnvironment

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import DatabaseError, close_old_connections, connection, connections
from django.http import HttpResponse
from waitress import wasyncore
from waitress.server import TcpWSGIServer, create_server
from waitress.task import ThreadedTaskDispatcher

from memories import limits
from memories.sweeps import runner
from rembric.server import intake
from rembric.server.threads import SLOW_SECONDS, SQLITE_THREADS, Threads

BACKLOG = 1024
SPARE_FILES = 512
IN_MEMORY_BYTES = 256 * 1024
TIDY_SECONDS = 3
GRACE_SECONDS = 5
LAST_RESORT_SECONDS = 30
WILDCARDS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


class Dispatcher(ThreadedTaskDispatcher):
    def handler_thread(self, thread_no: int) -> None:
        super().handler_thread(thread_no)
        connections.close_all()  # Threads come and go, and each has its own connection.


class Server:
    def __init__(self, listener: socket.socket) -> None:
        from rembric.wsgi import application

        self.django = application
        # With PostgreSQL a request spends much of its time waiting for the network.
        fewest = SQLITE_THREADS if connection.vendor == "sqlite" else settings.THREADS
        self.threads = threads = Threads(
            fewest, settings.THREADS, on_need=lambda: self.waitress.pull_trigger()
        )

        class Connection(intake.Connection):
            def service(self) -> None:
                with threads.serving():
                    super().service()

        self.sockets: dict[int, Any] = {}
        server = create_server(
            self._answer,
            map=self.sockets,
            sockets=[listener],
            threads=0,  # `run_until` starts them.
            ident="rembric",
            backlog=BACKLOG,
            connection_limit=_connection_limit(),
            channel_timeout=limits.IDLE_SECONDS,
            cleanup_interval=1,
            recv_bytes=IN_MEMORY_BYTES,
            inbuf_overflow=IN_MEMORY_BYTES,
            max_request_body_size=sys.maxsize,  # `intake` has the limits.
            outbuf_overflow=sys.maxsize,  # A reply needs no disk,
            outbuf_high_watermark=sys.maxsize,  # and its thread never waits for the reader.
            clear_untrusted_proxy_headers=False,  # REMBRIC_TRUSTED_PROXY_HOPS decides.
            log_socket_errors=False,
        )
        assert isinstance(server, TcpWSGIServer)
        server.channel_class, server.task_dispatcher = Connection, Dispatcher()
        self.waitress = server

    def run_until(self, is_done: Callable[[], bool]) -> None:
        while not is_done():
            busy = self._busy_connections()
            for each in busy:
                each.drop_if_late()
            self.waitress.task_dispatcher.set_thread_count(self.threads.wanted())
            seconds = SLOW_SECONDS / 2 if busy else 0.25
            wasyncore.loop(seconds, use_poll=True, map=self.sockets, count=1)

    def finish_requests(self) -> None:
        self.waitress.accepting = False
        deadline = time.monotonic() + GRACE_SECONDS
        self.run_until(lambda: time.monotonic() > deadline or not self._busy_connections())

    def _busy_connections(self) -> list[intake.Connection]:
        clients = (each for each in self.sockets.values() if isinstance(each, intake.Connection))
        return [client for client in clients if client.is_busy]

    def _answer(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        response = self.django(environ, start_response)
        is_head = environ["REQUEST_METHOD"] == "HEAD"
        if is_head or isinstance(response, HttpResponse):
            with closing(response):
                # Given one piece, waitress states its length, and so can keep the connection.
                return [] if is_head else [b"".join(response)]
        close_old_connections()  # A file is sent, and its response closed, by another thread.
        return response


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        address = socket.getaddrinfo(host.strip("[]"), port, family, socket.SOCK_STREAM)[0][4]
        listener = socket.create_server(
            address, family=family, backlog=BACKLOG, dualstack_ipv6=address[0] == "::"
        )
    except (OSError, UnicodeError) as error:
        raise ImproperlyConfigured(_why_not_listening(host, port, error)) from None
    if sys.platform == "linux":
        # Connections inherit it, and are dropped when their client has stopped reading.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, limits.IDLE_SECONDS * 1000)
    return listener


def serve(
    listener: socket.socket,
    on_ready: Callable[[], None],
    on_stopping: Callable[[], None] = lambda: None,
) -> None:
    """Returns after SIGTERM or Ctrl-C, once the requests under way have been answered."""
    connections.close_all()
    tempfile.tempdir = str(settings.DATA_DIR)  # For large bodies. The system's is often in memory.
    server, told_to_stop = Server(listener), watch_for_stop()
    on_ready()
    server.run_until(told_to_stop)
    signal.alarm(LAST_RESORT_SECONDS)  # The kernel ends a shutdown that is stuck.
    on_stopping()
    server.finish_requests()


def watch_for_stop() -> Callable[[], bool]:
    """Poll what it returns: a signal that lands on another thread does not wake the main one."""
    signals: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
            signal.signal(number, lambda number, _: signals.append(number))
    return lambda: bool(signals)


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
        return max((soft - SPARE_FILES) // 2, 2 * settings.THREADS)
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
