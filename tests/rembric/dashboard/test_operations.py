"""An operation applies to what was shown, once, and its notice is true."""

import ast
import re
from datetime import timedelta
from pathlib import Path

import pytest

from memories import clock, lifecycle
from memories.access import Role
from memories.action_labels import LABELS
from memories.judgments.confirmations import confirm_memories
from memories.judgments.relations import Verdict, judge
from memories.models import Memory, Project, Prompt, Relation
from memories.saving import Draft, save_memories, save_memory
from oauth import people
from oauth.models import Token
from rembric import double_submits
from sessions_app.models import Session
from tests.memories.governance.visitor import Visitor, words
from tests.oauth.helpers import reach
from tests.rembric.dashboard.conftest import memory


def save(actor, project, title, content=None, **rest):
    draft = Draft(type="project", title=title, content=content or title, **rest)
    return save_memory(actor, project, draft).memory


def secret_in(response):
    [secret] = re.findall(r"rmb_[\w-]+", response.text)
    return secret


def test_a_form_that_is_sent_twice_acts_once_and_shows_the_same_answer(visitor):
    visitor.open("tokens", new=1)
    create = visitor.sender("Create token", name="ci", access="read", all_projects="on")
    assert secret_in(create()) == secret_in(create())

    visitor.open("tokens")
    visitor.press("Rotate")
    rotate = visitor.sender("Rotate")
    secret = secret_in(rotate())
    double_submits._answers.clear()  # As a few seconds later.
    assert "nothing more was done" in rotate().text
    assert reach(secret)


def test_a_repeat_shows_the_notice_that_an_abandoned_page_took(visitor, operator, project):
    visitor.open(f"memories/{save(operator, project, 'Port 80').id}")
    confirm = visitor.sender("Confirm")
    for page in (confirm(), confirm()):
        assert "Confirmed “Port 80”" in page.text


def test_a_form_that_was_refused_can_be_sent_again(visitor, project):
    visitor.open("memories")
    visitor.press("Add a memory")
    add = visitor.sender("Add a memory", project=project.id, content="Typed.", type="user")
    add()
    double_submits._answers.clear()
    assert "Typed." in add().text


def test_a_memory_that_was_replaced_meanwhile_is_not_refuted(visitor, operator, project):
    visitor.open(f"memories/{save(operator, project, 'Port 80', topic_key='port').id}")
    visitor.press("Refute")
    save(operator, project, "Port 443", topic_key="port")
    page = visitor.press("Refute", reason="It moved.")
    assert "Nothing was done to “Port 80”" in page
    assert "This memory was replaced by" in page
    assert not Memory.objects.exclude(refuted_at=None).exists()


def test_a_refutation_that_was_not_seen_is_not_confirmed_away(visitor, operator, project):
    fact = save(operator, project, "Port 80")
    visitor.open("memories")
    confirm_memories(operator, project, [fact.id], "refute", "It moved.")
    assert "has changed since you saw it" in visitor.press("Confirm")
    assert memory("Port 80").refuted_at


def test_a_verdict_that_was_not_seen_is_not_overruled(shop, visitor, operator):
    visitor.open("inbox", kind="pending")
    pair = visitor.response.context["row"]
    judge(operator, shop, pair.id, Verdict("scoped"))
    assert "has changed since you saw it" in visitor.press("Keep the first")
    assert Relation.objects.get(id=pair.id).verb == "scoped"


def test_a_purge_takes_only_what_it_showed(shop, visitor, operator):
    visitor.open("maintenance/purge/memories")
    lifecycle.archive_memories(operator, shop, [save(operator, shop, "Unseen").id])
    before = Memory.objects.count()
    assert "nothing was purged" in visitor.press("Purge 1")
    assert Memory.objects.count() == before
    assert "Purged 2 rows" in visitor.press("Purge 2")


@pytest.mark.parametrize(
    "rights", [{"role": "curator", "all_projects": "on"}, {"role": "administrator"}]
)
def test_rights_that_would_limit_nothing_are_refused(administrator, operator, project, rights):
    sam = people.create_person(operator, "sam", role=Role.VIEWER, projects=[project])
    page = Visitor(administrator).do("rights", sam, projects=[project.id], **rights)
    assert list(page.context["form"].errors) == ["projects"]


def test_a_notice_says_when_nothing_changed(administrator, project):
    assert "Nothing needed changing" in words(Visitor(administrator).do("rename", project))


def test_a_memory_is_added_and_revised_in_the_dashboard(visitor, project):
    visitor.open("memories")
    visitor.press("Add a memory")
    draft = {"title": "Port", "type": "project"}
    assert "Added “Port”" in visitor.press(
        "Add a memory", project=project.id, content="80", **draft
    )
    visitor.open(f"memories/{memory('Port').id}")
    visitor.press("Revise")
    assert "Earlier versions" in visitor.press("Revise", content="443", **draft)
    visitor.press("Undo")
    assert Memory.objects.active().get().content == "80"


