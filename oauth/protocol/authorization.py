"""A client's request for access, from `/authorize` to the redirect that answers it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Self
from urllib.parse import urlencode, urlsplit

from django.core import signing
from django.http import QueryDict
from oauth2_provider.cimd import is_cimd_client_id
from oauth2_provider.models import Application
from oauth2_provider.oauth2_backends import get_oauthlib_core
from oauthlib.common import add_params_to_uri
from oauthlib.oauth2 import FatalClientError, OAuth2Error

from memories import limits
from memories.errors import InvalidInput
from memories.models import Project
from memories.transactions import writing
from oauth.models import Person
from oauth.protocol import resources
from oauth.protocol.registration import LOOPBACK_HOSTS

LIFETIME = timedelta(minutes=10)
SALT = "oauth.consent.1"
# Any other field is dropped, `approval_prompt` and `prompt` among them: consent is never skipped.
FIELDS = (
    "client_id",
    "redirect_uri",
    "response_type",
    "code_challenge",
    "code_challenge_method",
    "scope",
    "state",
    "resource",
    "projects",
)


class TellClient(Exception):
    """A fault that the client can be told of, because its redirect address is sound."""

    def __init__(self, location: str) -> None:
        self.location = location


@dataclass(frozen=True)
class AccessRequest:
    fields: Mapping[str, str]
    client: Application
    redirect_uri: str

    @classmethod
    def from_query(cls, query: QueryDict) -> Self:
        if repeated := [name for name in FIELDS if len(set(query.getlist(name))) > 1]:
            raise _invalid(f"Send one {repeated[0]}.")
        fields = {name: value for name in FIELDS if (value := query.get(name))}
        if not all(value.isprintable() for value in fields.values()):
            raise _invalid("The request holds a control character.")
        if len(signing.dumps(fields, salt=SALT)) > limits.OAUTH_REQUEST:
            raise _invalid("The request is too long.")
        return cls._validate(fields)

    @classmethod
    def from_signed(cls, signed: str) -> Self:
        try:
            return cls._validate(signing.loads(signed, salt=SALT, max_age=LIFETIME))
        except signing.BadSignature:
            raise _invalid("This request has expired. Connect again from the app.") from None

    @classmethod
    def _validate(cls, fields: dict[str, str]) -> Self:
        try:
            _, found = get_oauthlib_core().server.validate_authorization_request(_uri(fields))
        except (FatalClientError, ValueError):
            raise _explain(fields) from None
        except OAuth2Error as error:
            location = _error_location(error.redirect_uri, fields, error.error, error.description)
            raise TellClient(location) from None

        request = cls(fields, found["request"].client, found["redirect_uri"])
        if fields.get("code_challenge_method") != "S256" or not re.fullmatch(
            r"[A-Za-z0-9_-]{43}", fields["code_challenge"]
        ):
            raise TellClient(request.refuse("invalid_request", "Send an S256 code_challenge."))
        try:
            request.slug  # noqa: B018  # Raises for a foreign resource.
        except ValueError as error:
            raise TellClient(request.refuse("invalid_target", str(error))) from None
        return request

    @property
    def signed(self) -> str:
        return signing.dumps(dict(self.fields), salt=SALT)

    @property
    def slug(self) -> str | None:
        """The one project that it is bound to, if any."""
        return resources.slug_of(self.fields.get("resource", resources.issuer()))

    @property
    def scopes(self) -> list[str]:
        return resources.known_scopes(self.fields.get("scope", "")) or ["read"]

    @property
    def redirect_host(self) -> str:
        parts = urlsplit(self.redirect_uri)
        return parts.netloc if parts.scheme in ("http", "https") else self.redirect_uri

    @property
    def document_host(self) -> str:
        """The site that vouches for the client's name, if its id is a metadata document."""
        return urlsplit(self.fields["client_id"]).netloc

    @property
    def stays_on_this_computer(self) -> bool:
        parts = urlsplit(self.redirect_uri)
        return parts.scheme != "https" or parts.hostname in LOOPBACK_HOSTS

    @property
    def suggests_all_projects(self) -> bool:
        """Hooks serve every repository on a machine, so `rembric connect` sends `projects=all`."""
        return self.fields.get("projects") == "all" and self.stays_on_this_computer

    def approve(
        self,
        person: Person,
        *,
        projects: Sequence[Project] | None,
        read_only: bool,
        reaches_private: bool,
    ) -> str:
        """Creates the grant, and returns the address that gives the client its code."""
        read_only = read_only or "mcp" not in self.scopes
        rights = {"projects": projects, "read_only": read_only, "reaches_private": reaches_private}
        with writing():
            headers, _, _ = get_oauthlib_core().server.create_authorization_response(
                _uri(self.fields),
                scopes=["read"] if read_only else self.scopes,
                credentials={
                    "user": person,
                    "rights": rights,
                    "resource": [resources.address(self.slug)],
                },
            )
        return str(add_params_to_uri(headers["Location"], [("iss", resources.issuer())]))

    def refuse(self, error: str, description: str) -> str:
        return _error_location(self.redirect_uri, self.fields, error, description)


def _uri(fields: Mapping[str, str]) -> str:
    """Scope and resource are ours to judge, so the toolkit sees neither."""
    shown = {name: value for name, value in fields.items() if name not in ("scope", "resource")}
    return f"/authorize?{urlencode(shown)}"


def _error_location(uri: str, fields: Mapping[str, str], error: str, description: str) -> str:
    answer = {
        "error": error,
        "error_description": description,
        "state": fields.get("state"),
        "iss": resources.issuer(),
    }
    return str(add_params_to_uri(uri, [item for item in answer.items() if item[1]]))


def _explain(fields: Mapping[str, str]) -> InvalidInput:
    if Application.objects.filter(client_id=fields.get("client_id", "")).exists():
        return _invalid("The redirect_uri is not one that this app registered.")
    if is_cimd_client_id(fields.get("client_id", "")):
        return InvalidInput(
            "The server could not use the metadata document that is this app's client_id. Its log "
            "says why. With REMBRIC_OAUTH_CLIENT_DOCUMENTS=false, apps register themselves.",
            code="invalid_client",
        )
    return InvalidInput(
        "This app is not registered here. Remove the connection in the app, and add it again.",
        code="invalid_client",
    )


def _invalid(message: str) -> InvalidInput:
    return InvalidInput(message, code="invalid_request")
