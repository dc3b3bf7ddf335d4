"""What the hooks captured. It is visible to its owner alone, and kept for a limited time."""

import json

from django.conf import settings
from django.db import models
from django.utils.functional import cached_property

from memories import clock, limits
from memories.models import Memory, Project, UlidModel
from memories.policy import WORKING_STATE, Policy
from oauth.models import Principal


class Turn(UlidModel):
    """A prompt and all that followed from it. Its text is in its events.

    Reading any of that costs one query, or none after `prefetch_related("events")`.
    """

    session = models.ForeignKey(
        "sessions_app.Session", models.CASCADE, related_name="turns", db_index=False
    )
    key = models.CharField(max_length=limits.EVENT_ID, help_text="The client's name for it.")
    project = models.ForeignKey(Project, models.PROTECT, related_name="turns", db_index=False)
    person = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, related_name="+", db_index=False
    )
    agent = models.CharField(max_length=limits.NAME)
    branch = models.CharField(max_length=limits.BRANCH, blank=True)
    backfill = models.BooleanField(default=False, help_text="Read from an old transcript.")

    # By the client's clock.
    started_at = models.DateTimeField("started")
    replied_at = models.DateTimeField("replied", null=True)
    # By the server's. Events can arrive days after the reply.
    changed_at = models.DateTimeField("last event stored", default=clock.now)

    # What history keeps of its tool calls, which expire sooner.
    edited_files = models.JSONField(default=list)
    read_files = models.JSONField(default=list)
    errors = models.JSONField(default=list, help_text="One line from each failed command.")
    is_trimmed = models.BooleanField(default=False, help_text="Its tool calls have expired.")

    exchange = models.ForeignKey(
        "sessions_app.HistoryEntry", models.SET_NULL, null=True, related_name="turns"
    )
    is_indexed = models.BooleanField(default=False, help_text="History has all of its events.")

    reflect_at = models.DateTimeField(null=True, help_text="Set while reflection is owed.")
    reflect_attempts = models.PositiveSmallIntegerField(default=0)

    policy = Policy(
        text="branch edited_files read_files errors",
        names="agent",
        codes="key",
        not_exported=None,
        undo="",
    )

    class Meta:
        constraints = [models.UniqueConstraint(fields=["session", "key"], name="one_turn_per_key")]
        indexes = [
            models.Index(fields=["session", "started_at"], name="turn_sequence"),
            models.Index(fields=["person", "started_at"], name="turn_listing"),
            models.Index(fields=["project", "changed_at"], name="turn_retention"),
            models.Index(
                fields=["project", "changed_at"],
                condition=models.Q(is_trimmed=False),
                name="turn_untrimmed",
            ),
            models.Index(
                fields=["started_at"], condition=models.Q(is_indexed=False), name="turn_unindexed"
            ),
            models.Index(
                fields=["reflect_at"],
                condition=models.Q(reflect_at__isnull=False),
                name="turn_reflection",
            ),
        ]

    def __str__(self) -> str:
        return f"Turn of {self.started_at:%Y-%m-%d %H:%M}"

    @cached_property
    def timeline(self) -> list["Event"]:
        return sorted(self.events.all(), key=lambda event: (event.at, event.id))

    @property
    def prompt(self) -> str:
        """With whatever the user added while the agent worked."""
        return "\n\n".join(event.text for event in self._own(Event.Kind.PROMPT))

    @property
    def reply(self) -> str:
        replies = self._own(Event.Kind.REPLY)
        return replies[-1].text if replies else ""

    @property
    def replies(self) -> list[str]:
        """A hook or a finished task can make the agent go on, and answer again."""
        return list(dict.fromkeys(event.text for event in self._own(Event.Kind.REPLY)))

    @property
    def tool_calls(self) -> list["Event"]:
        return [event for event in self.timeline if event.kind == Event.Kind.TOOL]

    @property
    def recalls(self) -> list["Event"]:
        return [event for event in self.timeline if event.kind == Event.Kind.RECALL]

    def _own(self, kind: str) -> list["Event"]:
        """A subagent's prompt was not typed by the user, nor is its report the turn's reply."""
        return [event for event in self.timeline if event.kind == kind and not event.subagent]


