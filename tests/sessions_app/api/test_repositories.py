import pytest

from memories import projects
from memories.models import PendingRepository
from memories.repositories import bindings
from tests.api import Caller, refusal

ROOT = "a1" * 20
ORIGIN = "git@GitHub.com:acme/shop.git"
PATH = "/api/repositories/resolve"


def resolve(caller, fingerprint=ROOT, remotes=(ORIGIN,), **more):
    reply = caller.ok(PATH, {"fingerprint": fingerprint, "remotes": remotes, **more})
    del reply["ok"]
    return reply


def unbound(reason):
    return {"outcome": "unbound", "reason": reason}


def pending():
    return list(PendingRepository.objects.values_list("kind", "project__slug", "remotes"))


@pytest.fixture
def binding(operator, project):
    return bindings.bind_repository(operator, project, ROOT, [ORIGIN])


def test_an_unknown_repository_waits_for_a_decision(plugin, root):
    assert resolve(plugin, None) == unbound("no_fingerprint")
    assert pending() == []
    assert resolve(plugin, rootName="shop") == resolve(root) == unbound("not_bound")
    assert pending() == [("unbound", None, ["github.com/acme/shop"])]
    row = PendingRepository.objects.get()
    assert (row.root_name, row.seen_by.count()) == ("", 2)


def test_a_repository_without_remotes_goes_by_its_folder(plugin):
    resolve(plugin, remotes=[], rootName="shop")
    assert str(PendingRepository.objects.get()) == "shop"


def test_a_bound_repository_teaches_its_new_remotes(plugin, binding):
    fork = "https://me:hunter2@github.com/me/shop"
    assert resolve(plugin, remotes=[]) == {"outcome": "bound", "slug": "app"}
    assert resolve(plugin, remotes=[fork, ORIGIN])["slug"] == "app"
    assert resolve(plugin, remotes=[fork])["slug"] == "app"
    binding.refresh_from_db()
    assert binding.remotes == ["github.com/acme/shop", "github.com/me/shop"]


def test_a_stranger_with_the_same_root_is_not_filed_in_the_project(plugin, binding, operator):
    stranger = ["https://example.org/from-template"]
    assert resolve(plugin, remotes=stranger) == unbound("unknown_remote") | {"knownAs": "app"}
    assert pending() == [("unknown_remote", "app", ["example.org/from-template"])]
    bindings.accept_pending(operator, PendingRepository.objects.get())
    assert resolve(plugin, remotes=stranger)["slug"] == "app"
    assert pending() == []


def test_only_live_bindings_within_reach_count(plugin, root, binding, operator, other_project):
    bindings.bind_repository(operator, other_project, ROOT)
    assert resolve(plugin)["slug"] == "app"
    response = root.post(PATH, {"fingerprint": ROOT, "remotes": []})
    assert refusal(response) == (409, "repository_ambiguous")
    assert response.json()["slugs"] == ["app", "other"]
    projects.archive_project(operator, other_project)
    assert resolve(root)["slug"] == "app"


def test_an_explicit_slug_wins_and_hears_of_a_conflict(root, binding, other_project):
    def explicit(slug, source):
        return resolve(root, explicit={"slug": slug, "source": source})

    agreed = {"outcome": "explicit", "slug": "app", "conflict": None}
    assert explicit("app", "rembric-root") == agreed
    assert resolve(root, None, explicit={"slug": "app", "source": "env"}) == agreed
    assert explicit("other", "env")["conflict"] == {"boundSlugs": ["app"]}
    explicit("other", "rembric-nested")
    explicit("nowhere", "rembric-root")
    assert pending() == []
    explicit("other", "rembric-root")
    assert pending() == [("suggestion", "other", ["github.com/acme/shop"])]


def test_a_foreign_project_is_neither_named_nor_suggested(administrator, binding, other_project):
    outsider = Caller(administrator, "outsider", [other_project])
    assert resolve(outsider, explicit={"slug": "app", "source": "rembric-root"})["conflict"] is None
    assert pending() == []
    assert resolve(outsider) == unbound("out_of_reach")


def test_a_reader_leaves_no_mark(administrator, binding):
    reader = Caller(administrator, "reader", read_only=True)
    resolve(reader, "b2" * 32)
    resolve(reader, remotes=[ORIGIN, "https://example.org/fork"])
    binding.refresh_from_db()
    assert (pending(), binding.remotes) == ([], ["github.com/acme/shop"])


def test_a_token_opens_few_rows_and_they_lapse(plugin, root, settings, advance):
    settings.REPO_PENDING_MAX_PER_TOKEN = 2
    for digit in "123":
        resolve(plugin, digit * 40)
    assert len(pending()) == 2
    advance(10 * 24 * 60)
    resolve(plugin, "1" * 40)
    advance(5 * 24 * 60)
    resolve(plugin, "3" * 40)
    assert {row.fingerprint[0] for row in PendingRepository.objects.all()} == {"1", "3"}


def test_a_discarded_repository_stays_discarded(plugin, operator, advance):
    resolve(plugin)
    bindings.discard_pending(operator, PendingRepository.objects.get())
    advance(30 * 24 * 60)
    resolve(plugin)
    assert not PendingRepository.objects.waiting().exists()
    bindings.restore_pending(operator, PendingRepository.objects.get())
    assert PendingRepository.objects.waiting().exists()


def test_bad_bodies_name_their_field(plugin):
    good = {"fingerprint": ROOT, "remotes": [], "rootName": None, "explicit": None}
    plugin.ok(PATH, good)
    for field, value in [
        ("fingerprint", ROOT.upper()),
        ("fingerprint", ROOT + "\n"),
        ("remotes", ["x"] * 9),
        ("remotes", ["x" * 513]),
        ("remotes", "origin"),
        ("rootName", "src/shop"),
        ("explicit", {"slug": "app", "source": "guess"}),
        ("explicit", {"slug": "app", "source": "env", "more": 1}),
        ("cwd", "/src/shop"),
    ]:
        response = plugin.post(PATH, good | {field: value})
        assert refusal(response) == (400, "invalid_input")
        assert response.json()["message"].startswith(field)
