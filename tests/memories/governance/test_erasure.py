from dataclasses import replace
from pathlib import Path

import pytest
from django.apps import apps
from django.core import serializers
from django.db import connection

from memories import journal, proposals
from memories.errors import Conflict, Forbidden, Held, InvalidInput
from memories.governance import erasure
from memories.governance.curation import draft_of, revise_memory
from memories.judgments.confirmations import confirm_memories
from memories.judgments.relations import Verdict, compare
from memories.lifecycle import archive_memories
from memories.lineage import head_of
from memories.models import Memory, Prompt, Proposal
from memories.prompts import save_prompt
from sessions_app.lifecycle import start_session
from sessions_app.notes.handoffs import leave_handoff
from sessions_app.notes.pins import pin_text
from sessions_app.summaries import write_summary

SECRET = "zebrafjord"
TEXT = f'The "vault" door ünlocks with {SECRET}\nsee ops/{SECRET}.md'


def places_holding(text):
    """Every table, and on SQLite every file, in which the text can be read."""
    found = [
        model.__name__
        for model in apps.get_models()
        if text in serializers.serialize("json", model._base_manager.all())
    ]
    if connection.vendor == "sqlite":
        database = Path(connection.settings_dict["NAME"])
        files = database.parent.glob(f"{database.name}*")
        found += [file.name for file in files if text.encode() in file.read_bytes()]
    return found


@pytest.fixture(autouse=True)
def deleted_text_lingers(default_project):
    """Some builds of SQLite overwrite what is deleted, which would hide a missing compaction."""
    if connection.vendor == "sqlite":
        connection.cursor().execute("PRAGMA secure_delete = OFF")


@pytest.fixture
def quoted(project, agent, remember):
    """A memory, with its text quoted wherever an agent can write."""
    memory, other, third = remember("Vault", TEXT), remember("Other"), remember("Third")
    session = start_session(agent, project, description=TEXT).session
    write_summary(agent, session, summary=f"## Notes\n{TEXT}", final=True)
    write_summary(agent, session, summary="## Goal\nShip it", final=True)
    confirm_memories(agent, project, [memory.id, other.id], "refute", f"Because {TEXT}")
    compare(agent, project, memory.id, other.id, Verdict("related"))
    compare(agent, project, other.id, third.id, Verdict("related", TEXT, evidence={"q": [TEXT]}))
    compare(agent, project, other.id, third.id, Verdict("scoped"))
    archive_memories(agent, project, [third.id], TEXT)
    return memory


def test_an_erased_memory_is_in_no_table_and_no_file(quoted, operator):
    assert {"Memory", "Entity", "SummaryVersion", "Relation"} <= set(places_holding(SECRET))
    if connection.vendor == "sqlite":
        assert any(place.endswith("-wal") for place in places_holding(SECRET))

    erased = erasure.erase(operator, [quoted], f"It said {TEXT}")

    assert places_holding(SECRET) == []
    assert erased.compacted == (connection.vendor == "sqlite")
    assert "Backups" in erased.warning
    assert [change.subject_id for change in erased.entry.changes.all()] == [quoted.id]
    with pytest.raises(Conflict, match="cannot be undone"):
        journal.undo(operator, erased.entry)


def test_a_phrase_goes_from_every_project(quoted, operator, other_project, remember):
    remember("Elsewhere", f"Also {SECRET}.", project=other_project)
    save_prompt(operator, other_project, title="Open", content=f"Say {SECRET}")
    assert erasure.erase_phrase(operator, SECRET).rows == 3
    assert places_holding(SECRET) == []
    assert (Memory.objects.count(), Prompt.objects.count()) == (2, 0)
    with pytest.raises(InvalidInput):
        erasure.erase_phrase(operator, "the")


SPELLINGS = [f"door\n{SECRET}\nend", f"door\r\n{SECRET}\r\nend", f"door\r\n{SECRET}\nend"]


@pytest.mark.parametrize("typed", SPELLINGS[:2])
def test_a_phrase_of_several_lines_goes_whatever_its_line_ends(
    project, agent, operator, remember, typed
):
    for stored in SPELLINGS:
        remember("Door", f"The {stored}.")
        start_session(agent, project, description=f"The {stored}.")
    assert erasure.erase_phrase(operator, typed).rows == len(SPELLINGS)
    assert places_holding(SECRET) == []


