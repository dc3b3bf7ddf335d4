"""Events on their way to the server: one file each, so that hooks can run side by side."""

from __future__ import annotations

import os
import time

from rembric_client import files, limits, processes
from rembric_client.errors import Trouble
from rembric_client.payloads import Json
from rembric_client.server import Connection

WAKE_EVERY_SECONDS = 30


def destination(connection: Connection, project: str, directory: str = "") -> Json:
    """With no project, the drainer finds that of the directory once the server is back."""
    chosen = os.environ.get("REMBRIC_PROJECT_SLUG", "")
    place = {"project": project} if project else {"directory": directory, "chosen": chosen}
    return {"connection": connection.name, "url": connection.url, **place}


def add(to: Json, event: Json, *, durable: bool = False, despite_cap: bool = False) -> None:
    if not despite_cap and os.path.exists(full_marker()):
        raise Trouble(
            f"The spool is full ({limits.SPOOL_BYTES >> 20} MB), so new events are not kept.",
            "spool_stuck",
        )
    name = f"{files.key_for(*to.values())}-{time.time_ns():020d}-{os.urandom(3).hex()}.json"
    try:
        files.write_record(files.home("spool", name), {"to": to, "event": event}, durable=durable)
    except OSError as error:
        cause = f"Cannot write to {files.home('spool')}: {error.strerror}."
        raise Trouble(cause, "spool_stuck", fix="Nothing is captured until it can.") from None


def waiting() -> list[str]:
    """By destination, and then oldest first."""
    return [path for path in files.listed(files.home("spool")) if path.endswith(".json")]


def set_aside() -> list[str]:
    return [path for path in files.listed(files.home("rejected")) if path.endswith(".json")]


def full_marker() -> str:
    """The drainer keeps it, which spares each hook adding up the spool."""
    return files.home("spool-full")


def report_path() -> str:
    """Why the drainer's latest run left events behind."""
    return files.home("delivery.json")


def wake_drainer(*, now: bool = True, then_survey: tuple[str, ...] = ()) -> None:
    """`then_survey` is the host, session and directory of a conversation."""
    stamp = files.home("locks", "woken")
    if now or not 0 <= time.time() - files.modified(stamp) < WAKE_EVERY_SECONDS:
        try:
            os.close(files.create(stamp))
            os.utime(stamp)
        finally:
            processes.in_background("drain", *then_survey)


def capture_is_off(url: str, project: str) -> bool:
    return os.path.exists(_policy_path(url, project))


def remember_policy(url: str, project: str, reply: Json) -> None:
    policy = reply.get("policy")
    if not isinstance(policy, dict):
        return
    if policy.get("capture") is not False:
        files.remove(_policy_path(url, project))
    elif not capture_is_off(url, project):
        files.write_record(_policy_path(url, project), {"capture": False})


def _policy_path(url: str, project: str) -> str:
    return files.home("policies", files.key_for(url, project))
