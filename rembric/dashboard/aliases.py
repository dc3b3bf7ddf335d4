"""Names that the dashboard's addresses and forms had in release 1.0, and that keep working."""

from datetime import timedelta

from django.db.models import Model
from django.http import QueryDict

from memories import clock
from memories.models import Memory, PendingRepository, Project, Relation, RepositoryBinding
from oauth.models import Token

VERBS = {"affirm": "confirm", "undelete": "restore", "accept": "bind"}
FILTERS: dict[tuple[type[Model] | None, str, str], tuple[str, str]] = {
    (None, "include_deleted", "1"): ("deleted", "too"),
    (Memory, "status", "all"): ("status", "any"),
    (Project, "status", "active"): ("status", "live"),
    (Relation, "kind", "pending"): ("status", "pending"),
    **{(Relation, "kind", verb): ("verdict", verb) for verb in Relation.Verb.values},
}


def filters(model: type[Model], given: QueryDict) -> QueryDict:
    query = given.copy()
    for (owner, name, value), (new_name, new_value) in FILTERS.items():
        if owner in (None, model) and given.get(name) == value:
            del query[name]
            query[new_name] = new_value
    return query


def form(model: type[Model], given: QueryDict, name: str) -> tuple[type[Model], QueryDict]:
    asked = given.copy()
    verb = name or asked.get("do", "")
    asked["do"] = VERBS.get(verb, verb)
    if model is Relation and verb in (*Relation.Verb.values, "superseded_by"):
        asked["do"], asked["verb"] = "judge", verb
    if model is PendingRepository and verb == "unbind":
        return RepositoryBinding, asked
    if verb == "accept" or (model is Token and "project" in asked):
        slugs = asked.getlist("project")
        ids = dict(Project.objects.filter(slug__in=slugs).values_list("slug", "id"))
        asked.setlist("projects" if model is Token else "project", [ids.get(s, s) for s in slugs])
    if model is Token and (days := asked.get("days", "")):
        known = days in ("7", "30", "90", "365")
        asked["expires_at"] = (clock.now() + timedelta(int(days))).isoformat() if known else days
    return model, asked
