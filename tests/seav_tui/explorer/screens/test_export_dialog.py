"""Exporting from the explorer."""

import csv
from pathlib import Path

import pytest

from tests.seav_tui.explorer.driving import explore
from tests.seav_tui.explorer.kitchen import ISSUES


def exported(name="seav-export.csv"):
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


async def test_export_what_the_filter_shows(kitchen):
    async with explore(kitchen) as user:
        await user.press("i", "e")
        assert "the 4 that the filter shows" in user.text
        await user.press("enter")
        assert "Wrote 4 rows to" in user.text
    assert [row["id"] for row in exported()] == ISSUES


async def test_export_marked_rows_with_chosen_columns(kitchen):
    async with explore(kitchen) as user:
        await user.press("space", "j", "space", "e")
        assert "the 2 marked" in user.text
        await user.type("two.csv")
        await user.press("tab", "tab", "tab", "a", "enter")
        assert "Tick at least one field" in user.text
        await user.press("j", "space", "j", "space", "enter")
    assert exported("two.csv") == [
        {"id": "tube", "intent": "Patch a bicycle inner tube"},
        {"id": "coffee", "intent": "Brew pour-over coffee"},
    ]


async def test_an_export_asks_before_it_replaces_a_file(kitchen, tmp_path):
    mine = tmp_path / "seav-export.csv"
    mine.write_text("mine")
    async with explore(kitchen) as user:
        await user.press("e")
        await user.ask("enter", "exists already")
        await user.ask("enter", "exists already")
        await user.press("n")
        assert mine.read_text() == "mine"
        await user.ask("enter", "exists already")
        await user.press("y")
    assert len(exported()) == 13


@pytest.mark.parametrize(
    ("name", "advice"), [("a.txt", "Cannot tell the format"), ("no/such.csv", "Cannot write")]
)
async def test_an_export_that_cannot_be_written_says_why_and_stays_open(kitchen, name, advice):
    async with explore(kitchen) as user:
        await user.press("e")
        await user.type(name)
        await user.press("enter")
        assert advice in user.text
        assert "enter export" in user.text
