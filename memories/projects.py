"""Finding, creating and archiving projects."""

import itertools
import re
from collections.abc import Collection

from django.db import IntegrityError

from memories import clock, journal, limits
from memories.access import Actor, project_archived
from memories.errors import Conflict, Forbidden, InvalidInput, NotFound, Refusal
from memories.lib.sql import select_object, select_objects
from memories.lib.text import clean_optional
from memories.models import Change, Project, ProjectCounter
from memories.signals import approval_policy_set, project_created
from memories.transactions import writing, writing_to

SLUG_PATTERN = re.compile(r"[a-z0-9]([a-z0-9-]{0,62}[a-z0-9])?")

_OWN_OR_DRAWN_ON = """id IN (
    SELECT id FROM memories_project WHERE owner_id = %s
    UNION ALL SELECT to_project_id FROM memories_project_draws_on WHERE from_project_id = %s
)"""


def find_project(actor: Actor, slug: str) -> Project | None:
    """The project, unless it is missing or out of reach. It may be archived."""
    project = select_object(Project, "slug = %s", [slug]) if slug.isprintable() else None
    return project if project is not None and actor.can_read(project) else None


def find_live_project(actor: Actor, slug: str | None) -> Project | None:
    project = find_project(actor, slug) if slug else None
    return None if project is None or project.is_archived else project


def get_project(actor: Actor, slug: str) -> Project:
    """The live project that the slug names."""
    project = find_project(actor, slug)
    if project is None:
        raise no_such_project(actor, slug)
    if project.is_archived:
        raise project_archived(project)
    return project


def with_private(actor: Actor, project: Project) -> list[Project]:
    """The project, then the private one of the actor's person if there is one within reach."""
    if actor.person_id is None or not actor.reaches_private or project.owner_id is not None:
        return [project]
    private = select_objects(Project, "owner_id = %s", [actor.person_id])
    return [project, *(each for each in private if not each.is_archived)]


def recalled_with(actor: Actor, project: Project) -> list[Project]:
    """The project, the person's private one and those that it draws on, if within reach."""
    if project.owner_id is not None:
        return [project]
    others = select_objects(Project, _OWN_OR_DRAWN_ON, [actor.keyboard_person_id, project.id])
    others.sort(key=lambda each: (each.owner_id is None, each.slug))
    return [project, *(each for each in others if actor.can_read(each) and not each.is_archived)]


def sole_project(actor: Actor) -> Project | None:
    """The project of an actor that is limited to one, besides any that it draws on."""
    if actor.project_ids is None:
        return None
    reach = actor.projects().live().shared()
    reached = list(reach.exclude(drawn_on_by__in=reach)[:2])
    return reached[0] if len(reached) == 1 else None


def no_such_project(actor: Actor, slug: str) -> Refusal:
    """A limited actor gets one answer for a foreign slug and a free one, and so learns nothing."""
    suggestions = suggest_slugs(actor, slug)
    if actor.reaches_all_projects:
        return NotFound(
            f"There is no project {slug!r}.",
            code="project_not_found",
            slug=slug,
            suggestedSlugs=suggestions,
        )
    return Forbidden(f"{actor.name} cannot reach a project {slug!r}.", suggestedSlugs=suggestions)


def suggest_slugs(actor: Actor, slug: str) -> list[str]:
    known = actor.projects().live().shared().values_list("slug", flat=True)
    near = sorted((_edit_distance(slug[: limits.SLUG + 4], other), other) for other in known)
    return [other for distance, other in near[:3] if distance <= 3]


def default_project() -> Project:
    return Project.objects.get(is_default=True)


def ensure_default_project() -> Project:
    with writing():
        if project := Project.objects.filter(is_default=True).first():
            return project
        taken = set(Project.objects.values_list("slug", flat=True))
        slugs = itertools.chain(["default"], (f"default-{n}" for n in itertools.count(2)))
        return insert_project(
            Project(slug=next(s for s in slugs if s not in taken), is_default=True)
        )


def check_creatable(actor: Actor, slug: str) -> None:
    actor.require_project_creator()
    if not SLUG_PATTERN.fullmatch(slug):
        raise InvalidInput(
            f"{slug!r} is not a valid slug. Use up to 64 lowercase letters, digits and hyphens, "
            "with no hyphen at either end.",
            code="invalid_slug",
        )


def create_project(actor: Actor, slug: str, display_name: str | None = None) -> Project:
    check_creatable(actor, slug)
    project = Project(slug=slug, display_name=_clean_name(display_name))
    try:
        with writing():
            insert_project(project)
            changes = [journal.change("project", project.id, {}, {"archived": False})]
            journal.record(actor, "project_create", project, changes)
            project_created.send(Project, project=project, actor=actor)
    except IntegrityError:
        raise Conflict(f"The slug {slug!r} is taken.") from None
    return project


def insert_project(project: Project) -> Project:
    """Stores a new project together with its counter."""
    project.save(force_insert=True)
    ProjectCounter.objects.create(project=project)
    return project


