from html.parser import HTMLParser
from urllib.parse import urlencode

import pytest
from django.test import Client

from memories.access import Role
from memories.models import Memory
from oauth import people
from tests.rembric.dashboard.sample import populate


class Forms(HTMLParser):
    """Each form of a page as a browser without scripts would send it, by its buttons' labels."""

    def __init__(self, markup):
        super().__init__()
        self.buttons, self.form, self.button = [], None, None
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        if tag == "form":
            self.form = (attributes.get("action"), {})
        elif tag == "input" and self.form and attributes.get("type") == "hidden":
            self.form[1].setdefault(attributes["name"], []).append(attributes["value"])
        elif tag == "button" and self.form:
            self.button = {attributes["name"]: attributes["value"]} if "name" in attributes else {}

    def handle_data(self, text):
        if self.button is not None:
            self.buttons.append((text.strip(), self.form, self.button))
            self.button = None

    def handle_endtag(self, tag):
        if tag == "form":
            self.form = None


class Visitor:
    """A signed-in person whose browser runs no scripts. `text` is the page that they are on."""

    def __init__(self, person):
        self.client = Client(enforce_csrf_checks=True)
        self.client.force_login(person)

    def open(self, path, expecting=200, **query):
        return self._show(self.client.get(f"/dashboard/{path}", query or None), expecting)

    def press(self, label, **fields):
        return self._show(self.sender(label, **fields)(), 200)

    def sender(self, label, **fields):
        """Sends the form that the button is in, as often as it is called."""
        buttons = Forms(self.text).buttons
        (action, hidden), own = next(rest for name, *rest in buttons if name == label)
        body = urlencode(hidden | own | fields, doseq=True)
        return lambda: self.client.post(
            action, body, "application/x-www-form-urlencoded", follow=True
        )

    def post(self, path, **fields):
        """What no button on their pages offers."""
        self.open("tokens")
        fields["csrfmiddlewaretoken"] = self.client.cookies["rembric_csrf"].value
        return self._show(self.client.post(f"/dashboard/{path}", fields, follow=True), 200)

    def _show(self, response, status):
        assert response.status_code == status, response.request["PATH_INFO"]
        self.response, self.text = response, response.content.decode()
        return self.text


@pytest.fixture
def shop(administrator):
    return populate(administrator)


@pytest.fixture
def visitor(administrator):
    return Visitor(administrator)


@pytest.fixture
def visit_as(operator):
    def visit(role: Role, *projects):
        return Visitor(people.create_person(operator, str(role), role=role, projects=projects))

    return visit


def memory(title):
    return Memory.objects.get(title=title)
