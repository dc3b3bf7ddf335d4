"""The shared pipeline, against the real server."""

import pytest

from rembric_client import __version__, config, drainer, files
from rembric_client.conversation import Conversation
from tests.rembric_client.helpers import LESSON, QUESTION, SECRET, Session, kinds, read, shell
from tests.server import wait_until


@pytest.fixture
def session(inside):
    return Session(inside)


def configure(machine, line):
    with open(machine.repository / ".rembric", "a") as file:
        file.write(f"{line}\n")


def spooled(machine):
    return [files.read_record(str(path))["event"] for path in machine.spooled()]


def test_a_seen_memory_shrinks_until_compaction(session, account, slug):
    long = (
        f"{LESSON} " + "The proxy rewrites white space before the handler sees it. " * 4 + "Finis."
    )
    account.save(slug, long)

    first, second = session.next().prompt(QUESTION), session.next().prompt(QUESTION)
    session.next().before_compaction()
    third = session.next().restore()

    assert ["Finis" in answer.block for answer in (first, second, third)] == [True, False, True]
    assert first.notice.startswith("rembric: ")
    assert first.notice.endswith(" ms")


def test_only_the_first_prompt_asks_for_a_briefing(session, gateway):
    for _ in range(2):
        session.next().prompt(f"{QUESTION} {SECRET}")

    asked = gateway.bodies("/recall")
    assert [body["briefing"] for body in asked] == [True, False]
    assert SECRET not in str(asked)
    assert session.machine.files_holding(SECRET) == []


def test_a_prompt_comes_with_the_exchange_before_and_the_files_in_play(session, gateway):
    session.next().prompt(QUESTION)
    session.next().before_tool(read("src/app.py"))
    session.next().reply(f"The proxy does it. {SECRET}")
    session.next().prompt("and why?")

    asked = gateway.bodies("/recall")[-1]
    assert (asked["previousPrompt"], asked["files"]) == (QUESTION, ["src/app.py"])
    assert asked["previousReply"].startswith("The proxy does it. [REDACTED")


def test_hooks_that_run_side_by_side_keep_each_other_s_marks(session, account, slug):
    paths = [f"src/part{number}.py" for number in range(8)]
    ids = [account.save(slug, f"Take care with {path}.")["id"] for path in paths]
    session.next().prompt("hello")
    hooks = [session.next() for _ in paths]  # Each has read the state before any other writes.
    for hook, path in zip(hooks, paths):
        hook.before_tool(read(path))
    for id in ids:
        account.call(slug, "memory.archive", id=id)

    assert session.next().prompt("ok").block.count("archived.") == 8


def test_a_file_is_asked_about_once_and_a_denied_one_never(session, gateway):
    for path in ("src/app.py", "src/app.py", ".env", "/etc/hostname"):
        session.next().before_tool(read(path))

    assert [body["files"] for body in gateway.bodies("/recall")] == [["src/app.py"]]


def test_warnings_are_optional_and_only_for_risky_commands(session, gateway):
    session.next().before_tool(shell("git push --force"))
    configure(session.machine, "WARNINGS=on")
    session.next().before_tool(shell("git status"))
    session.next().before_tool(shell("git push"))

    assert [body["command"] for body in gateway.bodies("/recall")] == ["git push"]


def test_capture_makes_no_request_unless_the_call_failed(session, gateway):
    session.next().after_tool(shell("make", "ok"))
    assert gateway.requests == []

    session.next().after_tool(shell("make", "No rule", failed=True))
    assert [body["moment"] for body in gateway.bodies("/recall")] == ["failure"]


def test_a_prompt_that_never_waits_gets_the_block_of_the_one_before(
    session, account, slug, gateway
):
    account.save(slug, LESSON)
    configure(session.machine, "WAIT=off")

    assert session.next().prompt(QUESTION).block == ""
    assert gateway.requests == []
    session.machine.run(
        "background", "prepare", session.host, session.id, session.machine.repository
    )

    assert "replay_store" in session.next().prompt("go on").block


