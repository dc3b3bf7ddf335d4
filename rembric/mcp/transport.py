"""Streamable HTTP: reads the JSON-RPC envelope, and picks the era of the protocol."""

from typing import Any

from django.http import HttpResponse, HttpResponseBase
from mcp_types.jsonrpc import INVALID_REQUEST, PARSE_ERROR
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS

from memories import limits
from memories.errors import InvalidInput
from memories.lib.json_bodies import parse_json, read_body
from rembric.mcp import handshake
from rembric.mcp.calls import Call
from rembric.mcp.replies import Message, RpcError


def post(call: Call) -> HttpResponseBase:
    try:
        body = parse_json(read_body(call.request))
    except InvalidInput as refusal:
        raise RpcError(PARSE_ERROR, refusal.message, data={"code": refusal.code}) from None

    version = call.header("MCP-Protocol-Version") or handshake.ASSUMED_VERSION
    if version not in HANDSHAKE_PROTOCOL_VERSIONS:
        # This imports the whole SDK: a second and 23 MB, which most installs never need.
        from rembric.mcp import stateless

        return stateless.answer(call, _checked(body))
    if isinstance(body, list) and 0 < len(body) <= limits.BATCH:
        return handshake.answer_batch(call, [_checked(message) for message in body], version)
    return handshake.answer(call, _checked(body), version)


def delete(call: Call) -> HttpResponse:
    if call.header("Mcp-Session-Id") is None:
        raise _invalid("Name the connection to end in the Mcp-Session-Id header.")
    handshake.disconnect(call)
    return HttpResponse()


def _checked(message: Any) -> Message:
    if not isinstance(message, dict) or message.get("jsonrpc") != "2.0":
        raise _invalid(f"Send a JSON-RPC 2.0 message, or a batch of 1 to {limits.BATCH}.")
    if "method" not in message:
        if "id" not in message or not ("result" in message or "error" in message):
            raise _invalid("The message has no method.")
    elif not isinstance(message["method"], str):
        raise _invalid("The method must be a string.")
    elif type(message.get("id", 0)) not in (int, str):
        raise _invalid("The id must be a string or an integer.")
    elif not isinstance(message.get("params") or {}, dict):
        raise _invalid("The params must be an object.")
    return message


def _invalid(message: str) -> RpcError:
    return RpcError(INVALID_REQUEST, message, data={"code": InvalidInput.code})
