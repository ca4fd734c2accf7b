"""The kinds of dialog: questions that a worker waits on, and forms that start a task."""

import asyncio
import os
from abc import abstractmethod
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from pathlib import Path
from typing import ClassVar, TypeVar

from rich.console import RenderableType
from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Static

from engine.errors import SeavError
from engine.paths import expand_home
from seav_tui.display import glyphs
from seav_tui.display.safe_text import literal, one_line
from seav_tui.explorer.widgets.captions import Caption
from seav_tui.explorer.widgets.form import Checklist, Choices, LineInput, Switcher
from seav_tui.explorer.widgets.keys import Hints, bind
from seav_tui.explorer.workspace import Workspace
from store import Store

T = TypeVar("T")

Rows = Mapping[str, Widget]
"""A form's controls, by the names that stand before them."""
Scopes = Mapping[str, Sequence[int]]
"""Sets of samples that an export or a run can take: their keys, by what the set is called."""


class Dialog(ModalScreen[T | None]):
    """A box over the screen, which holds the widgets of `body`. Escape closes it with None."""

    BINDINGS: ClassVar = [
        bind("escape", "dismiss", "Cancel"),
        bind("enter", "submit"),
    ]
    app: Workspace

    def __init__(self, heading: str, *body: Widget) -> None:
        super().__init__()
        self.box = Vertical(*body, classes="dialog")
        self.box.border_title = Text(heading)

    def compose(self) -> ComposeResult:
        yield self.box

    async def on_input_submitted(self) -> None:
        await self.run_action("submit")

    async def answer(self) -> T:
        """Show the dialog, and wait for its answer. Escape cancels the worker that is waiting."""
        answer = await self.app.push_screen_wait(self)
        if answer is None:
            raise asyncio.CancelledError
        return answer


class Confirm(Dialog[bool]):
    """Its only answer is yes. Enter does not agree: it is too easily pressed twice."""

    BINDINGS: ClassVar = [
        bind("y", "dismiss(True)", "Yes"),
        bind("n", "dismiss", "No"),
    ]

    def __init__(self, heading: str, question: Text, yes: str) -> None:
        super().__init__(heading, scrolling(question), Hints(y=yes, n="cancel"))


class Ask(Dialog[str]):
    """Answers with a line of text."""

    def __init__(self, heading: str, question: str) -> None:
        hints = Hints(enter="save", escape="cancel")
        super().__init__(heading, Static(Text(question)), LineInput(), hints)

    def action_submit(self) -> None:
        self.dismiss(self.query_one(LineInput).value.strip())


class Choose(Dialog[int]):
    """Answers with the index of one of `lines`. The cursor starts on line `start`."""

    def __init__(self, heading: str, lines: Iterable[Text], *above: Widget, start: int = 0) -> None:
        choices = Choices(*lines, compact=True)
        choices.highlighted = start
        super().__init__(heading, *above, choices, Hints(enter="choose", escape="cancel"))

    def on_option_list_option_selected(self, event: Choices.OptionSelected) -> None:
        self.dismiss(event.option_index)


async def choose(heading: str, titles: Mapping[T, str], current: object = None) -> T:
    """Ask for one of the keys of `titles`, with the cursor on `current`."""
    values = list(titles)
    start = next((index for index, value in enumerate(values) if value == current), 0)
    return values[await Choose(heading, map(one_line, titles.values()), start=start).answer()]


async def choose_name(heading: str, names: Iterable[str], current: str | None = None) -> str:
    """Ask for one of `names`, with the cursor on `current`."""
    return await choose(heading, {name: name for name in names}, current)


class ChooseSeveral(Dialog[list[T]]):
    """Answers with the keys of `titles` that are ticked."""

    def __init__(self, heading: str, titles: Mapping[T, str], ticked: Container[T]) -> None:
        self._checklist: Checklist[T] = Checklist(compact=True)
        self._checklist.offer(titles, ticked)
        hints = Hints(space="tick", a="all or none", enter="done", escape="cancel")
        super().__init__(heading, self._checklist, hints)

    def action_submit(self) -> None:
        self.dismiss(self._checklist.ticked)


class Form(Dialog[T]):
    """Rows of controls, above a status line that shows any `SeavError`."""

    def __init__(self, heading: str, rows: Rows, hints: Hints) -> None:
        self.status = Caption(classes="status")
        named = (Horizontal(Static(name, classes="name"), rows[name]) for name in rows)
        super().__init__(heading, *named, self.status, hints)

    @abstractmethod
    async def submit(self) -> None:
        """Check what was filled in, act on it, and close the dialog."""

    @work(exclusive=True)
    async def action_submit(self) -> None:
        try:
            await self.submit()
        except SeavError as error:
            self.status.say(literal(str(error), glyphs.FAILED.style))
            self.box.anchor()  # scroll to the end of a long message, where its advice is


class FileForm(Form[None]):
    """A form that writes one file. Its first row names the file, and its last takes other flags."""

    def __init__(self, heading: str, file: str, rows: Rows, example: str, hints: Hints) -> None:
        self._file = LineInput(file)
        self.more = more_flags(example)
        self.is_writing = False
        super().__init__(heading, {"File": self._file, **rows, "More": self.more}, hints)

    @property
    def path(self) -> Path:
        return expand_home(self._file.value.strip()).absolute()

    async def write(self, task: Callable[[Store], T]) -> T:
        """Return the result of the `task` that writes the file, after asking to replace one."""
        if os.path.lexists(self.path):  # noqa: ASYNC240
            question = literal(f"This file exists already:\n{self.path}")
            await Confirm("Replace", question, "replace it").answer()
        self.is_writing = True
        self.status.say(Text("Writing…"))
        try:
            return await self.app.read(task)
        finally:
            self.is_writing = False

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "submit" or not self.is_writing

    def on_mount(self) -> None:
        self._file.select_all()

    def on_input_changed(self) -> None:
        self.status.say(literal(self.hint(), glyphs.MUTED))

    def hint(self) -> str:
        return f"Into {self.path.parent}"


def scrolling(content: RenderableType) -> VerticalScroll:
    return VerticalScroll(Static(content), classes="grows")


def more_flags(example: str) -> LineInput:
    """The line for every option that has none of its own, typed as on the command line."""
    return LineInput(placeholder=f"other flags of the command, such as {example}")


def scope_switcher(scopes: Scopes) -> Switcher[Sequence[int]]:
    return Switcher({f"the {len(keys):,} {name}": keys for name, keys in scopes.items()})
