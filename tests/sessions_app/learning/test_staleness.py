"""The client's survey of real checkouts, against the real routes."""

import json
import os
import time
from datetime import timedelta

import pytest

from memories import clock
from memories.judgments.confirmations import confirm_memories
from memories.models import Memory
from rembric_client import git, survey
from rembric_client.capture.denylist import Denylist
from tests.hooks import SESSION, event
from tests.sessions_app.learning.conftest import FIX, play

NOTE = "Invoices are rounded in src/billing.py, half to even."
CODE = "".join(f"RATE_{number} = {number}\n" for number in range(30))


class Desk:
    def __init__(self, hooks, machine, root):
        self.hooks, self.machine, self.root = hooks, machine, root
        self.sent = ""

    @property
    def who(self):
        return {
            "session": SESSION,
            "checkout": self.root.name,
            "branch": git.branch(str(self.root)),
        }

    def git(self, *arguments):
        self.machine.git(*arguments, cwd=self.root)

    def commit(self):
        # Each is later than the one before, and earlier than now.
        self.machine.commits = getattr(self.machine, "commits", 0) + 1
        self.machine.env["GIT_COMMITTER_DATE"] = (
            f"{int(time.time()) - 99 + self.machine.commits} +0000"
        )
        self.git("add", "--all")
        self.git("commit", "--message", "Work")

    def write(self, path, text=CODE):
        (self.root / path).parent.mkdir(exist_ok=True)
        (self.root / path).write_bytes(text.encode())

    def clone(self):
        self.git("clone", "-c", "core.autocrlf=true", self.root, self.root.with_name("second"))
        return Desk(self.hooks, self.machine, self.root.with_name("second"))

    def line(self):
        """Surveys, and returns what stands before the memory in this checkout's block."""
        cited = self.hooks.post("files/cited", self.who).json()["files"]
        root = str(self.root)
        report = survey.Checkout(root, Denylist(root, root, [])).report(cited)
        self.sent += json.dumps(report)
        assert self.hooks.post("files", self.who | report).status_code == 200
        block = self.hooks.block("invoices rounded", pointers=False, **self.who)
        return block.partition("] ")[2].partition("Invoices")[0].strip()


@pytest.fixture
def desk(hooks, machine):
    desk = Desk(hooks, machine, machine.repository)
    desk.write("src/billing.py")
    desk.commit()
    return desk


@pytest.fixture
def memory(desk, hooks):
    saved = hooks.save(NOTE)
    assert desk.line() == ""
    return saved


def in_review():
    return Memory.objects.needing_review().exists()


def test_a_change_is_marked_softly_until_the_memory_is_confirmed(desk, memory, hooks, project):
    desk.write("src/billing.py", f"{CODE}UNSENT = 1\n")
    assert desk.line() == "(src/billing.py changed since)"
    assert not in_review()
    assert "UNSENT" not in desk.sent

    confirm_memories(hooks.actor, project, [memory.id])
    assert desk.line() == ""
    desk.write("src/billing.py")
    assert desk.line() == "(src/billing.py changed since)"


def test_a_file_that_is_gone_makes_the_memory_stale_until_it_is_back(desk, memory, client):
    (desk.root / "src/billing.py").unlink()
    assert desk.line() == "(stale: src/billing.py is gone)"
    client.force_login(desk.hooks.person)
    assert "src/billing.py is gone" in client.get("/dashboard/inbox").text

    desk.git("checkout", "--", ".")
    assert desk.line() == ""
    assert not in_review()


@pytest.mark.parametrize("commits", [True, False])
def test_a_rename_is_followed(commits, desk, memory, hooks):
    (desk.root / "src/billing.py").rename(desk.root / "src/money.py")
    if commits:
        desk.commit()
    assert desk.line() == "(src/billing.py is now src/money.py)"
    assert not in_review()
    assert memory.id in hooks.block("", "file", files=["src/money.py"], seen=[])

    (desk.root / "src/money.py").unlink()
    assert desk.line() == "(stale: src/billing.py is gone)"


def test_a_deletion_on_a_branch_counts_there_alone_until_it_is_merged(desk, memory):
    desk.git("switch", "--create", "tidy")
    (desk.root / "src/billing.py").unlink()
    desk.commit()
    assert "stale" in desk.line()
    assert not in_review()

    desk.git("switch", "main")
    assert desk.line() == ""
    desk.git("merge", "--no-ff", "tidy")
    assert "stale" in desk.line()
    assert in_review()


@pytest.mark.parametrize("session", [SESSION, None])
def test_a_memory_of_a_files_removal_is_not_made_stale_by_it(session, desk, hooks):
    hooks.send(event("prompt", text="Drop the old module"))
    (desk.root / "src/billing.py").unlink()
    hooks.save("Invoices are no longer rounded in src/billing.py.")
    Memory.objects.update(session=session, created_at=clock.now() - timedelta(minutes=5))
    assert desk.line() == ""

    desk.commit()

    # Nobody looked at the files of one that was written without hooks.
    assert ("stale" in desk.line()) == in_review() == (session is None)


def test_a_checkout_that_never_had_the_file_raises_no_alarm(desk, hooks):
    other = desk.clone()
    desk.write("src/rounding.py")
    desk.write("src/billing.py", "NEWER = 1\n")
    hooks.save("Invoices are rounded in src/rounding.py and src/billing.py.")
    assert desk.line() == other.line() == ""
    assert not in_review()


def test_another_machine_is_believed_only_when_it_is_ahead(desk, memory):
    other = desk.clone()
    assert b"\r\n" in (other.root / "src/billing.py").read_bytes()
    assert other.line() == ""

    (other.root / "src/billing.py").unlink()
    assert "stale" in other.line()
    assert not in_review()
    other.commit()
    assert "stale" in other.line()
    assert desk.line() == ""
    assert in_review()


def test_the_end_of_a_path_and_a_bare_name_are_found(desk, hooks):
    hooks.save("Invoices are rounded in billing.py, as Node.js does.")
    assert desk.line() == ""
    (desk.root / "src/billing.py").unlink()
    assert desk.line() == "(stale: billing.py is gone)"


def test_nothing_outside_the_checkout_or_on_the_denylist_is_hashed(desk):
    desk.write(".env")
    desk.write("../outside.py")
    os.symlink(desk.root.parent / "outside.py", desk.root / "link.py")
    paths = [".env", "../outside.py", str(desk.root.parent / "outside.py"), "link.py", ".git/HEAD"]
    cited = [{"id": 1, "path": path, "state": "same"} for path in (*paths, "a\0b", "", "src")]
    root = str(desk.root)
    assert survey.Checkout(root, Denylist(root, root, [])).report(cited)["files"] == []


def test_a_report_reaches_only_its_own_project(desk, memory, hooks):
    [cited] = hooks.post("files/cited", desk.who).json()["files"]
    hooks.slug = "default"
    hooks.post("files", desk.who | {"files": [{"id": cited["id"], "path": "x", "descends": True}]})
    assert not in_review()
    assert hooks.post("files", desk.who | {"files": [{"id": "x"}]}).status_code == 400


def test_an_open_session_gives_the_baseline_of_its_own_lessons(desk, hooks):
    def cited(session):
        return [f["path"] for f in hooks.post("files/cited", desk.who | session).json()["files"]]

    author = play(hooks, FIX)
    play(hooks, FIX)
    assert cited({}) == []
    assert "app/replay.py" in cited({"session": author})
    hooks.send(event("session_end", 60, session=author))
    assert "app/replay.py" in cited({})
