"""A language model that follows a script, and records all that it is sent."""

import itertools
import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SUMMARY = "The conversation so far, in short."


@dataclass
class Say:
    text: str


@dataclass
class Call:
    """`fills_context` reports a nearly full context window, which makes the host compact."""

    name: str
    arguments: dict
    namespace: str = ""
    fills_context: bool = False


@dataclass
class Request:
    """`is_step` is false for what a host asks on the side, such as a title or a summary."""

    body: dict
    is_step: bool
    text: str = field(init=False)

    def __post_init__(self):
        self.text = json.dumps(self.body, ensure_ascii=False)


class Messages:
    """Anthropic's API. A dialect has these three members."""

    path = "/v1/messages"

    def is_step(self, body):
        closing = json.dumps(body["messages"][-3:])
        return bool(body.get("tools")) and "create a detailed summary" not in closing

    def events(self, step, number):
        is_call = isinstance(step, Call)
        usage = {"input_tokens": 990_000 if is_call and step.fills_context else 100}
        message = {"id": f"msg_{number}", "role": "assistant", "model": "scripted", "content": []}
        if is_call:
            block = {"type": "tool_use", "id": f"toolu_{number}", "name": step.name, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}
        else:
            block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step.text}
        stop = {"stop_reason": "tool_use" if is_call else "end_turn"}
        return [
            {"type": "message_start", "message": {**message, "type": "message", "usage": usage}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": stop, "usage": {"output_tokens": 10}},
            {"type": "message_stop"},
        ]


class Responses:
    """OpenAI's API."""

    path = "/v1/responses"

    def is_step(self, body):
        return bool(body.get("tools"))

    def events(self, step, number):
        tokens = 190_000 if isinstance(step, Call) and step.fills_context else 100
        if isinstance(step, Call):
            item = {
                "type": "function_call",
                "call_id": f"call_{number}",
                "name": step.name,
                "arguments": json.dumps(step.arguments),
                **({"namespace": step.namespace} if step.namespace else {}),
            }
        else:
            content = [{"type": "output_text", "text": step.text}]
            item = {"type": "message", "role": "assistant", "content": content}
        usage = {"input_tokens": tokens, "output_tokens": 10, "total_tokens": tokens + 10}
        return [
            {"type": "response.created", "response": {"id": f"resp_{number}"}},
            {"type": "response.output_item.done", "item": {"id": f"item_{number}", **item}},
            {"type": "response.completed", "response": {"id": f"resp_{number}", "usage": usage}},
        ]


class ChatCompletions:
    """OpenAI's older API. Without `stream`, the first event is the whole answer."""

    path = "/v1/chat/completions"

    def is_step(self, body):
        closing = json.dumps(body["messages"][-1])
        return bool(body.get("tools")) and "create a detailed summary" not in closing

    def events(self, step, number):
        is_call = isinstance(step, Call)
        tokens = 190_000 if is_call and step.fills_context else 100
        if is_call:
            function = {"name": step.name, "arguments": json.dumps(step.arguments)}
            call = {"index": 0, "id": f"call_{number}", "type": "function", "function": function}
            message = {"role": "assistant", "tool_calls": [call]}
        else:
            message = {"role": "assistant", "content": step.text}
        usage = {"prompt_tokens": tokens, "completion_tokens": 10, "total_tokens": tokens + 10}
        choice = {"index": 0, "delta": message}
        choice["finish_reason"] = "tool_calls" if is_call else "stop"
        return [{"id": f"chat_{number}", "model": "scripted", "choices": [choice], "usage": usage}]


class GenerateContent:
    """Google's API."""

    path = ":streamGenerateContent"

    def is_step(self, body):
        return bool(body.get("tools"))

    def events(self, step, number):
        is_call = isinstance(step, Call)
        call = is_call and {"functionCall": {"name": step.name, "args": step.arguments}}
        content = {"role": "model", "parts": [call or {"text": step.text}]}
        usage = {"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110}
        return [
            {"candidates": [{"content": content, "finishReason": "STOP"}], "usageMetadata": usage}
        ]


DIALECTS = [Messages(), Responses(), ChatCompletions(), GenerateContent()]


class Model(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.port = self.server_port
        self.url = f"http://127.0.0.1:{self.port}"
        self.numbers = itertools.count(1)
        self.follow([])

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def follow(self, script, *, on_the_side=SUMMARY):
        self.script, self.requests, self.on_the_side = list(script), [], on_the_side

    @property
    def steps(self):
        """The text of each request that a step of the script answered."""
        return [request.text for request in self.requests if request.is_step]

    def answer(self, dialect, body):
        self.requests.append(request := Request(body, dialect.is_step(body)))
        step = self.script.pop(0) if request.is_step and self.script else Say(self.on_the_side)
        return dialect.events(step, next(self.numbers))


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = self.path.partition("?")[0]
        dialect = next((each for each in DIALECTS if path.endswith(each.path)), None)
        if dialect is None:
            self.send_error(404)
            return
        request = json.loads(body)
        events = self.server.answer(dialect, request)
        self.send_response(200)
        if isinstance(dialect, ChatCompletions) and not request.get("stream"):
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            [choice] = events[0]["choices"]
            choice["message"] = choice.pop("delta")
            self.wfile.write(json.dumps(events[0]).encode())
            return
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def do_GET(self):
        self.send_error(404)

    def log_message(self, *arguments):
        pass
