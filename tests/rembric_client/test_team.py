"""The client's part, with real checkouts and a real server."""

import uuid

import pytest

from rembric_client import config, projects, server, survey
from rembric_client.capture.denylist import Denylist
from rembric_client.errors import Trouble
from rembric_client.survey import Checkout
from tests.rembric_client.helpers import Session

pytestmark = pytest.mark.slow

DELETE = "branch -D feature"
MERGE = "merge --no-ff --no-edit feature"
SQUASH = ["merge --squash feature", "commit -m squashed"]


def commit(machine, name):
    (machine.repository / name).write_text(uuid.uuid4().hex)
    machine.git("add", name)
    machine.git("commit", "-m", name)


def merged(machine):
    root = str(machine.repository)
    return Checkout(root, Denylist(root, root, [])).merged(
        ["feature", "fresh", "main", "--unknown"]
    )


@pytest.mark.usefixtures("here")
@pytest.mark.parametrize(
    ("steps", "was_here", "expected"),
    [
        ([], True, []),
        ([DELETE], True, []),
        ([MERGE], False, ["feature"]),
        ([MERGE, DELETE], False, ["feature"]),
        (["merge feature"], False, ["feature"]),
        (["merge feature", DELETE], True, ["feature"]),
        (["commit --allow-empty -m other", "cherry-pick feature~1 feature"], False, ["feature"]),
        (["commit --allow-empty -m other", "cherry-pick feature~1"], False, []),
        (SQUASH, False, ["feature"]),
        ([*SQUASH, DELETE], True, ["feature"]),
    ],
)
def test_a_merge_is_found_however_it_was_made(machine, steps, was_here, expected):
    machine.git("branch", "fresh")
    machine.git("checkout", "-b", "feature")
    commit(machine, "one.py")
    commit(machine, "two.py")
    assert not (was_here and merged(machine))
    machine.git("checkout", "main")
    for step in steps:
        machine.git(*step.split())
    commit(machine, "one.py")

    assert merged(machine) == expected


def test_a_survey_offers_a_merged_branchs_rule(inside, machine, account, slug):
    id = account.save(slug, "Money is stored in whole cents.")["id"]
    account.server.python(
        "from memories.models import Memory\n"
        f"Memory.objects.filter(id={id!r}).update(branch='feature')"
    )
    machine.git("checkout", "-b", "feature")
    commit(machine, "one.py")
    machine.git("checkout", "main")
    machine.git(*MERGE.split())
    session = Session(machine)
    session.next().prompt("Hello.")

    survey.run(session.host, session.id, str(machine.repository))

    asked = {"projects": [slug]}
    overview = server.for_terminal(config.load()).post("/api/terminal/v1/overview", asked)
    assert overview["rows"][0]["inbox"] == 1


def test_the_terminal_finds_and_forgets_what_follows_a_person(rembric):
    word = f"w{uuid.uuid4().hex[:8]}"
    id = rembric("remember", "--everywhere", f"I like {word}").split()[-1]

    assert id in rembric("search", word)
    assert "  ~  " in rembric("recall", word)
    assert "in your private project" in rembric("forget", id)
    assert id not in rembric("search", word)


def test_sharing_and_who_in_the_terminal(rembric, machine, account):
    session = Session(machine)
    session.next().prompt("Add date filters to the orders.")

    assert "is private" in rembric("share")
    assert "not enough" in rembric("share", "--all", status=1)
    assert "No recent" in rembric("who", "date", "filters")
    proof = {"input": account.server.admin_token}
    assert "wholly" in machine.run("share", "--all", "--password-stdin", **proof)
    machine.settle()
    assert "main  open  Add date filters" in rembric("who", "date", "filters")
    assert "1 session is kept out" in rembric("share", "--keep-out", session.id[:8])
    assert "No recent" in rembric("who", "date", "filters")
    assert "is private" in rembric("share", "--stop")


def test_an_unattended_token_needs_no_slug(inside, machine, account, slug, monkeypatch):
    commit(machine, "one.py")
    folders = shallow, whole, plain = [
        machine.home / name for name in ("shallow", "whole", "plain")
    ]
    machine.git("clone", "--depth=1", machine.repository.as_uri(), shallow)
    machine.git("clone", machine.repository, whole)
    plain.mkdir()

    def resolve(folder):
        stored = config.load()
        return projects.resolve(projects.Place(str(folder)), stored, server.for_terminal(stored))

    for folder in folders:
        with pytest.raises(Trouble, match="has no project"):
            resolve(folder)
    token = account.server.run("token", "create", slug, "--unattended", "--project", slug)
    monkeypatch.setenv("REMBRIC_API_TOKEN", token)
    assert [resolve(folder) for folder in folders] == [slug] * 3
