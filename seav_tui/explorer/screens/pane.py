"""What the tabs share: when they load, whose samples they count, and what they say when empty."""

import asyncio
import time
from abc import abstractmethod
from dataclasses import dataclass
from typing import Self

from rich.text import Text
from textual import on, work
from textual.containers import Vertical
from textual.events import DescendantFocus
from textual.message import Message
from textual.worker import Worker

from engine.records.names import METADATA_PREFIX
from seav_tui.audit.selection import chosen_by
from seav_tui.display import glyphs
from seav_tui.display.safe_text import one_line
from seav_tui.explorer.widgets.captions import Caption
from seav_tui.explorer.widgets.row_table import RowTable
from seav_tui.explorer.workspace import Workspace
from store import Store
from store.queries.filters.syntax import parse

NOTHING_IMPORTED = """There are no samples in this database yet.

Run `seav import FILE` or `seav run FILE` in another terminal,
and they will appear here. `seav demo` opens an example."""
NOTHING_MATCHES = "No sample matches this filter.\n\nPress / to change it."
NOTHING_REORDERED = (
    "No sample has been reordered yet. `seav reorder` puts each procedure in a valid and a "
    "broken order, and the Order tab then shows which judges notice."
)


@dataclass
class ShowSamples(Message):
    """Asks the main screen to list the samples of a filter."""

    where: str


class Pane(Vertical):
    """A tab. It loads when it is first shown, and again once it is stale and in view."""

    app: Workspace

    def __init__(self) -> None:
        super().__init__()
        self.placeholder = Caption(classes="placeholder")
        """For the pane to compose. It shows while the pane has the class `-empty`."""
        self._stale = True
        self._loader: Worker[None] | None = None

    @abstractmethod
    async def load(self) -> None:
        """Read what the pane shows, with `app.read`, and show it."""

    def explain_emptiness(self, why: str | None, style: str = "") -> None:
        """Show `why` in place of the pane's content. None shows the content again."""
        self.set_class(why is not None, "-empty")
        if why is not None:
            self.placeholder.say(Text(why, style))

    def enter(self) -> None:
        """The tab has come into view."""
        if self._stale:
            self.invalidate()

    def invalidate(self) -> None:
        """Load again. A load in progress finishes first, or a busy run would starve the pane."""
        self._stale = True
        if not (self._loader and self._loader.is_running):
            self.reload()

    def reload(self) -> None:
        """Load again now, dropping a load in progress: what to show has changed."""
        self._stale = True
        self._loader = self._load_until_fresh()

    @work(exclusive=True, group="load")
    async def _load_until_fresh(self) -> None:
        try:
            while self._stale and self.display:
                self._stale, started = False, time.monotonic()
                await self.load()
                if self._stale:  # a run keeps writing, so leave it half of the time
                    await asyncio.sleep(time.monotonic() - started)
        except Exception:
            if self.has_class("-empty"):  # or it would say "Counting…" for ever
                self.explain_emptiness("This could not be read.", glyphs.DOUBTFUL.style)
            raise


class FigurePane(Pane):
    """A tab of figures. It explains the one at the cursor, and Enter opens its samples."""

    def __init__(self) -> None:
        super().__init__()
        self.meaning = Caption(classes="meaning ruled")
        """For the pane to compose."""
        self.say_counting()

    @abstractmethod
    def show(self) -> None:
        """Fill the tables with what was loaded, for the pane's present size."""

    @abstractmethod
    def at_cursor(self) -> tuple[str, str]:
        """What the figure at the cursor means, and the filter for its samples. Both can be ""."""

    def say_counting(self) -> None:
        self.explain_emptiness("Counting…", glyphs.MUTED)

    def on_mount(self) -> None:
        self.app.hiding_changed.subscribe(self, lambda _: self.show())

    def on_resize(self) -> None:
        self.show()

    @on(DescendantFocus)
    @on(RowTable.Highlighted)
    def _cursor_moved(self) -> None:
        self.explain()

    def on_row_table_selected(self) -> None:
        self.open_at_cursor()

    def explain(self) -> None:
        meaning, where = self.at_cursor()
        opens = Text.assemble(("Enter opens ", glyphs.MUTED), one_line(where, glyphs.ACCENT))
        self.meaning.say(one_line(meaning), opens if where else Text(), layout=False)

    def open_at_cursor(self) -> None:
        if where := self.at_cursor()[1]:
            self.post_message(ShowSamples(where))


class FilteredPane(FigurePane):
    """A tab whose figures are about the samples of the user's filter."""

    def __init__(self) -> None:
        super().__init__()
        self.scope = RateFilter()
        self.scope_line = Caption(classes="scope")
        """For the pane to compose."""

    def enter(self) -> None:
        before, self.scope = self.scope, RateFilter.of(self.app.chosen_filter, self.app.store)
        self.scope_line.say(said := self.scope.described())
        self.scope_line.display = bool(said)
        if self.scope.where == before.where:
            super().enter()
        else:
            self.say_counting()
            self.reload()


def metadata_fields(store: Store) -> list[str]:
    """The names of the samples' metadata, as filters write them."""
    return [METADATA_PREFIX + key for key in store.samples.metadata_keys()]


@dataclass(frozen=True, slots=True)
class RateFilter:
    """A filter without its terms on verdicts and labels, which would decide the rate themselves."""

    where: str = ""
    ignored: str = ""

    @classmethod
    def of(cls, where: str, store: Store) -> Self:
        columns = store.columns.ids()
        terms = [term.source for term in parse(where)]
        ignored = [term for term in terms if chosen_by(term, columns)]
        return cls(" ".join(term for term in terms if term not in ignored), " ".join(ignored))

    def narrowed(self, term: str) -> str:
        return f"{term} {self.where}".strip()

    def described(self) -> Text:
        """The line that says whose figures a tab shows. It is empty where there is no filter."""
        said = Text()
        if self.where:
            said = Text.assemble(("Only ", glyphs.MUTED), one_line(self.where, glyphs.ACCENT))
        if self.ignored:
            aside = f". {self.ignored} is ignored here: it picks samples by their outcome."
            said = said or Text.assemble(("All samples", glyphs.MUTED))
            said.append(one_line(aside, glyphs.MUTED))
        return said
