import json

import pytest

from tests.hosts.drivers import ClaudeCode
from tests.hosts.model import Say

pytestmark = pytest.mark.full


def test_claude_code_falls_back_to_a_connection_and_keeps_its_project(start, machine, account):
    host, chosen = start(ClaudeCode), account.new_project()
    settings = machine.home / ".claude.json"
    direct = {
        "type": "http",
        "url": f"{account.url}/mcp",
        "headers": {"Authorization": f"Bearer {account.token}"},
    }
    settings.write_text(
        json.dumps(json.loads(settings.read_text()) | {"mcpServers": {"rembric": direct}})
    )

    use = host.memory_tool("project.use", slug=chosen, confirmSwitch=True)
    save = host.memory_tool("memory.save", type="project", title="Port", content="Port is 80.")
    host.ask("Switch the project, and save.", [*use, *save, Say("Saved.")])

    assert account.call(chosen, "memory.search")["count"] == 1
