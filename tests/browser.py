"""Playwright in the system's Chromium. Tests that take `page` are `@pytest.mark.full`."""

import shutil
from urllib.parse import urlsplit

import pytest

PATIENCE_MS = 60_000


@pytest.fixture(scope="module")
def browser():
    """One per module: Playwright's event loop must be gone before other tests use the ORM."""
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE_MS)
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
        chromium = playwright.chromium.launch(
            executable_path=shutil.which("chromium") or "/usr/bin/chromium"
        )
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser):
    """Fails its test on a script error, a breach of the content policy, or a foreign request."""
    problems = []

    def check_console(message):
        if "Content Security Policy" in message.text:
            problems.append(message.text)

    def check_request(request):
        if urlsplit(request.url).hostname not in ("127.0.0.1", "localhost", None):
            problems.append(f"A request left for {request.url}")

    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        context.set_default_timeout(PATIENCE_MS)
        page = context.new_page()
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("console", check_console)
        page.on("request", check_request)
        yield page
    assert not problems


def sign_in(page, server, path="/dashboard/"):
    """Signs in with the admin token, and opens the path."""
    page.goto(f"{server.url}/dashboard/login")
    if not page.is_visible("[name=token]"):  # It is folded away once anybody has a password.
        page.get_by_text("Use the admin token").click()
    page.fill("[name=token]", server.admin_token)
    page.press("[name=token]", "Enter")
    page.wait_for_url(lambda url: "/login" not in url)
    page.goto(server.url + path)
