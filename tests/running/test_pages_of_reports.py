"""The reports of compare, fit-user and fit-reward, in Chromium, on a phone and at a desk."""

import base64
import re

import pytest

import dialgym
from dialgym import Grid, compare
from dialgym.corpus import Corpus, Dialogue, Turn, Vote
from dialgym.domain import Hypothesis, parse_acts
from dialgym.experiments.fitting.user_fitting import fit_and_report
from dialgym.experiments.reward_fitting import fit_reward

PHONE, DESK = 390, 1280
SENTENCE = "I am sorry, but there is no restaurant that serves that kind of food in the north"
BOXES = "elements => elements.map(element => element.getBoundingClientRect().toJSON())"


def wordy_logs():
    def turn(system, user, words):
        return Turn(parse_acts(system), (Hypothesis(parse_acts(user)),), None, SENTENCE, words)

    missed, last = turn("request(food)", "", SENTENCE), turn("offer(name=x)", "bye()", "w" * 200)
    cross = turn("request(food)", "", "see https://example.org/" + "W" * 200)
    return Corpus.from_dialogues(
        Dialogue(
            f"d{n}",
            [missed] * (1 + n % 9) + [cross] * (n % 9 > 5) + [last],
            votes=[Vote(9 - n % 9)],
        )
        for n in range(90)
    )


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    root = tmp_path_factory.mktemp("reports")
    grid = Grid(
        "TownInfo-v0",
        ["lspi", "gp-sarsa"],
        "distance",
        2,
        0,
        200,
        practice=60,
        env_settings={"max_turns": [10, 20]},
    )
    compare(grid, root / "compare", workers=1, controls=False)
    fit_and_report(dialgym.collect("Restaurants-v0", 200, seed=0)).save(root / "fit-user")
    fit_reward(dialgym.track(wordy_logs()), encoder=None).save(root / "fit-reward")
    return root


@pytest.fixture(scope="module")
def visit(folders, browser):
    """Open a command's report at a width."""
    page = browser.new_page()

    def visit(command, width):
        page.set_viewport_size({"width": width, "height": 800})
        page.goto((folders / command / "report.html").as_uri())
        return page

    return visit


def plots_of(page):
    """Put each plot that the page shows on a blank one, at the same size, where it can be read."""
    images = page.locator("img").evaluate_all("all => all.map(i => [i.currentSrc, i.width])")
    assert images
    for source, width in images:
        kind, data = source.split(",")
        assert "svg" in kind
        svg = base64.b64decode(data).decode()
        style = f"<style>body {{ margin: 0 }} svg {{ width: {width}px; height: auto }}</style>"
        page.set_content(style + svg[svg.index("<svg") :])
        yield page


every_page = pytest.mark.parametrize("command", ["compare", "fit-user", "fit-reward"])
both_widths = pytest.mark.parametrize("width", [PHONE, DESK])


@every_page
@both_widths
def test_plot_text_is_readable_and_whole(visit, command, width):
    for plot in plots_of(visit(command, width)):
        texts, (frame,) = (plot.locator(name).evaluate_all(BOXES) for name in ("text", "svg"))
        assert len(texts) > 5
        sizes = "all => all.map(t => t.getBBox().height * Math.hypot(t.getCTM().a, t.getCTM().b))"
        assert min(plot.locator("text").evaluate_all(sizes)) >= 13
        for text in texts:
            assert frame["left"] <= text["left"] < text["right"] <= frame["right"]
            assert frame["top"] <= text["top"] < text["bottom"] <= frame["bottom"]


@every_page
@both_widths
def test_every_cell_is_on_screen(visit, command, width):
    page = visit(command, width)
    page.locator("details").evaluate_all("all => all.forEach(fold => fold.open = true)")
    cells = page.locator("td, p, code, img").evaluate_all(BOXES)
    assert len(cells) > 20
    assert all(0 <= cell["left"] < cell["right"] <= width for cell in cells)
    spills = "all => all.filter(e => e.scrollWidth > e.clientWidth + 1).map(e => e.outerHTML)"
    assert page.locator("html, figure, figure > div, td").evaluate_all(spills) == []


@every_page
def test_every_table_and_figure_is_named_and_explained_in_words(visit, command):
    page = visit(command, DESK)
    titles = page.locator("h3").all_text_contents()
    captions = page.locator("figcaption p").all_text_contents()
    assert len(set(titles)) == len(captions) == page.locator("figure").count() > 3
    assert all(len(caption.split()) >= 6 and caption.endswith(".") for caption in captions)
    assert not [name for name in page.locator("th").all_text_contents() if "_" in name]


@both_widths
def test_a_transcript_reads_as_a_conversation(visit, width):
    page = visit("fit-reward", width)
    system, user = (
        page.locator(f".{who}:visible").evaluate_all(BOXES) for who in ("system", "user")
    )
    assert system[0]["left"] < user[0]["left"]
    assert system[0]["bottom"] <= user[0]["top"] < system[1]["top"]
    tops = "words => new Set([...words.getClientRects()].map(box => box.top)).size"
    lines = page.get_by_text(SENTENCE).first.evaluate(tops)
    assert len(SENTENCE.split()) / lines >= 4


def test_the_turn_that_went_wrong_is_in_sight_and_those_far_from_it_are_folded(visit):
    worst = visit("fit-reward", PHONE).locator("figure:has(.marked)").first
    assert worst.locator(".marked").is_visible()
    assert worst.locator(".turn:visible").count() <= 7 < worst.locator(".turn").count()


def test_settings_are_folded_away(visit):
    page = visit("compare", DESK)
    versions = page.get_by_role("cell", name="numpy")
    assert not versions.is_visible()
    page.get_by_text("Settings and versions").click()
    assert versions.is_visible()


def test_success_is_a_percentage_in_tables_and_plots(visit):
    page = visit("compare", DESK)
    cells = page.locator("td[data-label=success]").all_text_contents()
    assert len(cells) == 6
    assert all(len(re.findall(r"\d%", cell)) == 3 for cell in cells)
    for plot in plots_of(page):
        axis = plot.locator("g[id^='matplotlib.axis']", has_text="success").last
        *ticks, _ = axis.locator("text").all_text_contents()
        assert ticks
        assert all(tick.endswith("%") for tick in ticks)


@both_widths
def test_the_arrows_of_lowers_and_raises_part_at_zero(visit, width):
    plots = plots_of(visit("fit-reward", width))
    plot = next(plot for plot in plots if plot.get_by_text("raises").count())
    (arrows,) = plot.get_by_text("raises").evaluate_all(BOXES)
    (zero,) = plot.get_by_text(re.compile(r"^0(\.0+)?$")).evaluate_all(BOXES)
    assert arrows["left"] + arrows["right"] == pytest.approx(zero["left"] + zero["right"], abs=4)
