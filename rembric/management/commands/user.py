import getpass
import secrets
import sys
from argparse import ArgumentParser, BooleanOptionalAction
from typing import Any

from django.conf import settings
from django.core.management import CommandParser

from memories import projects
from memories.access import Role
from memories.errors import InvalidInput
from memories.models import Project
from oauth import identities, invitations, people
from oauth.models import Person
from rembric.management.base import OPERATOR, Verb, add_json_option
from rembric.management.commands.token import parse_expiry


class Command(Verb):
    example = "rembric user create reviewer --role curator --project shop"

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)

        def about_one(name: str, help: str) -> ArgumentParser:
            action: ArgumentParser = actions.add_parser(name, help=help, description=help)
            action.add_argument("username")
            return action

        create = about_one("create", "create a person (default: a viewer of every project)")
        _add_rights(create)
        _add_password(create)
        add_json_option(actions.add_parser("list", help="list the people"))
        _add_rights(about_one("change", "change a person's role, projects or rights"))
        _add_password(about_one("password", "set a password, and sign the person out"))
        invite = actions.add_parser("invite", help="print a link with which one person joins")
        _add_rights(invite)
        invite.add_argument("--for", dest="label", metavar="WHOM", help="a reminder for you")
        invite.add_argument("--expires", metavar="WHEN", help="12h, 4w, or a date (default: 7d)")
        about_one("reset", "print a link on which a person chooses a new password")
        about_one("link", "let a person use single sign-on, by their address").add_argument("email")
        about_one("deactivate", "end a person's tokens, grants and sign-ins")
        about_one("reactivate", "let a person sign in again")

    def handle(self, *args: Any, action: str, **options: Any) -> None:
        if action == "list":
            return self._list()
        if action == "create":
            return self._create(options)
        if action == "invite":
            return self._invite(options)
        person = people.get_person(options["username"])
        match action:
            case "change":
                self._change(person, options)
            case "password":
                password, generated = _password(options["password_stdin"])
                people.set_password(OPERATOR, person, password)
                self._report(f"Set the password of {person.username}.", password, generated)
            case "reset":
                self._print(invitations.offer_reset(OPERATOR, person))
            case "link":
                identities.await_identity(OPERATOR, person, options["email"])
                self.stdout.write(f"{options['email']} will sign in as {person.username}.")
            case "deactivate":
                people.deactivate_person(OPERATOR, person)
                self.stdout.write(f"Deactivated {person.username}, and ended all their access.")
            case "reactivate":
                people.reactivate_person(OPERATOR, person)
                self.stdout.write(f"Reactivated {person.username}. They need new tokens.")
        return None

    def _create(self, options: dict[str, Any]) -> None:
        role, chosen = Role(options["role"] or Role.VIEWER), _projects(options["project"])
        _refuse_limited_administrator(role, chosen)
        password, generated = _password(options["password_stdin"])
        person = people.create_person(
            OPERATOR,
            options["username"],
            role=role,
            projects=chosen,
            can_create_projects=bool(options["create_projects"]),
            password=password,
        )
        self._report(f"Created {_describe(person)}.", password, generated)

    def _invite(self, options: dict[str, Any]) -> None:
        role, chosen = Role(options["role"] or Role.VIEWER), _projects(options["project"])
        _refuse_limited_administrator(role, chosen)
        link = invitations.invite(
            OPERATOR,
            role=role,
            projects=chosen,
            can_create_projects=bool(options["create_projects"]),
            label=options["label"],
            expires_at=parse_expiry(options["expires"]) if options["expires"] else None,
        )
        self.tell(f"It makes one {role} of {', '.join(options['project'] or ['every project'])}.")
        self._print(link)

    def _print(self, link: invitations.Link) -> None:
        if not settings.PUBLIC_URL:
            self.tell("REMBRIC_PUBLIC_URL is not set, so this address serves only this machine.")
        self.tell(f"The link works once, until {link.invitation.expires_at:%Y-%m-%d %H:%M} UTC:")
        self.stdout.write(link.at(f"http://127.0.0.1:{settings.PORT}"))

    def _change(self, person: Person, options: dict[str, Any]) -> None:
        role, chosen = options["role"] and Role(options["role"]), _projects(options["project"])
        _refuse_limited_administrator(role or Role(person.role), chosen)
        all_projects = False if chosen else options["all_projects"]
        if role is all_projects is options["create_projects"] is None:
            raise InvalidInput("Say what to change. See `rembric user change --help`.")
        people.change_person(
            OPERATOR,
            person,
            role=role,
            all_projects=all_projects,
            projects=chosen,
            can_create_projects=options["create_projects"],
        )
        self.stdout.write(f"Changed {_describe(person)}.")

    def _report(self, message: str, password: str, generated: bool) -> None:
        if generated:
            self.tell(f"{message} The password is shown only now:")
        self.stdout.write(password if generated else message)

    def _list(self) -> None:
        self.table(
            ["USERNAME", "ROLE", "PROJECTS", "CREATES PROJECTS", "STATE", "LAST SIGN-IN"],
            (
                [
                    person.username,
                    person.role,
                    _reach(person),
                    "yes" if person.can_create_projects or person.is_administrator else "no",
                    "active" if person.is_active else "deactivated",
                    person.last_login,
                ]
                for person in Person.objects.order_by("username").prefetch_related("projects")
            ),
        )


def _add_rights(parser: ArgumentParser) -> None:
    parser.add_argument("--role", choices=Role.values)
    reach = parser.add_mutually_exclusive_group()
    reach.add_argument(
        "--project", action="append", metavar="SLUG", help="limit to this; may be repeated"
    )
    reach.add_argument(
        "--all-projects", action="store_true", default=None, help="allow every shared project"
    )
    parser.add_argument(
        "--create-projects", action=BooleanOptionalAction, help="the right to create projects"
    )


def _add_password(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--password-stdin",
        action="store_true",
        help="read the password from standard input (default: generate one and print it)",
    )


def _password(from_stdin: bool) -> tuple[str, bool]:
    """The password, and whether it was generated."""
    if not from_stdin:
        return secrets.token_urlsafe(15), True
    if sys.stdin.isatty():
        return getpass.getpass(), False
    try:
        return sys.stdin.buffer.read().decode("utf-8-sig").rstrip("\r\n"), False
    except UnicodeDecodeError:
        raise InvalidInput("password: is not UTF-8 text.") from None


def _projects(slugs: list[str] | None) -> list[Project] | None:
    return [projects.get_project(OPERATOR, slug) for slug in slugs] if slugs else None


def _refuse_limited_administrator(role: Role, chosen: list[Project] | None) -> None:
    if chosen and role == Role.ADMINISTRATOR:
        raise InvalidInput("An administrator reaches every project, so --project cannot apply.")


def _reach(person: Person) -> str:
    if person.all_projects or person.is_administrator:
        return "*"
    return ",".join(project.slug for project in person.projects.all())


def _describe(person: Person) -> str:
    reach = {"*": "every project", "": "no project"}.get(_reach(person), _reach(person))
    return f"{person.username}: {person.role} of {reach}"
