import gzip

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from memories import projects
from memories.access import Role
from memories.judgments.confirmations import confirm_memories
from memories.models import JournalEntry, Memory, Proposal, Relation
from oauth.models import Person, Token
from oauth.tokens import digest_of
from rembric.terminal.urls import urlpatterns
from tests.talk import Talker

PASSWORD = "correct horse battery"
HIDDEN = "The vault opens with the spare key."


class Typist(Talker):
    def __init__(self, project, owner="ana"):
        super().__init__(project, owner)
        self.person.set_password(PASSWORD)
        self.person.save()

    def post_to(self, route, **body):
        return self.client.post(
            f"/api/terminal/v1/{route}", {"projects": [], **body}, "application/json"
        )

    def ask(self, route, **body):
        return self.post_to(route, **body).json()

    def inbox(self):
        return self.ask("inbox", password=PASSWORD)["rows"]

    def decide(self, item, decision, password=PASSWORD, **more):
        made = {"id": item["id"], "seen": item["seen"], "decision": decision}
        return self.ask("decision", password=password, **made, **more)


@pytest.fixture
def ana(project):
    return Typist(project)


@pytest.fixture
def held(ana, project, operator):
    """An edit that the project's policy holds."""
    memory = ana.save("Deploy on Fridays.")
    projects.set_approval_policy(operator, project, True)
    assert "row" not in ana.ask("successor", id=memory.id, wording={"content": HIDDEN})
    return memory


def active():
    return sorted(Memory.objects.active().values_list("content", flat=True))


def test_an_outsider_learns_nothing_on_any_route(ana, project, other_project):
    memory = ana.save(HIDDEN)
    confirm_memories(ana.actor, project, [memory.id], "refute", "It is gone.")
    ana.say(HIDDEN)
    outsider = Typist(other_project, "bo")
    Person.objects.filter(username="bo").update(all_projects=False)
    outsider.person.projects.set([other_project])
    body = {"password": PASSWORD, "kinds": ["memory", "session", "history"], "format": "jsonl"}
    body |= {"seen": ana.inbox()[0]["seen"], "decision": "archive", "wording": {"title": "Mine"}}
    ids = [
        {},
        *({"id": id} for id in (memory.id, ana.session, JournalEntry.objects.latest("id").id)),
    ]

    for route in (str(each.pattern) for each in urlpatterns):
        for more in (*ids, {"projects": ["app"], "id": memory.id}):
            response = outsider.post_to(route, **body, **more)
            text = gzip.decompress(response.getvalue()) if response.streaming else response.content
            assert response.status_code < 500
            assert b"vault" not in text, route
            assert b'"app"' not in text, route
    assert list(Memory.objects.active().exclude(refuted_at=None)) == [memory]


def test_a_token_alone_neither_reads_nor_decides_what_is_held(ana, held):
    [item] = ana.inbox()
    assert ana.ask("overview", projects=["app"])["rows"][0]["inbox"] == 1
    for password, code in (("", "password_required"), (ana.secret, "password_wrong")):
        assert ana.ask("inbox", password=password)["code"] == code
        assert ana.decide(item, "approve", password)["code"] == code
        assert ana.ask("export", format="jsonl", password=password)["code"] == code
    assert b"vault" not in gzip.decompress(ana.post_to("export", format="csv").getvalue())
    assert active() == [held.content]


def test_guesses_are_locked_out_and_the_admin_token_serves_only_its_owner(ana, project, settings):
    bo, admin = Typist(project, "bo"), Typist(project, "bo")
    Token.objects.filter(digest=digest_of(admin.secret)).update(is_admin_token=True)
    assert bo.ask("inbox", password=admin.secret)["ok"]
    for _ in range(settings.AUTH_LOCKOUT_MAX_FAILURES):
        assert ana.ask("inbox", password=admin.secret)["code"] == "password_wrong"
    assert ana.post_to("inbox", password=PASSWORD).status_code == 429


def test_a_viewer_reads_and_cannot_decide(ana, held):
    Person.objects.update(role=Role.VIEWER)
    [item] = ana.inbox()
    assert item["decisions"] == []
    assert ana.decide(item, "approve")["code"] == "forbidden"
    assert ana.ask("successor", id=held.id, wording={"title": "Mine"})["code"] == "forbidden"


def test_a_decision_is_the_persons_on_what_they_saw_and_can_be_undone(ana, held):
    [item] = ana.inbox()
    Proposal.objects.update(text="Something else.")
    assert "changed since" in ana.decide(item, "approve")["message"]
    [item] = ana.inbox()
    assert "approve, reject, edit" in ana.decide(item, "confirm")["message"]

    entry = ana.decide(item, "edit", wording={"content": "Deploy on Mondays."})["entry"]
    assert active() == ["Deploy on Mondays."]
    assert JournalEntry.objects.get(id=entry).actor_kind == "person"
    assert not ana.decide(item, "approve")["ok"]
    ana.ask("undo", id=entry, password=PASSWORD)
    assert active() == [held.content]


@pytest.mark.parametrize(
    ("decision", "left"), [("first", "A"), ("second", "B"), ("both", "AB"), ("unrelated", "AB")]
)
def test_a_pair_is_judged_in_the_order_shown(ana, project, decision, left):
    Relation.objects.create(project=project, source=ana.save("A"), target=ana.save("B"))
    [item] = ana.inbox()
    assert [memory["content"] for memory in item["memories"]] == ["A", "B"]
    ana.decide(item, decision)
    assert (active(), ana.inbox()) == (list(left), [])


@pytest.mark.parametrize(("decision", "left"), [("confirm", "A"), ("archive", ""), ("edit", "C")])
def test_a_refuted_memory_is_reviewed(ana, project, decision, left):
    confirm_memories(ana.actor, project, [ana.save("A").id], "refute", "It moved.")
    [item] = ana.inbox()
    assert item["reason"] == "It moved."
    ana.decide(item, decision, wording={"content": "C"})
    assert (active(), ana.inbox()) == (list(left), [])


def test_a_prefix_must_be_unique_among_what_the_caller_sees(ana, project):
    first, second = ana.save("One."), ana.save("Two.")
    refusal = ana.ask("row", id=first.id[:4], kinds=["memory"])
    assert first.id in refusal["message"]
    assert second.id in refusal["message"]
    assert ana.ask("row", id=first.id[:-1].lower(), kinds=["memory"])["row"]["content"] == "One."
    for odd in ("%%%%", "____", "", "01\0K"):
        assert not ana.ask("row", id=odd, kinds=["memory"])["ok"]

    ana.say("Where is the spare key kept for the vault?")
    asked = {"id": ana.search()[0]["id"], "kinds": ["history"]}
    assert ana.ask("row", **asked)["ok"]
    assert Typist(project, "bo").ask("row", **asked)["code"] == "not_found"


@pytest.mark.parametrize("route", ["memories", "sessions"])
def test_a_longer_listing_takes_no_more_queries(ana, route):
    counts = []
    for number in range(4):
        ana.save(f"Fact {number}.")
        ana.say("Go on.", session=f"session-{number:04}")
        with CaptureQueriesContext(connection) as queries:
            assert len(ana.ask(route)["rows"]) == number + 1
        counts.append(len(queries))
    assert counts[1] == counts[-1]
