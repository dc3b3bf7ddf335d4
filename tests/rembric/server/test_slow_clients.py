import http.client
import json
import socket
from contextlib import ExitStack, closing

import pytest
from django.contrib.staticfiles import finders

from memories import limits
from tests.rembric.server.calls import request
from tests.server import PATIENCE, wait_until

MORE_THAN_THREADS = 30


def connect(server, start=""):
    client = socket.create_connection(("127.0.0.1", server.port), timeout=PATIENCE)
    client.sendall(start.encode())
    return client


def head(server, *headers, path="/mcp/default"):
    lines = [f"POST {path} HTTP/1.1", f"Host: 127.0.0.1:{server.port}", *headers]
    return "\r\n".join([*lines, f"Authorization: Bearer {server.admin_token}", "", ""])


def stalled_starts(server):
    json_body = "Content-Type: application/json"
    return [
        "",
        "POST /mcp HTTP/1.1\r\nHost: 127",
        head(server, json_body, "Content-Length: 100") + "{",
        head(server, json_body, "Content-Length: 1000000") + "{",
        head(server, json_body, "Transfer-Encoding: chunked") + "1\r\n{\r\n",
    ]


def test_slow_and_idle_clients_hold_no_thread(server):
    with ExitStack() as stack:
        clients = [
            stack.enter_context(connect(server, start))
            for start in stalled_starts(server)
            for _ in range(MORE_THAN_THREADS)
        ]

        assert request(server, "/healthz", token=server.admin_token).status == 200

        # It was answered while they were still waiting, and not because they had been dropped.
        for client in clients:
            client.setblocking(False)
            with pytest.raises(BlockingIOError):
                client.recv(1)


@pytest.mark.full
def test_slow_and_idle_clients_are_dropped_in_the_end(server):
    clients = [connect(server, start) for start in stalled_starts(server)]
    replies = []
    for client in clients:
        with client, client.makefile("rb") as stream:
            replies.append(stream.read())

    assert [b"request_timeout" in reply for reply in replies] == [False, False, True, True, True]


def test_a_body_in_pieces_arrives_whole(server):
    message = json.dumps({"jsonrpc": "2.0", "id": "é", "method": "ping"}, ensure_ascii=False)
    body = (" " * 600_000 + message).encode()
    pieces = iter([body[:5], body[5:-22], body[-22:]])

    for sent in (body, pieces):
        response = request(server, "/mcp/default", sent, token=server.admin_token)
        assert json.loads(response.text)["id"] == "é"


@pytest.mark.parametrize("chunked", [False, True])
def test_a_body_past_the_limit_is_refused_with_its_cause(server, chunked):
    body = b" " * (4 * 1024**2 + 1)

    response = request(
        server, "/mcp/default", iter([body]) if chunked else body, token=server.admin_token
    )

    assert response.status == 413
    assert "MAX_BODY_BYTES" in response.text


@pytest.mark.parametrize("path", ["/mcp/default", "/admin/"])
def test_a_declared_size_past_the_limit_is_refused_before_the_body(server, path):
    headers = ["Content-Type: multipart/form-data", f"Content-Length: {limits.UPLOAD_BYTES + 1}"]
    if path != "/admin/":
        headers[0] = "Content-Type: application/json"

    with connect(server, head(server, "Expect: 100-continue", *headers, path=path)) as client:
        assert client.recv(12) == b"HTTP/1.1 413"


def test_a_large_file_is_sent_whole(server):
    path = "admin/js/vendor/xregexp/xregexp.js"

    with open(finders.find(path), encoding="utf-8", newline="") as file:
        expected = file.read()

    assert len(expected) > 256 * 1024
    assert request(server, f"/static/{path}").text == expected


@pytest.mark.parametrize("path", ["/mcp/default", "/admin/"])
def test_only_an_upload_may_pass_the_limit_of_a_body(server, path):
    headers = ["Content-Type: application/json", f"Content-Length: {limits.UPLOAD_BYTES}"]

    with connect(server, head(server, "Expect: 100-continue", *headers, path=path)) as client:
        assert client.recv(12) == b"HTTP/1.1 413"


def test_large_uploads_go_a_few_at_once_and_one_that_breaks_off_makes_room(server):
    headers = ["Content-Type: multipart/form-data", f"Content-Length: {limits.UPLOAD_BYTES}"]
    start = head(server, "Expect: 100-continue", *headers, path="/admin/")

    def is_let_in():
        with connect(server, start) as client:
            return client.recv(12) == b"HTTP/1.1 100"

    with ExitStack() as stack:
        for _ in range(limits.UPLOADS_AT_ONCE):
            assert stack.enter_context(connect(server, start)).recv(12) == b"HTTP/1.1 100"
        assert stack.enter_context(connect(server, start)).recv(12) == b"HTTP/1.1 429"

    assert wait_until(is_let_in)


def test_a_connection_is_kept_and_a_head_request_gets_no_body(server):
    with closing(http.client.HTTPConnection("127.0.0.1", server.port, timeout=PATIENCE)) as client:
        for path in ("/livez", "/dashboard/login", "/static/admin/css/base.css", "/nothing"):
            client.request("GET", path)
            response = client.getresponse()
            assert response.read()
            assert not response.will_close

    for path in ("/livez", "/static/admin/css/base.css"):
        with connect(server, f"HEAD {path} HTTP/1.0\r\n\r\n") as client:
            with client.makefile("rb") as stream:
                reply = stream.read()
            assert reply.startswith(b"HTTP/1.0 200")
            assert reply.endswith(b"\r\n\r\n")
