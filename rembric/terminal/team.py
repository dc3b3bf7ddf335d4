"""Sharing one's history, and seeing who is on what."""

from typing import Any

from rest_framework import serializers

from memories import clock, limits, projects
from rembric.terminal import prefixes, rows
from rembric.terminal.base import InProjects, Proof, TerminalView
from sessions_app.api.fields import Count, Text
from sessions_app.history import sharing
from sessions_app.models import Session
from sessions_app.team.work import recent_work


class ShareHistory(TerminalView):
    """Says what the token's owner shares, after any change. To share more takes their password."""

    class Takes(Proof):
        project = Text(max_length=limits.SLUG)
        change = serializers.ChoiceField(["from_now", "all", "stop", "keep_out"], required=False)
        session = Text(max_length=limits.NAME + 8, default="", help_text="The one to keep out.")

    def answer(self) -> dict[str, Any]:
        project = projects.get_project(self.actor, self.asked["project"])
        own = Session.objects.live().filter(project=project, principal__person=self.actor.person_id)
        match change := self.asked.get("change"):
            case "from_now" | "all":
                self.act_as_person()
                sharing.share_history(self.actor, project, wholly=change == "all")
            case "stop":
                sharing.stop_sharing(self.actor, project)
            case "keep_out":
                where = " among your sessions here"
                _, session = prefixes.find(self.asked["session"], {"session": own}, where)
                sharing.set_kept_out(self.actor, session, True)
        shared = sharing.sharing_of(self.actor, project)
        return {
            "shared": shared is not None,
            "since": clock.iso(shared.since if shared else None),
            "suspended": project.requires_approval,
            "keptOut": own.filter(kept_out=True).count(),
        }


class ListWork(TerminalView):
    """Who has lately worked on what, or on the subject of `query`."""

    class Takes(InProjects):
        query = Text(allow_blank=True, default="")
        limit = Count(min_value=1, max_value=limits.TERMINAL_ROWS, default=10)

    def answer(self) -> dict[str, Any]:
        topic, limit = self.asked["query"].strip(), self.asked["limit"]
        found = recent_work(self.actor, self.projects(), topic, limit=limit + 1)
        listed = [
            rows.session_row(work.session)
            | {"title": work.goal, "files": work.files, "open": work.is_open}
            for work in found[:limit]
        ]
        return {"rows": listed, "more": len(found) > limit}
