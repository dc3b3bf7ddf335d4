import itertools

import pytest

from memories.models import Memory
from sessions_app.learning.reflection import reflect_next
from tests.hooks import START, Hooks
from tests.sessions_app.learning.scripts import parse

FIX = """
user: The replay test is failing.
fail: pytest tests/test_replay.py
  File "/tmp/pytest-17/app/replay.py", line 41, in verify
  E   SignatureError: digest mismatch at 0x7f3a10 on 2026-03-01T10:15:02Z in /tmp/run-17/body.bin
edit: app/replay.py
ok: pytest tests/test_replay.py
reply: A replayed webhook only verifies if its raw bytes were stored. All tests pass.
"""
RULE = "user: From now on use pnpm, not npm.\nreply: Understood."
LEARNING = """
user: Profile the feed.
reply: Gotcha: the feed serializer issues one query for each author without prefetching.
"""

_serial = itertools.count(1)


def reflect():
    while reflect_next():
        pass


def play(hooks, script, *, reflecting=True, **envelope):
    """Sends a scripted session, and returns its id."""
    session = f"scripted-{next(_serial):04}"
    [parsed] = parse(f"== session\n{script}")
    assert set(hooks.statuses(*parsed.events(session, START, **envelope))) == {"stored"}
    if reflecting:
        reflect()
    return session


def prove(hooks, script=FIX):
    """A fix goes live once a second session bears it out."""
    play(hooks, script)
    return play(hooks, script)


def live():
    return sorted(Memory.objects.active().values_list("content", flat=True))


@pytest.fixture
def hooks(project):
    return Hooks(project)
