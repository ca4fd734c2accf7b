"""Every screen's first line, which ends in its source: the database, the judge and any banner."""

from __future__ import annotations

from rich.text import Text
from textual.containers import Horizontal
from textual.widget import Widget
from textual.widgets import Static

from seav_tui.display import glyphs
from seav_tui.display.safe_text import one_line
from seav_tui.explorer.workspace import InWorkspace

_JUDGE = "judge: "
_SHORTEST = 8


class TopBar(Horizontal):
    DEFAULT_CSS = "TopBar { height: 1; background: $surface; }"

    def __init__(self, *leading: Widget) -> None:
        super().__init__(*leading, Source())


class Source(InWorkspace, Static):
    """When room is short, the longest name gives way, never the banner."""

    DEFAULT_CSS = "Source { width: 1fr; height: 1; padding: 0 1; text-align: right; }"

    def on_mount(self) -> None:
        self.workspace.on_any_change(self, self._describe)

    def on_resize(self) -> None:
        self._describe()

    def _describe(self) -> None:
        workspace = self.workspace
        columns = workspace.store.columns.all()
        judges = list(
            dict.fromkeys(str(c.settings["judge"]) for c in columns if c.settings.get("judge"))
        )
        parts = [one_line(workspace.path.name, glyphs.MUTED)]
        if workspace.against:
            parts.append(one_line(f"against {workspace.against}", glyphs.MUTED))
        if judges:
            others = f" +{len(judges) - 1}" if len(judges) > 1 else ""
            parts.append(
                Text.assemble((_JUDGE, glyphs.MUTED), one_line(judges[0] + others, limit=100))
            )
        if workspace.banner:
            parts.append(one_line(workspace.banner, f"bold {glyphs.DOUBTFUL.style}"))
        separator = Text.assemble((" · ", glyphs.MUTED))
        if judges and separator.join(parts).cell_len > self.size.width:
            parts = [
                each[len(_JUDGE) :] if each.plain.startswith(_JUDGE) else each for each in parts
            ]
        while separator.join(parts).cell_len > self.size.width and (
            names := parts[:-1] if workspace.banner else parts
        ):
            longest = max(names, key=lambda each: each.cell_len)
            if longest.cell_len > _SHORTEST:
                longest.truncate(longest.cell_len - 1, overflow="ellipsis")
            else:
                del parts[0]
        self.update(separator.join(parts), layout=False)
