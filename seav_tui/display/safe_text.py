"""The one place that makes outside text safe to render or print. Stored text is never changed."""

import re

from rich.style import StyleType
from rich.text import Text

# Controls, line and paragraph separators, bidi marks and overrides, lone surrogates, and the two
# code points that XML forbids.
_UNSAFE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff"
    "\ufffe\uffff]"
)
_CONTROL_PICTURES = 0x2400


def _visible(match: re.Match[str]) -> str:
    code = ord(match[0])
    return chr(_CONTROL_PICTURES + code) if code < 0x20 else "\ufffd"


def clean(text: str) -> str:
    """Text that a terminal shows and does not act on: ESC becomes ␛."""
    return _UNSAFE.sub(_visible, text.replace("\r\n", "\n")).replace("\t", "    ")


def literal(text: str, style: StyleType = "") -> Text:
    """Clean text that no widget or console will parse as markup."""
    return Text(clean(text), style=style)


def one_line(text: str, style: StyleType = "", *, limit: int = 400) -> Text:
    """The start of a text as one literal line, for a cell or a title."""
    line = " ".join(text[:limit].split()) + ("…" if len(text) > limit else "")
    return Text(clean(line), style=style, no_wrap=True, overflow="ellipsis")
