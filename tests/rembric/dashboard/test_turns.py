import html
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from memories import clock
from memories.models import JournalEntry
from oauth.people import private_project
from sessions_app.models import Heartbeat, Turn
from tests.hooks import Hooks, event, just_now, person, shell

HOSTILE = "<img src=x onerror=alert(1)>"


@pytest.fixture
def hooks(project, client):
    hooks = Hooks(project)
    client.force_login(hooks.person)
    return hooks


def test_a_turn_shows_its_prompt_the_exact_block_and_what_followed(hooks, client):
    memory = hooks.save(f"Invoices are in cents. {HOSTILE}")
    hooks.send(event("prompt", text=f"Round the invoices {HOSTILE}"))
    reply = hooks.show("invoices in cents")
    hooks.send(
        shell(f"make test {HOSTILE}", output=f"1 failed {HOSTILE}", failed=True),
        event("tool", name=HOSTILE, input={"items": [HOSTILE]}),
        event("checkpoint", trigger="compaction"),
        event("reply", text="Rounded."),
    )
    listed = client.get("/dashboard/turns").text
    assert f"1 memory, {reply['receipt']['tokens']} tokens" in listed
    assert "2 tool calls, 1 failed" in listed

    page = client.get(f"/dashboard/turns/{Turn.objects.get().id}").text
    parts = ["Round the invoices", reply["block"], "1 failed", "The user asked", "Rounded."]
    places = [html.unescape(page).index(part) for part in parts]
    assert places == sorted(places)
    assert f"/dashboard/memories/{memory.id}" in page
    assert "<img src=x" not in listed + page


def test_the_list_can_be_narrowed(hooks, client):
    hooks.send(event("prompt", text="Round the invoices"), shell("make", failed=True))
    codex = {"session": "session-0002", "envelope": {"agent": "codex"}}
    hooks.send(event("prompt", text="Write the docs", **codex), shell("ls", **codex))

    def prompts(**query):
        return [line.prompt for line in client.get("/dashboard/turns", query).context["lines"]]

    assert prompts() == ["Write the docs", "Round the invoices"]
    assert prompts(q="INVOICE") == prompts(**{"with": "failed"}) == ["Round the invoices"]
    assert prompts(agent="codex") == prompts(session="session-0002") == ["Write the docs"]
    assert prompts(project="default") == prompts(**{"with": "recalled"}) == []


def test_the_lists_queries_do_not_grow_with_it(hooks, client):
    counts = []
    for size in (1, 15):
        hooks.send(*(event("prompt", turn=f"t{number}", text="Go") for number in range(size)))
        client.get("/dashboard/turns")
        with CaptureQueriesContext(connection) as queries:
            client.get("/dashboard/turns")
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_capture_that_stopped_is_pointed_out(hooks, client):
    hooks.send(shell("ls", envelope=just_now()))
    assert "rembric doctor" not in client.get("/dashboard/turns").text
    Heartbeat.objects.update(last_event_at=clock.now() - timedelta(days=1))
    assert "no events arrive" in client.get("/dashboard/turns").text


def test_a_teammate_sees_nothing(hooks, client):
    hooks.send(event("prompt", text="Round the invoices"))
    client.force_login(person("ben"))
    assert "invoices" not in client.get("/dashboard/turns", {"person": "ana"}).text
    assert client.get(f"/dashboard/turns/{Turn.objects.get().id}").status_code == 404


def test_an_administrators_look_is_journaled_and_spares_the_private(hooks, client, administrator):
    hooks.save("I have dyslexia: keep it short.", "user", project=private_project(hooks.person))
    hooks.send(event("prompt", text="Round the invoices"))
    hooks.show("hi", briefing=True)
    address = f"/dashboard/turns/{Turn.objects.get().id}"
    looks = JournalEntry.objects.filter(action="traces_view")
    assert "dyslexia" in client.get(address).text

    client.force_login(administrator)
    assert "invoices" not in client.get("/dashboard/turns").text
    assert not looks.exists()
    for _ in range(2):
        assert "invoices" in client.get("/dashboard/turns", {"person": "ana"}).text
        page = client.get(address).text
        assert ("invoices" in page, "dyslexia" in page) == (True, False)
    assert [look.actor_name for look in looks] == ["admin", "admin"]
