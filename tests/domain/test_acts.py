import pytest
from hypothesis import given
from hypothesis import strategies as st

from dialgym import DialgymError
from dialgym.domain import Act, Vocabulary, format_acts, parse_acts
from dialgym.domain.spelling import standard_act
from dialgym.tables.cells import read_number

acts = st.builds(
    Act, st.sampled_from(["inform", "bye", "canthelp.exception"]), st.text(), st.text()
)


@given(st.lists(acts, max_size=4))
def test_any_utterance_reads_back(utterance):
    assert parse_acts(format_acts(utterance)) == tuple(utterance)


@given(st.lists(acts, max_size=8))
def test_any_act_decodes_back(utterance):
    vocabulary = Vocabulary()
    assert vocabulary.decode_all([vocabulary.encode(act) for act in utterance]) == tuple(utterance)


@pytest.mark.parametrize(
    "text", ["inform(food=thai", 'inform(a="b)', "(x)", f'a(b{" " * 99_999}"c")']
)
def test_broken_notation_is_refused(text):
    with pytest.raises(DialgymError, match="as dialogue acts"):
        parse_acts(text)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("Expl-Conf(Food=Thai)", Act("confirm", "food", "Thai")),
        ("impl-conf(area=north)", Act("implicit_confirm", "area", "north")),
        ("welcomemsg", Act("hello")),
        ("request(slot=Phone)", Act("request", "phone")),
        ("request(phone=?)", Act("request", "phone")),
        ("inform(area=Don’t care)", Act("inform", "area", "dontcare")),
        ("inform(area='north')", Act("inform", "area", "north")),
        ("inform(food!=thai)", Act("deny", "food", "thai")),
        ("offer(name=Any)", Act("offer", "name", "Any")),
        ("book(day=monday)", Act("book", "day", "monday")),
        ("null()", None),
    ],
)
def test_other_spellings(written, meant):
    assert standard_act(*parse_acts(written)) == meant


def test_a_comma_before_three_digits_is_never_guessed():
    assert [read_number(text) for text in ("4,5", "0,125", "1,234", "−2", "1e999")] == [
        4.5,
        0.125,
        None,
        -2,
        None,
    ]
    assert read_number("1,234", decimal_comma=True) == 1.234
