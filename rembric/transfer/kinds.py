"""The export format: each kind of record, and why each of its other fields is left out.

A change here is a change of a stored format. docs/transfer.md says which ones need a new version.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from django.db import models
from django.utils.functional import cached_property

from memories import models as memories
from memories.policy import CREDENTIAL, DERIVED, WORKING_STATE
from oauth import models as oauth
from sessions_app import models as sessions

FORMAT = "rembric-export"
VERSION = 1
PRIVATE = "~"  # Before a username, it names that person's private project.

Field = Any  # Django's fields and relations share no useful type.

_NUMBERED = "numbered by each database"


@dataclass(frozen=True, eq=False)
class Kind:
    """`names` lists the fields, as `ours=model's` where the two differ.

    `project` is the path to a row's project. `parts` are rows nested in the record, under their
    names; each has a `parent`. A `personal` row is seen only by those who may see traces.
    """

    name: str
    model: Any
    names: str
    left_out: Mapping[str, str] = field(default_factory=dict)
    project: str = "project"
    order: tuple[str, ...] = ("created_at", "pk")
    parts: tuple["Kind", ...] = ()
    parent: str = ""
    personal: bool = False

    @cached_property
    def fields(self) -> dict[str, Field]:
        pairs = (name.partition("=") for name in self.names.split())
        return {ours: self.model._meta.get_field(its or ours) for ours, _, its in pairs}

    @cached_property
    def references(self) -> dict[str, Field]:
        """The fields that hold other records' ids. People and projects go by name instead."""
        return {
            name: each
            for name, each in self.fields.items()
            if each.is_relation and each.related_model not in (oauth.Person, memories.Project)
        }


def _part(name: str, model: Any, parent: str, names: str, *, personal: bool = False) -> Kind:
    left_out = {"id": _NUMBERED} if isinstance(model._meta.pk, models.AutoField) else {}
    return Kind(name, model, names, left_out, order=("pk",), parent=parent, personal=personal)


PROJECT_SETTINGS = (
    "display_name",
    "requires_approval",
    "capture",
    "retention_days",
    "history_days",
    "learning",
)
PROJECT = Kind(
    "project",
    memories.Project,
    f"id created_at is_default archived_at {' '.join(PROJECT_SETTINGS)}",
    {
        **dict.fromkeys(("slug", "owner"), "in the name that every record's `project` holds"),
        "draws_on": "it names other projects, which the reader of an export may not reach",
    },
    project="",
)
PRINCIPAL = Kind(
    "principal",
    oauth.Principal,
    "id created_at person name",
    {"client_id": CREDENTIAL},
    project="",
)
# It is imported from another server's database, and never written to a file or read from one.
TOKEN = Kind(
    "token",
    oauth.Token,
    "id created_at name principal imported_hash read_only all_projects projects expires_at "
    "revoked_at deleted_at unattended",
    project="",
)
SESSION = Kind(
    "session",
    sessions.Session,
    "id principal agent description title title_final summary summary_final status started_at "
    "last_activity_at ended_at deleted_at last_summary_at last_turn_report_at last_work_at "
    "last_nudge_at attended kept_out",
    order=("started_at", "pk"),
)
MEMORY = Kind(
    "memory",
    memories.Memory,
    "id created_at type title content tags topic_key occurred_at only_in session author "
    "actor_name agent status pinned_at usefulness shelved_at stale_at file_marks files_noted "
    "confirmation_count affirmed_at refuted_at paths branch loaded_by source",
    {
        **dict.fromkeys(("digest", "revision", "review_after", "entities_version"), DERIVED),
        "last_seen_at": "an import counts as being seen",
        "replaces": "in `replacement` records",
    },
    parts=(
        _part(
            "confirmations",
            memories.Confirmation,
            "memory",
            "id created_at verdict reason session actor_name withdrawn",
        ),
        _part(
            "citations",
            sessions.Citation,
            "memory",
            "project cited path since hash checkout branch state head_at elsewhere",
        ),
        _part(
            "outcomes",
            sessions.Outcome,
            "memory",
            "project person turn created_at injected tokens result judge",
            personal=True,
        ),
        _part("usage", sessions.Usage, "memory", "injected used failed tokens"),
    ),
)
REPLACEMENT = Kind(
    "replacement",
    memories.Memory.replaces.through,
    "successor=from_memory replaced=to_memory",
    {"id": _NUMBERED},
    project="from_memory__project",
    order=("from_memory", "to_memory"),
)
JOURNAL = Kind(
    "journal",
    memories.JournalEntry,
    "id created_at action reason actor_name actor_kind person run undone_by",
    {"undoable": "history that came from a file is not undone"},
    order=("-created_at", "-pk"),  # So that an undo comes before what it undid.
    parts=(_part("changes", memories.Change, "entry", "kind subject_id before after"),),
)
PROPOSAL = Kind(
    "proposal",
    memories.Proposal,
    "id created_at kind title text details memories slot origin actor_name actor_kind person "
    "principal session status decision",
    {"digest": DERIVED},
)
_CHECKPOINT = "id created_at person session trigger label text"

