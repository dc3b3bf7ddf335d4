"""Keeps the token of a browser sign-in fresh."""

from __future__ import annotations

import time
from collections.abc import Callable

from rembric_client import config, files, processes
from rembric_client.errors import Trouble
from rembric_client.payloads import Json

ENOUGH_SECONDS = 10
_LOCK_SECONDS = 30

RequestToken = Callable[[Json, dict[str, str]], Json]


def renewed(host: str, seconds: float, request_token: RequestToken) -> Json:
    """The connection's record, with a token that has not expired."""
    if seconds >= ENOUGH_SECONDS:
        return renew(host, request_token)
    # A refresh token works once. A hook may be killed between spending it and storing the next.
    deadline = time.monotonic() + seconds
    if _has_expired(_stored(host)):
        processes.in_background("renew", host)
    while _has_expired(record := _stored(host)):
        if time.monotonic() > deadline:
            raise Trouble("The sign-in was not renewed in time.", "not_responding", code="timeout")
        time.sleep(0.02)
    return record


def renew(host: str, request_token: RequestToken) -> Json:
    with files.Lock("renewal", _LOCK_SECONDS) as held:
        if not held:
            raise Trouble("The sign-in was not renewed in time.", "not_responding")
        record = _stored(host)
        if not _has_expired(record):
            return record
        try:
            form = {"grant_type": "refresh_token", "refresh_token": record["refreshToken"]}
            record |= request_token(record, form)
        except Trouble as trouble:
            if trouble.state != "auth_failed":
                raise
            del record["expiresAt"]  # From here on, the server's own refusal tells the user.
        with config.Editing() as stored:
            config.of_host(stored, host)["connection"] = record
        return record


def _stored(host: str) -> Json:
    return dict(config.of_host(config.load(), host).get("connection", {}))


def _has_expired(record: Json) -> bool:
    return bool(record.get("expiresAt", float("inf")) < time.time())
