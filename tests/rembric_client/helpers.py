import os
import uuid

from rembric_client import background
from rembric_client.capture.events import ToolCall
from rembric_client.conversation import Conversation

SECRET = "ghp_" + "k3Jq9XvB7mZt2LpW5nRc8YdH4sGf6AeU1oTi"
LESSON = "Webhook signatures verify only against the raw request bytes, kept in replay_store."
QUESTION = "Why do webhook signatures fail to verify against the request bytes?"


class Session:
    """One conversation on a machine: as a host's payloads, or straight into the pipeline."""

    def __init__(self, machine, host="claude-code"):
        self.machine, self.host, self.id = machine, host, str(uuid.uuid4())

    def payload(self, event, **fields):
        place = {"session_id": self.id, "cwd": str(self.machine.repository)}
        return {**place, "hook_event_name": event, **fields}

    def hook(self, event, **fields):
        return self.machine.hook(self.host, self.payload(event, **fields))

    def next(self, **options):
        """With time to spare, since the machine that runs the tests may be busy."""
        options.setdefault("seconds", 60)
        return Conversation(self.host, self.id, str(self.machine.repository), **options)


def shell(command, output="", *, failed=False):
    call = ToolCall("Bash", "shell", {"command": command}, uuid.uuid4().hex)
    call.output, call.failed = output, failed
    return call


def read(path, output="text"):
    call = ToolCall("Read", "read", {"file_path": str(path)}, uuid.uuid4().hex)
    call.output = output
    return call


def kinds(events):
    return [event["kind"] for event in events]


def end_a_turn(machine):
    session = Session(machine, "pi")
    session.next().start()
    background.run("drain", "pi", session.id, str(machine.repository))
    os.chdir(machine.repository)
