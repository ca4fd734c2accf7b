"""A few lines of styled text."""

from rich.text import Text
from textual.widgets import Static

from seav_tui.display import glyphs
from seav_tui.display.safe_text import one_line


class Notice(Static):
    def say(self, text: Text) -> None:
        # Textual reads a text's own style as CSS, where red is #f00; a span's follows the theme.
        self.update(Text.assemble(text))


class Meaning(Static):
    """What the figure at the cursor means, and the filter that finds the samples behind it."""

    DEFAULT_CSS = """
    Meaning { height: 3; padding: 0 1 0 2; text-wrap: nowrap; text-overflow: ellipsis; }
    """
    DEFAULT_CLASSES = "ruled"

    def explain(self, meaning: str, where: str) -> None:
        opens = Text.assemble(("Enter opens ", glyphs.MUTED), one_line(where, glyphs.ACCENT))
        self.update(Text("\n").join([one_line(meaning), opens if where else Text()]), layout=False)
