import re
from datetime import UTC, datetime

import pytest
from django.contrib.admin.models import LogEntry

from memories.errors import Held
from memories.judgments.relations import Verdict, compare
from memories.lifecycle import archive_memories
from memories.models import JournalEntry, Memory, Prompt, Proposal, Relation
from sessions_app.lifecycle import start_session
from sessions_app.summaries import write_summary
from tests.memories.governance.test_erasure import SECRET, places_holding
from tests.memories.governance.visitor import Visitor, words


@pytest.fixture
def desk(curator):
    return Visitor(curator)


def active():
    return sorted(Memory.objects.active().values_list("content", flat=True))


def test_search_is_ranked_and_filters_narrow_it(desk, remember, operator, project, agent):
    best = remember("Redis eviction", "Redis eviction is allkeys-lru.", tags=["cache"])
    weaker = remember("Queues", "The queue has an eviction rule in Redis too, among much else.")
    rule = remember("Tabs", type="user", actor=agent)
    gone = remember("Redis eviction of old", "Redis eviction was off.")
    archive_memories(operator, project, [gone.id])
    desk.do("refute", rule, reason="Spaces now.")

    assert desk.list(Memory, q="redis eviction") == [best, weaker]
    assert desk.list(Memory, q="redis eviction", status="any") == [best, weaker, gone]
    assert desk.list(Memory, q="redis", tag="cache") == desk.list(Memory, tag="cache") == [best]
    assert desk.list(Memory, status="archived") == desk.list(Memory, q=gone.id) == [gone]
    for narrowing in ({"type": "user"}, {"agent": "laptop"}, {"review": "refuted"}):
        assert desk.list(Memory, **narrowing) == [rule]
    assert desk.list(Memory, review="fresh", project="app") == [weaker, best]


def test_adding_and_revising(desk, project):
    text = {"title": "Port", "type": "project", "tags": "Net, ops"}
    desk.do("add", model=Memory, project=project.id, content="    It is\r\n80.", **text)
    old = Memory.objects.get()
    assert (old.content, old.tags, old.actor_name) == ("    It is\n80.", ["net", "ops"], "curator")

    page = desk.do("revise", old, content="It is 443.", reason="TLS", **text)
    assert "<ins>443</ins>" in page.text
    assert "TLS" in words(page)
    desk.undo(page)
    assert active() == [old.content]


def test_a_page_offers_the_operations_that_fit(desk, remember):
    page = desk.open(remember("Port"))
    assert "Revise Confirm Refute Archive Move Promote Pin Port." in words(page)
    assert ">Confirm</button>" in page.text
    assert ">Archive</a>" in page.text


def test_an_untouched_form_changes_nothing(desk, remember):
    memory = remember("Port", occurred_at=datetime(2024, 5, 6, 7, 8, 9, tzinfo=UTC))
    fields = {"title": "Port", "content": "Port.", "type": "project"}
    page = desk.do("revise", memory, occurred_at="2024-05-06T07:08", **fields)
    assert "Nothing was changed" in words(page)


def test_a_revision_that_comes_too_late_keeps_what_was_typed(desk, remember):
    memory = remember("Port", topic_key="port")
    remember("Newer", topic_key="port")
    page = desk.do("revise", memory, title="Port", content="An hour's work", type="project")
    assert "does not apply" in words(page)
    assert "An hour's work" in words(page)


def test_bulk_operations_ask_why_and_pass_over_what_they_do_not_fit(desk, remember):
    one, two, three = map(remember, ("One", "Two", "Three"))
    assert "Confirmed 2 memories" in words(desk.select("confirm", one, two))
    assert "Archive 2 memories" in words(desk.select("archive", one, two))
    assert len(active()) == 3

    desk.do("archive", one, reason="Stale")
    page = desk.do("archive", one, two, three)
    assert "Archived 2 memories. Left 1 alone: “Archive” does not apply to “One”." in words(page)
    desk.undo(page)
    desk.do("restore", one)
    assert len(active()) == 3
    assert JournalEntry.objects.get(reason="Stale").actor_name == "curator"


def test_merging_starts_from_the_joined_text(desk, remember):
    one, two = remember("One", tags=["a"]), remember("Two", tags=["b"])
    initial = desk.select("merge", one, two).context["form"].initial
    assert (initial["content"], initial["tags"]) == ("One.\n\nTwo.", ["a", "b"])
    desk.do("merge", one, two, title="Both", content="Both.", type="project")
    assert active() == ["Both."]


def test_moving_links_the_copy_and_the_original_for_those_who_reach_both(
    site, desk, remember, other_project
):
    memory = remember("Misfiled")
    assert "valid choice" in words(desk.do("move", memory, target=other_project.id))
    assert "Moved to" in words(site.do("move", memory, target=other_project.id))
    assert "Moved from" in words(site.open(other_project.memories.get()))
    assert "Moved to" not in words(desk.open(memory))


