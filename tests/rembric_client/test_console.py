"""Daily work in a terminal, on a machine that has only the client."""

import io
import json
import os
import pty
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from rembric_client import cli, processes
from rembric_client.console import listings
from tests.rembric_client.helpers import LESSON, QUESTION, SECRET, Session
from tests.server import CHECKOUT, COMMAND, wait_until


@pytest.fixture
def rembric(inside, capsys, monkeypatch):
    def run(*arguments, status=0, input=""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(input.encode())))
        try:
            ended = cli.main(list(arguments))
        except SystemExit as exit:
            ended = exit.code
        printed = capsys.readouterr()
        assert ended == status, printed
        if "--json" in arguments:
            return [json.loads(line) for line in printed.out.splitlines()]
        return "".join(printed)

    return run


def editor(code):
    """A command that rewrites the file. `code` makes its bytes from `text`."""
    script = f"import sys; text = open(sys.argv[1]).read(); open(sys.argv[1], 'wb').write({code})"
    return shlex.join([sys.executable, "-I", "-S", "-c", script])


def refuted(account, slug, text):
    id = account.save(slug, text)["id"]
    account.call(slug, "memory.confirm_batch", ids=[id], verdict="refute", reason="It moved.")
    return id


def test_listings_have_dates_and_authors_and_every_project_named(
    rembric, account, slug, monkeypatch
):
    other = account.new_project()
    id = account.save(slug, f"{LESSON}\n\x1b[2J")["id"]
    account.save(other, "Webhooks are retried twice.")
    for printed in (rembric("list"), rembric("search", "webhook"), rembric("recall", "webhook")):
        assert printed.startswith(f"{id}  {time.strftime('%Y-%m-%d')}  admin  project  Webhook")
        assert "\x1b" not in printed
        assert "retried" not in printed

    monkeypatch.setattr(listings, "_PAGE", 1)
    both = ["--project", slug, "--project", other]
    assert [row["project"] for row in rembric("list", *both, "--json")] == [other, slug]
    assert "There are more" in rembric("list", *both, "--limit", "1")
    for verb in ("remember", "recall", "forget", "history", "pin", "import", "mcp"):
        assert "takes one --project" in rembric(verb, *both, "text", status=2)


def test_the_start_of_an_id_is_enough(rembric, inside, account, slug):
    id = account.save(slug, LESSON)["id"]
    session = Session(inside)
    session.next().prompt(QUESTION)
    session.next().reply("The parser reorders the keys.")
    assert [row["id"] for row in rembric("sessions", "--json")] == [session.id]
    [entry] = rembric("history", "--json")

    assert LESSON in rembric("show", id[:-2].lower())
    assert session.id in rembric("show", session.id[:8])
    assert QUESTION in rembric("activity", "--session", session.id[:8])
    assert "reorders" in rembric("show", entry["id"][:-2])
    assert "reorders" in rembric("history", "--show", entry["id"][:-2])
    rembric("pin", "--memory", id[:-2])
    assert [(pin["id"], pin["author"]) for pin in rembric("pin", "--json")] == [(id, "admin")]
    assert id in rembric("forget", id[:-2])
    assert "[archived]" in rembric("list", "--status", "archived")


@pytest.mark.parametrize(
    ("encoding", "end"), [("utf-8", "\r"), ("utf-8-sig", "\n"), ("utf-16", "\r\n")]
)
def test_an_edit_saves_a_successor(rembric, account, slug, monkeypatch, encoding, end):
    id = account.save(slug, "Deploy on Fridays.\n\n  Tags: stay.")["id"]
    changed = (
        f"text.replace('\\nTags:', '\\nTags: ops').replace('Fri', 'Mön').replace('\\n', {end!r})"
    )
    monkeypatch.setenv("EDITOR", editor(f"({changed} + '{SECRET}').encode('{encoding}')"))
    rembric("edit", id[:-2])
    [new] = rembric("list", "--json")
    assert new["content"] == "Deploy on Möndays.\n\n  Tags: stay.\n[REDACTED:github_token]"
    assert (new["tags"], new["title"][:17]) == (["ops"], "Deploy on Möndays")
    assert rembric("show", id, "--json")[0]["replacedBy"] == [new["id"]]
    assert new["id"] in rembric("edit", id, status=1)


