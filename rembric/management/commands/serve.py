import argparse
import logging
import socket
import sys
from typing import Any

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import CommandParser

from memories import limits
from memories.lib import heap
from memories.search import embedding
from rembric.management.base import Verb
from rembric.server import admin_token, background, siblings, web
from rembric.storage import data_folder, installation
from rembric.transfer.imports import upload_store

logger = logging.getLogger(__name__)


class Command(Verb):
    example = "rembric serve --port 9000"
    prepares_installation = False  # Not before the port is ours.

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", help="the address to listen on (default: REMBRIC_HOST)")
        parser.add_argument("--port", type=_port, help="the port (default: REMBRIC_PORT)")
        parser.add_argument(
            "--workers",
            type=_workers,
            default=1,
            metavar="N",
            help="web processes; more than 1 needs REMBRIC_BROKER_URL and Linux (default: 1)",
        )
        parser.add_argument("--sibling", nargs=2, help=argparse.SUPPRESS)

    def handle(self, *args: Any, host: str | None, port: int | None, **options: Any) -> None:
        # The Host and Origin checks read these settings, so the flags must replace them.
        settings.HOST = host or settings.HOST
        settings.PORT = port or settings.PORT
        web.exit_on_sigterm()
        heap.share_between_threads()
        if options["sibling"] is None:
            self._serve(options["workers"])
        else:
            self._serve_as_sibling(siblings.follow_first_process(*options["sibling"]))

    def _serve(self, workers: int) -> None:
        _check_workers(workers)
        listener = web.listen(settings.HOST, settings.PORT)
        url = web.local_url(settings.HOST, settings.PORT)
        others = siblings.Siblings(listener, workers - 1)
        with data_folder.in_use():
            installation.prepare()
            upload_store.clear_scratch_files()
            token_source = admin_token.ensure()
            data_folder.announce(url)

            def on_ready() -> None:
                self._welcome(url, token_source)
                if embedding.status().detail == embedding.NO_RUNTIME:
                    logger.warning("Search uses keywords alone: %s.", embedding.NO_RUNTIME)
                others.start()
                background.start_beside_requests()

            web.serve(listener, on_ready, on_stopping=others.stop)
            others.wait(web.GRACE_SECONDS + web.TIDY_SECONDS)
            web.leave()

    def _serve_as_sibling(self, listener: socket.socket) -> None:
        with data_folder.in_use():
            web.serve(listener, background.start_beside_requests)
            web.leave()

    def _welcome(self, url: str, token_source: str) -> None:
        if settings.LOG_FORMAT == "json":
            logger.info("Rembric is running at %s. The admin token is %s.", url, token_source)
            return
        address = settings.PUBLIC_URL or url
        self.stdout.write(
            f"Rembric is running at {url}\n\n"
            f"  MCP          {address}/mcp\n"
            f"  Dashboard    {address}/dashboard/\n"
            f"  Admin token  {token_source}\n"
            f"  Data         {settings.DATA_DIR}\n\n"
            "Next, connect your agent from another terminal:\n\n"
            f"  {web.command_name()} connect claude-code\n\n"
        )
        if settings.BROKER_URL:
            self.stdout.write("A broker is set, so the sweeps need `rembric worker`.\n\n")
        self.stdout.flush()


def _check_workers(workers: int) -> None:
    if workers > 1 and sys.platform != "linux":
        raise ImproperlyConfigured("Several workers need Linux. Leave --workers out.")
    if workers > 1 and not settings.BROKER_URL:
        raise ImproperlyConfigured(
            "Several workers need a broker. Set REMBRIC_BROKER_URL to a Redis address, "
            "and run `rembric worker` too."
        )


def _port(text: str) -> int:
    return _number(text, 65535)


def _workers(text: str) -> int:
    return _number(text, limits.WORKERS)


def _number(text: str, highest: int) -> int:
    if not (text.isdecimal() and 1 <= int(text) <= highest):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from 1 to {highest}")
    return int(text)
