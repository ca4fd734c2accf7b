"""The export dialog."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from rich.text import Text
from textual import on
from textual.app import ComposeResult

from engine.errors import UsageError
from seav_tui.display.safe_text import one_line
from seav_tui.display.wording import counted
from seav_tui.explorer.screens.dialogs import Checklist, FileDialog
from seav_tui.explorer.widgets.form import (
    FormRow,
    SampleChoice,
    ScopeSwitcher,
    Switcher,
)
from seav_tui.explorer.widgets.hints import Hints
from seav_tui.options.exporting import ExportOptions
from seav_tui.tasks.exporting import export
from store.export import ExportContents, available_fields, default_fields, format_of

DEFAULT_FILE = "seav-export.csv"
_CONTENTS = {
    "one row a sample": ExportOptions(),
    "a few fields, for reading": ExportOptions(short=True),
    "one row a step": ExportOptions(steps=True),
    "one row a sample, redacted for sharing": ExportOptions(redact=True),
}


class _Cancelled(Exception):
    pass


class ExportDialog(FileDialog):
    def __init__(self, scopes: Sequence[SampleChoice]) -> None:
        super().__init__("Export", DEFAULT_FILE, "--raw")
        self._scope = ScopeSwitcher(scopes)
        self._contents = Switcher(list(_CONTENTS))
        self._checklist = Checklist()
        self._headers: list[str] = []
        self._written = 0
        self._cancelled = threading.Event()

    def body(self) -> ComposeResult:
        yield FormRow("File", self._file)
        yield FormRow("Samples", self._scope)
        yield FormRow("Contents", self._contents)
        yield FormRow("Fields", self._checklist)
        yield FormRow("More", self._more)
        yield self._status
        yield Hints(("enter", "export"), ("tab", "next"), ("space", "change"), ("escape", "cancel"))

    def on_mount(self) -> None:
        self._offer_fields()
        self.set_interval(0.2, self._show_progress)

    def on_unmount(self) -> None:
        self._cancelled.set()

    @on(Switcher.Changed)
    def _switched(self, event: Switcher.Changed) -> None:
        if event.switcher is self._contents:
            self._offer_fields()

    def on_input_changed(self) -> None:
        self._checklist.disabled = self._path.suffix.lower() in (".jsonl", ".ndjson")

    def _hint(self) -> str:
        return "JSONL holds every field and trace." if self._checklist.disabled else super()._hint()

    @property
    def _options(self) -> ExportOptions:
        options = list(_CONTENTS.values())[self._contents.index]
        return replace(options, against=self.workspace.against)

    def _offer_fields(self) -> None:
        contents = self._options.as_a(ExportContents)
        usual = default_fields(self.workspace.store, contents)
        available = available_fields(self.workspace.store, contents)
        self._headers = list(dict.fromkeys([*usual, *available]))
        self._checklist.offer([(one_line(each), each in usual) for each in self._headers])

    def _chosen(self) -> ExportOptions:
        if self._path.suffix.lower() in (".html", ".htm"):
            raise UsageError("For a report as a web page, press Esc and then W.")
        if format_of(self._path) != "csv":
            if self._options.steps:
                raise UsageError("One row a step needs a .csv file.")
            return self._options
        if not (columns := [self._headers[i] for i in sorted(self._checklist.selected)]):
            raise UsageError("Tick at least one field.")
        return replace(self._options, columns=columns, short=False)

    async def write(self, path: Path) -> None:
        options = replace(self._chosen(), output=path).with_flags(self._more.value, but=("output",))
        if not await self.may_write(path):
            return
        keys, self._written = self._scope.keys, 0
        warnings: list[str] = []
        rows = await self.workspace.read(
            lambda store: export(
                store, options, warnings.append, among=keys, on_progress=self._count
            )
        )
        message = "\n".join([f"Wrote {counted(rows, 'row')} to {path}", *warnings])
        self.workspace.tell(message, "warning" if warnings else "information", seconds=10)
        self.dismiss(None)

    def _count(self, rows: int) -> None:
        if self._cancelled.is_set():
            raise _Cancelled
        self._written = rows

    def _show_progress(self) -> None:
        if self._is_writing and self._written:
            self._status.say(Text(f"{self._written:,} rows written. Esc cancels."))
