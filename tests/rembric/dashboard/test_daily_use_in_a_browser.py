"""Double clicks, reloads, Back, keys and phones."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser import sign_in
from tests.rembric.dashboard.test_browser import POPULATE, press
from tests.rembric.transfer.test_interfaces import EXCEL
from tests.server import Server

pytestmark = pytest.mark.full


@pytest.fixture(scope="module")
def install():
    with Server() as server:
        server.python(POPULATE)
        yield server


@pytest.fixture(params=["scripts", "no scripts"])
def any_page(request, page, browser):
    if request.param == "scripts":
        yield page
    else:
        with browser.new_context(java_script_enabled=False) as context:
            yield context.new_page()


def button(page, name):
    return page.get_by_role("button", name=re.compile(f"^{name}( [A-Z0-9])?$")).first


def click_twice(page, target, pause):
    """Two clicks on one spot, whatever is there by the second."""
    target.click(trial=True)
    box = target.bounding_box()
    for _ in range(2):
        page.mouse.click(box["x"] + 12, box["y"] + box["height"] / 2)
        page.wait_for_timeout(pause)
    page.wait_for_load_state("networkidle")


def works(page, install, secret):
    return page.request.get(
        f"{install.url}/healthz", headers={"Authorization": f"Bearer {secret}"}
    ).ok


@pytest.mark.parametrize("pause", [0, 250])
def test_a_double_click_on_delete_deletes_one(any_page, install, pause):
    page = any_page
    sign_in(page, install, "/dashboard/prompts?deleted=too")
    click_twice(page, button(page, "Delete"), pause)
    expect(page.locator(".notices")).to_contain_text("Deleted “Review a migration”")
    page.reload()
    expect(page.locator("#results .badge")).to_have_text("deleted")
    button(page, "Restore").click()
    expect(page.locator(".notices")).to_contain_text("Restored")


@pytest.mark.parametrize("pause", [0, 250])
def test_a_double_click_in_the_inbox_decides_one(any_page, install, pause):
    page = any_page
    sign_in(page, install, "/dashboard/inbox?project=storefront&at=2")
    click_twice(page, button(page, "Confirm"), pause)
    expect(page.locator(".sidebar .count")).to_have_text("4")
    button(page, "Undo").click()
    expect(page.locator(".sidebar .count")).to_have_text("5")


@pytest.mark.parametrize("start", ["/dashboard/tokens?new=1", "/admin/oauth/token/add/"])
def test_a_double_click_on_create_shows_the_secret_of_one_token(any_page, install, start, request):
    page = any_page
    sign_in(page, install, start)
    page.get_by_label("Name").fill(request.node.callspec.id)
    page.get_by_label("Read only").check()
    page.get_by_label("All projects").check()
    click_twice(page, button(page, "Create token"), 0)
    assert works(page, install, page.locator("#secret").inner_text())


def test_a_reload_does_not_rotate_again(any_page, install):
    page = any_page
    sign_in(page, install, "/admin/oauth/token/?q=laptop")
    page.get_by_role("link", name="laptop").click()
    page.get_by_role("link", name="Rotate", exact=True).click()
    button(page, "Rotate").click()
    secret = page.locator("#secret").inner_text()
    page.reload()
    assert works(page, install, secret)


def test_adding_and_revising_in_place_leave_back_alive(page, install):
    sign_in(page, install, "/dashboard/sessions")
    page.get_by_role("link", name="Memories", exact=True).click()
    page.evaluate("window.neverReloaded = true")
    button(page, "Add a memory").click()
    page.get_by_label("Project", exact=True).select_option(label="default")
    page.get_by_label("Title").fill("Packages")
    page.get_by_label("Content").fill("Keep pkg/__init__.py empty.")
    click_twice(page, button(page, "Add a memory"), 0)
    expect(page.locator(".notice:visible")).to_have_text(re.compile("Added “Packages”"))
    assert page.evaluate("window.neverReloaded")

    page.get_by_role("link", name="Packages").click()
    button(page, "Pin").click()
    expect(button(page, "Undo")).to_be_visible()
    button(page, "Revise").click()
    page.get_by_label("Content").fill("Lint src/**/*.ts too.")
    click_twice(page, button(page, "Revise"), 0)
    expect(page.locator(".notice:visible")).to_have_text(re.compile("Revised “Packages”"))
    page.reload()
    expect(page.locator("article .prose")).to_have_text("Lint src/**/*.ts too.")
    for heading in ("Memories", "Sessions"):
        page.go_back()
        expect(page.get_by_role("heading", level=1)).to_have_text(heading)


def test_keys_work_after_a_filter_and_moving_on_keeps_undo(page, install):
    sign_in(page, install, "/dashboard/inbox")
    item, count = page.get_by_label("The current item"), page.locator(".sidebar .count")
    page.get_by_label("All projects").focus()
    page.get_by_label("All projects").select_option("storefront")
    expect(item).to_contain_text("1 of 4")
    press(page, "b")
    expect(count).to_have_text("4")
    press(page, "j")
    expect(item).to_contain_text("2 of 3")
    press(page, "u")
    expect(item).to_contain_text("1 of 4")


def test_a_proposal_is_edited_by_its_key(page, install):
    sign_in(page, install, "/dashboard/inbox")
    press(page, "e")
    page.get_by_label("Text").fill("Ask finance first.")
    button(page, "Edit and approve").click()
    expect(page.locator(".notices")).to_contain_text("in your words")
    expect(page).to_have_url(f"{install.url}/dashboard/inbox")
    button(page, "Undo").click()
    expect(page.get_by_label("The current item")).to_contain_text("See BILL-77.")


@pytest.mark.parametrize("size", [(360, 640), (1280, 500)])
def test_the_notice_covers_no_button_of_the_next_item(page, install, size):
    page.set_viewport_size({"width": size[0], "height": size[1]})
    sign_in(page, install, "/dashboard/inbox")
    button(page, "Reject").click()
    notice = page.locator(".notices .notice")
    expect(notice).to_be_in_viewport()
    cover = notice.bounding_box()
    for each in page.locator(".case > footer button").all():
        box = each.bounding_box()
        assert box["y"] + box["height"] <= cover["y"] or box["y"] >= cover["y"] + cover["height"]
    button(page, "Undo").click()
    expect(page.locator(".sidebar .count")).to_have_text("5")


def test_an_excel_file_is_uploaded_once_and_imported(page, install):
    sign_in(page, install, "/admin/rembric/import/upload/")
    page.get_by_label("File").set_input_files(
        {"name": "a.csv", "mimeType": "text/csv", "buffer": EXCEL}
    )
    button(page, "Preview").click()
    page.get_by_label("Encoding").select_option(label="Western European (Windows, Excel)")
    page.get_by_label("Dates").select_option("day-first")
    button(page, "Preview again").click()
    page.get_by_label("Content column").select_option("Beschreibung")
    button(page, "Preview again").click()
    expect(page.get_by_role("main")).to_contain_text("Größe prüfen")
    button(page, "Import").dblclick()
    expect(page.get_by_role("main")).to_contain_text("Imported 1 memory")
