import uuid

import pytest

from rembric_client import commands, config, projects, server
from rembric_client.errors import Trouble


def resolve(folder):
    stored = config.load()
    return projects.resolve(projects.Place(str(folder)), stored, server.for_terminal(stored))


@pytest.fixture
def unnamed(inside):
    (inside.repository / ".rembric").unlink()
    return inside


def test_the_file_outranks_the_variable_also_from_a_subfolder(inside, slug, monkeypatch):
    monkeypatch.setenv("REMBRIC_PROJECT_SLUG", "from-variable")
    (deep := inside.repository / "a/b").mkdir(parents=True)

    assert resolve(deep) == slug
    assert resolve(inside.new_repository("other")) == "from-variable"


def test_a_file_that_came_with_the_repository_counts_once_accepted(inside, slug):
    inside.git("add", ".rembric")

    with pytest.raises(Trouble, match="came with the repository"):
        resolve(inside.repository)
    assert commands.run("init", []) == 0
    assert resolve(inside.repository) == slug

    (inside.repository / ".rembric").write_text("PROJECT_SLUG=default\n")
    assert resolve(inside.repository) == slug


def test_a_binding_holds_in_worktrees_clones_and_outages(unnamed, gateway):
    name = f"new-{uuid.uuid4().hex[:8]}"

    assert commands.run("init", [name]) == 0

    assert [path.name for path in unnamed.repository.iterdir()] == [".git"]
    unnamed.git("worktree", "add", unnamed.home / "tree")
    unnamed.git("clone", unnamed.repository, unnamed.home / "renamed")
    assert resolve(unnamed.home / "renamed") == name
    gateway.set("down")
    assert resolve(unnamed.home / "tree") == name


def test_a_repository_that_moves_keeps_its_project(unnamed, slug, monkeypatch, capsys):
    unnamed.git("remote", "add", "origin", "https://example.com/old.git")
    assert commands.run("init", [slug]) == 0
    unnamed.git("clone", unnamed.repository, fresh := unnamed.home / "fresh")
    for checkout in (unnamed.repository, fresh):
        unnamed.git("remote", "set-url", "origin", "https://example.com/new.git", cwd=checkout)

    assert resolve(unnamed.repository) == resolve(unnamed.repository) == slug
    with pytest.raises(Trouble, match=f"rembric init {slug}"):
        resolve(fresh)
    monkeypatch.chdir(fresh)
    assert commands.run("init", ["--yes"]) == 1
    assert f"rembric init {slug}" in capsys.readouterr().err

    monkeypatch.chdir(unnamed.repository)
    assert commands.run("init", ["--yes"]) == 0
    assert resolve(fresh) == slug


def test_a_submodule_is_part_of_its_superproject_until_it_has_a_project(inside, slug, monkeypatch):
    library, inner = inside.new_repository("library"), inside.repository / "vendor/a library"
    inside.git("-c", "protocol.file.allow=always", "submodule", "add", library, "vendor/a library")
    stored, place = config.load(), projects.Place(str(inner))
    assert place.file == str(inside.repository / ".rembric")

    assert projects.resolve(place, stored, server.for_terminal(stored)) == slug
    assert place.root == str(inside.repository)
    with pytest.raises(Trouble, match="has no project"):
        resolve(inside.new_repository("shop/unrelated"))

    monkeypatch.chdir(inner)
    assert commands.run("init", [f"{slug}-library"]) == 0
    assert (resolve(inner), resolve(inside.repository)) == (f"{slug}-library", slug)


def test_a_folder_outside_git_is_remembered_on_this_machine(inside, slug, monkeypatch, capsys):
    (inner := inside.home / "notes/inner").mkdir(parents=True)
    monkeypatch.chdir(inner.parent)

    assert commands.run("init", [slug]) == 0

    assert "this machine only" in capsys.readouterr().out
    assert resolve(inner) == slug


def test_init_never_joins_a_namesake_unasked(inside, slug, monkeypatch, capsys):
    monkeypatch.chdir(inside.new_repository(slug))

    assert commands.run("init", ["--yes"]) == 1
    assert f"rembric init {slug}" in capsys.readouterr().err


def test_automatic_projects_need_consent_and_never_share_a_name(inside, slug):
    namesake = inside.new_repository(slug)
    with pytest.raises(Trouble, match="has no project"):
        resolve(namesake)

    with config.Editing() as stored:
        stored["autoProjects"] = True

    assert resolve(namesake).startswith(f"{slug}-")


def test_a_remotes_password_stays_on_the_machine(unnamed, gateway):
    unnamed.git("remote", "add", "origin", "https://ada:hunter2@example.com/shop.git")

    with pytest.raises(Trouble):
        resolve(unnamed.repository)

    assert gateway.bodies("/resolve")[0]["remotes"] == ["https://example.com/shop.git"]


def test_a_bad_slug_is_named(inside):
    (inside.repository / ".rembric").write_text("PROJECT_SLUG=../admin\n")

    with pytest.raises(Trouble, match="is not a slug"):
        resolve(inside.repository)