# Each comes after those that it refers to.
EXPORTED = (
    PROJECT,
    PRINCIPAL,
    Kind("repository", memories.RepositoryBinding, "id created_at fingerprint remotes created_by"),
    SESSION,
    Kind(
        "summary",
        sessions.SummaryVersion,
        "id created_at session title title_final summary summary_final actor_name",
        project="session__project",
    ),
    Kind(
        "turn",
        sessions.Turn,
        "id created_at session key person agent branch backfill started_at replied_at changed_at "
        "edited_files read_files errors",
        {
            **dict.fromkeys(("reflect_at", "reflect_attempts"), WORKING_STATE),
            **dict.fromkeys(("exchange", "is_indexed", "is_trimmed"), DERIVED),
        },
        personal=True,
    ),
    MEMORY,
    REPLACEMENT,
    Kind(
        "judgment",
        memories.Relation,
        "id created_at source target status similarity verb reason confidence evidence "
        "actor_name actor_kind judged_at overruled",
    ),
    Kind(
        "prompt",
        memories.Prompt,
        "id created_at session title content tags actor_name replaces deleted_at",
    ),
    Kind(
        "pin",
        sessions.Pin,
        "id created_at text scope branch conversation author actor_name cleared_at",
    ),
    Kind(
        "handoff",
        sessions.Handoff,
        "id created_at session author actor_name to action content verdict comments answered_by "
        "answered_at",
    ),
    Kind(
        "event",
        sessions.Event,
        "principal key person session turn kind at agent subagent branch backfill created_at "
        "data text",
        {"id": _NUMBERED},
        order=("pk",),
        personal=True,
        parts=(
            _part("injections", sessions.Injection, "event", "turn memory reason pointer tokens"),
            _part("checkpoints", sessions.Checkpoint, "event", f"project {_CHECKPOINT}"),
        ),
    ),
    Kind(
        "checkpoint",
        sessions.Checkpoint,
        _CHECKPOINT,
        {"event": "one that came from an event is nested in that"},
        personal=True,
    ),
    Kind(
        "commit",
        sessions.Commit,
        "id created_at owner fingerprint sha author authored_at subject body paths",
    ),
    Kind("sweep", memories.SweepRun, "id created_at finished_at counts"),
    JOURNAL,
    PROPOSAL,
    Kind(
        "lesson",
        sessions.Lesson,
        "id created_at kind fingerprint memory proposal person turns times_taught model gist "
        "error command pattern branch remedy trusted",
    ),
)
KINDS = {kind.name: kind for kind in (PROJECT, PRINCIPAL, TOKEN, *EXPORTED)}
KIND_OF = {kind.model: kind for kind in KINDS.values()}


def name_of(project: memories.Project) -> str:
    """What a file calls a project."""
    return PRIVATE + project.owner.username if project.owner else project.slug
