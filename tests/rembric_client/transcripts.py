"""One small conversation, as each host would have stored it."""

import json
import sqlite3
import uuid
from contextlib import closing
from datetime import datetime, timezone

from tests.rembric_client.helpers import SECRET

START = 1_700_000_000_000
PROMPT = "Fix the café's build"
# A command, its output and its exit code.
CALLS = [("cat .env", "PASSWORD=hunter2", 0), ("make", f"No rule {SECRET}", 2)]
ASIDE, REPLY, SUMMARY, INJECTED = "Let me look.", "It lacks a rule.", "We built.", "INJECTED"


class Written:
    """`ask` adds a turn, ten seconds long and a minute after the last."""

    def __init__(self, machine, directory=None, at=START):
        self.home, self.directory = machine.home, str(directory or machine.repository)
        self.id, self.at, self.lines = str(uuid.uuid4()), at, []
        self.begin()

    def begin(self):
        pass

    def ask(self, prompt=PROMPT, at=None):
        self.at, self.turn = at or self.at + 60_000, uuid.uuid4().hex
        self.write_turn(prompt, [(f"{self.turn}-{n}", *call) for n, call in enumerate(CALLS)])
        self.save()
        return self

    def tick(self):
        self.at += 500
        return self.at

    def line(self, type, **fields):
        time = datetime.fromtimestamp(self.tick() / 1000, timezone.utc).isoformat(
            timespec="milliseconds"
        )
        self.lines.append({"type": type, "timestamp": time.replace("+00:00", "Z"), **fields})

    def save(self):
        self.path.parent.mkdir(parents=True, exist_ok=True)
        lines = (json.dumps(line, ensure_ascii=False) + "\n" for line in self.lines)
        self.path.write_text("".join(lines), encoding="utf-8")

    def execute(self, statement, *values):
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(self.path)) as database, database:
            database.execute(statement, values)


def text(words, **fields):
    return {"type": "text", "text": words, **fields}


class ClaudeCode(Written):
    name = "claude-code"

    def begin(self):
        self.path = self.home / f".claude/projects/-shop/{self.id}.jsonl"

    def say(self, role, content, **fields):
        message = {"role": role, "content": content}
        self.line(role, message=message, cwd=self.directory, promptId=self.turn, **fields)

    def write_turn(self, prompt, calls):
        self.say("user", prompt)
        self.line("attachment", attachment={"content": [INJECTED]})
        self.say("user", INJECTED, isMeta=True)
        self.say("assistant", [text(ASIDE)])
        for id, command, output, code in calls:
            use = {"type": "tool_use", "id": id, "name": "Bash", "input": {"command": command}}
            self.say("assistant", [use])
            result = {"content": f"Exit code {code}\n{output}", "is_error": bool(code)}
            self.say("user", [{"type": "tool_result", "tool_use_id": id, **result}])
        self.say("user", SUMMARY, isCompactSummary=True)
        self.say("assistant", [text(REPLY)])
        self.say("user", f"<local-command-stdout>{INJECTED}</local-command-stdout>")


class Codex(Written):
    name = "codex"

    def begin(self):
        self.path = self.home / f".codex/sessions/2023/11/14/rollout-22-{self.id}.jsonl"
        self.line("session_meta", payload={"id": self.id, "cwd": self.directory})

    def item(self, type, **fields):
        event = {"type": "item_completed", "turn_id": self.turn}
        self.line("event_msg", payload={**event, "item": {"type": type, **fields}})

    def write_turn(self, prompt, calls):
        self.item("UserMessage", content=[text(prompt)])
        self.line("response_item", payload={"type": "message", "content": [text(INJECTED)]})
        self.item("AgentMessage", content=[text(ASIDE, type="Text")])
        for id, command, output, code in calls:
            result = {"aggregated_output": output, "exit_code": code}
            self.item("CommandExecution", id=id, command=["/bin/bash", "-lc", command], **result)
        self.line("compacted", payload={"message": SUMMARY})
        self.item("AgentMessage", content=[text(REPLY, type="Text")])


