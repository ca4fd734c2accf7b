"""Every screen's first line, which ends in its source: the database, the judge and any banner."""

from rich.text import Text
from textual.containers import Horizontal, VerticalGroup
from textual.widget import Widget
from textual.widgets import Static

from seav_tui.display import glyphs
from seav_tui.display.safe_text import one_line
from seav_tui.display.wording import RECORDED, listed
from seav_tui.explorer.widgets.notice import Notice
from seav_tui.explorer.workspace import InWorkspace

_JUDGE = "judge: "
_SHORTEST = 8
_SEPARATOR = Text.assemble((" · ", glyphs.MUTED))


class TopBar(VerticalGroup):
    DEFAULT_CSS = """
    TopBar {
        background: $surface;
        Horizontal { height: 1; }
        #banner { display: none; height: 1; padding: 0 1; text-align: right; }
    }
    """

    def __init__(self, *leading: Widget) -> None:
        below = Notice(id="banner")
        super().__init__(Horizontal(*leading, SourceLabel(below)), below)


class SourceLabel(InWorkspace, Static):
    """When room is short, the banner takes the line below, and the judge's name is cut."""

    DEFAULT_CSS = "SourceLabel { width: 1fr; height: 1; padding: 0 1; text-align: right; }"

    def __init__(self, below: Notice) -> None:
        super().__init__()
        self._below = below

    def on_mount(self) -> None:
        self.workspace.on_any_change(self, self._describe)

    def on_resize(self) -> None:
        self._describe()

    def _describe(self) -> None:
        workspace = self.workspace
        columns, main = workspace.store.columns.all(), workspace.store.columns.auditor()
        main_first = sorted(columns, key=lambda column: column != main)
        judges = list(dict.fromkeys(c.settings.judge for c in main_first if c.settings.judge))
        parts = [one_line(workspace.path.name, glyphs.MUTED)]
        if judges:
            others = f" +{len(judges) - 1}" if len(judges) > 1 else ""
            parts.append(
                Text.assemble((_JUDGE, glyphs.MUTED), one_line(judges[0] + others, limit=100))
            )
        banner = []
        if workspace.against:
            banner.append(one_line(f"against {workspace.against}", glyphs.MUTED))
        if any(column.settings.caveat == RECORDED for column in columns):
            live = [
                column.name
                for column in columns
                if column.settings.judge and column.settings.caveat != RECORDED
            ]
            said = f"{RECORDED}, except {listed(live, limit=2)}" if live else RECORDED
            banner.append(one_line(said, f"bold {glyphs.DOUBTFUL.style}"))
        if banner:
            banner = [_SEPARATOR.join(banner)]
            least = [parts[0].cell_len, *(min(each.cell_len, _SHORTEST) for each in parts[1:])]
            needed = sum(each + _SEPARATOR.cell_len for each in least) + banner[0].cell_len
            self._below.display = needed > self.size.width
            if self._below.display:
                self._below.say(banner.pop())
        self.update(_fitted(parts, banner, self.size.width), layout=False)


def _fitted(names: list[Text], banner: list[Text], width: int) -> Text:
    """The last name gives way first. The first is the database's, and is never left out."""

    def line() -> Text:
        return _SEPARATOR.join([*names, *banner])

    if line().cell_len > width:
        names = [each[len(_JUDGE) :] if each.plain.startswith(_JUDGE) else each for each in names]
    while line().cell_len > width and names[1:]:
        if names[-1].cell_len > _SHORTEST:
            names[-1].truncate(names[-1].cell_len - 1, overflow="ellipsis")
        else:
            names.pop()
    shown = line()
    shown.truncate(width, overflow="ellipsis")
    return shown
