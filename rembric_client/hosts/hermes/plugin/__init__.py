"""Rembric's MemoryProvider. Hermes loads a copy of this folder, which runs the installed client."""

from __future__ import annotations

import atexit
import logging
import uuid
from collections.abc import Callable
from typing import Any

from agent.memory_provider import MemoryProvider
from agent.runtime_cwd import resolve_agent_cwd
from hermes_constants import get_hermes_home

from . import history, profile
from .client import Client, Json, Writer, install

logger = logging.getLogger(__name__)

PREFIX = "rembric_"
CALLS_PER_HOOK = 10  # A hook has 4 s, and may ask git about each call's files.


class Rembric(MemoryProvider):  # type: ignore[misc]
    name = "rembric"

    def __init__(self) -> None:
        self.home = str(get_hermes_home())
        self.client = Client(profile.load(self.home), str(resolve_agent_cwd()))
        self.writer = Writer()
        self.history = history.History()
        self.session = self.restored = ""
        self.writes = True
        self.owes_restore = False
        self.notify: Callable[[str], object] = logger.info

    def is_available(self) -> bool:
        return self.client.is_installed

    def initialize(self, session_id: str, **context: Any) -> None:
        self.home = context.get("hermes_home") or self.home
        self.client.settings = profile.load(self.home)
        is_primary = context.get("agent_context", "primary") == "primary"
        self.writes = is_primary and context.get("platform") not in ("cron", "subagent")
        self.notify = context.get("status_callback") or self.notify
        self.session = session_id
        self._ask("SessionStart")
        # Some of Hermes's surfaces leave without calling `shutdown`.
        atexit.register(self.shutdown)

    def system_prompt_block(self) -> str:
        """Hermes asks again in the middle of a compaction, and keeps the answer from then on."""
        if self.owes_restore:
            self.owes_restore = False
            self.writer.wait(self.client.settings["recall_timeout"])
            self.restored = self._ask("SessionStart", source="compact")
        return "\n\n".join(filter(None, (self.client.offer.instructions, self.restored)))

    def prefetch(self, query: str, *, session_id: str = "") -> str:
        self.history.begin(uuid.uuid4().hex, query)
        return self._ask("UserPromptSubmit", prompt=query)

    def sync_turn(
        self,
        user_content: str,
        assistant_content: str,
        *,
        session_id: str = "",
        messages: list[Json] | None = None,
    ) -> None:
        where = {"session_id": session_id or self.session}
        if not (turn := self.history.turn_of(user_content)):
            # Hermes skips `prefetch` for a prompt that has an image.
            self.history.begin(turn := uuid.uuid4().hex, user_content)
            self._write("Captured", prompt=user_content, **where)
        self._write_calls(messages, **where)
        self._write("Stop", last_assistant_message=assistant_content, turn_id=turn, **where)
        self.history.finish(turn)

    def on_pre_compress(self, messages: list[Json]) -> str:
        self._write_calls(messages)
        self._write("PreCompact")
        self.owes_restore = True
        return ""

    def on_session_end(self, messages: list[Json]) -> None:
        """No end, since every compaction calls it too. It has the calls of an interrupted turn."""
        self._write_calls(messages)

    def on_session_switch(self, new_session_id: str, **details: Any) -> None:
        if not new_session_id or new_session_id == self.session:
            return
        self._write("SessionEnd", reason=details.get("reason") or "switch")
        self.session = new_session_id
        if details.get("reason") != "compression":
            self.restored, self.history = "", history.History()
        self._write("SessionStart")

    def shutdown(self) -> None:
        atexit.unregister(self.shutdown)
        if self.session:
            self._write("SessionEnd", reason="exit")
            self.session = ""
        if left := self.writer.wait(self.client.settings["shutdown_timeout"]):
            logger.warning("Rembric: %d writes had not reached the spool at exit.", left)

    def get_tool_schemas(self) -> list[Json]:
        return [
            {
                "name": PREFIX + tool["name"],
                "description": tool["description"],
                "parameters": tool["inputSchema"],
            }
            for tool in self.client.offer.tools
            if self.writes or tool["annotations"]["readOnlyHint"]
        ]

    def handle_tool_call(self, tool_name: str, args: Json, **context: Any) -> str:
        if tool_name not in (tool["name"] for tool in self.get_tool_schemas()):
            return '{"error": "This context may read memory, but not change it."}'
        return self.client.call_tool(tool_name.removeprefix(PREFIX), args, self.session)

    def get_config_schema(self) -> list[Json]:
        question = "This profile's project (blank: that of the folder Hermes runs in)"
        return [{"key": "project", "description": question, "required": False}]

    def save_config(self, values: Json, hermes_home: str) -> None:
        """Raises, and leaves the settings as they were, unless the server is healthy."""
        settings = profile.load(hermes_home) | values
        health = Client(settings, self.client.directory).health()
        if not health["ok"]:
            raise RuntimeError(health["detail"])
        profile.save(hermes_home, values)

    def post_setup(self, hermes_home: str, config: Json) -> None:
        """`hermes memory setup`. Left to itself, it would switch provider before the check."""
        from hermes_cli.config import save_config

        try:
            if not self.client.is_installed:
                install()
            project = profile.ask_project(profile.load(hermes_home)["project"])
            self.save_config({"project": project}, hermes_home)
        except (RuntimeError, OSError) as error:
            raise SystemExit(f"\n  Nothing was changed. {error}") from None
        config["memory"]["provider"] = self.name
        save_config(config)
        print("\n  Rembric is this profile's memory. Start a new session.\n")

    def get_status_config(self, stored: Json) -> Json:
        """`hermes memory status`."""
        project = self.client.settings["project"] or "that of the working directory"
        return {"project": project, "server": self.client.health()["detail"]}

    def _event(self, name: str, fields: Json) -> Json:
        known = {"session_id": self.session, "turn_id": self.history.turn, "writes": self.writes}
        return {"hook_event_name": name, **known, **fields}

    def _ask(self, name: str, **fields: Any) -> str:
        reply = self.client.hook(self._event(name, fields))
        if notice := reply.get("systemMessage"):
            self.notify(notice)
        return str(reply.get("hookSpecificOutput", {}).get("additionalContext", ""))

    def _write(self, name: str, **fields: Any) -> None:
        event = self._event(name, {**fields, "unattended": True})
        if self.writes:
            self.writer.add(lambda: self.client.hook(event))

    def _write_calls(self, messages: list[Json] | None, **fields: Any) -> None:
        for turn, calls in self.history.new_calls(messages or []).items():
            for start in range(0, len(calls), CALLS_PER_HOOK):
                batch = calls[start : start + CALLS_PER_HOOK]
                self._write("Captured", calls=batch, turn_id=turn, **fields)


def register(context: Any) -> None:
    if hasattr(context, "register_memory_provider"):
        context.register_memory_provider(Rembric())
