"""The protocol from 2026-07-28, in which each request stands alone."""

from django.http import HttpResponse
from mcp.shared.inbound import (
    ERROR_CODE_HTTP_STATUS,
    InboundLadderRejection,
    classify_inbound_request,
    unsupported_protocol_version_rejection,
)
from mcp_types import SERVER_INFO_META_KEY
from mcp_types.methods import serialize_server_result
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from rembric.mcp import methods, roots
from rembric.mcp.calls import Call
from rembric.mcp.replies import Message, RpcError, json_response, result_message

_CACHING = {"ttlMs": 300_000, "cacheScope": "private"}
_ROOTS_KEY = "roots"


def answer(call: Call, message: Message) -> HttpResponse:
    try:
        if "method" not in message or "id" not in message:
            version = call.header("MCP-Protocol-Version") or ""
            if rejection := unsupported_protocol_version_rejection(version):
                raise _as_error(rejection)
            return HttpResponse(status=202)
        return json_response(result_message(message["id"], _result(call, message)))
    except RpcError as error:
        return error.as_response(message.get("id"))


def _result(call: Call, message: Message) -> Message:
    headers = {name.lower(): value.strip() for name, value in call.request.headers.items()}
    route = classify_inbound_request(message, headers=headers)
    if isinstance(route, InboundLadderRejection):
        raise _as_error(route)
    method = message["method"]
    params = methods.checked_params(message, route.protocol_version)

    if method == "server/discover":
        result = _discover(call)
    elif _lacks_roots(call, route.client_capabilities, method, params):
        asked = {_ROOTS_KEY: {"method": "roots/list"}}
        result = {"resultType": "input_required", "inputRequests": asked}
    else:
        call.root_slug = roots.slug_in((params.get("inputResponses") or {}).get(_ROOTS_KEY))
        result = methods.dispatch(call, method, params)

    result = {
        "resultType": "complete",
        "_meta": {SERVER_INFO_META_KEY: methods.SERVER_INFO},
    } | result
    if method == "tools/call":
        return result
    return serialize_server_result(method, route.protocol_version, result | _CACHING)


def _discover(call: Call) -> Message:
    if call.slug is None:
        # Without a connection `project.use` cannot hold, so the client is sent to the handshake.
        raise methods.no_such_method("server/discover")
    return {"supportedVersions": list(MODERN_PROTOCOL_VERSIONS), **methods.introduction(call)}


def _lacks_roots(call: Call, capabilities: Message, method: str, params: Message) -> bool:
    return (
        call.slug is None
        and call.fingerprint is None
        and capabilities.get("roots") is not None
        and methods.depends_on_project(method, params)
        and params.get("inputResponses") is None
    )


def _as_error(rejection: InboundLadderRejection) -> RpcError:
    status = ERROR_CODE_HTTP_STATUS[rejection.code]
    return RpcError(rejection.code, rejection.message, data=rejection.data, status=status)
