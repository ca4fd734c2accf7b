"""One procedure's three orders."""

import pytest

from engine.records import Record
from seav_tui.explorer.screens.variants import VariantsScreen
from seav_tui.views.case import ShownRecord
from seav_tui.views.variants import orderings
from tests.factories import add, judgment, record, sample
from tests.seav_tui.explorer.driving import explore
from tests.seav_tui.views import cases


def group(name, *scores, **fields):
    return [
        Record(
            sample(f"{name}-{v}", group=name, variant=v, intent=name, **fields),
            judgments=((cases.column("m1"), judgment(score)),),
        )
        for v, score in zip("abc", scores, strict=False)
    ]


def unjudged(*responses, **fields):
    return {
        variant: record(variant, response=response, group="egg", variant=variant, **fields)
        for variant, response in zip("abc", responses, strict=False)
    }


def test_the_step_that_breaks_an_edge_is_the_one_said_to_have_moved():
    readings = {each.sample.variant: ShownRecord(each) for each in cases.three_orders()}
    a, b, c = orderings(readings, "seav")
    assert (a.moved, b.moved, c.moved) == (set(), {5}, {6})
    assert (b.broken, sorted(c.broken)) == ([], [(4, 6), (5, 6)])


@pytest.mark.parametrize(("edges", "broken"), [([[2, 1]], [(1, 2)]), ("?", []), ([[2, 9]], [])])
def test_without_seav_the_graph_is_the_one_that_built_the_variants(edges, broken):
    metadata = {"source_order": [2, 1], "edges": edges}
    records = unjudged("1. Boil.\n2. Peel.", "1. Peel.\n2. Boil.", metadata=metadata)
    _, swapped = orderings({name: ShownRecord(each) for name, each in records.items()}, None)
    assert swapped.names == [2, 1]
    assert swapped.broken == broken


async def test_orders_can_be_compared_and_labelled_before_any_judging(store):
    records = unjudged("Boil it. Peel it. Salt it.", "Salt it. Boil it. Peel it. Eat [/it].", "")
    keys = add(store, *records.values())
    async with explore(store) as user:
        await user.open(VariantsScreen(keys[1]))
        assert "3↕ Salt it." in user.text
        assert "4+ Eat [/it]." in user.text
        assert "The response is empty." in user.text
        assert "No evaluator has judged these yet" in user.text
        await user.press("G", "right", "down", "minus")
        assert [label.grade for label in store.labels.of(keys[2])] == ["no_success"]
