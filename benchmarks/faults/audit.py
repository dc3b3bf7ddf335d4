"""Holds the ledger against the database, and the database against the running server's index."""

from collections import Counter
from typing import Any

from benchmarks.faults.agents import PROJECTS, Ledger, search_ids
from benchmarks.harness.client import Client
from benchmarks.harness.report import Table
from tests.rembric.server.calls import query

MEMORIES = """
    SELECT memory.id, title, status, slug, topic_key FROM memories_memory AS memory
    JOIN memories_project AS project ON project.id = project_id
"""
WITHOUT_VECTOR = """
    SELECT id FROM memories_memory LEFT JOIN memories_indexentry ON memory_id = id
    WHERE vector IS NULL
"""
HISTORY_BACKLOG = """
    SELECT 1 FROM sessions_app_turn WHERE NOT is_indexed
    UNION SELECT 1 FROM sessions_app_passage WHERE model = ''
"""
MAKE_A_SWEEP_DUE = """
    UPDATE memories_sweepstate SET due_at = '2020-01-01 00:00:00' WHERE name = 'stale_sessions'
"""
UNSWEPT = "SELECT name FROM memories_sweepstate WHERE due_at < '2021-01-01 00:00:00'"
HALF_JUDGED = """
    SELECT target_id FROM memories_relation JOIN memories_memory AS target ON target.id = target_id
    WHERE verb = 'supersedes' AND target.status = 'active'
"""


def check_writes(table: Table, server: Any, ledger: Ledger, imported: list[str]) -> None:
    rows = query(server, MEMORIES)
    words = {id: title for id, title, *_ in rows}
    verdicts = dict(query(server, "SELECT id, verb FROM memories_relation"))
    events = [key for (key,) in query(server, "SELECT key FROM sessions_app_event")]
    topics = [(slug, key) for _, _, status, slug, key in rows if key and status == "active"]
    lost = [
        *(ledger.memories.items() - words.items()),
        *(ledger.verdicts.items() - verdicts.items()),
        *(set(ledger.events) - set(events)),
        *(set(imported) - set(words.values())),
    ]

    table.add("Memories acknowledged", len(ledger.memories), at_least=1)
    table.add("Verdicts acknowledged", len(ledger.verdicts), at_least=1)
    table.add("Events acknowledged", len(ledger.events), at_least=1)
    table.add("Memories imported", len(imported))
    none_of(table, "Acknowledged writes lost", lost)
    none_of(table, "Writes doubled", _repeated([*words.values(), *events]))
    none_of(table, "Verdicts half applied", query(server, HALF_JUDGED))
    none_of(table, "Topic keys with two active memories", _repeated(topics))
    if not server.database:
        none_of(table, "Faults in the database file", faults_in_file(server))


def faults_in_file(server: Any) -> list[Any]:
    checks = query(server, "PRAGMA integrity_check") + query(server, "PRAGMA foreign_key_check")
    return [row for row in checks if row != ("ok",)]


def check_index(table: Table, server: Any, token: str) -> None:
    """A search for its own word finds each memory if it is active, and otherwise does not."""
    clients = {slug: Client(server.port, slug, token) for slug in PROJECTS}
    rows = query(server, MEMORIES)
    wrong = [
        id
        for id, word, status, slug, _ in rows
        if (id in search_ids(clients[slug], word)) != (status == "active")
    ]
    none_of(table, f"Of {len(rows):,} memories, those that the index has wrong", wrong)
    none_of(table, "Memories left without a vector", query(server, WITHOUT_VECTOR))


def check_history(table: Table, server: Any, token: str, ledger: Ledger) -> None:
    """A search for its own word finds each exchange once, with its prompt and its reply."""
    clients = {slug: Client(server.port, slug, token) for slug in PROJECTS}
    wrong = []
    for word, slug in ledger.exchanges.items():
        results = clients[slug].call("memory.search_history", query=word, limit=3)["results"]
        said = [(row.get("prompt"), row.get("reply")) for row in results if word in str(row)]
        if said != [(f"Look into {word}", f"Done with {word}.")]:
            wrong.append((word, said))
    table.add("Exchanges acknowledged", len(ledger.exchanges), at_least=1)
    none_of(table, "Exchanges that history does not find exactly once", wrong)
    none_of(table, "History left unindexed or without a vector", query(server, HISTORY_BACKLOG))


def none_of(table: Table, measure: str, found: list[Any]) -> None:
    table.add(measure, len(found), at_most=0, note=f"such as {found[0]}" if found else "")


def _repeated(values: list[Any]) -> list[Any]:
    return [value for value, times in Counter(values).items() if times > 1]
