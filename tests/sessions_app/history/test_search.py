"""What an agent finds in history, by keywords alone and with no background work."""

import json
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memories import clock, projects
from memories.lib.json_bodies import compact_json
from memories.search import index
from memories.search.passages import LENGTH, split
from sessions_app.history.commits import SentCommit, record_commits
from sessions_app.history.excerpts import plain
from sessions_app.tasks import history_backlog, reflection
from tests.hooks import event, shell

FILLER = "\n\n".join(f"Step {n} tidies one more module and its tests. " * 8 for n in range(30))


def commit(subject, *, sha="a" * 40, **fields):
    moment = clock.now().replace(hour=0, minute=0, second=0, microsecond=0)
    return SentCommit(sha=sha, author="Ana", authored_at=moment, subject=subject, **fields)


def test_an_exchange_is_found_at_once_dated_and_attributed(ana):
    ana.say("Shall we use numpy here?", "No: it doubles the image size.", branch="slim")
    ana.say("Rename the cart module", "Renamed.")

    [found] = ana.search("why no numpy")

    assert found["at"].startswith(f"{clock.now() - timedelta(minutes=1):%Y-%m-%d}"[:7])
    assert found | {"id": "", "at": ""} == {
        "id": "",
        "kind": "exchange",
        "at": "",
        "by": "ana",
        "branch": "slim",
        "prompt": "Shall we use numpy here?",
        "reply": "No: it doubles the image size.",
    }
    assert ana.search("zeppelin") == []


def test_the_end_of_a_long_reply_is_quoted_within_the_budget(ana):
    for number in range(10):
        ana.say(f"Tidy part {number}", f"{FILLER}\n\nThe cause was a stale é{number} lockfile.")

    reply = ana.agent.call("memory.search_history", query="stale lockfile")

    assert len(compact_json(reply).encode()) < 6_000
    assert ["stale é" in each["reply"] for each in reply["results"]] == [True] * 7
    rest = ana.agent.call("memory.search_history", query="stale lockfile", offset=7)
    assert (reply["nextOffset"], len(rest["results"]), rest["nextOffset"]) == (7, 3, None)
    assert len({each["id"] for each in reply["results"] + rest["results"]}) == 10


def test_yes_and_a_bare_command_belong_to_the_exchange_before(ana):
    ana.say("Should invoices be immutable?", "I suggest so. Shall I?")
    ana.say("yes", "Invoices now get a voided_at column.")
    ana.say("/commit", "Committed.")
    ana.say("/review the cart", "It looks fine.")

    [found] = ana.search("voided_at")

    whole = ana.whole(found["id"])
    assert found["prompt"] == "Should invoices be immutable?"
    assert [part["text"] for part in whole["parts"]][2::2] == ["yes", "/commit"]
    assert whole["after"]["parts"][0]["text"] == "/review the cart"
    assert "before" not in whole


def test_events_in_any_order_make_the_same_exchanges(ana):
    ana.say("Fix the cart", "Fixed the cart.")
    ana.send(event("reply", 4000, turn="late", session=ana.session, text="The kiwi is ripe."))
    assert ana.asked("kiwi") == ["Fix the cart"]

    ana.send(event("prompt", 3999, turn="late", session=ana.session, text="How is the fruit?"))

    assert (ana.asked("kiwi"), ana.asked("cart")) == (["How is the fruit?"], ["Fix the cart"])


def test_of_a_tool_s_output_only_the_error_line_is_kept(ana):
    ana.say("Run the tests", fails="collecting quokka\nImportError: no module named walrus")

    [found] = ana.search("walrus")

    assert found["error"] == "ImportError: no module named walrus"
    assert ana.search("quokka") == []


def test_a_turn_that_never_ends_gets_its_errors_from_the_backlog(ana):
    ana.send(event("prompt", text="Run the tests"))
    ana.send(shell("make", output="KeyError: 'walrus'", failed=True))
    history_backlog(10)
    assert ana.asked("walrus") == ["Run the tests"]


