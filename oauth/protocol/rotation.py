"""What a refresh token is exchanged for.

Clients refresh twice at once, and retry when a reply is lost. Only digests are stored, so the next
pair is derived from the token that it replaces: a repeat gets the same pair, and a grant never has
two live ones.
"""

import base64
from datetime import timedelta

from django.db.models import Q, QuerySet
from django.utils.crypto import salted_hmac
from oauth2_provider.models import RefreshToken

from memories import clock
from oauth.models import Grant
from oauth.tokens import ACCESS_TOKEN_PREFIX, REFRESH_TOKEN_PREFIX, digest_of

GRACE = timedelta(minutes=1)


def next_pair(grant: Grant, refresh_token: str) -> dict[str, str]:
    def derive(prefix: str) -> str:
        salt = f"{prefix}{grant.token_family}"
        digest = salted_hmac(salt, refresh_token, algorithm="sha256").digest()
        return prefix + base64.urlsafe_b64encode(digest).decode().rstrip("=")

    return {
        "access_token": derive(ACCESS_TOKEN_PREFIX),
        "refresh_token": derive(REFRESH_TOKEN_PREFIX),
    }


def is_unspent(refresh_token: str) -> bool:
    return stored(refresh_token).filter(revoked=None).exists()


def is_recent(refresh_token: str) -> bool:
    """Unspent, or spent within the grace."""
    recent = Q(revoked=None) | Q(revoked__gt=clock.now() - GRACE)
    return stored(refresh_token).filter(recent).exists()


def stored(refresh_token: str) -> QuerySet[RefreshToken]:
    rows: QuerySet[RefreshToken] = RefreshToken.objects.all()
    return rows.filter(token_checksum=digest_of(refresh_token))