def rename_project(actor: Actor, project: Project, display_name: str | None) -> None:
    _update(actor, "project_rename", project, {"display_name": _clean_name(display_name)})


def set_approval_policy(actor: Actor, project: Project, required: bool) -> None:
    """Turning it off leaves the proposals that are waiting for a curator to decide."""
    _update(actor, "project_policy", project, {"requires_approval": required})


def archive_project(actor: Actor, project: Project) -> None:
    _update(actor, "project_archive", project, {"archived": True})


def unarchive_project(actor: Actor, project: Project) -> None:
    """No administrator reaches somebody's private project, so its owner may do this."""
    if actor.curates and project.owner_id is not None and actor.can_read(project):
        _change(actor, "project_unarchive", project, {"archived": False})
    else:
        _update(actor, "project_unarchive", project, {"archived": False})


def set_capture_policy(
    actor: Actor, project: Project, *, capture: bool, retention_days: int
) -> None:
    if not 1 <= retention_days <= limits.RETENTION_DAYS:
        raise InvalidInput(f"Tool output can be kept for 1 to {limits.RETENTION_DAYS:,} days.")
    policy = {"capture": capture, "retention_days": retention_days}
    _update(actor, "project_capture_policy", project, dict(policy))


def set_history_period(actor: Actor, project: Project, days: int | None) -> None:
    """How long prompts and replies are kept. With None, they go when the tool output does."""
    if days is not None and not 1 <= days <= limits.RETENTION_DAYS:
        raise InvalidInput(f"History can be kept for 1 to {limits.RETENTION_DAYS:,} days.")
    _update(actor, "project_history_period", project, {"history_days": days})


def set_learning_policy(actor: Actor, project: Project, learning: str) -> None:
    if learning not in Project.Learning.values:
        raise InvalidInput(f"learning: choose one of {', '.join(Project.Learning.values)}.")
    _update(actor, "project_learning_policy", project, {"learning": str(learning)})


def set_drawn_projects(actor: Actor, project: Project, drawn: Collection[Project]) -> None:
    if len(drawn) > limits.DRAWN_PROJECTS:
        raise InvalidInput(f"A project can draw on {limits.DRAWN_PROJECTS} others at most.")
    if project in drawn:
        raise InvalidInput(f"{project.slug} cannot draw on itself.")
    if drawn and any(each.owner_id for each in (project, *drawn)):
        raise InvalidInput("A private project neither draws on others nor is drawn on.")
    _update(actor, "project_draws_on", project, {"draws_on": sorted({each.id for each in drawn})})


def _update(actor: Actor, action: str, project: Project, after: dict[str, object]) -> None:
    actor.require_administrator()
    actor.require_read(project)
    _change(actor, action, project, after)


def _change(actor: Actor, action: str, project: Project, after: dict[str, object]) -> None:
    with writing_to(project):
        project.refresh_from_db()
        before = {key: _state(project)[key] for key in after}
        if before != after:
            _set_state(project, after)
            changes = [journal.change("project", project.id, before, after)]
            journal.record(actor, action, project, changes)


def _state(project: Project) -> dict[str, object]:
    return {
        "archived": project.is_archived,
        "display_name": project.display_name,
        "requires_approval": project.requires_approval,
        "capture": project.capture,
        "retention_days": project.retention_days,
        "history_days": project.history_days,
        "learning": str(project.learning),
        "draws_on": sorted(project.draws_on.values_list("id", flat=True)),
    }


def _set_state(project: Project, state: dict[str, object]) -> None:
    fields = dict(state)
    if "archived" in fields:
        if fields["archived"] and project.is_default:
            raise Conflict("The default project cannot be archived.")
        fields["archived_at"] = clock.now() if fields.pop("archived") else None
    if isinstance(drawn := fields.pop("draws_on", None), list):
        project.draws_on.set(Project.objects.filter(id__in=drawn))
    Project.objects.filter(id=project.id).update(**fields)
    project.refresh_from_db()
    if "requires_approval" in fields:
        approval_policy_set.send(Project, project=project)


@journal.reverts("project")
def _revert_project(change: Change, undoing: journal.Undoing) -> None:
    undoing.actor.require_administrator()
    project = Project.objects.get(id=change.subject_id)
    if not change.after.items() <= _state(project).items():
        raise journal.CannotRevert(f"Project {project.slug} has changed since.")
    _set_state(project, change.before or {"archived": True})
    if not change.before:
        undoing.remarks.append(f"Project {project.slug} is archived, and its slug stays taken.")


def _clean_name(display_name: str | None) -> str | None:
    return clean_optional("display name", display_name, limits.NAME)


def _edit_distance(a: str, b: str) -> int:
    row = list(range(len(b) + 1))
    for i, left in enumerate(a, 1):
        above, row = row, [i]
        for j, right in enumerate(b, 1):
            row.append(min(above[j] + 1, row[-1] + 1, above[j - 1] + (left != right)))
    return row[-1]
