from datetime import UTC, datetime, timedelta

import pytest

from memories import clock
from memories.errors import Unauthenticated
from memories.models import Project
from oauth import bearer
from oauth.models import Token
from rembric import runner
from tests.rembric.server.calls import request


@pytest.fixture
def rembric(default_project, administrator, capsys, monkeypatch):
    """Runs a verb in this process. Returns its output, or its one line of failure."""
    monkeypatch.setattr(runner, "isolate_environment", lambda: None)
    monkeypatch.setattr("rembric.storage.installation.prepare", lambda: None)

    def rembric(verb, *arguments, status=0):
        assert runner.run(verb, list(arguments)) == status
        out, err = capsys.readouterr()
        if status:
            assert (out, err.count("\n")) == ("", 1)
        return err if status else out

    return rembric


@pytest.fixture
def actor_of(rf):
    return lambda secret: bearer.authenticate(rf.get("/", HTTP_AUTHORIZATION=f"Bearer {secret}"))


def test_token_create_prints_only_a_secret_that_works_at_once(server):
    done = server.attempt("token", "create", "from-the-shell")

    [secret] = done.stdout.splitlines()
    assert done.stderr == ""
    assert request(server, "/healthz", token=secret).status == 200


def test_projects_are_created_listed_and_archived(rembric):
    rembric("project", "create", "shop", "--name", "Web shop")
    assert "shop Web shop 0 open" in " ".join(rembric("project", "list").split())

    rembric("project", "archive", "shop")
    assert "shop Web shop 0 archived" in " ".join(rembric("project", "list").split())

    rembric("project", "unarchive", "shop")
    assert not Project.objects.get(slug="shop").is_archived


def test_a_token_gets_the_reach_that_its_flags_name(rembric, actor_of, project, other_project):
    flags = ["--project", "app", "--project", "other", "--read-only"]
    narrow = actor_of(rembric("token", "create", "narrow", *flags))
    wide = actor_of(rembric("token", "create", "wide"))

    assert (narrow.project_ids, narrow.writes) == ({project.id, other_project.id}, False)
    assert (wide.project_ids, wide.writes) == (None, True)


def test_a_token_is_listed_without_its_secret_then_rotated_and_revoked(rembric, actor_of, project):
    first = rembric("token", "create", "laptop", "--project", "app").strip()
    listing = rembric("token", "list")
    assert "laptop admin app write active" in " ".join(listing.split())
    assert first not in listing

    second = rembric("token", "rotate", "laptop")
    assert actor_of(second).name == "laptop"
    rembric("token", "revoke", "laptop")

    for secret in (first, second):
        with pytest.raises(Unauthenticated):
            actor_of(secret)
    assert "revoked" in rembric("token", "list")


@pytest.mark.parametrize(
    ("when", "expected"),
    [
        ("12h", lambda: clock.now() + timedelta(hours=12)),
        ("90d", lambda: clock.now() + timedelta(days=90)),
        ("2099-01-31", lambda: datetime(2099, 1, 31, tzinfo=UTC)),
        ("2099-01-31T12:00+02:00", lambda: datetime(2099, 1, 31, 10, tzinfo=UTC)),
    ],
)
def test_expiry_is_a_span_or_a_date(rembric, when, expected):
    earliest = expected()
    rembric("token", "create", "brief", "--expires", when)

    assert earliest <= Token.objects.get().expires_at <= expected()


@pytest.mark.parametrize(
    ("command", "status", "says"),
    [
        ("project create Shop!", 1, "not a valid slug"),
        ("project create default", 1, "is taken"),
        ("project archive default", 1, "default"),
        ("project archive nowhere", 1, "no project 'nowhere'"),
        ("project", 2, "rembric project --help"),
        ("token create t --project nowhere", 1, "no project 'nowhere'"),
        ("token create t --expires soon", 1, "Write 12h"),
        ("token create t --expires 9999999999d", 1, "Write 12h"),
        ("token create t --expires 2001-01-01", 1, "expir"),
        ("token create t --user nobody", 1, "nobody"),
        ("token revoke nothing", 1, "rembric token list"),
        ("token create", 2, "rembric token --help"),
        ("serve --port 0", 2, "from 1 to 65535"),
    ],
)
def test_a_mistake_is_one_line_and_changes_nothing(rembric, command, status, says):
    assert says in rembric(*command.split(), status=status)
    assert (Project.objects.count(), Token.objects.count()) == (1, 0)
