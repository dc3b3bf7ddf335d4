import re
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest
from playwright.sync_api import expect

from tests.browser import sign_in
from tests.oauth.helpers import CHALLENGE, VERIFIER
from tests.server import Server, free_port

pytestmark = pytest.mark.full

POPULATE = """
from oauth.models import Person
from tests.rembric.dashboard.sample import populate
populate(Person.objects.get())
"""


@pytest.fixture(scope="module")
def install():
    port = free_port()
    with Server(port=port, REMBRIC_PUBLIC_URL=f"http://127.0.0.1:{port}") as server:
        server.python(POPULATE)
        yield server


def press(page, key):
    """Keys count for nothing while the page is changing."""
    expect(page.locator("form.htmx-request, .htmx-settling")).to_have_count(0)
    page.keyboard.press(key)


def test_signing_in_and_out(page, install):
    page.goto(f"{install.url}/dashboard/sessions")
    page.get_by_label("Admin token").fill("not the admin token")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_be_visible()
    page.get_by_label("Admin token").fill(install.admin_token)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("Sessions")

    page.get_by_role("link", name="Overview").click()
    expect(page.locator("#health")).to_contain_text(f"{install.url}/mcp")
    expect(page).to_have_title("Overview · Rembric")
    page.get_by_role("link", name="Sign out").click()
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Sign in")


def test_search_as_you_type_and_act_in_place(page, install):
    sign_in(page, install, "/dashboard/memories")
    page.evaluate("window.neverReloaded = true")
    titles = page.locator("#results .title")
    press(page, "/")
    page.keyboard.type("trigr")
    expect(titles).to_have_text(["Search uses Postgres trigrams"])
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.get_by_label("All types").select_option("project")
    expect(page).to_have_url(f"{install.url}/dashboard/memories?q=trigr&type=project")

    expect(page.locator("form.htmx-request, .htmx-settling")).to_have_count(0)
    page.get_by_label("Select all").check()
    page.get_by_role("button", name="Archive selected").click()
    expect(page.get_by_role("heading", name="Nothing matches")).to_be_visible()
    expect(page.get_by_role("searchbox")).to_have_value("trigr")
    press(page, "u")
    expect(titles).to_have_text(["Search uses Postgres trigrams"])
    assert page.evaluate("window.neverReloaded")

    titles.click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Search uses Postgres trigrams")
    page.go_back()
    expect(titles).to_have_text(["Search uses Postgres trigrams"])


def test_the_inbox_by_keyboard_with_undo(page, install):
    sign_in(page, install, "/dashboard/inbox")
    item, notice = page.get_by_label("The current item"), page.locator(".notices")
    press(page, "j")
    expect(item).to_contain_text("These two contradict each other")
    expect(item.locator("ins").last).to_have_text("we are paged")
    press(page, "1")
    expect(notice).to_contain_text("Kept “Webhooks retry 5 times”")
    expect(item).to_contain_text("Carts expire after 14 days")
    expect(page.locator(".sidebar .count")).to_have_text("4")
    press(page, "u")
    expect(item).to_contain_text("These two contradict each other")
    expect(page).to_have_url(f"{install.url}/dashboard/inbox?at=2")

    press(page, "k")
    expect(item).to_contain_text("Refunds over 500")
    press(page, "x")
    expect(notice).to_contain_text("Rejected")
    press(page, "u")
    expect(item).to_contain_text("1 of 5")


def test_a_lost_connection_is_reported(page, install):
    sign_in(page, install, "/dashboard/memories")
    page.context.set_offline(True)
    page.get_by_role("searchbox").fill("orders")
    expect(page.get_by_role("alert")).to_contain_text("The server did not answer")


def test_forms_work_without_scripts(browser, install):
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        sign_in(page, install, "/dashboard/memories")
        page.get_by_role("searchbox").fill("floats")
        page.get_by_role("button", name="Apply").click()
        expect(page.locator("#results .title")).to_have_count(1)
        page.get_by_role("button", name="Confirm", exact=True).click()
        expect(page.locator("#results")).to_contain_text("confirmed 1×")


def test_pages_fit_a_phone_and_the_theme_is_kept(page, install):
    page.set_viewport_size({"width": 360, "height": 740})
    sign_in(page, install)
    page.get_by_role("button", name="Switch between light and dark").click()
    links = page.locator(".sidebar nav a[href^='/dashboard/']")
    for address in links.evaluate_all("links => links.map(link => link.href)"):
        page.goto(address)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, address
        expect(page.locator("html")).to_have_css("color-scheme", "dark")


def test_an_empty_install_notices_the_first_call(page):
    with Server() as fresh:
        sign_in(page, fresh)
        page.context.grant_permissions(["clipboard-read", "clipboard-write"])
        page.get_by_role("button", name="Copy").first.click()
        expect(page.get_by_role("button", name="Copied")).to_be_visible()
        assert page.evaluate("navigator.clipboard.readText()") == "rembric connect claude-code"

        bearer = {"Authorization": f"Bearer {fresh.run('token', 'create', 'laptop')}"}
        call = {"name": "memory.session_start", "arguments": {"agent": "codex"}}
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
        accept = {"Accept": "application/json, text/event-stream"}
        assert page.request.post(
            f"{fresh.url}/mcp/default", data=message, headers=bearer | accept
        ).ok
        expect(page.locator("#first-call")).to_contain_text("It works. codex started a session")


def test_oauth_consent_leads_back_to_the_app(page, install):
    # Another origin than the dashboard's, as a real app's is.
    callback = f"http://localhost:{install.port}/callback"
    metadata = {"client_name": "<b>Notes</b>", "redirect_uris": [callback]}
    client = {
        "client_id": page.request.post(f"{install.url}/register", data=metadata).json()[
            "client_id"
        ],
        "redirect_uri": callback,
    }
    asked = {
        "response_type": "code",
        "code_challenge": CHALLENGE,
        "code_challenge_method": "S256",
        "scope": "mcp",
        "resource": f"{install.url}/mcp/storefront",
    }
    page.goto(f"{install.url}/authorize?{urlencode(client | asked)}")
    page.get_by_label("Admin token").fill(install.admin_token)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading")).to_have_text("Connect <b>Notes</b>?")
    page.get_by_label("Only read memories").check()
    page.get_by_role("button", name="Authorize").dblclick()
    page.wait_for_url(re.compile(f"^{callback}"))

    code = dict(parse_qsl(urlsplit(page.url).query))["code"]
    exchange = {"grant_type": "authorization_code", "code": code, "code_verifier": VERIFIER}
    assert (
        page.request.post(f"{install.url}/token", form=client | exchange).json()["scope"] == "read"
    )
    page.goto(f"{install.url}/admin/oauth/grant/")
    expect(page.locator("#result_list tbody tr")).to_have_count(1)
