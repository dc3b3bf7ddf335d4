import re
from datetime import UTC, datetime, timedelta
from typing import Any

from django.core.management import CommandParser

from memories import clock, projects
from memories.errors import InvalidInput, NotFound
from oauth import tokens
from oauth.models import Token
from rembric.management.base import OPERATOR, Verb, add_json_option, person_named
from rembric.server import admin_token

UNITS = {"h": timedelta(hours=1), "d": timedelta(days=1), "w": timedelta(weeks=1)}


class Command(Verb):
    example = "rembric token create laptop --project shop --expires 90d"

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        create = actions.add_parser("create", help="create a token and print its secret")
        create.add_argument("name")
        create.add_argument(
            "--project",
            action="append",
            metavar="SLUG",
            help="a project that it may use; may be repeated (default: all of its owner's)",
        )
        create.add_argument("--read-only", action="store_true", help="it cannot write")
        create.add_argument(
            "--unattended",
            action="store_true",
            help="for CI and scripts: no rule is learned from its prompts",
        )
        create.add_argument(
            "--expires", metavar="WHEN", help="12h, 90d, 4w, or an ISO date or time (UTC)"
        )
        create.add_argument("--user", help="its owner (default: the first administrator)")
        add_json_option(actions.add_parser("list", help="list the tokens"))
        for action in (
            actions.add_parser("rotate", help="replace a secret and print the new one"),
            actions.add_parser("revoke", help="stop a token from working"),
        ):
            action.add_argument("name")
            action.add_argument("--user", help="its owner, if several people have that name")

    def handle(self, *args: Any, action: str, **options: Any) -> None:
        match action:
            case "create":
                self._create(options)
            case "list":
                self._list()
            case "rotate":
                self._rotate(_find(options["name"], options["user"]))
            case "revoke":
                tokens.revoke_token(OPERATOR, _find(options["name"], options["user"]))
                self.stdout.write(f"Revoked token {options['name']}.")

    def _create(self, options: dict[str, Any]) -> None:
        slugs, expires = options["project"], options["expires"]
        minted = tokens.create_token(
            OPERATOR,
            person_named(options["user"]),
            options["name"],
            projects=slugs and [projects.get_project(OPERATOR, slug) for slug in slugs],
            read_only=options["read_only"],
            unattended=options["unattended"],
            expires_at=None if expires is None else parse_expiry(expires),
        )
        self.stdout.write(minted.secret)

    def _rotate(self, token: Token) -> None:
        if token.is_admin_token:
            self.stdout.write(admin_token.rotate(OPERATOR, token))
        else:
            self.stdout.write(tokens.rotate_token(OPERATOR, token).secret)

    def _list(self) -> None:
        rows = Token.objects.filter(deleted_at=None).order_by("name")
        self.table(
            ["NAME", "OWNER", "PROJECTS", "ACCESS", "STATE", "EXPIRES", "LAST USED"],
            (
                [
                    token.name,
                    token.principal.person.username,
                    "*" if token.all_projects else ",".join(map(str, token.projects.all())),
                    ("read" if token.read_only else "write") + ",unattended" * token.unattended,
                    token.state,
                    token.expires_at,
                    token.last_used_at,
                ]
                for token in rows.select_related("principal__person").prefetch_related("projects")
            ),
        )


def parse_expiry(text: str) -> datetime:
    try:
        if span := re.fullmatch(r"(\d+)([hdw])", text):
            return clock.now() + int(span[1]) * UNITS[span[2]]
        moment = datetime.fromisoformat(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        raise InvalidInput(
            f"--expires is {text!r}. Write 12h, 90d, 4w, or a date such as 2030-01-31."
        ) from None


def _find(name: str, username: str | None) -> Token:
    named = Token.objects.filter(name=name) if name.isprintable() else Token.objects.none()
    if username is not None:
        named = named.filter(principal__person=person_named(username))
    found = list(named.filter(revoked_at=None) or named[:1])
    if not found:
        raise NotFound(f"There is no token {name!r}. `rembric token list` shows them.")
    if len(found) > 1:
        owners = ", ".join(sorted(token.principal.person.username for token in found))
        raise InvalidInput(f"Several people have a token {name!r}: {owners}. Add --user.")
    return found[0]
