"""Turn reports, and the reminders to save and to summarise that they earn."""

from datetime import datetime, timedelta

from memories import clock, limits
from memories.access import Actor
from rembric_client.text import one_line, snippet
from sessions_app.attribution import require_undeleted
from sessions_app.lifecycle import changing
from sessions_app.models import Session
from sessions_app.summary_merge import RECOMMENDED_HEADINGS, sections

NUDGE_INTERVAL = timedelta(minutes=25)
NUDGE_BYTES = 640
TITLE_BYTES = 100
HEADING_LENGTH = 32


def report_turn(actor: Actor, session: Session, *, used_tools: bool) -> list[str]:
    """Notes that a turn has finished. Returns what to show the model before the next one."""
    with changing(actor, session):
        require_undeleted(session)
        nudge = _close_turn(session, used_tools) if session.is_active else ""
        session.last_activity_at = clock.now()
        session.save(
            update_fields=[
                "last_activity_at",
                "last_turn_report_at",
                "last_work_at",
                "last_nudge_at",
            ]
        )
    return [nudge] if nudge else []


def _close_turn(session: Session, used_tools: bool) -> str:
    now = clock.now()
    turn_start = session.last_turn_report_at or session.started_at
    session.last_turn_report_at = now
    if used_tools:
        # The start, so that a memory saved during the turn covers the turn's work.
        session.last_work_at = max(turn_start, session.last_work_at or turn_start)
    if now - (session.last_nudge_at or session.started_at) < NUDGE_INTERVAL:
        return ""

    parts = []
    last_save = session.memories.newest_first().values_list("created_at", flat=True).first()
    if _has_unsaved_work(session, last_save):
        parts.append(_save_part(now, last_save))
    if session.last_summary_at is None or session.last_summary_at < turn_start:
        room = NUDGE_BYTES - sum(_size(part) + 1 for part in parts)
        parts.append(_summary_part(session, room))
    if parts:
        session.last_nudge_at = now
    return "\n".join(parts)


def _has_unsaved_work(session: Session, last_save: datetime | None) -> bool:
    work, nudged = session.last_work_at, session.last_nudge_at
    if work is None or (last_save is not None and work <= last_save):
        return False
    return nudged is None or work >= nudged


def _save_part(now: datetime, last_save: datetime | None) -> str:
    since = "yet" if last_save is None else f"for {(now - last_save) // timedelta(minutes=1)} min"
    return f"rembric: no memory.save {since}. Save any lasting decision, fix or finding, or skip."


def _summary_part(session: Session, room: int) -> str:
    title = one_line(session.title or "none").encode()[:TITLE_BYTES].decode(errors="ignore")
    opening = (
        "rembric: call memory.session_summary with only the sections that changed; "
        f"omitted ones are kept. Skip it if nothing changed.\nTitle: {title}\n"
    )
    # A host's raw transcript is replaced whole, so its headings are not the model's to keep.
    curated = (session.summary or "") if session.summary_final else ""
    entries = [
        f"{snippet(one_line(section.name), HEADING_LENGTH)} {len(section.body.strip()):,}"
        for section in sections(curated)
        if section.name
    ]
    if not entries:
        return opening + "Use: " + ", ".join(f"## {name}" for name in RECOMMENDED_HEADINGS)

    opening += "Stored (sizes, not targets): "
    closing = f"\n{len(curated):,} of {limits.SUMMARY:,} characters used."
    shown: list[str] = []
    for entry in entries:
        if _size(opening + _listing([*shown, entry], len(entries)) + closing) > room:
            break
        shown.append(entry)
    return opening + _listing(shown, len(entries)) + closing


def _listing(shown: list[str], total: int) -> str:
    return "; ".join(shown if len(shown) == total else [*shown, f"+{total - len(shown)} more"])


def _size(text: str) -> int:
    return len(text.encode())