def test_filters(ana):
    ana.say("Cache the cart", branch="cache", edits=["web/cart/views.py"], days_ago=9)
    ana.say("Test the cart", branch="main", edits=["tests/test_cart.py"])
    day = f"{clock.now() - timedelta(days=9, minutes=1):%Y-%m-%d}"

    assert ana.asked("cart", branch="cache") == ["Cache the cart"]
    assert ana.asked("cart", file="views.py") == ana.asked(file="./web/cart/views.py")
    assert ana.asked(file="cart/views.py") == ["Cache the cart"]
    assert ana.asked("cart", **{"from": day, "to": day}) == ["Cache the cart"]
    assert ana.asked("cart", **{"from": "3 days ago"}) == ["Test the cart"]
    assert ana.asked() == ["Test the cart", "Cache the cart"]
    assert ana.asked("cart", kind="commit") == []
    assert "from:" in ana.agent.refusal("memory.search_history", **{"from": "soon"})["message"]


def test_a_day_in_the_query_is_understood(ana):
    for days_ago in (20, 3, 30):
        ana.say(f"Work on part {days_ago}", days_ago=days_ago)
    weekday = f"{clock.now() - timedelta(days=3, minutes=1):%A}"
    assert ana.asked(f"what happened last {weekday}")[0] == "Work on part 3"


def test_a_hit_names_the_later_exchange_that_may_amend_it(ana):
    ana.say("Where do orders live?", "Orders live in MySQL.", days_ago=9)
    ana.say("Move the orders", "Orders now live in PostgreSQL.")
    ana.say("Paint the button", "It is green.")

    found = {each["prompt"]: each for each in ana.search("where orders live")}

    assert found["Where do orders live?"]["seeLater"] == found["Move the orders"]["id"]
    assert "seeLater" not in found["Move the orders"]


def test_a_person_s_exchanges_are_theirs_alone_in_results_and_scores(ana, ben, project):
    ben.say("Plan the kiwi launch", "On Monday.")
    ben.say("Plan the mango launch", "On Friday.")
    before = ben.search("kiwi mango launch")
    for _ in range(5):
        ana.say("A secret about kiwi", "Kept.")
    ana.agent.call("memory.checkpoint", text="Halfway through the kiwi secret.")

    assert ben.search("kiwi mango launch") == before
    assert ben.search("secret") == []
    assert {each["kind"] for each in ana.search("secret", limit=9)} == {"exchange", "checkpoint"}
    theirs = ana.search("secret")[0]["id"]
    assert ben.agent.refusal("memory.get_history", ids=[theirs])["code"] == "not_found"


def test_summaries_handoffs_and_commits_are_the_project_s(ana, ben, project):
    ana.say("Speed up the export", branch="fast")
    ana.agent.call("memory.session_summary", summary="## Goal\nA faster walrus export")
    ana.agent.call("memory.handoff", content="The walrus export needs a review.")
    record_commits(ana.actor, project, [commit("Stream the walrus export", paths=["export.py"])])

    found = {each["kind"]: each for each in ben.search("walrus export")}

    assert {kind: each["by"] for kind, each in found.items()} == {
        "summary": "ana",
        "handoff": "ana",
        "commit": "Ana",
    }
    assert (found["summary"]["branch"], ben.whole(found["commit"]["id"])["sha"]) == (
        "fast",
        "a" * 40,
    )

    ana.agent.call("memory.session_summary", summary="## Goal\nA faster narwhal export")
    assert ben.search("walrus", kind="summary") == []
    assert len(ben.search("narwhal")) == 1


def test_a_commit_comes_in_once_across_rebases_and_teammates(ana, ben, project):
    first = record_commits(
        ana.actor, project, [commit("Add a cart"), commit("Add a cart"), commit("")]
    )
    rebased = record_commits(ben.actor, project, [commit("Add a cart", sha="b" * 40)])
    assert (first, rebased, len(ben.search("cart"))) == ((1, 1, 1), (0, 1, 0), 1)


def test_commits_do_not_bypass_approval_or_the_capture_policy(ana, ben, project, operator):
    projects.set_approval_policy(operator, project, True)
    record_commits(ana.actor, project, [commit("Add a cart")])
    assert (len(ana.search("cart")), ben.search("cart")) == (1, [])

    projects.set_capture_policy(operator, project, capture=False, retention_days=30)
    assert record_commits(ana.actor, project, [commit("Add a till")]).dropped == 1


