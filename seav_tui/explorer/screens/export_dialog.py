"""The dialog that exports samples."""

from concurrent.futures import CancelledError
from dataclasses import replace

from rich.text import Text
from textual.worker import get_current_worker

from engine.errors import UsageError
from seav_tui.display.wording import counted
from seav_tui.explorer.screens.dialogs import FileForm, Rows, Scopes, scope_switcher
from seav_tui.explorer.widgets.form import Checklist, Switcher
from seav_tui.explorer.widgets.keys import Hints
from seav_tui.explorer.workspace import Workspace
from seav_tui.options.exporting import ExportOptions
from seav_tui.tasks.exporting import export
from store.export import ExportContents, available_fields, default_fields, format_of

_CONTENTS = {
    "one row a sample": ExportOptions(),
    "a few fields, for reading": ExportOptions(short=True),
    "one row a step": ExportOptions(steps=True),
    "one row a sample, redacted for sharing": ExportOptions(redact=True),
}


def offer_export(app: Workspace, scopes: Scopes) -> None:
    """Open the dialog, unless there are no samples."""
    if any(scopes.values()):
        app.push_screen(ExportDialog(scopes))
    else:
        app.tell("There is nothing to export.")


class ExportDialog(FileForm):
    def __init__(self, scopes: Scopes) -> None:
        self._scope = scope_switcher(scopes)
        self._contents = Switcher(_CONTENTS)
        self._fields: Checklist[str] = Checklist(compact=True)
        self._written = 0
        rows: Rows = {"Samples": self._scope, "Contents": self._contents, "Fields": self._fields}
        hints = Hints(enter="export", tab="next", space="change", escape="cancel")
        super().__init__("Export", "seav-export.csv", rows, "--raw", hints)

    def on_mount(self) -> None:
        self.watch(self._contents, "index", self._offer_fields)
        self.set_interval(0.2, self._show_progress)

    def on_input_changed(self) -> None:
        self._fields.disabled = self.path.suffix.lower() in (".jsonl", ".ndjson")

    def hint(self) -> str:
        return "JSONL holds every field and trace." if self._fields.disabled else super().hint()

    async def submit(self) -> None:
        options = self._checked_options().with_flags(self.more.value, but=("output",))
        keys, worker = self._scope.value, get_current_worker()
        warnings: list[str] = []

        def count(rows: int) -> None:
            if worker.is_cancelled:
                raise CancelledError  # this ends the export's thread, and removes its draft
            self._written = rows

        self._written = 0
        rows = await self.write(
            lambda store: export(store, options, warnings.append, among=keys, on_progress=count)
        )
        message = "\n".join([f"Wrote {counted(rows, 'row')} to {options.output}", *warnings])
        self.app.tell(message, "warning" if warnings else "information", seconds=10)
        self.dismiss()

    @property
    def _options(self) -> ExportOptions:
        return replace(self._contents.value, against=self.app.against)

    def _checked_options(self) -> ExportOptions:
        if self.path.suffix.lower() in (".html", ".htm"):
            raise UsageError("For a report as a web page, press Esc and then W.")
        options = replace(self._options, output=self.path)
        if format_of(self.path) != "csv":
            if options.steps:
                raise UsageError("One row a step needs a .csv file.")
            return options
        if not self._fields.ticked:
            raise UsageError("Tick at least one field.")
        return replace(options, columns=self._fields.ticked, short=False)

    def _offer_fields(self) -> None:
        contents = self._options.as_a(ExportContents)
        usual = default_fields(self.app.store, contents)
        names = [*usual, *available_fields(self.app.store, contents)]
        self._fields.offer({name: name for name in names}, usual)

    def _show_progress(self) -> None:
        if self.is_writing and self._written:
            self.status.say(Text(f"{self._written:,} rows written. Esc cancels."))
