"""The explorer's dark and light themes."""

from rich.color import parse_rgb_hex
from rich.terminal_theme import TerminalTheme
from textual.theme import Theme

_ANSI_NAMES = ("background", "text", "red", "green", "yellow", "blue", "magenta", "cyan")


def _themes(name: str, *, dark: bool, **colours: str) -> tuple[Theme, TerminalTheme]:
    """Textual's theme, and what the colour names in `seav_tui.display.glyphs` mean under it."""
    theme = Theme(
        name=name,
        dark=dark,
        primary=colours["blue"],
        secondary=colours["cyan"],
        accent=colours["blue"],
        success=colours["green"],
        warning=colours["yellow"],
        error=colours["red"],
        foreground=colours["text"],
        background=colours["background"],
        surface=colours["surface"],
        panel=colours["surface"],
        variables={
            "border": colours["blue"],
            "border-blurred": colours["line"],
            "block-cursor-background": colours["cursor"],
            "block-cursor-foreground": colours["text"],
            "block-cursor-text-style": "none",
            "block-cursor-blurred-background": colours["surface"],
            "footer-background": colours["surface"],
            "footer-key-foreground": colours["blue"],
            "scrollbar": colours["line"],
            "scrollbar-background": colours["background"],
            "scrollbar-corner-color": colours["background"],
        },
    )
    background, text, *hues = (parse_rgb_hex(colours[name][1:]) for name in _ANSI_NAMES)
    return theme, TerminalTheme(background, text, [background, *hues, text])


DARK, DARK_ANSI = _themes(
    "seav-dark",
    dark=True,
    background="#14171f",
    surface="#1e2330",
    cursor="#2b3857",
    line="#3a4257",
    text="#d9deea",
    red="#f47983",
    green="#8fcf86",
    yellow="#e8c46c",
    blue="#82aaff",
    magenta="#f29ac4",
    cyan="#68cfd9",
)
LIGHT, LIGHT_ANSI = _themes(
    "seav-light",
    dark=False,
    background="#fcfcfa",
    surface="#eceef3",
    cursor="#d6e2fb",
    line="#b9c0cf",
    text="#1c2130",
    red="#c0262f",
    green="#23762f",
    yellow="#8a6100",
    blue="#2456c4",
    magenta="#b02374",
    cyan="#0a7180",
)
