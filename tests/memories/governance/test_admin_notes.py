"""Pins and handoffs in admin."""

import pytest

from memories.errors import Held
from sessions_app.models import Handoff, Pin
from sessions_app.notes.pins import pin_text
from tests.memories.governance.test_erasure import places_holding
from tests.memories.governance.visitor import Visitor, words


def test_a_curator_pins_unpins_and_undoes(curator, viewer, project):
    visitor = Visitor(curator)
    visitor.do("add", model=Pin, project=project.id, text="No new tables", branch="release")
    pin = Pin.objects.get()
    assert (pin.scope, pin.branch) == ("branch", "release")
    assert Visitor(viewer).do("unpin", pin).status_code == 403

    unpinned = visitor.do("unpin", pin)
    assert (visitor.list(Pin), visitor.list(Pin, unpinned="only")) == ([], [pin])
    visitor.undo(unpinned)
    assert visitor.list(Pin) == [pin]


def test_a_conversations_pin_is_hidden_from_others(curator, site, agent, project):
    pin, _ = pin_text(agent, project, "Dry runs", scope="conversation", session_id="session-1")
    assert (site.list(Pin), Visitor(curator).list(Pin)) == ([pin], [])
    assert Visitor(curator).open(pin).status_code == 404


def test_a_person_leaves_and_answers_a_handoff(curator, project):
    visitor = Visitor(curator)
    visitor.do("add", model=Handoff, project=project.id, content="Review it", action="review")
    handoff = Handoff.objects.get()
    visitor.do("answer", handoff, verdict="block", comments="It leaks.")
    assert "Block, by curator It leaks." in words(visitor.open(handoff))
    assert visitor.list(Handoff, state="open") == []


def test_an_erased_pin_is_gone_from_its_proposal_too(site, agent, governed):
    with pytest.raises(Held):
        pin_text(agent, governed, "Ship to Walnut Street only")
    site.do("approve", governed.proposals.get())
    site.do("erase", Pin.objects.get(), certain="on")
    assert places_holding("Walnut") == []
