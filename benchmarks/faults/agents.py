"""Agents that save, search, judge and send events, and note all that the server acknowledges."""

import random
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from http.client import HTTPException
from typing import Any

from benchmarks.harness.client import Client, ToolFailed

Json = dict[str, Any]

PROJECTS = ("shop", "blog")
TOPICS = 5
SUBJECTS = ("cart", "invoice", "login", "webhook", "export", "upload", "cache", "mailer")
CHANGES = ("retries twice", "is rate limited", "needs a migration", "logs in UTC", "is frozen")


def new_word(chance: random.Random) -> str:
    """One that no other text holds, so it names a write in the database and in a search."""
    return "".join(chance.choices("bcdfghjklmnpqrtvwxz", k=14))


def search_ids(client: Client, word: str) -> set[str]:
    return {row["id"] for row in client.call("memory.search", query=word, limit=3)["memories"]}


@dataclass
class Ledger:
    """Threads only add to it."""

    memories: dict[str, str] = field(default_factory=dict)  # Each id's word.
    verdicts: dict[str, str] = field(default_factory=dict)
    events: list[str] = field(default_factory=list)
    exchanges: dict[str, str] = field(default_factory=dict)  # Each word's project.
    searches: list[bool] = field(default_factory=list)  # Whether each found the agent's own save.
    refusals: list[str] = field(default_factory=list)  # Those that say to try again.
    surprises: list[str] = field(default_factory=list)  # Any other failure that was answered.


class Stopped(Exception):
    pass


class Agent(threading.Thread):
    def __init__(self, number: int, port: int, token: str, ledger: Ledger) -> None:
        super().__init__(daemon=True)
        self.project, self.session = PROJECTS[number % len(PROJECTS)], f"session-{number:03}"
        self.client, self.ledger = Client(port, self.project, token), ledger
        self.chance, self.stopping = random.Random(number), threading.Event()
        self.own: list[str] = []  # Active memories that no other agent can retire.
        self.steps = 0

    def run(self) -> None:
        steps = (self.save, self.save_topic, self.search, self.judge, self.send_events)
        try:
            while not self.stopping.wait(self.chance.uniform(0, 1)):
                (self.chance.choice(steps) if len(self.own) > 1 else self.save)()
                self.steps += 1
        except Stopped:
            return
        except Exception as error:
            self.ledger.surprises.append(f"An agent stopped: {error!r}")

    def save(self) -> None:
        draft = self._draft()
        saved = self._insist(lambda: self.client.call("memory.save", **draft))
        self.ledger.memories[saved["id"]] = draft["title"]
        self.own.append(saved["id"])
        for candidate in saved["candidates"][:1]:
            self._settle(candidate["judgmentId"])

    def save_topic(self) -> None:
        """Each try has new text: to repeat a value that has since been replaced is a new save."""

        def attempt() -> None:
            draft = self._draft() | {"topic_key": f"topic/{self.chance.randrange(TOPICS)}"}
            self.ledger.memories[self.client.call("memory.save", **draft)["id"]] = draft["title"]

        self._insist(attempt)

    def search(self) -> None:
        word = self.ledger.memories[self.own[-1]]
        found = self._insist(lambda: search_ids(self.client, word))
        self.ledger.searches.append(self.own[-1] in found)

    def judge(self) -> None:
        pair = {"memoryIdA": self.own[-1], "memoryIdB": self.own.pop(0)}
        verdict = pair | {"relation": "supersedes", "confidence": 1}
        judged = self._insist(lambda: self.client.call("memory.compare", **verdict))
        self.ledger.verdicts[judged["judgmentId"]] = "supersedes"

    def send_events(self) -> None:
        """As the client's spool does: the same batch, until the server has answered for it."""
        word = new_word(self.chance)
        call = {"name": "Bash", "category": "shell", "input": {"command": "make"}, "output": word}
        kinds = {
            "prompt": {"text": f"Look into {word}"},
            "tool": call,
            "reply": {"text": f"Done with {word}."},
            "remember": {"title": word, "text": self._sentence(word)},
        }
        where = {"session": self.session, "turn": word, "at": int(time.time() * 1000)}
        batch = [{"id": f"{word}:{k}", "kind": k, "data": d, **where} for k, d in kinds.items()]
        path = f"/api/{self.project}/hooks/v1/events"
        for result in self._insist(lambda: self.client.post(path, {"events": batch}))["results"]:
            if result["status"] in ("stored", "duplicate"):
                self.ledger.events.append(result["id"])
            else:
                self.ledger.surprises.append(f"An event was not kept: {result}")
            if "memoryId" in result:
                self.ledger.memories[result["memoryId"]] = word
        self.ledger.exchanges[word] = self.project

    def _settle(self, judgment: str) -> None:
        """Tried once, since a second verdict on a pair is refused."""
        verdicts = [{"judgmentId": judgment, "relation": "related"}]
        if self._attempt(lambda: self.client.call("memory.judge_batch", judgments=verdicts)):
            self.ledger.verdicts[judgment] = "related"

    def _draft(self) -> Json:
        word = new_word(self.chance)
        return {"type": "project", "title": word, "content": self._sentence(word)}

    def _sentence(self, word: str) -> str:
        return f"The {self.chance.choice(SUBJECTS)} {self.chance.choice(CHANGES)} since {word}."

    def _insist(self, request: Callable[[], Any]) -> Any:
        while not (answers := self._attempt(request)):
            if self.stopping.wait(0.3):
                raise Stopped
        return answers[0]

    def _attempt(self, request: Callable[[], Any]) -> list[Any]:
        """The answer, or nothing."""
        try:
            return [request()]
        except ToolFailed as failure:
            is_clear = "db_unavailable" in str(failure)
            (self.ledger.refusals if is_clear else self.ledger.surprises).append(str(failure))
        except (OSError, HTTPException):
            self.client.close()
        return []
