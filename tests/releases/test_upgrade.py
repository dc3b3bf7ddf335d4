"""What users stored with a release opens whole in this one."""

import json
import os
import re
from contextlib import closing
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, build_opener

import pytest

from rembric_client.server import Connection, hook_path
from tests.machine import Machine
from tests.releases import killed, work
from tests.releases.frozen import FOLDER, missing_from
from tests.rembric.server.calls import query, request
from tests.server import CHECKOUT, PATIENCE, Server, wait_until


class Upgraded:
    """A frozen install under today's server. On PostgreSQL its database comes from a dump."""

    def __init__(self, release, source, **settings):
        self.release, self.facts, self.ids = release, release.facts, release.facts["memories"]
        self.server = Server(
            fresh=True,
            PATH=os.environ["PATH"],
            PYTHONPATH=os.pathsep.join(map(str, (FOLDER / "clock", CHECKOUT))),
            REMBRIC_TEST_SECONDS_BEHIND=release.seconds_behind(),
            **settings,
        )
        self.source = source

    def start(self):
        server = self.server
        self.release.lay_out_secrets(server.data_dir)
        if self.source == "backup":
            server.run("restore", self.release.unpack("rembric-*.sqlite3", server.home))
        elif server.database:
            server.run("restore", self.release.unpack("rembric-*.dump", server.home))
        else:
            self.release.unpack("rembric.sqlite3", server.data_dir)
        self.export = server.run("export", "--everyone")
        server.start()
        return self

    def close(self):
        self.server.close()

    def agent(self, person="admin"):
        return Connection(person, {"url": self.server.url, "token": self.facts["tokens"][person]})

    def call(self, tool, person="admin", project="shop", **arguments):
        return self.agent(person).call_tool(project, tool, arguments)

    def find(self, query, **options):
        return [row["id"] for row in self.call("memory.search", query=query, **options)["memories"]]

    def sign_in(self, **credentials):
        """Returns a function that posts a form as that person, and gives the page it ends on."""
        browser = build_opener(HTTPCookieProcessor())

        def post(path, form_at="/dashboard/password", **fields):
            with browser.open(self.server.url + form_at, timeout=PATIENCE) as page:
                token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', page.read().decode())
            body = urlencode({"csrfmiddlewaretoken": token[1], **fields}).encode()
            with browser.open(self.server.url + path, body, PATIENCE) as page:
                return page.url.removeprefix(self.server.url)

        assert post("/dashboard/login", "/dashboard/login", **credentials) == "/dashboard/"
        return post


@pytest.fixture(scope="module", params=["database", pytest.param("backup", marks=pytest.mark.slow)])
def upgraded(request, release):
    with closing(Upgraded(release, request.param)) as install:
        yield install.start()


def test_every_record_is_still_there(upgraded):
    assert missing_from(upgraded.export, upgraded.release.export()) == []


def test_people_sign_in_and_tokens_keep_their_rights(upgraded):
    upgraded.sign_in(token=upgraded.facts["adminToken"])
    upgraded.sign_in(username="reviewer", password=upgraded.facts["password"])

    def status(token, project="shop"):
        secret = upgraded.facts["tokens"][token]
        return request(upgraded.server, hook_path(project, "status"), token=secret)

    assert json.loads(status("reviewer").text)["canWrite"] is True
    assert json.loads(status("reader").text)["canWrite"] is False
    assert status("reviewer", "docs").status in (403, 404)
    assert status("revoked").status == 401


@pytest.mark.parametrize(
    ("query", "name"),
    [
        ("refund timeouts", "refunds"),
        ("SHOP-412", "refunds"),
        ("zeppelin inventory", "long"),
        ("quokka audit", "long"),
        ("Größentabelle", "accents"),
        ("東京", "accents"),
        ("deploys", "successor"),
    ],
)
def test_keywords_find_old_memories(upgraded, query, name):
    assert upgraded.find(query)[:1] == [upgraded.ids[name]]


def test_old_entities_and_fixes_are_found(upgraded):
    assert upgraded.find(None, entity="billing/ledger.py") == [upgraded.ids["refunds"]]
    found = upgraded.call("memory.diagnose", error="E   SignatureError: digest mismatch")
    assert "raw bytes" in json.dumps(found["matches"])


