from dataclasses import replace

import pytest

from memories import journal, limits, proposals, saving
from memories.errors import Conflict, Forbidden, Held, NotFound
from memories.judgments.confirmations import confirm_memories
from memories.judgments.relations import Verdict, compare
from memories.lifecycle import archive_memories
from memories.models import Confirmation, Memory, Prompt, Proposal, Relation
from memories.prompts import save_prompt
from memories.saving import Draft, proposed_save, save_memories, save_memory
from memories.transactions import writing
from sessions_app.lifecycle import end_session, start_session
from sessions_app.models import Session
from sessions_app.summaries import write_summary

DRAFT = Draft(type="project", title="Queue", content="We use Redis.", topic_key="queue")


def held(write):
    with pytest.raises(Held) as outcome:
        write()
    [proposal] = Proposal.objects.filter(id__in=outcome.value.proposal_ids)
    return proposal


def what_agents_see():
    return [
        set(Memory.objects.active().values_list("content", "refuted_at", "confirmation_count")),
        set(Prompt.objects.live().values_list("content")),
        set(Relation.objects.filter(status="judged").values_list("verb", "reason")),
        set(Confirmation.objects.filter(withdrawn=False).values_list("reason")),
        set(Session.objects.values_list("title", "summary", "description")),
    ]


WRITES = {
    "save": lambda actor, project, a, b, session: save_memory(actor, project, DRAFT),
    "archive": lambda actor, project, a, b, session: archive_memories(actor, project, [a]),
    "supersede": lambda actor, project, a, b, session: compare(
        actor, project, a, b, Verdict("supersedes")
    ),
    "explain": lambda actor, project, a, b, session: compare(
        actor, project, a, b, Verdict("related", "Both concern the queue.")
    ),
    "refute": lambda actor, project, a, b, session: confirm_memories(
        actor, project, [a], "refute", "It moved."
    ),
    "prompt": lambda actor, project, a, b, session: save_prompt(
        actor, project, title="Review", content="Review the diff."
    ),
    "summary": lambda actor, project, a, b, session: write_summary(
        actor, session, summary="Moved the queue.", final=True
    ),
    "title": lambda actor, project, a, b, session: write_summary(
        actor, session, title="Queue work", final=True
    ),
}


@pytest.mark.parametrize("name", WRITES)
def test_a_write_changes_nothing_until_approved_and_undo_reopens_it(
    name, governed, agent, curator, remember
):
    a, b = remember("Jobs", topic_key="queue").id, remember("Deploys").id
    session = start_session(agent, governed).session
    before = what_agents_see()

    proposal = held(lambda: WRITES[name](agent, governed, a, b, session))
    assert what_agents_see() == before
    assert held(lambda: WRITES[name](agent, governed, a, b, session)) == proposal

    entry = proposals.approve(curator.as_actor(), proposal)
    assert what_agents_see() != before
    assert entry.actor_name == "curator"

    assert journal.undo(curator.as_actor(), entry).skipped == []
    proposal.refresh_from_db()
    assert proposal.is_pending
    if name != "title":
        assert what_agents_see() == before


def test_writes_that_add_no_text_and_retire_nothing_go_through(governed, agent, remember):
    a, b = remember("Jobs"), remember("Deploys")
    confirm_memories(agent, governed, [a.id])
    compare(agent, governed, a.id, b.id, Verdict("related"))
    assert remember("Jobs", actor=agent) == a
    assert not Proposal.objects.exists()


def test_a_write_that_could_never_succeed_is_refused_at_once(governed, agent):
    with pytest.raises(NotFound):
        archive_memories(agent, governed, ["missing"])


def test_an_approved_memory_is_the_agents_own(governed, agent, curator):
    session = start_session(agent, governed).session
    proposal = held(lambda: save_memory(agent, governed, DRAFT, session_id=session.id, agent="pi"))
    proposals.approve(curator.as_actor(), proposal)
    memory = proposal.memories.get()
    assert (memory.actor_name, memory.agent, memory.session) == ("laptop", "pi", session)
    with pytest.raises(Conflict, match="approved already"):
        proposals.approve(curator.as_actor(), proposal)


def test_each_memory_of_a_batch_is_decided_alone(governed, agent):
    with pytest.raises(Held) as outcome:
        save_memories(agent, governed, [DRAFT, Draft(type="user", title="Tabs", content="Tabs.")])
    assert len(outcome.value.proposal_ids) == 2


