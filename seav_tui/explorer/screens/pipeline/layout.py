"""The parts of the pipeline screen: the header with its lines of tabs, and the two panes."""

from collections.abc import Callable
from typing import ClassVar

from rich.style import Style
from rich.text import Text
from textual.containers import Container, Vertical
from textual.geometry import NULL_OFFSET, NULL_SPACING, Region, Size
from textual.layout import ArrangeResult, Layout, WidgetPlacement
from textual.widget import Widget

from seav_tui.display import glyphs
from seav_tui.display.names import brief, title
from seav_tui.explorer.screens.pipeline.place import Place
from seav_tui.explorer.widgets.captions import Caption, TopBar
from seav_tui.explorer.widgets.page_view import PageView
from seav_tui.explorer.workspace import Workspace
from seav_tui.views.case import claim_of
from seav_tui.views.page import Room
from seav_tui.views.sample import short_name, stage_mark, styled_name
from seav_tui.views.stage import Stage

_LONGEST_NAME = 18
_UNJUDGED = "No evaluator has judged this sample yet: `seav run` does."

STACKED, WHOLE = 0.0, 1.0
_STACKED_SHARE = 0.55
_RULE = 1


class SampleHeader(Vertical):
    """The sample's name and request, a tab for each column, its reason, and its stages' tabs."""

    app: Workspace

    def __init__(self) -> None:
        self._position, self._request = Caption(id="position"), Caption(id="intent")
        self._columns = TabLine("choose_column", id="verdicts")
        self._why = Caption(id="why")
        self._stages = TabLine("choose_stage", id="stages")
        top = TopBar(self._position)
        super().__init__(top, self._request, self._columns, self._why, self._stages)

    def show(self, place: Place, position: str, *, two_verdicts: bool) -> None:
        sample, case = place.shown.record.sample, place.cases.get(place.column)
        name = styled_name(sample.dataset, sample.id)
        self._position.say(Text.assemble((position, glyphs.ACCENT), "  ", name))
        self._request.say(place.shown.quote_line(sample.intent) or Text("No request", glyphs.MUTED))
        self._show_columns(place)
        self._why.say(case.why(brief=True) if case else Text(_UNJUDGED, glyphs.MUTED))
        tabs = [_stage_tab(number, stage) for number, stage in enumerate(place.stages, 1)]
        tabs.append(Text.assemble(("0 ", glyphs.MUTED), "Sample"))
        self._stages.show(tabs, place.stage_index, after=case.provenance() if case else None)
        self._stages.display = self._why.display = not two_verdicts

    def _show_columns(self, place: Place) -> None:
        record, cases = place.shown.record, place.cases.values()
        grades = {"claimed": claim_of(record, self.app.against), "label": record.reference_label}
        given = [
            Text.assemble((f" {name} ", glyphs.MUTED), glyphs.look(grade).mark(), " ")
            for name, grade in grades.items()
            if grade
        ]
        before = Text.assemble(*given, ("│ " if given and cases else "", glyphs.MUTED))
        for name_of in (title, brief):
            names = [name_of(case.column) for case in cases]
            tabs = [
                Text.assemble(short_name(name, names, _LONGEST_NAME), " ", case.verdict_cell())
                for name, case in zip(names, cases, strict=True)
            ]
            if before.cell_len + sum(tab.cell_len + 2 for tab in tabs) <= self.app.size.width:
                break
        current = list(place.cases).index(place.column) if cases else 0
        self._columns.show(tabs, current, before=before)


def _stage_tab(number: int, stage: Stage) -> Text:
    tab = Text.assemble((f"{number} ", glyphs.MUTED), stage.title, " ", stage.badge())
    right = stage_mark(stage.case, stage.case.column.name, stage.name)
    if right is not None:
        tab.append(f" {glyphs.MARKED}{'right' if right else 'wrong'}", glyphs.ACCENT)
    return tab


