"""Help, the command palette, and the keys that they list."""

from collections import defaultdict
from importlib import import_module
from pathlib import Path
from pkgutil import walk_packages

import pytest
from textual.dom import DOMNode
from textual.screen import ModalScreen

from seav_tui.explorer import screens
from seav_tui.explorer.screens.help import actions_of, own_bindings
from seav_tui.explorer.widgets.form import Checklist
from tests.seav_tui.explorer.driving import explore

MANUAL = Path(__file__).parents[4] / "docs" / "keys.md"


async def test_the_palette_runs_an_action_by_name(kitchen):
    async with explore(kitchen) as user:
        await user.ask("ctrl+p", "Find an action by name")
        await user.wait_for("Key: |")
        await user.type("disagreements")
        await user.wait_for("Key: d")
        await user.ask("enter", "/ is:disagreement")


@pytest.mark.parametrize("key", ["pagedown", "pageup"])
async def test_the_palette_can_be_paged_before_it_is_drawn(kitchen, key):
    async with explore(kitchen) as user:
        for each in ("ctrl+p", key, key, key):
            user.send(each)
        await user.wait_for("Key: |")
        await user.ask(key, "Key: ")
        assert user.app.is_running


async def test_every_key_of_every_tab_is_in_the_manual(kitchen):
    manual = MANUAL.read_text("utf-8").replace("\\|", "|")
    async with explore(kitchen) as user:
        for keys in ("2", "slash", "escape 1", "3", "4", "B"):
            await user.press(*keys.split())
            listed = {key for action in actions_of(user.app.screen) for key in action.keys}
            assert listed
            assert [key for key in listed if f"`{key}`" not in manual] == []


def test_no_letter_means_two_things():
    """A dialog's answers aside. Arrows and their letters move whatever has the focus."""

    def kinds(base):
        for kind in base.__subclasses__():
            yield kind
            yield from kinds(kind)

    for module in walk_packages(screens.__path__, f"{screens.__name__}."):
        import_module(module.name)
    meanings = defaultdict(set)
    for kind in kinds(DOMNode):
        if not issubclass(kind, ModalScreen) and kind is not Checklist:
            for binding in own_bindings(kind):
                meanings[binding.key].add(binding.action)
    assert meanings["n"] == {"next", "sample(1)"}
    twice = {key for key, actions in meanings.items() if len(key) == 1 and len(actions) > 1}
    assert twice - set("hjklgGn12345") == set()
