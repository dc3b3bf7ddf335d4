"""What holds on every page of admin: reach, roles, escaping and query counts."""

import pytest
from django.contrib import admin
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from memories.admin.cells import url_of
from memories.admin.operations import Takes
from memories.models import JournalEntry, Memory
from oauth.models import Person, Token
from oauth.people import private_project
from tests.memories.governance.visitor import Visitor, address, words
from tests.memories.governance.world import populate

PAGES = admin.site._registry
HOSTILE = "<img src=x onerror=alert(1)> [a](javascript:b) ![c](http://example.com/d)"


def lists(visitor, **query):
    return [visitor.get(address(model, "changelist"), **query) for model in PAGES]


@pytest.mark.slow
def test_text_stays_text_on_every_list_page_and_form(site, project):
    rows = populate(project, HOSTILE)
    assert {type(row) for row in rows} == set(PAGES)
    responses = [site.get("/admin/"), *lists(site), *lists(site, q=HOSTILE)]
    for row in rows:
        responses.append(site.open(row))
        for name, operation in PAGES[type(row)].operations.items():
            if operation.takes == Takes.NO_ROW:
                responses.append(site.get(address(row, "do", name)))
            elif operation.form:
                responses.append(site.form(name, row))
    for response in responses:
        assert response.status_code == 200, response.request
        assert "default-src 'self'" in response["Content-Security-Policy"]
        for markup in ("<img src=x", 'href="javascript', 'src="http', " style=", "<style"):
            assert markup not in response.text, response.request
    assert sum(HOSTILE in words(response) for response in responses) > 40


@pytest.mark.slow
def test_another_projects_rows_are_in_no_list_count_filter_or_address(curator, other_project):
    foreign = populate(other_project, "classified")
    visitor, before = Visitor(curator), JournalEntry.objects.count()
    home = visitor.get("/admin/")
    assert [str(home.context[name]) for name in ("proposals", "reviews", "repositories")] == [
        "0"
    ] * 3
    for response in [home, *lists(visitor), *lists(visitor, q="classifie")]:
        assert "classified" not in response.text
        assert 'value="other"' not in response.text
    assert visitor.list(Memory, project="other") == []
    assert visitor.list(Memory, q=foreign[0].id) == []

    for row in foreign:
        assert visitor.open(row).status_code in (403, 404)
        for name, operation in PAGES[type(row)].operations.items():
            assert visitor.do(name, row).status_code in (403, 404)
            if operation.takes == Takes.ANY_ROWS:
                assert "classified" not in visitor.select(name, row).text
    assert JournalEntry.objects.count() == before


@pytest.mark.parametrize(
    ("model", "field"), [("memory", "project"), ("relation", "source"), ("memory", "session")]
)
def test_autocomplete_keeps_within_reach(site, curator, other_project, model, field):
    populate(other_project, "classified")
    query = {
        "app_label": "memories",
        "model_name": model,
        "field_name": field,
        "term": "classified",
    }
    assert site.get("/admin/autocomplete/", **query).json()["results"]
    assert Visitor(curator).get("/admin/autocomplete/", **query).json()["results"] == []


def test_not_even_an_administrator_sees_a_private_project(site, curator, remember):
    memory = remember("Mine", project=private_project(curator))
    assert site.open(memory).status_code == 404
    assert site.list(Memory) == []
    assert Visitor(curator).list(Memory) == [memory]


@pytest.mark.slow
def test_a_viewer_reads_and_changes_nothing(viewer, project):
    rows = [
        row
        for row in populate(project, "shared")
        if row._meta.app_label in ("memories", "sessions_app")
    ]
    visitor, before = Visitor(viewer), JournalEntry.objects.count()
    for row in rows:
        page = visitor.open(row)
        assert (page.status_code, page.context["buttons"]) == (200, {})
        for name in PAGES[type(row)].operations:
            assert visitor.do(name, row).status_code == 403
            visitor.select(name, row)
    assert JournalEntry.objects.count() == before


def test_a_curator_neither_erases_nor_manages_people_or_projects(curator, project, remember):
    visitor = Visitor(curator)
    assert visitor.do("erase", remember("Vault"), certain="on").status_code == 403
    assert visitor.do("erase", model=JournalEntry).status_code == 403
    assert visitor.do("configure", project).status_code == 403
    assert visitor.do("add", model=type(project), slug="mine").status_code == 403
    assert visitor.do("rights", curator, role="administrator").status_code == 403
    assert visitor.get(address(Person, "changelist")).status_code == 403


@pytest.mark.slow
def test_query_counts_stay_flat_as_rows_grow(site, project):
    def counts():
        found = {}
        for url in ["/admin/", *(address(model, "changelist") for model in PAGES)]:
            with CaptureQueriesContext(connection) as queries:
                site.get(url)
            found[url] = len(queries)
        return found

    populate(project, "first")
    few = counts()
    for text in ("second", "third"):
        populate(project, text)
    assert counts() == few


def test_djangos_own_ways_to_write_are_gone(site, remember):
    memory = remember("Port")
    assert site.client.post(url_of(memory).replace("change", "delete")).status_code == 404
    site.client.post(url_of(memory), {"content": "Changed"})
    site.select("delete_selected", memory)
    assert Memory.objects.get().content == "Port."


@pytest.mark.parametrize(
    ("query", "status"),
    [
        ({"digest__startswith": "a"}, 400),
        ({"q": "\0"}, 400),
        ({"q": "x" * 20_001}, 400),
        ({"_to_field": "digest"}, 400),
        ({"p": "9" * 30}, 200),
        ({"p": "0"}, 200),
        ({"o": "1.-2.x", "all": ""}, 200),
        ({"q": "\"unclosed ' %"}, 200),
    ],
)
def test_odd_addresses_get_an_answer(site, minted, remember, query, status):
    remember("Port")
    for model in (Token, Memory):
        assert site.get(address(model, "changelist"), **query).status_code == status


def test_a_key_of_the_wrong_kind_is_not_found(site):
    for key in ("abc", "9" * 40):
        assert site.get(address(Person, "change", key)).status_code == 404


def test_strangers_are_sent_to_sign_in_and_forms_need_their_token(administrator, remember):
    client = Client(enforce_csrf_checks=True)
    assert client.get("/admin/").url == "/dashboard/login?next=/admin/"
    client.force_login(administrator)
    response = client.post(address(Memory, "do", "confirm"), {"id": remember("Port").id})
    assert response.status_code == 403


@pytest.mark.slow
def test_each_counterpart_is_a_page_of_the_dashboard(site, project):
    pages = [*lists(site), *map(site.open, populate(project, "text"))]
    counterparts = {page.context["counterpart"] for page in pages} - {""}
    assert len(counterparts) > 10
    assert [
        counterpart for counterpart in counterparts if site.get(counterpart).status_code != 200
    ] == []
