"""The app without its screens: the open database, and what the user has chosen to see of it."""

import asyncio
import getpass
from collections.abc import Callable
from pathlib import Path
from typing import Concatenate, ParamSpec, TypeVar

from textual.app import App
from textual.dom import DOMNode
from textual.events import Event, Key, Paste
from textual.notifications import SeverityLevel
from textual.signal import Signal

from engine.errors import SeavError
from seav_tui.display.safe_text import clean
from seav_tui.explorer.workspace.preferences import Preferences
from seav_tui.explorer.workspace.store_threads import StoreThreads
from seav_tui.explorer.workspace.typeahead import Typeahead
from seav_tui.options.drawing import DEFAULT_WIDTH
from seav_tui.tasks.labelling import Labelling
from store import Store

P = ParamSpec("P")
T = TypeVar("T")

READERS = 3
POLL_SECONDS = 1.0


class Workspace(App[None]):
    """What every screen and widget finds as `self.app`.

    `where` is the list's filter, and `against` a column to audit in place of the claim. If either
    is wrong, the constructor raises a `SeavError`.
    """

    def __init__(
        self,
        path: Path,
        *,
        where: str = "",
        against: str | None = None,
        labeller: str | None = None,
        hide_text: bool = False,
        preferences: Preferences | None = None,
    ) -> None:
        super().__init__()
        self.store = Store.open(path)
        """For reading one sample on the UI thread. Anything larger goes through `read`."""
        try:
            self.store.filters(against).compile(where)
        except SeavError:
            self.store.close()
            raise
        self.path = path
        self.where = where
        self.chosen_filter = where
        """The filter that the tabs of figures follow. Opening a figure changes only `where`."""
        self.against = against
        self.hide_text = hide_text
        self.wanted_width = DEFAULT_WIDTH / 100
        """Of the interval that blind labelling aims at."""
        self.last_run: dict[str, str] = {}
        """What was last typed into the dialog that judges samples."""
        self.preferences = preferences or Preferences()
        self.labelling = Labelling(labeller or _login_name(), self.write)
        self.first_bug: BaseException | None = None
        """An exception that the explorer survived. Its traceback is printed at the end."""
        self.typeahead = Typeahead(self, super().on_event, self.show_error)
        self.data_changed: Signal[None] = Signal(self, "data_changed")
        self.hiding_changed: Signal[None] = Signal(self, "hiding_changed")
        self._readers = StoreThreads(path, READERS)
        self._writer = StoreThreads(path, 1)
        self._data_version = self.store.data_version()

    def on_mount(self) -> None:
        self.set_interval(POLL_SECONDS, self.look_for_changes)

    def on_unmount(self) -> None:
        self._readers.close()
        self._writer.close()
        self.store.close()

    async def on_event(self, event: Event) -> None:
        typed = isinstance(event, Paste) or (isinstance(event, Key) and event.key != "ctrl+c")
        if typed and not event.is_forwarded:
            self.typeahead.add(event)
        else:
            await super().on_event(event)

    async def read(
        self, query: Callable[Concatenate[Store, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Return `query(store, ...)`, run in a thread on one state of the database.

        Cancelling the caller interrupts the query.
        """

        def consistent(store: Store) -> T:
            with store.snapshot():
                return query(store, *args, **kwargs)

        return await self._readers.run(consistent)

    async def write(self, change: Callable[[Store], T]) -> T:
        """Return `change(store)`, run in a thread. It finishes even if the caller is cancelled."""
        result = await asyncio.shield(self._writer.run(change))
        self.look_for_changes()
        return result

    def look_for_changes(self) -> None:
        if (version := self.store.data_version()) != self._data_version:
            self._data_version = version
            self.data_changed.publish(None)

    def watch_changes(self, node: DOMNode, rerender: Callable[[], object]) -> None:
        """While `node` lives, call `rerender` when the data changes, or text is hidden or shown."""
        for signal in (self.data_changed, self.hiding_changed):
            signal.subscribe(node, lambda _: rerender())

    def tell(
        self, message: str, severity: SeverityLevel = "information", *, seconds: float = 0
    ) -> None:
        """Show literal text as a toast, in place of the last one."""
        self.clear_notifications()
        seconds = seconds or (3 if severity == "information" else 10)
        self.notify(clean(message), severity=severity, timeout=seconds, markup=False)

    def show_error(self, error: BaseException) -> None:
        if isinstance(error, SeavError):
            self.tell(str(error), "error")
            return
        self.first_bug = self.first_bug or error
        self.tell(
            f"{type(error).__name__}: {error}\nThis is a bug in seav. Stored work is kept, "
            "and the details are printed when you quit.",
            "error",
        )

    def copy(self, text: str, what: str) -> None:
        """Put `text` on the clipboard, and say that `what` was copied."""
        self.copy_to_clipboard(clean(text))
        self.tell(f"Copied {what}.")


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "reviewer"
