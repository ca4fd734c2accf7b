from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console
from rich.text import Text

from engine.records import Record
from seav_tui.display import glyphs
from seav_tui.display.safe_text import clean, literal
from seav_tui.views.case import ShownRecord
from seav_tui.views.page import GAP, CutLine, Page, Paragraph, WrappedPage, section
from seav_tui.views.response import HIGHLIGHT, Highlight, response_page
from tests.factories import sample

PIECES = st.sampled_from(
    ["a", "stir", " ", "  ", "\n", "茶碗", "🥚", "❤️", "e\u0301", "x" * 30, "\x1b"]
)


def laid_out(page, width):
    layout = WrappedPage(page, width)
    return [layout[index] for index in range(len(layout))]


@given(st.lists(PIECES, max_size=80).map("".join), st.integers(6, 40))
def test_wrapping_fits_the_width_and_loses_nothing(text, width):
    page = Page(Paragraph(literal(text), Text("> ")))
    lines = laid_out(page, width)
    assert all(line.cell_len <= width for line in lines)
    assert "".join("".join(line.plain[2:].split()) for line in lines) == "".join(
        clean(text).split()
    )


def test_words_are_not_split_and_blank_lines_stay():
    page = Page("Stir the rice well\n\n  then rest it")
    assert [line.plain for line in laid_out(page, 14)] == [
        "Stir the rice",
        "well",
        "",
        "  then rest it",
    ]


def test_a_page_within_a_page_is_set_apart_by_one_blank_line():
    page = Page(GAP, Page("Soup"), None, ["Rice", GAP], Page("Tea"), Page(), "Cake")
    assert page.plain() == "Soup\nRice\n\nTea\nCake"


def test_a_section_with_nothing_in_it_has_no_heading():
    assert Page("Soup", section("Sides", None, []), section("Tea", "Mint")).plain() == (
        "Soup\n\nTea\nMint"
    )


def test_notes_line_up_after_wide_characters():
    rows = [CutLine(Text(text), note=Text("note"), columns=(40, 4)) for text in ("茶" * 20, "tea")]
    assert [line.cell_len for line in laid_out(Page(rows), 37)] == [37, 37]


def highlighted(page):
    found = {}
    for line in laid_out(page, 200):
        for text, style, _ in line.render(Console()):
            if style and HIGHLIGHT in style.meta:
                found[style.meta[HIGHLIGHT]] = text
    return found


def page_of(response, *steps):
    spans = [(response.index(step), response.index(step) + len(step)) for step in steps]
    marks = [Highlight(number, span, glyphs.PASSED) for number, span in enumerate(spans, 1)]
    return response_page(ShownRecord(Record(sample(response=response))), marks)


def test_spans_point_into_the_raw_text_whatever_cleaning_does_to_its_length():
    page = page_of("\tHi\r\n\r\n\x1b[1m\t- Boil it.\r\n\t- Peel it.", "Boil it.", "Peel it.")
    assert highlighted(page) == {1: "Boil it.", 2: "Peel it."}


def test_steps_that_share_a_line_are_tagged_inline():
    page = page_of("First boil it, then peel it.", "boil it", "peel it")
    assert [line.plain for line in laid_out(page, 80)] == ["First 1✓ boil it, then 2✓ peel it."]


def test_a_list_keeps_its_own_numbers_unless_they_mislead():
    def first_line(response):
        return laid_out(page_of(response, "Boil.", "Peel."), 80)[0].plain

    assert first_line("1. Boil.\n2. Peel.") == "✓ 1. Boil."
    assert first_line("3. Boil.\n4. Peel.") == "1 ✓ 3. Boil."


@given(st.lists(st.tuples(st.integers(-5, 40), st.integers(-5, 40)), max_size=4))
def test_spans_that_overlap_or_stray_never_repeat_or_drop_text(spans):
    response = "abcdefghij\nklmnopqrst\nuvwxyz"
    marks = [Highlight(number, span, glyphs.PASSED) for number, span in enumerate(spans, 1)]
    text = response_page(ShownRecord(Record(sample(response=response))), marks).plain()
    letters = [char for char in text if char.isalpha()]
    assert len(letters) == 26
    assert all(a < b for a, b in pairwise(letters))


def test_printing_a_page_does_not_wrap_its_lines_a_second_time(monkeypatch):
    page = Page(Paragraph(literal("Stir.\n\n\nServe."), Text("> ")))
    monkeypatch.delattr(Text, "wrap")
    console = Console(width=20)
    with console.capture() as printed:
        console.print(page)
    assert printed.get() == "> Stir.\n\n\n  Serve.\n"
