import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rembric_client import git, limits
from rembric_client.capture import events, scrub
from rembric_client.capture.denylist import WITHHELD, Denylist
from rembric_client.capture.events import ToolCall
from rembric_client.hosts.hermes import hook as hermes
from tests.rembric_client.helpers import SECRET, read, shell


@pytest.fixture
def captured(here):
    root = here.repository
    (root / ".gitignore").write_text("local/\n.venv/\n")
    for name in ("local/notes.txt", "local/my é.txt", ".venv/bin/pytest", ".env", "src/app.py"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    (root / "src/prod.env").touch()
    (root / "harmless.txt").symlink_to(".env")

    def capture(call, deny=()):
        denylist = Denylist(str(root), str(root), list(deny))
        event = events.tool(call, denylist, {"agent": "test", "session": "session-1"})
        return event and event["data"]

    return capture


@pytest.mark.parametrize(
    "path",
    [
        ".env",
        "api/.ENV.production",
        "certs/site.pem",
        "deploy/secrets/db.yaml",
        "~/.ssh/config",
        "src/../.env",
        "local/notes.txt",
        "local/my é.txt",
        'local/a"b',
        "harmless.txt",
        "~/.rembric-client/config.json",
    ],
)
def test_a_denied_file_is_dropped_whole(captured, path):
    assert captured(read(path)) is None


@pytest.mark.parametrize(
    "command",
    [
        "cat .env",
        "source ./.env && make",
        "docker run --env-file=.env app",
        "cd . && sed -n 1,20p local/notes.txt",
        "cat 'local/my é.txt' | wc",
        "cat $HOME/.aws/credentials",
        "cd local && cat notes.txt",
        "(cd src; cd '../local'; head notes.txt)",
        "cd src && source prod.env && printenv",
        "cat local/*",
        "tail src/*",
        "rembric recall webhooks",
    ],
)
def test_a_command_that_shows_a_denied_file_or_our_memories_is_dropped(captured, command):
    assert captured(shell(command)) is None


@pytest.mark.parametrize(
    "command",
    [
        ".venv/bin/pytest -x | tail",
        "cat src/app.py",
        "git commit -m 'Check credentials'",
        "cd rembric",
        "cd src && cat *.py",
    ],
)
def test_ordinary_commands_are_kept(captured, command):
    assert captured(shell(command))["input"] == {"command": command}


def test_a_search_loses_its_lines_from_denied_files(captured):
    output = "./.env:MODE=live\n./.env-3-NEXT=1\nlocal/notes.txt:1:MODE\nsrc/app.py:4:MODE = 1"

    assert captured(shell("grep -rn MODE .", output))["output"] == "src/app.py:4:MODE = 1"


def test_a_call_is_judged_from_the_folder_that_it_names(captured):
    search = ToolCall("grep", "read", {"path": "src"})
    search.output = "prod.env:1: MODE=live\napp.py:4: MODE = 1"

    assert captured(search)["output"] == "app.py:4: MODE = 1"
    assert not captured(ToolCall("bash", "shell", {"command": "cat notes.txt", "workdir": "local"}))
    assert not captured(ToolCall("read_multiple_files", "mcp", {"paths": ["src/app.py", ".env"]}))


@pytest.mark.parametrize(
    ("tool", "listing"),
    [
        ("grep", "Found 1 matches\n{}:\n  Line 3: MODE=live"),
        ("grep_search", "---\nFile: {}\nL3: MODE=live\n---"),
        ("search_files", "{}\n  3: MODE=live"),
        ("read_many_files", "--- {} ---\n\nMODE=live"),
        ("git_diff", "diff --git a/{0} b/{0}\n@@ -1 +1 @@\n+MODE=live"),
    ],
)
def test_an_output_that_names_a_denied_file_above_its_lines_is_withheld(captured, tool, listing):
    def output_about(path):
        call = ToolCall(tool, "read", {})
        call.output = listing.format(path)
        return captured(call)["output"]

    assert output_about("src/prod.env") == WITHHELD
    assert "MODE=live" in output_about("src/app.py")


@pytest.mark.parametrize(
    "prompt",
    [
        "Explain it\n--- Content from referenced files ---\nContent from @.env:\nMODE=live",
        "Explain it\n\n--- Attached Context ---\n\n@file:.env\n```\nMODE=live\n```",
        '<file name="/shop/.env">\n</file>\nMODE=live\n</file>\nExplain it',
    ],
)
def test_a_file_that_the_host_attached_is_no_part_of_the_prompt(prompt):
    assert events.message("prompt", prompt, {"agent": "test"})["data"] == {"text": "Explain it"}


def test_a_slow_git_is_not_taken_for_a_missing_one(captured, here, monkeypatch):
    (slow := here.home / "git").write_text("#!/bin/sh\nexec /bin/sleep 60\n")
    slow.chmod(0o755)
    monkeypatch.setenv("PATH", str(here.home))

    assert captured(read("local/notes.txt")) is None
    assert git.fingerprint(str(here.repository), 0.01) is None
    assert git.is_untracked(str(here.repository / ".rembric"), 0.01) is None
    slow.unlink()
    assert captured(read("src/app.py"))


@pytest.mark.parametrize(
    "result",
    [{"matches": [{"path": ".env", "content": "MODE=live"}]}, {"matches_text": ".env\n  1: live"}],
)
def test_hermes_reports_a_search_as_json(captured, result):
    call = hermes.read_call({"name": "search_files", "result": json.dumps(result)})

    assert "live" not in captured(call)["output"]


def test_a_long_search_loses_denied_lines_at_its_end_too(captured):
    output = "src/app.py:4:MODE = 1\n" * 20_000 + ".env:MODE=live"

    assert "live" not in captured(shell("rg MODE", output))["output"]


def test_no_file_is_captured_while_git_cannot_tell_what_it_ignores(captured, here):
    (here.repository / ".git/config").write_text("[broken")

    assert captured(read("src/app.py")) is None


def test_the_users_patterns_add_to_the_list(captured):
    assert captured(read("data/2030/people.csv"), deny=["data/**/*.csv"]) is None
    assert captured(read("data/2030/people.py"), deny=["data/**/*.csv"])


def test_a_patch_names_its_files(captured):
    def patch(path):
        text = f"*** Begin Patch\n*** Update File: {path}\n+x\n*** End Patch"
        return ToolCall("apply_patch", "edit", {"command": text})

    assert captured(patch("src/app.py"))["files"] == ["src/app.py"]
    assert captured(patch(".env")) is None


@pytest.mark.parametrize(
    "name", ["mcp__rembric__memory_save", "rembric_memory_save", "mcp_rembric_memory.save"]
)
def test_our_own_tools_are_never_captured(captured, name):
    assert captured(ToolCall(name, "mcp", {})) is None


def test_our_own_block_is_never_captured():
    text = 'Before <rembric-memory n="1">\n- a\n</rembric-memory> and <rembric-x> after'

    assert scrub.clean(text, 1000) == "Before  and <rembric-x> after"


def test_an_argument_is_judged_with_its_name():
    given = {"password": "hunter2", "login": {"password": "hunter2"}, "max_tokens": 4096}

    cleaned = scrub.clean_input(given)

    assert "hunter2" not in json.dumps(cleaned)
    assert cleaned["max_tokens"] == 4096


@pytest.mark.parametrize("size", [9_000, 60_000])
def test_no_cut_leaves_part_of_a_secret(size):
    for start in (*range(4030, 4100, 9), *range(size - 4100, size - 4030, 9)):
        text = ("word " * size)[:start] + f" {SECRET} " + ("word " * size)[: size - start]
        cleaned = scrub.clean(text, limits.OUTPUT_BYTES)
        assert SECRET[4:12] not in cleaned
        assert SECRET[-8:] not in cleaned


def test_a_private_span_that_opens_in_the_cut_part_hides_the_end():
    text = "start " * 10_000 + "<private>" + "hidden " * 10_000

    assert "hidden" not in scrub.clean(text, limits.OUTPUT_BYTES)


def test_a_long_output_keeps_its_start_and_its_end():
    cleaned = scrub.clean("first\n" + "é ok\n" * 400_000 + "1 failed", limits.OUTPUT_BYTES)

    assert cleaned.startswith("first")
    assert cleaned.endswith("1 failed")
    assert "bytes cut" in cleaned


@given(st.text(st.characters(), max_size=30), st.integers(1, 3000), st.integers(1, 12))
def test_any_input_fits_the_caps(piece, repeats, fields):
    cleaned = scrub.clean_input({f"field{n}": piece * repeats for n in range(fields)})

    sizes = [len(value.encode()) for value in cleaned.values()]
    assert max(sizes) <= limits.FIELD_BYTES
    assert sum(sizes) <= limits.INPUT_BYTES


@pytest.mark.parametrize("key", ["call\0", "call\ud83d", "c" * 300])
def test_any_id_from_a_host_gives_an_id_that_the_server_can_store(key):
    first, again = (events.event("tool", {}, {"agent": "codex"}, key)["id"] for _ in range(2))

    assert first == again
    assert first.isprintable()
    assert len(first) <= 255
