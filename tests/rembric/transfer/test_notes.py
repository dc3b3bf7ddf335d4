"""Notes and rule files come in as their owners mean them."""

import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memories.models import Memory
from rembric.transfer.readers.notes import decisions, markdown
from rembric.transfer.readers.records import Hints, Record
from rembric_client.notes import places
from sessions_app.models import Session
from tests.hooks import Hooks
from tests.rembric.transfer import samples


def read(text, name="note.md", **hints):
    """The fields of each memory, and the notes on the rest."""
    log = decisions.Log()
    file = places.by_name(name)
    file.source = name
    items = [*markdown.Reader(file, Hints(**hints), log).read(text), *log.settled()]
    records = [item for item in items if isinstance(item, Record)]
    found = [record.fields for record in records if record.kind == "memory"]
    return found, [item for item in items if not isinstance(item, Record)]


def typed(text, name="note.md", **hints):
    return [(each["type"], each["content"]) for each in read(text, name, **hints)[0]]


def day(fields):
    return fields["created_at"].date().isoformat()


@pytest.mark.parametrize(
    "top",
    [
        "---\nname: Cache\ndescription: Warm it first\ntype: feedback\n---",
        "---\nName: 'Cache'\ndescription: >\n  Warm it\n  first\nmetadata:\n  type: feedback\n---",
        "---\n# why\n\nby:\n  name: X\ntitle: Cache\nsummary: Warm it first\ntype: feedback\n...",
        "---\nid: 7\n---\n\n---\nname: Cache\ndescription: Warm it first\ntype: feedback\n---",
        '+++\ntitle = "Cache"\ndescription = "Warm it first"\ntype = "feedback"\n+++',
    ],
)
def test_front_matter(top):
    [note], _ = read(f"{top}\nSee the list.\n")
    assert (note["title"], note["type"]) == ("Cache", "feedback")
    assert note["content"] == "Warm it first\n\nSee the list."


def test_what_front_matter_loses_is_named():
    [note], notes = read("---\nauthor:\n  name: X\ndate: soon\n---\n# Steps\nTag it.\n")
    assert note["title"] == "Steps"
    reasons = [each.reason for each in notes]
    assert ["date" in reasons[0], "author" in reasons[1]] == [True, True]
    for damaged in ("---\nname: a\n  b: c\n d\n---\nText", "---\nname: a\nText"):
        found, [note] = read(damaged)
        assert (found, note.outcome, "front matter" in note.reason) == ([], "refused", True)


@pytest.mark.parametrize("date", ["2025-11", "November 2025", "11/2025", "2025-11-01 00:00"])
def test_a_month_is_a_date(date):
    assert day(read(f"---\ntitle: Plan\ndate: {date}\n---\nShip.")[0][0]) == "2025-11-01"


@pytest.mark.parametrize(
    ("top", "type", "paths"),
    [
        ("globs: db/**/*.sql\nalwaysApply: false", "feedback", ["db/**/*.sql"]),
        ("description: SQL: how\nglobs: *.sql,{a,b}/*.ts", "feedback", ["*.sql", "{a,b}/*.ts"]),
        ("globs:\n  - **/*.sql\n  - 'a'", "feedback", ["**/*.sql", "a"]),
        ('globs: ["*.sql", "*.ts"]', "feedback", ["*.sql", "*.ts"]),
        ("globs: [*.sql, *.ts]", "feedback", ["*.sql", "*.ts"]),
        ('applyTo: "**"', "feedback", []),
        ("globs:\nalwaysApply: true", "feedback", []),
        ("globs:\nalwaysApply: false", "procedural", []),
    ],
)
def test_a_rule_file_says_where_it_applies(top, type, paths):
    found, notes = read(f"---\n{top}\n---\n- Quote names.\n- Lower case.\n")
    assert [(each["type"], each["paths"]) for each in found] == [(type, paths)] * 2
    assert not notes


INSTRUCTIONS = """\
# Shop
The shop sells tea.

## Layout
- `api/` - the routes
- `web/` - the pages
- Never edit `gen/`.

## Never
- push to main
- skip hooks,
  even in a hurry

## Releases
1. Tag it.
2. Publish it.

When a test fails:
- Read the log.
"""


