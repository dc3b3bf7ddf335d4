"""Each other tool's format, from a small file."""

import gzip
import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest

from memories.errors import InvalidInput
from memories.models import Memory, Proposal
from rembric.transfer.readers.files import TextFile
from sessions_app.models import Session
from tests.rembric.transfer import samples


def contents(**filters):
    return sorted(Memory.objects.filter(**filters).values_list("content", flat=True))


@pytest.mark.parametrize("form", ["database", "export", "sync folder"])
def test_engram(transfer, form):
    tables = samples.engram()
    if form == "database":
        path = samples.database(transfer.folder / "engram.db", tables).parent
    else:
        tables["prompts"] = tables.pop("user_prompts")
        if form == "export":
            path = transfer.file("engram-export.json", {"version": "0.1.0", **tables})
        else:
            packed = gzip.compress(json.dumps(tables).encode())
            path = transfer.file("chunks/a1.jsonl.gz", packed).parents[1]
    report = transfer.take(path)

    memory = Memory.objects.get(project__slug="my-shop")
    assert (memory.type, memory.tags, memory.topic_key) == ("procedural", ["bugfix"], "bug/cart")
    assert memory.created_at == datetime(2026, 2, 28, 21, 16, 30, tzinfo=UTC)
    assert memory.session.summary == "Fixed it."
    assert contents(project__owner__username="admin") == ["Uses a dark theme."]
    assert report.totals == {"skipped": 2}
    assert not transfer.take(path).imported


def test_what_is_personal_stays_private_under_project(transfer, project):
    transfer.take(samples.database(transfer.folder / "e.db", samples.engram()), "app")
    assert contents(project=project) == ["Lock the cart row."]


@pytest.mark.parametrize("form", ["database", "export"])
def test_claude_mem(transfer, form):
    tables = samples.claude_mem()
    if form == "database":
        path = samples.database(transfer.folder / "any.name", tables)
    else:
        lists = dict(zip(("sessions", "observations", "summaries"), tables.values(), strict=True))
        path = transfer.file("out.json", {"exportedAt": "", "exportedAtEpoch": 1, **lists})
    transfer.take(path)

    assert contents(project__slug="shop") == [
        "From an old release.",
        "Rounded per line.\n\n- Half up",
    ]
    assert Memory.objects.get(title="Old body").tags == ["change", "how-it-works"]
    assert Memory.objects.count() == 2
    assert Proposal.objects.get().title == "Staff discount"
    assert Session.objects.get().summary == "## Request\nCheck tax\n\n## Learned\nPer line"
    assert not transfer.take(path).imported


@pytest.mark.parametrize("form", ["database", "export", "tool result"])
def test_open_mem(transfer, form):
    if form == "database":
        path = samples.database(transfer.folder / "memory.db", samples.open_mem())
    else:
        export = samples.open_mem_export()
        path = transfer.file(
            "a.json", export if form == "export" else {"data": {"payload": export}}
        )
    report = transfer.take(path)

    memory = Memory.objects.active().get(project__slug="shop")
    assert memory.content == "Uses Celery.\n\n- Two workers\n\nFiles modified: src/queue.py"
    assert memory.replaces.get().status == "superseded"
    assert memory.session.summary == "Moved the queue.\n\n## Key decisions\n- Celery"
    assert [note.reason for note in report.notes] == ["It says only that a tool ran."]
    assert not transfer.take(path).imported


@pytest.mark.parametrize(
    "content",
    [
        samples.GRAPH_LINES,
        samples.GRAPH_LINES.replace("\n", ""),
        samples.GRAPH_LINES.replace("\n", "\r\n\r\n").encode("utf-16"),
        f"```json\n{samples.GRAPH_LINES}\n```\n",
        samples.GRAPH,
        {"entities": samples.GRAPH[:2], "relations": samples.GRAPH[2:]},
    ],
    ids=["lines", "one line", "windows", "fenced", "list", "read_graph"],
)
def test_the_memory_servers_graph(transfer, content):
    assert not transfer.take(transfer.file("memory.json", content)).notes
    assert contents() == ["Cart depends on Redis", "Cart: Is né", "Cart: Is slow", "Redis: store"]


