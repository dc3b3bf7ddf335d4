"""The methods that both eras of the protocol share."""

from collections.abc import Callable
from typing import Any

from mcp_types.jsonrpc import INVALID_PARAMS, METHOD_NOT_FOUND
from mcp_types.methods import validate_client_request
from pydantic import ValidationError
from pydantic_core import to_json

import rembric.mcp.tools  # noqa: F401  Importing them registers them.
from memories.errors import InvalidInput, as_refusal
from oauth.grants import redirect_hosts
from rembric.mcp import registry
from rembric.mcp.calls import Call
from rembric.mcp.instructions import instructions_for
from rembric.mcp.replies import Message, RpcError
from rembric_client import __version__
from rembric_client.text import snippet
from sessions_app.counters import count_tool_call

SERVER_INFO = {"name": "rembric", "version": __version__}
# Claude's hosted connector offers no tool at all if one name has a dot.
_HOSTS_THAT_REFUSE_DOTS = {"claude.ai", "claude.com"}


def checked_params(message: Message, version: str) -> Message:
    method, params = message["method"], message.get("params") or {}
    try:
        validate_client_request(method, version, params or None)
    except KeyError:
        raise no_such_method(method) from None
    except ValidationError as error:
        problem = error.errors(include_url=False, include_input=False)[0]
        place = snippet(".".join(map(str, problem["loc"])), 80)
        raise _invalid_params(f"{place}: {problem['msg']}") from None
    return params


def dispatch(call: Call, method: str, params: Message) -> Message:
    if method not in _METHODS:
        raise no_such_method(method)
    return _METHODS[method](call, params)


def introduction(call: Call) -> Message:
    """What `initialize` and `server/discover` both say."""
    text = instructions_for(call.slug, _toolset(call))
    return {
        "capabilities": {"tools": {}},
        "instructions": registry.underscored(text) if _wants_underscores(call) else text,
    }


def depends_on_project(method: str, params: Message) -> bool:
    unscoped = ("project.use", "project.list", "memory.about")
    tool = registry.find_tool(params["name"]) if method == "tools/call" else None
    return tool is not None and tool.name not in unscoped


def no_such_method(method: str) -> RpcError:
    return RpcError(METHOD_NOT_FOUND, f"Method not found: {snippet(method, 80)}", status=404)


def _list_tools(call: Call, params: Message) -> Message:
    return {"tools": registry.listing(_toolset(call), _wants_underscores(call))}


def _call_tool(call: Call, params: Message) -> Message:
    tool = registry.find_tool(params["name"])
    if tool is None:
        return _failure(f"MCP error {INVALID_PARAMS}: Tool {snippet(params['name'], 80)} not found")
    try:
        payload = tool.run(call, params.get("arguments") or {})
    except Exception as error:
        return _failure(to_json(tool.failure(as_refusal(error))).decode())
    count_tool_call(call.actor, tool.name)
    return {"content": _text(to_json(payload).decode()), "structuredContent": payload}


_METHODS: dict[str, Callable[[Call, Message], Message]] = {
    "ping": lambda call, params: {},
    "tools/list": _list_tools,
    "tools/call": _call_tool,
}


def _toolset(call: Call) -> str:
    name = call.request.GET.get("tools", registry.ALL)
    if name not in registry.toolset_names():
        raise _invalid_params(f"?tools= takes one of {', '.join(registry.toolset_names())}.")
    return name


def _wants_underscores(call: Call) -> bool:
    if names := call.request.GET.get("names"):
        return names == "underscore"
    return not _HOSTS_THAT_REFUSE_DOTS.isdisjoint(redirect_hosts(call.actor))


def _invalid_params(message: str) -> RpcError:
    return RpcError(INVALID_PARAMS, message, data={"code": InvalidInput.code})


def _failure(text: str) -> Message:
    return {"content": _text(text), "isError": True}


def _text(text: str) -> list[dict[str, Any]]:
    return [{"type": "text", "text": text}]
