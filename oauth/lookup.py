"""Finds what a secret may do, in one query.

It is plain SQL because every search and hook waits for it, and the ORM takes over ten times as
long to build these joins as the database takes to run them.
"""

from datetime import timedelta
from typing import NamedTuple

from django.conf import settings
from django.db import connection

from memories import clock
from memories.access import Actor
from oauth import imported_tokens
from oauth.models import Credential, Grant, Person, Principal, Token
from oauth.tokens import ACCESS_TOKEN_PREFIX, digest_of, prefix_of

LAST_USE_RESOLUTION = timedelta(minutes=1)

_API_TOKEN = """
    SELECT id, principal_id, read_only, all_projects, reaches_private, unattended,
        expires_at, revoked_at, last_used_at
    FROM oauth_token WHERE digest = %(digest)s
"""
_ACCESS_TOKEN = """
    SELECT g.id, g.principal_id, g.read_only OR access.scope = 'read' AS read_only,
        g.all_projects, g.reaches_private, FALSE AS unattended,
        access.expires AS expires_at, g.revoked_at, g.last_used_at
    FROM oauth2_provider_accesstoken access
    JOIN oauth2_provider_refreshtoken refresh ON refresh.access_token_id = access.id
    JOIN oauth_grant g ON g.token_family = refresh.token_family
    WHERE access.token_checksum = %(digest)s
"""
_RIGHTS = """
    SELECT credential.id, credential.read_only, credential.all_projects, credential.reaches_private,
        credential.unattended,
        CASE WHEN credential.revoked_at IS NOT NULL OR NOT person.is_active THEN 'revoked'
            WHEN credential.expires_at <= %(now)s THEN 'expired' ELSE 'active' END AS state,
        credential.last_used_at > %(lately)s AS used_lately,
        (SELECT {join}(project_id, ' ') FROM oauth_{kind}_projects
            WHERE {kind}_id = credential.id) AS projects,
        principal.id AS principal_id, principal.name, principal.client_id,
        person.id AS person_id, person.role, person.can_create_projects,
        person.all_projects AS person_all_projects,
        (SELECT {join}(project_id, ' ') FROM oauth_person_projects
            WHERE person_id = person.id) AS person_projects
    FROM ({credential}) credential
    JOIN oauth_principal principal ON principal.id = credential.principal_id
    JOIN oauth_person person ON person.id = principal.person_id
"""


class Found(NamedTuple):
    model: type[Credential]
    id: str
    state: str
    used_lately: bool
    actor: Actor


def find(secret: str) -> Found | None:
    """Each kind of secret has its branch here.

    One that is costly to check, such as a salted hash, belongs after the digest has missed, and
    only for a secret with no prefix: those are the ones that a lockout holds back.
    """
    if prefix_of(secret) == ACCESS_TOKEN_PREFIX:
        return _read(Grant, _ACCESS_TOKEN, digest_of(secret)) if settings.PUBLIC_URL else None
    found = _read(Token, _API_TOKEN, digest_of(secret))
    if found is None and prefix_of(secret) is None:
        stand_in = imported_tokens.recognise(secret)
        found = _read(Token, _API_TOKEN, stand_in) if stand_in else None
        # This request, or one beside it, may have given the token its digest by now.
        return found or _read(Token, _API_TOKEN, digest_of(secret))
    return found


def _read(model: type[Credential], credential: str, digest: str) -> Found | None:
    join = "group_concat" if connection.vendor == "sqlite" else "string_agg"
    now, as_stored = clock.now(), connection.ops.adapt_datetimefield_value
    with connection.cursor() as cursor:
        cursor.execute(
            _RIGHTS.format(credential=credential, kind=model._meta.model_name, join=join),
            {
                "digest": digest,
                "now": as_stored(now),
                "lately": as_stored(now - LAST_USE_RESOLUTION),
            },
        )
        if (values := cursor.fetchone()) is None:
            return None
        row = dict(zip((column[0] for column in cursor.description), values, strict=True))

    person = Person(
        id=row["person_id"],
        role=row["role"],
        all_projects=row["person_all_projects"],
        can_create_projects=bool(row["can_create_projects"]),
    )
    principal = Principal(id=row["principal_id"], name=row["name"], client_id=row["client_id"])
    actor = principal.as_actor(
        person.as_actor(_ids(row["person_projects"])),
        None if row["all_projects"] else _ids(row["projects"]),
        read_only=bool(row["read_only"]),
        reaches_private=bool(row["reaches_private"]),
        attended=not row["unattended"],
    )
    return Found(model, row["id"], row["state"], bool(row["used_lately"]), actor)


def _ids(joined: str | None) -> frozenset[str]:
    return frozenset((joined or "").split())
