"""Help, and the actions that it and the command palette list. Both are read from the bindings."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, ClassVar

from rich.text import Text
from textual.binding import Binding
from textual.command import CommandList, CommandPalette
from textual.dom import DOMNode
from textual.screen import Screen

from seav_tui.display import glyphs
from seav_tui.explorer.screens.dialogs import Dialog
from seav_tui.explorer.widgets.keys import Hints, bind, key_name
from seav_tui.explorer.widgets.page_view import PageView
from seav_tui.views.page import Page, Paragraph, heading

_KEYS_WIDTH = 16
_MOVEMENTS = {"move", "sideways", "page", "jump"}


@dataclass(slots=True)
class Action:
    """One thing that `node` does, with all the keys for it. `action` is Textual's string."""

    group: str
    meaning: str
    node: DOMNode
    action: str
    keys: list[str] = field(default_factory=list)

    @property
    def moves_cursor(self) -> bool:
        """Nobody looks such an action up by name."""
        return self.action.partition("(")[0] in _MOVEMENTS


def own_bindings(kind: type) -> Iterator[Binding]:
    """The bindings that seav declares on a class and its bases, leaving out Textual's."""
    for base in kind.__mro__:
        if base.__module__.startswith("seav_tui"):
            yield from Binding.make_bindings(vars(base).get("BINDINGS", ()))


def actions_of(screen: Screen[Any]) -> list[Action]:
    """All that a key does here: the pane's own first, movement last."""
    actions: dict[tuple[DOMNode, str], Action] = {}
    active = screen.active_bindings
    nodes = (screen.focused or screen).ancestors_with_self
    for node in sorted(nodes, key=lambda node: node is screen.focused):
        for binding in own_bindings(type(node)):
            if binding.description and binding.key in active and active[binding.key].node is node:
                group = node.BINDING_GROUP_TITLE or "Keys"
                action = Action(group, binding.description, node, binding.action)
                action = actions.setdefault((node, binding.action), action)
                action.keys.append(key_name(binding.key))
    return list(actions.values())


class Palette(CommandPalette):
    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Textual's list raises if it is paged before it has been given its room."""
        return action != "command_list" or bool(self.query_one(CommandList).size)


class Help(Dialog[None]):
    BINDINGS: ClassVar = [bind("question_mark,f1,q", "dismiss", "Close")]

    def __init__(self, screen: Screen[Any]) -> None:
        super().__init__("Help", PageView(classes=""), Hints(j="down", k="up", escape="close"))
        self._page = page = Page()
        for node in (screen.focused or screen).ancestors_with_self:
            if legend := getattr(node, "HELP", None):
                page.add(legend.strip())
        for group, actions in groupby(actions_of(screen), key=lambda action: action.group):
            page.add(heading(group))
            for action in actions:
                keys = Text(f"  {' '.join(action.keys)} ".ljust(_KEYS_WIDTH), glyphs.ACCENT)
                page.add(Paragraph(Text(action.meaning), keys))

    def on_mount(self) -> None:
        self.query_one(PageView).show(self._page)