def test_a_proposal_outlives_the_transaction_of_its_caller(governed, agent):
    def save_within():
        with writing():
            save_memory(agent, governed, DRAFT)

    assert held(save_within).is_pending


def test_agents_cannot_decide(governed, agent):
    proposal = held(lambda: save_memory(agent, governed, DRAFT))
    for decide in (proposals.approve, proposals.reject):
        with pytest.raises(Forbidden):
            decide(agent, proposal)


def test_a_proposal_that_no_longer_applies_stays_pending(governed, agent, operator, remember):
    memory = remember("Jobs")
    proposal = held(lambda: archive_memories(agent, governed, [memory.id]))
    archive_memories(operator, governed, [memory.id])
    with pytest.raises(Conflict, match="not active"):
        proposals.approve(operator, proposal)
    assert Proposal.objects.get().is_pending


def test_an_approval_stands_while_its_write_does(governed, agent, operator, remember):
    entry = proposals.approve(operator, held(lambda: save_memory(agent, governed, DRAFT)))
    remember("Newer", topic_key="queue")
    with pytest.raises(Conflict, match="stays approved"):
        journal.undo(operator, entry)


def test_a_rejected_text_is_known_again_until_the_rejection_is_undone(
    project, other_project, operator
):
    [lesson] = proposals.propose(operator, project, [proposed_save(project, DRAFT)], "learned")
    entry = proposals.reject(operator, lesson)
    assert proposals.was_rejected(project, "we  use REDIS.")
    assert not proposals.was_rejected(other_project, DRAFT.content)
    journal.undo(operator, entry)
    assert not proposals.was_rejected(project, DRAFT.content)


def test_only_the_newest_transcript_waits_and_only_what_was_read_is_approved(
    governed, agent, operator
):
    session = start_session(agent, governed).session
    read = held(lambda: write_summary(agent, session, summary="One turn", final=False))
    held(lambda: write_summary(agent, session, summary="Two turns", final=False))
    assert Proposal.objects.get().text == "Two turns"
    with pytest.raises(Conflict, match="has changed"):
        proposals.approve(operator, read)


def test_summaries_approved_after_the_session_ended_still_merge(governed, agent, operator):
    session = start_session(agent, governed).session
    waiting = [
        held(lambda text=text: write_summary(agent, session, summary=text, final=True))
        for text in ("## Goal\nShip", "## Files\napp.py")
    ]
    end_session(agent, session)
    for proposal in waiting:
        proposals.approve(operator, proposal)
    session.refresh_from_db()
    assert "Ship" in session.summary
    assert "app.py" in session.summary


def test_a_session_starts_at_once_and_its_description_waits(governed, agent, operator):
    assert start_session(agent, governed, description="Fix it").session.description is None
    entry = proposals.approve(operator, Proposal.objects.get())
    assert Session.objects.get().description == "Fix it"
    journal.undo(operator, entry)
    assert Session.objects.get().description is None


def test_an_agent_cannot_fill_the_queue_without_end(governed, agent, operator, monkeypatch):
    monkeypatch.setattr(limits, "PENDING_PROPOSALS", 1)
    another = replace(DRAFT, content="We use SQS.")
    first = held(lambda: save_memory(agent, governed, DRAFT))
    with pytest.raises(Conflict) as refusal:
        save_memory(agent, governed, another)
    assert refusal.value.code == "proposal_limit_reached"
    assert list(Proposal.objects.all()) == [first]

    assert held(lambda: save_memory(agent, governed, DRAFT)) == first
    session = start_session(agent, governed).session
    held(lambda: write_summary(agent, session, summary="A transcript", final=False))
    proposals.reject(operator, first)
    held(lambda: save_memory(agent, governed, another))


def test_a_repeat_of_a_memory_that_is_archived_meanwhile_is_held(
    governed, agent, operator, monkeypatch
):
    twin, prepare = save_memory(operator, governed, DRAFT).memory, saving.prepare_memories

    def archive_first(*arguments):
        archive_memories(operator, governed, [twin.id])
        return prepare(*arguments)

    monkeypatch.setattr(saving, "prepare_memories", archive_first)
    held(lambda: save_memory(agent, governed, DRAFT))
    assert not Memory.objects.active().exists()
