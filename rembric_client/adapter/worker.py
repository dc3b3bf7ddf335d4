"""Answers each request, whichever way it came, and sees that the spool is sent."""

from __future__ import annotations

import json
import platform
import threading
import time

from rembric_client import config, drainer, files, limits, log, server, spool
from rembric_client.adapter import shapes
from rembric_client.answer import Answer
from rembric_client.conversation import Conversation
from rembric_client.errors import Trouble
from rembric_client.payloads import Json
from rembric_client.projects import Place

EVERY_SECONDS = 30
SENDING_SECONDS = 10
LIVENESS_SECONDS = 2
SHUTTING_DOWN = "shutting down"

_LONG_ENOUGH_TO_BE_UNIQUE = 24


class _Adapted(Conversation):
    """Keeps an event's own time, notes whether it was kept, and leaves sending to the worker."""

    at: int | None = None
    is_kept = False
    failure: Trouble | None = None

    def spool(self, event: Json, *, urgent: bool = False, wake: bool = True) -> bool:
        known = len(self.troubles)
        is_kept = super().spool({**event, "at": self.at or event["at"]}, wake=False)
        self.is_kept |= is_kept and event["kind"] != "recall"
        self.failure = next(iter(self.troubles[known:]), self.failure)
        return is_kept

    def _wake(self, *, now: bool, survey: bool = False) -> None:
        return


class Worker:
    def __init__(self, agent: str, directory: str, *, daemon: bool) -> None:
        self.agent, self.place = agent, Place(directory)
        self.connection = server.for_host(config.load(), agent)
        self.wants_daemon = daemon
        self.only_enqueues = daemon and self._server_answers()
        self.checked_at = time.monotonic()
        self.stopping, self._due = threading.Event(), threading.Event()
        self._ingesting, self._sending = threading.Lock(), threading.Lock()
        threading.Thread(target=self._send_when_due, daemon=True).start()

    def answer(self, data: bytes) -> Json:
        try:
            request = json.loads(data.decode(errors="replace").lstrip("\ufeff"))
        except (ValueError, RecursionError) as error:
            is_wide = not json.detect_encoding(data).startswith("utf-8")
            cause = "it is UTF-16, not UTF-8" if is_wide else error
            return refusal("INVALID_JSON", f"That is not JSON: {cause}.")
        fields = request if isinstance(request, dict) else {}
        command, given_id = fields.get("command"), fields.get("id")
        try:
            if command == "health":
                reply = self.health()
            elif command == "flush":
                reply = self._flush()
            elif command == "shutdown":
                reply = _ok(message=SHUTTING_DOWN)
            else:
                event = fields.get("payload") if command == "event" else request
                reply = self._ingest(shapes.read(event))
        except shapes.Unsupported as error:
            reply = refusal("UNSUPPORTED_EVENT", str(error))
        except Trouble as trouble:
            reply = refusal("INGESTION_FAILED", str(trouble))
        except Exception as error:
            log.crash("adapter", error)
            reply = refusal("INGESTION_FAILED", "The adapter failed. Run `rembric doctor`.")
        return {"id": given_id, **reply} if type(given_id) in (str, int, float) else reply

    def health(self) -> Json:
        self._check_liveness()
        queue = {
            "mode": "enqueue-only" if self.only_enqueues else "in-process",
            "running": not self.only_enqueues,
            "processing": self._sending.locked(),
            "pending": len(spool.waiting()),
        }
        # The client's sender exits once it has sent, so there is no lasting process to name.
        daemon = {"enabled": self.wants_daemon, "running": self.only_enqueues, "pid": None}
        where = {"platform": self.agent, "projectPath": self.place.main}
        return _ok(status={**where, "queue": queue, "daemon": daemon})

    def finish(self) -> None:
        """One last batch. Whatever stays in the spool goes with the next."""
        with self._ingesting:
            self._flush()

    def _ingest(self, event: shapes.Event) -> Json:
        with self._ingesting:
            session = self._session(event.session)
            conversation = _Adapted(self.agent, session, self.place.directory, borrows_token=True)
            conversation.at = event.at
            conversation.settings.recall &= event.wants_recall
            answer = _step(conversation, event)
        if event.kind in ("idle", "end"):
            self._due.set()
        if conversation.failure:
            raise conversation.failure
        if not (conversation.project or conversation.state.get("unresolved")):
            unplaced = Trouble(f"{self.place.directory} has no project.", "no_project")
            raise next(iter(conversation.troubles), unplaced)
        reply = _ok(ingested=conversation.is_kept or event.kind == "idle")
        if not reply["ingested"]:
            reply["message"] = "Not kept: capture is off, or this is a kind that is never captured."
        return reply | {"context": answer.block} if event.wants_recall else reply

    def _session(self, given: str) -> str:
        """A short id, such as `1`, is another session in another folder or on another machine."""
        if len(given) >= _LONG_ENOUGH_TO_BE_UNIQUE:
            return given
        return f"{given}-{files.key_for(self.agent, platform.node(), self.place.main)[-8:]}"

    def _flush(self) -> Json:
        self._check_liveness()
        if self.only_enqueues:
            try:
                spool.wake_drainer()
            except OSError:
                self.only_enqueues = False
            else:
                return {"ok": True, "code": "ENQUEUED", "message": "Sending in the background."}
        with self._sending:
            before = set(spool.waiting())
            troubles = drainer.drain(SENDING_SECONDS, SENDING_SECONDS)
            reply = _ok(processed=len(before - set(spool.waiting())))
        return reply | {"message": f"Kept for later. {troubles[0]}"} if troubles else reply

    def _send_when_due(self) -> None:
        while True:
            self._due.wait(EVERY_SECONDS)
            self._due.clear()
            try:
                if spool.waiting():
                    self._flush()
            except Exception as error:
                log.crash("adapter", error)

    def _check_liveness(self) -> None:
        if self.wants_daemon and time.monotonic() - self.checked_at > EVERY_SECONDS:
            self.checked_at = time.monotonic()
            self.only_enqueues = self._server_answers()

    def _server_answers(self) -> bool:
        try:
            self.connection.get("/healthz", LIVENESS_SECONDS)
        except Trouble:
            return False
        return True


def refusal(code: str, message: str) -> Json:
    return {"ok": False, "code": code, "message": message}


def too_large() -> Json:
    return refusal("INVALID_JSON", f"A request holds at most {limits.ADAPTER_BYTES >> 20} MB.")


def _ok(**fields: object) -> Json:
    return {"ok": True, "code": "OK", **fields}


def _step(conversation: Conversation, event: shapes.Event) -> Answer:
    if event.kind == "start":
        return conversation.start("resume" if conversation.state.get("at") else "startup")
    if event.kind == "end":
        return conversation.end()
    if event.role == "user":
        return conversation.prompt(event.text)
    if event.role == "assistant":
        return conversation.reply(event.text)
    return conversation.after_tool(event.call) if event.call else Answer()
