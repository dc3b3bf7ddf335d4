"""Turns a record into unsaved rows. This is the slow half, and it holds no lock."""

import hashlib
import secrets
from dataclasses import dataclass, field, replace
from typing import Any

from django.conf import settings

from memories import clock, limits, proposals
from memories.access import ActorKind
from memories.errors import InvalidInput
from memories.extraction.entities import ENTITIES_VERSION, entity_rows
from memories.extraction.tags import normalise_tags
from memories.governance.curation import draft_of
from memories.ids import spelled
from memories.lib.globs import clean_patterns
from memories.models import JournalEntry, Memory, Project, Prompt, Proposal, Relation
from memories.saving import proposed_save
from memories.search.indexing import prepare_entries
from oauth import imported_tokens
from oauth.models import Person, Principal, Token
from rembric.transfer import kinds
from rembric.transfer.imports import values
from rembric.transfer.imports.directory import Directory
from rembric.transfer.kinds import Field, Kind
from rembric.transfer.readers.records import IMPORTER, Record, Row

NOT_HELD = "Only active memories and prompts can wait in the inbox."


class Skipped(Exception):
    """The record is sound, and is not wanted."""


@dataclass
class Built:
    """`links` has the ids for each many-to-many field. `extras` are derived rows."""

    kind: Kind
    row: Any
    where: str = ""
    home: Project | None = None
    links: dict[Field, list[str]] = field(default_factory=dict)
    parts: list["Built"] = field(default_factory=list)
    extras: list[Any] = field(default_factory=list)
    adjustments: list[str] = field(default_factory=list)
    held_memory: Memory | None = None


