"""A caller of the HTTP API, through Django's test client."""

import json

from django.test import Client

from memories.access import system_actor
from memories.saving import Draft, save_memory
from oauth import tokens

SESSION_ID = "session-0001"
SESSION = f"/api/app/sessions/{SESSION_ID}"


class Caller:
    def __init__(self, owner, name, projects=None, **options):
        self.token, self.secret = tokens.create_token(
            system_actor("operator"), owner, name, projects=projects, **options
        )
        self.actor = self.token.as_actor()
        self.client = Client(
            enforce_csrf_checks=True, headers={"Authorization": f"Bearer {self.secret}"}
        )

    def post(self, path, body=b"", content_type="application/json", **options):
        data = body if isinstance(body, bytes) else json.dumps(body)
        return self.client.generic("POST", path, data, content_type, **options)

    def ok(self, path, body=b""):
        response = self.post(path, body)
        assert response.status_code == 200, response.content
        return response.json()

    def save(self, project, title, content, type="project", **options):
        draft = Draft(type=type, title=title, content=content)
        return save_memory(self.actor, project, draft, **options).memory


def refusal(response):
    body = response.json()
    assert body["ok"] is False
    assert body["message"]
    return response.status_code, body["code"]
