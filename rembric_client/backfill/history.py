"""Which of a host's conversations belong to a project, and what the server lacks of each."""

from __future__ import annotations

import os
from collections.abc import Iterator
from urllib.parse import urlencode

from rembric_client import config, files, hosts, projects, server
from rembric_client.capture import events, scrub
from rembric_client.capture.denylist import Denylist
from rembric_client.errors import Trouble
from rembric_client.payloads import Json, as_list
from rembric_client.projects import Place
from rembric_client.settings import Settings
from rembric_client.transcripts.steps import Complain, Step, Transcript, turns


class History:
    """One host's past in the project of a folder."""

    def __init__(self, host: str, directory: str, complain: Complain) -> None:
        self.host, self.complain, self.here = host, complain, Place(directory)
        self.stored = config.load() | {"autoProjects": False}
        # The token of the host's hooks, which owns the sessions that they captured.
        self.connection = server.for_host(self.stored, host)
        self.project = projects.resolve(self.here, self.stored, self.connection)
        self.known_turns = 0
        self._belongs: dict[str, bool] = {}
        self._prompts: set[tuple[int, str]] = set()

    def transcripts(self) -> list[Transcript]:
        """Oldest first, so that an original comes before its forks."""
        found = filter(self._is_ours, hosts.transcripts(self.host).find(self.complain))
        return sorted(found, key=lambda transcript: transcript.started)

    def settings(self, place: Place) -> Settings:
        return Settings(config.of_host(self.stored, self.host).get("settings", {}), place.file)

    def missing_events(self, transcript: Transcript, since: int = 0) -> Iterator[Json]:
        place = Place(transcript.directory or self.here.directory)
        denylist = Denylist(
            place.directory, place.root or place.directory, self.settings(place).deny
        )
        session = events.session_id(transcript.session)
        sent, live_from = self._on_server(session)
        context = {"session": session, "agent": self.host, "backfill": True}
        for turn in filter(None, turns(transcript.steps())):
            if self._is_copy(turn[0]) or turn[-1].at < since:
                continue
            if turn[-1].at >= live_from:
                self.known_turns += 1
                continue
            context["turn"] = turn[0].turn[:128] or files.key_for(str(turn[0].at), turn[0].text)
            made = {e["id"]: e for step in turn if (e := _event(step, denylist, context))}
            self.known_turns += bool(made and sent.issuperset(made))
            if made and not sent:
                data = {"source": "startup", "cwd": scrub.clean(place.directory, 4096)}
                where = context | {"turn": ""}
                start = events.event("session_start", data, where, "backfill", turn[0].at)
                made = {start["id"]: start, **made}
            marks = {} if transcript.attended else {"attended": False}
            yield from (event | marks for key, event in made.items() if key not in sent)
            sent.update(made)

    def _is_ours(self, transcript: Transcript) -> bool:
        if transcript.project:
            return transcript.project == self.project
        if transcript.directory not in self._belongs:
            self._belongs[transcript.directory] = self._holds(transcript.directory)
        return self._belongs[transcript.directory]

    def _holds(self, directory: str) -> bool:
        """Only folders of this checkout are resolved: the server hears of no other repository."""
        try:
            place = Place(directory)
            inside = os.path.join(place.main, "").startswith(os.path.join(self.here.main, ""))
            if not (os.path.isabs(directory) and inside):
                return False
            if place.root and place.main != self.here.main:
                return False
            project = projects.resolve(place, self.stored, self.connection)
        except ValueError:
            return False
        except Trouble as trouble:
            if trouble.state != "no_project":
                raise
            return False
        return project == self.project and self.settings(place).capture

    def _is_copy(self, first: Step) -> bool:
        """A forked conversation begins with the turns of its original."""
        key = (first.at, files.key_for(first.kind, first.text))
        is_copy = key in self._prompts
        self._prompts.add(key)
        return is_copy

    def _on_server(self, session: str) -> tuple[set[str], float]:
        """The ids of what was backfilled before, and when the hooks first saw the session.

        Ids alone would not do: some hosts give hooks no id for a turn, and what was left out while
        capture was off must stay out.
        """
        sent: set[str] = set()
        query = {"session": session, "limit": 20}
        while True:
            path = f"{server.hook_path(self.project, 'activity')}?{urlencode(query)}"
            page = self.connection.get(path)
            for event in as_list(page.get("events")):
                if not event.get("backfill"):
                    return sent, event["at"]
                sent.add(event["id"])
            if not page.get("cursor"):
                return sent, 0 if not sent and self._has_expired(session) else float("inf")
            query |= {"cursor": page["cursor"], "limit": 500}

    def _has_expired(self, session: str) -> bool:
        """A session outlasts its events."""
        try:
            self.connection.call_tool(self.project, "memory.session_get_batch", {"ids": [session]})
        except Trouble as trouble:
            if trouble.code != "not_found":
                raise
            return False
        return True


def _event(step: Step, denylist: Denylist, context: Json) -> Json | None:
    context = context | {"branch": step.branch[:255], "subagent": step.speaker[:120]}
    if step.call:
        step.call.call_id = step.call.call_id or files.key_for(str(step.at), str(step.call.input))
        return events.tool(step.call, denylist, context, step.at)
    if step.kind == "summary":
        return events.summary(step.text, context, step.at)
    kind = "prompt" if step.kind == "prompt" else "reply"
    event = events.message(kind, step.text, context, step.at)
    return event if event["data"]["text"] else None