def test_pins_hold_while_the_server_is_away_which_is_told_once(session, account, slug, gateway):
    account.call(slug, "memory.pin", text="Leave the vendored server alone.")
    session.next().prompt(QUESTION)
    gateway.set("down")

    first, second = session.next().prompt(QUESTION), session.next().prompt(QUESTION)

    assert "vendored server" in first.block
    assert "rembric service start" in first.notice
    assert (second.block, second.notice) == (first.block, "")


def test_a_hanging_server_is_waited_for_only_once(session, gateway):
    gateway.set("hanging")
    session.next(seconds=1).prompt(QUESTION)
    asked = len(gateway.requests)

    session.next().before_tool(read("src/app.py"))

    assert len(gateway.requests) == asked


def test_with_no_project_nothing_is_kept_until_there_is_one(session, slug):
    (file := session.machine.repository / ".rembric").unlink()

    session.next().start()
    first, second = session.next().prompt(QUESTION), session.next().prompt(QUESTION)
    session.next().after_tool(shell("make"))

    assert "rembric init" in first.notice
    assert second.notice == ""
    assert session.machine.spooled() == []
    assert session.machine.files_holding(QUESTION) == []
    file.write_text(f"PROJECT_SLUG={slug}")
    session.next().prompt(QUESTION)
    assert kinds(spooled(session.machine))[0] == "prompt"


def test_recall_and_capture_turn_off_separately(session, gateway):
    configure(session.machine, "RECALL=off")
    session.next().prompt(QUESTION)
    assert (gateway.requests, kinds(spooled(session.machine))) == ([], ["prompt"])

    configure(session.machine, "RECALL=on\nCAPTURE=off")
    session.next().prompt("Another question")
    session.next().after_tool(shell("make"))
    assert (len(gateway.requests), kinds(spooled(session.machine))) == (1, ["prompt"])


def test_the_projects_policy_stops_traces_at_the_client(session, gateway):
    gateway.rewrite = lambda body: body.replace(b'"capture":true', b'"capture":false')
    session.next().start()
    drainer.drain()

    session.next().after_tool(shell("make"))

    assert session.machine.spooled() == []


def test_a_newer_server_asks_for_an_update(session, gateway):
    gateway.rewrite = lambda body: body.replace(__version__.encode(), b"99.0.0")

    assert "rembric connect --update" in session.next().prompt(QUESTION).notice


def test_an_odd_session_id_is_accepted_by_the_server(session):
    session.id = "a/../é"

    session.next().start()

    assert kinds(session.machine.activity()) == ["session_start"]


def test_a_disconnected_host_does_not_go_on_with_anothers_token(session, account, monkeypatch):
    monkeypatch.delenv("REMBRIC_API_TOKEN")
    with config.Editing() as stored:
        stored["hosts"]["codex"] = {"connection": account.connection.record}

    assert "claude-code is not connected" in session.next().prompt(QUESTION).notice
    assert session.machine.spooled() == []


def test_a_hanging_server_is_asked_for_the_project_only_once(session, gateway):
    (session.machine.repository / ".rembric").unlink()
    gateway.set("hanging")
    session.next(seconds=2).start()
    wait_until(lambda: gateway.requests)

    assert "kept and sent later" in session.next(seconds=2).prompt(QUESTION).notice
    assert len(gateway.requests) == 1
    assert kinds(spooled(session.machine)) == ["session_start", "prompt"]


def test_paths_and_branch_follow_the_agent_into_a_worktree(session):
    worktree = session.machine.repository / ".claude/worktrees/tax"
    session.machine.git("worktree", "add", "-b", "tax", worktree)
    session.next().start()

    Conversation(session.host, session.id, str(worktree)).after_tool(read(worktree / "src/app.py"))

    event = spooled(session.machine)[-1]
    assert (event["branch"], event["data"]["files"]) == ("tax", ["src/app.py"])
