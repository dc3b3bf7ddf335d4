"""The first pass over a source, which writes nothing, and the choices made from it."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from memories import limits, projects
from memories.access import Actor, ActorKind
from memories.errors import Forbidden, InvalidInput
from memories.extraction.tags import ascii_words
from memories.models import Project
from oauth.models import Person
from rembric.transfer import kinds
from rembric.transfer.readers.records import Record, Source
from rembric_client import plurals

UNNAMED = "(none)"

# The TypeScript Rembric once allowed these, and its agents still connect by them.
_OLD_SLUG = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,127}")


@dataclass
class Survey:
    """`counts` has the records of each kind, by the source's name for their project."""

    total: int = 0
    tokens: int = 0
    counts: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    defaults: set[str] = field(default_factory=set)
    archived: set[str] = field(default_factory=set)


@dataclass(frozen=True)
class Plan:
    """`mapping` gives each of the source's projects a name here. An empty one leaves it out.

    `owner` gets the tokens, sessions and personal memories that name nobody. `sync` retires what
    the source's files no longer hold.
    """

    source: Source
    survey: Survey
    owner: Person
    mapping: Mapping[str, str]
    hold: bool = False
    sync: bool = False

    def fingerprint(self, path: str) -> str:
        choices = (path, self.owner.pk, sorted(self.mapping.items()), self.hold)
        return hashlib.sha256(ascii(choices).encode()).hexdigest()

    def holds(self, actor: Actor, project: Project | None) -> bool:
        return self.hold or (project is not None and actor.needs_approval(project))


def survey(source: Source) -> Survey:
    found = Survey()
    for item in source.read():
        found.total += 1
        if not isinstance(item, Record) or item.kind == kinds.PRINCIPAL.name:
            continue
        if item.kind == kinds.TOKEN.name:
            found.tokens += 1
            continue
        found.counts[item.project][item.kind] += 1
        if len(found.counts) > limits.IMPORT_PROJECTS:
            raise InvalidInput(f"The source names more than {limits.IMPORT_PROJECTS} projects.")
        if item.kind == kinds.PROJECT.name and item.fields.get("is_default"):
            found.defaults.add(item.project)
        if item.kind == kinds.PROJECT.name and item.fields.get("archived_at"):
            found.archived.add(item.project)
    if source.coverage and found.counts.keys() <= {kinds.PRIVATE}:
        found.counts[""] = Counter()  # Personal notes may hold in it, and the file may once have.
    return found


def suggest_mapping(
    actor: Actor,
    source: Source,
    found: Survey,
    owner: Person,
    project: str | None = None,
    here: str = "",
) -> dict[str, str]:
    """With `project`, all goes there but what is private: that is shared only by name.

    `here` is the project of the person's folder, which gets what names none.
    """
    default = projects.default_project().slug

    def suggestion(name: str) -> str:
        if name.startswith(kinds.PRIVATE):
            private = name + owner.username if name == kinds.PRIVATE else name
            return private if _may_fill(actor, private) else ""
        if project:
            return project
        if not name and here:
            return here
        if not name or name in found.defaults:
            return default
        if source.keeps_ids and _OLD_SLUG.fullmatch(name):
            return f"{name}-imported" if name == default and found.defaults else name
        is_path = re.match(r"[/\\]|[A-Za-z]:", name)
        folder = re.split(r"[/\\]", name.rstrip("/\\"))[-1] if is_path else name
        return "-".join(ascii_words(folder))[:64].strip("-") or "imported"

    return {name: suggestion(name) for name in sorted(found.counts)}


def check(actor: Actor, plan: Plan) -> None:
    """An agent's token imports what it could save, and where it could save it."""
    if actor.kind != ActorKind.AGENT:
        actor.require_administrator()
    elif plan.source.keeps_ids:
        raise Forbidden("An administrator imports a Rembric's own data, on the server or in admin.")
    if plan.sync and not plan.source.coverage:
        raise InvalidInput("--sync is for notes, CSV and lists, not for another tool's own data.")
    for name, target in plan.mapping.items():
        if name not in plan.survey.counts:
            raise InvalidInput(f"The source has no project {name!r}.")
        if target.startswith(kinds.PRIVATE):
            if not _may_fill(actor, target):
                raise Forbidden(f"{actor.name} cannot import into {target}, which is private.")
        elif existing := find_target(target):
            if not (actor.can_read(existing) or actor.creates_projects):
                actor.require_project_creator()  # As if it were missing, to reveal nothing.
            actor.require_read(existing)
            if name not in plan.survey.archived:
                actor.require_write(existing)
        elif target and not (
            plan.source.keeps_ids and _OLD_SLUG.fullmatch(name) and name == target
        ):
            projects.check_creatable(actor, target)


def find_target(name: str) -> Project | None:
    if not name.isprintable():
        return None
    if name.startswith(kinds.PRIVATE):
        return Project.objects.filter(owner__username=name[1:]).first()
    return Project.objects.shared().filter(slug=name).first()


def remapped(mapping: Mapping[str, str], pairs: Iterable[str]) -> dict[str, str]:
    """Applies each NAME=SLUG."""
    changed = dict(mapping)
    for pair in pairs:
        name, equals, slug = pair.rpartition("=")
        if not equals:
            raise InvalidInput(f"Write --map {pair} as NAME=SLUG.")
        changed["" if name == UNNAMED else name] = slug
    return changed


def preview(actor: Actor, plan: Plan) -> list[list[str]]:
    """For each of the source's projects: its name, where it goes, and what it holds."""

    def target(slug: str) -> str:
        if not slug:
            return "(left out)"
        found = find_target(slug)
        return slug if found and actor.can_read(found) else f"{slug} (new)"

    counts = plan.survey.counts
    return [[n or UNNAMED, target(slug), contents(counts[n])] for n, slug in plan.mapping.items()]


def counted(counts: Mapping[str, int]) -> str:
    """Words like "2 memories, 1 session"."""
    return ", ".join(plurals.counted(n, kind, _plural(kind)) for kind, n in counts.items())


def contents(counts: Mapping[str, Any]) -> str:
    return counted({kind: n for kind, n in counts.items() if kind != "project"}) or "nothing"


def _plural(kind: str) -> str:
    if kind == kinds.JOURNAL.name:
        return "journal entries"
    return f"{kind[:-1]}ies" if kind.endswith("y") else f"{kind}s"


def _may_fill(actor: Actor, private: str) -> bool:
    person = Person.objects.filter(username=private[1:]).first() if private.isprintable() else None
    return actor.can_read(Project(owner_id=person.pk if person else -1))
