import pytest

from oauth import bearer
from tests.oauth.helpers import PUBLIC_URL

SERVER = "/.well-known/oauth-authorization-server"
RESOURCE = "/.well-known/oauth-protected-resource"
CALLED_BY_CLIENTS = [SERVER, RESOURCE, f"{RESOURCE}/mcp/app", "/register", "/token", "/revoke"]


@pytest.mark.parametrize("path", [*CALLED_BY_CLIENTS, "/authorize", "/dashboard/oauth/consent"])
def test_oauth_is_off_without_a_public_address(client, path):
    for response in (client.get(path), client.post(path)):
        assert (response.status_code, response.json()["code"]) == (404, "not_found")
    assert bearer.challenge("app") == "Bearer"


def test_metadata_names_the_public_address_whatever_the_host(client, oauth_on):
    document = client.get(SERVER, headers={"Host": "127.0.0.1:8787"}).json()
    assert document["issuer"] == f"{PUBLIC_URL}/"
    assert {key: value for key, value in document.items() if key.endswith("_endpoint")} == {
        "authorization_endpoint": f"{PUBLIC_URL}/authorize",
        "token_endpoint": f"{PUBLIC_URL}/token",
        "registration_endpoint": f"{PUBLIC_URL}/register",
        "revocation_endpoint": f"{PUBLIC_URL}/revoke",
    }
    assert document["grant_types_supported"] == ["authorization_code", "refresh_token"]
    assert document["code_challenge_methods_supported"] == ["S256"]


@pytest.mark.parametrize(
    ("slug", "path"), [(None, "/mcp"), ("app", "/mcp/app"), ("missing", "/mcp/missing")]
)
def test_the_challenge_leads_to_the_document_of_its_address(client, oauth_on, project, slug, path):
    expected = f'Bearer resource_metadata="{PUBLIC_URL}{RESOURCE}{path}", scope="mcp read"'
    assert bearer.challenge(slug) == expected
    document = client.get(RESOURCE + path).json()
    assert document["resource"] == PUBLIC_URL + path
    assert document["authorization_servers"] == [f"{PUBLIC_URL}/"]
    assert document["scopes_supported"] == ["mcp", "read"]


@pytest.mark.parametrize("path", CALLED_BY_CLIENTS)
def test_any_origin_may_call_with_the_right_method(client, oauth_on, path):
    preflight, wrong = client.options(path), client.put(path)
    assert (preflight.status_code, wrong.status_code) == (204, 405)
    assert preflight["Access-Control-Allow-Origin"] == wrong["Access-Control-Allow-Origin"] == "*"