class TabLine(Widget):
    """A click on a tab runs the screen's `action` with its index. The current tab stays in view."""

    DEFAULT_CSS = """
    TabLine {
        height: 1;
        & > .tab-line--current { background: $block-cursor-background; }
    }
    """
    COMPONENT_CLASSES: ClassVar = {"tab-line--current"}
    ALLOW_SELECT = False

    def __init__(self, action: str, *, id: str) -> None:
        super().__init__(id=id)
        self.auto_links = False
        self._action = action
        self._tabs: list[Text] = []
        self._current = 0
        self._before, self._after = Text(), Text()

    def show(
        self, tabs: list[Text], current: int, before: Text | None = None, after: Text | None = None
    ) -> None:
        """`before` always shows; `after` stands at the right if there is room."""
        shown = (tabs, current, before or Text(), after or Text())
        if shown != (self._tabs, self._current, self._before, self._after):
            self._tabs, self._current, self._before, self._after = shown
            self.refresh()

    def render(self) -> Text:
        tabs = [self._tab(index) for index in range(len(self._tabs))]
        room = self.size.width - self._before.cell_len
        widths, first = [tab.cell_len for tab in tabs], 0
        if sum(widths) > room:
            while first < self._current and sum(widths[first : self._current + 1]) > room - 2:
                first += 1
        line = Text.assemble(self._before, ("…" if first else "", glyphs.MUTED), *tabs[first:])
        spare = self.size.width - line.cell_len - self._after.cell_len
        if spare > 1:
            line.append(" " * spare).append_text(self._after)
        line.truncate(self.size.width, overflow="ellipsis")
        line.no_wrap = True
        return line

    def _tab(self, index: int) -> Text:
        style = Style(meta={"@click": f"screen.{self._action}({index})"})
        if index != self._current:
            return Text.assemble(" ", self._tabs[index], " ", style=style)
        background = self.get_component_rich_style("tab-line--current").bgcolor
        style += Style(bgcolor=background, bold=True)
        left, right = ("[", glyphs.ACCENT), ("]", glyphs.ACCENT)
        return Text.assemble(left, self._tabs[index], right, style=style)


class Panes(Container):
    """The two panes, side by side or stacked.

    They are placed here and not by CSS: a page depends on its room, and a stacked pane's height on
    its page. Learning of each size from a Resize would render the screen three times for one key.
    """

    def __init__(self, refill: Callable[[], None]) -> None:
        """`refill` is called when the room has changed, before anything is rendered."""
        self.first = PageView(id="first")
        self.second = PageView(id="second")
        super().__init__(self.first, self.second, id="panes")
        self._refill = refill
        self._space = Size()
        self._share = 0.5
        self._own_layout = _Placing(self._place)

    @property
    def layout(self) -> Layout:
        return self._own_layout

    @property
    def current(self) -> PageView:
        return self.second if self.second.has_focus else self.first

    @property
    def room(self) -> Room:
        """The most that the first pane can show."""
        height = self._space.height * (_STACKED_SHARE if self._share == STACKED else 1)
        return Room(self._widths[0] - PageView.MARGINS, int(height) - _RULE)

    def divide(self, share: float) -> None:
        """`share` is the first pane's part of the width, STACKED, or WHOLE for the current one."""
        if share != self._share or share == STACKED:
            self.refresh(layout=True)
        self._share = share
        for pane, width in zip((self.first, self.second), self._widths, strict=True):
            pane.promised_width = width
            pane.display = share != WHOLE or pane is self.current

    @property
    def _widths(self) -> tuple[int, int]:
        whole = self._space.width or self.app.size.width
        first = int(whole * self._share)
        return (whole, whole) if self._share in (STACKED, WHOLE) else (first, whole - first)

    def _place(self, space: Size) -> dict[Widget, Region]:
        if space != self._space:
            self._space = space
            self._refill()
        if self._share == WHOLE:
            return dict.fromkeys(self.children, space.region)
        if self._share == STACKED:
            lines = max(1, min(self.first.line_count, self.room.lines))
            regions = space.region.split_horizontal(lines + _RULE)
        else:
            regions = space.region.split_vertical(self._widths[0])
        return dict(zip(self.children, regions, strict=True))


class _Placing(Layout):
    name = "placing"

    def __init__(self, place: Callable[[Size], dict[Widget, Region]]) -> None:
        self._place = place

    def arrange(
        self, parent: Widget, children: list[Widget], size: Size, greedy: bool = True
    ) -> ArrangeResult:
        regions = self._place(size)
        return [
            WidgetPlacement(regions[each], NULL_OFFSET, NULL_SPACING, each) for each in children
        ]