@pytest.mark.parametrize(
    ("phrase", "tag"), [("Tom Lee", "Tom Lee"), ("Иван Петров", "иван петров"), ("张伟", "x")]
)
def test_a_name_goes_in_every_spelling(project, agent, operator, remember, phrase, tag):
    wrapped = phrase.upper().replace(" ", "\n  ")
    remember("Wrapped", f"Ask {wrapped}.")
    remember("Keyed", "Ask him.", topic_key=f"people/{phrase.lower().replace(' ', '-')}")
    remember("Tagged", f"Ask {phrase * (tag == 'x')}", tags=[tag])
    kept = remember("Chance", "An atom leeway.")
    session = start_session(agent, project, description=f"See {wrapped}!").session
    write_summary(agent, session, title="x" * (99 - len(phrase)) + f" {phrase}", final=True)

    erased = erasure.erase_phrase(operator, phrase, f"{phrase} asked")

    assert (erased.rows, erased.left, erased.entry.reason) == (3, 0, "[erased] asked")
    assert list(Memory.objects.all()) == [kept]
    session.refresh_from_db()
    assert session.description == "See [erased]!"
    assert len(session.title) <= 100


def test_what_quotes_an_erased_memory_goes_or_is_named(project, operator, other_project, remember):
    memory = remember("Vault", TEXT)
    quoting = remember("Note", f"As said: {TEXT.upper()}", project=other_project)
    save_prompt(operator, project, title="Open", content=f"Remember: {TEXT}")
    bystander = remember("Other")
    found = erasure.find_quotes(operator, [memory])
    assert [model for model, _ in found.keys] == [Memory, Prompt]

    erased = erasure.erase(operator, [memory], also=[quoting.id, bystander.id])

    assert (list(Memory.objects.all()), erased.rows) == ([bystander], 2)
    assert "that still hold the text: 1." in erased.warning


def test_a_quote_that_arrives_during_an_erasure_goes_too(quoted, project, agent, operator):
    def quote_again(**_):
        start_session(agent, project, description=f"Just now: {TEXT}")

    erasure.erasing.connect(quote_again)
    try:
        erasure.erase(operator, [quoted])
    finally:
        erasure.erasing.disconnect(quote_again)
    assert places_holding(SECRET) == []


def test_an_interrupted_erasure_can_be_asked_for_again(quoted, operator):
    def crash(**_):
        raise OSError

    erasure.scrubbed.connect(crash)
    try:
        with pytest.raises(OSError):  # noqa: PT011
            erasure.erase(operator, [quoted])
    finally:
        erasure.scrubbed.disconnect(crash)
    erasure.erase(operator, [Memory.objects.get(id=quoted.id)])
    assert places_holding(SECRET) == []


def test_a_phrase_goes_from_branches_and_addressees(project, agent, operator):
    pin_text(agent, project, "No deploys", scope="branch", branch=f"fix/{SECRET}")
    leave_handoff(agent, project, "Review it", to=SECRET)
    erasure.erase_phrase(operator, SECRET)
    assert places_holding(SECRET) == []


def test_erased_text_is_known_again_but_only_with_the_key(operator, remember, settings):
    erasure.erase(operator, [remember("Vault", TEXT)])
    assert erasure.was_erased(f" {TEXT.upper()} ")
    assert not erasure.was_erased("Something else")
    settings.SECRET_KEY = "another key"
    assert not erasure.was_erased(TEXT)


def test_the_lineage_closes_over_an_erased_memory(operator, remember):
    first = remember("The title of all three")
    middle = revise_memory(operator, first, replace(draft_of(first), content=TEXT)).memory
    last = revise_memory(operator, middle, replace(draft_of(first), content="Clean.")).memory
    erasure.erase(operator, [middle])
    assert head_of(Memory.objects.get(id=first.id)).memory == last
    assert Memory.objects.get(id=last.id).title == "The title of all three"


def test_the_proposal_that_made_a_memory_goes_with_it(governed, agent, operator, remember):
    with pytest.raises(Held):
        remember("Pin", SECRET, actor=agent)
    proposals.approve(operator, Proposal.objects.get())
    erasure.erase(operator, [Memory.objects.get()])
    assert places_holding(SECRET) == []


def test_an_erased_session_keeps_its_memories(project, agent, operator):
    session = start_session(agent, project, description=SECRET).session
    write_summary(agent, session, summary=SECRET, title=SECRET, final=True)
    erasure.erase(operator, [session])
    assert places_holding(SECRET) == []
    assert project.sessions.get() == session


def test_only_administrators_erase(curator, agent, remember):
    for actor in (curator.as_actor(), agent):
        with pytest.raises(Forbidden):
            erasure.erase(actor, [remember("Vault")])
        with pytest.raises(Forbidden):
            erasure.erase_phrase(actor, SECRET)
