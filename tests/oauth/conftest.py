import pytest

from memories.access import Role
from oauth import people, tokens
from oauth.models import Token
from tests.oauth.helpers import PASSWORD, PUBLIC_URL, App
from tests.server import Server, free_port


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


@pytest.fixture
def oauth_on(settings, default_project):
    settings.PUBLIC_URL = PUBLIC_URL


@pytest.fixture
def app(oauth_on, administrator, project, other_project):
    """A registered OAuth client, with the administrator signed in to its browser."""
    app = App()
    app.browser.force_login(administrator)
    return app


@pytest.fixture(scope="module")
def oauth_server():
    """A real server with OAuth on, and a project named `shop`."""
    port = free_port()
    with Server(port=port, REMBRIC_PUBLIC_URL=f"http://127.0.0.1:{port}") as server:
        server.run("project", "create", "shop")
        yield server
