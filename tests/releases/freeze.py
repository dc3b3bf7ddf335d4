"""Fills an install with a release's own code, and freezes it beside this file.

.ci/with-services CHECKOUT/.venv/bin/python -m tests.releases.freeze CHECKOUT
"""

import gzip
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from rembric_client.server import Connection, hook_path
from tests.machine import Machine
from tests.releases import work
from tests.releases.frozen import FOLDER, HOME, URL
from tests.server import COMMAND, Server, wait_until

PASSWORD = "frozen in a test"
MODEL = "Xenova/all-MiniLM-L6-v2"
GOVERN = """if True:
    from memories import journal, projects
    from memories.governance import erasure
    from memories.models import Memory, Project
    from oauth.models import Person

    actor = Person.objects.get(username="admin").as_actor()
    erasure.erase(actor, [Memory.objects.get(id="{erased}")], "It held a secret.")
    projects.set_approval_policy(actor, Project.objects.get(slug="docs"), True)
    Project.objects.filter(slug="docs").update(retention_days=7)
    print(journal.history("{archived}").first().id)
"""


def freeze(checkout):
    code = {"PYTHONPATH": checkout, "REMBRIC_BACKUP_DAYS": 0}
    sqlite = Server(fresh=True, REMBRIC_DATABASE_URL="", REMBRIC_EMBEDDING_MODEL=MODEL, **code)
    with closing(sqlite), closing(Server(fresh=True, **code)) as postgres:
        if not postgres.database:
            sys.exit("PostgreSQL is needed: run this under .ci/with-services.")
        target = FOLDER / sqlite.run("--version").split()[1].removesuffix(".0")
        target.mkdir()  # A frozen release is never written again.
        facts = fill(sqlite.start())
        with tempfile.TemporaryDirectory() as scratch:
            leave_a_spool(Machine(scratch), sqlite, facts, target / "client")
        facts["secretKey"] = (sqlite.data_dir / "secret-key").read_text().strip()
        facts["frozenAt"] = round(time.time())
        (target / "facts.json").write_text(f"{json.dumps(facts, indent=2)}\n")

        sqlite.run("export", "--everyone", "--to", target / "export.jsonl")
        sqlite.run("backup")
        [backup] = sqlite.data_dir.glob("backups/*.sqlite3")
        postgres.run("restore", backup, PATH=os.environ["PATH"])
        postgres.run("backup", PATH=os.environ["PATH"])
        [dump] = postgres.data_dir.glob("backups/*.dump")
        assert not list(sqlite.data_dir.glob("*-wal")), "Some rows are still in the log."
        for path in (sqlite.data_dir / "rembric.sqlite3", backup, dump):
            (target / f"{path.name}.gz").write_bytes(gzip.compress(path.read_bytes(), mtime=0))

        script = [sys.executable, "-P", FOLDER / "interfaces.py"]
        (target / "interfaces.json").write_bytes(subprocess.check_output(script, env=sqlite.env))
    print(f"Frozen in {target}.")


def fill(server):
    """Returns what a test needs to know of it."""
    for slug in ("shop", "docs", "legacy"):
        server.run("project", "create", slug)
    reach = ("--project", "shop", "--password-stdin")
    server.run("user", "create", "reviewer", "--role", "curator", *reach, input=PASSWORD)
    options = {
        "admin": (),
        "reviewer": ("--user", "reviewer"),
        "reader": ("--read-only", "--project", "shop"),
        "revoked": (),
    }
    tokens = {
        name: server.run("token", "create", f"{name}-laptop", *more)
        for name, more in options.items()
    }
    server.run("token", "revoke", "revoked-laptop")
    agents = {name: Connection(name, {"url": server.url, "token": tokens[name]}) for name in tokens}

    def call(tool, project="shop", person="admin", **arguments):
        return agents[person].call_tool(project, tool, arguments)

    wait_until(lambda: agents["admin"].get(hook_path("shop", "status"))["search"] == "ready")
    ids = save_memories(call)
    for session, (person, *details) in work.SESSIONS.items():
        play(agents[person], session, *details)
    leave_notes(call)
    for person, text in (("admin", "Answer tersely."), ("reviewer", "Explain with a diagram.")):
        event = {"id": "liking", "kind": "remember", "at": now(), "agent": "terminal"}
        reply = agents[person].post(
            hook_path("~", "events"), {"events": [event | {"data": {"text": text}}]}
        )
        ids[f"private to {person}"] = reply["results"][0]["memoryId"]
    call("memory.save", "legacy", type="project", title="Old shop", content="It ran on Magento.")
    server.run("project", "archive", "legacy")

    waiting = (
        "from sessions_app.learning.reflection import reflect_next\nwhile reflect_next(): pass"
    )
    server.python(waiting)
    entry = server.python(GOVERN.format(**ids))
    call("memory.save", "docs", type="project", title="Held", content="Guides are in Markdown.")
    wait_until(lambda: call("memory.doctor")["embeddings"]["backlog"] == 0)
    assert call("memory.diagnose", error="SignatureError: digest mismatch")["matches"], (
        "No fix was learned."
    )
    return {
        "adminToken": server.admin_token,
        "password": PASSWORD,
        "tokens": tokens,
        "memories": ids,
        "archivingEntry": entry,
    }


