"""History follows its sources: retention, deletion, erasure and import."""

from datetime import timedelta

import pytest

from memories import clock, journal, projects
from memories.errors import Forbidden, NotFound
from memories.governance.erasure import erase, erase_phrase
from memories.models import ProjectCounter, Removal
from memories.search import removals
from sessions_app import lifecycle
from sessions_app.history.commits import SentCommit, record_commits
from sessions_app.history.deletion import delete_conversation, delete_exchange
from sessions_app.models import Event, HistoryEntry, Passage, Session, SummaryVersion, Turn
from sessions_app.tasks import history_backlog, reflection, trace_retention
from tests.hooks import START, event, shell


def age(days):
    moment = clock.now() - timedelta(days=days)
    Turn.objects.update(changed_at=moment)
    Event.objects.update(created_at=moment)
    trace_retention(10)
    history_backlog(10)


def stored_text():
    tables = (Event, Turn, Session, SummaryVersion, HistoryEntry, Passage)
    return repr([list(model.objects.values()) for model in tables])


def test_tool_output_goes_after_a_month_and_what_was_said_after_a_year(ana, project):
    ana.say("Fix the cart", "Fixed.", edits=["cart.py"], fails="quokka\nKeyError: 'walrus'")
    assert ana.search("cart")
    epoch = ProjectCounter.objects.get(project=project).epoch

    age(31)
    assert "quokka" not in stored_text()
    assert ana.asked("walrus") == ana.asked(file="cart.py") == ["Fix the cart"]

    age(366)
    assert (ana.search("cart"), HistoryEntry.objects.count()) == ([], 0)
    assert ProjectCounter.objects.get(project=project).epoch == epoch


def test_a_project_without_a_period_of_its_own_keeps_its_old_one(ana, project, operator):
    projects.set_history_period(operator, project, None)
    ana.say("Fix the cart")
    age(31)
    assert ana.search("cart") == []


def test_an_index_that_missed_forgotten_removals_loads_afresh(ana, project):
    ana.say("Fix the cart")
    ana.say("Fix the till")
    delete_exchange(ana.person.as_actor(), project, ana.search("cart")[0]["id"])
    Removal.objects.update(created_at=clock.now() - timedelta(days=3))

    assert removals.forget_old_removals() == 1
    assert ana.agent.call("memory.search_history", query="fix", limit=1)["nextOffset"] is None


def test_a_person_deletes_an_exchange_with_its_copies(ana, ben, project):
    ana.say("Plan the walrus launch", "On Monday.")
    ana.say("yes", "The walrus is booked.")
    ana.say("Paint the button green", "Painted.")
    ana.send(event("checkpoint", 9000, session=ana.session, turn="", trigger="compaction"))
    ana.end()
    reflection(10)
    [found] = ana.search("walrus", kind="exchange")

    with pytest.raises(NotFound):
        delete_exchange(ben.person.as_actor(), project, found["id"])
    with pytest.raises(Forbidden):
        delete_exchange(ana.actor, project, found["id"])
    delete_exchange(ana.person.as_actor(), project, found["id"])
    reflection(10)
    history_backlog(10)

    assert "walrus" not in stored_text() + repr(list(project.checkpoints.values()))
    assert {each["kind"] for each in ana.search("button")} == {"exchange", "summary"}


def test_a_person_deletes_a_session_and_it_does_not_come_back(ana, project):
    ana.say("Plan the walrus launch")
    ana.agent.call("memory.session_summary", summary="The walrus", title="Walrus")

    delete_conversation(ana.person.as_actor(), project, ana.session)

    assert ana.statuses(event("prompt", session=ana.session, text="walrus")) == ["dropped"]
    history_backlog(10)
    assert ("walrus" not in stored_text().lower(), ana.search("walrus")) == (True, [])


def test_a_hidden_session_leaves_history_until_it_is_brought_back(ana, operator):
    ana.say("Plan the walrus launch")
    ana.agent.call("memory.handoff", content="Book the walrus.")

    entry = lifecycle.delete_session(operator, Session.objects.get())
    history_backlog(10)
    assert ana.search("walrus") == []

    journal.undo(operator, entry)
    history_backlog(10)
    assert len(ana.search("walrus")) == 2


