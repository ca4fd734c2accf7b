import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.console import Console
from rich.text import Text

from seav_tui.views.graph import Graph, Lanes
from seav_tui.views.page import Page, WrappedPage
from tests.seav_tui.views.graph_reader import read_edges

DIAMOND = [(1, 2), (1, 3), (2, 4), (3, 4), (5, 6)]


@st.composite
def graphs(draw):
    """An acyclic graph, with its steps in an order that may break any of its edges."""
    count = draw(st.integers(1, 25))
    steps = st.integers(1, count)
    pairs = draw(st.lists(st.tuples(steps, steps), max_size=3 * count))
    pairs += [(n, n + 1) for n in draw(st.sets(steps)) if n < count]
    place = list(range(1, count + 1))
    if draw(st.booleans()):
        place = draw(st.permutations(place))
    else:
        place.insert(draw(steps) - 1, place.pop(draw(steps) - 1))
    return count, {
        (place[min(pair) - 1], place[max(pair) - 1]) for pair in pairs if len({*pair}) > 1
    }


def labels(count, text="Stir"):
    return {n: (Text(f"{n:>3} "), Text(text)) for n in range(1, count + 1)}


def lines(blocks, width=200):
    layout = WrappedPage(Page(blocks), width)
    return [layout[index] for index in range(len(layout))]


def drawn(count, edges, selected=None, **options):
    graph = Graph(Lanes(count, edges), labels(count), selected)
    return [line.plain for line in lines(graph.rows(**options))]


@settings(max_examples=100)
@given(graphs(), st.sampled_from(["rows", "wrapped", "spread"]), st.booleans())
def test_the_edges_can_be_read_back_from_the_characters(graph, form, select):
    count, edges = graph
    lanes = Lanes(count, edges)
    texts = {n: (Text(f"{n:>3} "), Text("Stir it well " * (n % 4))) for n in range(1, count + 1)}
    graph = Graph(lanes, texts, count // 2 + 1 if select else None)
    blocks = graph.rows() if form == "rows" else graph.paragraphs(spread=form == "spread")
    rows = [line.plain for line in lines(blocks, lanes.width + 24)]
    kept, broken = read_edges(rows)
    assert kept == {(a, b) for a, b in edges if a < b}
    assert broken == {(a, b) for a, b in edges if a > b}
    assert not re.search("[┼╬╪╫]", "".join(rows))


def test_a_crossing_a_join_and_a_broken_edge():
    rows = drawn(6, [(1, 3), (1, 4), (2, 5), (3, 5), (6, 4), (5, 6)], notes=False)
    assert [row.rsplit(None, 2)[0] for row in rows] == [
        "●",
        "│ ●",
        "├─│▶●",
        "✗◀│═│═╗",
        "  ●◀╯ ║",
        "  ●═══╝",
    ]


def test_a_chain_of_any_length_takes_one_lane():
    assert Lanes(200, [(n, n + 1) for n in range(1, 200)]).width == 1


def test_the_densest_graph_of_the_most_steps_is_still_exact():
    edges = {(a, b) for a in range(1, 201) for b in range(a + 1, 201, 7)}
    assert read_edges(drawn(200, edges)) == (edges, set())


def test_edges_to_steps_that_do_not_exist_are_left_out():
    assert Lanes(2, [(1, 2), (2, 2), (0, 1), (2, 9)]).edges == [(1, 2)]


@pytest.mark.parametrize(
    ("selected", "marks"), [(2, "↑  ↓  "), (4, "↑↑↑   "), (1, " ↓↓↓  "), (5, "     ↓")]
)
def test_selecting_a_step_marks_what_it_needs_and_what_needs_it(selected, marks):
    column = Lanes(6, DIAMOND).width + 1
    assert "".join(row[column] for row in drawn(6, DIAMOND, selected=selected)) == marks


def test_only_the_lines_through_the_selected_step_are_lit():
    lanes = Lanes(6, DIAMOND)
    lit = [
        "".join(
            line.plain[x] if line.get_style_at_offset(Console(), x).bold else " "
            for x in range(lanes.width)
        ).rstrip()
        for line in lines(Graph(lanes, labels(6), selected=3).rows())
    ]
    assert lit == ["●", "├", "●", "●", "", ""]
