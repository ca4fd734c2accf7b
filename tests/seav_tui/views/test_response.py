from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console

from engine.records import Record
from seav_tui.display import glyphs
from seav_tui.views.case import ShownRecord
from seav_tui.views.response import HIGHLIGHT, Highlight, response_page
from tests.factories import sample
from tests.seav_tui.views.test_page import laid_out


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
