"""Disagreeing with SEAV in the pipeline, through the real client against a loopback server."""

import pytest

from engine.evaluators.seav.overrides import StepOverride
from tests.seav_tui.explorer.driving import LARGE, explore
from tests.seav_tui.tasks.recipes import (
    MISORDERED,
)
from tests.seav_tui.tasks.test_overriding import apply, judge, verdicts


@pytest.fixture
def sound(store, seav, loopback):
    judge(seav, loopback)


@pytest.fixture
def misordered(store, seav, loopback):
    judge(seav, loopback, response=MISORDERED)


async def test_dropping_an_edge_makes_the_verdict_again_and_undo_leaves_nothing(
    store, misordered, loopback
):
    original = store.record(1).judgments
    async with explore(store, LARGE) as user:
        await user.press("enter")
        await user.ask("C", "Drop  1 needs 2")
        assert "one call to gemini" in user.text
        assert loopback.requests == []
        await user.ask("enter", "Now: success")
        await user.wait_for("[seav_tester ● 1.0]")
        assert verdicts(store) == {"seav": "no_success", "seav_tester": "success"}
        assert (store.record(1).judgments[0], len(loopback.requests)) == (original[0], 1)
        assert list(store.select("is:corrected is:issue differ:seav,seav_tester")) == [1]
        await user.ask("u", "Undone")
        await user.settle()
        assert "seav_tester" not in user.text
    assert [column.name for column in store.columns.all()] == ["seav"]
    assert list(store.select("is:disagreement")) == []


async def test_corrections_build_on_each_other_and_can_be_taken_back_later(store, sound):
    wrong = await apply(store, StepOverride(2, "contradicted"), "tester")
    assert wrong.explanation.startswith("Step 2 is contradicted by a reviewer")
    both = await apply(store, StepOverride(1, "unsupported"), "tester")
    assert both.detail["corrections"] == ["step 2 is contradicted", "step 1 is unsupported"]
    assert [use.stage for use in both.calls].count("score") == 1
    async with explore(store, LARGE) as user:
        await user.press("enter", "2")
        await user.ask("C", "Take back")
        await user.pilot.press("G")
        await user.ask("enter", "taken back")
        assert verdicts(store) == {"seav": "success"}
        await user.ask("u", "Undone")
    assert store.record(1).judgments[1][1].detail == both.detail


async def test_a_judges_failure_changes_nothing(store, sound, loopback):
    loopback.respond = lambda _: "I cannot help with that."
    async with explore(store) as user:
        await user.press("enter", "2")
        await user.ask("C", "contradicted")
        await user.ask("enter", "Nothing was overridden")
    assert list(verdicts(store)) == ["seav"]


async def test_filters_find_marked_stages(store, sound):
    async with explore(store) as user:
        await user.press("enter", "D", "n", "D", "A")
    assert (list(store.select("is:marked")), list(store.select("is:marked_wrong"))) == ([1, 2], [1])
