"""What was learned from turns, and how recalled memories fared. It outlives the traces."""

import re

from django.conf import settings
from django.db import models

from memories import clock, limits
from memories.models import Memory, Project, Proposal, UlidModel
from memories.policy import WORKING_STATE, Policy
from rembric_client.text import snippet
from sessions_app.models.traces import Turn

_LEADING_FOLDERS = re.compile(r"(?<![\w:/.])(?:/[\w.@-]+){2,}(?=(?:/[\w.@-]+){3})")


class Lesson(UlidModel):
    """Where a learned memory or proposal came from.

    The row stays when they are rejected, archived or erased, so that they are not learned again.
    """

    class Kind(models.TextChoices):
        FIX = "fix", "Verified fix"
        RULE = "rule", "The user's rule"
        LEARNING = "learning", "Stated learning"
        DECISION = "decision", "Decision"
        CAUSE = "cause", "Cause"
        DEAD_END = "dead_end", "Dead end"
        HOW_TO = "how_to", "How-to"
        FACT = "fact", "Fact"
        CORRECTION = "correction", "The user's correction"

    RULE_KINDS = (Kind.RULE, Kind.CORRECTION)
    TAG = "learned"

    project = models.ForeignKey(Project, models.PROTECT, related_name="lessons", db_index=False)
    kind = models.CharField(max_length=16, choices=Kind)
    fingerprint = models.CharField(max_length=64, help_text="A keyed digest of what it teaches.")
    memory = models.ForeignKey(Memory, models.SET_NULL, null=True, related_name="lessons")
    proposal = models.ForeignKey(Proposal, models.SET_NULL, null=True, related_name="lessons")

    person = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    turns = models.ManyToManyField(Turn, related_name="lessons", help_text="Those that taught it.")
    times_taught = models.PositiveIntegerField(default=1)
    model = models.CharField(max_length=255, blank=True, help_text="What worded it, if not rules.")
    remedy = models.CharField(max_length=64, blank=True, help_text="A keyed digest of a fix's.")
    trusted = models.BooleanField(
        null=True, help_text="Unknown for one of release 1.0, until today's rules have judged it."
    )

    # Emptied by erasure.
    gist = models.TextField(blank=True, help_text="What a new lesson is compared with.")
    error = models.TextField(blank=True, help_text="A fix's error, less what varies between runs.")
    pattern = models.TextField(blank=True, help_text="Of an error that names different things.")
    command = models.TextField(blank=True, help_text="What failed with it.")
    branch = models.CharField(max_length=limits.BRANCH, blank=True, help_text="Of a branch's rule.")

    policy = Policy(
        text="gist error pattern command branch",
        codes="fingerprint model remedy",
        not_exported=None,
        undo="lesson doubt",
    )

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["project", "fingerprint"], name="one_lesson_per_fingerprint"
            )
        ]
        indexes = [models.Index(fields=["project", "kind", "created_at"], name="lesson_listing")]

    def __str__(self) -> str:
        return f"{self.get_kind_display()} of {self.created_at:%Y-%m-%d}"


class RepairQuerySet(models.QuerySet["Repair"]):
    def of(self, project: Project) -> "RepairQuerySet":
        return self.filter(project=project, turn__session__deleted_at=None).order_by("-id")


class Repair(models.Model):
    """A failure, and what was done before the command worked. It expires with tool output."""

    ERROR_LENGTH = 120

    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    turn = models.ForeignKey(Turn, models.CASCADE, related_name="repairs")
    shape = models.CharField(max_length=64, help_text="A keyed digest of the error, less names.")
    command = models.TextField()
    task = models.TextField(help_text="The command's program and subcommand.")
    error = models.TextField()

    remedy = models.JSONField(help_text="What was done, less the details that differ each time.")
    remedy_digest = models.CharField(max_length=64)
    sequel = models.TextField(help_text="What was done, in a sentence.")
    plain = models.BooleanField(help_text="One thing was changed, and the same command worked.")
    edits = models.BooleanField(help_text="Files were edited.")
    explanation = models.TextField(blank=True, help_text="The cause, as the reply gave it.")

    objects = RepairQuerySet.as_manager()

    policy = Policy(
        text="command task error remedy sequel explanation",
        codes="shape remedy_digest",
        not_exported=WORKING_STATE,
        undo="",
    )

    class Meta:
        indexes = [models.Index(fields=["project", "shape"], name="repair_by_error")]

    def __str__(self) -> str:
        return f"Repair in turn {self.turn_id}"

    @property
    def is_telling(self) -> bool:
        """That a file was edited helps nobody who is not told why."""
        return bool(self.explanation) if self.edits else self.plain

    @property
    def account(self) -> str:
        error = _LEADING_FOLDERS.sub("…", self.error).replace('"', "'")
        error = snippet(error, self.ERROR_LENGTH)
        return f'{self.explanation} `{self.command}` failed with "{error}". {self.sequel}'.strip()