def test_a_proposal_is_edited_and_approved_in_the_inbox(shop, visitor):
    visitor.open("inbox")
    visitor.press("Edit and approve")
    visitor.press("Edit and approve", title="Refunds", text="Over 200, ask twice.", tags="money")
    assert (memory("Refunds").content, memory("Refunds").tags) == (
        "Over 200, ask twice.",
        ["money"],
    )
    assert not Memory.objects.filter(content__contains="BILL-77").exists()


def test_stored_text_is_shown_as_an_agent_reads_it(shop, visitor):
    text = r"Edit pkg/__init__.py and src/**/*.ts, \* `a` [b](https://example.com) **c**"
    Memory.objects.update(content=text)
    Prompt.objects.update(content=text)
    Session.objects.update(summary=f"## Goal\n{text}", summary_final=False)
    rows = {
        ("memories", "memories/memory"): memory("A typo"),
        ("prompts", "memories/prompt"): Prompt.objects.get(),
        ("sessions", "sessions_app/session"): Session.objects.get(),
    }
    pages = ["/dashboard/memories", "/dashboard/prompts", "/dashboard/inbox?kind=refuted"]
    for (dashboard, admin), row in rows.items():
        pages += [f"/dashboard/{dashboard}/{row.id}", f"/admin/{admin}/{row.id}/change/"]
    for path in pages:
        page = visitor.client.get(path).text
        assert f">{text}<" in page, path
        assert ">## Goal" not in page


def test_both_sites_list_the_same_rows(shop, visitor, administrator, operator):
    for title in ("Edit the CHANGELOG", "Chang wrote the parser"):
        save(operator, shop, title)
    today = clock.now().date()
    Session.objects.update(started_at=clock.now().replace(hour=23, minute=59))
    for path, model, query, count in [
        ("memories", Memory, {"q": "chang", "type": "project"}, 2),
        ("memories", Memory, {"review": "refuted"}, 1),
        ("prompts", Prompt, {"q": "migr"}, 1),
        ("judgments", Relation, {"verdict": "conflicts_with"}, 1),
        ("sessions", Session, {"from": today, "until": today}, 1),
        ("sessions", Session, {"until": today - timedelta(1)}, 0),
        ("projects", Project, {"q": "bill"}, 1),
        ("tokens", Token, {"state": "active"}, 1),
    ]:
        visitor.open(path, **query)
        rows = visitor.response.context["listing"].rows
        assert (len(rows), rows) == (count, Visitor(administrator).list(model, **query)), query
    assert "write a date such as" in visitor.open("sessions", expecting=400, until="yesterday")


def test_emptying_the_last_page_shows_the_one_before(
    visitor, administrator, operator, project, settings
):
    settings.CANDIDATES_PER_SAVE_MAX = 0
    drafts = [Draft(type="project", title=f"Fact {n}", content="-") for n in range(21)]
    save_memories(operator, project, drafts)
    visitor.open("memories", page=2)
    visitor.press("Archive")
    assert len(visitor.response.context["listing"].rows) == 20
    assert len(Visitor(administrator).list(Memory, p=2)) == 20


def test_the_names_of_release_1_0_keep_working(shop, visitor):
    def listed(path, **query):
        visitor.open(path, **query)
        return visitor.response.context["listing"].rows

    pair = Relation.objects.get(verb="conflicts_with")
    assert listed("judgments", kind="conflicts_with") == [pair]
    visitor.post("do/judgments", do="superseded_by", id=pair.id)
    assert memory("Webhooks retry 5 times").status == "superseded"
    assert "Confirmed" in visitor.post("do/memories", do="affirm", id=pair.target_id)
    visitor.post("do/projects/create", slug="mobile")
    [pending] = listed("projects/repositories")
    visitor.post("do/repositories", do="accept", id=pending.id, project="mobile")
    binding = Project.objects.get(slug="mobile").repositories.get()
    assert "Unbound" in visitor.post("do/repositories", do="unbind", id=binding.id)
    visitor.post("tokens", name="ci", access="read", days="7", project="mobile")
    token = Token.objects.get(name="ci")
    assert (token.projects.get().slug, (token.expires_at - clock.now()).days) == ("mobile", 6)


def test_the_journal_reads_in_plain_words(shop, visitor):
    page = visitor.client.get("/admin/memories/journalentry/")
    labels = [entry.label for entry in page.context["cl"].result_list]
    assert "Saved “How to release the storefront”" in labels
    assert not [label for label in labels if re.search(r"^\w+[_:]|more$|Made a change", label)]


def test_every_action_in_the_source_has_its_words():
    root, actions = Path(__file__).parents[3], set()
    for app in ("memories", "oauth", "sessions_app", "rembric"):
        for path in (root / app).rglob("*.py"):
            if "journal." not in (source := path.read_text()):
                continue
            for call in ast.walk(ast.parse(source)):
                if isinstance(call, ast.Call) and len(call.args) > 2:
                    actor, action = map(ast.unparse, call.args[:2])
                    records = re.search(
                        r"(record|as_one|_move|_update|_save)$", ast.unparse(call.func)
                    )
                    if records and "actor" in actor and isinstance(call.args[1], ast.Constant):
                        actions.add(action.strip("'"))
    assert len(actions) > 40
    assert actions - set(LABELS) == set()
