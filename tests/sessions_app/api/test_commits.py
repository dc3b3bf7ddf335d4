import pytest

from tests.hooks import Hooks

COMMIT = {"sha": "a" * 40, "author": "Ana", "at": 1_700_000_000_000, "subject": "Cache\0 taxes"}


def test_a_commit_is_stored_once_whoever_sends_it(project):
    first = Hooks(project).post("commits", {"commits": [COMMIT, COMMIT | {"subject": " "}]}).json()
    again = Hooks(project, "ben").post("commits", {"commits": [COMMIT | {"sha": "b" * 64}]}).json()
    assert (first["stored"], first["dropped"], again["duplicates"]) == (1, 1, 1)
    assert project.commits.get().authored_at.year == 2023


@pytest.mark.parametrize("change", [{"sha": "HEAD"}, {"at": -1}, {"paths": "a"}, {"subject": None}])
def test_a_malformed_commit_is_named(project, change):
    response = Hooks(project).post("commits", {"commits": [COMMIT | change]})
    assert (response.status_code, next(iter(change)) in response.json()["message"]) == (400, True)


def test_it_takes_the_right_to_write(project):
    assert Hooks(project, read_only=True).post("commits", {"commits": []}).status_code == 403
