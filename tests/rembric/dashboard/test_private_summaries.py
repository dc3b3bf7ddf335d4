"""A person keeps their automatic summaries to themselves."""

import io

import pytest

from memories.errors import Forbidden
from memories.models import Project, Proposal
from rembric.transfer import exports
from sessions_app.history.deletion import delete_exchange
from sessions_app.models import Session
from sessions_app.private_summaries import set_sharing, summary_of
from sessions_app.summaries import write_summary
from sessions_app.tasks import history_backlog, reflection
from tests.memories.governance.visitor import address, url_of
from tests.rembric.dashboard.conftest import Visitor
from tests.talk import Talker


@pytest.fixture
def ana(project):
    return Talker(project, "ana")


def work(talker, prompt, session=""):
    talker.say(prompt, session=session)
    talker.end(session)
    reflection(10)
    history_backlog(10)


def exported(talker):
    file = io.StringIO()
    exports.export(exports.scope_of(talker.person.as_actor(), [], everyone=False), "jsonl", file)
    return file.getvalue()


def where_it_shows(word, reader, session):
    visitor = Visitor(reader.person)
    pages = [address(Session, "changelist"), *map(url_of, [session, *session.versions.all()])]
    texts = {
        "context": reader.agent.call("memory.context"),
        "session": reader.agent.call("memory.session_get_batch", ids=[session.id]),
        "history": reader.search("launch"),
        "dashboard": visitor.open("sessions") + visitor.open(f"sessions/{session.id}"),
        "admin": [visitor.client.get(page).content for page in pages],
        "export": exported(reader),
    }
    return {place for place, text in texts.items() if word in str(text)}


@pytest.mark.slow
def test_earlier_and_later_ones_are_read_by_their_owner_alone(ana, project):
    ben, visitor = Talker(project, "ben"), Visitor(ana.person)
    work(ana, "Plan the walrus launch")
    earlier = Session.objects.get()
    assert len(where_it_shows("walrus", ben, earlier)) == 6

    assert "everybody in the project can read it" in visitor.open("turns")
    assert "now yours alone" in visitor.press("Keep mine to myself")
    work(ana, "Plan the walrus launch party", "ana-session-2")
    for session in Session.objects.all():
        assert where_it_shows("walrus", ben, session) == set()
        assert where_it_shows("walrus", ana, session) == {"history", "dashboard", "export"}
        assert "## Goal" in summary_of(session).get().text

    visitor.open("turns")
    visitor.press("Share new ones")
    work(ana, "Plan the quokka launch", "ana-session-3")
    assert where_it_shows("walrus", ben, earlier) == set()
    assert "quokka" in str(ben.search("launch"))


def test_the_agents_own_summary_stays_the_projects(ana):
    ana.say("Plan the walrus launch")
    session = Session.objects.get()
    write_summary(ana.actor, session, title="Walrus", summary="user: walrus", final=False)
    write_summary(ana.actor, session, summary="It is planned.", final=True)
    with pytest.raises(Forbidden):
        set_sharing(ana.actor, shares=False)
    set_sharing(ana.person.as_actor(), shares=False)
    session.refresh_from_db()
    assert (session.title, session.summary) == (None, "It is planned.")
    assert "alrus" not in repr(list(session.versions.values()))


@pytest.mark.slow
def test_one_that_waits_for_approval_is_taken_back_and_follows_deletion(ana, project):
    Project.objects.update(requires_approval=True)
    work(ana, "Plan the walrus launch")
    assert "walrus" in Proposal.objects.get(kind="session_summary").text
    set_sharing(ana.person.as_actor(), shares=False)
    assert not Proposal.objects.exists()
    assert "walrus" in project.checkpoints.get().text

    [found] = ana.search("walrus", kind="exchange")
    delete_exchange(ana.person.as_actor(), project, found["id"])
    assert not project.checkpoints.exists()
