"""Small questions: yes or no, one line of text, one of several choices, a file to write."""

import os
from abc import abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar, TypeVar

from rich.segment import Segment
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical, VerticalScroll
from textual.screen import ModalScreen
from textual.strip import Strip
from textual.widgets import OptionList, SelectionList, Static

from engine.errors import SeavError
from engine.paths import expand_home
from seav_tui.display import glyphs
from seav_tui.display.safe_text import literal
from seav_tui.explorer.widgets.form import LineInput, MoreFlags
from seav_tui.explorer.widgets.hints import Hints
from seav_tui.explorer.widgets.notice import Notice
from seav_tui.explorer.workspace import InWorkspace

Result = TypeVar("Result")

VI_LIST_BINDINGS: list[BindingType] = [
    Binding("j", "cursor_down", show=False),
    Binding("k", "cursor_up", show=False),
    Binding("g", "first", show=False),
    Binding("G", "last", show=False),
]


class Dialog(InWorkspace, ModalScreen[Result | None]):
    """A box over the screen. Escape answers None."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "cancel", "Cancel"),
        Binding("enter", "submit", show=False),
    ]

    def __init__(self, heading: str) -> None:
        super().__init__()
        self._heading = heading

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as box:
            box.border_title = Text(self._heading)
            yield from self.body()

    @abstractmethod
    def body(self) -> ComposeResult:
        """What stands inside the box."""

    def action_cancel(self) -> None:
        self.dismiss(None)

    def action_submit(self) -> None:
        """Enter, wherever the focus is."""

    def on_input_submitted(self) -> None:
        self.action_submit()


class FileDialog(Dialog[None]):
    """A form that writes one file. A `SeavError` is shown in its status line."""

    def __init__(self, heading: str, file: str, example_flags: str) -> None:
        super().__init__(heading)
        self._file = LineInput(file)
        self._more = MoreFlags(example_flags)
        self._status = Notice(classes="status")
        self._is_writing = False

    @abstractmethod
    async def write(self, path: Path) -> None:
        """Check the form, ask `may_write`, write the file and close the dialog."""

    async def may_write(self, path: Path) -> bool:
        """Asks before a file is replaced. After a yes, Enter does nothing until the write ends."""
        question = Confirm("Replace", literal(f"This file exists already:\n{path}"), "replace it")
        is_new = not os.path.lexists(path)  # noqa: ASYNC240
        self._is_writing = is_new or bool(await self.app.push_screen_wait(question))
        return self._is_writing

    def on_mount(self) -> None:
        self._file.select_all()

    def on_input_changed(self) -> None:
        self._status.say(literal(self._hint(), glyphs.MUTED))

    def action_submit(self) -> None:
        async def submit() -> None:
            try:
                await self.write(self._path)
            except SeavError as error:
                self._is_writing = False
                self._status.say(literal(str(error), glyphs.FAILED.style))

        if not self._is_writing:
            self.spawn(submit(), "write")

    @property
    def _path(self) -> Path:
        return expand_home(self._file.value.strip()).absolute()

    def _hint(self) -> str:
        return f"Into {self._path.parent}"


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
    def __init__(self, heading: str, explanation: Text) -> None:
        super().__init__(heading)
        self._explanation = explanation

    def body(self) -> ComposeResult:
        yield Static(self._explanation)
        yield LineInput()
        yield Hints(("enter", "save"), ("escape", "cancel"))

    def action_submit(self) -> None:
        self.dismiss(self.query_one(LineInput).value.strip())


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


class Checklist(SelectionList[int]):
    """Space ticks an entry. Enter is left to the dialog."""

    BINDINGS: ClassVar[list[BindingType]] = [
        *VI_LIST_BINDINGS,
        Binding("a", "all_or_none", show=False),
        Binding("enter", "screen.submit", show=False),
    ]

    def __init__(self, choices: Sequence[tuple[Text, bool]] = ()) -> None:
        super().__init__(compact=True, classes="grows")
        self.offer(choices)

    def offer(self, choices: Sequence[tuple[Text, bool]]) -> None:
        self.clear_options()
        self.add_options([(text, i, ticked) for i, (text, ticked) in enumerate(choices)])
        self.highlighted = 0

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
        style = list(line)[3].style
        box = Segment("[✓]" if index in self.selected else "[ ]", style)
        return Strip([box, *line.crop(3)])


class ChooseSeveral(Dialog[list[int]]):
    def __init__(self, heading: str, choices: Sequence[tuple[Text, bool]]) -> None:
        super().__init__(heading)
        self._choices = choices

    def body(self) -> ComposeResult:
        yield Checklist(self._choices)
        yield Hints(
            ("space", "tick"), ("a", "all or none"), ("enter", "done"), ("escape", "cancel")
        )

    def action_submit(self) -> None:
        self.dismiss(sorted(self.query_one(Checklist).selected))
