from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console
from rich.text import Text

from seav_tui.display.safe_text import clean, literal
from seav_tui.views.page import GAP, CutLine, Page, Paragraph, WrappedPage, section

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


def test_printing_a_page_does_not_wrap_its_lines_a_second_time(monkeypatch):
    page = Page(Paragraph(literal("Stir.\n\n\nServe."), Text("> ")))
    monkeypatch.delattr(Text, "wrap")
    console = Console(width=20)
    with console.capture() as printed:
        console.print(page)
    assert printed.get() == "> Stir.\n\n\n  Serve.\n"
