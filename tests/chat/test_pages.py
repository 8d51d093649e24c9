"""Both pages, in headless Chromium."""

import shutil

import pytest

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect

MARKUP = '<img src="x" onerror="document.title=1"><b>thai</b>'
PHONE = {"width": 360, "height": 640}


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("needs chromium on PATH")
    expect.set_options(timeout=30_000)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """A phone's page, which must throw no error and load nothing from elsewhere."""
    with browser.new_context(viewport=PHONE) as context:
        page, errors, urls = context.new_page(), [], []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: urls.append(request.url))
        yield page
    assert errors == []
    assert all(url.startswith("http://127.0.0.1:") for url in urls)


def type_in(page, text):
    page.keyboard.type(text)
    page.keyboard.press("Enter")


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_chatting_by_keyboard(serve, page):
    server = serve()
    page.goto(server.url)
    replies, said = page.locator(".system"), page.locator(".caller")
    expect(replies).to_contain_text(["Hello"])
    type_in(page, f"{MARKUP} {'w' * 80}")
    type_in(page, "phone number?")
    expect(replies.nth(2)).to_contain_text("01632")
    page.reload()
    expect(said.first).to_contain_text(MARKUP)
    assert page.locator("#log img, #log b").count() == 0
    assert fits(page)

    # A reply that is lost on its way back: sending again must not count twice.
    page.route("**/messages", lambda route: (route.fetch(), route.abort()), times=1)
    type_in(page, "postcode")
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    page.keyboard.press("Enter")
    expect(replies.nth(3)).to_contain_text("postcode")

    type_in(page, "bye")
    expect(page.get_by_text("Did you get what")).to_be_visible()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Thank you for your answer")).to_be_visible()
    (dialogue,) = server.operator("dialogues")["dialogues"]
    assert (dialogue["rating"], len(dialogue["exchanges"])) == (True, 4)
    page.keyboard.press("Enter")
    expect(replies).to_have_count(1)


def test_the_operator_signs_in_and_adds_a_rating(serve, page):
    server = serve("--token", "correct-horse-battery")
    for _ in range(26):
        conversation = server.client.post("/api/conversations").json()["id"]
        for text in (MARKUP, "bye"):
            server.client.post(f"/api/conversations/{conversation}/messages", json={"text": text})

    page.goto(f"{server.url}/operator")
    page.get_by_label("Token").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("not this server's token")
    page.get_by_label("Token").fill("correct-horse-battery")
    page.keyboard.press("Enter")
    expect(page.locator("#dialogues")).to_have_text("26")
    assert "horse" not in page.url
    page.reload()
    page.get_by_role("button", name="Show older").click()
    expect(page.locator("details")).to_have_count(26)

    row = page.locator("details").first
    row.locator("summary").click()
    expect(row.locator(".caller").first).to_have_text(MARKUP)
    assert page.locator("#rows img, #rows b").count() == 0
    assert fits(page)
    row.get_by_role("button", name="No").click()
    expect(row.locator(".rating")).to_have_text("You said no")
    expect(page.locator("#given")).to_have_text("1")
    expect(page.locator("svg polyline")).to_have_count(3)
    page.get_by_label("Unrated only").check()
    expect(page.locator(".number").first).to_have_text("#25")
