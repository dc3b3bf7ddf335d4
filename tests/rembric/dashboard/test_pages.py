import math
import re
from datetime import timedelta

import pytest

from memories import clock
from memories.access import Role
from memories.extraction import entities
from memories.models import (
    JournalEntry,
    Memory,
    Project,
    Prompt,
    RepositoryBinding,
    SweepRun,
)
from oauth import tokens
from oauth.models import Token
from sessions_app.lifecycle import start_session
from sessions_app.models import Session
from tests.activity import work_daily
from tests.oauth.helpers import authenticate, reach
from tests.rembric.dashboard.conftest import memory
from tests.rembric.dashboard.sample import add_history


def listed(visitor, path, **query):
    visitor.open(path, **query)
    return visitor.response.context["listing"].rows


def titles(visitor, **query):
    return [each.title for each in listed(visitor, "memories", **query)]


def test_memories_are_searched_and_filtered(shop, visitor):
    assert titles(visitor, q="floats on refunds")[0] == "Prices are integers in cents"
    assert titles(visitor, q="trigr") == ["Search uses Postgres trigrams"]
    assert titles(visitor, q=memory("A typo").id, status="all") == ["A typo"]
    assert "How to release" not in titles(visitor, q="release")
    assert "How to release" in titles(visitor, q="release", status="all")
    assert titles(visitor, q="webhook", review="needs_review") == ["Rotate the webhook secret"]
    assert titles(visitor, type="user") == ["Prefers small commits"]
    assert titles(visitor, tag="deploy") == ["How to release the storefront"]
    assert titles(visitor, entity="SHOP-187") == ["Never mock the database"]
    assert titles(visitor, project="billing") == ["Invoice numbers have no gaps"]
    assert titles(visitor, project="unknown") == []


def test_a_bulk_action_across_projects_is_undone_as_one(shop, visitor):
    chosen = Memory.objects.filter(title__regex="^(Invoice|Orders)")
    visitor.open("memories")
    assert "Archived 2 memories" in visitor.press("Archive selected", id=[m.id for m in chosen])
    assert not chosen.active().exists()
    visitor.press("Undo")
    assert chosen.active().count() == 2


def test_a_bulk_action_names_the_rows_that_it_leaves(shop, visitor):
    ids = [memory("Invoice numbers have no gaps").id, memory("A typo").id, "gone"]
    visitor.open("memories", status="any")
    page = visitor.press("Archive selected", id=ids)
    assert "Archived “Invoice numbers have no gaps”. Left 2 alone" in page
    assert "does not apply to “A typo”" in page
    assert not memory("Invoice numbers have no gaps").is_active
    assert "Select from 1 to 100 rows" in visitor.press("Archive selected")


def test_a_memory_is_pinned_refuted_and_confirmed_on_its_page(shop, visitor):
    visitor.open(f"memories/{memory('Orders are stored in UTC').id}")
    assert "Unpin" in visitor.press("Pin")
    assert "Unpin" not in visitor.press("Undo")
    visitor.press("Pin")
    visitor.press("Refute")
    assert "is required" in visitor.press("Refute")
    assert "This memory was refuted" in visitor.press("Refute", reason="They are local now.")
    assert "This memory was refuted" not in visitor.press("Confirm")
    assert titles(visitor, pinned="1") == ["Orders are stored in UTC"]


@pytest.mark.parametrize("gate", ["search", "recall"])
def test_why_shows_the_shares_and_what_the_gate_cut(shop, visitor, gate):
    asked = {"q": "failed webhooks are retried in shop", "gate": gate, "project": shop.slug}
    hit = listed(visitor, "why", **asked)[0].outcome.hit
    assert hit.memory.title.startswith("Webhooks retry")
    assert f"Keywords {hit.keyword:.2f}" in visitor.text
    cut = visitor.response.context["cut"][0].outcome.hit
    assert cut.memory.title in visitor.text.split("Kept out")[1]
    assert "An agent would get nothing" in visitor.open("why", q="zebra", gate=gate)


def test_sessions_are_paged_with_the_active_ones_first(shop, visitor):
    add_history(shop, days=16)
    oldest = Session.objects.order_by("started_at", "id").values("id")[:22]
    Session.objects.filter(id__in=oldest).update(status="active")
    last = math.ceil(Session.objects.count() / 20)
    pages = [each for n in range(last) for each in listed(visitor, "sessions", page=n + 1)]
    assert listed(visitor, "sessions", page=last + 7) == pages[20 * (last - 1) :]
    assert pages == list(Session.objects.order_by("status", "-started_at", "-id"))


def test_sessions_and_prompts_are_deleted_and_restored(shop, visitor):
    for path, row in (("sessions", Session.objects.get()), ("prompts", Prompt.objects.get())):
        visitor.open(path)
        visitor.press("Delete")
        assert listed(visitor, path) == []
        assert listed(visitor, path, include_deleted=1) == [row]
        visitor.press("Restore")
        assert listed(visitor, path) == [row]


