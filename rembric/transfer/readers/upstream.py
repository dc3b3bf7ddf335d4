"""The TypeScript Rembric's `data.db`, of any age. Ids, history and tokens carry over."""

from collections.abc import Callable
from contextlib import closing
from typing import Any

from memories import limits
from memories.errors import InvalidInput
from rembric.transfer.readers.records import (
    IMPORTER,
    Items,
    Note,
    Record,
    Row,
    decoded,
    each,
    fitted,
    strings,
    text,
    title_for,
    usable_tags,
)
from rembric.transfer.readers.tables import Database
from rembric.transfer.scratch import Scratch

_SESSION_COLUMNS = (
    "id status title_final summary_final started_at ended_at deleted_at last_work_at "
    "last_summary_at last_nudge_at last_turn_report_at"
)
_ACTIONS = {
    "decay": "memory_decay",
    "merge": "memory_merge",
    "supersede": "memory_supersede",
    "agent_memory_archive": "memory_archive",
    "orphan_promote": "judgment_orphan",
}


def read(database: Database) -> Items:
    with closing(Scratch()) as scratch:
        yield from _Reader(database, scratch).read()


def _same(row: Row, names: str) -> dict[str, Any]:
    return {name: row[name] for name in names.split() if row.get(name) is not None}


def _origin(row: Row, name: str) -> str:
    source = decoded(row.get("source"))
    return fitted(text(source, name), limits.NAME) if isinstance(source, dict) else ""


