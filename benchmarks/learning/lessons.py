"""Runs beside the server, and lists what it has learned with the turns that taught it."""

from typing import Any

from sessions_app.models import Lesson

_EXCERPT = 600


def listed() -> list[dict[str, Any]]:
    rows: dict[str, dict[str, Any]] = {}
    for lesson in Lesson.objects.select_related("project", "memory", "proposal").order_by("id"):
        if lesson.memory and lesson.memory.is_active:
            state, text = "live", lesson.memory.content
        elif lesson.proposal and lesson.proposal.is_pending:
            state, text = "waiting", lesson.proposal.text
        else:
            continue
        fields = {"repository": lesson.project.slug, "state": state, "kind": lesson.kind}
        row = rows.setdefault(f"{lesson.project_id} {text}", fields | {"text": text, "taught": []})
        row["taught"] += [
            {
                "session": turn.session_id,
                "turn": int(turn.key),
                "prompt": turn.prompt[:_EXCERPT],
            }
            for turn in lesson.turns.order_by("started_at")
        ]
    return list(rows.values())
