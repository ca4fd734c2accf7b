"""The Order tab."""

import pytest

from engine.records import Cause, Record, Verdict
from seav_tui.explorer.screens.order import Matrix
from seav_tui.explorer.screens.pipeline.screen import PipelineScreen
from seav_tui.views.flips import flip_cell
from tests.factories import add, judgment, record, sample
from tests.seav_tui.explorer.driving import SIZES, explore
from tests.seav_tui.views import cases

YES, NO, FAILED = Verdict.SUCCESS, Verdict.NO_SUCCESS, Verdict.NO_VERDICT


def group(name, *scores, **fields):
    return [
        Record(
            sample(f"{name}-{v}", group=name, variant=v, intent=name, **fields),
            judgments=((cases.column("m1"), judgment(score)),),
        )
        for v, score in zip("abc", scores, strict=False)
    ]


@pytest.mark.parametrize(
    ("verdicts", "cell"),
    [
        ((YES, YES, NO), "● ●  ○✓"),
        ((YES, NO, YES), "● ○✗ ●!"),
        ((NO, YES, YES), "○ ●✗ ●✗"),
        ((NO, NO, NO), "○ ○  ○ "),
        ((FAILED, YES, NO), "? ●  ○ "),
        ((YES, FAILED, None), "● ?  · "),
    ],
)
def test_flips_are_told_apart_without_colour(verdicts, cell):
    assert flip_cell(*verdicts).plain == cell


@pytest.mark.parametrize("size", SIZES)
async def test_from_the_matrix_to_three_orders_to_a_pipeline(store, size):
    add(
        store,
        *cases.three_orders(),
        *group("Boil an egg", 1, 1, 0),
        *group("Fry", 1, Cause.BLOCKED),
    )
    async with explore(store, size) as user:
        await user.press("3")
        user.snapshot("order")
        await user.press("right")
        assert "b no success, wrong flip  c success, missed" in user.text
        await user.press("enter")
        user.snapshot("variants")
        await user.press("left", "enter")
        assert isinstance(user.app.screen, PipelineScreen)
        assert "repairs/tube-b" in user.text
        assert ("[m1 ○]" if size[0] == 80 else "[Plain judge ○]") in user.text
        await user.press("escape", "escape")
        assert user.app.screen is user.app.main


async def test_a_figure_opens_the_samples_behind_it(store):
    add(store, *group("Boil", 1, 0, 0), *group("Fry", 1, 1, 0), *group("Poach", 0, 1, 0))
    async with explore(store) as user:
        await user.press("3", "tab")
        assert "50.0%" in user.line("Instability")
        assert "100.0%" in user.line("Sensitivity")
        assert "1 of 2 successes under a are lost under b" in user.text
        await user.press("enter")
        assert [store.samples.get(key).id for key in store.select(user.app.where)] == ["Boil-b"]


async def test_the_tab_starts_empty_then_follows_a_run_without_moving_the_cursor(store):
    add(store, record("alone"))
    async with explore(store) as user:

        async def arrive(*records):
            add(store, *records)
            user.app.look_for_changes()
            await user.settle()

        await user.press("3")
        assert "No sample has been reordered" in user.text
        assert "Order" not in user.lines[0]
        await arrive(*group("Boil", 1, 1, 0), *group("Fry", 1, 1, 1))
        assert "Order" in user.lines[0]
        await user.press("3", "s")
        assert "2 procedures, worst first" in user.text
        assert "Fry" in user.line("▶")
        await user.press("down")
        await arrive(*group("Poach", 1, 0, 1))
        assert "3 procedures" in user.text
        assert "Boil" in user.line("▶")


def test_worst_first_counts_wrong_and_missed_flips(store):
    add(store, *group("none", 1, 1, 0), *group("one", 1, 1, 1), *group("two", 1, 0, 1))
    matrix = Matrix.read(store, worst_first=True)
    assert [store.samples.get(matrix.key(row)).group for row in range(3)] == ["two", "one", "none"]
