from itertools import pairwise, permutations

import pytest

from engine.evaluators.seav.order import Dependencies, infer_order, permutation, shuffle_seed
from engine.evaluators.seav.trace import Step
from tests.engine.evaluators.scripted import INTENT, STEPS, Scripted, judge, listed, needs, sample

# Already sorted, so the shuffle alone decides their IDs: S1, S4, S2, S3.
SORTED = ("Detach the wheel.", "Extract the tube.", "Patch it.", "Refit the wheel.")


def edges(*pairs, **rest):
    return {"edges": [{"before": before, "after": after} for before, after in pairs], **rest}


async def order_of(texts, inquiry, repeat=1):
    steps = [Step(number=n, text=text, span=(0, 0)) for n, text in enumerate(texts, 1)]
    return await infer_order(INTENT, steps, inquiry, repeat=repeat)


def test_the_worked_example_of_the_shuffle():
    seed = shuffle_seed(INTENT)
    assert seed == 1700499989
    assert [permutation(count, seed) for count in (2, 3, 4)] == [(1, 0), (2, 1, 0), (0, 2, 3, 1)]


def test_an_identity_shuffle_is_rotated(monkeypatch):
    monkeypatch.setattr("random.Random.shuffle", lambda self, items: None)
    assert permutation(3, seed=0) == (1, 2, 0)


async def test_the_worked_example_of_compliance():
    inquiry = Scripted(order=edges((1, 4), (4, 2), (2, 3), notes="S4 needs S1; S9 is unknown."))
    order = (await judge("seav", inquiry, sample(listed(SORTED)))).detail.order
    assert (order.verdict, order.shown_order) == ("correct", [1, 3, 4, 2])
    assert inquiry.question("score").trace.order.edges == [(1, 2), (2, 3), (3, 4)]
    assert order.notes == "step 2 needs step 1; S9 is unknown."


async def test_a_backward_edge_is_violated_and_an_unknown_one_ignored():
    order = await order_of(SORTED, Scripted(order=edges((3, 2), (9, 1), (1, 1))))
    assert (order.verdict, order.edges, order.violated) == ("incorrect", [(4, 3)], [(4, 3)])


def test_ids_are_read_in_any_spelling():
    answer = Dependencies.model_validate(edges((3, "1"), ("s3", "S2"), notes=""))
    assert answer.among(3) == [(3, 1), (3, 2)]


async def test_a_cycle_is_set_aside_openly():
    a, b, c, d = STEPS
    inquiry = Scripted(order=needs((a, b), (b, c), (c, b), (c, d)))
    order = (await judge("seav", inquiry)).detail.order
    assert (order.verdict, order.edges) == ("correct", [(1, 2), (3, 4)])
    assert order.cyclic == [(2, 3), (3, 2)]
    assert "cycle" in inquiry.prompts[-1]


@pytest.mark.parametrize("copies", list(permutations(range(3))))
async def test_identical_steps_are_placed_to_suit_the_graph(copies):
    procedure = ["Rinse.", "Soap.", "Rinse.", "Wax.", "Rinse."]

    def chain(question):
        rinses = [n for n, text in enumerate(question.steps, 1) if text == "Rinse."]
        first, second, third = (rinses[index] for index in copies)
        soap, wax = (question.steps.index(text) + 1 for text in ("Soap.", "Wax."))
        return edges(*pairwise([first, soap, second, wax, third]))

    assert (await order_of(procedure, Scripted(order=chain))).verdict == "correct"
    rinsed_too_soon = ["Rinse.", "Rinse.", "Soap.", "Wax.", "Rinse."]
    assert (await order_of(rinsed_too_soon, Scripted(order=chain))).violated


async def test_each_repeat_has_its_own_shuffle_and_call_and_all_share_a_search():
    inquiry = Scripted(order=needs(*pairwise(STEPS)))
    orders = [await order_of(STEPS, inquiry, repeat=repeat) for repeat in (1, 2, 3)]
    assert inquiry.repeats == [1, 2, 3]
    assert len({question.steps for question in inquiry.asked}) == 3
    assert len(set(inquiry.queries)) == 1
    assert all(order.edges == [(1, 2), (2, 3), (3, 4)] for order in orders)