def test_the_overview_counts_each_day(shop, visitor):
    add_history(shop, days=70)
    before = clock.now().date()
    visitor.open("")
    chart = visitor.response.context["saves"]
    days = [moment.date() for moment in Memory.objects.values_list("created_at", flat=True)]
    assert [bar.number for bar in chart.bars] == [days.count(bar.day) for bar in chart.bars]
    assert before <= chart.bars[-1].day <= clock.now().date()
    assert chart.prior_total == sum(0 < (chart.first_day - day).days <= 30 for day in days)


def test_an_empty_install_notices_the_first_call(administrator, default_project, visitor):
    page = visitor.open("", host="codex")
    assert "rembric connect codex" in page
    assert re.search(r"install\.py\S+ codex", page)
    assert "Waiting for the first call" in visitor.text
    since = visitor.response.context["since"]
    secret = tokens.create_token(administrator.as_actor(), administrator, "a", projects=None).secret
    agent = authenticate(secret)
    assert "The first call has arrived" in visitor.open("connect", since=since)
    start_session(agent, default_project, agent="codex")
    assert "It works" in visitor.open("connect", since=since)
    assert "Sessions in 30 days" in visitor.open("")


def test_a_sweep_is_run_and_undone(shop, visitor):
    work_daily(memory("The old checkout is behind a flag").project, 190)
    visitor.open(f"consolidation/{SweepRun.objects.get().id}")
    visitor.press("Undo the whole run")
    assert memory("The old checkout is behind a flag").is_active
    assert ">undone<" in visitor.open("consolidation")
    Memory.objects.filter(title__startswith="Orders").update(
        last_seen_at=clock.now() - timedelta(days=200)
    )
    assert "Archived 1 memory" in visitor.press("Run a sweep now")


def test_the_entity_index_is_rebuilt(shop, visitor):
    before = listed(visitor, "entities", kind="path", q="webhooks")
    assert [(row["value"], row["memories"]) for row in before] == [("shop/payments/webhooks.py", 2)]
    assert f"{Memory.objects.count()} memories wait" in visitor.press("Rebuild the index")
    entities.scan_backlog(60)
    assert listed(visitor, "entities", kind="path", q="webhooks") == before
    assert "memories wait" not in visitor.text


def test_a_project_is_created_bound_and_archived(shop, visitor):
    visitor.open("projects")
    visitor.press("Add a project")
    assert "is not a valid slug" in visitor.press("Add a project", slug="My App")
    visitor.press("Add a project", slug="app")
    visitor.press("Rename")
    visitor.press("Rename", display_name="Mobile")
    visitor.open("projects/repositories")
    visitor.press("Bind")
    visitor.press("Bind", project=Project.objects.get(slug="app").id)
    assert RepositoryBinding.objects.get().project.display_name == "Mobile"
    visitor.open("projects")
    visitor.press("Unbind")
    visitor.press("Archive")
    assert "Undo" in visitor.press("Archive")
    assert Project.objects.get(slug="app").is_archived
    assert not RepositoryBinding.objects.exists()


def test_a_secret_is_shown_once_and_reaches_what_was_chosen(project, other_project, visit_as):
    curator = visit_as(Role.CURATOR, project)
    curator.open("tokens")
    curator.press("Create token")
    wanted = {"name": "laptop", "access": "write"}
    assert "Choose some projects" in curator.press("Create token", **wanted)
    assert "valid choice" in curator.press("Create token", **wanted, projects=other_project.id)
    wanted["projects"] = project.id
    assert "would override" in curator.press("Create token", **wanted, all_projects="on")
    [secret] = re.findall(r"rmb_[\w-]+", curator.press("Create token", **wanted))
    assert "no-store" in curator.response["Cache-Control"]
    assert reach(secret) == {"app"}
    assert secret not in curator.open("tokens")
    curator.press("Revoke")
    curator.press("Revoke")
    assert Token.objects.get().state == "revoked"
    assert "You have no tokens" in curator.press("Delete")


def test_a_purge_shows_what_it_will_take(shop, visitor):
    assert listed(visitor, "maintenance/purge/memories") == [memory("A typo")]
    assert "There is nothing to purge" in visitor.press("Purge 1")
    assert not Memory.objects.filter(title="A typo").exists()


def test_a_backup_is_taken_and_downloaded(visitor, settings, tmp_path):
    settings.BACKUP_DIR = tmp_path
    visitor.open("maintenance/backup/download", expecting=404)
    assert "memories_project" in visitor.open("maintenance", tables=1)
    visitor.press("Back up now")
    [backup] = tmp_path.glob("rembric-*")
    for name in ("", f"/{backup.name}"):
        response = visitor.client.get(f"/dashboard/maintenance/backup/download{name}")
        assert response.getvalue() == backup.read_bytes()
    assert JournalEntry.objects.filter(action="backup_download").count() == 2
    visitor.open("maintenance/backup/download/secret-key", expecting=404)