class _Reader:
    def __init__(self, database: Database, scratch: Scratch) -> None:
        self.database, self.scratch = database, scratch
        self.slugs = {row.get("id"): str(row.get("slug")) for _, row in database.rows("projects")}
        self.token_ids = {row.get("id") for _, row in database.rows("tokens")}

    def read(self) -> Items:
        yield from self._table("confirmations", self._note_confirmation)
        for _, event in self.database.rows("memory_pin_events", order="id"):
            pinned = event.get("event_ts") if event.get("action") == "pin" else None
            self.scratch.put("pin", event.get("memory_id"), value=pinned)
        for _, run in self.database.rows("consolidation_runs"):
            self.scratch.put("run", run.get("id"), value=str(run.get("scope")))

        yield from self._table("projects", self._project)
        yield from self._table("tokens", self._principal)
        yield from self._table("tokens", self._token)
        yield from self._table("project_repositories", self._repository, order="1")
        yield from self._table("sessions", self._session)
        yield from self._table("memory", self._memory)
        for where, row in self.database.rows("memory"):
            for old in strings(row, "replaces"):
                fields = {"successor": row.get("id"), "replaced": old}
                yield Record("replacement", where, self._home(row), fields)
        # A pair has one judgment here, so its latest verdict goes first.
        latest = "status = 'judged' DESC, judged_at DESC, created_at DESC"
        yield from self._table("memory_relations", self._judgment, order=latest)
        yield from self._table("prompts", self._prompt, order="created_at, id")
        yield from self._table("consolidation_ops", self._operation)
        for where, _ in self.database.rows("oauth_clients", order="1"):
            yield Note(where, "skipped", "An OAuth client asks for consent again.")

    def _table(self, name: str, convert: Callable[..., Any], order: str = "rowid") -> Items:
        return each(self.database.rows(name, order=order), convert)

    def _home(self, row: Row) -> str:
        """Rows from before projects get one of their own, where no topic key can collide."""
        return self.slugs.get(row.get("project_id"), "global")

    def _project(self, where: str, row: Row) -> Record:
        fields = _same(row, "id display_name archived_at created_at is_default")
        return Record("project", where, str(row.get("slug")), fields)

    def _principal(self, where: str, row: Row) -> Record:
        name = fitted(text(row, "name"), limits.NAME)
        return Record("principal", where, "", _same(row, "id created_at") | {"name": name})

    def _token(self, where: str, row: Row) -> Record:
        scope = text(row, "scope")
        reach = scope.removeprefix("read:")
        if reach == "projects":
            members = self.database.rows("token_projects", order="1")
            ids = [m.get("project_id") for _, m in members if m.get("token_id") == row.get("id")]
        elif reach == "*" or reach.startswith("project:"):
            ids = [row.get("project_id")]
        else:
            raise InvalidInput("scope: is not one that this release knows.")
        fields = _same(row, "id created_at expires_at revoked_at deleted_at") | {
            "name": fitted(text(row, "name"), limits.NAME),
            "principal": row.get("id"),
            "imported_hash": row.get("hash"),
            "read_only": scope != reach,
            "all_projects": reach == "*",
            "projects": [self.slugs[id] for id in ids if id in self.slugs],
        }
        return Record("token", where, "", fields)

    def _repository(self, where: str, row: Row) -> Record:
        fields = _same(row, "fingerprint created_at") | {
            "remotes": strings(row, "remotes"),
            "created_by": fitted(text(row, "created_by"), limits.NAME),
        }
        return Record("repository", where, self._home(row), fields)

    def _session(self, where: str, row: Row) -> Record:
        fields = _same(row, _SESSION_COLUMNS) | {
            "principal": row["token_id"] if row.get("token_id") in self.token_ids else IMPORTER,
            "agent": fitted(text(row, "agent"), limits.NAME) or "unknown",
            "description": fitted(text(row, "description"), limits.SESSION_DESCRIPTION) or None,
            "title": fitted(text(row, "title"), limits.TITLE) or None,
            "summary": fitted(text(row, "summary"), limits.MEMORY_CONTENT) or None,
            "last_activity_at": row.get("last_activity_at") or row.get("started_at"),
        }
        return Record("session", where, self._home(row), fields)

    def _note_confirmation(self, where: str, row: Row) -> None:
        verdict, at = text(row, "verdict") or "affirm", row.get("event_ts")
        if verdict not in ("affirm", "refute") or not isinstance(at, int):
            raise InvalidInput("Its verdict or its time is not one that this release knows.")
        confirmation = {
            "id": text(row, "id"),
            "created_at": at,
            "verdict": verdict,
            "reason": fitted(text(row, "reason"), limits.REASON) or None,
            "session": text(row, "session_id") or None,
            "actor_name": _origin(row, "tokenName"),
        }
        earlier = self.scratch.get("confirmations", row.get("memory_id")) or []
        self.scratch.put("confirmations", row.get("memory_id"), value=[*earlier, confirmation])

    def _memory(self, where: str, row: Row) -> Record:
        confirmations = self.scratch.get("confirmations", row.get("id")) or []
        affirmed = [each["created_at"] for each in confirmations if each["verdict"] == "affirm"]
        refuted = [
            each["created_at"]
            for each in confirmations
            if each["verdict"] == "refute" and each["created_at"] > max(affirmed, default=0)
        ]
        fields = _same(row, "id type content status topic_key created_at") | {
            "title": title_for(text(row, "title"), text(row, "content")),
            "tags": usable_tags(strings(row, "tags")),
            "session": row.get("session_id"),
            "actor_name": _origin(row, "tokenName"),
            "agent": _origin(row, "agent"),
            "pinned_at": self.scratch.get("pin", row.get("id")),
            "confirmations": confirmations,
            "confirmation_count": len(affirmed),
            "affirmed_at": max(affirmed, default=None),
            "refuted_at": max(refuted, default=None),
        }
        self.scratch.put("home", row.get("id"), value=self._home(row))
        return Record("memory", where, self._home(row), fields)

    def _judgment(self, where: str, row: Row) -> Record | Note:
        home = self.scratch.get("home", row.get("source_id"))
        if home is None:
            return Note(where, "skipped", "The memory that it refers to is not here.")
        fields = _same(row, "status confidence judged_at created_at") | {
            "id": row.get("judgment_id"),
            "source": row.get("source_id"),
            "target": row.get("target_id"),
            "verb": row.get("relation") if row.get("status") == "judged" else None,
            "reason": fitted(text(row, "reason"), limits.REASON) or None,
            "evidence": decoded(row.get("evidence")),
            "actor_kind": text(row, "marked_by_kind"),
            "actor_name": fitted(text(row, "marked_by_actor"), limits.NAME),
        }
        return Record("judgment", where, home, fields)

    def _prompt(self, where: str, row: Row) -> Record:
        fields = _same(row, "id content created_at deleted_at") | {
            "title": title_for(text(row, "title"), text(row, "content")),
            "tags": None if row.get("tags") is None else strings(row, "tags"),
            "session": row.get("session_id"),
            "actor_name": fitted(text(row, "agent"), limits.NAME),
            "replaces": next(iter(strings(row, "replaces")), None),
        }
        return Record("prompt", where, self._home(row), fields)

    def _operation(self, where: str, row: Row) -> Record | Note:
        action = _ACTIONS.get(text(row, "op_type"))
        home = self.slugs.get(str(self.scratch.get("run", row.get("run_id"))).partition(":")[2])
        if action is None or home is None or row.get("reverted_at"):
            return Note(where, "skipped", "The operation left no change in any project.")
        subject = action.partition("_")[0]
        ids = strings(row, "affected_ids") if subject == "memory" else [text(row, "created_id")]
        fields = {
            "id": row.get("id"),
            "created_at": row.get("applied_at"),
            "action": action,
            "reason": fitted(text(row, "reasoning"), limits.REASON),
            "actor_name": "consolidation",
            "actor_kind": "system",
            "changes": [{"kind": subject, "subject_id": id} for id in ids],
        }
        return Record("journal", where, home, fields)
