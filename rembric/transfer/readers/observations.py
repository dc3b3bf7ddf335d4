"""engram, claude-mem and open-mem. Each keeps observations within sessions."""

import re
from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace
from typing import Any

from memories import limits
from rembric.transfer import dates, kinds
from rembric.transfer.readers.records import (
    IMPORTER,
    SESSION_SUMMARY,
    Items,
    Note,
    Record,
    Row,
    each,
    fitted,
    is_session_summary,
    memory_fields,
    strings,
    text,
)
from rembric.transfer.readers.tables import Documents, Tables
from rembric.transfer.scratch import Scratch
from rembric_client.text import one_line

_DELETED = "It was deleted there."
_ON_SESSION = "It is kept as its session's summary, not as a fact."
_TOOL_RAN = "It says only that a tool ran."
_SUMMARY_PARTS = ("request", "investigated", "learned", "completed", "next_steps", "notes")
_SENSITIVE = ("security_alert", "security_note", "sensitive")


def engram(tables: Tables) -> Items:
    def note_summary(where: str, row: Row) -> None:
        is_shared = not (row.get("deleted_at") or text(row, "scope") == "personal")
        if is_shared and is_session_summary(text(row, "type")):
            scratch.put("summary", text(row, "session_id"), value=text(row, "content"))

    def session(where: str, row: Row) -> Record:
        scratch.put(text(row, "id"), value=text(row, "project"))
        times = row.get("started_at"), row.get("ended_at")
        parts = dict.fromkeys([text(row, "summary"), scratch.get("summary", text(row, "id"))])
        summary = "\n\n".join(filter(None, parts))
        return _session(where, text(row, "project"), text(row, "id"), "engram", times, summary)

    def observation(where: str, row: Row) -> Record | Note:
        if row.get("deleted_at"):
            return Note(where, "skipped", _DELETED)
        session_id, content = text(row, "session_id"), text(row, "content")
        if is_session_summary(text(row, "type")):
            is_kept = scratch.get(session_id) is not None
            is_kept = is_kept and scratch.get("summary", session_id) == content
            return Note(where, "skipped", _ON_SESSION if is_kept else SESSION_SUMMARY)
        project = text(row, "project") or scratch.get(session_id) or ""
        # engram rewrites an observation in place, and each wording is a memory of its own here.
        key = (text(row, "sync_id") or text(row, "id"), text(row, "title"), content)
        fields = memory_fields(
            key,
            label=text(row, "type"),
            title=text(row, "title"),
            content=content,
            topic_key=fitted(text(row, "topic_key"), limits.TOPIC_KEY),
            session=session_id,
            agent="engram",
            created_at=row.get("created_at"),
            pinned_at=row.get("created_at") if row.get("pinned") else None,
        )
        personal = text(row, "scope") == "personal"
        return Record("memory", where, kinds.PRIVATE if personal else project, fields)

    with closing(Scratch()) as scratch:
        for _ in each(tables.rows("observations"), note_summary):
            continue  # The second pass reports a damaged row.
        yield from each(tables.rows("sessions"), session)
        yield from each(tables.rows("observations"), observation)
    yield from _typed_prompts(tables)
    for where, _ in tables.rows("memory_relations", "relations"):
        yield Note(where, "skipped", "engram's relations are not imported.")
    yield from tables.damage()


def claude_mem(tables: Tables) -> Items:
    def key(row: Row) -> str:
        return text(row, "memory_session_id", "sdk_session_id")

    def note_summary(where: str, row: Row) -> None:
        parts = filter(None, [scratch.get(key(row)), _summary(row)])
        scratch.put(key(row), value=fitted("\n\n".join(parts), limits.MEMORY_CONTENT))

    def session(where: str, row: Row) -> Record | None:
        if not key(row):  # Nothing was observed in it.
            return None
        agent, title = text(row, "platform_source") or "claude-mem", text(row, "custom_title")
        times = _time(row, "started_at"), _time(row, "completed_at")
        summary = scratch.get(key(row)) or ""
        return _session(where, text(row, "project"), key(row), agent, times, summary, title)

    def observation(where: str, row: Row) -> Record:
        at = _time(row, "created_at")
        fields = _observed((key(row), text(row, "title"), _body(row)), row, at)
        fields |= {"session": key(row) or None, "agent": "claude-mem"}
        project = text(row, "merged_into_project", "project")
        return Record("memory", where, project, fields, hold=text(row, "type") in _SENSITIVE)

    def items() -> Items:
        yield from each(tables.rows("session_summaries", "summaries"), note_summary)
        yield from each(tables.rows("sdk_sessions", "sessions"), session)
        yield from each(tables.rows("observations"), observation)

    with closing(Scratch()) as scratch:
        for item in items():
            if isinstance(item, Record) and item.project == "observer-sessions":
                yield Note(item.where, "skipped", "It is claude-mem's record of itself.")
            elif isinstance(item, Record):  # It files a worktree under `parent/worktree`.
                yield replace(item, project=re.sub(r"^([^/:]+)/[^/]+$", r"\1", item.project))
            else:
                yield item
    yield from _typed_prompts(tables)
    yield from tables.damage()


