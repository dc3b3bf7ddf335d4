"""The client's log. It is scrubbed, and never holds a prompt or a tool's output."""

from __future__ import annotations

import os
import time

from rembric_client import files, limits
from rembric_client.redaction import redact


def path() -> str:
    return files.home("client.log")


def note(message: str) -> None:
    """Never raises: the log is where failures go."""
    text = redact(" ".join(message[:8000].split()))[:2000]
    line = f"{time.strftime('%Y-%m-%dT%H:%M:%SZ', time.gmtime())} {text}\n"
    try:
        with open(files.create(path(), os.O_APPEND), "ab") as file:
            file.write(line.encode(errors="replace"))
            size = file.tell()
        if size > limits.LOG_BYTES:
            os.replace(path(), f"{path()}.1")
    except OSError:
        return


def crash(where: str, error: BaseException) -> None:
    """Names the error and its place. Its message could quote the payload, so that stays out."""
    places, frame = [], error.__traceback__
    while frame:
        places.append(f"{os.path.basename(frame.tb_frame.f_code.co_filename)}:{frame.tb_lineno}")
        frame = frame.tb_next
    detail = f" ({error.strerror})" if isinstance(error, OSError) else ""
    note(f"{where}: {type(error).__name__}{detail} at {' > '.join(places[-6:])}")
