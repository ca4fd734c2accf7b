"""The lines of text around a screen's content: its top bar and its captions."""

from collections.abc import Iterable

from rich.text import Text
from textual.containers import Horizontal, VerticalGroup
from textual.widget import Widget
from textual.widgets import Static

from seav_tui.display import glyphs
from seav_tui.display.safe_text import one_line
from seav_tui.display.wording import RECORDED, listed
from seav_tui.explorer.workspace import Workspace

_JUDGE = "judge: "
_SHORTEST_NAME = 8
_SEPARATOR = Text.assemble((" · ", glyphs.MUTED))


class Caption(Static):
    """A few lines of styled text."""

    def say(self, *lines: Text, layout: bool = True) -> None:
        """Show these lines. A caption of a fixed size needs no new `layout`."""
        # Textual reads a text's own style as CSS, where red is #f00. Joining turns that style into
        # a span, whose colours follow the theme.
        text = Text("\n").join(lines)
        if text != self.content:
            self.update(text, layout=layout)


def caution_lines(cautions: Iterable[str]) -> list[Text]:
    return [one_line(f"! {each}", glyphs.DOUBTFUL.style) for each in cautions]


class TopBar(VerticalGroup):
    """Every screen's first line: the `leading` widgets, and then where the verdicts come from."""

    DEFAULT_CSS = """
    TopBar {
        background: $surface;
        Horizontal { height: 1; }
        #banner { display: none; height: 1; padding: 0 1; text-align: right; }
    }
    """

    def __init__(self, *leading: Widget) -> None:
        below = Caption(id="banner")
        super().__init__(Horizontal(*leading, SourceLabel(below)), below)


class SourceLabel(Static):
    """The names of the database and the judge, and a banner for what is unusual about them.

    When room is short, the banner moves to the caption `below`, and the judge's name is cut.
    """

    DEFAULT_CSS = "SourceLabel { width: 1fr; height: 1; padding: 0 1; text-align: right; }"
    app: Workspace

    def __init__(self, below: Caption) -> None:
        super().__init__()
        self._below = below

    def on_mount(self) -> None:
        self.app.data_changed.subscribe(self, lambda _: self.on_resize())

    def on_resize(self) -> None:
        width, banner = self.size.width, self._banner()
        database, judge = one_line(self.app.path.name, glyphs.MUTED), self._judge()

        def line(*parts: Text) -> Text:
            return _SEPARATOR.join(filter(None, parts))

        if banner:
            self._below.display = line(database, judge[:_SHORTEST_NAME], banner).cell_len > width
            if self._below.display:
                self._below.say(banner)
                banner = Text()
        if line(database, judge, banner).cell_len > width:
            judge = judge[len(_JUDGE) :]
        if (excess := line(database, judge, banner).cell_len - width) > 0:
            room = judge.cell_len - excess
            judge = judge if room >= _SHORTEST_NAME else Text()
            judge.truncate(max(room, 1), overflow="ellipsis")
        shown = line(database, judge, banner)
        shown.truncate(width, overflow="ellipsis")
        self.update(shown, layout=False)

    def _judge(self) -> Text:
        """The main column's judge, and how many others there are. Empty if there is none."""
        columns = self.app.store.columns
        main_first = filter(None, [columns.main(), *columns.all()])
        judges = list(dict.fromkeys(c.settings.judge for c in main_first if c.settings.judge))
        if not judges:
            return Text()
        others = f" +{len(judges) - 1}" if len(judges) > 1 else ""
        return Text.assemble((_JUDGE, glyphs.MUTED), one_line(judges[0] + others, limit=100))

    def _banner(self) -> Text:
        columns, parts = self.app.store.columns.all(), []
        if self.app.against:
            parts.append(one_line(f"against {self.app.against}", glyphs.MUTED))
        if any(column.settings.caveat == RECORDED for column in columns):
            live = [c.name for c in columns if c.settings.judge and c.settings.caveat != RECORDED]
            said = f"{RECORDED}, except {listed(live, limit=2)}" if live else RECORDED
            parts.append(one_line(said, f"bold {glyphs.DOUBTFUL.style}"))
        return _SEPARATOR.join(parts)
