import io

import pytest
from django.core.management import call_command

from memories import journal, projects
from memories.access import Role
from memories.errors import Conflict, Forbidden, InvalidInput, NotFound
from memories.models import JournalEntry
from oauth import people, tokens
from oauth.models import Person, SignIn
from tests.oauth.helpers import PASSWORD, authenticate, reach, refusal_code


def rembric_user(*arguments):
    output = io.StringIO()
    call_command("user", *arguments, stdout=output, stderr=io.StringIO())
    return output.getvalue().strip()


@pytest.mark.parametrize(
    ("role", "curates", "administers", "slugs"),
    [
        (Role.VIEWER, False, False, {"app"}),
        (Role.CURATOR, True, False, {"app"}),
        (Role.ADMINISTRATOR, True, True, {"app", "default"}),
    ],
)
def test_each_role(operator, project, role, curates, administers, slugs):
    actor = people.create_person(operator, "someone", role=role, projects=[project]).as_actor()
    assert (actor.curates, actor.administers) == (curates, administers)
    assert {each.slug for each in actor.projects()} == slugs


def test_only_an_administrator_in_person_manages_people(curator, administrator, admin_token):
    for actor in (curator.as_actor(), authenticate(admin_token.secret)):
        with pytest.raises(Forbidden):
            people.create_person(actor, "more", role=Role.VIEWER, projects=None)
        with pytest.raises(Forbidden):
            people.change_person(actor, curator, role=Role.ADMINISTRATOR)
        with pytest.raises(Forbidden):
            people.deactivate_person(actor, curator)
        with pytest.raises(Forbidden):
            people.set_password(actor, administrator, PASSWORD)


def test_a_bad_name_or_password_names_its_fault(operator, curator):
    for username, password, error, words in [
        ("two words", None, InvalidInput, "username"),
        ("", None, InvalidInput, "username"),
        ("n" * 121, None, InvalidInput, "username"),
        ("CURATOR", None, Conflict, "exists already"),
        ("new", "short", InvalidInput, "too short"),
        ("new", "password123", InvalidInput, "too common"),
        ("new", "line one\nline two", InvalidInput, "cannot be typed"),
    ]:
        with pytest.raises(error, match=words):
            people.create_person(
                operator, username, role=Role.VIEWER, projects=None, password=password
            )
    assert Person.objects.count() == 1


def test_deactivation_ends_tokens_and_sign_ins_for_good(operator, curator, client):
    _, secret = tokens.create_token(operator, curator, "t", projects=None)
    client.force_login(curator)
    people.deactivate_person(operator, curator)
    assert not SignIn.objects.exists()
    with pytest.raises(Conflict, match="deactivated"):
        tokens.create_token(operator, curator, "another", projects=None)

    journal.undo(operator, JournalEntry.objects.get(action="person_deactivate"))
    assert Person.objects.get().is_active
    assert refusal_code(secret) == "token_revoked"
    assert client.get("/dashboard/password").status_code == 302


def test_the_last_administrator_who_can_sign_in_stays(operator, administrator):
    second = people.create_person(operator, "second", role=Role.ADMINISTRATOR, projects=None)
    with pytest.raises(Conflict, match="last administrator"):
        people.deactivate_person(operator, administrator)
    with pytest.raises(Conflict, match="last administrator"):
        people.change_person(operator, administrator, role=Role.CURATOR)
    people.set_password(operator, second, PASSWORD)
    people.deactivate_person(operator, administrator)
    assert list(Person.objects.filter(is_active=True)) == [second]


def test_a_change_of_rights_is_undone(operator, curator, other_project):
    before = curator.as_actor()
    people.change_person(operator, curator, role=Role.VIEWER, projects=[other_project])
    assert Person.objects.get().as_actor() != before
    journal.undo(operator, JournalEntry.objects.get(action="person_change"))
    assert Person.objects.get().as_actor() == before


def test_the_right_to_create_projects_lets_the_creator_in(operator, curator, other_project):
    _, secret = tokens.create_token(operator, curator, "t", projects=None)
    with pytest.raises(Forbidden):
        projects.create_project(authenticate(secret), "new")
    people.change_person(operator, curator, can_create_projects=True)
    projects.create_project(authenticate(secret), "new")
    assert reach(secret) == {"app", "new"}


def test_a_private_project_is_its_owners_alone(operator, curator, administrator, project):
    private = people.private_project(curator)
    assert people.private_project(curator) == private != people.private_project(administrator)
    _, secret = tokens.create_token(operator, curator, "t", projects=[project])
    assert authenticate(secret).can_write(private)
    assert not administrator.as_actor().can_read(private)
    assert private not in administrator.as_actor().projects()
    with pytest.raises(InvalidInput, match="cannot be shared"):
        people.change_person(operator, administrator, projects=[private])


def test_the_command_takes_a_person_from_creation_to_deactivation(administrator, project):
    def listed():
        return rembric_user("list").splitlines()[-1].split()

    first = rembric_user("create", "reviewer", "--role", "curator", "--project", "app")
    assert people.get_person("reviewer").check_password(first)
    assert listed() == ["reviewer", "curator", "app", "no", "active", "-"]

    second = rembric_user("password", "reviewer")
    assert people.get_person("reviewer").check_password(second)
    assert second != first

    rembric_user("change", "reviewer", "--all-projects", "--create-projects")
    rembric_user("deactivate", "reviewer")
    assert listed() == ["reviewer", "curator", "*", "yes", "deactivated", "-"]
    rembric_user("reactivate", "reviewer")
    assert listed()[4] == "active"


@pytest.mark.parametrize("saved", [b"%s", b"%s\n", b"%s\r\n", b"\xef\xbb\xbf%s\r\n"])
def test_a_password_is_read_as_an_editor_saved_it(administrator, monkeypatch, saved):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(saved % PASSWORD.encode())))
    assert PASSWORD not in rembric_user("password", "admin", "--password-stdin")
    assert people.get_person("admin").check_password(PASSWORD)


def test_the_command_explains_a_mistake(administrator, project):
    with pytest.raises(NotFound, match="rembric user list"):
        rembric_user("deactivate", "nobody")
    with pytest.raises(NotFound, match="no project"):
        rembric_user("create", "new", "--project", "missing")
    with pytest.raises(InvalidInput, match="reaches every project"):
        rembric_user("create", "new", "--role", "administrator", "--project", "app")
    with pytest.raises(InvalidInput, match="what to change"):
        rembric_user("change", "admin")
