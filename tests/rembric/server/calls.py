"""Plain HTTP calls to a running `Server`, each on a connection of its own."""

import http.client
import json
import sqlite3
from contextlib import closing

import psycopg

from tests.server import PATIENCE


def request(server, path, body=None, *, token=None, **headers):
    """Returns the response, with its body as `text`."""
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    if token:
        headers["Authorization"] = f"Bearer {token}"
    if isinstance(body, dict):
        body = json.dumps(body)
    if body is not None:
        headers["Content-Type"] = "application/json"
        headers["Accept"] = "application/json, text/event-stream"
    with closing(http.client.HTTPConnection("127.0.0.1", server.port, timeout=PATIENCE)) as client:
        client.request("GET" if body is None else "POST", path, body, headers)
        response = client.getresponse()
        response.text = response.read().decode()
    return response


def tool(server, name, *, token=None, slug="default", **arguments):
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call"}
    message["params"] = {"name": name, "arguments": arguments}
    response = request(server, f"/mcp/{slug}", message, token=token or server.admin_token)
    assert response.status == 200, response.text
    result = json.loads(response.text)["result"]
    assert not result.get("isError"), result
    return result["structuredContent"]


def save(server, text, **options):
    return tool(server, "memory.save", type="project", title=text, content=text, **options)["id"]


def finds(server, query, memory_id, **options):
    return memory_id in json.dumps(tool(server, "memory.search", query=query, **options))


def open_database(server):
    if url := server.env.get("REMBRIC_DATABASE_URL"):
        return psycopg.connect(url, autocommit=True)
    path = server.data_dir / "rembric.sqlite3"
    return sqlite3.connect(path, timeout=PATIENCE, isolation_level=None)


def query(server, sql):
    """Runs one statement straight on the server's database, and returns any rows."""
    with closing(open_database(server)) as database:
        cursor = database.execute(sql)
        return cursor.fetchall() if cursor.description else []


def one_line(done):
    """The message of a command that must fail with nothing but that line."""
    assert done.returncode in (1, 2), done.stderr
    assert done.stdout == ""
    [line] = done.stderr.splitlines()
    assert line.startswith("rembric: ")
    return line
