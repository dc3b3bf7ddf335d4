"""The protocol up to 2025-11-25, in which `initialize` opens a connection that has state.

The state is a row, so it survives a restart and holds across workers. A client may also skip the
handshake and call tools with no state at all.
"""

from datetime import timedelta

from django.http import HttpResponse, HttpResponseBase
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS, LATEST_HANDSHAKE_VERSION

from memories import clock, limits
from memories.lib.sql import select_object
from memories.transactions import write_unless_busy, writing
from rembric.mcp import methods, roots
from rembric.mcp.calls import Call
from rembric.mcp.replies import Message, RpcError, event_stream, json_response, result_message
from rembric.models import Connection

# What the specification says to assume of a request that names no version.
ASSUMED_VERSION = "2025-03-26"
_UNKNOWN_CONNECTION = -32001
_USE_NOTED_EVERY = timedelta(hours=1)


def answer(call: Call, message: Message, version: str) -> HttpResponseBase:
    if message.get("method") != "initialize":
        _attach_connection(call)
    if not _is_request(message):
        roots.hear(call, message)
        return HttpResponse(status=202)
    try:
        params = methods.checked_params(message, version)
    except RpcError as error:
        return json_response(error.as_message(message["id"]))

    if message["method"] == "initialize":
        return _initialize(call, message["id"], params)
    waits = methods.depends_on_project(message["method"], params)
    if roots.are_awaited(call) and (waits or message["method"] == "tools/list"):
        return event_stream(roots.ask_before(call, lambda: _reply(call, message, params), waits))
    return json_response(_reply(call, message, params))


def answer_batch(call: Call, messages: list[Message], version: str) -> HttpResponse:
    _attach_connection(call)
    replies = []
    for message in messages:
        if not _is_request(message):
            roots.hear(call, message)
            continue
        try:
            replies.append(_reply(call, message, methods.checked_params(message, version)))
        except RpcError as error:
            replies.append(error.as_message(message["id"]))
    return json_response(replies) if replies else HttpResponse(status=202)


def disconnect(call: Call) -> None:
    _attach_connection(call)
    if call.connection:
        with writing():
            call.connection.delete()


def _is_request(message: Message) -> bool:
    return "method" in message and "id" in message


def _reply(call: Call, message: Message, params: Message) -> Message:
    try:
        return result_message(message["id"], methods.dispatch(call, message["method"], params))
    except RpcError as error:
        return error.as_message(message["id"])


def _initialize(call: Call, request_id: object, params: Message) -> HttpResponse:
    asked = params["protocolVersion"]
    result = {
        "protocolVersion": asked
        if asked in HANDSHAKE_PROTOCOL_VERSIONS
        else LATEST_HANDSHAKE_VERSION,
        "serverInfo": methods.SERVER_INFO,
        **methods.introduction(call),
    }
    has_roots = call.slug is None and params["capabilities"].get("roots") is not None
    with writing():
        connection = Connection.objects.create(
            principal_id=call.actor.principal_id or "",
            client_name=params["clientInfo"]["name"][: limits.NAME],
            roots=Connection.Roots.WANTED if has_roots else Connection.Roots.UNSUPPORTED,
        )
    response = json_response(result_message(request_id, result))
    response["Mcp-Session-Id"] = connection.id
    return response


def _attach_connection(call: Call) -> None:
    connection_id = call.header("Mcp-Session-Id")
    if connection_id is None:
        return
    if connection_id.isalnum():
        own = [connection_id, call.actor.principal_id]
        call.connection = select_object(Connection, "id = %s AND principal_id = %s", own)
    if call.connection is None:
        raise RpcError(_UNKNOWN_CONNECTION, "Session not found. Initialize again.", status=404)
    if call.connection.last_used_at < clock.now() - _USE_NOTED_EVERY:
        used = Connection.objects.filter(id=connection_id)
        write_unless_busy(lambda: used.update(last_used_at=clock.now()))
