"""The top bar."""

import pytest

from engine.records import Column, ColumnSettings, Record
from seav_tui.display.wording import RECORDED
from tests.factories import add, judgment, sample
from tests.seav_tui.explorer.driving import explore


@pytest.mark.parametrize("caveat", [None, RECORDED])
async def test_a_long_judge_leaves_the_database_named(store, caveat):
    judge = "openai:some-vendor/Some-Model-70B-Instruct"
    column = Column(name="m1", settings=ColumnSettings(judge=judge, caveat=caveat))
    add(store, Record(sample("a"), judgments=((column, judgment(1)),)))
    async with explore(store) as user:
        assert store.path.name in user.lines[0]
        assert "openai:" in user.lines[0]
        assert (RECORDED in user.text) == bool(caveat)


@pytest.mark.parametrize("keys", ["2", "enter", "5"])
async def test_recorded_verdicts_are_called_so_on_every_screen(kitchen, keys):
    kitchen.columns.set_caveat(kitchen.columns.ids()["seav"], RECORDED)
    async with explore(kitchen) as user:
        await user.press(keys)
        assert kitchen.path.name in user.lines[0]
        assert RECORDED in "".join(user.lines[:2])


async def test_a_live_column_is_not_called_recorded(store):
    recorded = Column(name="m1", settings=ColumnSettings(judge="gemini", caveat=RECORDED))
    live = Column(name="live", settings=ColumnSettings(judge="local"))
    add(store, Record(sample("a"), judgments=((recorded, judgment(1)), (live, judgment(1)))))
    async with explore(store) as user:
        assert f"{RECORDED}, except live" in user.text
