"""Commit messages come in once each, and `init` offers them with the earlier sessions."""

import pytest

from rembric_client.backfill.commits import Commits
from rembric_client.projects import Place
from rembric_client.server import Connection
from tests.rembric_client.helpers import SECRET, end_a_turn
from tests.rembric_client.transcripts import ClaudeCode


def commit(machine, message, *paths, author="Ana <ana@example.com>"):
    machine.write({f"shop/{path}": f"DIFF {message}" for path in paths})
    if paths:
        machine.git("add", "--force", "--", *paths)
    flags = ("--allow-empty", "--allow-empty-message", f"--author={author}")
    machine.git("commit", *flags, "--message", message)


def found(account, slug, query):
    reply = account.call(slug, "memory.search_history", query=query, kind="commit")
    return str(reply).count("'kind': 'commit'")


def read(folder, deny=()):
    commits = Commits(Place(str(folder)), Connection("", {}), "shop", list(deny))
    return list(commits.read()), commits.counts


def test_what_is_read_of_a_commit(here):
    here.git("config", "log.showSignature", "true")
    commit(here, "Bump it", author="dependabot[bot] <1+x@example.com>")
    commit(here, "Release", author="Release <release-bot@example.com>")
    commit(here, "")
    here.git("checkout", "-b", "side", "HEAD~1")
    commit(here, "Side", author="Talbot <talbot@example.com>")
    here.git("checkout", "main")
    here.git("merge", "side", "--no-edit")
    commit(here, f"Cache taxés\n\nIt was slow.\n\nKey {SECRET}", "a b/ü.py", ".env", "acme/x")

    (last, *rest), counts = read(here.repository, ["acme"])

    assert set(last) == {"sha", "author", "at", "subject", "body", "paths"}
    assert (last["author"], last["subject"], last["paths"]) == ("Ana", "Cache taxés", ["a b/ü.py"])
    assert last["body"].startswith("It was slow.\n\nKey [REDACTED")
    assert {each["author"] for each in rest} == {"Talbot", "Test"}
    assert (counts["bots"], counts["empty"], len(rest)) == (2, 1, 2)


def test_a_folder_with_its_own_project_gets_its_own_commits(here):
    commit(here, "Web", "web/a.js")
    commit(here, "Api", "api/a.py")
    here.write({"shop/web/.rembric": "PROJECT_SLUG=web"})
    assert [each["subject"] for each in read(here.repository / "web")[0]] == ["Web"]


@pytest.mark.slow
def test_new_commits_follow_once_each(inside, rembric, account, slug):
    commit(inside, "Round invoices to even", "a.py")
    end_a_turn(inside)
    assert "would send 2 commits" in rembric("backfill", "--commits")
    assert found(account, slug, "invoices") == 0
    assert "Sent 2 new commits" in rembric("backfill", "--commits", "--send")
    assert "2 that the server had" in rembric("backfill", "--commits", "--send")

    inside.git("checkout", "-b", "topic", "HEAD~1")
    commit(inside, "Retry webhooks twice", "b.py")
    end_a_turn(inside)
    inside.git("rebase", "main")
    end_a_turn(inside)
    assert (found(account, slug, "invoices"), found(account, slug, "webhooks")) == (1, 1)

    rembric("backfill", "--commits", "--off")
    commit(inside, "Drop the zeppelin")
    end_a_turn(inside)
    assert found(account, slug, "zeppelin") == 0


@pytest.mark.slow
def test_init_sends_only_what_was_agreed(inside, rembric, account, slug, monkeypatch):
    ClaudeCode(inside).ask()
    commit(inside, "Round invoices to even")
    assert "--seed" in rembric("init", slug, "--yes")
    assert (rembric("activity"), found(account, slug, "invoices")) == ("", 0)

    answers = iter(["n", "y", "y"])
    with monkeypatch.context() as terminal:
        terminal.setattr("rembric_client.setup.terminal.is_interactive", lambda: True)
        terminal.setattr("builtins.input", lambda question: next(answers))
        printed = rembric("init", slug)
    assert all(words in printed for words in ("1 earlier session", "2 commits", "sync --off"))
    assert (rembric("activity"), found(account, slug, "invoices")) == ("", 1)

    assert "Sent 1 session" in rembric("init", slug, "--seed")
