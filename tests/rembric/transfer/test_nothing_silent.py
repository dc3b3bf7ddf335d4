"""What an import leaves out or changes, it says. What it cannot date, it refuses."""

import shutil

import pytest

from memories.errors import InvalidInput
from memories.models import Memory, Proposal
from memories.saving import Draft, save_memory
from oauth.people import private_project
from rembric.management.base import output_path
from rembric.transfer import dates
from rembric.transfer.readers import open_source
from rembric.transfer.readers.records import Hints
from rembric_client.agents_md import section
from tests.rembric.transfer import samples
from tests.rembric.transfer.test_formats import contents


def outcomes(report):
    return [note[:2] for note in report.notes]


def test_our_own_section_of_agents_md_does_not_come_back(transfer):
    text = section.put("# Build\nRun make.\n", "- A memory that is here.")
    assert outcomes(transfer.take(transfer.file("AGENTS.md", text))) == [("line 4", "skipped")]
    assert contents() == ["Run make."]


def test_a_heading_alone_is_kept_or_reported(transfer):
    text = "# The guide to this shop\n## Never push to main\n## Later\n## Build\nRun make.\n"
    assert outcomes(transfer.take(transfer.file("CLAUDE.md", text))) == [("line 3", "skipped")]
    assert contents() == ["Never push to main", "Run make."]


def test_a_private_tag_that_hides_the_rest_is_reported(transfer):
    text = "# Secrets\nWrap them in `<private>`.\n\n# Build\nRun make.\n"
    assert outcomes(transfer.take(transfer.file("a.md", text))) == [("line 2", "refused")]
    assert not transfer.take(transfer.file("b.md", "# A\nSay <private>x</private>")).notes


def test_text_added_to_a_markdown_export_is_reported(transfer, project, operator):
    save_memory(operator, project, Draft(type="user", title="A", content="Ours."))
    text = transfer.export("app", format="markdown")
    report = transfer.take(transfer.file("a.md", f"{text}## Mine\nAdded.\n"), "copy")
    assert (report.imported["memory"], report.totals) == (1, {"refused": 1})


def test_a_note_that_quotes_an_export_is_still_a_note(transfer):
    transfer.take(transfer.file("a.md", '# Format\n```\n<!-- rembric {"a": 1} -->\n```\n'))
    assert Memory.objects.get().title == "Format"


def test_notes_without_an_ending_are_no_spreadsheet(transfer):
    transfer.take(transfer.file(".cursorrules", "# Memory\nUse tabs,\nalways.\n"))
    assert contents() == ["Use tabs,\nalways."]


def test_front_matter_follows_the_order_of_dates(transfer):
    path = transfer.file("a.md", "---\ndate: 01/02/2026\n---\nText.\n")
    assert outcomes(transfer.take(path)) == [("line 1", "refused")]
    transfer.take(path, dates="day-first")
    assert Memory.objects.get().created_at.month == 2


def test_a_stray_quote_joins_no_rows(transfer):
    text = 'title,content\nA,"Open\nB,Second\nC,Say "hi" now\nD,"Two\nlines" \n'
    assert outcomes(transfer.take(transfer.file("a.csv", text))) == [("line 2", "refused")]
    assert contents() == ["Two\nlines"]


def test_a_column_that_is_not_read_is_named(transfer):
    [note] = transfer.take(transfer.file("a.csv", "id,content,Added\n1,A,2020-01-01\n")).notes
    assert (note.outcome, "added" in note.reason) == ("adjusted", True)


@pytest.mark.parametrize(
    ("text", "order", "day"),
    [
        ("01.02.2026", "", "2026-02-01"),
        ("01.02.2026", "month-first", "2026-01-02"),
        ("01.31.2026", "", "2026-01-31"),
        ("31/12/99", "", "1999-12-31"),
        ("31-Dec-99", "", "1999-12-31"),
    ],
)
def test_dates_keep_their_order_and_century(text, order, day):
    assert dates.parse("date", text, order).date().isoformat() == day


def test_a_short_year_is_never_far_ahead():
    with pytest.raises(InvalidInput, match="not a date"):
        dates.parse("date", "26-01-68")


def test_holding_says_that_a_rule_would_widen(transfer, administrator, project, operator):
    home = private_project(administrator)
    rule = save_memory(operator, home, Draft(type="user", title="A", content="Tabs.")).memory
    Memory.objects.filter(id=rule.id).update(only_in=project)
    path = transfer.file("a.jsonl", transfer.export())
    transfer.empty_the_server()
    report = transfer.take(path, hold=True)
    assert (Proposal.objects.count(), report.totals["adjusted"]) == (1, 1)


def test_no_output_replaces_a_database_or_a_key(transfer, settings):
    settings.DATA_DIR = transfer.folder / "data"
    database = samples.database(transfer.folder / "engram.db", samples.engram())
    for path in (database, transfer.file("data/secret-key", "key")):
        with pytest.raises(InvalidInput, match="Name another"):
            output_path(path)
    earlier = transfer.file("data/all.jsonl", "{}")
    assert output_path(earlier) == earlier


def test_a_title_names_the_headings_above_it(transfer):
    text = "# Shop\n## Web\n### Tests\nRun all.\n## API\n### Tests\nRun all.\n## Style\nTabs.\n"
    transfer.take(transfer.file("CLAUDE.md", text))
    assert {each.title for each in Memory.objects.all()} == {"Web: Tests", "API: Tests", "Style"}


def test_a_folder_that_cannot_be_listed_is_reported(transfer):
    transfer.file("notes/a.md", "First.")
    gone = transfer.file("notes/gone/b.md", "Second.").parent
    items = open_source(gone.parent, Hints()).read()
    next(items)
    shutil.rmtree(gone)
    assert [note[:2] for note in items] == [("gone", "refused")]


def test_a_deleted_row_and_an_unknown_zone_stay_out(transfer):
    text = 'content,status,date\nA,Deleted,\nB,,"Sat, 31 Jan 2026 00:30:00 CET"\nC,,\n'
    report = transfer.take(transfer.file("a.csv", text))
    assert (outcomes(report), contents()) == ([("line 2", "skipped"), ("line 3", "refused")], ["C"])


def test_a_damaged_version_asks_for_no_upgrade(transfer):
    path = transfer.file("a.jsonl", '{"record":"header","format":"rembric-export","version":"1"}')
    with pytest.raises(InvalidInput, match="header is damaged"):
        transfer.take(path)
