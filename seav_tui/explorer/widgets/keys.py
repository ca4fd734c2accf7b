"""How a key is declared, and how keys are shown in a screen's footer and in a dialog."""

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


def bind(
    keys: str, action: str, meaning: str = "", *, footer: str = "", priority: bool = False
) -> Binding:
    """A key binding. Help, the command palette and the manual list it by its `meaning`.

    With a `footer` word it also shows in the footer, where neighbours of one word share a hint.
    """
    group = Binding.Group(footer)
    return Binding(keys, action, meaning, show=bool(footer), priority=priority, group=group)


def key_name(key: str) -> str:
    """One of Textual's key names as the user reads it: `?` for `question_mark`."""
    return key if key == "enter" else format_key(key)


def _hint(keys: Sequence[str], meaning: str) -> Text:
    """Keys and their meaning. A click on either presses the key."""

    def clickable(text: str, key: str, style: str = "none") -> Text:
        click = Style(meta={"@click": f"app.simulate_key({key!r})"})
        return Text.assemble((text, Style.parse(style) + click))

    names = (clickable(key_name(key), key, f"bold {glyphs.ACCENT}") for key in keys)
    between = "" if keys[0] in _OBVIOUS_PAIRS else "/"
    return Text.assemble(Text(between).join(names), clickable(f" {meaning}", keys[-1]))


class Hints(Static):
    """A dialog's last line: `Hints(enter="save", escape="cancel")`."""

    def __init__(self, **meanings: str) -> None:
        hints = (_hint([key], meaning) for key, meaning in meanings.items())
        super().__init__(Text("   ").join(hints))
        self.auto_links = False


class KeyBar(Static):
    """A screen's footer. Textual's own builds a widget for each key at every change of focus.

    `spare` names the hints to leave out first when there is no room for all.
    """

    DEFAULT_CSS = """
    KeyBar { dock: bottom; height: 1; padding-left: 1; background: $surface; text-wrap: nowrap; }
    """
    ALLOW_SELECT = False

    def __init__(self, spare: Sequence[str] = ()) -> None:
        super().__init__()
        self._spare = spare
        self.auto_links = False

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self.refresh())

    def render(self) -> Text:
        hints = dict(self._hints())
        # After the spare ones, hints are left out from the right.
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
            yield title.description, _hint([each.key for each in bindings], title.description)