def test_rules_stay_rules_and_facts_stay_facts():
    assert typed(INSTRUCTIONS, "AGENTS.md") == [
        ("project", "The shop sells tea."),
        ("project", "- `api/` - the routes\n- `web/` - the pages"),
        ("feedback", "Layout: Never edit `gen/`."),
        ("feedback", "Never: push to main"),
        ("feedback", "Never: skip hooks,\neven in a hurry"),
        ("feedback", "1. Tag it.\n2. Publish it."),
        ("feedback", "Releases: When a test fails: Read the log."),
    ]
    assert {type for type, _ in typed(INSTRUCTIONS, "AGENTS.md", type="reference")} == {"reference"}


def test_other_notes_hold_rules_only_where_they_say_so():
    tasks = "## Monday\n- Add tests.\n- Use the new API.\n"
    assert [type for type, _ in typed(tasks)] == ["project"]
    assert [type for type, _ in typed(tasks, type="feedback")] == ["feedback"] * 2
    assert [type for type, _ in typed(tasks.replace("Monday", "Guidelines"))] == ["feedback"] * 2
    assert len(typed("- Never guess.\n-\xa0Always ask.\n")) == 2
    assert len(typed("Use tabs.\nBe brief.\n", ".cursorrules")) == 2


def test_the_last_rule_of_a_long_list_is_shown(transfer, project):
    others = "".join(f"- Sort the {word} {'neatly ' * 20}\n" for word in "abcdefg")
    rule = "Never drop audit tables: rename them instead."
    transfer.take(transfer.file("team.md", f"## Standards\n{others}- {rule}\n"), "app")
    assert rule in Hooks(project).block("drop the audit tables")


def test_entries_indexes_and_summaries():
    assert typed("Likes tea.\n§\nTwo\nlines.\n§\n", "USER.md") == [
        ("user", "Likes tea."),
        ("user", "Two\nlines."),
    ]
    index = "# Index\n- [Tea](tea.md) — green\n- [[Cups]]\n\n@docs/more.md\n"
    assert [len(each) for each in read(index)] == [0, 3]
    assert len(read(f"{index}\nThe kettle is blue.")[0]) == 1
    assert len(read("- [Docs](https://example.com/a.md) - the manual")[0]) == 1
    assert not read("---\ntype: session-summary\n---\nWe talked.")[0]
    assert [day(each) for each in read("# A\nDate: 2020-02-03\n## B\nText.")[0]] == ["2020-02-03"]


def record(title, status, decision, date="2022-06-01"):
    parts = {"Status": status, "Context": "Jobs wait.", "Decision": decision}
    return f"# {title}\n\nDate: {date}\n\n" + "".join(
        f"## {k}\n\n{v}\n\n" for k, v in parts.items()
    )


@pytest.mark.parametrize(
    ("text", "status"),
    [
        (record("Use cron", "Accepted\n\nSupersedes [1](1.md)", "Cron."), "active"),
        (record("Use cron", "Partly superseded by 9", "Cron."), "active"),
        (record("Use cron", "**Deprecated**", "Cron."), "archived"),
        ("# Use cron\n* Status: rejected\n* Date: 2022-06-01\n## Decision\nCron.", "archived"),
        (
            "---\n# c\nstatus: superseded by 9\ndate: 2022-06-01\n---\n"
            "# Use cron\n## Decision Outcome\nCron.",
            "superseded",
        ),
    ],
)
def test_a_decision_stays_whole(text, status):
    [found], notes = read(text)
    assert (found["title"], found["status"], day(found)) == ("Use cron", status, "2022-06-01")
    assert ("Status" in found["content"], "Cron." in found["content"], notes) == (True, True, [])


def test_a_log_of_decisions():
    log = "# Log\n## ADR-1: Cron\nStatus: accepted\n## ADR-2: Beat\nStatus: supersedes ADR-1\n"
    assert [each["status"] for each in read(log)[0]] == ["superseded", "active"]


def test_only_the_current_decision_is_recalled(transfer, project):
    old = record("1. Use cron", "Superseded by [2](0002-b.md)", "We schedule jobs with cron.")
    transfer.file("adr/0001-a.md", old)
    transfer.file("adr/0002-b.md", record("2. Use Beat", "Accepted", "We schedule jobs with Beat."))
    transfer.file("adr/template.md", record("Title", "Proposed", "Say what."))
    transfer.take(transfer.folder / "adr", "app")
    block = Hooks(project).block("how do we schedule jobs?")
    assert ("Beat" in block, "cron" in block) == (True, False)
    assert Memory.objects.active().get().replaces.get().title == "1. Use cron"


