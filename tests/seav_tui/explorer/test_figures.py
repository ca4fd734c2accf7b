"""Overview and Judges: each figure opens exactly the samples that it counts."""

import pytest

from engine.records import Column, Grade, Label, Origin, Record
from seav_tui.explorer.screens.judges.board import stepped
from seav_tui.explorer.screens.overview.figures import Figure, read_overview
from seav_tui.explorer.screens.overview.pane import bar
from tests.factories import add, judgment, record, sample
from tests.seav_tui.explorer.driving import explore


@pytest.mark.parametrize("against", [None, "m4"])
def test_every_overview_figure_counts_what_its_filter_finds(kitchen, against):
    recorded = (Column(name="old judge"), judgment(1))
    add(
        kitchen,
        Record(sample("rose", dataset="my garden", claimed="success"), judgments=(recorded,)),
        record("fern", dataset="my garden", claimed="no_success"),
    )
    for key, grade in ((1, Grade.NO_SUCCESS), (3, Grade.SUCCESS)):
        kitchen.labels.add(key, Label(labeller="ann", origin=Origin.BROWSED, grade=grade))
    figures = [each for each in read_overview(kitchen, against) if isinstance(each, Figure)]
    assert len(figures) > 15
    for figure in figures:
        assert len(kitchen.select(figure.where, against=against)) == figure.count, figure


async def test_enter_opens_a_figure_and_escape_comes_back(kitchen):
    async with explore(kitchen) as user:
        await user.press("1")
        await user.click("contradicted")
        await user.press("enter")
        assert "2 of 13" in user.line("/ is:issue reason:contradicted")
        await user.press("escape")
        assert "contradicted" in user.line("▶")


async def test_a_partial_run_is_not_shown_as_a_rate(store):
    add(store, record("a", {"m1": 1}), record("b"), record("c"))
    async with explore(store) as user:
        await user.press("1")
        assert "100.0%" not in user.line("no rate: 1 of 3")
        assert "SEAV has not judged these" in user.text


def test_a_bar_shows_its_value_and_interval():
    assert bar(0.5, (0.2, 0.8), 11, "").plain == "━━┿━━●──┤··"
    assert bar(0, (0, 0), 5, "").plain == "●····"
    assert bar(1, (0.5, 1), 5, "").plain == "━━┿━●"


async def test_a_threshold_moves_the_figures_and_stores_nothing(kitchen):
    before = kitchen.data_version()
    async with explore(kitchen) as user:
        await user.press("4")
        assert "91.7%" in user.line("▶ 1 SEAV")
        assert "TP 5" in user.text
        await user.press("left")
        assert "75.0%" in user.line(".20*")
        assert "FP 3" in user.line("TP 6")
        await user.press("tab", "l", "enter")
        assert "3 of 13" in user.line("/ seav>0.2 label:no_success")
        await user.press("escape", "U")
        assert "91.7%" in user.line("▶ 1 SEAV")
    assert kitchen.data_version() == before


async def test_a_pair_opens_the_samples_on_which_it_differs(kitchen):
    async with explore(kitchen) as user:
        await user.press("4", "tab", "tab")
        await user.press("G")
        assert "m1 and seav differ on 7 of 12 samples" in user.text
        await user.press("enter")
        assert "7 of 13" in user.line("/ differ:m1,seav")


async def test_judges_can_be_narrowed_to_one_dataset(kitchen):
    seav = (kitchen.columns.find("seav"), judgment(1))
    add(kitchen, Record(sample("rose", dataset="garden"), judgments=(seav,)))
    async with explore(kitchen, where="dataset:garden") as user:
        await user.press("4")
        assert "100.0%" in user.line("▶ 1 SEAV")
        assert "There are no labels" in user.text
        await user.press("enter")
        assert "1 of 14" in user.line("/ seav:success dataset:garden")


def test_a_threshold_steps_onto_the_grid_and_stops_at_its_ends():
    steps = [stepped(0.33, 1), stepped(0.33, -1), stepped(0, -1), stepped(0.95, 1)]
    assert steps == [0.35, 0.3, 0, 0.95]
