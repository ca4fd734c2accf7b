"""Lines of keys, each of which can also be clicked: a dialog's, and a screen's footer."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from rich.style import Style
from rich.text import Text
from textual.binding import Binding
from textual.keys import format_key
from textual.widgets import Static

from seav_tui.display import glyphs

_ALWAYS_SHOWN = 2  # the last hints of a footer: help and quit
_OBVIOUS_PAIRS = ("left", "left_square_bracket")  # ←→ and [] cannot be read as one key


def key_name(key: str) -> str:
    return key if key == "enter" else format_key(key)


def hint(keys: Sequence[str], meaning: str) -> Text:
    def clickable(text: str, key: str, style: str = "") -> Text:
        click = Style(meta={"@click": f"app.simulate_key({key!r})"})
        return Text.assemble((text, Style.parse(style or "none") + click))

    names = (clickable(key_name(key), key, f"bold {glyphs.ACCENT}") for key in keys)
    between = "" if keys[0] in _OBVIOUS_PAIRS else "/"
    return Text.assemble(Text(between).join(names), clickable(f" {meaning}", keys[-1]))


class Hints(Static):
    def __init__(self, *hints: tuple[str, str]) -> None:
        super().__init__(Text("   ").join(hint([key], meaning) for key, meaning in hints))
        self.auto_links = False


class KeyBar(Static):
    """One text, where Textual's footer builds a widget for each key at every change of focus."""

    DEFAULT_CSS = """
    KeyBar { dock: bottom; height: 1; padding-left: 1; background: $surface; text-wrap: nowrap; }
    """
    ALLOW_SELECT = False

    def __init__(self, spare: Sequence[str] = ()) -> None:
        """`spare` names the hints to leave out first when there is no room for all."""
        super().__init__()
        self._spare = spare
        self.auto_links = False

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self.refresh())

    def render(self) -> Text:
        hints = dict(self._hints())
        for meaning in (*self._spare, *reversed(list(hints)[:-_ALWAYS_SHOWN])):
            if sum(each.cell_len + 2 for each in hints.values()) - 2 <= self.size.width:
                break
            hints.pop(meaning, None)
        return Text("  ").join(hints.values())

    def _hints(self) -> Iterator[tuple[str, Text]]:
        shown: dict[str, Binding] = {}
        for active in self.screen.active_bindings.values():
            if active.binding.show and active.enabled:
                shown.setdefault(active.binding.action, active.binding)
        for title, bindings in groupby(shown.values(), lambda each: each.group or each):
            yield title.description, hint([binding.key for binding in bindings], title.description)
