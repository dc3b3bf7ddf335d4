"""What must hold of each parser, whatever it is given. Any other exception is a finding too."""

import json
import tempfile
import tomllib
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from memories import limits
from memories.errors import Refusal
from memories.extraction.entities import extract_entities
from memories.extraction.learnings import extract_learnings
from memories.lib.json_bodies import parse_json
from memories.search import analysis, periods
from rembric.transfer.readers import open_source
from rembric.transfer.readers.records import Hints
from rembric_client import hosts, settings
from rembric_client.capture import events, scrub
from rembric_client.capture.denylist import Denylist
from rembric_client.payloads import encode, parse_object
from rembric_client.redaction import redact
from rembric_client.setup import jsonc, toml
from rembric_client.transcripts.steps import turns
from sessions_app.capture.shapes import parse_event
from sessions_app.summary_merge import merge_summary, sections
from tests.fuzz import smaller_parsers as small

SECRET = "ghp_" + "k3Jq9XvB7mZt2LpW5nRc8YdH4sGf6AeU1oTi"
CONTEXT = {"session": "session-1", "agent": "fuzz", "turn": "1"}
TIME = {"timestamp": "2024-01-31T09:00:00Z"}


class Target(NamedTuple):
    check: Callable[[bytes], None]
    seeds: list[bytes]

    def warm_up(self):
        for seed in self.seeds:
            self.check(seed)


TARGETS = {}


def target(*seeds):
    """A seed is text, an object to send as JSON, or a list of them to send as JSON Lines."""

    def as_bytes(seed):
        if isinstance(seed, list):
            return b"\n".join(map(as_bytes, seed))
        return seed.encode() if isinstance(seed, str) else encode(seed)

    def register(check):
        TARGETS[check.__name__] = Target(check, list(map(as_bytes, seeds)))
        return check

    return register


def shared_target(name, seeds):
    """Several checks, each with its seed. An input's first byte picks the one that gets it."""
    checks = list(seeds)

    def check(data):
        if data:
            checks[data[0] % len(checks)](text_of(data[1:]))

    numbered = enumerate(seeds.values())
    TARGETS[name] = Target(check, [bytes([number]) + seed.encode() for number, seed in numbered])


def text_of(data):
    return data.decode(errors="replace")


def saved(data, name):
    path = Path(tempfile.gettempdir(), name)
    path.write_bytes(data)
    return path


@target(
    f"token={SECRET} <private>mine</private> postgres://app:s3cr3tPass@db/app",
    'password: "x7Gq2LpW5nRc"\nAuthorization: Bearer a8Fk2Lq9Zx7Mw3Tn\n<rembric-x>a</rembric-x>',
    "-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkqhkiG9w0BAQEFAASC\n-----END PRIVATE KEY-----",
)
def redactor(data):
    text = text_of(data)
    once = redact(text)
    assert redact(once) == once
    assert SECRET not in redact(f"{text}\n{SECRET}\n{text}")
    assert len(scrub.clean(text, 200).encode()) <= 200


@target("Intro\n## Goal\nShip\n```\n## no\n```\n## Files\na\0## goal\r\nRest\n## New\n~~~\nopen")
def summary_merge(data):
    stored, _, incoming = text_of(data).partition("\0")
    with suppress(Refusal):
        merged = merge_summary(stored, incoming)
        expected = {section.key for section in sections(stored) + sections(incoming)}
        assert {section.key for section in sections(merged)} == expected


@target("parseHTTPResponse in src/a_b.py failed last week, 3 days ago, on 5 May 2024: 日本語 é")
def tokeniser(data):
    text = text_of(data)
    stored, _ = analysis.count_terms(text)
    assert {word.term for word in analysis.analyse_query(text).words} <= set(stored)
    periods.periods_in(text, datetime(2024, 2, 29, tzinfo=UTC))


