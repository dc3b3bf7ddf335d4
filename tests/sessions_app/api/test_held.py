"""A project that holds agents' text for approval still follows their sessions."""

import pytest

from memories.models import Memory, Project, Proposal
from sessions_app.models import Session
from tests.api import SESSION


@pytest.fixture(autouse=True)
def _approval_required(session, project):
    Project.objects.filter(id=project.id).update(requires_approval=True)


def test_a_held_summary_is_answered_with_what_is_stored(plugin):
    reply = plugin.ok(f"{SESSION}/summary", {"summary": "Mine", "final": True})
    assert (reply["summary"], reply["summaryFinal"], reply["status"]) == (None, False, "held")
    assert reply["proposalIds"] == [Proposal.objects.get(text="Mine").id]


def test_a_session_ends_though_its_summary_is_held(plugin):
    reply = plugin.ok(f"{SESSION}/end", {"summary": "Tail"})
    assert reply["proposalIds"] == [Proposal.objects.get(text="Tail").id]
    assert Session.objects.values_list("status", "summary").get() == ("ended", None)


def test_a_turn_counts_though_its_title_is_held(plugin, advance):
    advance(30)
    assert plugin.ok(f"{SESSION}/turn", {"usedTools": True, "title": "First prompt"})["lines"]
    assert Proposal.objects.get().title == "First prompt"
    assert Session.objects.get().last_nudge_at is not None


def test_learnings_are_held(plugin):
    reply = plugin.ok(f"{SESSION}/learnings", {"report": "## Key Learnings\n- One\n- Two"})
    assert (reply["saved"], len(reply["proposalIds"])) == (0, 2)
    assert not Memory.objects.exists()
