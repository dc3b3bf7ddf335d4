import pytest
from django.test import Client

from memories.models import JournalEntry
from oauth import people, tokens
from tests.oauth.helpers import PASSWORD

NEW_PASSWORD = "another long phrase"


def sign_in(client, **form):
    return client.post("/dashboard/login", form)


def is_signed_in(client):
    return client.get("/dashboard/password").status_code == 200


def reasons(action):
    return [entry.reason for entry in JournalEntry.objects.filter(action=action).order_by("id")]


def test_a_password_signs_in_and_only_a_post_signs_out(client, curator):
    assert sign_in(client, username=" curator ", password=PASSWORD)["Location"] == "/dashboard/"
    assert reasons("sign_in") == ["With a password, from 127.0.0.1."]
    client.get("/dashboard/logout")
    assert is_signed_in(client)
    assert client.post("/dashboard/logout")["Location"] == "/dashboard/login"
    assert not is_signed_in(client)


def test_failures_look_alike_and_are_journaled_without_what_was_typed(client, curator, operator):
    people.deactivate_person(operator, curator)
    for username, password in [("curator", PASSWORD), (PASSWORD, "curator"), ("a\0", "b\0")]:
        page = sign_in(client, username=username, password=password)
        assert "The username or password is wrong." in page.text
    assert not is_signed_in(client)
    assert reasons("sign_in_failed") == ["As curator, from 127.0.0.1.", *["From 127.0.0.1."] * 2]


def test_no_token_but_the_admin_token_signs_in(client, operator, administrator, admin_token):
    assert 'name="token"' in client.get("/dashboard/login").text
    _, other = tokens.create_token(operator, administrator, "agent", projects=None)
    for secret in (other, "wrong"):
        page = sign_in(client, token=secret)
        assert "That is not the admin token." in page.text
        assert other not in page.text
    bearer = {"Authorization": f"Bearer {admin_token.secret}"}
    assert client.get("/dashboard/password", headers=bearer).status_code == 302
    sign_in(client, token=f"{admin_token.secret}\n")
    assert is_signed_in(client)


@pytest.mark.parametrize("end", [tokens.revoke_token, tokens.rotate_token])
def test_ending_the_admin_token_ends_its_sign_ins_alone(operator, administrator, admin_token, end):
    people.set_password(operator, administrator, PASSWORD)
    by_token, by_password = Client(), Client()
    sign_in(by_token, token=admin_token.secret)
    sign_in(by_password, username="admin", password=PASSWORD)
    assert is_signed_in(by_token)
    end(operator, admin_token.token)
    sign_in(by_token, token=admin_token.secret)
    assert not is_signed_in(by_token)
    assert is_signed_in(by_password)


def test_next_leads_only_within_the_site(client, admin_token):
    for wanted in ("https://example.org/", "//example.org", "/\\example.org", "/\t/example.org"):
        assert sign_in(client, token=admin_token.secret, next=wanted)["Location"] == "/dashboard/"
    assert (
        sign_in(client, token=admin_token.secret, next="/admin/?q=a")["Location"] == "/admin/?q=a"
    )


def test_a_form_from_elsewhere_is_refused(admin_token):
    strict = Client(enforce_csrf_checks=True)
    assert sign_in(strict, token=admin_token.secret).status_code == 403
    assert not is_signed_in(strict)


def test_a_lockout_holds_back_the_right_password_but_no_generated_token(
    client, curator, admin_token
):
    for _ in range(10):
        assert sign_in(client, username="curator", password="wrong").status_code == 200
    locked = sign_in(client, username="curator", password=PASSWORD)
    assert locked.status_code == 429
    assert 0 < int(locked["Retry-After"]) <= 60
    assert len(reasons("sign_in_failed")) == 10
    assert sign_in(client, token=admin_token.secret).status_code == 302
    elsewhere = Client(REMOTE_ADDR="192.0.2.1")
    assert sign_in(elsewhere, username="curator", password=PASSWORD).status_code == 302


def test_changing_a_password_needs_the_old_one_and_signs_other_browsers_out(curator):
    here, there = Client(), Client()
    for browser in (here, there):
        sign_in(browser, username="curator", password=PASSWORD)
    form = {"current": PASSWORD, "password": NEW_PASSWORD, "again": NEW_PASSWORD}
    assert "is wrong" in here.post("/dashboard/password", form | {"current": "wrong"}).text
    assert "differ" in here.post("/dashboard/password", form | {"again": "other"}).text
    assert is_signed_in(there)
    here.post("/dashboard/password", form)
    assert (is_signed_in(here), is_signed_in(there)) == (True, False)
    assert people.get_person("curator").check_password(NEW_PASSWORD)


def test_the_admin_token_sets_a_first_password(client, admin_token):
    sign_in(client, token=admin_token.secret)
    client.post("/dashboard/password", {"password": NEW_PASSWORD, "again": NEW_PASSWORD})
    assert sign_in(Client(), username="admin", password=NEW_PASSWORD).status_code == 302


def test_the_page_finds_its_style_sheet(client, default_project):
    page = client.get("/dashboard/login").text
    sheet = page.partition('rel="stylesheet" href="')[2].partition('"')[0]
    response = client.get(sheet)
    assert response["Content-Type"].startswith("text/css")
    assert response.getvalue()


def test_a_username_takes_any_letter_case(client, operator, default_project):
    people.create_person(operator, "Émile", role="viewer", projects=None, password=PASSWORD)
    assert "invitation or a reset link" in client.get("/dashboard/login").text
    assert sign_in(client, username="éMILE", password=PASSWORD).status_code == 302


def test_a_second_tabs_form_still_leads_on(curator):
    browser = Client(enforce_csrf_checks=True)
    form = {"username": "curator", "password": PASSWORD}
    form["csrfmiddlewaretoken"] = str(browser.get("/dashboard/login").context["csrf_token"])
    sign_in(browser, **form)
    assert sign_in(browser, **form, next="/dashboard/inbox")["Location"] == "/dashboard/inbox"
    assert "curator signed in meanwhile" in sign_in(browser, **form | {"username": "other"}).text
    assert len(reasons("sign_in")) == 1
