import pytest
from hypothesis import given
from hypothesis import strategies as st

from memories import journal
from memories.access import Role
from memories.errors import Conflict, Forbidden
from memories.models import JournalEntry, PendingRepository, RepositoryBinding
from memories.repositories import bindings
from memories.repositories.identity import reduce_remote
from memories.repositories.resolution import resolve_repository
from oauth import people
from tests.api import Caller

ROOT = "a1" * 20
ORIGIN = "github.com/acme/shop"


@pytest.mark.parametrize(
    "remote",
    [
        "https://github.com/acme/shop",
        "HTTPS://GitHub.com:443/Acme/Shop.git/?token=abc#main",
        "https://me:p@ss/word@github.com/acme/shop.git",
        "ssh://git@github.com:22/acme/shop.git",
        "git+ssh://git@github.com/acme/shop",
        "git@github.com:acme/shop.git",
        " github.com:/acme/shop\r\n",
        ORIGIN,
    ],
)
def test_every_spelling_of_a_remote_reduces_alike(remote):
    assert reduce_remote(remote) == ORIGIN


@pytest.mark.parametrize(
    "remote", ["", "/srv/shop.git", "../shop", "file:///srv/shop", "C:\\src\\shop", "C:/src/shop"]
)
def test_a_local_remote_says_nothing(remote):
    assert reduce_remote(remote) is None


@given(
    st.sampled_from(["https://me:", "https://", "ssh://me:"]),
    st.text("abc:/@?#.%", max_size=12),
    st.sampled_from(["example.org", "[::1]:22", "10.0.0.1:8443"]),
)
def test_no_password_survives_and_reducing_twice_changes_nothing(start, password, host):
    reduced = reduce_remote(f"{start}SECRET{password}@{host}/acme/shop.git")
    assert reduced.endswith("/acme/shop")
    assert "secret" not in reduced
    assert reduce_remote(reduced) == reduced


def bound():
    return list(RepositoryBinding.objects.values_list("project__slug", "remotes"))


def test_binding_moving_and_removing_can_each_be_undone(operator, project, other_project):
    bindings.bind_repository(operator, project, ROOT, [ORIGIN])
    bindings.bind_repository(operator, project, ROOT, [ORIGIN])
    first = JournalEntry.objects.get(action="repository_bind")

    moved = bindings.bind_repository(operator, other_project, ROOT, move=True)
    assert bound() == [("other", [ORIGIN])]
    journal.undo(operator, bindings.unbind_repository(operator, moved))
    assert bound() == [("other", [ORIGIN])]
    with pytest.raises(Conflict):
        journal.undo(operator, first)

    journal.undo(
        operator, JournalEntry.objects.get(action="repository_bind", project=other_project)
    )
    journal.undo(operator, JournalEntry.objects.get(action="repository_unbind", project=project))
    assert bound() == [("app", [ORIGIN])]


def test_an_agent_binds_with_the_remotes_that_it_reported(administrator, project):
    agent = Caller(administrator, "agent").actor
    resolve_repository(agent, ROOT, [ORIGIN])
    bindings.bind_repository(agent, project, ROOT)
    assert bound() == [("app", [ORIGIN])]
    assert not PendingRepository.objects.exists()

    resolve_repository(Caller(administrator, "stranger").actor, ROOT, ["example.org/x"])
    bindings.bind_repository(agent, project, ROOT)
    assert bound() == [("app", [ORIGIN])]
    assert PendingRepository.objects.exists()


def test_a_project_token_cannot_bind(administrator, project):
    with pytest.raises(Forbidden) as refused:
        bindings.bind_repository(Caller(administrator, "agent", [project]).actor, project, ROOT)
    assert refused.value.code == "admin_token_required"


def test_a_curator_decides_only_on_what_their_own_tokens_saw(operator, administrator, project):
    person = people.create_person(operator, "curator", role=Role.CURATOR, projects=[project])
    curator = person.as_actor()
    resolve_repository(Caller(administrator, "theirs").actor, ROOT, [ORIGIN])
    row = PendingRepository.objects.get()
    assert not bindings.visible_pending(curator).exists()
    with pytest.raises(Forbidden):
        bindings.discard_pending(curator, row)
    with pytest.raises(Forbidden):
        bindings.accept_pending(curator, row, project)

    resolve_repository(Caller(person, "mine").actor, ROOT, [ORIGIN])
    bindings.accept_pending(curator, row, project)
    assert bound() == [("app", [ORIGIN])]


def test_a_binding_out_of_reach_is_named_and_never_doubled(operator, project, other_project):
    bindings.bind_repository(operator, project, ROOT, [ORIGIN])
    person = people.create_person(operator, "curator", role=Role.CURATOR, projects=[other_project])
    agent = Caller(person, "laptop").actor
    assert resolve_repository(agent, ROOT, [ORIGIN]) == {
        "outcome": "unbound",
        "reason": "out_of_reach",
    }
    assert not PendingRepository.objects.exists()
    for remotes in ([], [ORIGIN]):
        with pytest.raises(Conflict, match="beyond your reach"):
            bindings.bind_repository(person.as_actor(), other_project, ROOT, remotes, move=True)
    assert bound() == [("app", [ORIGIN])]

    fork = "github.com/other/shop"
    bindings.bind_repository(person.as_actor(), other_project, ROOT, [fork])
    assert resolve_repository(agent, ROOT, [fork, ORIGIN])["slug"] == "other"
    assert resolve_repository(operator, ROOT, [ORIGIN])["slug"] == "app"
    assert resolve_repository(operator, ROOT, [fork])["slug"] == "other"
