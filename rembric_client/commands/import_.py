from __future__ import annotations

import argparse
import gzip
import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from rembric_client import files, limits
from rembric_client.console import shared
from rembric_client.errors import Trouble
from rembric_client.notes import bundles, imports, places
from rembric_client.payloads import Json
from rembric_client.setup import terminal
from rembric_client.text import repair


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("path", metavar="PATH", help="a file or a folder")
    imports.add_options(parser)


def run(options: argparse.Namespace) -> int:
    path = Path(options.path).expanduser().resolve()
    if not (path.is_file() or path.is_dir()):
        raise Trouble(f"There is no file or folder {path}.")
    connection = shared.connection()
    project = shared.project_of(options, connection)
    data, asked = _upload(path, options.encoding)
    asked |= {
        name: getattr(options, name) for name in ("map", "type", "sync", "hold", "dates", "column")
    }
    asked |= {"whole": options.project is not None}
    asks = terminal.is_interactive() and not (options.yes or options.dry_run)
    report = imports.send(connection, project, data, asked | {"dryRun": asks or options.dry_run})
    _preview(report)
    if asks:
        print(report["summary"])
        if not terminal.confirm("Import?"):
            raise Trouble("Nothing was imported.", fix="--project and --map choose the projects.")
        report = imports.send(connection, project, data, asked)
    print("", *imports.report_lines(report), sep="\n")
    if report["entry"]:
        print("An administrator can take it back, under Imports in admin.")
    return imports.SOME_REFUSED if report["refused"] else 0


def _upload(path: Path, encoding: str) -> tuple[bytes, Json]:
    """The compressed body, and what the server needs to know of it."""
    path = next((path / name for name in imports.DATABASE_NAMES if (path / name).is_file()), path)
    about = {"name": repair(path.name), "source": places.Tree(path).source_of(path)}
    if chunks := sorted(path.glob("chunks/*.jsonl.gz")):  # engram's sync folder
        return b"".join(chunk.read_bytes() for chunk in chunks), about
    if path.is_dir() or places.is_note(path.name):
        return gzip.compress(bundles.of_path(path, encoding)), about
    if path.stat().st_size > limits.UPLOAD_BYTES:
        fix = "Import it on the server's machine."
        raise Trouble(f"{path} is larger than {limits.UPLOAD_BYTES:,} bytes.", fix=fix)
    data = path.read_bytes()
    if data.startswith(b"SQLite format 3\0") and os.path.exists(f"{path}-wal"):
        data = _snapshot(path)
    return data, about | {"encoding": encoding}


def _snapshot(path: Path) -> bytes:
    """Its program is running, and the latest writes are not in the file yet."""
    os.makedirs(files.home(), 0o700, exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(dir=files.home()) as folder:
            copy = Path(folder, "copy")
            live = sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)
            with closing(live), closing(sqlite3.connect(copy)) as still:
                live.backup(still)
            return copy.read_bytes()
    except sqlite3.Error as error:
        raise Trouble(f"The database cannot be read: {error}.") from None


def _preview(report: Json) -> None:
    rows = [imports.HEADINGS, *report["projects"]]
    widths = [max(map(len, column)) for column in zip(*rows)]
    print(f"Format: {report['format']}")
    for row in rows:
        print(terminal.printable("  ".join(map(str.ljust, row, widths)).rstrip()))