def test_a_text_of_any_length_is_read_page_by_page(ana):
    reply = "".join(f"{number:05} " for number in range(10_000))
    ana.say("Count", reply)
    ids, offset, text = [ana.search("count")[0]["id"]], 0, ""
    while offset is not None:
        page = ana.agent.call("memory.get_history", ids=ids, offset=offset)
        text += "".join(part["text"] for part in page["entries"][0]["parts"])
        offset = page["nextOffset"]
    assert text == f"Count{reply}"


def test_a_memory_search_that_finds_little_names_leads(ana):
    ana.say("Why is the build slow?", f"{FILLER}\n\nThe walrus cache was cold.")

    found = ana.agent.call("memory.search", query="walrus cache")

    [lead] = found["historyLeads"]
    assert (found["memories"], lead["kind"]) == ([], "exchange")
    assert "walrus cache was cold" in lead["excerpt"]
    assert "historyLeads" not in ana.agent.call("memory.search", query="walrus", tag="x")


def test_session_rows_say_who_and_where_and_show_automatic_summaries(ana, ben):
    ana.say("Implement the following plan:\n\n# Add date filters\n\nWhy", "Added.", branch="dates")
    ana.say("commit and push")
    ana.end()
    reflection(10)

    [row] = ben.agent.call("memory.context")["recentSessions"]
    [whole] = ben.agent.call("memory.session_get_batch", ids=[ana.session])["sessions"]

    assert (row["by"], row["branch"], row["automatic"]) == ("ana", "dates", True)
    assert (row["title"], "date filters" in row["summary"]) == ("Add date filters", True)
    assert (whole["by"], whole["branch"]) == ("ana", "dates")


def test_an_index_that_caught_up_ranks_like_a_fresh_one(ana):
    for number in range(6):
        ana.agent.call("memory.session_start")
        ana.say(f"Kiwi question {number}", "kiwi " * number + "mango")
        ana.agent.call("memory.session_summary", summary=f"kiwi {number}", sessionId=ana.session)
        before = ana.search("kiwi mango", limit=9)
    index.unload()
    assert ana.search("kiwi mango", limit=9) == before


@pytest.mark.parametrize("query", ["\0", "'\"; --", "%", "🙂", "a" * 30_000, "in 9999-99-99"])
def test_no_query_raises(ana, query):
    ana.say("Hello there, cart")
    json.dumps(ana.search(query, file=query.strip("\0"), branch="é"))
    json.dumps(ana.search(query))


@given(st.lists(st.sampled_from(["word ", "\n", "\n\n", "# H\n", ". ", "x" * 250, "界" * 90])))
def test_passages_lose_only_white_space_and_stay_short(pieces):
    text = "".join(pieces)
    passages = split(text)
    assert "".join("".join(passages).split()) == "".join(text.split())
    assert all(len(" ".join(each.split())) <= LENGTH + 201 for each in passages)


def test_every_reply_of_a_turn_is_kept(ana):
    ana.send(event("prompt", text="Pick a queue"), event("reply", text="We chose walrus."))
    ana.send(event("reply", text="Lint is clean now."))
    whole = ana.whole(ana.search("walrus")[0]["id"])
    assert [part["role"] for part in whole["parts"]] == ["prompt", "reply", "reply"]


def test_an_amended_commit_s_reason_is_found(ana, project):
    for sent in ({}, {"sha": "b", "body": "Because of the walrus."}, {"sha": "c"}):
        record_commits(ana.actor, project, [commit("Add a cart", **sent)])
    assert ana.asked("cart") == ["Add a cart · Because of the walrus."]


def test_a_result_s_own_time_is_within_both_ends(ana):
    ana.say("Add a cart")
    at = ana.search("cart")[0]["at"]
    assert ana.asked("cart", **{"from": at.replace("T", " "), "to": at}) == ["Add a cart"]
    assert (
        "no such time"
        in ana.agent.refusal("memory.search_history", to="2026-01-01T25:00")["message"]
    )


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("Drop the queue\n\nIt charged twice.", "Drop the queue · It charged twice."),
        ("## Cause\r\n\r\nA **race**.\n\nFixed\nnow\n\n", "Cause · A race. Fixed now"),
    ],
)
def test_a_subject_or_heading_does_not_run_into_what_follows(text, line):
    assert plain(text) == line