@pytest.mark.parametrize("verb", Relation.Verb.values)
def test_each_verdict_overrules_an_agents(desk, agent, project, remember, verb):
    new, old = remember("Port", "It is 443."), remember("Port", "It is 80.")
    relation = compare(agent, project, new.id, old.id, Verdict("supersedes", "A guess")).relation
    page = desk.do("judge", relation, verb=verb, reason="I checked")
    relation.refresh_from_db()
    assert (relation.verb, relation.actor_name) == (verb, "curator")
    assert len(active()) == (1 if verb == "supersedes" else 2)
    for shown in ("<ins>443</ins>", "<del>80</del>", "A guess", "I checked"):
        assert shown in page.text


def test_one_stale_proposal_does_not_hold_up_the_others(desk, governed, agent, operator, remember):
    memory = remember("Old")
    for write in (
        lambda: archive_memories(agent, governed, [memory.id]),
        lambda: remember("New", actor=agent),
    ):
        with pytest.raises(Held):
            write()
    archive_memories(operator, governed, [memory.id])
    page = desk.do("approve", *Proposal.objects.all())
    assert "not active" in words(page)
    assert active() == ["New."]
    desk.do("reject", *desk.list(Proposal), reason="Done by hand")
    assert desk.list(Proposal) == []


def test_a_proposal_that_changed_after_it_was_read_is_not_approved(desk, governed, agent):
    session = start_session(agent, governed).session
    with pytest.raises(Held):
        write_summary(agent, session, summary="Harmless", final=False)
    [seen] = set(re.findall(r'name="seen" value="(\w+)"', desk.open(Proposal.objects.get()).text))
    with pytest.raises(Held):
        write_summary(agent, session, summary="Unread", final=False)
    assert "has changed" in words(desk.do("approve", Proposal.objects.get(), seen=seen))
    assert Proposal.objects.get().is_pending


def test_a_summary_version_shows_its_difference_and_is_restored(desk, project, agent):
    session = start_session(agent, project).session
    for goal in ("Ship", "Stall"):
        write_summary(agent, session, summary=f"## Goal\n{goal}", final=True)
    *_, first, second = session.versions.order_by("id")
    assert "<del>Ship</del><ins>Stall</ins>" in desk.open(second).text
    desk.do("restore", first)
    session.refresh_from_db()
    assert session.summary == first.summary

    for name in ("abandon", "delete"):
        desk.do(name, session)
    assert desk.list(type(session)) == []
    desk.do("restore", session)
    assert desk.list(type(session), status="abandoned") == [session]


def test_prompts_are_added_revised_found_and_deleted(desk, project):
    desk.do("add", model=Prompt, project=project.id, title="Review", content="Read the diff.")
    desk.do("revise", Prompt.objects.get(), title="Review", content="Read the tests.")
    [prompt] = desk.list(Prompt, q="read")
    assert prompt.content == "Read the tests."
    desk.do("delete", prompt)
    assert len(desk.list(Prompt, deleted="only")) == 2


def test_the_journal_finds_a_rows_history_and_undoes_it(desk, remember):
    memory, _ = remember("Port"), remember("Other")
    desk.do("archive", memory, reason="Stale")
    entry, _ = desk.list(JournalEntry, subject=memory.id)
    assert desk.list(JournalEntry, actor="curator", q="stale", about="memory") == [entry]
    assert "Archived “Port” Stale" in words(desk.get("/admin/memories/journalentry/"))
    assert "status: active status: archived" in words(desk.open(entry))
    assert "Undone" in words(desk.do("undo", entry, reason="My mistake"))
    assert "Port." in active()


def test_erasing_offers_the_copies_and_leaves_no_trace(
    site, remember, other_project, administrator
):
    memory = remember("Vault", f"The code is {SECRET}.")
    site.do("move", memory, target=other_project.id)
    copy = other_project.memories.get()
    LogEntry.objects.log_actions(administrator.pk, [memory], 2, f"Saw {SECRET}")
    assert site.form("erase", memory).context["form"].initial["relatives"] == [copy.id]
    assert "required" in words(site.do("erase", memory))

    page = site.do("erase", memory, relatives=[copy.id], certain="on")
    assert "Backups and exports made before now still hold the text" in words(page)
    assert places_holding(SECRET) == []


def test_a_form_says_when_something_was_removed(site, project):
    fields = {"type": "project", "title": "Door", "content": "It is <private>blue</private>."}
    page = site.do("add", model=Memory, project=project.id, **fields)
    assert "Removed before saving, and marked [REDACTED]: private." in words(page)
