import pytest

from memories import clock, projects
from memories.access import Role
from memories.errors import Held
from memories.lifecycle import archive_memories
from memories.models import JournalEntry, Memory
from memories.search import index
from sessions_app.models import HistoryEntry
from tests.talk import Talker

PROMPT = "Why does the invoice total lose a cent after rounding?"


@pytest.fixture
def ana(project, client):
    index.unload()
    talker = Talker(project, "ana")
    talker.say(PROMPT, "Each line of <b>pkg/__init__.py</b> is rounded.", edits=["vat.py"])
    talker.say("<task-notification><summary>Built</summary></task-notification>", "Good.")
    client.force_login(talker.person)
    return talker


def test_history_is_searched_read_and_deleted(ana, client):
    [result] = ana.search("rounding cent")
    address = f"/dashboard/history/{result['id']}"

    assert address in client.get("/dashboard/history", {"q": "rounding cent"}).text
    assert "&lt;b&gt;pkg/__init__.py&lt;/b&gt;" in client.get(address).text
    conversation = client.get(f"/dashboard/conversations/{ana.session}").text
    assert conversation.index("is rounded") < conversation.index("A task notification")

    deleting = f"/dashboard/do/history/{result['id']}/delete"
    page = client.post(deleting, {"next": "/dashboard/history"}, follow=True).text
    assert ("Deleted the exchange" in page, "is rounded" in page) == (True, False)
    client.post(f"/dashboard/do/conversations/{ana.session}")
    assert not HistoryEntry.objects.exists()


@pytest.mark.parametrize("role", [Role.CURATOR, Role.ADMINISTRATOR])
def test_another_person_finds_and_deletes_nothing(ana, project, visit_as, role):
    id, other = ana.search("rounding")[0]["id"], visit_as(role, project)

    assert "invoice total" not in other.open("history", q="rounding") + other.open("history")
    other.open(f"history/{id}", expecting=404)
    for path in (f"do/history/{id}/delete", f"do/conversations/{ana.session}"):
        assert "notice error" in other.post(path, next="/dashboard/history")
    is_allowed = role == Role.ADMINISTRATOR
    other.open(f"conversations/{ana.session}", expecting=200 if is_allowed else 404)
    assert JournalEntry.objects.filter(action="traces_view").exists() == is_allowed


def test_an_older_project_is_offered_a_longer_period(project, operator, visitor):
    projects.set_history_period(operator, project, None)
    assert "forgets prompts and replies after 30 days" in visitor.open("history")
    visitor.press("Keep them for 365 days")
    assert "forgets prompts" not in visitor.open("history")


def test_why_gives_what_the_hook_gives_and_names_what_keeps_the_rest_out(
    ana, client, project, other_project, operator
):
    def save(text, **fields):
        return ana.save(f"Invoice total rounding loses a cent: {text}.", **fields).id

    shown = [save(f"case {number}") for number in range(6)]
    Memory.objects.filter(id=save("shelved")).update(shelved_at=clock.now())
    archive_memories(operator, project, [save("archived")])
    save("elsewhere", project=other_project)
    ana.save("The invoice logo is green.")
    projects.set_approval_policy(operator, project, True)
    project.refresh_from_db()
    with pytest.raises(Held):
        save("held")

    for prompt in ("commit and push", "ok", "invoice logo", PROMPT):
        response = client.get("/dashboard/why", {"q": prompt, "project": "app"})
        hook = ana.recall(prompt, session="", seen=[], agent="")
        given = [
            row.outcome.hit.memory.id for row in response.context["listing"].rows if row.explained
        ]
        assert response.context["injected"] == hook["block"]
        assert given == [entry["id"] for entry in hook["receipt"]["entries"]]

    assert len(set(given) & set(shown)) == 5
    reasons = (
        "Over the cap",
        "Shelved",
        "Archived.",
        "another project: other",
        "Held in",
        "and it needs",
    )
    assert [reason for reason in reasons if reason not in response.text] == []