@target(
    "See src/cart.py:12, SHOP-31, ECONNRESET, https://example.com/a?b, 10.0.0.1, CVE-2024-1234",
    "## Key Learnings\n1. The cart needs `DB_URL` set before it starts\n- nginx.service, 9fceb02",
)
def entities(data):
    found = extract_entities(text_of(data))
    assert len(found) == len(set(found)) <= limits.ENTITIES
    assert all(0 < len(each.value) <= limits.ENTITY_VALUE for each in found)
    extract_learnings(text_of(data))


OBSERVATION = {"id": 1, "title": "Port", "type": "bugfix", "project": "shop"}


@target(
    'Notes\nTitle;Content;Tags;Date\nPort;"It is\n8080";a,b;31/01/2024\n',
    "---\ntitle: Notes\ntags: [a]\n---\n# Shop\n\n## Port\nIt is 8080.\n```\n# no\n```\n- one\n",
    [
        {"type": "entity", "name": "Cart", "entityType": "module", "observations": ["Is slow"]},
        {"type": "relation", "from": "Cart", "to": "Shop", "relationType": "is in"},
    ],
    [
        {"record": "header", "format": "rembric-export", "version": 1},
        {"record": "memory", "project": "shop", "id": "1", "title": "Port", "content": "8080"},
    ],
    {
        "sessions": [{"id": "s", "directory": "/shop", "started_at": "2024-01-31 09:00:00"}],
        "observations": [OBSERVATION | {"session_id": "s", "content": "8080"}],
        "prompts": [{"id": 1, "session_id": "s", "content": "Which port?"}],
    },
    {"exportedAtEpoch": 1, "observations": [OBSERVATION | {"facts": '["a"]', "narrative": "b"}]},
    {"exportedAt": "2024", "observations": [OBSERVATION | {"sessionId": "s", "facts": ["a"]}]},
)
def importers(data):
    with suppress(Refusal):
        list(open_source(saved(data, "source"), Hints()).read())


def accepted_call(call):
    """Whatever the client makes of a call, the server must store."""
    denylist = Denylist(tempfile.gettempdir(), tempfile.gettempdir(), [])
    if call and (event := events.tool(call, denylist, CONTEXT)):
        parse_event(json.loads(encode(event)))


@target(
    {
        "hook_event_name": "PostToolUseFailure",
        "tool_name": "Bash",
        "tool_use_id": "call-1",
        "tool_input": {"command": "grep -r a b | cat", "timeout": 5},
        "error": "Exit code 2\nNo rule",
        "duration_ms": 12,
    },
    {"tool_name": "Read", "tool_input": {"file_path": "a.py"}, "tool_response": [{"text": "a"}]},
    {"tool": "bash", "args": {"command": "ls"}, "result": {"output": "a", "metadata": {"exit": 1}}},
    {"toolName": "edit", "input": {"patch": "*** Begin Patch\n*** Add File: a"}, "output": "ok"},
    {"name": "terminal", "arguments": '{"command": "ls"}', "result": '{"exit_code": 1}'},
    {"id": "a", "kind": "tool", "at": 1, **CONTEXT, "data": {"name": "a", "input": {"b": [1]}}},
)
def hook_payloads(data):
    payload = parse_object(data) | {"transcript_path": ""}
    for name in hosts.WITH_TRANSCRIPTS:
        accepted_call(hosts.hook(name).read_call(payload))
    with suppress(Refusal):
        parse_event(parse_json(data))


def said(type, *content, **fields):
    return {"type": type, **TIME, "message": {"content": content, **fields}}


@target(
    [
        said("assistant", {"type": "tool_use", "id": "a", "name": "Bash", "input": {"b": "c"}}),
        said("user", {"type": "tool_result", "tool_use_id": "a", "content": "d"}),
    ],
    {
        "type": "event_msg",
        **TIME,
        "payload": {"type": "item_completed", "item": {"type": "FileChange", "changes": {"a": {}}}},
    },
    [
        said("message", {"type": "toolCall", "id": "a", "arguments": {}}, role="assistant"),
        said("message", role="toolResult", toolCallId="a", toolName="bash", isError=True),
    ],
)
def transcripts(data):
    path = saved(data, "transcript")
    for name in ("claude-code", "codex", "pi"):
        for turn in turns(hosts.transcripts(name).read(path, str)):
            for step in turn:
                accepted_call(step.call)


