"""The rules of the JavaScript plugins that a single headless run cannot show.

Node plays the host's part; the plugin, the client and the server are the installed ones.
"""

import json
import re
import shutil
import sys

import pytest

from tests.hosts import screen
from tests.hosts.drivers import Pi
from tests.hosts.model import Say
from tests.hosts.test_every_host import of_kind

pytestmark = pytest.mark.full

OPENCODE = """
const parents = { resumed_child: "somebody" };
const session = { get: async ({ path }) => ({ data: { parentID: parents[path.id] } }) };
const hooks = await plugin.Rembric({ client: { session }, directory: process.cwd() });
const event = (type, properties) => void hooks.event({ event: { type, properties } });
const say = (sessionID, text) =>
  hooks["chat.message"]({ sessionID }, { message: { id: "m" }, parts: [{ type: "text", text }] });
"""


def play(machine, plugin, script):
    module = shutil.copy(machine.home / plugin, machine.home / "plugin.mjs")
    opening = f"const plugin = await import({json.dumps(module.as_uri())});"
    node = [shutil.which("node"), "--input-type=module"]
    return machine.run(command=node, input=f"{opening}{script}\nprocess.exit(0);")


def play_opencode(machine, script):
    return play(machine, ".config/opencode/plugins/rembric.js", OPENCODE + script)


def test_opencode_skips_subagents_and_finishes_in_dispose(machine, account, slug):
    machine.connect("opencode", account)

    play_opencode(
        machine,
        f"""
const sessionID = "main-{slug}";
event("session.created", {{ info: {{ id: "new_child", parentID: sessionID }} }});
event("session.created", {{ info: {{ id: "titled_child", title: "Look (@explore subagent)" }} }});
for (const id of [sessionID, "new_child", "titled_child", "resumed_child"]) await say(id, id);
const state = {{ status: "error", input: {{ filePath: "a.py" }}, error: "No such file" }};
event("message.part.updated", {{ sessionID, part: {{ type: "tool", tool: "read", state }} }});
event("message.updated", {{ sessionID, info: {{ id: "a", role: "assistant" }} }});
const part = {{ type: "text", messageID: "a", text: "Hi" }};
event("message.part.updated", {{ sessionID, part }});
event("session.idle", {{ sessionID }});
await hooks.dispose();
""",
    )

    events = machine.activity()
    assert {event["session"] for event in events} == {f"main-{slug}"}
    assert [e["kind"] for e in events] == [
        "session_start",
        "prompt",
        "tool",
        "reply",
        "session_end",
    ]
    assert of_kind(events, "tool")[0]["failed"]


def test_opencode_never_throws_into_a_turn(machine, account, slug):
    machine.connect("opencode", account)
    (machine.client_dir / "launch_rembric.py").write_text("print('not JSON')")

    said = play_opencode(
        machine,
        """
for (const hook of Object.values(hooks)) await hook();
await say("session_one", "x".repeat(1e6));
await hooks.dispose();
console.log("survived");
""",
    )

    assert said == "survived\n"


def test_pi_ends_a_session_only_when_it_is_really_over(machine, account, slug):
    machine.connect("pi", account)

    play(
        machine,
        ".pi/agent/extensions/rembric.js",
        f"""
const handlers = {{}};
plugin.default({{ on: (name, handler) => (handlers[name] = handler) }});
for (const name of ["quit", "new", "resume", "fork", "reload", "unheard", "resume-same"]) {{
  const sessionManager = {{ getSessionId: () => `{slug}_${{name}}`, getSessionFile: () => "same" }};
  const [reason, targetSessionFile] = name.split("-");
  const context = {{ cwd: process.cwd(), sessionManager }};
  await handlers.session_shutdown({{ reason, targetSessionFile }}, context);
}}
""",
    )

    ended = [event["session"].partition("_")[2] for event in machine.activity()]
    assert ended == ["quit", "new", "resume", "fork"]


def test_pi_resumes_the_row_of_a_reopened_session(start, machine):
    host = start(Pi)

    host.ask("Look at the parser.", [Say("It is fine.")])
    host.ask("Now look at the lexer.", [Say("Also fine.")], resume=True)

    events = machine.activity()
    assert [start["source"] for start in of_kind(events, "session_start")] == ["startup", "resume"]
    assert len({event["session"] for event in events}) == 1


def test_pi_shows_our_results_in_one_line_until_they_are_expanded(start, scripted):
    pi = start(Pi)
    calls = [*pi.memory_tool("memory.get_batch", ids=7), *pi.memory_tool("project.current")]
    scripted.follow([pi.shell("sleep 2"), *calls, Say("Finished.")])
    keys = ["Finished.", "\x0f", "suggestedSlugs", ""]

    done = pi.run(["Which project?"], through=[sys.executable, "-I", screen.__file__, *keys, "--"])

    assert done.returncode == 0, done.stdout + done.stderr
    collapsed = done.stdout.partition("\f")[0]
    assert re.search(r"✓ project\.current · \d+ characters · ctrl\+o to expand", collapsed)
    assert "✗ memory.get_batch" in collapsed
    assert "suggestedSlugs" not in collapsed