class Outcome(models.Model):
    """How one memory fared in one turn. It holds no text."""

    class Result(models.TextChoices):
        UNMEASURED = "unmeasured", "Not measured"
        UNUSED = "unused", "Not used"
        SUCCESS = "success", "Helped"
        FAILURE = "failure", "Misled"

    class Judge(models.IntegerChoices):
        """Each outranks the one before it."""

        AUTOMATIC = 1
        AGENT = 2
        PERSON = 3

    memory = models.ForeignKey(Memory, models.CASCADE, related_name="outcomes", db_index=False)
    project = models.ForeignKey(
        Project, models.PROTECT, related_name="+", db_index=False, help_text="The memory's."
    )
    person = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    turn = models.ForeignKey(
        Turn, models.SET_NULL, null=True, related_name="outcomes", db_index=False
    )
    created_at = models.DateTimeField("created", default=clock.now)

    injected = models.BooleanField(default=False, help_text="False for a verdict alone.")
    tokens = models.PositiveIntegerField(default=0)
    result = models.CharField(max_length=10, choices=Result, default=Result.UNMEASURED)
    judge = models.PositiveSmallIntegerField(choices=Judge, default=Judge.AUTOMATIC)

    policy = Policy(not_exported=None, undo="outcome")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["turn", "memory"], name="one_outcome_per_turn")
        ]
        indexes = [
            models.Index(fields=["memory", "created_at"], name="outcome_history"),
            models.Index(fields=["project", "created_at"], name="outcome_chart"),
        ]

    def __str__(self) -> str:
        return f"{self.memory_id}: {self.result}"


class Usage(models.Model):
    """The sums of a memory's outcomes."""

    memory = models.OneToOneField(Memory, models.CASCADE, primary_key=True, related_name="usage")
    injected = models.PositiveIntegerField(default=0)
    used = models.PositiveIntegerField(default=0, help_text="Whether it then helped or failed.")
    failed = models.PositiveIntegerField(default=0)
    tokens = models.PositiveBigIntegerField(default=0)

    policy = Policy(not_exported=None, undo="")

    def __str__(self) -> str:
        return self.memory_id


class Citation(models.Model):
    """A file that a memory names, as it was when the memory was written or last confirmed."""

    class State(models.TextChoices):
        SAME = "same"
        CHANGED = "changed"
        GONE = "gone"

    memory = models.ForeignKey(Memory, models.CASCADE, related_name="citations", db_index=False)
    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    cited = models.CharField(max_length=limits.FILE_PATH, help_text="As the memory spells it.")
    path = models.CharField(max_length=limits.FILE_PATH, help_text="From the root, after renames.")

    # The baseline. It has no hash until a client has found the file.
    since = models.DateTimeField()
    hash = models.CharField(max_length=64, blank=True, help_text="Git's id for the content.")
    checkout = models.CharField(max_length=64, blank=True)
    branch = models.CharField(max_length=limits.BRANCH, blank=True)

    state = models.CharField(max_length=8, choices=State, default=State.SAME)
    head_at = models.DateTimeField(null=True, help_text="Of the commit that `state` was seen at.")
    elsewhere = models.JSONField(
        default=dict, help_text="By checkout and branch, states that hold only there."
    )

    policy = Policy(
        text="path branch elsewhere",
        derived="cited",
        codes="hash checkout",
        not_exported=None,
        undo="",
    )

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["memory", "cited"], name="one_citation_per_file")
        ]

    def __str__(self) -> str:
        return self.path
