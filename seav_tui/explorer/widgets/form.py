"""The controls of a form: a line of text, a choice of one, and a choice of several."""

from collections.abc import Container, Mapping
from typing import ClassVar, Generic, TypeVar

from rich.segment import Segment
from rich.text import Text
from textual.keys import format_key
from textual.reactive import reactive
from textual.strip import Strip
from textual.widget import Widget
from textual.widgets import Input, OptionList, SelectionList

from seav_tui.display import glyphs
from seav_tui.display.safe_text import clean, one_line
from seav_tui.explorer.widgets.keys import bind

T = TypeVar("T")


class LineInput(Input):
    """A line of text, which is made safe as it comes in: it may be pasted or come from a file."""

    def __init__(self, value: str = "", placeholder: str = "") -> None:
        super().__init__(value, placeholder, compact=True, select_on_focus=False)
        self.cursor_blink = False

    def validate_value(self, value: str) -> str:
        return clean(value).replace("\n", " ")

    def check_consume_key(self, key: str, character: str | None) -> bool:
        """Keeps `/`, `?` and `+` out of the footer while they would only be typed."""
        typed = format_key(key)
        return super().check_consume_key(key, character) or (len(typed) == 1 and typed.isascii())

    def write(self, text: str) -> None:
        """Replace the text, and put the cursor at its end."""
        self.value = text
        self.cursor_position = len(self.value)


class Switcher(Widget, Generic[T], can_focus=True):
    """One of a few values, on one line. `choices` holds them by their titles."""

    BINDINGS: ClassVar = [
        bind("space,right,l", "switch(1)"),
        bind("left,h", "switch(-1)"),
    ]
    index = reactive(0)

    def __init__(self, choices: Mapping[str, T]) -> None:
        super().__init__()
        self._choices = choices
        self.can_focus = len(choices) > 1

    @property
    def value(self) -> T:
        return list(self._choices.values())[self.index]

    def render(self) -> Text:
        position = f"  ‹ {self.index + 1}/{len(self._choices)} ›" if self.can_focus else ""
        return Text.assemble(list(self._choices)[self.index], (position, glyphs.ACCENT))

    def action_switch(self, direction: int) -> None:
        self.index = (self.index + direction) % len(self._choices)

    def on_click(self) -> None:
        self.action_switch(1)


class Choices(OptionList):
    """Textual's list, with the keys of vi."""

    DEFAULT_CLASSES = "grows"
    BINDINGS: ClassVar = [
        bind("j", "cursor_down"),
        bind("k", "cursor_up"),
        bind("g", "first"),
        bind("G", "last"),
    ]


class Checklist(SelectionList[T], Choices):
    """Space ticks an entry. Enter is left to the dialog."""

    BINDINGS: ClassVar = [
        bind("a", "all_or_none"),
        bind("enter", "screen.submit"),
    ]

    def offer(self, titles: Mapping[T, str], ticked: Container[T]) -> None:
        self._offered = list(titles)
        self.clear_options()
        self.add_options([(one_line(titles[each]), each, each in ticked) for each in titles])
        self.highlighted = 0

    @property
    def ticked(self) -> list[T]:
        """In the order of the list."""
        return [each for each in self._offered if each in self.selected]

    def action_all_or_none(self) -> None:
        if len(self.selected) == self.option_count:
            self.deselect_all()
        else:
            self.select_all()

    def render_line(self, y: int) -> Strip:
        """Textual tells a ticked box from an empty one by colour alone."""
        line, index = super().render_line(y), y + self.scroll_offset.y
        if index >= self.option_count:
            return line
        box = "[✓]" if self._offered[index] in self.selected else "[ ]"
        return Strip([Segment(box, list(line)[3].style), *line.crop(3)])
