"""Shares the memory files that hosts write for themselves. It only ever reads them."""

from __future__ import annotations

import gzip
import hashlib
import os

from rembric_client import config, files, hosts
from rembric_client.notes import bundles, imports
from rembric_client.notes.bundles import Found, Read, Store
from rembric_client.payloads import Json, as_text
from rembric_client.projects import Place
from rembric_client.server import Connection


def count(host: str, place: Place) -> int:
    return sum(1 for store in hosts.memories(host).find(place) for _ in store.read())


def share(
    host: str,
    place: Place,
    connection: Connection,
    project: str,
    *,
    dry_run: bool = False,
    if_changed: bool = False,
) -> Json | None:
    """The server's report, or None if there is nothing to tell it."""
    loader = f"{host}@{_machine()}"
    covers, found = [], list[Found]()
    for store in hosts.memories(host).find(place):
        # By its folder, so that a shell with other settings does not take it for deleted.
        covers.append(f"{loader}:{files.key_for(store.folder, store.scope)[:8]}/")
        found += (_named(each, covers[-1], host, loader, store) for each in store.read())
    bundle = bundles.pack(covers, found)
    memo = files.home("shared", files.key_for(connection.url, project, host, place.main))
    sent, digest = files.read_record(memo).get("digest"), hashlib.sha256(bundle).hexdigest()
    if not (found or sent) or (if_changed and sent == digest):
        return None
    options = {"name": f"{host} memories", "sync": True, "dryRun": dry_run}
    report = imports.send(connection, project, gzip.compress(bundle), options)
    if not dry_run:
        files.write_record(memo, {"digest": digest})
    return report


def _named(found: Found, prefix: str, host: str, loader: str, store: Store) -> Found:
    if not isinstance(found, Read):
        return found._replace(source=prefix + found.name)
    file = found.file
    file.source, file.agent = prefix + file.name, host
    file.loaded_by = [loader] if store.is_loaded else []
    return found


def _machine() -> str:
    """Recall sends it too, so the server can tell which host has a memory's file at hand."""
    if not (name := as_text(config.load().get("machine"))):
        with config.Editing() as stored:
            name = stored.setdefault("machine", os.urandom(6).hex())
    return name