class Pi(Written):
    name = "pi"

    def begin(self):
        self.path = self.home / f".pi/agent/sessions/--shop--/22_{self.id}.jsonl"
        self.line("session", version=3, id=self.id, cwd=self.directory)

    def say(self, role, *content, **fields):
        self.line("message", message={"role": role, "content": content, **fields})

    def write_turn(self, prompt, calls):
        self.say("user", text(prompt))
        self.line("custom_message", content=INJECTED)
        for id, command, output, code in calls:
            call = {"type": "toolCall", "id": id, "name": "bash", "arguments": {"command": command}}
            self.say("assistant", text(ASIDE), call)
            result = text(f"{output}\n\nCommand exited with code {code}")
            self.say("toolResult", result, toolCallId=id, toolName="bash", isError=bool(code))
        self.line("compaction", summary=SUMMARY)
        self.say("assistant", text(REPLY))


class Opencode(Written):
    name = "opencode"

    def begin(self):
        self.path = self.home / ".local/share/opencode/opencode.db"
        self.execute("CREATE TABLE IF NOT EXISTS session (id, directory, parent_id, time_created)")
        self.execute("CREATE TABLE IF NOT EXISTS message (id, session_id, time_created, data)")
        self.execute("CREATE TABLE IF NOT EXISTS part (id, message_id, data)")
        self.execute("INSERT INTO session VALUES (?, ?, NULL, ?)", self.id, self.directory, self.at)

    def say(self, role, *parts, **fields):
        id, data = uuid.uuid4().hex, {"role": role, "time": {"created": self.tick()}, **fields}
        self.execute(
            "INSERT INTO message VALUES (?, ?, ?, ?)", id, self.id, self.at, json.dumps(data)
        )
        for number, part in enumerate(parts):
            self.execute("INSERT INTO part VALUES (?, ?, ?)", number, id, json.dumps(part))

    def write_turn(self, prompt, calls):
        self.say("user", text(prompt), text(INJECTED, synthetic=True), summary={"diffs": []})
        for id, command, output, code in calls:
            result = {"status": "completed", "output": output, "metadata": {"exit": code}}
            state = {"input": {"command": command}, **result}
            call = {"type": "tool", "tool": "bash", "callID": id, "state": state}
            self.say("assistant", text(ASIDE), call)
        self.say("user", {"type": "compaction"})
        self.say("assistant", text(SUMMARY), summary=True)
        self.say("assistant", text(REPLY))

    def save(self):
        pass


class Hermes(Written):
    name = "hermes"

    def begin(self):
        self.path = self.home / ".hermes/state.db"
        self.execute("CREATE TABLE IF NOT EXISTS sessions (id, source, cwd, started_at)")
        self.execute(
            "CREATE TABLE IF NOT EXISTS messages (id INTEGER PRIMARY KEY, session_id, role,"
            " content, tool_calls, tool_call_id, timestamp, compacted)"
        )
        values = (self.id, self.directory, self.at / 1000)
        self.execute("INSERT INTO sessions VALUES (?, 'cli', ?, ?)", *values)

    def say(self, role, content, calls=None, call_id=None, at=None):
        values = (self.id, role, content, calls, call_id, (at or self.tick()) / 1000)
        self.execute("INSERT INTO messages VALUES (NULL, ?, ?, ?, ?, ?, ?, 0)", *values)

    def write_turn(self, prompt, calls):
        self.say("user", prompt)
        for id, command, output, code in calls:
            function = {"name": "terminal", "arguments": json.dumps({"command": command})}
            self.say("assistant", ASIDE, json.dumps([{"id": id, "function": function}]))
            self.say("tool", json.dumps({"output": output, "exit_code": code}), call_id=id)
        self.execute("UPDATE messages SET compacted = 1 WHERE session_id = ?", self.id)
        self.say("user", prompt, at=self.tick())
        self.say("assistant", f"[CONTEXT COMPACTION] {INJECTED}\n{SUMMARY}", at=self.at)
        self.say("assistant", REPLY)

    def save(self):
        pass


AS_LINES = [ClaudeCode, Codex, Pi]
AS_DATABASES = [Opencode, Hermes]
