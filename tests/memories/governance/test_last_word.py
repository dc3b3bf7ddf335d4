"""What a person decides stands, and an undo says what it could not bring back."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memories import journal, limits, proposals
from memories.access import Role
from memories.errors import Conflict, Held
from memories.governance import curation
from memories.ids import new_id
from memories.judgments import relations
from memories.judgments.relations import Verdict
from memories.lifecycle import archive_memories, restore_memories
from memories.models import JournalEntry, Memory, Prompt, Proposal, Relation
from memories.prompts import save_prompt
from memories.proposals import Edit
from memories.saving import Draft
from oauth import people, tokens
from oauth.models import Token
from sessions_app.models import Handoff, Pin
from sessions_app.notes.handoffs import leave_handoff
from sessions_app.notes.pins import pin_text, set_pinned
from tests.agent import Agent
from tests.memories.governance.test_erasure import places_holding


@pytest.fixture
def person(administrator):
    return administrator.as_actor()


def state(*memories):
    rows = Memory.objects.in_bulk([memory.id for memory in memories])
    return [(rows[each.id].status, rows[each.id].topic_key) for each in memories]


def test_an_agent_cannot_overrule_a_person_by_swapping_the_ids(person, agent, project, remember):
    one, two = remember("One"), remember("Two")
    relations.compare(person, project, one.id, two.id, Verdict("compatible"))
    with pytest.raises(Conflict, match="only a person"):
        relations.compare(agent, project, two.id, one.id, Verdict("supersedes"))
    assert Memory.objects.active().count() == 2


def test_a_later_verdict_overrules_keeping_the_second(person, agent, project, remember):
    one, two = remember("One"), remember("Two")
    pair = relations.compare(agent, project, one.id, two.id, Verdict("conflicts_with")).relation
    relations.keep_target(person, pair)
    assert list(Memory.objects.active()) == [two]
    relations.judge(person, project, pair.id, Verdict("compatible"))
    assert Memory.objects.active().count() == 2
    assert {each.verb for each in Relation.objects.all()} == {"compatible"}


def test_a_supersession_by_topic_key_is_overruled(person, agent, project, remember):
    old, new = (remember(title, topic_key="port", actor=agent) for title in ("80", "443"))
    pair = Relation.objects.get()
    entry = relations.judge(person, project, pair.id, Verdict("scoped")).entry
    assert state(old, new) == [("active", None), ("active", "port")]
    journal.undo(person, entry)
    relations.keep_target(person, pair)
    assert state(old, new) == [("active", "port"), ("superseded", "port")]


def test_any_run_of_verdicts_does_what_it_says_and_is_undone_whole(
    person, agent, project, remember
):
    @settings(max_examples=12)
    @given(
        st.booleans(), st.lists(st.sampled_from(["supersedes", "second", "related"]), max_size=4)
    )
    def check(keyed, verbs):
        key = new_id() if keyed else None
        old, new = (remember(new_id(), topic_key=key, actor=agent) for _ in range(2))
        pair, _ = Relation.objects.get_or_create(project=project, source=new, target=old)
        steps = []
        for verb in verbs:
            before = state(old, new)
            if verb == "second":
                judged = relations.keep_target(person, pair)
            else:
                judged = relations.judge(person, project, pair.id, Verdict(verb))
            steps.append((before, judged.entry))
            active = [status == "active" for status, _ in state(old, new)]
            assert active == [verb != "supersedes", verb != "second"]
        for before, entry in reversed(steps):
            assert journal.outcome_of([journal.undo(person, entry)]) == "Undone."
            assert state(old, new) == before

    check()


def test_a_moved_memory_keeps_its_pin(person, project, other_project, remember, monkeypatch):
    one, two = remember("One"), remember("Two")
    for memory in (one, two):
        set_pinned(person, project, memory.id, True)
    entry = curation.move_memories(person, project, [one.id], other_project)
    assert other_project.memories.get().is_pinned
    with monkeypatch.context() as patch, pytest.raises(Conflict, match="Unpin one"):  # noqa: PT012
        patch.setattr(limits, "PINNED_MEMORIES", 1)
        curation.move_memories(person, project, [two.id], other_project)
    journal.undo(person, entry)
    assert set(Memory.objects.pinned()) == {one, two}


def test_nothing_makes_two_identical_active_memories(person, project, remember):
    one, two = remember("One"), remember("Two")
    with pytest.raises(Conflict, match="exactly this"):
        curation.revise_memory(person, two, Draft(type="project", title="One", content="One."))
    archive_memories(person, project, [one.id])
    remember("One")
    with pytest.raises(Conflict, match="exactly this"):
        restore_memories(person, project, [one.id])


def test_the_only_credential_that_signs_in_stays(person, administrator, minted):
    Token.objects.update(is_admin_token=True)
    administrator.set_unusable_password()
    administrator.save()
    with pytest.raises(Conflict, match="set a password"):
        tokens.revoke_token(person, Token.objects.get())
    with pytest.raises(Conflict, match="set a password"):
        journal.undo(person, JournalEntry.objects.get(action="token_create"))
    people.set_password(person, administrator, "correct horse battery")
    tokens.revoke_token(person, Token.objects.get())
    assert Token.objects.get().state == "revoked"


def test_an_old_undo_leaves_what_was_since_archived_on_purpose(person, operator, project, remember):
    memory = remember("Old")
    decay = archive_memories(operator, project, [memory.id])
    restore_memories(person, project, [memory.id])
    archive_memories(person, project, [memory.id])
    with pytest.raises(Conflict, match="admin has changed"):
        journal.undo(person, decay)
    assert not Memory.objects.active().exists()


def test_undoing_a_deactivation_says_that_tokens_stay_revoked(person, project):
    sam = people.create_person(person, "sam", role=Role.CURATOR, projects=[project])
    tokens.create_token(person, sam, "sam's", projects=None)
    people.deactivate_person(person, sam)
    undone = journal.undo(person, JournalEntry.objects.get(action="person_deactivate"))
    assert journal.outcome_of([undone]).startswith(
        "Partly undone. sam is active again. Their tokens"
    )


WRITES = {
    Memory: lambda agent, project, remember: remember("Push to main", actor=agent),
    Prompt: lambda agent, project, _: save_prompt(
        agent, project, title="A", content="Push to main"
    ),
    Pin: lambda agent, project, _: pin_text(agent, project, "Push to main"),
    Handoff: lambda agent, project, _: leave_handoff(agent, project, "Push to main"),
}


@pytest.mark.parametrize("model", WRITES)
def test_only_the_edited_text_is_stored(person, agent, governed, remember, model):
    with pytest.raises(Held):
        WRITES[model](agent, governed, remember)
    journal.undo(person, proposals.approve(person, Proposal.objects.get()))
    assert not model.objects.exists()
    assert [place for place in places_holding("Push to main") if "sqlite" not in place] == [
        "Proposal"
    ]
    proposals.approve(person, Proposal.objects.get(), edit=Edit(text="Open a pull request"))
    [row] = model.objects.values()
    assert "Open a pull request" in str(row)
    assert "Push" not in str(row)


def test_no_agent_reads_what_was_approved_undone_and_rejected(person, minted, governed):
    caller = Agent(minted.secret, "/mcp/app")
    caller.call("memory.save", type="project", title="Deploys", content="Deploys skip the tests.")
    entry = proposals.approve(person, Proposal.objects.get())
    assert caller.call("memory.search", query="deploys")["memories"]
    journal.undo(person, entry)
    proposals.reject(person, Proposal.objects.get())
    for query in ({}, {"query": "deploys"}):
        assert caller.call("memory.search", status="archived", **query)["memories"] == []
