import pytest

from sessions_app.models import Session
from tests.api import SESSION

SAVE, SUMMARY = "memory.save", "memory.session_summary"


@pytest.fixture
def turn(plugin, session, advance):
    def report(after_minutes, used_tools=False):
        advance(after_minutes)
        lines = plugin.ok(f"{SESSION}/turn", {"usedTools": used_tools})["lines"]
        assert len(lines) <= 1
        assert all(line.startswith("rembric:") and len(line.encode()) <= 640 for line in lines)
        return "".join(lines)

    return report


def summarise(plugin, summary, **more):
    plugin.ok(f"{SESSION}/summary", {"summary": summary, "final": True, **more})


def test_a_nudge_comes_at_most_every_25_minutes(turn):
    assert turn(24, used_tools=True) == ""
    first = turn(1)
    assert first.index(SAVE) < first.index(SUMMARY)
    assert "## Goal, ## Accomplished" in first
    assert turn(24) == ""
    second = turn(1)
    assert SUMMARY in second
    assert SAVE not in second  # No work since the last nudge.


def test_a_save_and_a_summary_during_the_turn_cover_it(turn, plugin, project, session, advance):
    advance(30)
    plugin.save(project, "Fact", "A fact.", session_id=session.id)
    summarise(plugin, "## Goal\nShip")
    assert turn(1, used_tools=True) == ""

    nudge = turn(9, used_tools=True)
    assert "no memory.save for 10 min" in nudge
    assert "Goal 4\n12 of 10,000" in nudge


def test_only_a_save_is_asked_for_after_a_fresh_summary(turn, plugin):
    summarise(plugin, "## Goal\nShip")
    nudge = turn(30, used_tools=True)
    assert SAVE in nudge
    assert SUMMARY not in nudge


def test_a_transcript_is_not_a_summary(turn, plugin):
    plugin.ok(f"{SESSION}/summary", {"summary": "## Pasted heading\nraw"})
    nudge = turn(30)
    assert SUMMARY in nudge
    assert "Pasted" not in nudge


def test_headings_drop_from_the_end_to_fit(turn, plugin):
    summarise(plugin, "".join(f"## {n}{'語' * 60}\nx\n" for n in range(40)), title="🙂" * 100)
    turn(1)
    nudge = turn(30, used_tools=True)
    shown = nudge.count("語…")
    assert shown > 0
    assert f"0{'語' * 30}… 1" in nudge
    assert f"+{40 - shown} more" in nudge


def test_a_turn_writes_its_title_as_not_final(plugin, session):
    plugin.ok(f"{SESSION}/turn", {"usedTools": False, "title": "x" * 300})
    assert Session.objects.values_list("title", "title_final").get() == ("x" * 100, False)
    summarise(plugin, "done", title="Curated")
    plugin.ok(f"{SESSION}/turn", {"usedTools": False, "title": "First prompt"})
    assert Session.objects.get().title == "Curated"
