"""Turns LOG_LEVEL into Django's description of logging."""

from typing import Any

LEVELS = {
    "debug": "DEBUG",
    "info": "INFO",
    "warn": "WARNING",
    "warning": "WARNING",
    "error": "ERROR",
}
OWN_PACKAGES = ("rembric", "sessions_app", "oauth", "memories")


def describe_logging(level: str) -> dict[str, Any]:
    # Libraries stay at warnings, because their debug output can hold tokens and memory text.
    libraries = "ERROR" if level == "error" else "WARNING"
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"line": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"}},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "line"}},
        "root": {"handlers": ["stderr"], "level": libraries},
        "loggers": {
            **{package: {"level": LEVELS[level]} for package in OWN_PACKAGES},
            "django": {"handlers": [], "level": libraries},
            # A 4xx is the caller's mistake, and OAuth discovery even starts with one.
            "django.request": {"level": "WARNING" if level == "debug" else "ERROR"},
        },
    }
