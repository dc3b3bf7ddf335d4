import re

import pytest

from sessions_app.block import count_tokens
from tests.hosts.drivers import ClaudeCode, Codex
from tests.hosts.model import Say
from tests.machine import Account
from tests.server import Server, wait_until

pytestmark = pytest.mark.full

CHECK = 'grep -q raw store.py || { echo "SignatureError: digest mismatch at line $$"; exit 1; }\n'
ERROR = "SignatureError: digest mismatch"
CAUSE = "Replayed webhooks verify only when the request's raw bytes were kept unchanged."
PROMPT = "Add a second replay target; the signature should still verify."


@pytest.fixture(scope="module")
def account(downloaded_model):
    """On a server with the default embedding model, as a user's has."""
    with Server(REMBRIC_EMBEDDING_MODEL=downloaded_model) as server:
        wait_until(lambda: f"model {downloaded_model} is ready" in server.log)
        yield Account(server)


def ask_in_time(host, prompt, script):
    """On a busy machine a hook can give up on the server. Then the session is played again."""

    def timeouts():
        logs = host.machine.client_dir.glob("*.log")
        return sum(log.read_text().count("not_responding") for log in logs)

    for _ in range(4):
        before = timeouts()
        steps = host.ask(prompt, list(script))
        if timeouts() == before:
            return steps
    pytest.fail("The server never answered a hook in time.")


@pytest.mark.parametrize(("first", "second"), [(ClaudeCode, Codex), (Codex, ClaudeCode)])
def test_a_lesson_from_one_host_reaches_the_model_in_the_other(
    first, second, start, machine, account, slug
):
    (machine.repository / "check.sh").write_text(CHECK)
    (machine.repository / "store.py").write_text("BODY = 'parsed'\n")
    learner, reader = start(first), start(second)

    def lessons():
        return account.call(slug, "memory.search", tag="learned")["memories"]

    commands = ["sh check.sh", "sed -i s/parsed/raw/ store.py", "sh check.sh"]
    learner.ask("The replay check fails.", [*map(learner.shell, commands), Say(f"Fixed. {CAUSE}")])
    machine.settle()
    wait_until(lambda: account.call(slug, "memory.diagnose", error=ERROR)["history"])
    steps = ask_in_time(reader, PROMPT, [Say("Storing the exact raw bytes for it too.")])

    block = re.search(r"<rembric-memory .*?</rembric-memory>", steps[0])[0]
    assert CAUSE in block
    assert count_tokens(block) < 150
    assert not lessons()

    # The same failure brings what followed it, and makes a lesson of that.
    (machine.repository / "store.py").write_text("BODY = 'parsed'\n")
    steps = ask_in_time(learner, "Run it.", [learner.shell("sh check.sh"), Say("It fails.")])
    assert "passed after editing store.py" in steps[1]
    machine.settle()
    wait_until(lessons)

    # The hooks alone notice that its file has gone.
    learner.ask("Wait.", [Say("Waiting.")])
    cited = f"/api/{slug}/hooks/v1/files/cited", {"checkout": "elsewhere"}
    wait_until(lambda: all(each["hash"] for each in account.connection.post(*cited)["files"]))
    (machine.repository / "store.py").unlink()
    learner.ask("Wait again.", [Say("Waiting.")])
    machine.settle()
    wait_until(lambda: lessons()[0].get("files") == "stale: store.py is gone")
