"""The first screen: a row of tabs over their panes.

Each other tab and screen is imported when it is first opened, so that the explorer starts quickly.
"""

from pkgutil import resolve_name
from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.containers import Container
from textual.screen import Screen
from textual.widgets import Static

from seav_tui.display.safe_text import one_line
from seav_tui.explorer.screens.pane import NOTHING_REORDERED, Pane, ShowSamples
from seav_tui.explorer.screens.samples import SamplesPane
from seav_tui.explorer.widgets.captions import TopBar
from seav_tui.explorer.widgets.keys import KeyBar, bind
from seav_tui.explorer.widgets.run_progress import RunProgress
from seav_tui.explorer.workspace import Workspace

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
    async def on_click(self) -> None:
        await self.run_action(f"screen.show_tab('{self.name}')")


class MainScreen(Screen[None]):
    AUTO_FOCUS = "SampleList"
    BINDING_GROUP_TITLE = "Tabs"
    BINDINGS: ClassVar = [
        *(
            bind(str(number), f"show_tab('{name}')", f"Go to {name}")
            for number, name in enumerate(TABS, 1)
        ),
        bind("right_square_bracket", "step_tab(1)", "Next tab"),
        bind("left_square_bracket", "step_tab(-1)", "Previous tab"),
        bind("escape", "back", "Back to the tab that opened these samples", footer="Back"),
        bind("slash", "filter", "Filter the samples", footer="Filter"),
        bind("e", "export", "Export the marked or filtered samples", footer="Export"),
        bind("W", "report", "Write a report to hand over, as a web page"),
        bind("B", "blind", "Label random samples blind"),
    ]
    app: Workspace

    def __init__(self) -> None:
        super().__init__()
        self.samples = SamplesPane()
        self.progress = RunProgress()
        self._tab = "Samples"
        self._came_from: str | None = None
        self._panes: dict[str, Pane] = {self._tab: self.samples}
        self._titles = {
            name: TabTitle(f"[dim]{number}[/] {name}", name=name)
            for number, name in enumerate(TABS, 1)
        }

    def compose(self) -> ComposeResult:
        yield TopBar(*self._titles.values())
        yield Container(self.samples, id="panes")
        yield self.progress
        yield KeyBar(spare=("Mark", "Sort", "Issues", "Label", "All", "Pane", "Disagreements"))

    def on_mount(self) -> None:
        self.app.data_changed.subscribe(self, self._data_changed)
        self._offer_order_tab()
        self._bring_forward("Samples")

    def on_show_samples(self, event: ShowSamples) -> None:
        self.samples.show(event.where)
        self._bring_forward("Samples", self._came_from if self._tab == "Samples" else self._tab)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "back" or self._came_from is not None

    async def action_show_tab(self, name: str) -> None:
        if name == "Order" and not self.app.store.samples.any_reordered():
            self.app.tell(NOTHING_REORDERED, seconds=8)
            return
        if name not in self._panes:
            pane = self._panes[name] = resolve_name(f"{__package__}.{TABS[name]}")()
            pane.display = False
            await self.query_one("#panes").mount(pane)
        self._bring_forward(name)

    async def action_step_tab(self, direction: int) -> None:
        names = [name for name, title in self._titles.items() if title.display]
        await self.action_show_tab(names[(names.index(self._tab) + direction) % len(names)])

    async def action_back(self) -> None:
        if self._came_from:
            await self.action_show_tab(self._came_from)

    def action_filter(self) -> None:
        if self._tab != "Samples":
            self._bring_forward("Samples")
        self.samples.filter_bar.edit()

    @work(exclusive=True, group="export")
    async def action_export(self) -> None:
        from seav_tui.explorer.screens.export_dialog import offer_export

        if self._tab != "Samples":
            self._bring_forward("Samples", self._tab)
        # A filter that was just typed may still be running, and the list would be the old one.
        self.app.typeahead.hold()
        await self.samples.answered.wait()
        offer_export(self.app, self.samples.scopes())

    def action_report(self) -> None:
        from seav_tui.explorer.screens.report_dialog import ReportDialog
        from seav_tui.options.reporting import ReportOptions

        # All come first: a filter such as is:issue, left on from browsing, would bend every rate.
        where, against = self.app.where, self.app.against
        subjects = {"all in the database": ReportOptions(against=against)}
        if where:
            filtered = ReportOptions(where=where, against=against)
            subjects[f"those of {one_line(where, limit=40)}"] = filtered
        self.app.push_screen(ReportDialog(subjects))

    @work(exclusive=True, group="blind")
    async def action_blind(self) -> None:
        from seav_tui.explorer.screens.blind import start_blind_labelling

        await start_blind_labelling(self.app)

    @work
    async def action_judge(self) -> None:
        """Its key belongs to the Samples tab."""
        from seav_tui.explorer.screens.run_dialog import RunDialog

        if self.progress.run:
            self.app.tell("A run is going on. Ctrl+C stops it.")
        elif self.samples.current_key is not None:
            run = await RunDialog(self.samples.scopes(with_cursor=True)).answer()
            await self.progress.follow(run)

    def _bring_forward(self, name: str, came_from: str | None = None) -> None:
        self._tab, self._came_from = name, came_from
        for other, pane in self._panes.items():
            self._titles[other].set_class(other == name, "-active")
            pane.display = other == name
        pane = self._panes[name]
        pane.enter()
        self.set_focus(next((each for each in pane.query("*") if each.can_focus), None))
        self.refresh_bindings()

    def _offer_order_tab(self) -> None:
        """The tab is listed once there are reorderings. The others keep their numbers."""
        offered = self._tab == "Order" or self.app.store.samples.any_reordered()
        self._titles["Order"].display = offered

    def _data_changed(self, _: None) -> None:
        self._offer_order_tab()
        for pane in self._panes.values():
            pane.invalidate()
