"""Prints rows: as a table for people, or as one JSON object a line."""

from __future__ import annotations

import argparse
import shutil
import sys
import textwrap
from collections.abc import Callable, Sequence
from datetime import datetime

from rembric_client import server
from rembric_client.console import requests, shared
from rembric_client.notes.imports import TYPES
from rembric_client.payloads import Json, encode
from rembric_client.setup.terminal import printable
from rembric_client.text import one_line, snippet

_PAGE = 200


def add_options(parser: argparse.ArgumentParser, *, limit: int, default: str = "") -> None:
    add = parser.add_argument
    add("--limit", type=_count, default=limit, metavar="N", help=f"how many (default: {limit})")
    add("--json", action="store_true", help="print one JSON object for each")
    add_project_options(parser, default)


def add_project_options(parser: argparse.ArgumentParser, default: str = "") -> None:
    add, otherwise = parser.add_argument, default or "this folder's"
    meaning = f"may be repeated (default: {otherwise})"
    add("--project", action="append", default=[], metavar="SLUG", help=meaning)
    add("--everywhere", action="store_true", help="your private project")
    if not default:
        add("--all-projects", action="store_true", help="every project that you can read")


def add_filters(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--type", choices=TYPES, help="only memories of this type")
    add("--tag", help="only those with this tag")
    add("--status", choices=("active", "superseded", "archived"), help="(default: active)")


def projects_of(options: argparse.Namespace, connection: server.Connection) -> list[str]:
    """Empty stands for all."""
    if getattr(options, "all_projects", False):
        return []
    named = [*options.project, *([server.PRIVATE_PROJECT] if options.everywhere else [])]
    if named or not hasattr(options, "all_projects"):
        return list(dict.fromkeys(named))
    return [shared.project_of(argparse.Namespace(project=None), connection)]


def fetch(
    connection: server.Connection, route: str, limit: int, **body: object
) -> tuple[list[Json], bool]:
    """The rows, and whether there are more."""
    rows: list[Json] = []
    while True:
        page = {"limit": min(_PAGE, limit - len(rows)), "offset": len(rows), **body}
        reply = requests.ask(connection, route, server.PATIENCE, **page)
        rows += reply["rows"]
        if not (reply["more"] and reply["rows"]) or len(rows) >= limit:
            return rows, reply["more"]


def print_json(rows: Sequence[Json]) -> None:
    """In UTF-8, whatever the terminal's encoding is."""
    sys.stdout.flush()
    sys.stdout.buffer.writelines(encode(row) + b"\n" for row in rows)
    sys.stdout.buffer.flush()


def print_rows(
    rows: Sequence[Json],
    cells: Callable[[Json], Sequence[object]],
    below: Callable[[Json], str] = lambda row: "",
    asked: Sequence[str] = (),
) -> None:
    """Each starts with its id, date and author. At a terminal, the last cell is cut to fit."""
    has_several = len({*asked[:1], *(row["project"] for row in rows)}) > 1
    lines = []
    for row in rows:
        start = [row["id"], day(row["createdAt"]), row["author"], *[row["project"]] * has_several]
        lines.append([one_line(printable(cell or "-")) for cell in (*start, *cells(row))])
    widths = [max(map(len, column)) for column in zip(*lines)]
    room = shutil.get_terminal_size().columns - sum(widths[:-1]) - 2 * len(widths[:-1])
    for row, line in zip(rows, lines):
        if sys.stdout.isatty() and room >= 40:
            line[-1] = snippet(line[-1], room)
        print("  ".join(map(str.ljust, line, widths)).rstrip())
        if text := below(row):
            print(indented(text))


def memory_cells(memory: Json) -> list[str]:
    marks = [memory["status"]] if memory["status"] != "active" else []
    marks += ["pinned"] * memory["pinned"] + ["needs review"] * memory["needsReview"]
    return [memory["type"], "".join(f"[{mark}] " for mark in marks) + memory["title"]]


def memory_text(memory: Json) -> str:
    return "" if memory["content"] == memory["title"] else str(memory["content"])


def say_if_more(more: bool) -> None:
    if more:
        print("There are more. --limit shows them.", file=sys.stderr)


def places(projects: Sequence[str]) -> str:
    names = ("your private project" if p == server.PRIVATE_PROJECT else p for p in projects)
    return ", ".join(names) or "your projects"


def indented(text: str) -> str:
    return textwrap.indent(printable(text), "    ", lambda line: True)


def day(moment: str) -> str:
    return minute(moment)[:10]


def minute(moment: str) -> str:
    """In local time."""
    return f"{datetime.fromisoformat(moment.replace('Z', '+00:00')).astimezone():%Y-%m-%d %H:%M}"


def _count(text: str) -> int:
    if not (text.isdecimal() and len(text) < 7 and int(text)):
        raise argparse.ArgumentTypeError(f"{text!r} is not from 1 to 999999")
    return int(text)
