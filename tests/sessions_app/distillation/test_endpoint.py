import json
import threading
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from memories import clock
from sessions_app.distillation.sweep import distil_next
from sessions_app.models import Distillation, Lesson
from tests.sessions_app.distillation.conftest import FOUND, REPLY, answer

HANG = object()


def says(content, ending="stop", **message):
    return 200, {"choices": [{"message": {"content": content, **message}, "finish_reason": ending}]}


GOOD = says(answer(FOUND))


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, self.headers["Authorization"], body))
        reply = (400, {}) if self.server.refuses & set(body) else self.server.reply
        if reply is HANG:
            self.server.closing.wait()
            return
        payload = json.dumps(reply[1]).encode()
        self.send_response(reply[0])
        self.send_header("Content-Length", str(len(payload)))
        self.send_header("Retry-After", "900")
        self.end_headers()
        self.wfile.write(payload)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def llm(settings):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.reply, server.refuses, server.requests = GOOD, set(), []
        server.closing = threading.Event()
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        settings.LLM_URL = f"http://127.0.0.1:{server.server_port}/v1"
        settings.LLM_MODEL, settings.LLM_API_KEY = "scripted", "key"
        yield server
        server.closing.set()
        server.shutdown()


def distilled():
    return list(Lesson.objects.filter(model="scripted").values_list("memory__content", flat=True))


def test_without_an_address_nothing_is_read(reader):
    reader.talk()
    assert distil_next() == 0
    assert reader.claim()


def test_it_is_sent_what_a_client_would_be_within_its_limits(reader, llm, settings):
    settings.LLM_INPUT_TOKENS, settings.LLM_OUTPUT_TOKENS = 2_000, 500
    reader.talk(reply=REPLY + "More words. " * 2_000)
    assert [distil_next(), distil_next()] == [1, 0]
    assert distilled() == [FOUND["text"]]
    [(path, authorization, body)] = llm.requests
    assert (path, authorization, body["max_tokens"]) == ("/v1/chat/completions", "Bearer key", 500)
    assert sum(len(message["content"]) for message in body["messages"]) <= 8_000
    reader.talk()
    assert reader.claim()["instructions"] == body["messages"][0]["content"]


def test_a_server_that_refuses_fields_and_thinks_without_a_tag(reader, llm):
    llm.refuses = {"temperature", "max_tokens", "response_format"}
    llm.reply = says(f"Perhaps {answer()}? No.</think>{answer(FOUND)}")
    reader.talk()
    distil_next()
    assert distilled() == [FOUND["text"]]
    assert llm.requests[-1][2]["max_completion_tokens"]


@pytest.mark.parametrize(
    ("reply", "cause", "minutes"),
    [
        ((429, {}), "status 429", 15),
        ((401, {}), "status 401", 720),
        ((400, {}), "lower REMBRIC_LLM_INPUT_TOKENS", 720),
        ((200, []), "no JSON object", 5),
        (says("", refusal="No."), "declined", 720),
        (says(answer(FOUND)[:40], "length"), "Raise REMBRIC_LLM_OUTPUT_TOKENS", 720),
        (HANG, "took too long", 5),
    ],
)
def test_a_fault_is_named_and_tried_later(reply, cause, minutes, reader, llm, settings, caplog):
    llm.reply, settings.LLM_TIMEOUT = reply, timedelta(seconds=0.05 if reply is HANG else 60)
    reader.talk()
    assert distil_next() == 0
    assert cause in caplog.text
    pause = Distillation.objects.get().held_until - clock.now()
    assert timedelta(minutes=minutes - 1) < pause <= timedelta(minutes=minutes)

    llm.reply, settings.LLM_TIMEOUT = GOOD, timedelta(minutes=1)
    Distillation.objects.update(held_until=clock.now())
    distil_next()
    assert distilled() == [FOUND["text"]]
