"""The three things that a user comes for, each within three keys of the first screen."""

import pytest

from tests.seav_tui.explorer.driving import SIZES, explore


async def test_browse_the_disagreements_with_the_why_beside_each(kitchen):
    async with explore(kitchen) as user:
        assert "13 of 13" in user.text
        await user.press("d")
        assert "5 of 13" in user.line("/ is:disagreement -variant:b,c")
        assert "Boil an egg" not in user.text
        assert "contradicted" in user.line("Brew pour-over coffee")
        await user.press("j")
        assert 'contradicts step 2, "Heat the water to 40 °C"' in user.text


async def test_step_through_samples_and_come_back_to_the_last_one(kitchen):
    async with explore(kitchen) as user:
        await user.press("i", "enter")
        assert "kitchen/tube" in user.line("1 of 4")
        await user.press("n", "n", "escape")
        assert user.line("Descale a kettle").startswith("▶")
        assert "4 of 13" in user.line("/ is:issue")


@pytest.mark.parametrize("size", SIZES)
async def test_the_main_screens_look_as_they_did(kitchen, size):
    async with explore(kitchen, size, where="is:issue") as user:
        for name, keys in {
            "samples": (),
            "overview": ("1",),
            "judges": ("4",),
            "help": ("2", "question_mark"),
            "blind": ("escape", "B", "enter"),
        }.items():
            await user.press(*keys)
            user.snapshot(name)
