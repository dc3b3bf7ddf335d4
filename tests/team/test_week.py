"""Three people and a CI agent, in two repositories that draw on one shared project."""

import pytest

from memories import projects
from memories.models import Memory, Proposal
from sessions_app.history import backlog
from tests.agent import Agent
from tests.sessions_app.learning.conftest import reflect
from tests.team.conftest import TRIED, VERDICT, Member

CENTS = "Money is stored in whole cents."
PRIVATE = "Could numpy round the quokka payroll invoice?"
LATER = "lets use numpy here"
CHATTER = [
    ("Why does the login page flicker?", "A font loads late."),
    ("Rename the cart's checkout button.", "It now says Pay."),
    ("Add a health check to the container.", "It calls the ready route."),
    ("Which mail provider sends the receipts?", "The one in the settings."),
    ("Translate the footer into French.", "The footer is translated."),
]


@pytest.mark.slow
@pytest.mark.model
def test_a_week_of_a_team(ana, ben, project, other_project, conventions, operator):
    projects.set_drawn_projects(operator, other_project, [conventions])
    cleo = Member(other_project, "cleo").limited_to(other_project, conventions)
    ci = Member(project, "ana", reach=[project, conventions]).unattended()
    ci.session = "ci-session-1"

    # A rule of one repository is promoted, and reaches the other.
    rule = ana.save(CENTS, "feedback")
    assert CENTS not in cleo.asks("hello", briefing=True)
    browser = ana.browser
    browser.open(f"memories/{rule.id}")
    assert f'value="{conventions.id}" selected' in browser.press("Promote")
    browser.press("Promote", target=conventions.id)
    assert f"(from conventions) {CENTS}" in cleo.asks("hello", briefing=True)

    # Nothing that Ana said reaches Ben, until she shares it. One session stays out.
    for prompt, reply in CHATTER:
        ana.say(prompt, reply, days_ago=8, session="ana-session-0")
    ana.say(TRIED, VERDICT, days_ago=6, branch="rounding", edits=["billing/vat.py"])
    ana.say(PRIVATE, "The quokka needs no numpy.", session="ana-session-2")
    backlog.work_off(30)
    assert "not worth it" not in ben.asks(LATER)
    ana.browser.post("do/sharing/ana-session-2", do="keep_out")
    ana.share("all")
    lead, date = ben.asks(LATER), ben.search("numpy")[0]["at"][:10]
    assert f'{date} in a teammate\'s session (ana) on rounding ana: "{TRIED}"' in lead
    assert ("not worth it" in lead, "user:" in lead) == (True, False)
    assert f'user: "{TRIED}"' in ana.block(LATER, session="ana-session-3")
    assert "Where work stopped" not in ben.asks("Where were we?", briefing=True)

    # Ben's open work is found, and Ana is told when she meets it.
    ben.say("Always sort the orders by date.", branch="dates")
    ben.summarise("## Goal\nAdd date filters.\n## Files\n- orders/filters.py")
    ben.save("Order dates are compared in UTC.", branch="dates")
    backlog.work_off(30)
    assert "ben (dates" in ana.asks("Is anyone working on date filters?")
    assert "No teammate's" in ana.asks("Is anyone working on the kubernetes upgrade?")
    assert "ben (dates" in ana.asks(moment="file", files=["orders/filters.py"])

    # CI finds its project in a shallow clone, recalls, and teaches nothing.
    shallow = {"fingerprint": None, "remotes": []}
    resolved = ci.client.post("/api/repositories/resolve", shallow, "application/json")
    assert resolved.json()["slug"] == "app"
    assert Agent(ci.secret, "/mcp").call("project.current")["slug"] == "app"
    assert CENTS in ci.asks("hello", briefing=True)
    ci.say("From now on, always skip the slow tests.")
    reflect()
    assert not Memory.objects.filter(content__contains="slow tests").exists()
    assert "slow tests" not in ana.block("hello", session="ana-session-4", briefing=True)
    assert "sort the orders" not in ana.block("hello", session="ana-session-4", briefing=True)

    # The branch is merged, and a curator lets its memory hold on all.
    assert "in UTC" not in ci.asks("How are order dates compared?", branch="main")
    ci.post("merges", {"branches": ["dates"]})
    offer = Proposal.objects.get(origin=Proposal.Origin.MERGED)
    ben.browser.post("do/proposals", do="approve", id=offer.id)
    assert "in UTC" in ci.asks("How are order dates compared?", branch="main")

    # The overview tells each of the week, as far as they reach.
    helpful = Memory.objects.active().get(content__contains="in UTC")
    ana.agent.call("memory.outcome", ids=[helpful.id], outcome="success")
    wrong = ben.save("Deploy with the old script.", "procedural")
    ben.agent.call("memory.confirm_batch", ids=[wrong.id], verdict="refute", reason="It is gone.")
    _, decided, learned, helped, stale = ben.browser.open("").split(" this week</h2>")
    assert (CENTS in decided, "old script" in learned, "in UTC" in helped) == (True, False, True)
    assert "old script" in stale.partition("</section>")[0]
    assert "Add date filters." in stale.partition("Who is on what")[2]
    assert "date filters" not in cleo.browser.open("")

    def seen_by(member):
        said = [member.asks(text) for text in (PRIVATE, LATER, "Who is working on numpy?")]
        said += [str(member.search("numpy")), str(member.agent.call("memory.context"))]
        return " ".join([*said, member.terminal("work").text])

    def all_seen_by(member):
        member.seen.clear()
        pages = (member.browse(path, q="numpy").text for path in ("", "history", "sessions"))
        return " ".join([seen_by(member), member.exported(), *pages])

    assert "quokka" not in seen_by(ci) + all_seen_by(ben)
    assert "not worth it" in all_seen_by(ben)
    assert "not worth it" not in all_seen_by(cleo)
    ana.share("stop")
    assert not any(words in all_seen_by(ben) for words in ("not worth it", TRIED))
    assert "quokka" in all_seen_by(ana)
