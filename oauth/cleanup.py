"""Deletes what has expired. Lockouts and rate limits expire from the cache by themselves."""

from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db.models import Exists, OuterRef, QuerySet
from oauth2_provider import models as toolkit

from memories import clock
from memories.transactions import writing
from oauth.models import Grant, Principal, SignIn

BATCH = 200
UNUSED_REGISTRATION = timedelta(days=7)
DEAD_GRANT = timedelta(days=30)


def clear_expired() -> int:
    """Returns the number of rows deleted. It holds the write lock for one batch at a time."""
    now = clock.now()
    # A spent refresh token stays for as long as it could have lived, to catch its reuse.
    refresh_cutoff = now - timedelta(seconds=settings.OAUTH_REFRESH_TTL)
    grant_is_live = Exists(
        Grant.objects.filter(
            token_family=OuterRef("token_family"), revoked_at=None, expires_at__gt=now
        )
    )
    was_ever_approved = Exists(Principal.objects.filter(client_id=OuterRef("client_id")))
    expired = [
        SignIn.objects.filter(expire_date__lt=now),
        toolkit.Grant.objects.filter(expires__lt=now),
        toolkit.RefreshToken.objects.filter(~grant_is_live),
        toolkit.RefreshToken.objects.filter(revoked__lt=refresh_cutoff),
        toolkit.AccessToken.objects.filter(refresh_token=None, expires__lt=now),
        Grant.objects.filter(expires_at__lt=now - DEAD_GRANT),
        toolkit.Application.objects.filter(
            ~was_ever_approved, created__lt=now - UNUSED_REGISTRATION
        ),
    ]
    return sum(_delete_in_batches(rows) for rows in expired)


def _delete_in_batches(rows: QuerySet[Any]) -> int:
    deleted = 0
    while keys := list(rows.values_list("pk", flat=True)[:BATCH]):
        with writing():
            _, by_model = rows.filter(pk__in=keys).delete()
        deleted += by_model.get(rows.model._meta.label, 0)
    return deleted
