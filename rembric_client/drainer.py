"""Sends the spool. An event's file goes only once the server has answered for that event."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from itertools import groupby
from typing import TypeVar

from rembric_client import config, files, limits, log, projects, server, spool
from rembric_client.errors import Trouble
from rembric_client.payloads import Json, as_list, as_object, as_text, encode
from rembric_client.server import Connection

# Refusals of a whole request that one event in it can cause.
_BAD_BODY = (400, 413, 422)

Item = TypeVar("Item")


def drain(patience: float = 0, seconds: float = server.PATIENCE) -> list[Trouble]:
    """Sends all that it can, and returns why any is left. It yields to a running drainer."""
    while True:
        with files.Lock("drain", patience) as held:
            if not held:
                return []
            paths = spool.waiting()
            troubles = _send_all(paths, seconds)
            _report(troubles)
        # A drainer that was woken meanwhile has left its events to this one.
        if any(t.code == "timeout" for t in troubles) or set(spool.waiting()) <= set(paths):
            return troubles


def deliver(
    connection: Connection, project: str, events: list[Json], seconds: float = server.PATIENCE
) -> list[Json]:
    """Sends one batch, and returns the result of each event."""
    body = {"events": events, "sentAt": int(time.time() * 1000)}
    reply = connection.post(server.hook_path(project, "events"), body, seconds)
    results = [as_object(result) for result in as_list(reply.get("results"))]
    known = ("stored", "duplicate", "dropped", "rejected")
    if len(results) != len(events) or any(r.get("status") not in known for r in results):
        raise Trouble(f"{connection.url} did not account for every event.", "not_responding")
    spool.remember_policy(connection.url, project, reply)
    return results


def in_batches(events: Iterator[Json]) -> Iterator[list[Json]]:
    return _batched((event, len(encode(event))) for event in events)


def resend(connection: Connection) -> None:
    """Queues again what was set aside, and readdresses what waits for a server that is gone."""
    stored = config.load()
    with files.Lock("drain", server.PATIENCE):
        for path in (*spool.waiting(), *spool.set_aside()):
            record = files.read_record(path)
            if not _is_whole(record):
                continue
            if not (found := _connection_for(record["to"], stored)):
                own = server.for_host(stored, as_text(record["event"].get("agent")))
                target = own if own.url == connection.url else connection
                record["to"] |= {"connection": target.name, "url": target.url}
            if not found or "refusal" in record:
                spool.add(record["to"], record["event"], durable=True, despite_cap=True)
                files.remove(path)


def _send_all(paths: list[str], seconds: float) -> list[Trouble]:
    stored, troubles = config.load(), []
    for _, group in groupby(paths, key=lambda path: os.path.basename(path).partition("-")[0]):
        try:
            for batch in _batched(_records(list(group))):
                _send(dict(batch), stored, seconds)
        except Trouble as trouble:
            log.note(f"drain: {trouble.state}: {trouble.cause}")
            troubles.append(trouble)
    return troubles


def _records(paths: list[str]) -> Iterator[tuple[tuple[str, Json], int]]:
    for path in paths:
        record = files.read_record(path)
        if record.get("format", files.FORMAT) != files.FORMAT:
            continue  # A later client wrote it, and will send it.
        if _is_whole(record):
            yield (path, record), os.path.getsize(path)
        else:
            os.makedirs(files.home("rejected"), 0o700, exist_ok=True)
            os.replace(path, files.home("rejected", os.path.basename(path)))


def _batched(weighed: Iterator[tuple[Item, int]]) -> Iterator[list[Item]]:
    batch: list[Item] = []
    size = 0
    for item, weight in weighed:
        if batch and (len(batch) == limits.BATCH_EVENTS or size + weight > limits.BATCH_BYTES):
            yield batch
            batch, size = [], 0
        batch.append(item)
        size += weight
    if batch:
        yield batch


def _send(batch: dict[str, Json], stored: Json, seconds: float) -> None:
    to = next(iter(batch.values()))["to"]
    if not (connection := _connection_for(to, stored)):
        raise Trouble(
            f"Events wait for {to.get('url')}, which is no longer connected.",
            "spool_stuck",
            fix="`rembric doctor --resend` sends them to the server that is.",
        )
    if not (project := to.get("project") or _late_project(to, stored, connection, seconds)):
        for path, record in batch.items():
            if record["event"]["kind"] == "remember":
                _set_aside(path, record, {"message": f"{to.get('directory')} has no project."})
            files.remove(path)
        return
    try:
        results = deliver(connection, project, [r["event"] for r in batch.values()], seconds)
    except Trouble as trouble:
        if trouble.status not in _BAD_BODY or not (trouble.code or trouble.status == 413):
            raise
        if len(batch) > 1:
            items = list(batch.items())
            _send(dict(items[: len(items) // 2]), stored, seconds)
            _send(dict(items[len(items) // 2 :]), stored, seconds)
            return
        results = [{"status": "rejected", "code": trouble.code, "message": trouble.cause}]
    for (path, record), result in zip(batch.items(), results):
        if result["status"] == "rejected":
            _set_aside(path, record, result)
        files.remove(path)


def _set_aside(path: str, record: Json, refusal: Json) -> None:
    log.note(
        f"drain: a {record['event']['kind']} was set aside: {refusal.get('code', 'no_project')}"
    )
    aside = files.home("rejected", os.path.basename(path))
    files.write_record(aside, {**record, "refusal": refusal}, durable=True)


def _late_project(to: Json, stored: Json, connection: Connection, seconds: float) -> str:
    """The project of events from an outage, or "" if their folder turns out to have none."""
    directory = as_text(to.get("directory"))
    if not os.path.isdir(directory):
        raise Trouble(
            f"Events from an outage wait for {directory}, to learn their project.",
            "spool_stuck",
            fix="Put the checkout back there, or run `rembric doctor --discard`.",
        )
    try:
        return projects.resolve(
            projects.Place(directory, to.get("chosen", "")), stored, connection, seconds
        )
    except Trouble as trouble:
        if trouble.state != "no_project":
            raise
        log.note(f"drain: discarding events from an outage: {trouble.cause}")
        return ""


def _connection_for(to: Json, stored: Json) -> Connection | None:
    """Events go only to the server that they were captured for, with their own token if any."""
    known = (*server.stored_connections(stored), server.from_environment())
    matching = [each for each in known if each and each.url == to.get("url")]
    return min(matching, key=lambda each: each.name != to.get("connection"), default=None)


def _is_whole(record: Json) -> bool:
    return bool(as_object(record.get("to")) and as_object(record.get("event")).get("kind"))


def _report(troubles: list[Trouble]) -> None:
    # Hooks notice an outage for themselves, and one that has passed is no news.
    if lasting := [trouble for trouble in troubles if not trouble.is_outage]:
        record = {"cause": lasting[0].cause, "at": time.time()}
        files.write_record(spool.report_path(), record)
    else:
        files.remove(spool.report_path())
    if sum(map(os.path.getsize, spool.waiting())) >= limits.SPOOL_BYTES:
        files.write(spool.full_marker(), b"")
    else:
        files.remove(spool.full_marker())
