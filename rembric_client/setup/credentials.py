"""Finds the server, and gets a host a token that works there."""

from __future__ import annotations

import contextlib
import os
import platform
import re
import subprocess

from rembric_client import config, files, local_server, server
from rembric_client.errors import Trouble
from rembric_client.payloads import Json
from rembric_client.server import Connection
from rembric_client.setup import command, signin, terminal
from rembric_client.transport import Address


def known_url(host: str) -> str:
    """That of the host's own server, another host's, or the local one. "" if there is none."""
    # A local server's own note is fresher than ours: it may have moved to another port.
    urls = (
        local_server.url() if each.get("tokenName") else each.get("url") for each in _records(host)
    )
    return next(filter(None, urls), local_server.url())


def locate(host: str, given: str, ca_file: str) -> Json:
    """A connection's record, without a token, for a server that has answered."""
    known = _records(host)
    url = given or os.environ.get("REMBRIC_SERVER_URL") or known_url(host)
    if not url and terminal.is_interactive():
        url = terminal.ask("The server's address")
    if not url:
        fix = "Start one with `rembric serve`, or name one with --server URL."
        raise Trouble("There is no server to connect to.", "not_configured", fix=fix)
    record = {"url": server.base_url(url)}
    if Address(record["url"]).credentials:
        raise Trouble("The address holds a password.", fix="Give it without; tokens are asked for.")
    authorities = (each.get("caFile") for each in known if each.get("url") == record["url"])
    ca_file = ca_file or os.environ.get("REMBRIC_CA_FILE") or next(filter(None, authorities), "")
    if ca_file:
        record["caFile"] = os.path.abspath(os.path.expanduser(ca_file))
        if not os.path.isfile(record["caFile"]):
            raise Trouble(f"There is no file {record['caFile']}.")
    Connection(host, record).send("GET", "/client/install.py", seconds=10)
    return record


def obtain(host: str, located: Json, *, browser: bool = True) -> Json:
    """The record with a token that the server has accepted."""
    if token := os.environ.get("REMBRIC_API_TOKEN", "").strip():
        return _checked(host, {**located, "token": token})
    earlier = config.of_host(config.load(), host).get("connection", {})
    if earlier.get("url") == located["url"] or (earlier.get("tokenName") and _is_local(located)):
        try:
            return _checked(host, {**earlier, **located})
        except Trouble as trouble:
            if trouble.state != "auth_failed":
                raise
    if _is_local(located):
        return _checked(host, {**located, **_mint(host)})
    if browser and (endpoints := signin.discover(Connection(host, located))):
        return _checked(host, signin.sign_in(host, located, endpoints))
    for other in server.stored_connections(config.load()):
        is_pasted = not {"tokenName", "clientId"} & set(other.record)
        if is_pasted and other.url == located["url"]:
            with contextlib.suppress(Trouble):
                return _checked(host, {**located, "token": other.record["token"]})
    if not terminal.is_interactive():
        fix = "Set REMBRIC_API_TOKEN, or run this in a terminal."
        raise Trouble(f"{located['url']} needs a token.", "not_configured", fix=fix)
    print(f"Create a token at {located['url']}/dashboard/tokens, and paste it here.")
    return _checked(host, {**located, "token": terminal.ask("Token", secret=True)})


def give_up(record: Json) -> None:
    """Revokes a token that `connect` got by itself. One that the user gave may be in other use."""
    if record.get("tokenName") and _is_local(record):
        _run_server("token", "revoke", record["tokenName"])
    elif record.get("revokePath"):
        signin.sign_out(record)


def _records(host: str) -> list[Json]:
    stored = config.load()
    own = config.of_host(stored, host).get("connection", {})
    return [own, *(each.record for each in reversed(server.stored_connections(stored)))]


def _is_local(record: Json) -> bool:
    url = record["url"].replace("://localhost", "://127.0.0.1")
    return url == local_server.url().replace("://localhost", "://127.0.0.1") and bool(
        command.server_command()
    )


def _mint(host: str) -> Json:
    machine = re.sub(r"[^\w-]", "", platform.node().partition(".")[0])[:30] or "local"
    name = f"{host}-{machine}-{os.urandom(2).hex()}"
    return {"token": _run_server("token", "create", name), "tokenName": name}


def _run_server(*arguments: str) -> str:
    done = subprocess.run(
        [*command.server_command(), *arguments],
        env=os.environ | local_server.agreed_settings(),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2].removeprefix("rembric: ")
        raise Trouble(f"`rembric {' '.join(arguments[:2])}` failed: {cause}")
    return done.stdout.strip()


def _checked(host: str, record: Json) -> Json:
    admin_token = (
        files.read(str(local_server.data_folder() / "admin-token")).decode(errors="replace").strip()
    )
    if record["token"] in filter(None, (admin_token, os.environ.get("REMBRIC_ADMIN_TOKEN"))):
        raise Trouble(
            "That is the admin token, which no agent should hold.",
            fix="Unset REMBRIC_API_TOKEN, or make another with `rembric token create`.",
        )
    connection = Connection(host, record)
    try:
        connection.get("/healthz")
    except Trouble as trouble:
        if trouble.state != "auth_failed":
            raise
        fix = "Check that it is whole, is this server's, and has not been revoked."
        raise Trouble(trouble.cause, trouble.state, fix=fix) from None
    return connection.record
