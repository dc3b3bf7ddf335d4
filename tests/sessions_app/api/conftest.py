from datetime import timedelta

import pytest
from django.utils import timezone

from sessions_app.models import Session
from tests.api import SESSION_ID, Caller


@pytest.fixture
def plugin(administrator, project):
    return Caller(administrator, "plugin", [project])


@pytest.fixture
def root(administrator):
    return Caller(administrator, "root")


@pytest.fixture
def session(plugin):
    plugin.ok("/api/app/sessions", {"id": SESSION_ID, "cwd": "/home/me/app"})
    return Session.objects.get(id=SESSION_ID)


@pytest.fixture
def advance(monkeypatch):
    """Moves the clock on by some minutes."""

    def by(minutes):
        now = timezone.now
        monkeypatch.setattr(timezone, "now", lambda: now() + timedelta(minutes=minutes))

    return by
