"""The TypeScript Rembric's database."""

import pytest

from memories.governance.purging import purgeable_memories
from memories.models import JournalEntry, Memory, Project, Prompt, Relation, RepositoryBinding
from oauth import tokens
from oauth.models import Principal, Token
from tests.agent import Agent
from tests.memories.governance.test_erasure import places_holding
from tests.rembric.transfer import samples


@pytest.fixture
def data(transfer):
    return samples.database(transfer.folder / "data.db", samples.upstream())


def status(secret, path="/mcp/Shop_v1"):
    return Agent(secret, path).request("ping").status_code


def test_ids_and_history_carry_over(transfer, data, operator):
    report = transfer.take(data)

    memory = Memory.objects.get(id="M2")
    assert (memory.project.id, memory.project.slug) == ("P1", "Shop_v1")
    assert memory.created_at.timestamp() * 1000 == samples.AT
    assert (memory.replaces.get().id, memory.session_id) == ("M1", "session-0001")
    assert (memory.tags, memory.actor_name, memory.agent) == (["data-base"], "laptop", "codex")
    assert (memory.confirmation_count, memory.confirmations.count()) == (1, 2)
    assert memory.needs_review
    assert [each.id for each in Memory.objects.pinned()] == ["M2"]
    assert (Relation.objects.get().id, Relation.objects.get().verb) == ("J2", "related")
    assert Prompt.objects.live().get().replaces_id == "Q1"
    assert RepositoryBinding.objects.get().remotes == ["example.com/shop"]
    assert Memory.objects.get(project__slug="global").title == "Likes tabs"
    assert Memory.objects.get(project__is_default=True).id == "M6"
    assert not purgeable_memories(operator).exists()
    assert places_holding("hunter2") == []
    assert [n.where for n in report.notes if n.outcome == "refused"] == ["memory row M5"]
    assert not transfer.take(data).imported


def test_a_connected_agent_keeps_working(transfer, data):
    transfer.take(data)
    agent = Agent(samples.SECRET, "/mcp/Shop_v1")
    assert "M2" in str(agent.call("memory.search", query="carts postgres"))
    assert agent.call("memory.session_end", sessionId="session-0001")["applied"]
    token = Token.objects.get(name="laptop")
    assert (token.digest, token.imported_hash) == (tokens.digest_of(samples.SECRET), "")
    assert status(samples.SECRET + "x") == status(token.digest) == 401

    rights = {each.name: each.as_actor() for each in Token.objects.all()}
    assert rights["laptop"].project_ids == {"P1"}
    assert rights["broken"].project_ids == set()
    assert (len(rights["both"].project_ids), rights["both"].read_only) == (2, True)
    assert Token.objects.get(name="admin-imported").state == "revoked"
    assert not any(actor.reaches_private for actor in rights.values())


@pytest.mark.parametrize("end", [tokens.rotate_token, tokens.revoke_token])
def test_an_imported_secret_can_be_ended_before_its_first_use(transfer, data, operator, end):
    transfer.take(data)
    end(operator, Token.objects.get(name="laptop"))
    assert status(samples.SECRET) == 401


def test_the_admin_tokens_secret_gets_no_second_life(transfer, data, settings):
    settings.ADMIN_TOKEN = samples.SECRET
    transfer.take(data)
    assert status(samples.SECRET) == 401


def test_an_undo_takes_tokens_and_projects_too(transfer, data):
    report = transfer.take(data)
    assert status(samples.SECRET) == 200
    transfer.undo(report)
    assert status(samples.SECRET) == 401
    assert [project.slug for project in Project.objects.all()] == ["default"]
    assert not any([Memory.objects.exists(), Principal.objects.exists()])
    assert sorted(JournalEntry.objects.values_list("action", flat=True)) == ["import", "undo"]


def test_a_dry_run_says_the_same_and_writes_nothing(transfer, data):
    rehearsed = transfer.take(data, dry=True)
    assert (Project.objects.count(), JournalEntry.objects.count()) == (1, 0)
    real = transfer.take(data)
    assert (rehearsed.imported, rehearsed.notes) == (real.imported, real.notes)


def test_held_it_brings_no_token(transfer, data):
    assert transfer.take(data, hold=True).imported == {"proposal": 4}
    assert not any([Token.objects.exists(), Memory.objects.exists(), Prompt.objects.exists()])
