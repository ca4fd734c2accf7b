"""The filter box, with completion, history and its mistakes explained under it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from rich.highlighter import Highlighter
from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.geometry import clamp
from textual.message import Message
from textual.widgets import Input, Static

from seav_tui.display import glyphs
from seav_tui.display.safe_text import clean, literal, one_line
from seav_tui.explorer.widgets.captions import Caption
from seav_tui.explorer.widgets.form import LineInput
from seav_tui.explorer.widgets.keys import bind
from seav_tui.explorer.workspace import Workspace
from store.queries.filters import FilterError, Filters, term
from store.tables.samples import CATEGORICAL_FIELDS

PLACEHOLDER = "filter, or press i Issues · d disagreements · f flips"

_QUOTED = r'"(?:[^"\\]|\\.)*"'
# The terms that are complete, and the minus sign of the one that is being typed.
_WHOLE_TERMS = re.compile(rf'(?:(?:{_QUOTED}|[^\s"])*\s)*-?')
# A term's name and colon, and those of its values that a comma has ended.
_NAMED = re.compile(rf'({_QUOTED}|[^\s:<>="]+):(?:(?:{_QUOTED}|[^\s,"]+),)*')


class _Terms(Highlighter):
    """Colours the names of fields, and underlines the term that is a `mistake`."""

    mistake = ""

    def highlight(self, text: Text) -> None:
        text.highlight_regex(r'(?<!\S)[^\s:<>="]+[:<>=]+', glyphs.ACCENT)
        if self.mistake and (start := text.plain.rfind(self.mistake)) >= 0:
            text.stylize(f"underline {glyphs.FAILED.style}", start, start + len(self.mistake))


class _Box(LineInput):
    BINDING_GROUP_TITLE = "Filter box"
    BINDINGS: ClassVar = [bind("enter", "submit", "Apply", footer="Apply")]


class FilterBar(Vertical):
    BINDING_GROUP_TITLE = "Filter box"
    BINDINGS: ClassVar = [
        bind("tab", "complete(1)", "Complete a field or value", footer="Complete"),
        bind("shift+tab", "complete(-1)", "Previous completion"),
        bind("up", "recall(-1)", "Earlier filter", footer="History"),
        bind("down", "recall(1)", "Later filter"),
        bind("escape", "leave", "Leave the box and keep the filter as it was", footer="Cancel"),
    ]
    app: Workspace

    @dataclass
    class Left(Message):
        """The user is done with the box. `where` is a valid filter, or None to keep the old one."""

        where: str | None

    def __init__(self) -> None:
        super().__init__()
        self._box = _Box(placeholder=PLACEHOLDER)
        self._terms = self._box.highlighter = _Terms()
        self._box.can_focus = False  # so that Tab between panes does not stop here
        self._count = Caption(id="count")
        self._advice = Caption(id="advice")
        self._applied = ""
        self._warnings = Text()
        self._completions: Completions | None = None
        self._chosen: int | None = None
        """The index of the completion that Tab has put into the box."""
        self._history: list[str] = []
        """The earlier filters, and last what the user was typing."""
        self._recalled = 0

    def compose(self) -> ComposeResult:
        with Horizontal():
            yield Static("/", id="slash")
            yield self._box
            yield self._count
        yield self._advice

    def show_filter(self, where: str) -> None:
        self._applied = where
        self._write(where)

    def show_result(self, count: Text, warnings: str = "") -> None:
        """Show how many samples the filter found, and under the box any warnings about it."""
        self._count.say(count)
        self._warnings = literal(warnings, glyphs.DOUBTFUL.style)
        if not self._box.has_focus:
            self._advise(self._warnings)

    def edit(self) -> None:
        """Give the box the focus. It posts `Left` when the user is done."""
        self._box.can_focus = True
        self.screen.set_focus(self._box)
        earlier = [each for each in self.app.preferences.filters if each != self._applied]
        self._history, self._recalled = [*earlier, ""], len(earlier)
        self._write(self._applied and f"{self._applied} ")
        self._suggest()

    def on_click(self) -> None:
        if not self._box.has_focus:
            self.edit()

    def on_descendant_blur(self) -> None:
        if self.screen.focused is not self._box and self.app.app_focus:
            self._box.can_focus = False
            self.workers.cancel_node(self)
            self._write(self._applied)
            self._advise(self._warnings)

    def on_input_changed(self) -> None:
        if self._box.has_focus:
            self._terms.mistake = ""
            self._suggest()

    @work(exclusive=True, group="apply")
    async def on_input_submitted(self) -> None:
        self.app.typeahead.hold()
        where = self._box.value.strip()
        try:
            await self.app.read(lambda store: store.filters(self.app.against).compile(where))
        except FilterError as error:
            self._terms.mistake = error.term
            self._box.refresh()
            self._advise(literal(f"{error.term}: {error.problem}", glyphs.FAILED.style))
        else:
            self.post_message(self.Left(where))

    def action_leave(self) -> None:
        self.post_message(self.Left(None))

    async def action_complete(self, direction: int) -> None:
        if self._completions is None:
            self.workers.cancel_node(self)
            await self._find_completions()
        if not self._completions or not (choices := self._completions.choices):
            return
        first = 0 if direction > 0 else -1
        self._chosen = (first if self._chosen is None else self._chosen + direction) % len(choices)
        before = self._box.value[: self._completions.start] + choices[self._chosen]
        self._write(before + self._box.value[self._box.cursor_position :])
        self._box.cursor_position = len(before)
        if len(choices) == 1:
            self._suggest()
        else:
            self._list_completions()

    def action_recall(self, direction: int) -> None:
        if self._recalled == len(self._history) - 1:
            self._history[-1] = self._box.value
        self._recalled = clamp(self._recalled + direction, 0, len(self._history) - 1)
        self._write(self._history[self._recalled])
        self._suggest()

    def _write(self, text: str) -> None:
        self._terms.mistake = ""
        with self._box.prevent(Input.Changed):
            self._box.write(text)

    @work(exclusive=True)
    async def _suggest(self) -> None:
        self._completions = self._chosen = None
        await self._find_completions()

    async def _find_completions(self) -> None:
        typed = self._box.value[: self._box.cursor_position]
        self._completions = await self.app.read(lambda store: complete(store.filters(), typed))
        if not self._terms.mistake and self._box.has_focus:
            self._list_completions()

    def _list_completions(self) -> None:
        choices = self._completions.choices if self._completions else []
        first = max(0, (self._chosen or 0) - 2)
        line = Text("  ", no_wrap=True, overflow="ellipsis").join(
            one_line(choice, "reverse" if index == self._chosen else glyphs.MUTED)
            for index, choice in enumerate(choices[first : first + 40], first)
        )
        line.truncate(self.size.width - 4, overflow="ellipsis")
        self._advise(line or Text("Enter applies the filter. Bare words search the text.", "dim"))

    def _advise(self, text: Text) -> None:
        self._advice.say(text)
        self._advice.display = bool(text)


class Completions(NamedTuple):
    start: int
    """Where the text that a choice replaces begins."""
    choices: list[str]


def complete(filters: Filters, typed: str) -> Completions:
    """What can follow `typed`, the text before the cursor, written as the parser reads it."""
    earlier = _WHOLE_TERMS.match(typed)
    start = earlier.end() if earlier else 0
    names = {term(name): name for name in filters.names()}
    if named := _NAMED.match(typed, start):
        name = names.get(f"{named[1]}:", "")
        values = (_written(name, value) for value in filters.values(name))
        given = named[0].removeprefix(f"{named[1]}:").split(",")
        unused = (value for value in values if value not in given)
        return Completions(named.end(), _matching(unused, typed[named.end() :]))
    return Completions(start, _matching(names, typed[start:]))


def _written(name: str, value: str) -> str:
    """A value as it is typed after `name:`, in quotes if it needs them."""
    if value == "none" and name not in CATEGORICAL_FIELDS:
        return value
    return term(name, value).removeprefix(term(name))


def _matching(choices: Iterable[str], typed: str) -> list[str]:
    """Those that start with the text, or failing that those that hold it."""
    wanted = typed.lstrip('"').casefold()
    # The box renders its text as it is, so a value with control characters cannot go into it.
    holding = [
        each
        for each in choices
        if wanted in each.casefold() and clean(each) == each and "\n" not in each
    ]
    return [each for each in holding if each.lstrip('"').casefold().startswith(wanted)] or holding
