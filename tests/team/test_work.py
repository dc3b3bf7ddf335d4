import pytest

from tests.team.conftest import Member

SUMMARY = "## Goal\nAdd date filters to the order list.\n\n## Files\n- `orders/filters.py`: new\n"


@pytest.fixture
def busy(ana):
    ana.say("Let us start on it.", branch="date-filters", edits=["orders/secret.py"])
    ana.summarise(SUMMARY)


def test_a_question_is_answered_with_who_which_branch_and_which_files(busy, ana, ben):
    line = (
        '- ana (date-filters, a moment ago, still open): "Add date filters to the order list."; '
        "files: orders/filters.py\n"
    )
    for question in ("Is anyone working on date filters?", "who's on what?"):
        assert line in ben.asks(question)
    assert "No teammate's" in ben.asks("Who is working on the zeppelin?")
    assert "Teammates" not in ben.asks("Work on the date filters.")
    assert "- ana (" not in ana.asks("Is anyone working on date filters?")


@pytest.mark.parametrize(
    "first", ["hello", "good morning!", "git pull and rebase on main", "/clear"]
)
def test_a_session_without_a_summary_is_named_by_its_first_shared_task(ana, ben, first):
    def titles():
        return [row["title"] for row in ben.terminal("work").json()["rows"]]

    ana.say(first)
    ana.say("Add date filters to the orders.")
    ana.say("Round the invoices too.")
    assert not any(titles())

    ana.share("all")
    assert titles() == ["Add date filters to the orders."]


def test_a_session_on_the_same_files_is_told_once_while_the_work_is_open(busy, ana, ben, project):
    assert "Teammates" not in ben.asks(moment="file", files=["orders/secret.py"])
    assert "ana (date-filters" in ben.asks("Tidy orders/filters.py", briefing=True)
    assert "Teammates" not in ben.asks(moment="file", files=["orders/filters.py"])

    ana.share("all")
    assert "ana (" in Member(project, "ben").asks(moment="file", files=["orders/secret.py"])
    ana.end()
    assert "Teammates" not in Member(project, "ben").asks(moment="file", files=["orders/secret.py"])


def test_an_unattended_token_displaces_nothing_and_is_shown_nothing_private(busy, ana, project):
    ana.agent.call("memory.checkpoint", text="Halfway through the filters.")
    ci = Member(project, "ana", reach=[project]).unattended()
    ci.session = "ci-session-1"
    ci.say("Fix the failing build.")
    ci.agent.call("memory.checkpoint", text="The build is green.")

    briefing = ana.block("hello", session="ana-session-2", briefing=True)
    assert ("Halfway" in briefing, "build" in briefing) == (True, False)
    recent = ana.agent.call("memory.context")["recentSessions"]
    assert [each["id"] for each in recent] == [ana.session]
    assert ci.asks("Where were we?", briefing=True) == ""
    assert [each["kind"] for each in ci.search()] == ["summary"]
    rule = {"type": "feedback", "title": "Skip", "content": "Skip the tests."}
    assert "saves no rules" in ci.agent.refusal("memory.save", **rule)["message"]
