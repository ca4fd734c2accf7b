"""The colours of pages and plots, and the templates, which clean and escape every value."""

import re
from importlib.resources import files

from jinja2 import Environment, FunctionLoader, StrictUndefined
from markupsafe import Markup

from seav_tui.audit.blocks import without_advice
from seav_tui.display.glyphs import BASES
from seav_tui.display.safe_text import clean
from seav_tui.display.wording import counted, listed

LIGHT = {
    "paper": "#ffffff",
    "wash": "#f5f6f8",
    "rule": "#dde1e7",
    "ink": "#1a202b",
    "muted": "#5a6475",
    "judge": "#5581d9",
    "label": "#35a596",
    "plain": "#aab2c0",
    "blue": "#2a56b0",
    "green": "#1b7a43",
    "red": "#c2302b",
    "yellow": "#8f6200",
    "caution": "#fdf7e7",
}
DARK = {
    "paper": "#14171d",
    "wash": "#1d212a",
    "rule": "#323946",
    "ink": "#e7eaf0",
    "muted": "#9aa4b5",
    "judge": "#4f7bd4",
    "label": "#2a9586",
    "plain": "#5d6778",
    "blue": "#8fb1f5",
    "green": "#5fc98b",
    "red": "#ff8078",
    "yellow": "#e6b84f",
    "caution": "#262216",
}


def source(name: str) -> str:
    """A template's text without its indentation, which a thousand Issues would repeat."""
    text = files(__package__).joinpath("templates", name).read_text("utf-8")
    return re.sub(r"(?m)^ +", "", text)


def _cleaned(value: object) -> object:
    return clean(value) if isinstance(value, str) and not isinstance(value, Markup) else value


_ENVIRONMENT = Environment(
    loader=FunctionLoader(source),
    autoescape=True,
    finalize=_cleaned,
    undefined=StrictUndefined,
    trim_blocks=True,
)
_ENVIRONMENT.globals.update(
    counted=counted,
    listed=listed,
    without_advice=without_advice,
    kind=lambda block: type(block).__name__,
    BASES=BASES,
    LIGHT=LIGHT,
    DARK=DARK,
)
template = _ENVIRONMENT.get_template
