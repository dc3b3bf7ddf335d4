import argparse
from typing import Any

from django.conf import settings
from django.core.management import CommandParser

from rembric.management.base import Verb
from rembric.server import admin_token, background, data_folder, installation, web


class Command(Verb):
    example = "rembric serve --port 9000"
    prepares_installation = False  # Not before the port is ours.

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", help="the address to listen on (default: REMBRIC_HOST)")
        parser.add_argument("--port", type=_port, help="the port (default: REMBRIC_PORT)")

    def handle(self, *args: Any, host: str | None, port: int | None, **options: Any) -> None:
        # The Host and Origin checks read these settings, so the flags must replace them.
        settings.HOST = host or settings.HOST
        settings.PORT = port or settings.PORT
        web.exit_on_sigterm()
        listener = web.listen(settings.HOST, settings.PORT)
        url = web.local_url(settings.HOST, settings.PORT)
        with data_folder.in_use():
            installation.prepare()
            token_source = admin_token.ensure()
            data_folder.announce(url)
            web.serve(listener, on_ready=lambda: self._welcome(url, token_source))
            web.leave()

    def _welcome(self, url: str, token_source: str) -> None:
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
        self.stdout.flush()
        background.start_beside_requests()


def _port(text: str) -> int:
    if not (text.isdecimal() and 1 <= int(text) <= 65535):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from 1 to 65535")
    return int(text)
