"""The first screen: a row of tabs over four panes."""

from __future__ import annotations

from collections.abc import Sequence
from importlib import import_module
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, Horizontal
from textual.widgets import Static

from seav_tui.screens.base import ExplorerScreen, Pane
from seav_tui.screens.samples import SamplesPane
from seav_tui.widgets.hints import KeyBar
from seav_tui.widgets.progress import RunProgress
from seav_tui.widgets.status import Source

# Each tab's module and class. They load when first shown, so that the first rows come sooner.
TABS = {
    "Overview": ("overview", "OverviewPane"),
    "Samples": ("samples", "SamplesPane"),
    "Order": ("order", "OrderPane"),
    "Judges": ("judges", "JudgesPane"),
}


class TabTitle(Static):
    def __init__(self, number: int, name: str) -> None:
        super().__init__(f"[dim]{number}[/] {name}", name=name)

    async def on_click(self) -> None:
        await self.run_action(f"screen.show_tab('{self.name}')")


class MainScreen(ExplorerScreen[None]):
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
        # With priority, so that a filter typed in one burst is not taken for commands.
        Binding("slash", "filter", "Filter", tooltip="Filter the samples", priority=True),
        Binding("e", "export", "Export", tooltip="Export the marked or filtered samples"),
        Binding("B", "blind", "Label random samples blind", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.samples = SamplesPane("samples")
        self.progress = RunProgress()
        self.tab = "Samples"
        self._panes: dict[str, Pane] = {self.tab: self.samples}
        self._came_from: str | None = None

    def compose(self) -> ComposeResult:
        with Horizontal(classes="top-bar"):
            for number, name in enumerate(TABS, 1):
                yield TabTitle(number, name)
            yield Source()
        yield Container(self.samples, id="panes")
        yield self.progress
        yield KeyBar(spare=("Mark", "Sort", "Issues", "Label", "All", "Pane", "Disagreements"))

    def on_mount(self) -> None:
        self.explorer.data_changed.subscribe(self, self._data_changed)
        self._bring_forward("Samples")

    def open_samples(self, where: str) -> None:
        came_from = self.tab if self.tab != "Samples" else self._came_from
        self.samples.apply(where)
        self._bring_forward("Samples", came_from)

    def judge(self, scopes: Sequence[tuple[str, Sequence[int]]]) -> None:
        from seav_tui.screens.judge import JudgeDialog

        if self.progress.is_busy:
            self.explorer.tell("A run is going on. Ctrl+C stops it.")
        else:
            self.app.push_screen(JudgeDialog(scopes), self.progress.follow)

    async def action_show_tab(self, name: str) -> None:
        if name not in self._panes:
            module, pane = TABS[name]
            self._panes[name] = getattr(import_module(f"seav_tui.screens.{module}"), pane)()
            self._panes[name].display = False
            await self.query_one("#panes").mount(self._panes[name])
        self._bring_forward(name)

    async def action_step_tab(self, direction: int) -> None:
        names = list(TABS)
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
        self.spawn(self._export(), "export")

    def action_blind(self) -> None:
        from seav_tui.screens.blind import start_blind_labelling

        start_blind_labelling(self.explorer)

    async def _export(self) -> None:
        from seav_tui.screens.export import ExportDialog

        await (
            self.samples.answered.wait()
        )  # or a quick hand would export the filter before this one
        if scopes := self.samples.scopes():
            self.app.push_screen(ExportDialog(scopes))
        else:
            self.explorer.tell("There is nothing to export.")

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

    def _data_changed(self, _: None) -> None:
        for pane in self._panes.values():
            pane.invalidate()
