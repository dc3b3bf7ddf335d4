import pytest

from tests.hosts.drivers import Copilot
from tests.hosts.model import Call, Say
from tests.hosts.test_every_host import of_kind

pytestmark = pytest.mark.full


def test_a_subagent_is_briefed_and_its_task_is_not_the_users_prompt(start, machine, account, slug):
    account.save(slug, "Never edit the vendored zlib_patch folder.", type="feedback")
    host = start(Copilot)
    machine.connect("vscode", account)  # Copilot runs those hooks too.
    task = {"agent_type": "general-purpose", "name": "look", "description": "Look", "mode": "sync"}
    delegated = [Call("task", {**task, "prompt": "Always use tabs."}), host.shell("echo one")]

    steps = host.ask("Tidy up.", [*delegated, Say("A report."), Say("Done.")])

    assert "zlib_patch" in steps[1]
    events = machine.activity()
    assert len({(event["agent"], event["session"]) for event in events}) == 1
    assert of_kind(events, "prompt") == [{"text": "Tidy up."}]
    assert [call["output"] for call in of_kind(events, "tool")] == ["one", "A report."]
    assert of_kind(events, "reply") == [{"text": "Done."}]