def test_an_edit_that_is_not_saved_is_not_lost(rembric, inside, account, slug, monkeypatch):
    id = account.save(slug, LESSON)["id"]
    for command, status, words in [
        ("true", 0, "Nothing was changed"),
        ("false", 1, "ended with status 1"),
        (editor("b''"), 1, "is empty"),
    ]:
        monkeypatch.setenv("EDITOR", command)
        assert words in rembric("edit", id, status=status)
    assert not list(inside.client_dir.glob("edits/*"))

    monkeypatch.setenv("EDITOR", editor("text.replace('project', 'odd').encode() + b'Mine.'"))
    refusal = rembric("edit", id, status=1)
    assert "type: choose one of" in refusal
    assert "Mine." in Path(refusal.partition("Your text is in ")[2].rstrip(".\n")).read_text()
    assert [row["id"] for row in rembric("list", "--json")] == [id]


@pytest.mark.slow
def test_a_held_write_is_not_called_done(rembric, account, slug, server, monkeypatch):
    id = account.save(slug, LESSON)["id"]
    server.python(
        "from memories.models import Project\n"
        f"Project.objects.filter(slug={slug!r}).update(requires_approval=True)"
    )
    monkeypatch.setenv("EDITOR", editor("text.encode() + b'More.'"))
    for words in (["edit", id], ["forget", id], ["pin", "A line"]):
        assert rembric(*words).startswith("It waits for a curator")


def test_the_inbox_needs_a_person(rembric, account, slug, server):
    id = refuted(account, slug, LESSON)
    assert rembric("status", "--json")[0]["projects"][0]["inbox"] == 1
    assert "an agent's token is not enough" in rembric("inbox", "archive", id, status=1)
    proof = {"input": f"{server.admin_token}\r\n"}
    assert id in rembric("inbox", "--project", slug, "--password-stdin", **proof)
    [made] = rembric("inbox", "archive", "--json", id[:-2], "--password-stdin", **proof)
    assert rembric("list", "--json") == []
    rembric("inbox", "undo", made["entry"], "--password-stdin", **proof)
    assert "[needs review]" in rembric("list")


@pytest.mark.slow
def test_a_person_goes_through_the_inbox_at_a_terminal(connected, account, slug, server):
    ids = [refuted(account, slug, text) for text in (LESSON, "Invoices round half to even.")]
    ours, theirs = pty.openpty()
    process = subprocess.Popen(
        processes.client_command("inbox", "--project", slug),
        env=connected.env,
        start_new_session=True,
        **dict.fromkeys(("stdin", "stdout", "stderr"), theirs),
    )
    os.close(theirs)
    keys = [("q quit: ", key) for key in ("what", "x", "u", "y", "archive")]
    shown = ""
    with process, open(ours, "r+b", buffering=0) as screen:
        for question, answer in [
            (f"token of {connected.env['REMBRIC_SERVER_URL']}: ", server.admin_token),
            *keys,
        ]:
            shown += screen.read(1).decode()
            while not shown.endswith(question):
                shown += screen.read(1).decode()
            screen.write(f"{answer}\n".encode())
        assert process.wait(60) == 0
    assert server.admin_token not in shown
    left = [json.loads(line) for line in connected.run("list", "--json").splitlines()]
    assert [(row["id"], row["needsReview"]) for row in left] == [(ids[0], False)]
    assert not connected.files_holding(server.admin_token)


