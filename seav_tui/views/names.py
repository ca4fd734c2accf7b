"""The names of samples, and of judges where there is little room."""

from __future__ import annotations

from collections.abc import Iterable
from os.path import commonprefix

from rich.cells import cell_len
from rich.text import Text

from engine.records import Sample
from seav_tui.display import glyphs
from seav_tui.display.safe_text import one_line

_LONGEST = 32


def full_name(sample: Sample) -> str:
    """As `seav show` takes it."""
    return f"{sample.dataset}/{sample.id}"


def styled_name(dataset: str, name: str) -> Text:
    return Text.assemble(one_line(f"{dataset}/", glyphs.MUTED), one_line(name, "bold"))


def short_name(name: str, among: Iterable[str], width: int) -> Text:
    """Cut to `width`, or longer where that tells two apart, as gpt-4-0613 and gpt-4-1106."""
    openings = (commonprefix([name, other]) for other in among if other != name)  # noqa: RUF071
    shared = max(map(cell_len, openings), default=0)
    text = one_line(name)
    text.truncate(max(width, min(shared + 2, _LONGEST)), overflow="ellipsis")
    return text