@target("export PROJECT_SLUG='shop' # ours\r\nDENY=\"a\", “b”\nBUDGET=1_000\nCAPTURE=off\n")
def dot_rembric(data):
    found = settings.Settings({"capture": False}, str(saved(data, ".rembric")))
    assert not found.capture


@target('{\n  // Mine\n  "a": [1, {"b": null},], /* c */ "hooks": {"d": "\\""},\n}\n', "{}")
def json_settings(data):
    text, path = text_of(data), ("hooks", "rembric")
    try:
        before = jsonc.get(text)
        changed = jsonc.put(text, path, [1])
    except ValueError:
        return
    assert jsonc.get(changed, path) == [1]
    for edited in (changed, jsonc.delete(changed, path)):
        assert repr(without(jsonc.get(edited), *path)) == repr(without(before, *path))


@target(
    '# Mine\nmodel = "a"\n[hooks.other]\nb = [\n 1, {c = "]"},\n]\nd = """\n[e]\n"""\n',
    "[hooks.rembric]\nargs = 0\n'f' = 1 # g\n[hooks.rembric.env]\n[[h]]\n",
)
def toml_settings(data):
    text, table = text_of(data), ("hooks", "rembric")
    try:
        changed = toml.put(text, table, {"args": [1]})
        before = tomllib.loads(text)
    except ValueError:
        return
    assert tomllib.loads(changed)["hooks"]["rembric"]["args"] == [1]
    for edited in (changed, toml.delete(changed, table)):
        assert repr(without(tomllib.loads(edited), *table)) == repr(without(before, *table))


def without(document, section, name):
    """All that an edit of our own entry must leave alone."""
    rest = dict(document or {})
    others = {key: value for key, value in (rest.pop(section, None) or {}).items() if key != name}
    return rest, others


shared_target(
    "server_text",
    {
        small.prompt_and_reply: "<ide_file>a</ide_file> From now on, always use pnpm here.\n"
        "/fix <command-args>b</command-args> <agent-message>c</agent-message>\0"
        "## Key learnings\n- The cart's cache needs `DB_URL` set before the worker starts.",
        small.shell_call: "A=1 uv run pytest 'a b' 2>&1 | tail; cat > c <<E\nd\nE\n"
        "for e in f; do g; done\0\x1b[31mE   KeyError: 'port' in /srv/app/a.py:12\n1 failed",
        small.distillers_answer: '<think>{"memories": []}</think>```\n{"memories": [{"a": 1}]}```',
        small.passages_and_excerpts: "port\0# Shop\n\n" + "The **cart**, e.g. on port 1. " * 30,
        small.path_patterns: "src/**/*.{ts,tsx}, !vendor/\n[id]/?.md\0src/[id]/a.ts",
        small.date: "31/01/2024 9:05:01.5 pm +02:00",
        small.remote: "ssh://git@example.com:22/shop/cart.git",
    },
)
shared_target(
    "client_text",
    {
        small.http_reply: "HTTP/1.1 100 Go\r\n\r\nHTTP/1.1 200 OK\r\nContent-Length: 2\r\n"
        "Transfer-Encoding: chunked\r\n\r\n2;a\r\n{}\r\n0\r\n\r\n",
        small.commit_log: "Fix the cart\0It was slow.\n\0a.py\0b c.md",
        small.codex_memory_file: "# Task Group: a\napplies_to: cwd=/srv/shop and `~/cart` (b); c\n",
        small.agents_md: "# Shop\r\n<!-- rembric-context -->\na\n<!-- /rembric-context -->\nb\0`c`",
        small.hermes_settings: "a: {b: c}\nmemory:  # Mine\n  provider: 'd'\n  e: [f]\ng: |\n  h\n",
    },
)