class Builder:
    def __init__(self, directory: Directory) -> None:
        self.directory, self.plan = directory, directory.plan
        self.actor = directory.ledger.actor
        self.waiting: dict[str, int] = {}

    def home_of(self, record: Record) -> Project | None:
        if record.kind in (kinds.PRINCIPAL.name, kinds.TOKEN.name):
            return None
        if not self.plan.mapping.get(record.project):
            raise Skipped("Its project is left out.")
        if record.kind != kinds.PROJECT.name:
            return self.directory.home(record.project)
        described = self._build(kinds.PROJECT, record.fields, None).row
        if record.fields.get("history_days") is None:
            described.history_days = None  # An import must not keep text for longer than before.
        return self.directory.home(record.project, described)

    def id_of(self, kind: Kind, key: object, home: Project | None, name: str = "id") -> str:
        """Another tool's key gives the same id each time that it comes to the same project."""
        if self.plan.source.keeps_ids:
            return values.checked_id(name, kind.model, key)
        return _derived_id(kind.name, home and home.id, key)

    def build(self, record: Record, home: Project | None) -> Built:
        built = self.unindexed(record, home)
        if self.plan.holds(self.actor, home) or record.hold:
            return self._held(built)
        if isinstance(built.row, Memory):
            index(built)
        return built

    def unindexed(self, record: Record, home: Project | None) -> Built:
        kind = kinds.KINDS[record.kind]
        built = self._build(kind, record.fields, home)
        built.where = record.where
        if kind.project == "project":
            built.row.project = home
        self._finish(built, record.fields)
        return built

    def _build(self, kind: Kind, fields: Row, home: Project | None) -> Built:
        built = Built(kind, kind.model(), home=home)
        for name, column in kind.fields.items():
            if (value := fields.get(name)) is not None:
                self._set(built, name, column, value)
            elif kind is kinds.PRINCIPAL and name == "person":
                built.row.person = self.plan.owner
            elif _is_required(column):
                raise InvalidInput(f"{name}: is missing.")
        for part in kind.parts:
            for nested in _listed(part.name, fields.get(part.name) or []):
                try:
                    if not isinstance(nested, dict):
                        raise InvalidInput("It is not a JSON object.")
                    built.parts.append(self._build(part, nested, home))
                except InvalidInput as problem:
                    built.adjustments.append(f"One of its {part.name} is left out. {problem}")
        return built

    def _set(self, built: Built, name: str, column: Field, value: Any) -> None:
        row, related = built.row, column.related_model
        if column.primary_key:
            row.pk = self.id_of(built.kind, value, built.home)
        elif related is None:
            setattr(row, column.attname, values.checked(name, column, value))
        elif column.many_to_many and related is Project:
            reached = [self.directory.home(n) for n in value if self.plan.mapping.get(n)]
            built.links[column] = [project.id for project in reached if not project.owner_id]
        elif column.many_to_many:
            kind = kinds.KIND_OF[related]
            built.links[column] = [
                self.id_of(kind, key, None, name) for key in _listed(name, value)
            ]
        elif related is Person:
            setattr(row, column.attname, self.directory.person(value).pk)
        elif related is Project:
            setattr(row, column.attname, self.directory.mentioned(value).pk)
        elif related is Principal and value == IMPORTER:
            row.principal_id = self.directory.importer()
        else:
            setattr(
                row, column.attname, self.id_of(kinds.KIND_OF[related], value, built.home, name)
            )

    def _finish(self, built: Built, fields: Row) -> None:
        """What one column alone cannot check, and the columns that a file does not hold."""
        match row := built.row:
            case Memory():
                self._finish_memory(row, fields)
            case Relation():
                if row.source_id == row.target_id:
                    raise InvalidInput("A judgment needs two memories.")
                if (row.status == Relation.Status.JUDGED) != (row.verb is not None):
                    raise InvalidInput("verb: only a judged pair has one, and it must.")
            case Prompt():
                if not row.content.strip() or len(row.content) > limits.PROMPT_CONTENT:
                    raise InvalidInput(f"content: needs 1 to {limits.PROMPT_CONTENT:,} characters.")
                if not all(isinstance(tag, str) for tag in _listed("tags", row.tags or [])):
                    raise InvalidInput("tags: is not a list of texts.")
            case Proposal():
                if row.kind not in proposals.KINDS:
                    raise InvalidInput("kind: is not one that this release knows.")
                row.digest = proposals.digest_of(row.text or row.title)
            case JournalEntry():
                row.undoable = False
            case Token():
                _finish_token(built)

    def _finish_memory(self, memory: Memory, fields: Row) -> None:
        for name in ("title", "content"):
            if not getattr(memory, name).strip():
                raise InvalidInput(f"{name}: is blank.")
        for name in ("tags", "paths", "loaded_by"):
            if not all(isinstance(item, str) for item in getattr(memory, name)):
                raise InvalidInput(f"{name}: is not a list of texts.")
        if len(memory.loaded_by) > limits.LOADING_HOSTS:
            raise InvalidInput(f"loaded_by: name up to {limits.LOADING_HOSTS} hosts.")
        if not -1 <= memory.usefulness <= 1:
            raise InvalidInput("usefulness: is not between -1 and 1.")
        memory.tags = normalise_tags(memory.tags)
        memory.paths = clean_patterns(memory.paths)
        memory.topic_key = (memory.topic_key or "").strip() or None
        memory.digest = draft_of(memory).digest
        memory.last_seen_at = clock.now()
        memory.entities_version = ENTITIES_VERSION
        memory.schedule_review()
        if "actor_name" not in fields:
            memory.actor_name, memory.author_id = self.actor.name, self.actor.person_id

    def _require_room(self, project: Project) -> None:
        """An agent's token may fill the inbox no further by importing than by saving."""
        if self.actor.kind != ActorKind.AGENT:
            return
        if project.id not in self.waiting:
            own = Proposal.objects.filter(project=project.id, principal=self.actor.principal_id)
            self.waiting[project.id] = own.filter(status=Proposal.Status.PENDING).count()
        if self.waiting[project.id] >= limits.PENDING_PROPOSALS:
            raise InvalidInput(f"{limits.PENDING_PROPOSALS} of this token's writes wait already.")
        self.waiting[project.id] += 1

    def _held(self, built: Built) -> Built:
        row, memory = built.row, None
        if isinstance(row, Memory) and row.is_active:
            memory = row
            dated = row.occurred_at or row.created_at
            draft = replace(draft_of(row), occurred_at=dated, source=row.source)
            write = proposed_save(row.project, draft, agent=row.agent)
        elif isinstance(row, Prompt) and row.deleted_at is None:
            details = {"tags": row.tags, "replaces": None}
            write = proposals.Proposed(
                kind="prompt_save", title=row.title, text=row.content, details=details
            )
        else:
            raise Skipped(NOT_HELD)
        self._require_room(row.project)
        proposal = Proposal(
            id=held_id(row),
            project=row.project,
            kind=write.kind,
            title=write.title,
            text=write.text,
            details=write.details,
            digest=proposals.digest_of(write.text),
            origin=Proposal.Origin.IMPORTED,
            actor_name=self.actor.name,
            actor_kind=self.actor.kind,
            person_id=self.actor.person_id,
            principal_id=self.actor.principal_id,
        )
        links = {kinds.PROPOSAL.fields["memories"]: [each.id for each in write.memories]}
        held = Built(kinds.PROPOSAL, proposal, built.where, built.home, links, held_memory=memory)
        if memory and memory.only_in_id:
            held.adjustments.append("It held in one project. If approved, it holds in all.")
        return held


def index(built: Built) -> None:
    """Keyword search needs no more. The sweep adds the vector."""
    built.extras = [*prepare_entries([built.row], embed=False), *entity_rows(built.row)]


def held_id(row: Memory | Prompt) -> str:
    """Of the proposal that waits in its place."""
    return _derived_id("held", row.project_id, row.id)


def _derived_id(*key: object) -> str:
    digest = hashlib.blake2b(ascii(key).encode(), digest_size=16).digest()
    return spelled(int.from_bytes(digest))


def _is_required(column: Field) -> bool:
    return not (column.null or column.blank or column.has_default() or column.many_to_many)


def _listed(name: str, value: Any) -> list[Any]:
    if not isinstance(value, list):
        raise InvalidInput(f"{name}: is not a list.")
    return value


def _finish_token(built: Built) -> None:
    token = built.row
    if not imported_tokens.HASH.fullmatch(token.imported_hash):
        raise InvalidInput("hash: is not of a kind that this release can check.")
    token.digest = secrets.token_hex(32)  # A stand-in, which no secret has.
    token.reaches_private = False  # Whoever holds it was never given the owner's private project.
    if token.deleted_at:
        token.revoked_at = token.revoked_at or token.deleted_at
    if settings.ADMIN_TOKEN and imported_tokens.matches(settings.ADMIN_TOKEN, token.imported_hash):
        # Or else the secret would outlive a change of REMBRIC_ADMIN_TOKEN.
        token.revoked_at, token.imported_hash = token.revoked_at or clock.now(), ""
        built.adjustments.append("It is revoked, because its secret is this server's admin token.")
