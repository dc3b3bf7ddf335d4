import re

import pytest

from memories import clock, projects
from memories.models import Memory
from sessions_app.block import count_tokens
from sessions_app.models import Turn
from sessions_app.recall import reminders
from tests.hooks import SESSION, Hooks, event, just_now, shell
from tests.sessions_app.learning.conftest import LEARNING, RULE, play

CORRECTION = "no, don't mock the database there"


def test_both_lines_are_under_thirty_tokens():
    assert max(map(count_tokens, (reminders.REQUEST, reminders.REMINDER))) < 30


@pytest.mark.parametrize(
    ("prompt", "asked"),
    [
        (CORRECTION, True),
        ("I'd rather keep one file for each model", True),
        ("ok, let's go with the outbox table", True),
        ("commit and push", False),
        ("Why is the total never updated?", False),
        ("Fix this:\n```\nyou should never see this\n```", False),
        ("<task-notification>Don't retry it.</task-notification>", False),
    ],
)
def test_the_agent_is_asked_to_save_what_sounds_lasting(prompt, asked, hooks):
    assert hooks.block(prompt) == (reminders.REQUEST if asked else "")


@pytest.mark.parametrize("fields", [{"askToSave": False}, {"attended": False}, {"maxBytes": 20}])
def test_the_request_can_be_left_out(fields, hooks):
    assert hooks.block(CORRECTION, **fields) == ""


def test_nobody_is_asked_where_nothing_could_be_kept(hooks, project, operator):
    assert Hooks(project, read_only=True).block(CORRECTION) == ""
    projects.set_learning_policy(operator, project, "off")
    assert hooks.block(CORRECTION) == ""


def test_a_stretch_of_work_with_no_save_earns_one_reminder(hooks, monkeypatch):
    monkeypatch.setattr(reminders, "STRETCH", 3)

    def work(calls):
        hooks.send(*(shell("make", envelope=just_now()) for _ in range(calls)))

    work(2)
    assert hooks.block("next") == ""
    work(1)
    assert hooks.block("next", remindToSave=False) == ""
    assert [hooks.block("next"), hooks.block("next")] == [reminders.REMINDER, ""]

    work(3)
    saved = hooks.save("The cache is per tenant.")
    Memory.objects.filter(id=saved.id).update(session=SESSION, created_at=clock.now())
    assert hooks.block("next") == ""


def test_the_person_is_told_once_what_was_learned_and_how_to_undo_it(hooks):
    session = play(hooks, RULE)

    notice = hooks.recall("next", session=session)["notice"]

    rule = Memory.objects.get()
    assert notice == f'rembric: learned "{rule.content}" (undo: rembric forget {rule.id})'
    assert hooks.recall("next", session=session)["notice"] == ""


def test_a_last_turn_s_lesson_is_told_in_the_next_session_and_no_later(hooks, project):
    ben = Hooks(project, "ben")
    play(hooks, RULE)
    assert "learned" not in ben.recall("next")["notice"]
    assert re.search(r"rembric forget \w{26}", hooks.recall("next")["notice"])

    hooks.send(event("prompt", text="next"), event("reply", text="Done."))
    Turn.objects.filter(session=SESSION).update(started_at=clock.now())
    hooks.seen = []
    assert "learned" not in hooks.recall("next", session="a-third-one")["notice"]


def test_the_inbox_is_named_once_a_session_to_those_who_can_decide(hooks, project):
    play(hooks, LEARNING)
    notices = [hooks.recall("next")["notice"] for _ in range(2)]
    assert notices == ["rembric: 1 waiting (rembric inbox)", ""]
    assert Hooks(project, "ben", read_only=True).recall("next")["notice"] == ""
