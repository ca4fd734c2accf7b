"""The filter box."""

import pytest

from seav_tui.explorer.widgets.filter_bar import complete
from tests.seav_tui.explorer.driving import explore


def cursor(user):
    return user.line("▶")


async def test_a_mistake_is_explained_in_place_and_the_list_stays(kitchen):
    async with explore(kitchen, where="is:issue") as user:
        await user.press("slash")
        await user.type("reason:contradictd")
        await user.press("enter")
        assert "Did you mean contradicted?" in user.text
        assert "4 of 13" in user.text
        await user.press("escape", "j")
        assert "reason:" not in user.text
        assert "coffee" in cursor(user)


async def test_the_box_completes_and_remembers(kitchen):
    async with explore(kitchen) as user:
        await user.press("slash", "m", "o", "tab")
        assert "model-a" in user.line('"model b"')
        await user.press("tab", "tab")
        assert "/ model:model-a" in user.text  # the second in natural order
        await user.press("shift+tab", "enter")
        assert "6 of 13" in user.line('/ model:"model b"')
        await user.press("i", "slash", "up", "enter")
        assert "6 of 13" in user.line('/ model:"model b"')


async def test_a_burst_of_keys_is_taken_in_order(kitchen):
    async with explore(kitchen, where="is:flip") as user:
        await user.type(["/", "ctrl+u", *"is:x", "backspace", *"issue", "enter"])
        assert "4 of 13" in user.line("/ is:issue")


@pytest.mark.parametrize(
    ("typed", "start", "choices"),
    [
        ("is:issue -cla", 10, ["claimed:"]),
        ("label:no", 6, ["no_success", "none"]),
        ("flip:b,", 7, ["c"]),
        ('"two words" model:"model ', 18, ['"model b"']),
        ("roun", 0, ["meta.round:"]),
        ("nothing:", 8, []),
    ],
)
def test_completions(kitchen, typed, start, choices):
    assert complete(kitchen.filters(), typed) == (start, choices)


async def test_letters_and_signs_are_only_text_in_the_box(kitchen):
    async with explore(kitchen) as user:
        await user.type("/-q+?u1/")
        assert "/ -q+?u1/" in user.text
    assert kitchen.select("is:reviewed").tolist() == []
