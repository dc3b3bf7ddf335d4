"""A token imports what it could save, and where it could save it."""

import json

import pytest

from memories.models import Memory, Project
from rembric.models import Import
from tests.hooks import Hooks


def post(hooks, body, query="name=a.csv"):
    path = f"/api/app/hooks/v1/import?{query}"
    return hooks.client.post(path, body, "application/octet-stream")


def test_what_names_no_project_goes_to_that_of_the_route(project):
    hooks = Hooks(project)
    reply = post(hooks, "content\nTea\n").json()
    assert (reply["projects"], reply["refused"]) == ([["(none)", "app", "1 memory"]], 0)
    assert project.memories.get().author == hooks.person
    assert post(hooks, "content\nTea\n").json()["entry"] is None
    assert Import.objects.count() == 1


def test_it_reaches_no_further_than_its_token(transfer, project, other_project):
    hooks = Hooks(project, reach=[project])
    real, missing = (post(hooks, f"content,project\nTea,{name}\n") for name in ("other", "nil"))
    assert (real.status_code, real.json()) == (403, missing.json())
    assert post(hooks, "content,project\nTea,~admin\n").json()["projects"][0][1] == "(left out)"
    assert post(Hooks(project), transfer.export("app"), "name=a.jsonl").status_code == 403
    assert post(Hooks(project, read_only=True), "content\nTea\n").status_code == 403
    assert not Memory.objects.exists()


def test_the_inbox_is_filled_no_further_than_by_saving(project, monkeypatch):
    monkeypatch.setattr("memories.limits.PENDING_PROPOSALS", 2)
    Project.objects.update(requires_approval=True)
    assert post(Hooks(project), "content\nA\nB\nC\n").json()["refused"] == 1
    assert (project.proposals.count(), Memory.objects.count()) == (2, 0)


@pytest.mark.parametrize("line", ['{"file": {"name": 1}}', '{"file": {"name": "a.md"', "[1]"])
def test_a_damaged_bundle_changes_nothing(project, line):
    header = json.dumps({"format": "rembric-notes", "covers": ["notes/"]})
    assert post(Hooks(project), f"{header}\n{line}\n", "sync=true").status_code == 400