class Event(models.Model):
    """One thing that a hook reported, as docs/hook-protocol.md describes it."""

    class Kind(models.TextChoices):
        SESSION_START = "session_start"
        SESSION_END = "session_end"
        PROMPT = "prompt"
        TOOL = "tool"
        REPLY = "reply"
        CHECKPOINT = "checkpoint"
        RECALL = "recall"
        REMEMBER = "remember"

    TRACES = frozenset({Kind.PROMPT, Kind.TOOL, Kind.REPLY, Kind.CHECKPOINT})

    principal = models.ForeignKey(Principal, models.PROTECT, related_name="+", db_index=False)
    project = models.ForeignKey(Project, models.PROTECT, related_name="events", db_index=False)
    key = models.CharField(max_length=limits.EVENT_ID, help_text="The client's id for it.")
    person = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, related_name="+", db_index=False
    )
    session = models.ForeignKey(
        "sessions_app.Session", models.CASCADE, null=True, related_name="events", db_index=False
    )
    turn = models.ForeignKey(Turn, models.CASCADE, null=True, related_name="events")

    kind = models.CharField(max_length=16, choices=Kind)
    at = models.DateTimeField(help_text="By the client's clock.")
    agent = models.CharField(max_length=limits.NAME)
    subagent = models.CharField(max_length=limits.NAME, blank=True)
    branch = models.CharField(max_length=limits.BRANCH, blank=True)
    backfill = models.BooleanField(default=False)
    created_at = models.DateTimeField("stored", default=clock.now)

    data = models.JSONField(default=dict, help_text="The event's data, less its main text.")
    text = models.TextField(
        blank=True, help_text="The prompt, reply or summary, a tool's output, or the block."
    )

    policy = Policy(
        text="text data branch", names="agent subagent", codes="key", not_exported=None, undo=""
    )

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["principal", "project", "key"], name="one_event_per_key"
            )
        ]
        indexes = [
            models.Index(fields=["session", "kind", "at"], name="event_in_session"),
            models.Index(fields=["person", "project", "at", "id"], name="event_activity"),
            models.Index(
                fields=["project", "created_at"],
                condition=models.Q(turn=None),
                name="event_retention",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.kind} {self.key}"

    @property
    def failed(self) -> bool:
        return bool(self.data.get("failed"))

    @property
    def command(self) -> str:
        """What a shell call ran."""
        command = self.data.get("input", {}).get("command")
        return command if isinstance(command, str) else ""

    @property
    def arguments(self) -> list[tuple[str, str]]:
        """A tool call's input, with each value as text."""
        return [
            (name, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
            for name, value in self.data.get("input", {}).items()
        ]

    @property
    def files(self) -> list[str]:
        return list(self.data.get("files", ()))


class Injection(models.Model):
    """A memory in a block that reached the model."""

    class Reason(models.TextChoices):
        MATCH = "match", "Matched"
        RULE = "rule", "Standing rule"
        PIN = "pin", "Pinned"

    event = models.ForeignKey(Event, models.CASCADE, related_name="injections")
    turn = models.ForeignKey(Turn, models.CASCADE, null=True, related_name="injections")
    memory = models.ForeignKey(Memory, models.CASCADE, related_name="injections")
    reason = models.CharField(max_length=8, choices=Reason)
    pointer = models.BooleanField(help_text="Only named, having been shown in full earlier.")
    tokens = models.PositiveIntegerField()

    policy = Policy(not_exported=None, undo="")

    def __str__(self) -> str:
        return self.memory_id


class Heartbeat(models.Model):
    """When one person's agent was last heard from in a project. It outlives the traces."""

    person = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.CASCADE, related_name="+", db_index=False
    )
    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    agent = models.CharField(max_length=limits.NAME)
    principal = models.ForeignKey(
        Principal, models.CASCADE, related_name="+", help_text="The last to send for it."
    )
    last_event_at = models.DateTimeField("last event")
    last_trace_at = models.DateTimeField(help_text="Or, until there is one, the first event.")
    client_version = models.CharField(max_length=limits.NAME, blank=True)

    policy = Policy(names="agent", codes="client_version", not_exported=WORKING_STATE, undo="")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["person", "project", "agent"], name="one_heartbeat_per_agent"
            )
        ]

    def __str__(self) -> str:
        return self.agent
