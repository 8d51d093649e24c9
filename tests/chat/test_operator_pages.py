"""The operator's page and the rating queue, in headless Chromium."""

import re

import pytest

from dialgym import Corpus

expect = pytest.importorskip("playwright.sync_api").expect

MARKUP = '<img src="x" onerror="document.title=1"><b>thai</b>'


def with_calls(server, count):
    return [server.talk(MARKUP, "bye") for _ in range(count)]


def first_row(page, server):
    page.goto(server.operator_url)
    page.locator("summary").first.click()
    return page.locator("details[open]")


def sign_in(page, text):
    page.get_by_label("Link or token").fill(text)
    page.keyboard.press("Enter")


def test_a_vote_is_changed_and_undone_beside_the_callers(host, page, fits):
    server = host()
    (path,) = with_calls(server, 1)
    row = first_row(page, server)
    expect(row.locator(".caller").first).to_have_text(MARKUP)
    assert page.locator("#rows img, #rows b").count() == 0
    assert fits()
    row.get_by_role("button", name="no").click()
    expect(row.locator(".votes span")).to_have_text(["You: no"])
    server.client.post(f"{path}/rating", json={"success": False}).raise_for_status()
    row.get_by_role("button", name="yes").click()
    expect(row.locator(".votes span")).to_have_text(["Caller: no", "You: yes"])
    expect(page.locator("svg polyline")).to_have_count(3)
    row.get_by_role("button", name="Undo").click()
    expect(row.locator(".votes span")).to_have_text(["Caller: no"])
    expect(row.get_by_role("button", pressed=True)).to_have_count(0)


def test_a_rating_that_fails_says_so_beside_its_buttons_until_the_next_try(host, page):
    server = host()
    with_calls(server, 25)
    page.goto(server.operator_url)
    row = page.locator("details").nth(20)
    row.locator("summary").click()
    page.route("**/rating", lambda route: route.abort(), times=1)
    row.get_by_role("button", name="no").click()
    expect(row.get_by_role("alert")).to_contain_text("Not saved")
    with_calls(server, 2)
    page.clock.fast_forward(5000)
    expect(page.locator(".number").first).to_have_text("#27")
    row = page.locator("details[open]")
    expect(row.get_by_role("alert")).to_be_in_viewport()
    row.get_by_role("button", name="no").click()
    expect(row.get_by_role("alert")).to_be_hidden()


@pytest.mark.parametrize("new", [2, 30])
def test_the_list_goes_on_updating_around_an_open_row(host, page, new):
    server = host()
    with_calls(server, 3)
    row = first_row(page, server)
    top = row.bounding_box()["y"]
    with_calls(server, new)
    page.clock.fast_forward(5000)
    expect(page.locator(".number").first).to_have_text(f"#{3 + new}")
    expect(row.locator(".number")).to_have_text("#3")
    assert row.bounding_box()["y"] == pytest.approx(top, abs=1)


def test_older_rows_come_once_and_the_unrated_can_be_shown_alone(host, page):
    server = host()
    paths = with_calls(server, 60)
    page.goto(server.operator_url)
    older = page.get_by_role("button", name="Show older")
    older.evaluate("button => { button.click(); button.click(); }")
    expect(page.locator(".number")).to_have_text([f"#{n}" for n in range(60, 10, -1)])
    older.click()
    expect(page.locator(".number")).to_have_text([f"#{n}" for n in range(60, 0, -1)])
    expect(older).to_be_hidden()
    server.client.post(f"{paths[-1]}/rating", json={"success": True})
    page.get_by_label("Unrated only").check()
    expect(page.locator(".number")).to_have_text([f"#{n}" for n in range(59, 34, -1)])


def test_signing_in_again_after_a_restart_and_signing_out(host, page):
    server = host(token="correct-horse-battery")
    with_calls(server, 1)
    page.goto(f"{server.url}/operator")
    for wrong in ("wrong", "pässwörd ✓"):
        sign_in(page, wrong)
        expect(page.get_by_role("alert")).to_contain_text("not this server's token")
    sign_in(page, " correct-horse-battery ")
    expect(page.locator("#dialogues")).to_have_text("1")
    page.reload()
    expect(page.locator("details")).to_be_visible()

    server.stop()
    page.clock.fast_forward(5000)
    expect(page.get_by_role("alert")).to_be_in_viewport()
    server = host(port=server.port, token="a-new+token&more")
    page.clock.fast_forward(5000)
    expect(page.get_by_role("alert")).to_contain_text("Sign in again")
    assert "Bearer" not in page.inner_text("body")
    sign_in(page, f"Operator: {server.url}/operator?token=a-new%2Btoken%26more ")
    expect(page.locator("details")).to_be_visible()
    assert "token" not in page.url

    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Link or token")).to_be_visible()
    expect(page.locator("details")).to_have_count(0)
    page.goto(f"{server.url}/queue")
    expect(page.get_by_label("Link or token")).to_be_visible()


def press(page, key, count):
    page.keyboard.press(key)
    expect(page.locator("#count")).to_have_text(f"{count} rated")


def test_the_three_numbers_are_told_apart_and_the_queue_gives_the_estimate(host, page, fits):
    server = host()
    for n, path in enumerate(with_calls(server, 20)[:4]):
        server.client.post(f"{path}/rating", json={"success": n > 0})
    page.goto(server.operator_url)
    expect(page.locator(".guess")).to_have_text([re.compile(r"Model: \d+% chance of success")] * 20)
    expect(page.locator(".card", has_text="Share of yeses")).to_contain_text("75%3 of 4 ratings")
    estimate = page.locator(".card", has_text="Estimated success")
    expect(estimate).to_contain_text("No estimate yet")

    page.get_by_role("link", name="Rate dialogues").click()
    expect(page.locator("#others")).to_have_text("20 waiting")
    first = page.inner_text("#name")
    assert fits()
    press(page, "n", 1)
    press(page, "u", 0)
    expect(page.locator("#name")).to_have_text(first)
    page.keyboard.press("s")
    expect(page.locator("#others")).to_have_text("1 skipped · 19 waiting")
    for count, key in enumerate("yYynyy", 1):
        press(page, key, count)
    page.get_by_role("button", name="yes").dblclick(delay=100)
    page.get_by_role("link", name="Overview").click()
    expect(estimate).to_contain_text(re.compile(r"interval: \d+% to \d+%, from 7 drawn at random"))


def test_rating_any_logs_by_keyboard(launch, page, fits, tmp_path):
    said = [f"{MARKUP} {n} {'w' * 80}" for n in range(3)]
    corpus = Corpus.from_messages([{"role": "user", "content": text}] for text in said)
    corpus.save(tmp_path / "logs.jsonl")
    server = launch("rate", tmp_path / "logs.jsonl", "--scale", "stars", "--encoder", "none")
    page.goto(server.operator_url)
    expect(page.locator(".caller")).to_contain_text(MARKUP)
    assert page.locator("#log img, #log b").count() == 0
    assert fits()
    page.route("**/queue/*", lambda route: route.abort(), times=1)
    page.keyboard.press("1")
    expect(page.get_by_role("alert")).to_contain_text("Not saved")
    for count, key in enumerate("425", 1):
        press(page, key, count)
    expect(page.get_by_text("No dialogue is waiting")).to_be_visible()
    rows = (tmp_path / "logs-ratings.csv").read_text().splitlines()[1:]
    assert [row.split(",")[1:] for row in rows] == [[stars, "", "1.0"] for stars in "425"]
