import pytest

from memories import journal, projects, proposals
from memories.errors import InvalidInput
from memories.models import JournalEntry, Memory, Proposal
from sessions_app.extraction.preferences import is_personal
from sessions_app.extraction.rules import find_rules
from sessions_app.models import Injection
from tests.rembric.dashboard.conftest import Visitor
from tests.sessions_app.learning.conftest import reflect
from tests.team.conftest import Member

RULE = "Money is stored in whole cents."


def test_a_drawn_project_is_recalled_but_upstreams_search_stays_put(ana, conventions, operator):
    rule = ana.save(RULE, "feedback", project=conventions)

    assert f"(from conventions) {RULE}" in ana.show("hello", briefing=True)["block"]
    assert Injection.objects.get().memory == rule
    assert (ana.agent.get(rule.id)["content"], ana.agent.find("cents")) == (RULE, [])
    projects.archive_project(operator, conventions)
    assert RULE not in Member(ana.project, "ana").asks("hello", briefing=True)


def test_drawing_is_set_in_the_settings_and_undone(project, other_project, administrator, operator):
    form = {"retention_days": 30, "draws_on": other_project.id}
    Visitor(administrator).post("do/projects", do="configure", id=project.id, **form)
    assert list(project.draws_on.all()) == [other_project]

    journal.undo(operator, JournalEntry.objects.get(action="project_draws_on"))
    assert not project.draws_on.exists()
    with pytest.raises(InvalidInput, match="itself"):
        projects.set_drawn_projects(operator, project, [project])


def test_a_merged_branchs_memory_is_offered_once(ana, project):
    ana.save(RULE, branch="cents")
    ana.save("The cart is being rewritten.", branch="cart")

    def awaited():
        return ana.post("files/cited", {"checkout": "c"}).json()["branches"]

    assert sorted(awaited()) == ["cart", "cents"]
    assert ana.post("merges", {"branches": ["cents"]}).json()["offered"] == 1
    assert "so it may hold on all" in ana.browser.open("inbox")
    proposals.reject(ana.person.as_actor(), Proposal.objects.get())
    assert ana.post("merges", {"branches": ["cents"]}).json()["offered"] == 0
    assert awaited() == ["cart"]


@pytest.mark.parametrize(
    ("said", "follows"),
    [
        ("I prefer short answers.", True),
        ("From now on, answer in Spanish.", True),
        ("Always keep your replies short.", True),
        ("I generally prefer tabs over spaces.", True),
        ("I prefer the second layout.", None),
        ("I prefer short responses from the API.", None),
        ("Always run the linter before committing.", False),
        ("In this repo, always keep your answers short.", False),
        ("Always call me before changing billing/vat.py.", False),
    ],
)
def test_a_preference_follows_its_person_if_it_names_nothing_of_a_repository(said, follows):
    assert next((is_personal(rule.content) for rule in find_rules(said)), None) is follows


def test_each_person_keeps_their_own_preference(ana, ben, other_project):
    ana.say("I prefer short answers.")
    reflect()
    assert "short answers" not in ben.asks("hello", briefing=True) + ben.exported()
    ben.say("I prefer short answers.")
    reflect()

    for name in ("ana", "ben"):
        elsewhere = Member(other_project, name)
        assert "(personal) I prefer short answers." in elsewhere.asks("hello", briefing=True)
    assert (Memory.objects.count(), Proposal.objects.count()) == (2, 0)
