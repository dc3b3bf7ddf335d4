import logging
import time
from typing import Any

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

from rembric.management.base import Verb
from rembric.server import background, web
from rembric.storage import data_folder, installation

logger = logging.getLogger(__name__)


class Command(Verb):
    example = "REMBRIC_BROKER_URL=redis://localhost:6379/0 rembric worker"
    prepares_installation = False

    def handle(self, *args: Any, **options: Any) -> None:
        if not settings.BROKER_URL:
            raise ImproperlyConfigured(
                "REMBRIC_BROKER_URL is not set, so `rembric serve` runs the sweeps itself. "
                "Set it to a Redis address, for both commands, to run them here."
            )
        web.exit_on_sigterm()
        with data_folder.in_use():
            installation.prepare()
            told_to_stop = web.watch_for_stop()
            background.start_worker()
            logger.info("The Rembric worker is running.")
            while not told_to_stop():
                time.sleep(0.1)
            web.leave()
