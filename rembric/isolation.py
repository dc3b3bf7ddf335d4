"""Keeps what a user's shell holds for their own applications away from Rembric."""

import os

# Our libraries read these themselves, and would let them outrank our settings.
FOREIGN_PREFIXES = ("DJANGO_", "CELERY_", "PROMETHEUS_")


def isolate_environment() -> None:
    for name in [name for name in os.environ if name.startswith(FOREIGN_PREFIXES)]:
        del os.environ[name]
    os.environ["DJANGO_SETTINGS_MODULE"] = "rembric.settings"
