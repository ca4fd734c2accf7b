"""Small questions: yes or no, one line of text, one of several choices."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical, VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Input, OptionList, Static

from seav_tui.screens.base import InExplorer, Result
from seav_tui.widgets.hints import Hints

VI_LIST_BINDINGS: list[BindingType] = [
    Binding("j", "cursor_down", show=False),
    Binding("k", "cursor_up", show=False),
    Binding("g", "first", show=False),
    Binding("G", "last", show=False),
]


class Dialog(InExplorer, ModalScreen[Result | None]):
    """A box over the screen. Escape answers None."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "cancel", "Cancel")]

    def __init__(self, heading: str) -> None:
        super().__init__()
        self._heading = heading

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as box:
            box.border_title = Text(self._heading)
            yield from self.body()

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def action_cancel(self) -> None:
        self.dismiss(None)


class Confirm(Dialog[bool]):
    """Enter does not agree: it is too easily pressed twice."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "dismiss(True)", "Yes"),
        Binding("n", "cancel", "No"),
    ]

    def __init__(self, heading: str, question: Text, yes: str) -> None:
        super().__init__(heading)
        self._question = question
        self._yes = yes

    def body(self) -> ComposeResult:
        with VerticalScroll(classes="grows"):
            yield Static(self._question)
        yield Hints(("y", self._yes), ("n", "cancel"))


class Ask(Dialog[str]):
    def __init__(self, heading: str, explanation: Text, value: str = "") -> None:
        super().__init__(heading)
        self._explanation = explanation
        self._value = value

    def body(self) -> ComposeResult:
        yield Static(self._explanation)
        yield Input(self._value, compact=True)
        yield Hints(("enter", "save"), ("escape", "cancel"))

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.dismiss(event.value.strip())


class Choices(OptionList):
    BINDINGS: ClassVar[list[BindingType]] = VI_LIST_BINDINGS


class Choose(Dialog[int]):
    def __init__(self, heading: str, choices: Sequence[Text], chosen: int = 0) -> None:
        super().__init__(heading)
        self._choices = choices
        self._chosen = chosen

    def body(self) -> ComposeResult:
        choices = Choices(*self._choices, compact=True, classes="grows")
        choices.highlighted = self._chosen
        yield choices
        yield Hints(("enter", "choose"), ("escape", "cancel"))

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(event.option_index)
