from __future__ import annotations

import argparse
import sys

from rembric_client.console import editor, listings, requests, shared
from rembric_client.errors import Trouble
from rembric_client.payloads import Json
from rembric_client.redaction import redact
from rembric_client.server import Connection
from rembric_client.setup import terminal
from rembric_client.text import one_line

# Each one's key, and what is said once it is made.
DECISIONS = {
    "approve": ("y", "Approved"),
    "reject": ("x", "Rejected"),
    "confirm": ("y", "Confirmed"),
    "archive": ("x", "Archived"),
    "edit": ("e", "Saved in your words"),
    "first": ("1", "Kept the first"),
    "second": ("2", "Kept the second"),
    "both": ("b", "Kept both"),
    "unrelated": ("n", "Marked as no conflict"),
}
_SHOWN_ELSEWHERE = ("agent", "ids", "source", "target", "revises", "replaces")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add, actions = parser.add_argument, ("list", "show", *DECISIONS, "undo")
    add("action", nargs="?", choices=actions, help="(default: go through the items one by one)")
    add("id", nargs="*", help="the items to show or decide on; the start of an id is enough")
    add("--reason", help="why; it is kept with your name")
    listings.add_options(parser, limit=50, default="all")
    requests.add_password_option(parser)
    parser.set_defaults(intermixed=True)


def run(options: argparse.Namespace) -> None:
    if bool(options.id) == (options.action in (None, "list")):
        raise Trouble(f"`rembric inbox {options.action}` takes {'no' if options.id else 'an'} id.")
    inbox = _Inbox(shared.connection(), options)
    for typed in options.id:
        if options.action == "undo":
            inbox.undo(typed)
            continue
        [item] = inbox.ask("inbox", id=typed)["rows"]
        if not options.json:
            _print_item(item)
        if options.action != "show":
            inbox.decide(item, options.action)
        elif options.json:
            listings.print_json([item])
    if options.id:
        return
    items, more = listings.fetch(inbox.connection, "inbox", options.limit, **inbox.given)
    if options.json:
        listings.print_json(items)
    elif not items:
        print("Nothing needs you.")
    elif options.action or not (_can_ask(options) and items[0]["decisions"]):
        listings.print_rows(items, lambda item: (item["label"], item["title"]))
    else:
        inbox.go_through(items)
    listings.say_if_more(more)


class _Inbox:
    def __init__(self, connection: Connection, options: argparse.Namespace) -> None:
        self.connection, self.options = connection, options
        projects = listings.projects_of(options, connection)
        self.given: Json = {
            "projects": projects,
            "password": requests.password(connection, options),
        }

    def ask(self, route: str, **body: object) -> Json:
        fields: Json = {**self.given, **body}
        return requests.ask(self.connection, route, **fields)

    def decide(self, item: Json, decision: str) -> str:
        """The id of the journal's entry, or "" if an edit changed nothing."""
        reason = self.options.reason and redact(self.options.reason)
        made = {"id": item["id"], "seen": item["seen"], "decision": decision, "reason": reason}
        if decision == "edit" and decision in item["decisions"]:
            with editor.changes_to(item.get("wording") or item["memories"][0]) as wording:
                if not wording:
                    print("Nothing was changed.")
                    return ""
                entry = self.ask("decision", wording=wording, **made)["entry"]
        else:
            entry = self.ask("decision", **made)["entry"]
        if self.options.json:
            listings.print_json([{"id": item["id"], "decision": decision, "entry": entry}])
        else:
            print(f"{DECISIONS[decision][1]}. `rembric inbox undo {entry}` takes it back.")
        return str(entry)

    def undo(self, entry: str) -> None:
        print(terminal.printable(self.ask("undo", id=entry)["outcome"]))

    def go_through(self, items: list[Json]) -> None:
        at, made = 0, list[tuple[int, str]]()
        while at < len(items):
            item = items[at]
            print(f"\n{at + 1} of {len(items)}")
            _print_item(item)
            keys = {DECISIONS[decision][0]: decision for decision in item["decisions"]}
            keys |= {"s": "skip", **({"u": "undo"} if made else {}), "q": "quit"}
            choice = _choose(keys)
            if choice == "quit":
                return
            try:
                if choice == "skip":
                    at += 1
                elif choice == "undo":
                    self.undo(made[-1][1])
                    at = made.pop()[0]
                    self._refresh(items, at)
                elif entry := self.decide(item, choice):
                    made.append((at, entry))
                    at += 1
            except Trouble as trouble:
                if trouble.is_outage:
                    raise
                print(terminal.printable(trouble), file=sys.stderr)
                at += not self._refresh(items, at)

    def _refresh(self, items: list[Json], at: int) -> bool:
        """False if the item no longer waits, as when another decision has settled it."""
        try:
            [items[at]] = self.ask("inbox", id=items[at]["id"])["rows"]
        except Trouble as trouble:
            if trouble.code != "not_found":
                raise
            return False
        return True


def _can_ask(options: argparse.Namespace) -> bool:
    return terminal.is_interactive() and sys.stdout.isatty() and not options.password_stdin


def _choose(keys: dict[str, str]) -> str:
    while True:
        answer = terminal.ask(", ".join(f"{key} {name}" for key, name in keys.items())).lower()
        if (choice := keys.get(answer, answer)) in keys.values():
            return choice


def _print_item(item: Json) -> None:
    listings.print_rows([item], lambda _: (item["project"], item["label"], item["question"]))
    wording = item.get("wording", {})
    lines = [
        f"{name.replace('_', ' ')}: {', '.join(map(str, value)) if type(value) is list else value}"
        for name, value in item.get("details", {}).items()
        if value and name not in _SHOWN_ELSEWHERE
    ]
    lines += dict.fromkeys(wording.get(name) for name in ("title", "content"))
    for line in filter(None, [item.get("reason"), *lines]):
        print(listings.indented(line))
    if wording and item["memories"]:
        print("It would replace:" if "replaces" in item["details"] else "It is about:")
    for number, memory in enumerate(item["memories"], 1):
        when = listings.day(memory["createdAt"])
        heading = f"{number}. {memory['title']} ({when}, {memory['author']})"
        print(f"  {one_line(terminal.printable(heading))}")
        if text := listings.memory_text(memory):
            print(listings.indented(text))