def test_an_old_fix_that_nobody_confirmed_goes_to_review(upgraded):
    asked = {"moment": "failure", "text": "E   SignatureError: digest mismatch"}

    wait_until(lambda: not upgraded.agent().post(hook_path("shop", "recall"), asked)["block"])

    [fix] = upgraded.call("memory.diagnose", error=asked["text"])["matches"]
    assert not fix["known"]


def test_an_old_memory_is_known_as_a_duplicate(upgraded):
    type, title, content, more = work.MEMORIES["refunds"]

    saved = upgraded.call("memory.save", type=type, title=title, content=content, **more)

    assert (saved["id"], saved["duplicate"]) == (upgraded.ids["refunds"], True)


def test_an_old_entry_is_undone(upgraded):
    assert upgraded.ids["archived"] not in upgraded.find("purge carousel cache")

    post = upgraded.sign_in(token=upgraded.facts["adminToken"])
    post("/dashboard/do/undo", id=upgraded.facts["archivingEntry"])

    assert upgraded.ids["archived"] in upgraded.find("purge carousel cache")


def test_an_erased_text_is_still_refused(upgraded):
    text = f"## Key Learnings\n- {work.ERASED}\n- The loading dock closes at dusk on weekdays."

    saved = upgraded.call("memory.capture_passive", text=text)

    [kept] = upgraded.call("memory.get_batch", ids=saved["ids"])["memories"]
    assert "loading dock" in kept["content"]
    assert "walrus" not in upgraded.export


def test_nobody_sees_more_and_nothing_is_kept_longer(upgraded):
    mine, theirs = (upgraded.ids[f"private to {person}"] for person in ("reviewer", "admin"))
    reviewer = upgraded.agent("reviewer")
    private = reviewer.get(hook_path("~", "status"))["project"]

    read = upgraded.call("memory.get_batch", "reviewer", private, ids=[mine, theirs])
    events = reviewer.get(hook_path("shop", "activity"))["events"]

    assert [memory["id"] for memory in read["memories"]] == [mine]
    assert {event["session"] for event in events} == {"invoices-0003"}
    assert upgraded.agent().get(hook_path("docs", "status"))["policy"]["retentionDays"] == 7


def test_an_old_client_s_spool_is_sent_and_its_settings_hold(upgraded, tmp_path):
    machine = Machine(tmp_path)
    upgraded.release.lay_out_client(machine, upgraded.server.url)
    spooled = [json.loads(path.read_text())["event"] for path in machine.spooled()]

    stored = machine.activity("--project", "shop", "--session", work.SPOOLED_SESSION)

    assert [(e["id"], e["kind"]) for e in stored] == [(e["id"], e["kind"]) for e in spooled[:-1]]
    assert work.SPOOLED_MEMORY in machine.run("recall", "narwhal", "--project", "shop")
    assert "budget=900, briefing=False" in machine.run("connect", "claude-code", "--yes")


@pytest.mark.slow
def test_a_killed_upgrade_leaves_the_old_database_and_no_draft(release):
    with closing(Upgraded(release, "database", REMBRIC_DATABASE_URL="").server) as server:
        release.unpack("rembric.sqlite3", server.data_dir)
        before = query(server, "SELECT * FROM sqlite_master")

        killed.start(server, killed.IN_BACKUP)
        killed.start(server, killed.RECORDING_MIGRATION, 4)

        assert query(server, "SELECT * FROM sqlite_master") == before
        assert [path.suffix for path in (server.data_dir / "backups").iterdir()] == [".sqlite3"]
        assert "shop" in server.run("project", "list")


@pytest.mark.slow
def test_old_memories_are_found_by_meaning(release, downloaded_model):
    with closing(Upgraded(release, "database", REMBRIC_EMBEDDING_MODEL=downloaded_model)) as old:
        old.start()

        wait_until(lambda: old.ids["refunds"] in old.find("giving customers their money back"))


def test_old_turns_become_history_that_is_kept_no_longer(upgraded):
    def exchanges(person):
        return upgraded.call("memory.search_history", person, kind="exchange", limit=50)["results"]

    wait_until(lambda: exchanges("admin") and exchanges("reviewer"))

    assert {each["by"] for each in exchanges("reviewer")} == {"reviewer"}
    assert upgraded.agent().get(hook_path("docs", "status"))["policy"]["historyDays"] == 7
