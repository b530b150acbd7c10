import os
import shutil
from urllib.parse import quote

import pytest
from playwright.sync_api import expect, sync_playwright
from starlette.responses import HTMLResponse

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def url(client, listen):
    return listen(client.app)


@pytest.fixture
def page(browser, url):
    with browser.new_context(base_url=url) as context:
        page = context.new_page()
        page.set_default_timeout(60_000)
        yield page


def test_every_page_fits_a_phone_and_loads_cleanly(page, url, markup):
    faults, requested = [], []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("dialog", lambda dialog: faults.append(dialog.message))
    page.on("request", lambda request: requested.append(request.url))
    page.set_viewport_size({"width": 360, "height": 740})
    odd_tag = quote(f"c#/{markup}", safe="")
    for path in ("/", "/members", "/members/m001", "/tags", f"/tags/{odd_tag}", "/review", "/docs"):
        page.goto(path)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
    assert faults == []
    assert all(address.startswith(url) for address in requested)


def test_results_follow_typing_in_both_languages(page):
    page.goto("/")
    page.keyboard.type("Aphids on my tomatoes")
    expect(page.locator("#tags .chosen", has_text="tomatoes")).to_be_visible()
    expect(page.locator("#evidence p mark[data-for*=tag]", has_text="tomatoes")).to_be_visible()
    expect(page.locator("#experts a").first).to_be_visible()
    page.get_by_label("Title").fill("月季的叶子发黄，应该怎么浇水？")
    expect(page.locator("#tags .chosen", has_text="月季")).to_be_visible()
    expect(page.locator("#keyphrases .chip", has_text="月季").first).to_be_visible()


def test_members_are_found_as_one_types(page):
    page.goto("/members")
    page.get_by_label("Search").press_sequentially("m003")
    expect(page.get_by_role("status")).to_have_text("1 member")
    page.locator("tbody .name").press("Enter")
    expect(page.locator(".lead")).to_contain_text("Member m003")


def test_review_by_keyboard(page, client):
    first, second, _, fourth, fifth = client.engine.served.review.waiting()[:5]
    page.goto("/review")
    for key in "arjaaku":
        page.keyboard.press(key)
    page.keyboard.press("k")
    page.keyboard.press("r")
    expect(page.locator("#rejected")).to_have_text("2")
    assert client.engine.store.decided() == {first.key: True, second.key: False, fourth.key: False}
    page.reload()
    expect(page.locator("#accepted")).to_have_text("1")
    expect(page.locator("[name=post]").nth(1)).to_have_value(fifth.post.id)


def test_a_decision_that_was_not_stored_says_so(page, folder):
    page.goto("/review")
    (folder / "feedback.sqlite").unlink()
    (folder / "feedback.sqlite").mkdir()
    page.keyboard.press("a")
    expect(page.locator(".failure").first).to_contain_text("Not stored")
    expect(page.locator("#accepted")).to_have_text("0")


def test_review_works_without_scripts(browser, url):
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto(f"{url}/review")
        page.get_by_role("button", name="Accept").first.click()
        expect(page.locator("#accepted")).to_have_text("1")


def test_the_token_is_the_browsers_password(browser, open_client, listen):
    url = listen(open_client(token="sesame").app)
    with browser.new_context(http_credentials={"username": "any", "password": "sesame"}) as context:
        page = context.new_page()
        page.goto(f"{url}/review")
        page.keyboard.press("a")
        expect(page.locator("#accepted")).to_have_text("1")


def test_a_call_is_sent_from_the_reference(page):
    page.goto("/docs")
    page.locator("#suggest_tags summary").click()
    page.locator("#suggest_tags button").click()
    expect(page.locator("#suggest_tags output")).to_contain_text('"tomatoes"')


def test_a_page_on_another_site_gets_nothing(page, url, client, listen):
    async def other_site(scope, receive, send):
        if scope["type"] == "http":
            await HTMLResponse("<p>Another site</p>")(scope, receive, send)

    source, post, tag = client.engine.served.review.waiting()[0].key
    page.goto(listen(other_site))
    outcomes = page.evaluate(
        """async ([url, fields]) => (await Promise.allSettled([
            fetch(`${url}/api/members/m003`),
            fetch(`${url}/review`,
                  {method: "POST", mode: "no-cors", body: new URLSearchParams(fields)}),
        ])).map((outcome) => outcome.status)""",
        [url, {"source": source, "post": post, "tag": tag, "decision": "accept"}],
    )
    assert outcomes == ["rejected", "rejected"]
    assert client.engine.store.decided() == {}
