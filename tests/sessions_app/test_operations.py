"""Sessions' operations, where no route reaches them."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection

from memories import clock, journal
from memories.errors import Conflict, Forbidden, NotFound
from memories.models import JournalEntry
from sessions_app import lifecycle
from sessions_app.attribution import attribute
from sessions_app.models import Session
from sessions_app.summaries import restore_version, write_summary
from tests.api import Caller


@pytest.fixture
def agent(administrator):
    return Caller(administrator, "agent").actor


@pytest.fixture
def start(agent, project):
    return lambda **options: lifecycle.start_session(agent, project, **options).session


@pytest.fixture
def session(start):
    return start()


def undo_latest(actor, action):
    journal.undo(actor, JournalEntry.objects.filter(action=action, undone_by=None).latest("id"))


def make_idle(session):
    Session.objects.filter(id=session.id).update(last_activity_at=clock.now() - timedelta(hours=1))


def at_once(*calls):
    def run(call):
        try:
            return call()
        finally:
            connection.close()

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(run, calls))


def test_racing_starts_create_one_session(agent, project):
    calls = [lambda: lifecycle.start_session(agent, project, session_id="session-1")] * 4
    assert sorted(started.created for started in at_once(*calls)) == [False, False, False, True]


def test_racing_summaries_all_keep_their_sections(agent, session):
    def write(n):
        mine = Session.objects.get()
        return lambda: write_summary(agent, mine, summary=f"## Part {n}\nx", final=True)

    at_once(*map(write, range(4)))
    assert Session.objects.get().summary.count("## Part") == 4


def test_abandoning_is_for_an_active_session(operator, agent, start):
    active, ended = start(), start()
    lifecycle.end_session(agent, ended)
    assert lifecycle.abandon_session(operator, active)
    assert lifecycle.abandon_session(operator, active) is None
    with pytest.raises(Conflict) as refused:
        lifecycle.abandon_session(operator, ended)
    assert refused.value.code == "session_already_ended"


def test_each_move_can_be_undone_until_the_session_moves_on(operator, agent, session):
    def state():
        session.refresh_from_db()
        return session.status, session.ended_at is not None, session.deleted_at is not None

    journal.undo(operator, lifecycle.delete_session(operator, session))
    journal.undo(operator, lifecycle.abandon_session(operator, session))
    assert state() == ("active", False, False)
    lifecycle.end_session(agent, session)
    lifecycle.resume_session(agent, session)
    with pytest.raises(Conflict):
        undo_latest(operator, "session_end")
    undo_latest(operator, "session_resume")
    assert state() == ("ended", True, False)


def test_a_deletion_is_seen_at_write_time(operator, agent, session):
    lifecycle.delete_session(operator, Session.objects.get())
    for write in (
        lambda: lifecycle.end_session(agent, session),
        lambda: lifecycle.resume_session(agent, session),
        lambda: write_summary(agent, session, summary="x", final=False),
    ):
        session.deleted_at = None
        with pytest.raises(Conflict) as refused:
            write()
        assert refused.value.code == "session_deleted"
    lifecycle.undelete_session(operator, session)
    assert lifecycle.end_session(agent, session)


def test_an_agent_changes_only_its_own_sessions_and_deletes_none(administrator, agent, session):
    with pytest.raises(Forbidden):
        lifecycle.end_session(Caller(administrator, "another").actor, session)
    with pytest.raises(Forbidden):
        lifecycle.delete_session(agent, session)


def test_only_a_token_can_start_a_session(administrator, project):
    with pytest.raises(Forbidden):
        lifecycle.start_session(administrator.as_actor(), project)


def test_a_secret_in_the_folders_name_is_redacted_before_the_cut(start):
    session = start(cwd=f"/tmp/{'x ' * 30}ghp_aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0hL3nR6")
    assert "ghp_" not in session.title
    assert session.title.endswith(" UTC")


@pytest.mark.parametrize(
    ("stored_final", "final", "closed", "title", "summary"),
    [
        (False, False, False, "New", "## B\n2"),
        (False, True, False, "New", "## B\n2"),
        (False, True, True, "New", "## B\n2"),
        (True, False, False, "Old", "## A\n1"),
        (True, True, False, "New", "## A\n1\n## B\n2"),
        (True, True, True, "Old", "## A\n1"),
    ],
)
def test_the_rules_of_final_text(agent, session, stored_final, final, closed, title, summary):
    write_summary(agent, session, title="Old", summary="## A\n1", final=stored_final)
    if closed:
        lifecycle.end_session(agent, session)
    activity = session.last_activity_at

    written = write_summary(agent, session, title="New", summary="## B\n2", final=final)

    session.refresh_from_db()
    assert (session.title, session.summary, written) == (title, summary, title == "New")
    assert session.title_final == session.summary_final == (stored_final or final)
    assert (session.last_summary_at is not None) == session.summary_final
    assert not closed or session.last_activity_at == activity


def test_only_the_newest_transcript_is_kept_as_a_version(agent, session):
    write_summary(agent, session, title="Curated", final=True)
    for n in range(5):
        write_summary(agent, session, summary=f"transcript {n}", final=False)
    versions = session.versions.filter(title="Curated").order_by("id")
    assert [version.summary for version in versions] == [None, "transcript 4"]


def test_summaries_can_be_undone_one_by_one_and_restored(operator, agent, session):
    def summary():
        return Session.objects.values_list("summary", "summary_final").get()

    write_summary(agent, session, summary="transcript", final=False)
    write_summary(agent, session, summary="## A\n1", final=True)
    write_summary(agent, session, summary="## A\n2", final=True)
    newest = session.versions.latest("id")

    undo_latest(operator, "summary_write")
    assert summary() == ("## A\n1", True)
    undo_latest(operator, "summary_write")
    assert summary() == ("transcript", False)
    restore_version(operator, newest)
    assert summary() == ("## A\n2", True)


def test_undoing_the_first_summary_brings_the_first_title_back(operator, agent, session):
    provisional = session.title
    write_summary(agent, session, title="Curated", summary="Done", final=True)
    undo_latest(operator, "summary_write")
    session.refresh_from_db()
    assert (session.title, session.title_final, session.summary) == (provisional, False, None)


def test_a_write_goes_to_the_declared_then_named_then_pinned_session(agent, project, start):
    declared, named, pinned = start(), start(), start()
    ids = {"declared_id": declared.id, "explicit_id": named.id, "pinned_id": pinned.id}
    assert attribute(agent, project, **ids) == declared
    lifecycle.end_session(agent, declared)
    lifecycle.end_session(agent, named)
    assert attribute(agent, project, **ids) == named
    assert attribute(agent, project, declared_id="\0 malformed", pinned_id=pinned.id) == pinned
    lifecycle.end_session(agent, pinned)
    assert attribute(agent, project, pinned_id=pinned.id) is None
    assert attribute(agent, project, pinned_id=pinned.id, closed_pin=True) == pinned


def test_a_session_is_guessed_only_when_one_is_recent(agent, project, start):
    first, second = start(), start()
    assert attribute(agent, project) is None
    make_idle(first)
    assert attribute(agent, project) == second
    make_idle(second)
    assert attribute(agent, project) is None


def test_a_foreign_session_is_never_used(administrator, agent, project, other_project, session):
    for caller, where in [(Caller(administrator, "b").actor, project), (agent, other_project)]:
        assert attribute(caller, where, declared_id=session.id, pinned_id=session.id) is None
        with pytest.raises(NotFound):
            attribute(caller, where, explicit_id=session.id)


def test_the_model_adopts_its_hosts_session_unless_that_is_a_guess(agent, project, session, start):
    make_idle(session)
    assert lifecycle.adopt_or_start_session(agent, project, [None]) == (session, False)
    second = start()
    assert lifecycle.adopt_or_start_session(agent, project, [second.id]) == (second, False)
    assert lifecycle.adopt_or_start_session(agent, project, ["unknown"]).created