def test_damaged_lines_cost_only_themselves(transfer):
    first, second, third = samples.GRAPH_LINES.split("\n")
    text = f"{first[:40]}\n{second}\nnonsense\n{first[:30]}{third}\n7\n{first[:-9]}"
    report = transfer.take(transfer.file("memory.jsonl", text))
    assert contents() == ["Cart depends on Redis", "Redis: store"]
    assert [note.where for note in report.notes] == [f"line {n}" for n in (1, 3, 4, 5, 6)]
    assert "cut off" in report.notes[-1].reason


def test_a_cut_off_export_gives_what_is_whole(transfer):
    text = json.dumps(samples.engram(), indent=1)
    report = transfer.take(transfer.file("e.json", text[: text.index("No longer")]))
    assert contents() == ["Lock the cart row."]
    assert "cut off" in report.notes[-1].reason


def test_a_comment_above_an_export_costs_only_its_line(transfer):
    report = transfer.take(transfer.file("e.json", f"// mine\n{json.dumps(samples.engram())}"))
    assert (report.imported["memory"], report.notes[-1][:2]) == (2, ("line 1", "refused"))


def test_a_lone_marker_hides_no_note(transfer):
    transfer.take(transfer.file("AGENTS.md", f"<!-- open-mem-context -->\n\n{samples.NOTES}"))
    assert {"Build", "Style"} <= set(Memory.objects.values_list("title", flat=True))


def test_markdown_is_split_at_its_headings(transfer):
    report = transfer.take(transfer.file("CLAUDE.md", samples.NOTES))
    assert dict(Memory.objects.values_list("title", "content")) == {
        "Build": "Run `make`.\n\n```sh\n# not a heading\nmake test\n```",
        "Style": "Use tabs.",
    }
    assert [note[:2] for note in report.notes] == [("line 11", "skipped")]


def test_a_long_section_is_split_and_a_private_span_is_not(transfer):
    points = [f"- Point {number} {'word ' * 40}".strip() for number in range(60)]
    text = "# Long\n" + "\n".join(points) + "\n\n<private>\n\n# Inside\nhidden\n\n</private>\n"
    transfer.take(transfer.file("long.md", text))
    assert Memory.objects.count() > 2
    assert set(points) <= set("\n".join(contents()).split("\n"))
    assert "hidden" not in "".join(contents())


def test_a_folder_of_notes(transfer):
    front = "---\nname: No mocks\ntype: feedback\ntags:\n  - tests\n  - db\n---\n"
    transfer.file("notes/digest/mocks.md", f"{front}Never mock.\n\n## Why\nIt hid a bug.")
    transfer.file("notes/daily/2026-03-04/talk.md", "We chose Redis.")
    transfer.file("notes/node_modules/x/README.md", "Not ours.")
    transfer.file("notes/latin.md", "Café au lait".encode("cp1252"))
    (transfer.folder / "notes/link.md").symlink_to(transfer.file("outside.md", "Elsewhere."))
    report = transfer.take(transfer.folder / "notes")

    daily, rule = Memory.objects.order_by("created_at")
    assert (daily.title, daily.created_at.date().isoformat()) == ("We chose Redis.", "2026-03-04")
    assert (rule.title, rule.type, rule.tags) == ("No mocks", "feedback", ["tests", "db"])
    assert rule.content.endswith("It hid a bug.")
    assert [note[:2] for note in report.notes] == [
        ("latin.md", "refused"),
        ("link.md", "skipped"),
        ("node_modules", "skipped"),
    ]


UNICODE = ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]


@pytest.mark.parametrize("named", ["", "cp1252"])
@pytest.mark.parametrize("encoding", UNICODE)
@pytest.mark.parametrize("text", ["\ufeff東京", "\ufeff🚀 Go", "# Go\n", "# a\0b\0c\0 \x1b[0m"])
def test_a_file_that_shows_its_encoding_is_read_in_it(tmp_path, text, encoding, named):
    (path := tmp_path / "note").write_bytes(text.encode(encoding))

    assert TextFile(path, named).start(100) == text.removeprefix("\ufeff")


@pytest.mark.parametrize(("text", "encoding"), [("“Café”", "cp1252"), ("Привет", "utf-16-le")])
def test_any_other_is_read_in_the_encoding_that_is_named(tmp_path, text, encoding):
    (path := tmp_path / "note").write_bytes(text.encode(encoding))

    assert TextFile(path, encoding).start(100) == text


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("text", ["Правила\nUse tabs in every file.", "“Tabs” are what we use."])
def test_utf_16_that_does_not_show_itself_is_not_read_as_other_letters(tmp_path, text, encoding):
    (path := tmp_path / "note").write_bytes(text.encode(encoding))

    with pytest.raises(InvalidInput, match="--encoding utf-16-le"):
        TextFile(path)
    assert TextFile(path, encoding).start(100) == text


