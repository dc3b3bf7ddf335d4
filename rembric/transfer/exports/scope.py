"""What one export may hold."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import Q, QuerySet

from memories.access import Actor
from memories.errors import NotFound
from memories.models import Project, Proposal
from memories.projects import no_such_project
from oauth.models import Principal
from rembric.transfer import kinds
from rembric.transfer.kinds import Kind
from sessions_app.models import Checkpoint, Commit, Event, Pin, Session, Turn
from sessions_app.notes.pins import visible_pins


@dataclass(frozen=True)
class Scope:
    """With `everyone`, other people's traces are in it too. Without, only the actor's own."""

    actor: Actor
    projects: list[Project]
    everyone: bool = False

    def rows(self, kind: Kind, project: Project | None = None) -> QuerySet[Any]:
        if kind is kinds.PRINCIPAL:
            return self._principals()
        rows = self.permitted(kind)
        if kind.model is Checkpoint:
            rows = rows.filter(event=None)
        return rows.filter(**{f"{kind.project}__in": [project] if project else self.projects})

    def permitted(self, kind: Kind) -> QuerySet[Any]:
        rows: QuerySet[Any] = kind.model._base_manager.all()
        if kind.model is Pin and not self.everyone:
            return visible_pins(self.actor)
        if kind.model is Commit and not self.everyone:
            return rows.filter(Q(owner=None) | Q(owner=self.actor.person_id))
        if kind.personal and not self.everyone:
            return rows.filter(person=self.actor.person_id)
        return rows

    def withholds_traces(self) -> bool:
        others = Turn.objects.filter(project__in=self.projects).exclude(
            person=self.actor.person_id or 0
        )
        return not self.everyone and others.exists()

    def _principals(self) -> QuerySet[Principal]:
        named = Q()
        for model in (Session, Event, Proposal):
            named |= Q(id__in=self.rows(kinds.KIND_OF[model]).values("principal"))
        return Principal.objects.filter(named)


def scope_of(actor: Actor, names: Sequence[str] = (), *, everyone: bool = False) -> Scope:
    """The projects of these names, or else all that the actor reaches, archived ones too."""
    if everyone:
        actor.require_administrator()
    reached = {kinds.name_of(each): each for each in actor.projects().select_related("owner")}
    for name in names:
        if name not in reached:
            if name.startswith(kinds.PRIVATE):
                raise NotFound(f"{actor.name} reaches no private project {name!r}.")
            raise no_such_project(actor, name)
    return Scope(actor, [reached[name] for name in sorted(set(names) or reached)], everyone)
