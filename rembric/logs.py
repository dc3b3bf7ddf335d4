"""Logging: what a line may hold, and Django's description of it."""

import json
import logging
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

from django.db import InterfaceError, OperationalError, ProgrammingError

LEVELS = {
    "debug": "DEBUG",
    "info": "INFO",
    "warn": "WARNING",
    "warning": "WARNING",
    "error": "ERROR",
}
OWN_PACKAGES = ("rembric", "sessions_app", "oauth", "memories")
# These speak of the machine or the code. Any other error's message could quote a memory.
QUOTABLE_ERRORS = (
    OSError,
    OperationalError,
    InterfaceError,
    ProgrammingError,
    ImportError,
    NameError,
    AttributeError,
    TypeError,
)

request_id: ContextVar[str] = ContextVar("request_id", default="")


class TextFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = _fields(record)
        head = "{} {} {}: {}".format(*(fields.pop(key) for key in list(fields)[:4]))
        error = fields.pop("error", "")
        line = " ".join([head, *(f"{key}={value}" for key, value in fields.items())])
        # A path or a name cannot begin a line of its own.
        line = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in line)
        return f"{line}\n{error}" if error else line


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return json.dumps(_fields(record), default=str)


FORMATS = {"text": TextFormatter, "json": JsonFormatter}


def describe_logging(level: str, form: str) -> dict[str, Any]:
    # Libraries stay at warnings, because their debug output can hold tokens and memory text.
    libraries = "ERROR" if level == "error" else "WARNING"
    # A person at a terminal does not want a line for each request. A log collector does.
    quiet = form == "text" and level == "info"
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"line": {"()": FORMATS[form]}},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "line"}},
        "root": {"handlers": ["stderr"], "level": libraries},
        "loggers": {
            **{package: {"level": LEVELS[level]} for package in OWN_PACKAGES},
            "rembric.requests": {"level": "WARNING" if quiet else LEVELS[level]},
            "oauth2_provider.cimd": {"level": LEVELS[level]},  # Why one failed.
            "django": {"handlers": [], "level": libraries},
            # A 4xx is the caller's mistake, and OAuth discovery even starts with one.
            "django.request": {"level": "ERROR"},
            "waitress.queue": {"level": "ERROR"},  # It warns of every request that waits.
        },
    }


def _fields(record: logging.LogRecord) -> dict[str, Any]:
    """A record may bring more with `extra={"fields": {...}}`."""
    moment = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
    fields = {
        "time": moment.replace("+00:00", "Z"),
        "level": record.levelname,
        "logger": record.name,
        "message": _redacted(record.getMessage()),
        **getattr(record, "fields", {}),
    }
    if identifier := request_id.get():
        fields["request_id"] = identifier
    if record.exc_info and record.exc_info[1]:
        fields["error"] = _describe(record.exc_info[1])
    return fields


def _describe(error: BaseException | None) -> str:
    """A traceback, with the chain of its causes, and without messages that may not be quoted."""
    parts: list[str] = []
    while error and len(parts) < 5:
        summary = type(error).__name__
        if isinstance(error, QUOTABLE_ERRORS):
            summary += ": " + _redacted(str(error).partition("\n")[0])
        parts.append("".join(["Traceback:\n", *traceback.format_tb(error.__traceback__), summary]))
        error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    return "\nwhich caused\n".join(reversed(parts))


def _redacted(text: str) -> str:
    # Its patterns take long to compile, and most commands never log.
    from rembric_client.redaction import redact

    return redact(text)
