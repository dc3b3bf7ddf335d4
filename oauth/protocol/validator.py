"""Ties each of the toolkit's codes and tokens to the grant that it stems from.

Every method that writes runs inside one `writing()`, and locks the grant before its tokens.
"""

from datetime import timedelta
from typing import Any

from django.conf import settings
from oauth2_provider.models import AccessToken, Application, RefreshToken
from oauth2_provider.oauth2_validators import OAuth2Validator
from oauthlib.common import Request
from oauthlib.oauth2 import InvalidGrantError

from memories import clock
from memories.access import system_actor
from oauth import grants
from oauth.models import Grant
from oauth.protocol import rotation
from oauth.tokens import digest_of

SERVER = system_actor("OAuth")


class Validator(OAuth2Validator):  # type: ignore[misc]
    def client_authentication_required(self, request: Request, *args: Any, **kwargs: Any) -> bool:
        return False

    def save_authorization_code(
        self, client_id: str, code: dict[str, str], request: Request, *args: Any, **kwargs: Any
    ) -> None:
        digest = digest_of(code["code"])
        grants.create_grant(request.user, request.client, digest, **request.rights)
        super().save_authorization_code(client_id, {"code": digest}, request)

    def validate_code(
        self, client_id: str, code: str, client: Application, request: Request, *args: Any
    ) -> bool:
        request.grant = _lock(client, code_digest=code)
        return _is_live(request.grant) and super().validate_code(client_id, code, client, request)

    def invalidate_authorization_code(self, *args: Any, **kwargs: Any) -> None:
        """A spent code stays until it expires, so that `save_bearer_token` can catch its reuse."""

    def validate_refresh_token(
        self, refresh_token: str, client: Application, request: Request, *args: Any
    ) -> bool:
        family = rotation.stored(refresh_token).values("token_family")
        request.grant = _lock(client, token_family__in=family)
        if not _is_live(request.grant):
            return False
        request.pair = rotation.next_pair(request.grant, refresh_token)
        request.is_repeat = not rotation.is_unspent(refresh_token)
        if request.is_repeat:
            successor = request.pair["refresh_token"]
            if not (rotation.is_recent(refresh_token) and rotation.is_unspent(successor)):
                grants.end_grant(SERVER, request.grant, "A spent refresh token was used again.")
                return False
            refresh_token = successor
        return bool(super().validate_refresh_token(refresh_token, client, request))

    def is_within_original_scope(
        self, request_scopes: list[str], refresh_token: str, request: Request, *args: Any
    ) -> bool:
        """A client that asks again for what the person withheld gets what they allowed."""
        if request.grant.read_only:
            request.scopes = ["read"]
        return True

    def save_bearer_token(self, token: dict[str, Any], request: Request, *args: Any) -> None:
        grant: Grant = request.grant
        # Only now is the verifier checked, so that a bystander with an old code can end nothing.
        if (
            request.grant_type == "authorization_code"
            and RefreshToken.objects.filter(token_family=grant.token_family).exists()
        ):
            grants.end_grant(SERVER, grant, "A spent authorization code was used again.")
            raise InvalidGrantError(request=request)
        if request.grant_type == "refresh_token":
            token.update(request.pair)
            if request.is_repeat:
                issued = request.refresh_token_instance.access_token
                seconds = int((issued.expires - clock.now()).total_seconds())
                token.update(scope=issued.scope, expires_in=max(seconds, 0))
                return
        super().save_bearer_token(token, request)
        rotation.stored(token["refresh_token"]).update(token_family=grant.token_family)
        grant.expires_at = clock.now() + timedelta(seconds=settings.OAUTH_REFRESH_TTL)
        grant.save(update_fields=["expires_at"])

    def revoke_token(self, token: str, token_type_hint: str, request: Request, *args: Any) -> None:
        digest = digest_of(token)
        by_access = AccessToken.objects.filter(token_checksum=digest)
        by_refresh = RefreshToken.objects.filter(token_checksum=digest)
        for family in (
            by_access.values("refresh_token__token_family"),
            by_refresh.values("token_family"),
        ):
            if grant := _lock(request.client, token_family__in=family):
                grants.end_grant(grant.as_actor(), grant, "The client revoked it.")


def _lock(client: Application, **lookup: object) -> Grant | None:
    return Grant.objects.select_for_update().filter(client=client, **lookup).first()


def _is_live(grant: Grant | None) -> bool:
    return grant is not None and grant.state == "active" and grant.principal.person.is_active
