"""What the person and the agent hear about learning, through real hooks."""

import re

import pytest

from tests.rembric_client.helpers import Session
from tests.server import wait_until

pytestmark = pytest.mark.slow


def test_the_command_in_the_notice_undoes_the_lesson(connected, account, slug):
    session = Session(connected)

    def lessons():
        return account.call(slug, "memory.search", tag="learned")["memories"]

    session.hook("UserPromptSubmit", prompt="From now on use pnpm, not npm.")
    session.hook("Stop", last_assistant_message="Understood.")
    wait_until(lessons)
    notice = session.hook("UserPromptSubmit", prompt="go on")["systemMessage"]
    session.hook("SessionStart", source="compact")
    assert "learned" not in str(session.hook("UserPromptSubmit", prompt="go on"))

    connected.run(*re.search(r"\(undo: rembric (.*?)\)", notice)[1].split())
    assert lessons() == []


def test_the_request_to_save_can_be_turned_off(connected):
    def is_asked():
        answer = Session(connected).hook("UserPromptSubmit", prompt="don't mock it")
        return "correction or decision, memory.save it." in str(answer)

    assert is_asked()
    connected.env["REMBRIC_ASK_TO_SAVE"] = "off"
    assert not is_asked()
