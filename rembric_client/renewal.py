"""Keeps the token of a browser sign-in fresh."""

from __future__ import annotations

import time
from urllib.parse import urlencode

from rembric_client import config, files, processes
from rembric_client.errors import Trouble
from rembric_client.payloads import Json, as_integer, parse_object
from rembric_client.server import PATIENCE, Connection

ENOUGH_SECONDS = 10


def renewed(connection: Connection, seconds: float) -> Json:
    """The connection's record, with a token that has not expired."""
    if seconds >= ENOUGH_SECONDS:
        return renew(connection.name)
    # A refresh token works once. A hook may be killed between spending it and storing the next.
    deadline = time.monotonic() + seconds
    if _has_expired(_stored(connection.name)):
        processes.in_background("renew", connection.name)
    while _has_expired(record := _stored(connection.name)):
        if time.monotonic() > deadline:
            raise Trouble("The sign-in was not renewed in time.", "not_responding", code="timeout")
        time.sleep(0.02)
    return record


def renew(host: str) -> Json:
    with files.Lock("renewal", PATIENCE) as held:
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


def request_token(record: Json, form: dict[str, str]) -> Json:
    """The fields that a connection's record gains from the token endpoint."""
    reply = post_form(record, record["tokenPath"], form)
    if "access_token" not in reply:
        raise Trouble("The server gave no token.", "not_responding")
    lifetime = as_integer(reply.get("expires_in")) or 3600
    return {
        "token": reply["access_token"],
        "refreshToken": reply.get("refresh_token") or record.get("refreshToken", ""),
        "expiresAt": time.time() + lifetime * 0.9,
    }


def post_form(record: Json, path: str, form: dict[str, str]) -> Json:
    anonymous = Connection("", {"url": record["url"], "caFile": record.get("caFile")})
    body = urlencode({**form, "client_id": record["clientId"]}).encode()
    kind = {"Content-Type": "application/x-www-form-urlencoded"}
    response = anonymous.send("POST", path, body, kind)
    if response.status == 400:
        raise Trouble("The sign-in has ended.", "auth_failed")
    anonymous.check(response)
    return parse_object(response.body)


def _stored(host: str) -> Json:
    return dict(config.of_host(config.load(), host).get("connection", {}))


def _has_expired(record: Json) -> bool:
    return bool(record.get("expiresAt", float("inf")) < time.time())
