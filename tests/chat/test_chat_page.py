"""The caller's page, in headless Chromium."""

import pytest

expect = pytest.importorskip("playwright.sync_api").expect

MARKUP = '<img src="x" onerror="document.title=1"><b>thai</b>'
WISH = "cheap thai food in the centre, and the phone number"


def type_in(page, *texts):
    for text in texts:
        page.get_by_label("Your message").fill(text)
        page.keyboard.press("Enter")


def opened(page, server, *texts):
    page.goto(server.url)
    expect(page.locator("#log .system")).to_have_count(1)
    type_in(page, *texts)
    expect(page.locator("#log .system")).to_have_count(1 + len(texts))


def stored(server):
    """The last conversation's messages and replies, in turn."""
    exchanges = server.service.exchanges(server.service.store.conversations()[-1].id)
    return [text for exchange in exchanges for text in (exchange.text, exchange.reply)]


def shows_what_is_stored(page, server, messages):
    expect(page.locator("#log .caller")).to_have_text(messages)
    assert page.locator(".bubble").all_inner_texts()[1:] == stored(server)


def test_chatting_by_keyboard(host, page, fits):
    server = host()
    opened(page, server, f"{MARKUP} {'w' * 80}")
    page.reload()
    expect(page.locator(".caller")).to_contain_text(MARKUP)
    assert page.locator("#log img, #log b").count() == 0
    assert fits()
    page.keyboard.type("bye\n")
    expect(page.get_by_text("Did you get what")).to_be_visible()
    for key in ("Enter", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_text("Thank you for your answer")).to_be_visible()
    assert server.service.store.ratings(0) == {"caller": 1}


@pytest.mark.parametrize(
    ("button", "votes"), [("yes", {"caller": 1}), ("no", {"caller": 0}), ("Skip", {})]
)
def test_the_transcript_outlasts_a_double_tap_and_the_tab(host, page, button, votes):
    server = host()
    opened(page, server, WISH, "bye")
    box = page.get_by_role("button", name=button, exact=True).bounding_box()
    for _ in range(2):
        page.touchscreen.tap(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        page.wait_for_timeout(200)
    expect(page.locator("#log")).to_contain_text("01632")
    assert (server.service.store.ratings(0), len(server.service.store.conversations())) == (
        votes,
        1,
    )

    again = page.context.new_page()
    page.close()
    again.goto(server.url)
    expect(again.locator("#log")).to_contain_text("01632")
    expect(again.locator("#rating")).to_be_visible(visible=bool(votes))


def test_a_new_chat_keeps_the_earlier_ones_until_they_are_cleared(host, page):
    opened(page, host(), WISH, "bye")
    page.get_by_role("button", name="Start a new chat").click()
    expect(page.locator("#log .bubble")).to_have_count(1)
    page.reload()
    expect(page.locator("#earlier")).to_contain_text("01632")
    page.get_by_role("button", name="Clear earlier chats").click()
    page.reload()
    expect(page.locator(".bubble")).to_have_count(1)


def test_a_caller_changes_their_stars(host, page, fits):
    server = host(scale="stars")
    opened(page, server, WISH, "bye")
    for stars in (2, 4):
        page.get_by_role("button", name=f"{stars} stars").click()
        expect(page.get_by_role("button", pressed=True)).to_have_text(f"{stars}★")
    assert server.service.store.ratings(0) == {"caller": 4}
    assert fits()


def test_a_message_after_the_idle_limit_is_given_back_with_the_reason(host, page):
    server = host()
    opened(page, server, WISH)
    server.service.hang_up(server.service.store.conversations()[0].id)
    type_in(page, "greek, then")
    expect(page.get_by_role("alert")).to_contain_text("not sent")
    expect(page.get_by_text("had been quiet for a while")).to_be_in_viewport()
    expect(page.get_by_label("Your message")).to_have_value("greek, then")
    page.get_by_role("button", name="Send in a new chat").click()
    expect(page.locator("#log .caller")).to_have_text(["greek, then"])
    expect(page.locator("#earlier")).to_contain_text("01632")


def test_a_first_message_after_the_idle_limit_just_goes_through(host, page):
    server = host()
    opened(page, server)
    server.service.hang_up(server.service.store.conversations()[0].id)
    type_in(page, WISH)
    shows_what_is_stored(page, server, [WISH])


@pytest.mark.parametrize("reloads", [False, True])
def test_two_messages_on_a_stalled_connection_both_arrive(host, page, reloads):
    server, stalled = host(), []
    opened(page, server)
    with page.expect_request("**/messages"):
        page.route("**/messages", lambda route: stalled.append(route))
        type_in(page, WISH, "and the address?")
    expect(page.locator("#outbox .caller")).to_have_text([WISH, "and the address?"])
    page.route("**/messages", lambda route: route.continue_())
    stalled[0].abort()
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    if reloads:
        page.reload()
    else:
        page.clock.fast_forward(2000)
    shows_what_is_stored(page, server, [WISH, "and the address?"])
    expect(page.get_by_role("alert")).to_be_hidden()


def test_a_lost_reply_is_shown_before_the_next_message_is_sent(host, page):
    server = host()
    opened(page, server, WISH)
    page.route("**/messages", lambda route: (route.fetch(), route.abort()), times=1)
    type_in(page, "greek food instead")
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    type_in(page, "postcode?")
    page.clock.fast_forward(2000)
    shows_what_is_stored(page, server, [WISH, "greek food instead", "postcode?"])


def test_the_turn_limit_is_given_as_the_reason(host, page):
    opened(page, host(max_turns=1), WISH, "and the address?")
    expect(page.locator("#ended")).to_contain_text("limit of messages")
    expect(page.locator(".system").last).to_contain_text("limit")
