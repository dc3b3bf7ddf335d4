"""A program written against a release keeps working."""

import pytest

from tests.releases.interfaces import describe, losses, python_names_in


def test_the_interfaces_only_grew(release):
    old = release.read("interfaces.json")

    assert list(losses(old, describe(python_names_in(old)))) == []


TEXT = {"types": ["string"]}
OLD = {
    "tool save": {},
    "tool save > takes": {},
    "tool save > takes > title": TEXT | {"maxLength": 100},
    "tool save > takes > type": {"choices": ["user", "project"], "required": True},
    "tool save > returns": {},
    "tool save > returns > id": TEXT | {"required": True},
    "python undo": {},
    "python undo > entry": {"position": 1},
}


@pytest.mark.parametrize(
    ("name", "facts", "loss"),
    [
        ("tool save > takes > title", None, "is gone"),
        ("tool save > takes > title", TEXT | {"maxLength": 99}, "has a lower maxLength"),
        ("tool save > takes > title", TEXT | {"minLength": 1}, "has a higher minLength"),
        ("tool save > takes > title", TEXT | {"required": True}, "is now required"),
        ("tool save > takes > title", {"types": ["array"]}, "now takes only ['array']"),
        ("tool save > takes > type", {"choices": ["user"]}, "now takes only ['user']"),
        ("tool save > takes > tags", {"required": True}, "is new and required"),
        ("tool save > returns > id", TEXT, "may now be absent"),
        ("tool save > returns > id", {"required": True}, "may now be anything"),
        ("python undo > entry", {"position": 2}, "has changed its position"),
        ("tool save > takes > title", {"types": ["string", "null"], "maxLength": 200}, None),
        ("tool save > takes > type", {"choices": ["user", "project", "fact"]}, None),
        ("tool save > takes > tags", {}, None),
        ("tool save > returns > score", {"required": True}, None),
    ],
)
def test_a_break_is_told_from_growth(name, facts, loss):
    new = {key: value for key, value in (OLD | {name: facts}).items() if value is not None}

    assert list(losses(OLD, new)) == ([f"{name} {loss}"] if loss else [])
