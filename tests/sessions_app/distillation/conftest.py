import itertools
import json

import pytest

from tests.hooks import Hooks, event, just_now, shell

QUESTION = "Why does the replay check fail for the billing webhooks? Find out before the release."
CAUSE = "Replayed webhooks fail because the parser reorders JSON keys, so the signature differs."
REPLY = f"{CAUSE} I now keep the raw bytes in replay_store. " + "The suite passes again. " * 10
FOUND = {
    "kind": "cause",
    "quote": "fail because the parser reorders JSON keys",
    "title": "Replayed webhooks need their raw bytes",
    "text": f"{CAUSE} Keep the raw bytes in replay_store.",
    "updates": None,
}
SUMMARY = "The replay check for billing webhooks passes again."

_serial = itertools.count(1)


def answer(*memories, summary=""):
    return json.dumps({"memories": memories, "summary": summary})


class Reader(Hooks):
    """A client that lends its model."""

    def talk(self, prompt=QUESTION, reply=REPLY, *, output="", ends=True, session="", **envelope):
        session = session or f"talk-{next(_serial):04}"
        place = {"session": session, "turn": f"t{next(_serial)}", "envelope": just_now() | envelope}
        later = {"at": place["envelope"]["at"] + 1}
        events = [
            event("prompt", text=prompt, **place),
            shell("cat NOTES.md", output=output, **place),
            event("reply", text=reply, **place),
            *([event("session_end", session=session, envelope=later)] if ends else []),
        ]
        assert set(self.statuses(*events)) == {"stored"}
        return session

    def claim(self, **body):
        return self._post("distillations", body).json()["job"]

    def finish(self, session, text):
        return self._post(f"sessions/{session}/distillation", {"answer": text, "model": "scripted"})

    def distil(self, *memories, **options):
        reply = self.finish(self.claim()["session"], answer(*memories, **options))
        assert reply.status_code == 200, reply.content
        return reply.json()

    def _post(self, route, body):
        return self.client.post(f"/api/{self.slug}/{route}", body, "application/json")


@pytest.fixture
def reader(project):
    return Reader(project)
