"""Chromium, on the real server, doing what a herd manager does."""

import shutil

import pytest

from farmcam.store.database import open_database
from farmcam.web.access.credentials import set_password
from tests.store.farm import row
from tests.web.site import PAGES, PASSWORD, add, serving, stock

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect

OFFLINE = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
OFFLINE += ["--disable-background-networking", "--disable-component-update"]
SCREENS = {
    "phone": {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True},
    "desktop": {"viewport": {"width": 1280, "height": 800}},
}


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    expect.set_options(timeout=30_000)
    with playwright.sync_playwright() as driver:
        launched = driver.chromium.launch(executable_path=chromium, args=OFFLINE)
        yield launched
        launched.close()


@pytest.mark.parametrize("screen", SCREENS)
def test_login_first_naming_a_correction_and_an_undo(home, browser, screen):
    set_password(home, PASSWORD)
    with (
        open_database(home) as database,
        serving(home) as url,
        browser.new_context(**SCREENS[screen]) as context,
    ):
        herd = stock(database)
        long_tag = add(database, "NL 6802 5082 9 840003123456789", name="Highfield Goldwyn Marigold")
        page, asked, complaints = context.new_page(), [], []
        page.on("request", lambda request: asked.append(request.url))

        def press(name, within=page):
            within.get_by_role("button", name=name, exact=True).first.click()

        page.goto(url)
        page.get_by_label("password").fill("not the password")
        press("Log in")
        expect(page.get_by_role("alert")).to_contain_text("not the password")
        page.get_by_label("password").fill(PASSWORD)
        press("Log in")
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", complaints.append)

        page.get_by_role("navigation").get_by_role("link", name="Review").click()
        card = page.locator("#card-1")
        expect(card.locator("img").first).to_have_js_property("naturalWidth", 48)
        card.get_by_label("Her ear tag").fill("0900")
        page.keyboard.press("Enter")
        expect(page.get_by_role("status")).to_contain_text("as 0900")
        assert row(database, herd.stray.seen[0]).tag == "0900"

        page.get_by_role("link", name="Sightings", exact=True).click()
        page.get_by_label("Tag").fill("412")
        press("Show")
        expect(page.locator(".tile")).to_have_count(3)
        page.locator(".tile").first.click()
        press("Not her")
        expect(page.get_by_role("status")).to_contain_text("is not 0412")
        assert row(database, herd.daisy.seen[-1]).tag is None
        press("Undo", page.get_by_role("status"))
        expect(page.get_by_role("status")).to_contain_text("Undid")
        assert row(database, herd.daisy.seen[-1]).tag == "0412"

        page.get_by_role("link", name="Barn walk").click()
        page.wait_for_url("**/walk")
        page.locator("summary").nth(1).click()
        expect(page.get_by_label("Her ear tag").nth(1)).to_be_focused()
        page.keyboard.type("777\n")
        expect(page.locator("summary").nth(1)).to_contain_text("0777")

        for address in (
            [*PAGES, f"/cows/{long_tag.id}", f"/cows/{herd.steer.id}"] if screen == "phone" else []
        ):
            page.goto(url + address)
            assert page.evaluate("document.documentElement.scrollWidth") <= 360, address
        press("Log out")
        expect(page.get_by_role("heading", name="Log in")).to_be_visible()
    assert complaints == []
    assert [address for address in asked if not address.startswith((url, "data:"))] == []
