import pytest
from django.core.cache import cache
from hypothesis import given
from hypothesis import strategies as st
from oauth2_provider.models import AccessToken, Application

from tests.oauth.helpers import CALLBACK, post_form, register

pytestmark = pytest.mark.usefixtures("oauth_on")


def test_a_registration_holds_no_secret_to_hash_and_no_token():
    response = register(token_endpoint_auth_method="client_secret_post")
    answer = response.json()
    assert response.status_code == 201
    assert answer.pop("client_id").startswith("oauthc_")
    assert answer.pop("client_id_issued_at") > 0
    assert answer == {
        "client_name": "Notes",
        "redirect_uris": [CALLBACK],
        "token_endpoint_auth_method": "none",
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
    }
    assert Application.objects.get().client_secret == ""
    assert not AccessToken.objects.exists()


@pytest.mark.parametrize("grant_type", ["client_credentials", "password", "implicit", "openid"])
def test_nobody_gets_a_token_without_consent(grant_type):
    assert register(grant_types=[grant_type]).json()["error"] == "invalid_client_metadata"
    client_id = register(grant_types=["authorization_code", grant_type]).json()["client_id"]
    response = post_form("/token", grant_type=grant_type, client_id=client_id, client_secret="")
    assert (response.status_code, response.json()["error"]) == (400, "unsupported_grant_type")
    assert not AccessToken.objects.exists()


def test_an_unsafe_redirect_is_refused():
    for uri in (
        "http://app.example.com/callback",
        "http://localhost.example.com/",
        "http://localhost@app.example.com/",
        "https://app.example.com/#part",
        "https://app.example.com/a https://other.example.com/b",
        "https://app.example.com/\n",
        "https://app.example.com:99999/",
        "https:///callback",
        "https://app.example.com/" + "a" * 500,
        "javascript:alert(1)",
        "/callback",
        7,
    ):
        response = register(redirect_uris=[CALLBACK, uri])
        assert (response.status_code, response.json()["error"]) == (400, "invalid_redirect_uri"), (
            uri
        )
    assert not Application.objects.exists()


def test_a_name_is_optional_and_made_plain():
    assert "client_name" not in register(client_name=None).json()
    assert register(client_name="No\u202etes\n\0 app").json()["client_name"] == "No tes app"
    assert len(register(client_name="n" * 1000).json()["client_name"]) == 120


def test_a_bad_body_names_its_fault(client):
    for body in (b"", b"[]", b"\xff", b"[" * 50_000):
        response = client.post("/register", body, "application/json")
        assert response.json()["error"] == "invalid_client_metadata"
    assert register(client_name="n" * 200_000).status_code == 413


def test_an_address_registers_twenty_times_an_hour():
    assert {register().status_code for _ in range(20)} == {201}
    refused = register()
    assert (refused.status_code, refused.json()["error"]) == (429, "too_many_requests")
    assert 0 < int(refused["Retry-After"]) <= 3600


texts = st.text(st.characters()) | st.text().map("https://{}".format)
values = st.recursive(st.none() | st.integers() | texts, st.lists, max_leaves=3)
fields = st.sampled_from(["redirect_uris", "client_name", "grant_types", "response_types"])


@given(st.dictionaries(fields, values))
def test_any_metadata_gets_an_answer(metadata):
    cache.clear()
    response = register(**metadata)
    assert response.status_code == 201 or response.json()["error_description"]
