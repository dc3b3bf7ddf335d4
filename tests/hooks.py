"""A client of the hook routes, over Django's test client."""

import itertools
import json
import time

from django.test import Client

from memories.access import Role, system_actor
from memories.saving import Draft, save_memory
from oauth.models import Person
from oauth.tokens import create_token

SESSION = "session-0001"
START = int(time.time() * 1000) - 3_600_000

_serial = itertools.count(1)


def event(kind, second=None, *, turn="t1", session=SESSION, envelope=(), **data):
    """An event so many seconds into the test's hour or, by default, just after the last one."""
    serial = next(_serial)
    at = START + (serial if second is None else second * 1000)
    fields = {"id": f"e{serial}", "kind": kind, "at": at, "session": session, "turn": turn}
    return fields | {"agent": "claude-code", "data": data} | dict(envelope)


def just_now():
    """An `envelope` for an event whose age matters, however long the tests have been running."""
    return {"at": int(time.time() * 1000)}


def shell(command, *, output="", failed=False, **options):
    fields = {"name": "Bash", "category": "shell", "input": {"command": command}, "files": []}
    return event("tool", output=output, failed=failed, **fields, **options)


def person(name, role=Role.CURATOR):
    return Person.objects.get_or_create(username=name, role=role, all_projects=True)[0]


class Hooks:
    def __init__(self, project, owner="ana", *, reach=None, read_only=False):
        self.project, self.slug = project, project.slug
        self.person = person(owner)
        token, secret = create_token(
            system_actor("operator"),
            self.person,
            f"{owner}-{next(_serial)}",
            projects=reach,
            read_only=read_only,
        )
        self.token, self.secret, self.actor = token, secret, token.as_actor()
        self.client = Client(headers={"Authorization": f"Bearer {secret}"})
        self.seen = []

    def post(self, route, body):
        text = body if isinstance(body, str | bytes) else json.dumps(body)
        return self.client.post(f"/api/{self.slug}/hooks/v1/{route}", text, "application/json")

    def get(self, route, **parameters):
        return self.client.get(f"/api/{self.slug}/hooks/v1/{route}", parameters)

    def send(self, *events):
        response = self.post("events", {"events": events})
        assert response.status_code == 200, response.content
        return response.json()["results"]

    def statuses(self, *events):
        return [result["status"] for result in self.send(*events)]

    def recall(self, text="", moment="prompt", **fields):
        """Keeps the marks, as a conversation does."""
        request = {"moment": moment, "text": text, "session": SESSION, "agent": "claude-code"}
        request |= {"budget": 1500, "maxBytes": 9000, "seen": self.seen}
        response = self.post("recall", request | fields)
        assert response.status_code == 200, response.content
        self.seen += response.json()["marks"]
        return response.json()

    def block(self, text="", moment="prompt", **fields):
        return self.recall(text, moment, **fields)["block"]

    def show(self, text="", *, session=SESSION, **fields):
        """Recalls, and reports that the block reached the model."""
        reply = self.recall(text, session=session, **fields)
        shown = {"moment": "prompt", "block": reply["block"], "receipt": reply["receipt"], "ms": 9}
        assert self.statuses(event("recall", session=session, **shown)) == ["stored"]
        return reply

    def save(self, content, type="project", *, title=None, project=None, **fields):
        draft = Draft(type=type, title=title or content[:60], content=content, **fields)
        return save_memory(self.actor, project or self.project, draft).memory
