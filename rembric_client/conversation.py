"""The pipeline that every host shares. A host's folder only translates to and from it."""

from __future__ import annotations

import os
import time

from rembric_client import config, files, git, limits, processes, server, spool, state
from rembric_client.answer import Answer
from rembric_client.capture import events, scrub
from rembric_client.capture.denylist import Denylist
from rembric_client.capture.events import ToolCall
from rembric_client.errors import Trouble
from rembric_client.payloads import Json, as_object
from rembric_client.settings import Settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from rembric_client.recall import Recall

SERVER_SECONDS = 1.5
QUIET_SECONDS = 20  # After a timeout, this long passes before the agent is made to wait again.

_CONSEQUENCES = {
    "not_configured": "Memory is off.",
    "no_project": "Memory is off here.",
    "auth_failed": "Memory is not working.",
    "refused": "Memory is not working.",
    "git_refuses": "Reads and edits are not captured.",
    "unreachable": "No recall for now; your work is kept and sent later.",
    "not_responding": "No recall for now; your work is kept and sent later.",
}


class Conversation:
    """Make one for each event of a host, and call the one method that the event calls for.

    No method raises `Trouble`: it is logged, and told in a notice once in each session.
    """

    writes = True  # False: it recalls, and leaves nothing on the server.
    most_matches = 5
    quiet_seconds: float = QUIET_SECONDS

    def __init__(
        self,
        host: str,
        session: str,
        directory: str,
        *,
        turn: str = "",
        subagent: str = "",
        subagent_id: str = "",
        seconds: float = SERVER_SECONDS,
        borrows_token: bool = False,
        payload: Json | None = None,
    ) -> None:
        self.host, self.session, self.directory = host, events.session_id(session), directory
        self.subagent, self.subagent_id = subagent[:120], subagent_id[:128]
        self.max_bytes = limits.BLOCK_BYTES
        self._payload = payload or {}
        self.deadline = time.monotonic() + seconds
        self.state = state.State(self.session)
        self._given_turn = turn[:128]
        self.turn = self._given_turn or self.state.text("turn")
        self.connection = server.Connection("", {})
        self.stored: Json = {"hosts": {}, "agentsMd": {}}
        self.troubles: list[Trouble] = []
        try:
            self.stored = config.load()
            connection = server.for_host(self.stored, host)
            # A session that outlives `disconnect` still runs its hooks.
            if not (borrows_token or connection.name in (host, server.ENVIRONMENT)):
                raise Trouble(f"{host} is not connected.", "not_configured")
            self.connection = connection
        except Trouble as trouble:
            self.troubles.append(trouble)
        if "root" not in self.state.values:
            self._find_place()
        self.root = self._current_root()
        flags = config.of_host(self.stored, host).get("settings", {})
        self.settings = Settings(flags, self.state.text("file"))

    def start(self, source: str = "startup") -> Answer:
        """`source` is startup, resume or clear."""
        self._find_project()
        self._note_attendance()
        self.state.update({"ended": None, "processes": processes.ancestors(), "at": time.time()})
        if source == "clear":
            self.recall.forget_seen(briefed=False)
        data = {"source": source, "cwd": scrub.clean(self.directory, 4096)}
        self.spool(events.event("session_start", data, self.context(turn="")), wake=False)
        self._wake(now=True, survey=True)
        self._distil()
        if not self.settings.wait and not self.state.get("briefed"):
            self.recall.prepare_later("")
        return Answer()

    def check_server(self) -> Answer:
        """For a host that wants to know at the start. A failure pauses recall, never capture."""
        try:
            if self.project:
                self.connection.get(server.hook_path(self.project, "status"), self.seconds_left)
        except Trouble as trouble:
            self.report(trouble)
            self.pause()
        return self._with_news(Answer())

    def prompt(self, text: str) -> Answer:
        self.turn = self._given_turn or os.urandom(8).hex()
        self._find_project()
        event = events.message("prompt", text, self.context())
        query = scrub.cut(event["data"]["text"], limits.QUERY_BYTES)
        kept = query if self.project else None  # For the blocks that follow from this prompt.
        self.state.update({"turn": self.turn, "prompt": kept, "ended": None, "at": time.time()})
        if query:
            self.spool(event, wake=False)
        answer = self.recall.for_prompt(query)
        self._wake(now=False)
        return self._with_news(answer)

    def before_tool(self, call: ToolCall) -> Answer:
        if not call.is_ours:
            return self.recall.for_tool(call)
        if call.call_id and call.category != "shell":
            state.claim_call(call.call_id, self.session)
        return Answer()

    def after_tool(self, call: ToolCall) -> Answer:
        if not (self.captures or call.failed):
            return Answer()
        if (event := events.tool(call, self.denylist, self.context())) is None:
            return Answer()
        self.spool(event)
        if call.failed and not call.interrupted:
            return self.recall.for_failure(event["data"])
        return Answer()

    def start_subagent(self) -> Answer:
        return self.recall.ask("subagent", {"text": self.state.text("prompt")})

    def reply(self, text: str) -> Answer:
        """The answer that closes a turn, or a subagent's report."""
        if text.strip() and self.captures:
            self.spool(events.message("reply", text, self.context()), wake=False)
        self.state.update({"at": time.time()})
        if text.strip() and self.project and not self.subagent:
            self.recall.note_reply(text)
        self._wake(now=not self.subagent, survey=not self.subagent)
        return Answer()

    def before_compaction(self) -> Answer:
        event = events.event("checkpoint", {"trigger": "compaction"}, self.context())
        self.spool(event, urgent=True)
        self.recall.forget_seen()
        return Answer()

    def summarized(self, summary: str) -> Answer:
        if event := events.summary(summary, self.context()):
            self.spool(event, urgent=True)
        return Answer()

    def restore(self) -> Answer:
        """What the model needs again after a compaction."""
        self.recall.forget_seen()
        if self.project and spool.waiting():
            from rembric_client import drainer

            # The block draws on the checkpoint, which may still be in the spool.
            drainer.drain(patience=self.seconds_left / 4, seconds=self.seconds_left / 4)
        return self._with_news(self.recall.ask("restore", {"text": self.state.text("prompt")}))

    def end(self, reason: str = "") -> Answer:
        data = {"reason": reason[:100]} if reason else {}
        self.spool(events.event("session_end", data, self.context(turn="")), urgent=True)
        forgotten = dict.fromkeys(("prompt", "previous", "told", "quietUntil"))
        self.state.update({**forgotten, "ended": True, "at": time.time()})
        folder = self.state.text("root") or self.state.text("directory")
        if (
            self.writes
            and self.project
            and as_object(self.stored["agentsMd"].get(folder)).get("auto")
        ):
            processes.in_background("agents-md", folder, self.host)
        self._distil()
        return Answer()

    def pause(self) -> None:
        self.state.update({"quietUntil": time.time() + self.quiet_seconds})

    @property
    def is_paused(self) -> bool:
        return bool(0 < (self.state.get("quietUntil") or 0) - time.time() <= self.quiet_seconds)

    @property
    def project(self) -> str:
        return self.state.text("project") if self.connection.url else ""

    @property
    def captures(self) -> bool:
        if not (self.settings.capture and self._has_destination):
            return False
        return not spool.capture_is_off(self.connection.url, self.project)

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    @property
    def checkout(self) -> str:
        """Tells this folder on this machine from any other, and reveals neither."""
        machine = os.environ.get("COMPUTERNAME", "") if os.name == "nt" else os.uname().nodename
        return files.key_for(machine, self.root or self.state.text("directory"))

    @property
    def denylist(self) -> Denylist:
        root = self.root or self.state.text("directory")
        return Denylist(os.path.realpath(self.directory), root, self.settings.deny)

    @property
    def recall(self) -> Recall:
        from rembric_client.recall import Recall

        return Recall(self)

    def context(self, **changes: str) -> Json:
        """Who and where, as events and recall requests name them."""
        context = {
            "session": self.session,
            "agent": self.host,
            "turn": self.turn,
            "subagent": self.subagent,
            "branch": git.branch(self.root)[:255],
            **changes,
        }
        named: Json = {name: value for name, value in context.items() if value}
        return {**named, "attended": False} if self.state.get("unattended") else named

    def spool(self, event: Json, *, urgent: bool = False, wake: bool = True) -> bool:
        """Returns whether the event was kept."""
        if not (self.captures if event["kind"] in events.TRACES else self._has_destination):
            return False
        is_kept = True
        to = spool.destination(self.connection, self.project, self.state.text("directory"))
        try:
            spool.add(to, event)
        except Trouble as trouble:
            self.report(trouble)
            is_kept = False
        if wake:
            self._wake(now=urgent)
        return is_kept

    def report(self, trouble: Trouble) -> None:
        from rembric_client import log

        self.troubles.append(trouble)
        log.note(f"{self.host}: {trouble.state}: {trouble.cause}")

    @property
    def _has_destination(self) -> bool:
        is_placed = self.project or self.state.get("unresolved")
        return bool(self.writes and self.connection.url and is_placed)

    def _wake(self, *, now: bool, survey: bool = False) -> None:
        place = (self.host, self.session, os.path.abspath(self.directory)) if survey else ()
        try:
            if self._has_destination:
                spool.wake_drainer(now=now, then_survey=place)
        except OSError as error:
            self.report(Trouble(f"Cannot start sending: {error.strerror}.", "spool_stuck"))

    @property
    def _distils(self) -> bool:
        return bool(self.writes and config.of_host(self.stored, self.host).get("distiller"))

    def _distil(self) -> None:
        if self._distils and self.project:
            processes.in_background("distil", self.host, self.project)

    def _find_place(self) -> None:
        from rembric_client.projects import Place

        place = Place(self.directory)
        known = {"directory": place.directory, "root": place.root, "file": place.file}
        self.state.update({"host": self.host, **known})
        self.state.update({"gitRefuses": bool(git.refusal(place.root)) or None})
        self._find_project()
        self._note_attendance()

    def _note_attendance(self) -> None:
        from rembric_client.attendance import is_attended

        self.state.update({"unattended": not is_attended(self.host, self._payload) or None})

    def _current_root(self) -> str:
        """An agent may move into another worktree of the repository, or send a subagent there."""
        first = self.state.text("root")
        here = git.find_root(os.path.realpath(self.directory)) if first else ""
        has_moved = here not in ("", first) and git.main_checkout(here) == git.main_checkout(first)
        return here if has_moved else first

    def _find_project(self) -> None:
        """A session keeps its first project. Until it has one, each prompt looks again."""
        if self.troubles or self.project:
            return
        if self.is_paused:
            self.troubles.append(Trouble("The project is not known yet.", "not_responding"))
            return
        from rembric_client import projects

        place = projects.Place(self.state.text("directory"))
        try:
            slug = projects.resolve(place, self.stored, self.connection, self.seconds_left)
        except Trouble as trouble:
            self.troubles.append(trouble)
            # In an outage, events wait in the spool for the answer.
            self.state.update({"unresolved": trouble.state != "no_project" or None})
            if trouble.code == "timeout":
                self.pause()
        else:
            self.state.update({"project": slug, "unresolved": None})
            self.state.update({"root": place.root, "file": place.file})

    def _with_news(self, answer: Answer) -> Answer:
        troubles = [*self.troubles, *(Trouble(text, "setting") for text in self.settings.problems)]
        if not self.troubles and (stuck := files.read_record(spool.report_path())):
            troubles.append(Trouble(f"Events are not arriving. {stuck['cause']}", "spool_stuck"))
        if spool.set_aside():
            troubles.append(Trouble("Some events could not be stored.", "spool_stuck"))
        if self.state.get("gitRefuses") and self.captures and (refusal := git.refusal(self.root)):
            troubles.append(refusal)
        self.state.update({"trouble": troubles[0].state if troubles else None})
        told = self.state.items("told")
        for trouble in troubles:
            if trouble.state not in told:
                self.state.update({"told": [*told, trouble.state]})
                news = " ".join(f"{_CONSEQUENCES.get(trouble.state, '')} {trouble}".split())
                answer.tell(news)
                break
        path = state.news_path()
        if self._distils and not self.state.get("unattended") and (line := files.read(path)):
            files.remove(path)
            answer.tell(line.decode(errors="replace"))
        return answer
