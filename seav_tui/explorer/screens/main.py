"""The first screen: a row of tabs over their panes.

Each other tab and screen is imported when it is first opened, so that the explorer starts quickly.
"""

from pkgutil import resolve_name
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.screen import Screen
from textual.widgets import Static

from seav_tui.display.safe_text import one_line
from seav_tui.explorer.screens.navigation import (
    REPORT_BINDING,
    JudgeSamples,
    ShowPipeline,
    ShowSamples,
)
from seav_tui.explorer.screens.pane import NOTHING_REORDERED, Pane
from seav_tui.explorer.screens.samples import SamplesPane
from seav_tui.explorer.widgets.hints import KeyBar
from seav_tui.explorer.widgets.progress import RunProgress
from seav_tui.explorer.widgets.top_bar import TopBar
from seav_tui.explorer.workspace import InWorkspace

TABS = {
    "Overview": "overview:OverviewPane",
    "Samples": "samples:SamplesPane",
    "Order": "order:OrderPane",
    "Judges": "judges:JudgesPane",
    "Compare": "compare:ComparePane",
    "Trend": "trend:TrendPane",
}
"""Each tab's pane, in this package. Its title, number key and help all come from its line here."""


class TabTitle(Static):
    def __init__(self, number: int, name: str) -> None:
        super().__init__(f"[dim]{number}[/] {name}", name=name)

    async def on_click(self) -> None:
        await self.run_action(f"screen.show_tab('{self.name}')")


class MainScreen(InWorkspace, Screen[None]):
    AUTO_FOCUS = "SampleList"
    BINDING_GROUP_TITLE = "Tabs"
    BINDINGS: ClassVar[list[BindingType]] = [
        *(
            Binding(str(number), f"show_tab('{name}')", f"Go to {name}", show=False)
            for number, name in enumerate(TABS, 1)
        ),
        Binding("right_square_bracket", "step_tab(1)", "Next tab", show=False),
        Binding("left_square_bracket", "step_tab(-1)", "Previous tab", show=False),
        Binding("escape", "back", "Back", tooltip="Back to the tab that opened these samples"),
        Binding("slash", "filter", "Filter", tooltip="Filter the samples"),
        Binding("e", "export", "Export", tooltip="Export the marked or filtered samples"),
        REPORT_BINDING,
        Binding("B", "blind", "Label random samples blind", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.samples = SamplesPane()
        self.progress = RunProgress()
        self.tab = "Samples"
        self._panes: dict[str, Pane] = {self.tab: self.samples}
        self._came_from: str | None = None

    def compose(self) -> ComposeResult:
        yield TopBar(*(TabTitle(number, name) for number, name in enumerate(TABS, 1)))
        yield Container(self.samples, id="panes")
        yield self.progress
        yield KeyBar(spare=("Mark", "Sort", "Issues", "Label", "All", "Pane", "Disagreements"))

    def on_mount(self) -> None:
        self.workspace.data_changed.subscribe(self, self._data_changed)
        self._offer_tabs()
        self._bring_forward("Samples")

    @on(ShowSamples)
    def _show_samples(self, event: ShowSamples) -> None:
        came_from = self.tab if self.tab != "Samples" else self._came_from
        self.samples.show(event.where)
        self._bring_forward("Samples", came_from)

    @on(ShowPipeline)
    def _show_pipeline(self, event: ShowPipeline) -> None:
        from seav_tui.explorer.screens.pipeline import PipelineScreen

        def follow(index: int | None) -> None:
            if index is not None:
                self.samples.table.go_to(event.keys[index])

        self.app.push_screen(PipelineScreen(event.keys, event.index), follow)

    @on(JudgeSamples)
    def _judge(self, event: JudgeSamples) -> None:
        from seav_tui.explorer.screens.run_dialog import RunDialog

        if self.progress.is_busy:
            self.workspace.tell("A run is going on. Ctrl+C stops it.")
        else:
            self.app.push_screen(RunDialog(event.scopes), self.progress.follow)

    async def action_show_tab(self, name: str) -> None:
        if not self._is_offered(name):
            self.workspace.tell(NOTHING_REORDERED, seconds=8)
            return
        if name not in self._panes:
            pane = self._panes[name] = resolve_name(f"{__package__}.{TABS[name]}")()
            pane.display = False
            await self.query_one("#panes").mount(pane)
        self._bring_forward(name)

    async def action_step_tab(self, direction: int) -> None:
        names = [title.name or "" for title in self.query(TabTitle) if title.display]
        await self.action_show_tab(names[(names.index(self.tab) + direction) % len(names)])

    async def action_back(self) -> None:
        if self._came_from:
            await self.action_show_tab(self._came_from)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "back" or self._came_from is not None

    def action_filter(self) -> None:
        if self.tab != "Samples":
            self._bring_forward("Samples")
        self.samples.filter_bar.edit()

    def action_export(self) -> None:
        if self.tab != "Samples":
            self._bring_forward("Samples", self.tab)
        self.spawn(self._export(), "export", keys_wait=True)

    def action_report(self) -> None:
        from seav_tui.explorer.screens.report_dialog import ReportDialog
        from seav_tui.options.reporting import ReportOptions

        # All come first: a filter such as is:issue, left on from browsing, would bend every rate.
        where, against = self.workspace.where, self.workspace.against
        subjects = {"all in the database": ReportOptions(against=against)}
        if where:
            filtered = ReportOptions(where=where, against=against)
            subjects[f"those of {one_line(where, limit=40)}"] = filtered
        self.app.push_screen(ReportDialog(subjects))

    def action_blind(self) -> None:
        from seav_tui.explorer.screens.blind import start_blind_labelling

        start_blind_labelling(self.app, self.workspace)

    async def _export(self) -> None:
        from seav_tui.explorer.screens.export import ExportDialog

        # A filter that was just typed may still be running, and the list would be the old one.
        await self.samples.answered.wait()
        if scopes := self.samples.scopes():
            self.app.push_screen(ExportDialog(scopes))
        else:
            self.workspace.tell("There is nothing to export.")

    def _bring_forward(self, name: str, came_from: str | None = None) -> None:
        self.tab, self._came_from = name, came_from
        for title in self.query(TabTitle):
            title.set_class(title.name == name, "-active")
        for other, pane in self._panes.items():
            pane.display = other == name
            if other != name:
                pane.leave()
        pane = self._panes[name]
        pane.enter()
        self.set_focus(next((each for each in pane.query("*") if each.can_focus), None))
        self.refresh_bindings()

    def _is_offered(self, name: str) -> bool:
        return name != "Order" or self.workspace.store.samples.any_reordered()

    def _offer_tabs(self) -> None:
        """A tab keeps its number while another is absent."""
        for title, name in zip(self.query(TabTitle), TABS, strict=True):
            title.display = name == self.tab or self._is_offered(name)

    def _data_changed(self, _: None) -> None:
        self._offer_tabs()
        for pane in self._panes.values():
            pane.invalidate()
