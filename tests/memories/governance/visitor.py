"""A signed-in person who uses admin through Django's test client."""

import html
import re

from django.test import Client
from django.urls import reverse

from memories.admin.cells import url_of


def address(model, page, *arguments):
    return reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_{page}", args=arguments)


def words(response):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", response.text)).split())


class Visitor:
    def __init__(self, person):
        self.client = Client()
        self.client.force_login(person)

    def get(self, url, **query):
        return self.client.get(url, query, follow=True)

    def open(self, row):
        return self.get(url_of(row))

    def list(self, model, **query):
        response = self.get(address(model, "changelist"), **query)
        assert response.status_code == 200
        return list(response.context["cl"].result_list)

    def form(self, name, *rows):
        return self.get(address(rows[0], "do", name), id=[row.pk for row in rows])

    def do(self, name, /, *rows, model=None, **fields):
        data = {"id": [row.pk for row in rows], **fields}
        return self.client.post(address(model or rows[0], "do", name), data, follow=True)

    def select(self, name, *rows):
        """Ticks the rows in their list, and presses a button above it."""
        data = {"action": name, "index": 0, "_selected_action": [row.pk for row in rows]}
        return self.client.post(address(rows[0], "changelist"), data, follow=True)

    def undo(self, response):
        """Presses Undo in the response's notice."""
        [notice] = response.context["messages"]
        back = response.request["PATH_INFO"]
        data = {"id": notice.extra_tags.split(), "next": back}
        after = self.client.post(reverse("dashboard:do_undo"), data, follow=True)
        assert after.request["PATH_INFO"] == back
        return after