def test_a_repository_with_the_files_of_many_tools(transfer, project):
    for name in (
        *("CLAUDE.md", "CLAUDE.local.md", "web/AGENTS.md", ".claude/rules/a.md"),
        *(".cursor/rules/b.mdc", ".github/copilot-instructions.md", ".serena/memories/c.md"),
        *(".github/ISSUE_TEMPLATE/bug.md", ".claude/commands/d.md", ".cache/e.md"),
    ):
        transfer.file(f"shop/{name}", f"- Always mind {name}.\n")
    subprocess.run(["git", "init", "-q", transfer.folder / "shop"], check=True)
    report = transfer.take(transfer.folder / "shop", "app")

    skipped = {".github/ISSUE_TEMPLATE", ".claude/commands", ".cache"}
    assert ({note.where for note in report.notes}, report.imported["memory"]) == (skipped, 7)
    assert Memory.objects.get(content__contains="web/").paths == ["web/**"]
    personal = Memory.objects.get(content__contains="local")
    assert (personal.project.owner.username, personal.only_in) == ("admin", project)
    hooks = Hooks(project)
    claude, codex = (hooks.block(briefing=True, agent=a, seen=[]) for a in ("claude-code", "codex"))
    assert ("CLAUDE.md" in codex, "a.md" in codex, "b.mdc" in claude) == (True, True, True)
    assert ("CLAUDE.md" in claude, "a.md" in claude) == (False, False)


@pytest.mark.parametrize("wrap", [lambda rows: {"results": rows}, lambda rows: rows])
def test_mem0(transfer, wrap):
    row = {"id": "a", "memory": "Likes tea", "metadata": None, "categories": ["food"]}
    rows = [row | {"created_at": "2025-05-01T23:00:00-07:00"}, {"id": "b"}]
    report = transfer.take(transfer.file("out.json", wrap(rows)))
    memory = Memory.objects.get()
    assert (memory.content, memory.tags, memory.created_at.day) == ("Likes tea", ["food"], 2)
    assert report.totals == {"refused": 1}


def test_the_personal_database_of_open_mem(transfer):
    row = {"id": "a", "type": "decision", "title": "Tea", "narrative": "Green."}
    tables = {"user_observations": [row | {"source_project": "/a", "created_at": "2025-05-01"}]}
    samples.database(transfer.folder / "user-memory.db", tables)
    transfer.take(transfer.folder)
    assert Memory.objects.get().project.owner.username == "admin"


def test_a_worktree_of_claude_mem_is_its_parent(transfer):
    tables = samples.claude_mem()
    tables["observations"][0]["project"] = "shop/fix-tax"
    transfer.take(samples.database(transfer.folder / "a.db", tables))
    assert {memory.project.slug for memory in Memory.objects.all()} == {"shop"}


def test_a_summary_of_engram_goes_to_its_session(transfer):
    tables = samples.engram()
    tables["observations"][0] |= {"type": "session_summary", "content": "We locked rows."}
    transfer.take(samples.database(transfer.folder / "a.db", tables))
    assert not Memory.objects.filter(content="We locked rows.")
    assert Session.objects.filter(summary__endswith="We locked rows.")


PIECES = ["# A", "## Rules", "### B c", "- ", "1. ", "  ", "\n", "\n\n", "> ", "```", "Never:", "|"]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from([*PIECES, "WORD"])), st.sampled_from(["a.md", "CLAUDE.md", "a.mdc"])
)
def test_no_word_is_lost_in_silence(pieces, name):
    text = "".join(f"w{n}x " if piece == "WORD" else piece for n, piece in enumerate(pieces))
    found, notes = read(text, name)
    kept = " ".join(f"{each['title']} {each['content']}" for each in found)
    body = [line for line in text.split("\n") if not line.lstrip().startswith("#")]
    words = [f"w{n}x" for n, piece in enumerate(pieces) if piece == "WORD"]
    assert notes or all(word in kept for word in words if word in " ".join(body))
