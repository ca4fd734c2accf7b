"""JSON can spell half a character (`"\\ud800"`), which neither SQLite nor HTTP will take."""


def well_formed(text: str) -> str:
    """The text with each lone surrogate replaced by U+FFFD."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
