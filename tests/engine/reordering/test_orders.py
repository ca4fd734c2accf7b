from collections import Counter
from itertools import permutations
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.reordering import orders
from engine.reordering.orders import breaking_order, broken_edges, other_valid_order, valid_order

PASTA = [(1, 3), (2, 3)]


def test_worked_example_has_one_other_valid_order_and_four_broken_ones():
    assert other_valid_order([1, 2, 3], PASTA, Random(42)) == [2, 1, 3]
    drawn = {tuple(breaking_order([1, 2, 3], PASTA, Random(seed))) for seed in range(60)}
    assert drawn == {order for order in permutations([1, 2, 3]) if order[-1] != 3}


def test_a_chain_has_no_other_order_and_a_graph_without_edges_none_that_breaks():
    assert other_valid_order([1, 2, 3], [(1, 2), (2, 3)], Random(0)) is None
    assert breaking_order([1, 2, 3], [], Random(0)) is None


def test_a_cycle_is_refused():
    with pytest.raises(ValueError, match="cycle"):
        valid_order("abc", [("a", "b"), ("b", "a")], Random(0))


@st.composite
def graphs(draw):
    steps = list(range(1, draw(st.integers(2, 9)) + 1))
    forward = [(before, after) for before in steps for after in steps if before < after]
    return steps, draw(st.lists(st.sampled_from(forward), min_size=1, unique=True))


@given(graphs(), st.integers())
def test_b_is_valid_and_differs_from_a_and_c_breaks_an_edge(graph, seed):
    steps, edges = graph
    b, c = other_valid_order(steps, edges, Random(seed)), breaking_order(steps, edges, Random(seed))
    assert sorted(c) == steps
    assert any(c.index(before) > c.index(after) for before, after in edges)
    assert b == other_valid_order(steps, edges, Random(seed))
    assert (b is None) == all((step, step + 1) in edges for step in steps[:-1])
    if b:
        assert sorted(b) == steps != b
        assert all(b.index(before) < b.index(after) for before, after in edges)


@pytest.mark.parametrize("states", [orders.MAX_COUNTED_STATES, 0], ids=["counted", "mixed"])
def test_valid_orders_are_equally_likely(states, monkeypatch):
    monkeypatch.setattr(orders, "MAX_COUNTED_STATES", states)
    rng = Random(0)
    places = Counter(
        valid_order("abcx", [("a", "b"), ("b", "c")], rng).index("x") for _ in range(600)
    )
    assert sorted(places) == [0, 1, 2, 3]
    assert all(110 < count < 190 for count in places.values())


def test_two_hundred_nearly_free_steps_are_drawn_without_listing_their_orders():
    steps, edges = list(range(200)), [(step, step + 1) for step in range(0, 200, 2)]
    order = other_valid_order(steps, edges, Random(0))
    assert sorted(order) == steps != order
    assert not broken_edges(order, edges)


def test_two_long_chains_have_more_orders_than_fit_in_a_machine_word():
    steps, edges = list(range(80)), [(step, step + 2) for step in range(78)]
    assert not broken_edges(valid_order(steps, edges, Random(0)), edges)
