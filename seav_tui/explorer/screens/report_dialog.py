"""The dialog that writes a report as a web page."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from rich.text import Text
from textual.app import ComposeResult

from engine.errors import UsageError
from seav_tui.explorer.screens.dialogs import FileDialog
from seav_tui.explorer.widgets.form import FormRow, Switcher
from seav_tui.explorer.widgets.hints import Hints
from seav_tui.options.reporting import CompareOptions, ReportOptions, TrendOptions
from seav_tui.tasks.reporting import Reported, compare, report, trend
from store import Store

_TEXT = {"no request, response or passage": False, "with requests, responses and passages": True}

Subject = ReportOptions | CompareOptions | TrendOptions


class ReportDialog(FileDialog):
    """`subjects` are the requests to choose from, by what the dialog calls them."""

    def __init__(self, subjects: Mapping[str, Subject], file: str = "seav-report.html") -> None:
        super().__init__("Write a report", file, "--by model")
        self._subjects = list(subjects.values())
        self._subject = Switcher(list(subjects))
        self._text = Switcher(list(_TEXT))

    def body(self) -> ComposeResult:
        yield FormRow("File", self._file)
        yield FormRow("Samples", self._subject)
        yield FormRow("Text", self._text)
        yield FormRow("More", self._more)
        yield self._status
        yield Hints(("enter", "write"), ("tab", "next"), ("space", "change"), ("escape", "close"))

    async def write(self, path: Path) -> None:
        if path.suffix.lower() not in (".html", ".htm"):
            raise UsageError("End the file's name in .html.")
        with_text = list(_TEXT.values())[self._text.index]
        options = replace(self._subjects[self._subject.index], output=path, with_text=with_text)
        options = options.with_flags(self._more.value, but=("output", "format", "with_text"))
        if not await self.may_write(path):
            return
        self._status.say(Text("Writing…"))
        bounds = await self.workspace.read(lambda store: _reported(store, options).bounds)
        said = [f"{'Passed' if each.passed else 'Failed'}. {each.message}" for each in bounds]
        self.workspace.tell("\n".join([f"Wrote the report to {path}", *said]), seconds=10)
        self.dismiss(None)


def _reported(store: Store, options: Subject) -> Reported:
    if isinstance(options, TrendOptions):
        return trend(store, options)
    return report(store, options) if isinstance(options, ReportOptions) else compare(store, options)
