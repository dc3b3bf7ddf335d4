"""Whether each agent's events are still arriving."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from memories import clock, limits
from memories.access import Actor
from memories.models import Project
from oauth.models import Token
from sessions_app.capture.shapes import Envelope, scrub
from sessions_app.models import Event, Heartbeat

# A long turn sends nothing until it ends, so a shorter gap proves nothing.
GRACE = timedelta(hours=2)
SILENCE = timedelta(days=7)
NOT_A_HOST = "terminal"


class AgentHealth(NamedTuple):
    heartbeat: Heartbeat
    warning: str


def note_events(
    actor: Actor, project: Project, envelopes: Sequence[Envelope], client_version: str
) -> None:
    by_agent = defaultdict(list)
    for envelope in envelopes:
        if not envelope.backfill:
            by_agent[envelope.agent].append(envelope)
    for agent, live in by_agent.items():
        times = [envelope.past_moment for envelope in live]
        traced = [envelope.past_moment for envelope in live if envelope.kind in Event.TRACES]
        identity = {"person_id": actor.person_id, "project": project, "agent": agent}
        heartbeat = Heartbeat.objects.filter(**identity).first() or Heartbeat(
            **identity, last_event_at=max(times), last_trace_at=max(times)
        )
        heartbeat.last_event_at = max([heartbeat.last_event_at, *times])
        heartbeat.last_trace_at = max([heartbeat.last_trace_at, *traced])
        heartbeat.principal_id = actor.principal_id or ""
        heartbeat.client_version = scrub(client_version)[: limits.NAME]
        heartbeat.save()


def agents_of(actor: Actor, project: Project | None = None) -> list[AgentHealth]:
    """The person's own agents, the most recently heard first."""
    own = actor.visible(Heartbeat.objects.filter(person=actor.person_id))
    heartbeats = list(own.select_related("project").order_by("-last_event_at"))
    tokens = Token.objects.filter(principal__in={each.principal_id for each in heartbeats})
    token_of = {token.principal_id: token for token in tokens}

    # A token may serve several projects and hosts, so only its latest event says anything of it.
    found = []
    for heartbeat in heartbeats:
        token = token_of.pop(heartbeat.principal_id, None)
        if project is None or heartbeat.project_id == project.id:
            found.append(AgentHealth(heartbeat, _warning(heartbeat, token)))
    return found


def _warning(heartbeat: Heartbeat, token: Token | None) -> str:
    project = heartbeat.project
    if heartbeat.agent == NOT_A_HOST or project.is_archived or not project.capture:
        return ""
    if token and token.state != "active":
        return f"Its token is {token.state}, so its events are waiting on its machine."
    if token and _long_after(token.last_used_at, heartbeat.last_event_at):
        return "Its token is in use, but no events arrive."
    if _long_after(heartbeat.last_event_at, heartbeat.last_trace_at):
        return "It reports sessions, but no prompts, tool calls or replies."
    if (silence := clock.now() - heartbeat.last_event_at) > SILENCE:
        return f"Nothing has arrived for {silence.days} days."
    return ""


def _long_after(later: datetime | None, earlier: datetime) -> bool:
    return later is not None and later - earlier > GRACE
