"""Each of the team's routes and pages, with each kind of caller."""

import pytest

from memories.access import Role
from memories.models import Proposal
from oauth.models import Person
from sessions_app.models import Session, Sharing
from tests.team.conftest import TRIED, VERDICT, Member

# Whether the caller: sees who is on what and shared history; is recalled the drawn project;
# reports a merge; and shares their history.
SCOPES = {
    "everything": (True, True, True, True),
    "one project": (True, False, True, True),
    "read-only token": (True, True, False, True),
    "viewer": (True, True, False, False),
    "outsider": (False, False, False, False),
}


@pytest.mark.slow
@pytest.mark.parametrize("scope", SCOPES)
def test_every_door_with_every_scope(scope, ana, project, other_project, conventions):
    ana.say(TRIED, VERDICT, branch="rounding")
    ana.save("Money is stored in whole cents.", "feedback", project=conventions)
    memory = ana.save("The cart is being rewritten.", branch="cart")
    ana.share("all")
    caller = Member(project, "cleo", read_only=scope in ("read-only token", "viewer"))
    if scope == "viewer":
        Person.objects.filter(username="cleo").update(role=Role.VIEWER)
    elif scope in ("one project", "outsider"):
        caller.limited_to(project if scope == "one project" else other_project)
    reads, draws, reports, shares = SCOPES[scope]

    asked = {"moment": "prompt", "text": "Who is working on numpy?", "briefing": True}
    block = caller.post("recall", asked).text
    for text in (block, caller.terminal("work").text, caller.browse("").text):
        assert (TRIED in text) == reads
    assert (">app<" in caller.browse("sharing").text) == reads
    for text in (block, caller.terminal("memories", recalled=True).text, caller.browse("").text):
        assert ("whole cents" in text) == draws

    caller.post("merges", {"branches": ["cart"]})
    assert Proposal.objects.exists() == reports
    caller.share("all")
    assert Sharing.objects.filter(person=caller.person).delete()[0] == shares
    caller.terminal("sharing", change="all", password=caller.password())
    assert Sharing.objects.filter(person=caller.person).exists() == shares

    caller.terminal("sharing", change="keep_out", session=ana.session)
    caller.browser.post(f"do/sharing/{ana.session}", do="keep_out")
    assert not Session.objects.get().kept_out
    caller.browser.post("do/memories", do="promote", id=memory.id, target=conventions.id)
    assert conventions.memories.count() == 1 + (draws and shares)
