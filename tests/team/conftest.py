import gzip

import pytest
from django.test import Client

from memories import projects
from memories.search import index
from oauth.models import Person, Token
from tests.rembric.dashboard.conftest import Visitor
from tests.talk import Talker

PASSWORD = "correct horse battery"
TRIED = "Shall we use numpy for the invoice rounding?"
VERDICT = "Tried numpy, not worth it: it doubles the image size."


class Member(Talker):
    """One person's agent, terminal and browser, in one project."""

    def limited_to(self, *reach):
        Person.objects.filter(pk=self.person.pk).update(all_projects=False)
        self.person.projects.set(reach)
        return self

    def unattended(self):
        Token.objects.filter(id=self.token.id).update(unattended=True)
        return self

    @property
    def browser(self):
        return Visitor(self.person)

    def share(self, how):
        return self.browser.post("do/sharing", id=self.project.id, do=how)

    def terminal(self, route, **body):
        body = {"projects": [self.slug], "project": self.slug, **body}
        return self.client.post(f"/api/terminal/v1/{route}", body, "application/json")

    def password(self):
        self.person.set_password(PASSWORD)
        self.person.save(update_fields=["password"])
        return PASSWORD

    def exported(self):
        export = self.terminal("export", format="jsonl", projects=[], password=self.password())
        return gzip.decompress(export.getvalue()).decode()

    def asks(self, text="", moment="prompt", **fields):
        return self.block(text, moment, session=self.session, **fields)

    def summarise(self, summary):
        body = {"summary": summary, "final": True}
        address = f"/api/{self.slug}/sessions/{self.session}/summary"
        assert self.client.post(address, body, "application/json").status_code == 200

    def browse(self, path, **query):
        client = Client()
        client.force_login(self.person)
        return client.get(f"/dashboard/{path}", query)


@pytest.fixture
def ana(project):
    index.unload()
    return Member(project, "ana")


@pytest.fixture
def ben(project):
    return Member(project, "ben")


@pytest.fixture
def conventions(project, operator):
    made = projects.create_project(operator, "conventions")
    projects.set_drawn_projects(operator, project, [made])
    return made