def save_memories(call):
    ids = {
        name: call("memory.save", type=type, title=title, content=content, **more)["id"]
        for name, (type, title, content, more) in work.MEMORIES.items()
    }
    call("memory.archive", id=ids["archived"])
    call("memory.pin", id=ids["pinned"])
    pair = {"memoryIdA": ids["rival"], "memoryIdB": ids["conflict"]}
    call("memory.compare", relation="conflicts_with", confidence=0.9, **pair)
    call("memory.confirm_batch", ids=[ids["refunds"]], person="reviewer")
    call("memory.confirm_batch", ids=[ids["refuted"]], verdict="refute", reason="It has a sandbox.")
    call("memory.save_prompt", title="Review", content="Review the diff for races.", tags=["qa"])
    return ids


def play(agent, session, host, branch, script):
    """Sends a session as the hooks would, with the block that each prompt is given."""
    envelope, turn = {"session": session, "agent": host, "branch": branch}, {}
    for number, (kind, data) in enumerate(script):
        events = [{"id": f"{session}:{number}", "kind": kind, "data": data}]
        if kind == "prompt":
            turn = {"turn": f"turn-{number}"}
            asked = {"moment": "prompt", "text": data["text"], "budget": 1500, "maxBytes": 9000}
            got = agent.post(hook_path("shop", "recall"), envelope | turn | asked)
            shown = {"moment": "prompt", "block": got["block"], "receipt": got["receipt"], "ms": 9}
            events.append({"id": f"{session}:{number}:recall", "kind": "recall", "data": shown})
        common = envelope | {"at": now()} | ({} if kind.startswith("session") else turn)
        reply = agent.post(hook_path("shop", "events"), {"events": [e | common for e in events]})
        assert {result["status"] for result in reply["results"]} == {"stored"}, reply


def leave_notes(call):
    session = {"sessionId": "webhooks-0001"}
    call("memory.session_summary", summary="## Goal\nMend the replay test.", **session)
    call("memory.session_summary", summary=work.SUMMARY, title="Webhook replay", **session)
    call("memory.checkpoint", text="Next: backfill the raw bytes of old rows.", label="replay")
    call("memory.pin", text="Do not touch the payments schema this week.")
    call("memory.pin", text="This branch only mends replay.", scope="branch", branch="fix/replay")
    answered = call("memory.handoff", content="Review the outbox index.", action="review")["id"]
    call("memory.handoff_answer", person="reviewer", id=answered, verdict="approve", comments="Ok.")
    call("memory.handoff", content="The marmot importer still skips gift cards.", to="codex")
    call("memory.session_end", **session)


def leave_a_spool(machine, server, facts, target):
    """Connects a client, stops the server, and keeps what the hooks could not send."""
    client = {"command": COMMAND, "PYTHONPATH": server.env["PYTHONPATH"]}
    account = {"REMBRIC_SERVER_URL": server.url, "REMBRIC_API_TOKEN": facts["tokens"]["admin"]}
    flags = ("--yes", "--budget", "900", "--no-briefing", "--deny", "private/**")
    machine.run("connect", "claude-code", *flags, **client, **account)
    machine.run("init", "shop", **client)
    server.stop()
    for payload in work.SPOOLED:
        common = {"session_id": work.SPOOLED_SESSION, "prompt_id": "prompt-1"}
        machine.hook("claude-code", payload | common | {"cwd": str(machine.repository)}, **client)
    machine.run("remember", work.SPOOLED_MEMORY, "--project", "shop", **client)
    for path in (machine.client_dir / "config.json", *machine.spooled()):
        text = path.read_text(encoding="utf-8").replace(server.url, URL)
        for home in (str(machine.home), json.dumps(str(machine.home))[1:-1]):
            text = text.replace(home, HOME)
        copy = target / path.relative_to(machine.client_dir)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_text(text, encoding="utf-8")


def now():
    return round(time.time() * 1000)


if __name__ == "__main__":
    freeze(Path(sys.argv[1]).resolve())
