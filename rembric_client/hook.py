"""`rembric hook HOST`. Whatever happens, it exits 0, soon, with nothing on standard error."""

from __future__ import annotations

import _thread
import json
import os
import sys
import time

from rembric_client import hosts, limits
from rembric_client.payloads import TRIAL, encode, parse_object
from rembric_client.processes import DISTILLING

# The server gets 1.5 s. This is for all else that can hang: a disk, git, or an open pipe.
LONGEST_SECONDS = 4


def run(arguments: list[str]) -> int:
    _thread.start_new_thread(_leave_after, (LONGEST_SECONDS,))
    try:
        _handle(arguments[0] if arguments else "")
    except BaseException as error:
        from rembric_client import log

        log.crash("hook", error)
    finally:
        os._exit(0)  # Tidying the interpreter would only keep the agent waiting.


def _handle(host: str) -> None:
    data = sys.stdin.buffer.read(limits.PAYLOAD_BYTES + 1)
    if os.environ.get(DISTILLING):
        return
    is_too_large = len(data) > limits.PAYLOAD_BYTES
    payload = {} if is_too_large else parse_object(data)
    if host not in hosts.NAMES or not payload:
        from rembric_client import log

        cause = f"over {limits.PAYLOAD_BYTES:,} bytes" if is_too_large else "no JSON object"
        log.note(f"hook {host}: {cause if host in hosts.NAMES else 'no such host'}")
    elif reply := payload if TRIAL in payload else hosts.hook(host).handle(payload):
        # PowerShell passes output through the console's code page, which only ASCII survives.
        line = json.dumps(reply).encode() if os.name == "nt" else encode(reply)
        sys.stdout.buffer.write(line + b"\n")
        sys.stdout.buffer.flush()


def _leave_after(seconds: float) -> None:
    time.sleep(seconds)
    os._exit(0)
