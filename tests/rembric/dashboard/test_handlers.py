"""What holds for every page: sign-in, reach, escaping, bad input and flat query counts."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from hypothesis import given, settings
from hypothesis import strategies as st

from memories import journal
from memories.access import Role
from memories.models import (
    Confirmation,
    Entity,
    JournalEntry,
    Memory,
    PendingRepository,
    Project,
    Prompt,
    Proposal,
    Relation,
    SweepRun,
)
from memories.saving import Draft, save_memory
from oauth import people
from oauth.models import Person, Principal, Token
from rembric.dashboard.urls import urlpatterns
from sessions_app.models import Session
from tests.rembric.dashboard.conftest import memory
from tests.rembric.dashboard.sample import populate

LISTS = [
    *("", "connect", "health", "inbox", "why?q=webhooks", "memories", "memories?q=webhooks"),
    *("memories?q=webh", "sessions", "prompts", "prompts?q=migration", "judgments", "entities"),
    *("consolidation", "projects", "projects/repositories", "tokens", "lessons"),
    *("sharing", "history", "history?q=webhooks", "machines"),
]
MAINTENANCE = ["maintenance", *(f"maintenance/purge/{n}" for n in ("sessions", "memories"))]
PARAMETERS = ["q", "page", "at", "project", "status", "type", "tag", "entity", "session", "agent"]


def details():
    return [
        f"memories/{memory('How to release the storefront').id}",
        f"memories/{memory('Carts expire after 14 days').id}",
        f"sessions/{Session.objects.get().id}",
        f"prompts/{Prompt.objects.get().id}",
        f"judgments/{Relation.objects.get(verb='conflicts_with').id}",
        f"consolidation/{SweepRun.objects.get().id}",
    ]


def test_pages_carry_a_strict_content_policy(client, administrator):
    client.force_login(administrator)
    for path in ("/dashboard/", "/dashboard/login", "/no-such-page"):
        policy = client.get(path)["Content-Security-Policy"]
        assert "default-src 'self'" in policy
        assert "unsafe" not in policy
    assert "form-action 'self'" in client.get("/dashboard/")["Content-Security-Policy"]
    assert "Content-Security-Policy" not in client.post("/mcp")


def test_every_address_asks_a_stranger_to_sign_in(client, default_project):
    for route in (route for route in urlpatterns if route.name):
        path = reverse(f"dashboard:{route.name}", args=["x"] * len(route.pattern.converters))
        response = client.get(path)
        if response.status_code == 405:
            response = client.post(path)
        assert response["Location"].startswith("/dashboard/login?next="), path


def test_an_expired_sign_in_reloads_the_whole_page(client, default_project):
    response = client.get("/dashboard/memories?q=a", headers={"HX-Request": "true"})
    assert response["HX-Redirect"] == "/dashboard/login?next=/dashboard/memories%3Fq%3Da"


def test_an_empty_install_shows_every_page(visitor):
    for path in LISTS + MAINTENANCE:
        assert "<h1>" in visitor.open(path)


def test_an_outsider_sees_nothing_of_a_project(shop, other_project, visit_as):
    outsider = visit_as(Role.CURATOR, other_project)
    Memory.objects.create(project=other_project, type="user", title="Their own", revision=0)
    for path in [*LISTS, "memories?status=all&project=billing"]:
        page = outsider.open(path)
        for word in ("storefront", "Webhooks", "Invoice", "Refunds", "laptop", "shop/", "claude-c"):
            assert word not in page or (path, word) == ("connect", "claude-c"), (path, word)
        assert 'class="count"' not in page
    for path in details():
        outsider.open(path, expecting=404)
    for path in [*MAINTENANCE, "maintenance/backup/download"]:
        outsider.open(path, expecting=403)


def test_an_administrator_lists_nothing_of_a_private_project(shop, visitor, visit_as):
    visit_as(Role.CURATOR, shop)
    owner = Person.objects.get(username="curator")
    draft = Draft(type="user", title="A private habit", content="Likes tabs.")
    saved = save_memory(owner.as_actor(), people.private_project(owner), draft)
    for path in ("", "memories", "memories?status=all", "memories?q=habit", "memories?q=habi"):
        assert draft.title not in visitor.open(path), path
    assert saved.entry not in journal.visible_entries(
        Person.objects.get(username="admin").as_actor()
    )


@pytest.mark.slow
@pytest.mark.parametrize("role", [Role.VIEWER, Role.CURATOR])
def test_a_viewer_and_an_outsider_change_nothing(shop, other_project, visit_as, role):
    reach = Project.objects.all() if role == Role.VIEWER else [other_project]
    intruder = visit_as(role, *reach)
    fact, pair = memory("Orders are stored in UTC"), Relation.objects.pending().first()
    attempts = [
        *(("memories", verb, fact) for verb in ("archive", "affirm", "pin")),
        *(("judgments", verb, pair) for verb in ("related", "superseded_by", "orphan")),
        *(("sessions", verb, Session.objects.get()) for verb in ("abandon", "delete")),
        ("prompts", "delete", Prompt.objects.get()),
        ("proposals", "approve", Proposal.objects.get()),
        ("projects", "archive", shop),
        ("repositories", "discard", PendingRepository.objects.get()),
        ("tokens", "revoke", Token.objects.get()),
        ("undo", "", JournalEntry.objects.get(action="memory_archive")),
        (f"consolidation/{SweepRun.objects.get().id}/undo", "", shop),
        *((path, "", shop) for path in ("entities", "consolidation", "backup", "purge/memories")),
        ("projects/create", "", shop),
    ]
    before = JournalEntry.objects.count()
    for path, verb, row in attempts:
        page = intruder.post(f"do/{path}", do=verb, id=row.id, slug="new", next="/dashboard/why")
        assert '<div class="notice error">' in page, (path, verb)
    assert JournalEntry.objects.count() == before


def test_a_viewer_is_offered_no_change(shop, visit_as):
    viewer = visit_as(Role.VIEWER, shop)
    for path in {*LISTS, *details()} - {"tokens"}:  # They may hold read-only tokens.
        assert "/dashboard/do/" not in viewer.open(path), path


def test_stored_text_stays_text(shop, visitor):
    pages = [*LISTS, *MAINTENANCE, *details(), *(f"inbox?at={n}" for n in range(2, 6))]
    markup = "\"'><blink>"
    Memory.objects.update(title=markup, content=markup, tags=[markup], agent=markup)
    Relation.objects.update(reason=markup, evidence={markup: markup}, actor_name=markup)
    Session.objects.update(title=markup, summary=markup, description=markup, agent=markup)
    Prompt.objects.update(title=markup, content=markup, tags=[markup], actor_name=markup)
    Proposal.objects.update(title=markup, text=markup, actor_name=markup)
    Confirmation.objects.update(reason=markup, actor_name=markup)
    JournalEntry.objects.update(reason=markup, actor_name=markup)
    PendingRepository.objects.update(remotes=[markup, markup])
    Entity.objects.update(value=markup)
    Project.objects.update(display_name=markup)
    Principal.objects.update(name=markup)
    Token.objects.update(name=markup)
    seen = "".join(visitor.open(path) for path in pages)
    seen += visitor.open("memories", **dict.fromkeys(PARAMETERS, markup))
    visitor.open("memories")
    seen += visitor.press("Archive")
    assert "&lt;blink&gt;" in seen
    assert "<blink" not in seen


@pytest.mark.slow
def test_query_counts_stay_flat_as_rows_grow(shop, administrator, visitor):
    def count_queries(path):
        visitor.open(path)  # Builds the search index, and fills caches.
        with CaptureQueriesContext(connection) as queries:
            visitor.open(path)
        return len(queries)

    populate(administrator, "second-")  # So that Why this result finds a match in another project.
    few = {path: count_queries(path) for path in LISTS + MAINTENANCE}
    populate(administrator, "third-")
    assert {path: count_queries(path) for path in few} == few


def test_no_query_string_breaks_a_page(shop, visitor):
    values = st.text(max_size=12) | st.sampled_from(["-1", "9" * 30, "all", "%", "\0", "²"])

    @settings(max_examples=40)
    @given(st.sampled_from(LISTS), st.dictionaries(st.sampled_from(PARAMETERS), values))
    def check(path, query):
        refused = any("\0" in value for value in query.values())
        visitor.open(path.partition("?")[0], expecting=400 if refused else 200, **query)

    check()


def test_an_action_never_leads_to_another_site(visitor):
    for target in ("https://example.com/dashboard/", "//example.com/dashboard/", "/dashboard/\n"):
        visitor.post("do/memories", next=target)
        assert visitor.response.redirect_chain == [("/dashboard/memories", 303)]
