"""The whole of each project, one record a line."""

import json
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from typing import Any

from django.db.models import QuerySet

from memories import clock
from memories.models import Project
from oauth.models import Person
from rembric.transfer import kinds
from rembric.transfer.exports.scope import Scope
from rembric.transfer.kinds import Field, Kind
from rembric_client import __version__
from sessions_app.models import Lesson

BATCH = 200

Values = dict[str, Any]

# Editors and `str.splitlines` break a line at these, though JSON allows them raw.
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


def lines(scope: Scope) -> Iterator[str]:
    header = {"format": kinds.FORMAT, "version": kinds.VERSION, "release": __version__}
    yield _line({"record": "header", **header, "exported_at": clock.now()})
    count = 0
    for record in _Writer(scope).records():
        count += 1
        yield _line(record)
    yield _line({"record": "end", "records": count})


def _line(record: Values) -> str:
    text = json.dumps(record, ensure_ascii=False, separators=(",", ":"), default=_time)
    return (text if text.isascii() else text.translate(_LINE_BREAKS)) + "\n"


def _time(moment: datetime) -> str:
    return clock.iso(moment)


class _Writer:
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.names: dict[Any, dict[Any, str]] = {
            Person: dict(Person.objects.values_list("pk", "username")),
            Project: {p.pk: kinds.name_of(p) for p in Project.objects.select_related("owner")},
        }
        self.principals = set(scope.rows(kinds.PRINCIPAL).values_list("pk", flat=True))

    def records(self) -> Iterator[Values]:
        for project in self.scope.projects:
            yield self._project(project)
        for values in self._read(kinds.PRINCIPAL, self.scope.rows(kinds.PRINCIPAL)):
            yield {"record": kinds.PRINCIPAL.name, **values}
        for kind in kinds.EXPORTED:
            for project in self.scope.projects if kind.project else ():
                start = {"record": kind.name, "project": self.names[Project][project.pk]}
                for values in self._read(kind, self.scope.rows(kind, project)):
                    yield start | values | self._withheld(kind, values)

    def _withheld(self, kind: Kind, values: Values) -> Values:
        """A lesson quotes the turns that taught it."""
        if kind.model is not Lesson or self.scope.everyone:
            return {}
        is_own = values["person"] == self.names[Person].get(self.scope.actor.person_id)
        return {} if is_own else dict.fromkeys(("gist", "error", "command"), "")

    def _project(self, project: Project) -> Values:
        values = {name: getattr(project, name) for name in kinds.PROJECT.fields}
        if project.is_default or project.owner_id:  # Each server makes its own.
            values |= {"id": None, "created_at": None}
        return {"record": "project", "project": self.names[Project][project.pk], **values}

    def _read(self, kind: Kind, rows: QuerySet[Any]) -> Iterator[Values]:
        return (values for _, values in self._keyed(kind, rows))

    def _keyed(self, kind: Kind, rows: QuerySet[Any]) -> Iterator[tuple[Any, Values]]:
        """Each row's values, after its own key or, for a part, its parent's."""
        plain = {name: each for name, each in kind.fields.items() if not each.many_to_many}
        columns = [kind.parent or "pk", *(each.attname for each in plain.values())]
        stream = rows.order_by(*kind.order).values_list(*columns).iterator(BATCH)
        while batch := list(islice(stream, BATCH)):
            keys = [row[0] for row in batch]
            found = [dict(zip(plain, row[1:], strict=True)) for row in batch]
            for name, each in kind.fields.items():
                if each.many_to_many:
                    linked = self._linked(each, keys)
                    for key, values in zip(keys, found, strict=True):
                        values[name] = linked[key]
                elif each.is_relation:
                    self._resolve(name, each, found)
            for part in kind.parts:
                nested = self._nested(part, keys)
                for key, values in zip(keys, found, strict=True):
                    values[part.name] = nested[key]
            needed = [name for name, f in kind.references.items() if f.many_to_one and not f.null]
            for key, values in zip(keys, found, strict=True):
                if all(values[name] is not None for name in needed):
                    yield key, values

    def _resolve(self, name: str, field: Field, found: list[Values]) -> None:
        """Names people and projects, and empties a reference to what this export leaves out."""
        known = self.names.get(field.related_model)
        if known is None:
            known = {key: key for key in self._within(field, {each[name] for each in found})}
        for values in found:
            values[name] = known.get(values[name])

    def _within(self, field: Field, keys: set[Any]) -> set[Any]:
        kind, keys = kinds.KIND_OF[field.related_model], keys - {None}
        if kind is kinds.PRINCIPAL:
            return keys & self.principals
        # Asked for the projects too, SQLite would walk their index instead of the keys'.
        rows = self.scope.permitted(kind).filter(pk__in=keys).values_list("pk", kind.project)
        exported = {project.pk for project in self.scope.projects}
        return {key for key, project in rows if project in exported}

    def _linked(self, field: Field, keys: list[Any]) -> dict[Any, list[str]]:
        own, other = field.m2m_column_name(), field.m2m_reverse_name()
        links = field.remote_field.through.objects.filter(**{f"{own}__in": keys})
        pairs = sorted(links.values_list(own, other))
        within = self._within(field, {target for _, target in pairs})
        linked = defaultdict(list)
        for key, target in pairs:
            if target in within:
                linked[key].append(target)
        return linked

    def _nested(self, part: Kind, keys: list[Any]) -> dict[Any, list[Values]]:
        nested = defaultdict(list)
        rows = self.scope.permitted(part).filter(**{f"{part.parent}__in": keys})
        for key, values in self._keyed(part, rows):
            nested[key].append(values)
        return nested
