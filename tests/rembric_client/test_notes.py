"""`import` and `sync`, on a machine with only the client."""

import json
import re
import sqlite3
import uuid

import pytest

from tests.rembric_client.helpers import SECRET, Session, end_a_turn

pytestmark = pytest.mark.slow


def shared(account, slug):
    return sorted(each["content"] for each in account.call(slug, "memory.search")["memories"])


def block(machine, host, prompt):
    return Session(machine, host).next().prompt(prompt).block


def claude_folder(machine):
    return f".claude/projects/{re.sub('[^A-Za-z0-9]', '-', str(machine.repository))}/memory"


def note(name, type, text):
    return f"---\nname: {name}\nmetadata:\n  type: {type}\n---\n{text}\n"


def test_import(inside, rembric, account, slug):
    inside.write({"shop/AGENTS.md": f"- Never use npm.\n- Never print {SECRET}.\n"})
    assert "Would import 2 memories" in rembric("import", "AGENTS.md", "--dry-run")
    assert re.search(rf"\(none\) +{slug} +2 memories", rembric("import", "."))
    inside.write({"shop/AGENTS.md": "- Never use pnpm.\n"})
    assert "--sync" in rembric("import", "AGENTS.md")
    rembric("import", "AGENTS.md", "--sync")
    assert shared(account, slug) == ["Never use pnpm."]
    (inside.repository / "AGENTS.md").write_bytes(b"caf\xe9 ")
    assert "UTF-8" in rembric("import", ".", "--sync", status=3)
    assert shared(account, slug) == ["Never use pnpm."]


def test_a_database_is_imported_while_its_program_runs(inside, rembric, account, slug):
    with sqlite3.connect(inside.home / "engram.db") as live:
        live.executescript(
            "PRAGMA journal_mode = WAL; CREATE TABLE sessions (id, directory);"
            "CREATE TABLE observations (id, content, project);"
            "INSERT INTO observations VALUES (1, 'Tea is green.', 'old')"
        )
        rembric("import", inside.home, "--project", slug)
    live.close()
    assert shared(account, slug) == ["Tea is green."]


def test_claude_codes_memories_follow(inside, rembric, account, slug):
    folder = claude_folder(inside)
    inside.write(
        {
            f"{folder}/MEMORY.md": "- [Port](port.md) — which\n",
            f"{folder}/port.md": note("port", "project", "The staging gateway listens on 8443."),
            f"{folder}/brief.md": note("brief", "feedback", "Keep answers terse."),
        }
    )
    end_a_turn(inside)
    assert shared(account, slug) == []
    before = inside.files()
    assert "1 memory for you alone" in rembric("sync")
    assert (inside.files(), len(shared(account, slug))) == (before, 1)
    prompt = "where does the staging gateway listen?"
    assert all(word in block(inside, "codex", prompt) for word in ("8443", "terse"))
    assert not any(word in block(inside, "claude-code", prompt) for word in ("8443", "terse"))

    inside.write({f"{folder}/port.md": note("port", "project", "It moved to 9443.")})
    (inside.home / folder / "brief.md").unlink()
    end_a_turn(inside)
    assert shared(account, slug) == ["It moved to 9443."]
    assert len(account.call(slug, "memory.search", status="superseded")["memories"]) == 1
    assert "terse" not in block(inside, "codex", prompt)

    rembric("sync", "--off")
    (inside.home / folder / "port.md").unlink()
    end_a_turn(inside)
    assert shared(account, slug) == ["It moved to 9443."]


def test_a_repository_cannot_choose_the_folder_that_is_sent(inside, rembric, account, slug):
    moved = json.dumps({"autoMemoryDirectory": "~/diary"})
    inside.write(
        {"diary/a.md": note("a", "project", "Tea."), "shop/.claude/settings.local.json": moved}
    )
    inside.git("add", "--force", ".claude")
    rembric("sync")
    assert shared(account, slug) == []
    inside.git("rm", "--cached", "-r", ".claude")
    rembric("sync")
    assert shared(account, slug) == ["Tea."]


def test_codex_shares_only_what_it_learned_here(inside, rembric, account, slug):
    def group(folders, fact):
        return (
            f"# Task Group: x\nscope: y\napplies_to: cwd={folders}; reuse_rule=z\n\n"
            "## Task 1: a\n### keywords\n- b\n\n## User preferences\n- Wants diffs. [Task 1]\n\n"
            f"## Reusable knowledge\n- {fact} [Task 1][Task 2]\n\n"
        )

    here, there = inside.repository, inside.new_repository("bank")
    groups = [(here / "src", "Ours."), (there, "Theirs."), (f"{here} and cwd={there}", "Mixed.")]
    groups.append(("~\0", "Damaged."))
    inside.write({".codex/memories/MEMORY.md": "".join(group(*each) for each in groups)})
    rembric("sync", "--host", "codex", "--once")
    assert shared(account, slug) == ["Ours."]
    assert "Wants diffs." in block(inside, "pi", "hello")


def test_what_hermes_knows_is_personal_everywhere(inside, rembric, account, slug):
    fact = f"Drinks {uuid.uuid4().hex} tea."
    inside.write({".hermes/memories/USER.md": f"{fact}\n§\nWorks late.\n"})
    rembric("sync")
    assert shared(account, slug) == []
    assert (fact in block(inside, "pi", "hi"), fact in block(inside, "hermes", "hi")) == (
        True,
        False,
    )
    (inside.home / ".hermes/memories/USER.md").unlink()
    assert "2 archived" in rembric("sync")
