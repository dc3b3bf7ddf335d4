"""open-mem's two spellings of an event: that of its Claude Code adapter, and its Cursor one."""

from __future__ import annotations

import re
from dataclasses import dataclass
from datetime import datetime, timezone

from rembric_client.capture.events import ToolCall
from rembric_client.hosts.claude_code.hook import CATEGORIES
from rembric_client.payloads import Json, as_integer, as_object, as_text

KINDS = {
    **dict.fromkeys(("session.start", "sessionStart"), "start"),
    **dict.fromkeys(("session.end", "sessionEnd"), "end"),
    **dict.fromkeys(("idle.flush", "idleFlush"), "idle"),
    **dict.fromkeys(("tool.execute", "toolExecute"), "tool"),
    **dict.fromkeys(("chat.message", "chatMessage"), "chat"),
}

_CATEGORIES = {name.lower(): category for name, category in CATEGORIES.items()} | {"shell": "shell"}


class Unsupported(Exception):
    pass


@dataclass
class Event:
    kind: str
    session: str
    at: int | None
    wants_recall: bool
    role: str = ""
    text: str = ""
    call: ToolCall | None = None


def read(given: object) -> Event:
    if not isinstance(given, dict):
        raise Unsupported("An event is a JSON object.")
    kind = KINDS.get(_required(given, "type", "eventName", "event"))
    if kind is None:
        raise Unsupported(f"The kind of event must be one of {', '.join(KINDS)}.")
    session, at = _required(given, "sessionId", "session"), _first(given, "occurredAt", "timestamp")
    event = Event(kind, session, _milliseconds(at), given.get("recall") is True)
    if kind == "chat":
        event.text = _required(given, "text", "message")
        event.role = given["role"] if given.get("role") in ("assistant", "system") else "user"
    elif kind == "tool":
        event.call = _call(given)
    return event


def _call(given: Json) -> ToolCall:
    name = _required(given, "toolName", "tool")
    category = "mcp" if name.lower().startswith("mcp") else _CATEGORIES.get(name.lower(), "other")
    call_id = _first(given, "callId", "invocationId")
    call = ToolCall(name, category, as_object(given.get("input")), call_id)
    # A command that prints nothing is still worth having, once it is known which.
    call.output = _first(given, "output") if call.input else _required(given, "output")
    call.exit_code = as_integer(given.get("exitCode"))
    call.failed = given.get("failed") is True or bool(call.exit_code)
    return call


def _first(given: Json, *names: str) -> str:
    return next((given[name] for name in names if as_text(given.get(name)).strip()), "")


def _required(given: Json, *names: str) -> str:
    if not (value := _first(given, *names)):
        raise Unsupported(f"The event needs text in {' or '.join(names)}.")
    return value


def _milliseconds(text: str) -> int | None:
    """None, which stands for now, also for a time that cannot be read: open-mem takes any."""
    # Before 3.11, Python reads neither Z nor most lengths of a fraction.
    text = re.sub(r"\.(\d+)", lambda found: f".{found[1][:6]:0<6}", text.strip()[:64])
    try:
        moment = datetime.fromisoformat(text.replace("Z", "+00:00"))
    except ValueError:
        return None
    moment = moment.replace(tzinfo=moment.tzinfo or timezone.utc)
    is_plausible = moment.year > 1970 and moment < datetime.now(timezone.utc)
    return round(moment.timestamp() * 1000) if is_plausible else None
