import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.text.quotes import QuotedText, quoted_text


def locate(quotes, text):
    return QuotedText(text).locate(quotes)


def found(quotes, text):
    return [span and quoted_text(text, span) for span in locate(quotes, text)]


@pytest.mark.parametrize(
    ("text", "quote", "expected"),
    [
        ("1. Boil  the\n   water.", "Boil the water", "Boil  the\n   water."),
        ("1. Boil it.", "Step 7: boil it", "Boil it."),
        ("- **Boil** the `water`.", "Boil the water.", "**Boil** the `water`."),
        ("**Step 1: Boil it**\nUse a pot.", "Boil it Use a pot.", "Boil it\nUse a pot."),
        ("Say “it’s done”. Go.", 'Say "it\'s done"', "Say “it’s done”."),
        (
            "Buy [a pot](http://a.example/b) now.",
            "Buy a pot now",
            "Buy [a pot](http://a.example/b) now.",
        ),
        ("Run:\n```sh\nls -l\n```\nDone.", "Run: ls -l", "Run:\n```sh\nls -l\n```"),
        ("First wash it, then dry it.", "Dry it", "dry it."),
        ("Ajoutez la cre\u0300me !", "Ajoutez la crème", "Ajoutez la cre\u0300me !"),
        ("先烧水。「再放茶叶」。最后喝。", "再放茶叶", "「再放茶叶」。"),
        ("पानी उबालें। चाय डालें।", "पानी उबालें", "पानी उबालें।"),
        ("Add 15 g of salt.", "Add 1.5 g of salt.", "Add 15 g of salt."),
    ],
)
def test_the_text_comes_from_the_source_however_it_was_quoted(text, quote, expected):
    assert found([quote], text) == [expected]


@pytest.mark.parametrize("quote", ["Heat to 20", "eat to 200", "Heat the oven to 200", "...", "1."])
def test_other_words_are_not_found(quote):
    assert locate([quote], "1. Heat to 200 degrees.") == [None]


def test_repeats_take_a_place_each():
    assert locate(["Rinse.", "Soap.", "Rinse."], "Rinse.\nSoap.\nRinse.") == [
        (0, 6),
        (7, 12),
        (13, 19),
    ]


def test_a_whole_line_beats_a_mention():
    text = "You will stir a lot.\n1. Stir in the flour.\n2. Stir."
    assert locate(["Stir"], text) == [(text.rindex("Stir"), len(text))]


TEXTS = st.lists(st.sampled_from([*"ab1.。「」()[]*`- \n茶éßﬁ\ud800", "```", "Step 1: "])).map(
    "".join
)


@given(TEXTS, st.lists(TEXTS, max_size=3))
def test_a_span_is_never_empty_or_out_of_range(text, quotes):
    for span in filter(None, locate([text, *quotes], text)):
        assert 0 <= span[0] < span[1] <= len(text)
        assert quoted_text(text, span).strip()


def test_a_quotation_repeated_beyond_its_places_takes_no_other():
    assert set(locate(["Stir."] * 4, "Stir.\nStir.")) == {(0, 5), (6, 11)}
