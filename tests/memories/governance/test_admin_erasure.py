"""Erasure shows what it found, and takes only what was chosen."""

import pytest

from memories.admin.erasure_forms import MOST_TICKED
from memories.models import JournalEntry, Memory
from memories.saving import Draft, save_memory
from oauth.people import private_project
from sessions_app.lifecycle import start_session
from tests.memories.governance.test_erasure import SECRET, places_holding
from tests.memories.governance.visitor import words


def find(site, phrase=SECRET, **fields):
    return site.do("erase", model=JournalEntry, phrase=phrase, **fields)


def confirm(site, preview, **changes):
    fields = preview.context["form"].initial | {"certain": "on"} | changes
    return site.do("erase", model=JournalEntry, **fields)


def test_nothing_goes_before_it_was_shown(site, remember, agent, project):
    remember("Vault", f"The code is {SECRET}.")
    remember("Door", "The word is walnut.")
    start_session(agent, project, description=SECRET)

    preview = find(site, certain="on")
    assert f"Vault (memory in {project.slug}, active): The code is {SECRET}." in words(preview)
    assert f"{project.slug} (1 session)" in words(preview)
    assert "Door (memory" in words(confirm(site, preview, phrase="walnut"))
    assert "Vault (memory" in words(confirm(site, preview, certain=""))
    assert Memory.objects.count() == 2

    assert "Rows erased: 1. Quotes removed: 1." in words(confirm(site, preview))
    assert places_holding(SECRET) == []
    assert "Nothing holds this text" in words(find(site))
    assert "Give from 4 letters" in words(find(site, "a-b"))


def test_what_was_unticked_or_unseen_stays_and_is_named(site, remember, agent, project):
    gone, kept = remember("One", SECRET), remember("Two", SECRET)
    session = start_session(agent, project, description=SECRET).session
    preview = find(site)
    unseen = remember("Three", SECRET)

    page = confirm(site, preview, relatives=[gone.id], projects=[])

    assert set(Memory.objects.all()) == {kept, unseen}
    assert project.sessions.get().description == session.description
    assert "still hold the text: 2. It was marked only in the projects that you" in words(page)


@pytest.mark.slow
def test_a_common_word_ticks_nothing(site, remember):
    for number in range(MOST_TICKED + 1):
        remember(f"Note {number}", f"Production runs job {number}.")
    preview = find(site, "production")
    assert "relatives" not in preview.context["form"].initial
    confirm(site, preview, all_listed="on")
    assert not Memory.objects.exists()


@pytest.mark.slow
def test_a_private_memory_is_offered_without_its_text(site, curator, remember):
    text = f"The vault opens with {SECRET}."
    memory = remember("Vault", text)
    draft = Draft(type="user", title="My diary", content=f"Dear diary. {text}")
    private = save_memory(curator.as_actor(), private_project(curator), draft).memory
    for page in (find(site), site.form("erase", memory)):
        assert "A memory in curator’s private project" in words(page)
        assert "diary" not in words(page)
    site.do("erase", memory, relatives=[private.id], certain="on")
    assert places_holding(SECRET) == []
