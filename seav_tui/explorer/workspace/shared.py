"""The open database, and the user's view of it."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, TypeVar, cast

from textual.app import App
from textual.dom import DOMNode
from textual.notifications import SeverityLevel
from textual.signal import Signal
from textual.worker import Worker, WorkerError

from engine.errors import SeavError
from seav_tui.display.safe_text import clean
from seav_tui.explorer.workspace.preferences import Preferences
from seav_tui.explorer.workspace.store_threads import StoreThreads
from seav_tui.explorer.workspace.typeahead import Typeahead
from seav_tui.options.drawing import DEFAULT_WIDTH
from seav_tui.tasks.labelling import Labelling
from store import Store

T = TypeVar("T")

READERS = 3


class Workspace:
    def __init__(
        self,
        app: App[None],
        path: Path,
        *,
        where: str,
        against: str | None,
        labeller: str,
        hide_text: bool,
        preferences: Preferences,
    ) -> None:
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
        """The last that the user chose. One that a figure opens leaves the figures as they are."""
        self.against = against
        self.hide_text = hide_text
        self.wanted_width = DEFAULT_WIDTH / 100
        self.last_run: dict[str, str] = {}
        """What was last typed into the dialog that judges samples."""
        self.preferences = preferences
        self.labelling = Labelling(labeller, self.write)
        self.first_bug: Exception | None = None
        """One that the explorer has outlived. Its traceback is printed at the end."""
        self.typeahead = Typeahead(app, self.show_error)
        self.data_changed: Signal[None] = Signal(app, "data_changed")
        self.display_changed: Signal[None] = Signal(app, "display_changed")
        self._app = app
        self._readers = StoreThreads(path, READERS)
        self._writer = StoreThreads(path, 1)
        self._data_version = self.store.data_version()

    def close(self) -> None:
        self._readers.close()
        self._writer.close()
        self.store.close()

    async def read(self, work: Callable[[Store], T]) -> T:
        """Query off the UI thread. Cancelling the caller interrupts the query."""
        return await self._readers.read(work)

    def look_for_changes(self) -> None:
        if (version := self.store.data_version()) != self._data_version:
            self._data_version = version
            self.data_changed.publish(None)

    def on_any_change(self, node: DOMNode, rerender: Callable[[], object]) -> None:
        """For as long as `node` lives: when the database changes, or text is hidden or shown."""
        for signal in (self.data_changed, self.display_changed):
            signal.subscribe(node, lambda _: rerender())

    def attempt(
        self,
        work: Coroutine[Any, Any, Any],
        *,
        node: DOMNode | None = None,
        group: str = "",
        keys_wait: bool = False,
    ) -> None:
        """Run work in the background. An error becomes a message.

        The work ends with `node`, and replaces that node's earlier work in `group`.
        With `keys_wait`, the next key is held back a moment for it.
        """

        async def guarded() -> None:
            try:
                await work
            except Exception as error:
                self.show_error(error)

        async def watch(worker: Worker[None]) -> None:
            # Work that is replaced before it starts would warn that it was never awaited.
            with suppress(WorkerError):
                await worker.wait()
            work.close()

        owner = node or self._app
        ended = asyncio.create_task(
            watch(owner.run_worker(guarded, group=group, exclusive=bool(group)))
        )
        if keys_wait:
            self.typeahead.wait_for(ended)

    def show_error(self, error: Exception) -> None:
        if isinstance(error, SeavError):
            self.tell(str(error), "error")
            return
        self.first_bug = self.first_bug or error
        self.tell(
            f"{type(error).__name__}: {error}\nThis is a bug in seav. Stored work is kept, "
            "and the details are printed when you quit.",
            "error",
        )

    def tell(
        self, message: str, severity: SeverityLevel = "information", *, seconds: float = 0
    ) -> None:
        """Show literal text as a toast, in place of the last one."""
        self._app.clear_notifications()
        seconds = seconds or (3 if severity == "information" else 10)
        self._app.notify(clean(message), severity=severity, timeout=seconds, markup=False)

    def copy(self, text: str, what: str) -> None:
        self._app.copy_to_clipboard(clean(text))
        self.tell(f"Copied {what}.")

    async def write(self, work: Callable[[Store], T]) -> T:
        result = await self._writer.write(work)
        self.look_for_changes()
        return result


class _Host(Protocol):
    workspace: Workspace


if TYPE_CHECKING:
    _Node = DOMNode
else:
    # Textual inherits styles through the first base that is a node, which a mixin must not be.
    _Node = object


class InWorkspace(_Node):
    """A widget or screen of an app that has a `workspace`."""

    @property
    def workspace(self) -> Workspace:
        return cast("_Host", self.app).workspace

    def spawn(self, work: Coroutine[Any, Any, Any], group: str, *, keys_wait: bool = False) -> None:
        """Start work in place of this node's earlier work in the group, and report its errors."""
        self.workspace.attempt(work, node=self, group=group, keys_wait=keys_wait)
