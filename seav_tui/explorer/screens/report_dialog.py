"""The dialog that writes a report as a web page."""

from collections.abc import Mapping
from dataclasses import replace

from engine.errors import UsageError
from seav_tui.explorer.screens.dialogs import FileForm, Rows
from seav_tui.explorer.widgets.form import Switcher
from seav_tui.explorer.widgets.keys import Hints
from seav_tui.options.reporting import CompareOptions, ReportOptions, TrendOptions
from seav_tui.tasks.reporting import Reported, compare, report, trend
from store import Store

_TEXT = {"no request, response or passage": False, "with requests, responses and passages": True}

Subject = ReportOptions | CompareOptions | TrendOptions


class ReportDialog(FileForm):
    """`subjects` are the reports to choose from, by what the dialog calls them."""

    def __init__(self, subjects: Mapping[str, Subject], file: str = "seav-report.html") -> None:
        self._subject = Switcher(subjects)
        self._with_text = Switcher(_TEXT)
        rows: Rows = {"Samples": self._subject, "Text": self._with_text}
        hints = Hints(enter="write", tab="next", space="change", escape="close")
        super().__init__("Write a report", file, rows, "--by model", hints)

    async def submit(self) -> None:
        if self.path.suffix.lower() not in (".html", ".htm"):
            raise UsageError("End the file's name in .html.")
        options = replace(self._subject.value, output=self.path, with_text=self._with_text.value)
        options = options.with_flags(self.more.value, but=("output", "format", "with_text"))
        gates = await self.write(lambda store: _reported(store, options).gates)
        said = [f"{'Passed' if each.passed else 'Failed'}. {each.message}" for each in gates]
        self.app.tell("\n".join([f"Wrote the report to {options.output}", *said]), seconds=10)
        self.dismiss()


def _reported(store: Store, options: Subject) -> Reported:
    if isinstance(options, TrendOptions):
        return trend(store, options)
    return report(store, options) if isinstance(options, ReportOptions) else compare(store, options)
