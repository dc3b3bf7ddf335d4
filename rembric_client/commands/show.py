from __future__ import annotations

import argparse

from rembric_client.commands import history
from rembric_client.console import listings, requests, shared
from rembric_client.payloads import Json
from rembric_client.setup.terminal import printable
from rembric_client.text import one_line


def add_arguments(parser: argparse.ArgumentParser) -> None:
    meaning = "of a memory, a session or an entry of history; its start is enough"
    parser.add_argument("id", nargs="+", help=meaning)
    parser.add_argument("--json", action="store_true", help="print one JSON object for each")
    listings.add_project_options(parser, "all")


def run(options: argparse.Namespace) -> None:
    connection = shared.connection()
    projects, kinds = listings.projects_of(options, connection), ("memory", "session", "history")
    for number, typed in enumerate(options.id):
        found = requests.ask(connection, "row", id=typed, kinds=kinds, projects=projects)
        row = found["row"]
        if number and not options.json:
            print()
        if found["kind"] == "history":
            history.print_entry(connection, row["project"], row["id"], options.json)
        elif options.json:
            listings.print_json([row])
        elif found["kind"] == "memory":
            _print_memory(row)
        else:
            _print_session(row)


def _print_memory(memory: Json) -> None:
    state = [memory["status"], *["pinned"] * memory["pinned"]]
    facts = {
        "Type": memory["type"],
        "State": ", ".join(state + ["needs review"] * memory["needsReview"]),
        "Dates from": memory["occurredAt"] and listings.day(memory["occurredAt"]),
        "Refuted": memory["refutedAt"] and listings.day(memory["refutedAt"]),
        "Confirmations": memory["confirmations"],
        "Tags": ", ".join(memory["tags"]),
        "Topic": memory["topicKey"],
        "Holds": memory["reach"],
        "From": memory["source"],
        "Session": memory["sessionId"],
        "Replaces": " ".join(memory["replaces"]),
        "Replaced by": " ".join(memory["replacedBy"]),
    }
    _print(memory, "Memory", facts, memory["content"])


def _print_session(session: Json) -> None:
    state = f"{session['status']}, last used {listings.minute(session['lastActivityAt'])}"
    facts = {"State": state, "Branch": session["branch"]}
    _print(session, "Session", facts, session["summary"] or "It has no summary.")
    if session["memories"]:
        print("\nIts memories:")
        listings.print_rows(session["memories"], listings.memory_cells)


def _print(row: Json, kind: str, more: Json, text: str) -> None:
    facts = {
        kind: row["id"],
        "Title": row["title"],
        "Project": listings.places([row["project"]]),
        "Date": listings.minute(row["createdAt"]),
        "Author": row["author"] + (f", with {row['agent']}" if row["agent"] else ""),
        **more,
    }
    for name, value in facts.items():
        if value:
            print(f"{name:<14}{one_line(printable(value))}")
    print(f"\n{listings.indented(text)}")
