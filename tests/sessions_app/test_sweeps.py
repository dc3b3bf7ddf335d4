from dataclasses import replace
from datetime import timedelta

import pytest

from memories import clock, journal
from memories.access import Actor, ActorKind, Role
from memories.errors import Forbidden
from memories.models import Memory
from memories.saving import Draft, save_memory
from oauth import tokens
from rembric import tasks as server_tasks
from rembric.models import Connection
from sessions_app import lifecycle, sweeps, tasks
from sessions_app.models import Session, Turn
from tests.activity import work_daily


def ago(hours):
    return clock.now() - timedelta(hours=hours)


@pytest.fixture
def agent(operator, administrator):
    token = tokens.create_token(operator, administrator, "agent", projects=None).token
    return Actor("agent", ActorKind.AGENT, Role.ADMINISTRATOR, administrator.id, token.principal_id)


@pytest.fixture
def start(agent, project):
    def start(name, into=project, **state):
        session = lifecycle.start_session(agent, into, session_id=name).session
        Session.objects.filter(id=name).update(**state)
        return session

    return start


def statuses():
    return dict(Session.objects.values_list("id", "status"))


def test_idle_sessions_are_abandoned_in_every_project(start, other_project, monkeypatch):
    monkeypatch.setattr(sweeps, "BATCH", 1)
    start("idle", last_activity_at=ago(25))
    start("elsewhere", other_project, last_activity_at=ago(25))
    start("busy", started_at=ago(99), last_activity_at=ago(23))
    start("over", status="ended", last_activity_at=ago(25))

    assert (tasks.stale_sessions(60), tasks.stale_sessions(60)) == (2, 0)
    assert statuses() == {
        "idle": "abandoned",
        "elsewhere": "abandoned",
        "busy": "active",
        "over": "ended",
    }


def test_an_undone_abandonment_lasts(start, operator):
    start("idle", last_activity_at=ago(25))
    tasks.stale_sessions(60)

    journal.undo(operator, journal.history("idle").get(action="session_abandon"))
    tasks.stale_sessions(60)

    assert statuses() == {"idle": "active"}


def test_only_sessions_that_are_empty_and_long_closed_are_purged(start, agent, project):
    closed = {"status": "ended", "ended_at": ago(2)}
    start("empty", **closed)
    start("open", started_at=ago(9))
    start("just-closed", status="ended", ended_at=ago(0.5))
    start("hidden", deleted_at=ago(2), **closed)
    start("summarised", summary="Did things.", **closed)
    start("titled", title_final=True, **closed)
    start("saved", **closed)
    save_memory(agent, project, Draft(type="project", title="A", content="B"), session_id="saved")
    Turn.objects.create(
        session=start("captured", **closed),
        project=project,
        person_id=agent.person_id,
        started_at=ago(3),
    )
    before = statuses().keys()

    assert tasks.empty_sessions(60) == 1
    assert before - statuses().keys() == {"empty"}


def test_consolidating_now_ignores_the_daily_pause(start, agent, project):
    sweeps.consolidate_now(agent)
    start("empty", status="abandoned", ended_at=ago(2))
    save_memory(agent, project, Draft(type="project", title="A", content="B"))
    Memory.objects.update(last_seen_at=ago(24 * 200))
    work_daily(project, 190)

    result = sweeps.consolidate_now(agent)

    operations = {run["scope"]["projectId"]: run["ops"] for run in result["runs"]}
    assert operations[project.id] == {"archives": 1, "orphaned": 0}
    assert result["purgedSessionIds"] == ["empty"]


@pytest.mark.parametrize(
    "limit", [{"read_only": True}, {"project_ids": frozenset()}, {"role": Role.CURATOR}]
)
def test_consolidating_now_needs_the_admin_scope(agent, limit):
    with pytest.raises(Forbidden):
        sweeps.consolidate_now(replace(agent, **limit))


def test_connections_expire_after_a_month_of_silence(agent):
    _, recent = (
        Connection.objects.create(principal_id=agent.principal_id, last_used_at=ago(24 * days))
        for days in (31, 29)
    )

    assert server_tasks.expired_connections(60) == 1
    assert list(Connection.objects.all()) == [recent]
