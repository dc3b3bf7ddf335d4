"""Asks the server for a block, and keeps track of what the conversation has been shown."""

from __future__ import annotations

import time

from rembric_client import limits, processes, server, spool
from rembric_client.answer import Answer
from rembric_client.capture import events, scrub
from rembric_client.capture.events import ToolCall
from rembric_client.errors import Trouble
from rembric_client.payloads import Json, as_list, as_object, as_text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from rembric_client.conversation import Conversation

_PREVIOUS = 600  # Characters of the last prompt, and of its reply.
_FILES_IN_PLAY = 20
_RISKY_PROGRAMS = {"rm", "rmdir", "dd", "mkfs", "shred", "truncate", "chmod", "chown", "dropdb"}
_RISKY_ACTIONS = {"push", "reset", "rebase", "clean", "--force", "--hard", "publish", "deploy"}
_RISKY_ACTIONS |= {"apply", "delete", "destroy", "drop", "flush", "migrate", "prune", "uninstall"}


class Recall:
    def __init__(self, conversation: Conversation) -> None:
        self.conversation = conversation
        self.state, self.settings = conversation.state, conversation.settings
        self.seen_key = f"seen:{conversation.subagent_id}"
        self.files_key = f"files:{conversation.subagent_id}"

    def for_prompt(self, text: str) -> Answer:
        if self.settings.wait:
            return self.ask("prompt", self._prompt_fields(text))
        ready = as_object(self.state.get("ready"))
        if failure := ready.get("trouble"):
            self.conversation.troubles.append(Trouble(failure[0], failure[1], fix=failure[2]))
        answer = self._show("prompt", ready, 0) if "block" in ready else self._fallback("prompt")
        self.prepare_later(text)
        return answer

    def for_tool(self, call: ToolCall) -> Answer:
        if call.command and self.settings.warnings and is_risky(call.command):
            return self.ask("command", {"command": scrub.clean(call.command, limits.QUERY_BYTES)})
        if call.category not in ("read", "edit"):
            return Answer()
        touched = self.state.items(self.files_key)
        paths = events.files_from_root(call.paths, self.conversation.denylist)
        paths = [path for path in paths if path not in touched]
        if not paths or self.conversation.denylist.denies_files(call.paths):
            return Answer()
        self.state.append(self.files_key, paths, limits.SEEN_MARKS)
        return self.ask("file", {"files": paths})

    def for_failure(self, data: Json) -> Answer:
        """`data` is that of the call's event, so it is already scrubbed."""
        fields = {"text": scrub.cut(data["output"], limits.QUERY_BYTES)}
        if command := as_text(data["input"].get("command")):
            fields["command"] = scrub.cut(command, limits.QUERY_BYTES)
        return self.ask("failure", fields) if fields["text"].strip() else Answer()

    def ask(self, moment: str, fields: Json) -> Answer:
        if not self._is_wanted:
            return Answer()
        if self.conversation.is_paused:
            return self._fallback(moment)
        started = time.monotonic()
        try:
            reply = self._request(moment, fields)
        except Trouble as trouble:
            self.conversation.report(trouble)
            if trouble.code == "timeout":
                self.conversation.pause()
            return self._fallback(moment) if trouble.is_outage else Answer()
        return self._show(moment, reply, round((time.monotonic() - started) * 1000))

    def note_reply(self, text: str) -> None:
        """The next prompt may lean on this exchange while its events are still in the spool."""
        if self._is_wanted:
            reply = scrub.clean(text, limits.QUERY_BYTES)
            said = [self.state.text("prompt")[:_PREVIOUS], reply[:_PREVIOUS]]
            self.state.update({"previous": said})

    def prepare_later(self, text: str) -> None:
        """For a prompt that must not wait: another process fetches the next prompt's block."""
        if self._is_wanted:
            self.state.update({"wanted": text, "ready": None})
            conversation = self.conversation
            processes.in_background(
                "prepare", conversation.host, conversation.session, self.state.text("directory")
            )

    def prepare(self) -> None:
        try:
            ready = self._request("prompt", self._prompt_fields(self.state.text("wanted")))
        except Trouble as trouble:
            ready = {"trouble": [trouble.cause, trouble.state, trouble.fix]}
        self.state.update({"wanted": None, "ready": ready})

    def forget_seen(self, *, briefed: bool = True) -> None:
        # What is said once in a conversation is not said again because the model has forgotten.
        news = [mark for mark in self.state.items(self.seen_key) if mark.startswith("n:")]
        changes: Json = {self.seen_key: news or None, self.files_key: None, "ready": None}
        self.state.update(changes if briefed else {**changes, "briefed": None, "previous": None})

    @property
    def _is_wanted(self) -> bool:
        return bool(self.conversation.project and self.settings.recall and self.settings.budget)

    def _prompt_fields(self, text: str) -> Json:
        previous = zip(("previousPrompt", "previousReply"), self.state.items("previous"))
        return {
            "text": text,
            **dict(previous),
            "cwd": scrub.clean(self.state.text("directory"), 4096),
            "files": self.state.items(self.files_key)[-_FILES_IN_PLAY:],
            "briefing": self.settings.briefing and not self.state.get("briefed"),
            "askToSave": self.settings.ask_to_save,
            "remindToSave": self.settings.remind_to_save,
        }

    def _request(self, moment: str, fields: Json) -> Json:
        conversation = self.conversation
        body = {
            "moment": moment,
            **conversation.context(),
            **fields,
            "checkout": conversation.checkout,
            "machine": as_text(conversation.stored.get("machine")),
            "budget": self.settings.budget,
            "maxBytes": conversation.max_bytes,
            "limit": conversation.most_matches,
            "pointers": self.settings.pointers,
            "seen": self.state.items(self.seen_key),
        }
        path = server.hook_path(conversation.project, "recall")
        reply = conversation.connection.post(path, body, conversation.seconds_left)
        if not isinstance(reply.get("block"), str):
            raise Trouble(f"{conversation.connection.url} sent no block.", "not_responding")
        return reply

    def _show(self, moment: str, reply: Json, waited: int) -> Answer:
        conversation, block = self.conversation, as_text(reply["block"])
        self.state.append(self.seen_key, as_list(reply.get("marks")), limits.SEEN_MARKS)
        if moment == "prompt":
            self.state.update({"briefed": True, "fallback": as_text(reply.get("fallback")) or None})
        try:
            spool.remember_policy(conversation.connection.url, conversation.project, reply)
        except OSError:
            self.settings.capture = False
        if server.is_newer(reply.get("version")):
            cause = f"The server has client {reply['version']}."
            conversation.troubles.append(Trouble(cause, "client_out_of_date"))
        if block:
            data = {"moment": moment, "block": block, "receipt": reply.get("receipt"), "ms": waited}
            conversation.spool(events.event("recall", data, conversation.context()), wake=False)
        notice = " ".join(as_text(reply.get("notice")).split())
        return Answer(block, notice and f"{notice} · {waited} ms")

    def _fallback(self, moment: str) -> Answer:
        """Pins hold while the server is away."""
        pinned = self._is_wanted and moment in ("prompt", "restore")
        return Answer(self.state.text("fallback") if pinned else "")


def is_risky(command: str) -> bool:
    start = command[: limits.QUERY_BYTES].lower()
    words = start.translate(str.maketrans("\"';|&()", "       ")).split()
    return not (_RISKY_PROGRAMS | _RISKY_ACTIONS).isdisjoint(words)