def test_an_export_imports_again(rembric, inside, account, slug, server):
    account.save(slug, f"{LESSON} Café.")
    asked = ["export", "--project", slug, "--to"]
    assert "not enough" in rembric(*asked, "out.jsonl", status=1)
    assert "no folder" in rembric(*asked, "missing/out.md", status=1)
    rembric(*asked, "out.jsonl", "--password-stdin", input=server.admin_token)
    assert "Café." in (inside.repository / "out.jsonl").read_text("utf-8")
    rembric(*asked, "out.csv")
    assert (inside.repository / "out.csv").stat().st_mode & 0o077 == 0
    other = account.new_project()
    rembric("import", "out.csv", "--project", other, "--yes")
    assert rembric("list", "--project", other, "--json")[0]["content"] == f"{LESSON} Café."


def test_status_tells_what_it_can_without_a_server(rembric, monkeypatch, gateway):
    assert "memories 0, sessions 0, inbox 0" in rembric("status")
    monkeypatch.setenv("REMBRIC_API_TOKEN", "rmb_" + "a" * 43)
    printed = rembric("status", status=1)
    assert "refused the token" in printed
    assert "all sent" in printed


@pytest.mark.parametrize(
    ("typed", "meant"), [("serach", "search"), ("distill", "distil"), ("ls", "list")]
)
def test_a_mistyped_verb_suggests_the_right_one(typed, meant, capsys):
    assert cli.main([typed]) == 2
    assert f"Did you mean `rembric {meant}`?" in capsys.readouterr().err


def test_completion_knows_verbs_flags_and_their_values(rembric, slug, monkeypatch):
    for name in ("COLUMNS", "NO_COLOR", "PYTHON_COLORS"):
        monkeypatch.setenv(name, "1")
    for line, found in {
        "se": ["search", "sessions", "service"],
        "list --t": ["--type", "--tag"],
        "list --status a": ["active", "archived"],
        "inbox un": ["unrelated", "undo"],
        "connect --no-auto": ["--no-auto-projects"],
        "connect --yes cl": ["claude-code"],
        "connect --distil p": ["pi"],
        f"show --project {slug[:-1]}": [slug],
        "export --to ": [],
        "nonsense -": [],
    }.items():
        assert rembric("complete", *line.split(" ")).split() == found, line


@pytest.mark.full
@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_each_shell_completes(machine, shell):
    """Tab is pressed in the real shell, and the line that it made is then run."""
    if not (program := shutil.which(shell)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{shell} is missing.")
    noting = 'case "$1" in complet*) ;; *) echo "$@" >>"$HOME/ran"; exit;; esac'
    machine.write({"bin/rembric": f'#!/bin/sh\n{noting}\nexec {shlex.join(COMMAND)} "$@"\n'})
    machine.write({"shop/notes.md": ""})
    (machine.home / "bin/rembric").chmod(0o755)
    flags, setup = {
        "bash": ("--norc", 'eval "$(rembric completion bash)"'),
        "zsh": ("-f", 'autoload -U compinit; compinit -u; eval "$(rembric completion zsh)"'),
        "fish": ("--no-config", "rembric completion fish | source"),
    }[shell]
    ours, theirs = pty.openpty()
    env = machine.env | {"PATH": f"{machine.home}/bin:{os.defpath}", "TERM": "xterm"}
    with open(ours, "r+b", buffering=0) as screen:
        process = subprocess.Popen(
            ["setsid", "--ctty", program, flags, "-i"],
            env=env | {"PYTHONPATH": str(CHECKOUT), "LANG": "C.UTF-8"},
            cwd=machine.repository,
            **dict.fromkeys(("stdin", "stdout", "stderr"), theirs),
        )
        os.close(theirs)
        os.set_blocking(ours, False)
        ran = machine.home / "ran"
        lines = [f"{setup}; rembric ready", "rembric tok\tcre\t--read\t", "rembric import no\t"]
        try:
            for number, line in enumerate(lines):
                screen.write(f"{line}\r".encode())
                wait_until(
                    lambda n=number: (
                        not screen.read(65536)
                        and ran.exists()
                        and len(ran.read_text().splitlines()) > n
                    )
                )
        finally:
            process.kill()
            process.wait()
    assert ran.read_text().splitlines() == ["ready", "token create --read-only", "import notes.md"]
