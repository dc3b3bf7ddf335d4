import pytest
from django.test import RequestFactory

from memories.access import Role
from oauth import bearer, people, tokens
from oauth.models import Token

PASSWORD = "correct horse battery"


@pytest.fixture
def curator(operator, project):
    """Limited to `project`."""
    return people.create_person(
        operator, "curator", role=Role.CURATOR, projects=[project], password=PASSWORD
    )


@pytest.fixture
def admin_token(operator, administrator):
    token, secret = tokens.create_token(operator, administrator, "admin", projects=None)
    Token.objects.filter(id=token.id).update(is_admin_token=True)
    token.refresh_from_db()
    return tokens.Minted(token, secret)


def authenticate(secret, **meta):
    request = RequestFactory().post("/mcp", HTTP_AUTHORIZATION=f"Bearer {secret}", **meta)
    return bearer.authenticate(request)
