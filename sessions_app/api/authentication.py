from rest_framework.authentication import BaseAuthentication
from rest_framework.request import Request

from memories.access import Actor
from oauth import bearer


class BearerAuthentication(BaseAuthentication):
    """Puts the caller's `Actor` in `request.auth`, or refuses. Nobody calls anonymously."""

    def authenticate(self, request: Request) -> tuple[None, Actor]:
        return None, bearer.authenticate(request._request)
