"""A person who talks to an agent through the hook routes, and asks history over MCP."""

import itertools

from memories import clock
from tests.agent import Agent
from tests.hooks import Hooks, event

_serial = itertools.count(1)


class Talker(Hooks):
    def __init__(self, project, owner, **rights):
        super().__init__(project, owner, **rights)
        self.agent = Agent(self.secret, f"/mcp/{project.slug}")
        self.session = f"{owner}-session-1"

    def say(self, prompt, reply="Done.", *, days_ago=0, branch="", edits=(), fails="", session=""):
        """One whole turn."""
        serial = next(_serial)
        at = int(clock.now().timestamp() * 1000 - days_ago * 86_400_000) - 60_000 + 10 * serial
        steps = [("prompt", {"text": prompt})]
        if edits:
            steps.append(("tool", {"name": "Edit", "category": "edit", "files": list(edits)}))
        if fails:
            call = {"name": "Bash", "category": "shell", "input": {"command": "make test"}}
            steps.append(("tool", call | {"output": fails, "failed": True}))
        if reply:
            steps.append(("reply", {"text": reply}))
        place = {"turn": f"turn-{serial}", "session": session or self.session}
        events = [
            event(kind, **place, envelope={"at": at + step, "branch": branch}, **data)
            for step, (kind, data) in enumerate(steps)
        ]
        assert set(self.statuses(*events)) == {"stored"}

    def end(self, session=""):
        at = int(clock.now().timestamp() * 1000)
        self.send(event("session_end", session=session or self.session, envelope={"at": at}))

    def search(self, query="", **options):
        return self.agent.call("memory.search_history", query=query, **options)["results"]

    def asked(self, query="", **options):
        return [each.get("prompt") or each["text"] for each in self.search(query, **options)]

    def whole(self, id):
        [entry] = self.agent.call("memory.get_history", ids=[id])["entries"]
        return entry