SEMICOLONS = samples.CSV.replace('",', '";').replace(',"', ';"').replace(",,,", ";;;")
SEMICOLONS = SEMICOLONS.replace("\n,", "\n;").replace(
    "title,content,type,tags,created_at", " Title ;CONTENT;Type;Tags;Created At"
)


@pytest.mark.parametrize(
    "content",
    [
        samples.CSV,
        samples.CSV.encode("utf-8-sig"),
        samples.CSV.encode("utf-16-le"),
        samples.CSV.replace("\n", "\r\n"),
        f"sep=;\n{SEMICOLONS}",
        f"Content\n\n{samples.CSV},,,,\n\n",
        samples.CSV.replace("2026-01-31", "31/01/2026").replace("2026-02-01", "1/2/26"),
        samples.CSV.replace("2026-01-31", "1/31/2026 12:00 AM").replace("2026-02-01", "02/01/2026"),
        samples.CSV.replace("2026-01-31", '"January 31, 2026"').replace("2026-02-01", "01.02.2026"),
        samples.CSV.replace("2026-01-31", "46053").replace("2026-02-01", "1-Feb-26"),
    ],
    ids=range(10),
)
def test_csv_as_people_save_it(transfer, content):
    assert not transfer.take(transfer.file("notes.csv", content)).notes
    first, second = Memory.objects.order_by("created_at")
    assert (first.title, first.type, first.tags) == ("Café", "reference", ["food", "town-hall"])
    assert first.content == 'Opens at 8, closes at 5.\nNot on "holidays".'
    assert second.title == "Deploys run on Fridays."
    assert (first.created_at, second.created_at) == (
        datetime(2026, 1, 31, tzinfo=UTC),
        datetime(2026, 2, 1, tzinfo=UTC),
    )


def test_csv_rows_are_refused_by_line(transfer):
    text = f'content,date\n"Two\nlines",\n,2026-01-01\nA,soon\nB,,C\n{"x" * 100_001},\n"Cut'
    report = transfer.take(transfer.file("a.csv", text))
    assert contents() == ["Two\nlines"]
    causes = {4: "blank", 5: "not a date", 6: "more cells", 7: "limit is 100,000", 8: "cut off"}
    for note, (line, cause) in zip(report.notes, causes.items(), strict=True):
        assert (note.where, note.outcome, cause in note.reason) == (f"line {line}", "refused", True)


@pytest.mark.parametrize(
    ("name", "content", "cause", "hints"),
    [
        ("a.csv", "content,date\nA,01/02/2026\n", "01/02/2026 on line 2", {"dates": "day-first"}),
        (
            "a.csv",
            "content\nCafé.\n".encode("cp1252"),
            "Line 2 is not UTF-8",
            {"encoding": "cp1252"},
        ),
        ("a.csv", "a,b\n1,2\n", "`content` column", None),
        ("a.csv", "content,Content\n1,2\n", "two content columns", None),
        ("a.csv", "", "empty", None),
        ("a.xlsx", b"PK\3\4", "Save it as CSV", None),
        ("a.db", b"SQLite format 3\0" + b"\1" * 200, "database cannot be read", None),
        ("a.json", '{"other": 1}', "format is not one", None),
        ("a", '{"record":"header","format":"rembric-export","version":2}', "Upgrade Rembric", None),
    ],
    ids=range(9),
)
def test_a_file_that_cannot_be_read_names_the_cause(transfer, name, content, cause, hints):
    path = transfer.file(name, content)
    with pytest.raises(InvalidInput, match=cause):
        transfer.take(path)
    assert not Memory.objects.exists()
    if hints:
        assert transfer.take(path, **hints).imported == {"memory": 1}


def test_a_database_is_left_as_it_was_and_a_live_one_is_read_whole(transfer):
    path = samples.database(transfer.folder / "engram.db", samples.engram())
    before = path.read_bytes()
    transfer.take(path)
    assert (list(transfer.folder.iterdir()), path.read_bytes()) == ([path], before)

    with closing(sqlite3.connect(path, isolation_level=None)) as live:
        live.execute("UPDATE observations SET content = 'Only in the log.' WHERE id = 3")
        assert transfer.take(path).imported == {"memory": 1}
