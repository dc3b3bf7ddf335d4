"""JSON-RPC messages as HTTP responses."""

from collections.abc import Iterable
from typing import Any

from django.http import HttpResponse, StreamingHttpResponse
from pydantic_core import to_json

Message = dict[str, Any]


class RpcError(Exception):
    def __init__(self, code: int, message: str, *, data: Any = None, status: int = 400) -> None:
        super().__init__(message)
        self.error = {"code": code, "message": message} | ({"data": data} if data else {})
        self.status = status

    def as_message(self, request_id: Any = None) -> Message:
        return {"jsonrpc": "2.0", "id": request_id, "error": self.error}

    def as_response(self, request_id: Any = None) -> HttpResponse:
        return json_response(self.as_message(request_id), self.status)


def result_message(request_id: Any, result: Message) -> Message:
    return {"jsonrpc": "2.0", "id": request_id, "result": result}


def json_response(body: Any, status: int = 200) -> HttpResponse:
    content = to_json(body)
    headers = {"Content-Length": str(len(content))}
    return HttpResponse(content, "application/json", status, headers=headers)


def event_stream(messages: Iterable[Message]) -> StreamingHttpResponse:
    return StreamingHttpResponse(
        (b"event: message\ndata: %b\n\n" % to_json(message) for message in messages),
        content_type="text/event-stream",
        headers={"Cache-Control": "no-cache", "X-Accel-Buffering": "no"},
    )
