import re
import uuid

import pytest

from tests.browser import sign_in

pytestmark = pytest.mark.full


@pytest.fixture
def expect():
    from playwright.sync_api import expect

    return expect


@pytest.fixture
def slug(page, server):
    """A new project, made in admin by the signed-in administrator."""
    slug = f"admin-{uuid.uuid4().hex[:8]}"
    sign_in(page, server, "/admin/memories/project/")
    follow(page, "Add a project")
    page.get_by_label("Slug").fill(slug)
    press(page, "Add a project")
    return slug


@pytest.fixture
def secret(page, server, slug):
    page.goto(f"{server.url}/admin/oauth/token/")
    follow(page, "Create token")
    page.get_by_label("Name").fill(slug)
    page.get_by_label("Read and write").check()
    page.get_by_label(slug).check()
    press(page, "Create token")
    return page.locator("#secret").inner_text()


@pytest.fixture
def call(page, server, slug, secret):
    def call_tool(name, **arguments):
        params = {"name": name, "arguments": arguments}
        response = page.request.post(
            f"{server.url}/mcp/{slug}",
            data={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params},
            headers={
                "Authorization": f"Bearer {secret}",
                "Accept": "application/json, text/event-stream",
            },
        )
        return response.json()["result"]["structuredContent"]

    return call_tool


def follow(page, name):
    with page.expect_navigation():
        page.get_by_role("main").get_by_role("link", name=name, exact=True).click()


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=re.compile(f"^{name}")).click()


def save(call, content):
    return call("memory.save", type="project", title=content, content=content)


def believed(call):
    return sorted(row["content"] for row in call("memory.search")["memories"])


def test_a_minted_token_works_and_is_shown_once(page, secret, call):
    assert secret not in page.url
    assert believed(call) == []
    follow(page, "Done")
    assert secret not in page.content()


def test_searching_revising_and_undoing(page, server, slug, call, expect):
    save(call, "The port is 80")
    save(call, "Deploys run on Fridays")
    page.goto(f"{server.url}/admin/memories/memory/?project={slug}")
    page.get_by_role("searchbox").fill("port")
    expect(page.locator("#result_list tbody tr")).to_have_count(1)
    follow(page, "The port is 80")
    follow(page, "Revise")
    page.get_by_label("Content").fill("The port is 443")
    press(page, "Revise")
    expect(page.locator("ins")).to_have_text("443")
    assert believed(call) == ["Deploys run on Fridays", "The port is 443"]

    page.get_by_role("button", name="Undo").click()
    expect(page.locator(".notices")).to_contain_text("Undone")
    assert believed(call) == ["Deploys run on Fridays", "The port is 80"]


def test_overruling_an_agent_and_undoing_it_in_the_journal(page, server, slug, call, expect):
    old, new = save(call, "Staging listens on 80"), save(call, "Production listens on 443")
    pair = {"memoryIdA": new["id"], "memoryIdB": old["id"]}
    judged = call("memory.compare", relation="supersedes", confidence=1, **pair)
    page.goto(f"{server.url}/admin/memories/relation/{judged['judgmentId']}/change/")
    expect(page.locator(".verdicts button")).to_have_count(7)
    page.get_by_label("Reason").fill("Two environments")
    page.get_by_label("Reason").press("Enter")
    press(page, "Scoped")
    assert len(believed(call)) == 2

    page.goto(f"{server.url}/admin/memories/journalentry/?project={slug}&by=person&about=judgment")
    follow(page, "Judged “Production listens on 443” and “Staging listens on 80”")
    follow(page, "Undo")
    press(page, "Undo")
    assert believed(call) == ["Production listens on 443"]


def test_held_saves_go_live_when_approved(page, server, slug, call):
    page.goto(f"{server.url}/admin/memories/project/?q={slug}")
    follow(page, slug)
    follow(page, "Change settings")
    page.get_by_label("wait for approval").check()
    press(page, "Change settings")
    assert [save(call, text)["status"] for text in ("Apples", "Bricks", "Clouds")] == ["held"] * 3

    queue = f"{server.url}/admin/memories/proposal/?project={slug}"
    page.goto(queue)
    follow(page, "Clouds")
    press(page, "Reject")
    assert believed(call) == []

    page.goto(queue)
    page.locator("#action-toggle").check()
    press(page, "Approve")
    press(page, "Approve")
    assert believed(call) == ["Apples", "Bricks"]


def test_erasing_a_name_shows_what_it_found_first(page, server, slug, call, expect):
    name = f"Tom {slug[-8:]}"
    save(call, f"Ask {name} about billing")
    save(call, f"{name.upper()} left in May")
    page.goto(f"{server.url}/admin/")
    follow(page, "Erase a secret")
    page.get_by_label("Text").fill(name)
    press(page, "Find it")
    expect(page.get_by_role("main")).to_contain_text("Memories and prompts that hold it: 2.")
    assert len(believed(call)) == 2
    assert name not in page.url

    page.get_by_label("left in May").uncheck()
    page.get_by_label("Erase it for good").check()
    press(page, "Erase")
    expect(page.locator(".notices")).to_contain_text("that still hold the text: 1.")
    assert believed(call) == [f"{name.upper()} left in May"]


def test_erasing_a_memory_offers_what_quotes_it(page, server, slug, call, expect):
    text = f"The door of {slug} opens at nine"
    save(call, text)
    save(call, f"Ana said: {text.lower()}")
    save(call, "Deploys run on Fridays")
    page.goto(f"{server.url}/admin/memories/memory/?project={slug}")
    follow(page, text)
    follow(page, "Erase")
    expect(page.get_by_label("Ana said")).to_be_checked()
    page.get_by_label("Erase it for good").check()
    press(page, "Erase")
    expect(page.locator(".notices")).to_contain_text("Rows erased: 2.")
    assert believed(call) == ["Deploys run on Fridays"]