def open_mem(tables: Tables) -> Items:
    # An export has one project, and no sessions but those that its rows name.
    exported = str(tables.value("project") or "") if isinstance(tables, Documents) else ""

    def home(row: Row) -> str:
        if text(row, "scope") == "user":
            return kinds.PRIVATE
        return scratch.get("project", text(row, "session_id")) or exported

    def note_summary(where: str, row: Row) -> None:
        scratch.put("summary", text(row, "session_id"), value=_summary(row))

    def session(where: str, row: Row) -> Record:
        key, project = text(row, "id"), text(row, "project_path") or exported
        scratch.put("project", key, value=project)
        times = row.get("started_at"), row.get("ended_at")
        return _session(where, project, key, "opencode", times, scratch.get("summary", key) or "")

    def implied_session(where: str, row: Row) -> Record | None:
        key = text(row, "session_id")
        if not key or scratch.get("project", key) is not None:
            return None
        return session(where, {"id": key, "started_at": row.get("created_at")})

    def observation(where: str, row: Row) -> Record | Note:
        if row.get("deleted_at"):
            return Note(where, "skipped", _DELETED)
        if _says_nothing(row):
            return Note(where, "skipped", _TOOL_RAN)
        fields = _observed(text(row, "id") or _body(row), row, row.get("created_at"))
        fields |= {"session": text(row, "session_id") or None, "agent": "open-mem"}
        fields["status"] = "superseded" if row.get("superseded_by") else "active"
        return Record("memory", where, home(row), fields)

    def replacement(where: str, row: Row) -> Record | None:
        if not row.get("superseded_by") or row.get("deleted_at"):
            return None
        fields = {"successor": text(row, "superseded_by"), "replaced": text(row, "id")}
        return Record("replacement", where, home(row), fields)

    with closing(Scratch()) as scratch:
        yield from each(tables.rows("session_summaries", "summaries"), note_summary)
        yield from each(tables.rows("sessions"), session)
        yield from each(tables.rows("observations", "summaries"), implied_session)
        yield from each(tables.rows("observations"), observation)
        yield from each(tables.rows("observations"), replacement)
    yield from tables.damage()


def open_mem_user(tables: Tables) -> Items:
    """What open-mem shows in every project of one person."""

    def observation(where: str, row: Row) -> Record | Note:
        if _says_nothing(row):
            return Note(where, "skipped", _TOOL_RAN)
        fields = _observed(text(row, "id") or _body(row), row, row.get("created_at"))
        return Record("memory", where, kinds.PRIVATE, fields | {"agent": "open-mem"})

    return each(tables.rows("user_observations"), observation)


def _says_nothing(row: Row) -> bool:
    return bool(re.fullmatch(r"\S+ execution", text(row, "title"))) and not strings(row, "facts")


def _session(
    where: str,
    project: str,
    key: str,
    agent: str,
    times: tuple[Any, Any],
    summary: str,
    title: str = "",
) -> Record:
    started, ended = times
    fields = {
        "id": key,
        "principal": IMPORTER,
        "agent": fitted(agent, limits.NAME),
        "title": fitted(one_line(title), limits.TITLE) or None,
        "title_final": bool(title),
        "summary": fitted(summary, limits.MEMORY_CONTENT) or None,
        "summary_final": bool(summary),
        "status": "ended",
        "started_at": started,
        "last_activity_at": ended or started,
        "ended_at": ended or started,
    }
    return Record("session", where, project, fields)


def _time(row: Row, name: str) -> Any:
    value = row.get(f"{name}_epoch") or row.get(name)
    return dates.parse(name, value) if value else None


def _observed(key: object, row: Row, at: Any) -> dict[str, Any]:
    return memory_fields(
        key,
        label=text(row, "type"),
        title=text(row, "title"),
        content=_body(row) or text(row, "title"),
        tags=strings(row, "concepts"),
        created_at=at,
    )


def _body(row: Row) -> str:
    parts = [text(row, "subtitle"), text(row, "narrative", "text"), _bullets(strings(row, "facts"))]
    for name in ("files_modified", "files_read"):
        if files := strings(row, name):
            parts.append(f"{_label(name)}: {', '.join(files)}")
    return "\n\n".join(filter(None, parts))


def _summary(row: Row) -> str:
    sections = {name: text(row, name) for name in _SUMMARY_PARTS}
    sections["key_decisions"] = _bullets(strings(row, "key_decisions"))
    sections["files"] = _bullets(strings(row, "files_edited") + strings(row, "files_modified"))
    parts = [f"## {_label(name)}\n{body}" for name, body in sections.items() if body]
    return "\n\n".join(filter(None, [text(row, "summary"), *parts]))


def _label(name: str) -> str:
    return name.replace("_", " ").capitalize()


def _bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)


def _typed_prompts(tables: Tables) -> Items:
    for where, _ in tables.rows("user_prompts", "prompts"):
        yield Note(where, "skipped", "A prompt that was typed is a trace, not a memory.")
