"""Events from the provider in `plugin/`, which names them as Claude Code does."""

from __future__ import annotations

import time

from rembric_client import config, server
from rembric_client.capture.events import ToolCall
from rembric_client.conversation import Conversation
from rembric_client.errors import Trouble
from rembric_client.hosts import lifecycle
from rembric_client.payloads import (
    Json,
    as_integer,
    as_list,
    as_object,
    as_text,
    parse_object,
    plain_text,
)

CATEGORIES = {
    "terminal": "shell",
    **dict.fromkeys(("read_file", "search_files"), "read"),
    **dict.fromkeys(("write_file", "patch"), "edit"),
    **dict.fromkeys(("web_search", "web_extract"), "web"),
}
BOOKKEEPING = ("todo", "skill_view", "skills_list", "tool_search")
INTERRUPTED = 130


def handle(payload: Json) -> Json | None:
    name, settings = as_text(payload.get("hook_event_name")), as_object(payload.get("settings"))
    if name == "Health":
        return _health(as_text(settings.get("project")), settings.get("health_timeout", 2))
    conversation = lifecycle.conversation_of("hermes", payload, as_text(payload.get("turn_id")))
    if not conversation:
        return None
    is_start = name == "SessionStart" and payload.get("source") != "compact"
    _apply(settings, conversation, "health_timeout" if is_start else "recall_timeout")
    conversation.writes = payload.get("writes") is not False
    if name == "Captured":
        _capture(conversation, payload)
        return None
    if not is_start:
        return lifecycle.reply(name, lifecycle.answer(conversation, name, payload))
    conversation.start("resume" if conversation.state.get("at") else "startup")
    return None if payload.get("unattended") else lifecycle.reply(name, conversation.check_server())


def read_call(done: Json) -> ToolCall | None:
    """`done` has a call's `id`, `name` and `arguments`, and its `result`, as Hermes stores them."""
    name, given = as_text(done.get("name")), done.get("arguments")
    if not name or name in BOOKKEEPING:
        return None
    category = "mcp" if name.startswith("mcp_") else CATEGORIES.get(name, "other")
    arguments = parse_object(given) if isinstance(given, str) else as_object(given)
    call = ToolCall(name, category, arguments, as_text(done.get("id")))
    text = plain_text(done.get("result"))
    # Hermes may add a line of advice after the result.
    result = parse_object(text) or parse_object(text.partition("\n")[0])
    error = plain_text(result.get("error") or None)
    call.exit_code = as_integer(result.get("exit_code")) if category == "shell" else None
    call.failed = bool(error or call.exit_code)
    call.interrupted = call.exit_code == INTERRUPTED
    if error:
        call.output = plain_text([result.get("output"), error])
    elif matches := [as_object(each) for each in as_list(result.get("matches"))]:
        call.output = "\n".join(f"{each.get('path')}:{each.get('content')}" for each in matches)
    elif category != "edit":
        call.output = plain_text(result.get("matches_text") or result or text)
    return call


def _apply(settings: Json, conversation: Conversation, timeout: str) -> None:
    """The profile's settings, which the provider has checked."""
    if timeout in settings:
        conversation.deadline = time.monotonic() + settings[timeout]
    conversation.quiet_seconds = settings.get("health_retry_seconds", conversation.quiet_seconds)
    conversation.most_matches = max(1, int(settings.get("recall_limit", conversation.most_matches)))


def _capture(conversation: Conversation, payload: Json) -> None:
    """What is known only once the turn is over, when no block could reach the model."""
    conversation.settings.recall = False
    if prompt := as_text(payload.get("prompt")):
        conversation.prompt(prompt)
    for done in as_list(payload.get("calls")):
        if call := read_call(as_object(done)):
            conversation.after_tool(call)


def _health(project: str, seconds: float) -> Json:
    from rembric_client.projects import require_slug

    try:
        connection = server.for_host(config.load(), "hermes")
        if not project:
            connection.get("/healthz", seconds)
            return {"ok": True, "detail": f"{connection.url} is healthy."}
        path = server.hook_path(require_slug(project, "the profile's settings"), "status")
        if not connection.get(path, seconds).get("canWrite"):
            return {"ok": False, "detail": f"The token can only read {project}."}
    except Trouble as trouble:
        if trouble.code != "project_not_found":
            return {"ok": False, "detail": str(trouble)}
        fix = f"Create it on the dashboard, or with `rembric project create {project}`."
        return {"ok": False, "detail": f"{trouble.cause} {fix}"}
    return {"ok": True, "detail": f"{connection.url} is healthy."}