def test_an_erased_phrase_leaves_history_even_across_passages(ana, project, operator):
    phrase = "The vault word is quokka.\n\nIts twin is narwhal"
    ana.say("Tell me", "Some words of padding. " * 24 + phrase + ", and more. " * 40)
    sent = SentCommit(sha="a", author="Ana", authored_at=clock.now(), subject="Key", body=phrase)
    record_commits(ana.actor, project, [sent])
    ana.agent.call("memory.handoff", content=phrase)
    assert not Passage.objects.filter(entry__kind="exchange", text__contains=phrase).exists()
    assert len(ana.search("narwhal")) == 3

    erase_phrase(operator, phrase)

    assert "narwhal" not in stored_text()
    history_backlog(10)
    assert (ana.search("narwhal quokka"), ana.asked("padding")) == ([], ["Tell me"])
    assert record_commits(ana.actor, project, [sent]).stored == 0


def test_an_erased_session_leaves_history(ana, operator):
    ana.say("Plan the walrus launch")
    ana.agent.call("memory.session_summary", summary="The walrus is planned.")
    erase(operator, [Session.objects.get()])
    history_backlog(10)
    assert (ana.search("walrus"), Passage.objects.count()) == ([], 0)


def test_the_backlog_makes_everything_again(ana):
    ana.say("Plan the walrus launch", edits=["a.py"])
    ana.say("ok")
    ana.agent.call("memory.checkpoint", text="The walrus is half planned.")
    before = ana.search("walrus")

    Passage.objects.update(analyser=0)

    assert history_backlog(10)
    assert (ana.search("walrus"), history_backlog(10)) == (before, 0)


@pytest.mark.model
@pytest.mark.slow
def test_the_backlog_adds_meaning(ana, model):
    ana.say("Write the terms", "We give customers their money back within a week.")
    ana.say("Style the page", "The button turns green.")
    assert ana.search("refund policy") == []
    history_backlog(30)
    assert ana.asked("refund policy") == ["Write the terms"]


def turn_events(ana, **envelope):
    place = {"session": ana.session, "envelope": envelope}
    return [
        event("prompt", 1, text="Plan the walrus launch", **place),
        shell("make", output="quokka", second=2, **place),
        event("reply", 3, text="On Monday.", **place),
    ]


@pytest.mark.parametrize("how", ["deleted", "erased"])
def test_what_was_deleted_is_not_taken_in_again(ana, project, operator, how):
    ana.send(*(events := turn_events(ana)))
    if how == "deleted":
        delete_exchange(ana.person.as_actor(), project, ana.search("walrus")[0]["id"])
    else:
        erase(operator, [Session.objects.get()])

    assert ana.statuses(*events) == ["dropped"] * 3
    later = event(
        "prompt",
        turn="t2",
        session=ana.session,
        text="Paint it",
        envelope={"at": START + 2 * 3_600_000},
    )
    assert ana.statuses(later) == ["stored"]


def test_expired_output_stays_gone_from_notifications_and_backfills(ana):
    ana.send(*(events := turn_events(ana, backfill=True)))
    ana.say("<task-notification>Built the cart\nquokka</task-notification>", "Good.")
    age(31)

    assert ana.statuses(*events) == ["duplicate", "dropped", "duplicate"]
    assert "quokka" not in stored_text()
    assert ana.search("cart")[0]["promptBy"] == "notification"


def test_a_deletion_reaches_old_automatic_summaries_and_spares_other_people(ana, ben, project):
    ana.say("Plan the walrus launch")
    ben.say("Tune the cart")
    ana.end()
    reflection(10)
    ana.agent.call("memory.session_summary", summary="A launch", sessionId=ana.session)
    ben.show("hello", session="ben-session-2", briefing=True)

    delete_exchange(ana.person.as_actor(), project, ana.search("walrus", kind="exchange")[0]["id"])

    assert "walrus" not in stored_text()
    assert "Tune the cart" in Event.objects.get(kind="recall").text
