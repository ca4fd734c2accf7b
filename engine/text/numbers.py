"""Numbers in metadata, which a table holds as text and in its writer's spelling."""

import re
from collections.abc import Sequence

# More digits than 64 bits hold are a code, not a number.
_NUMBER = re.compile(r"[-+]?(?:[0-9]{1,18}|(?=[.,][0-9]))([.,][0-9]*)?([eE][-+]?[0-9]{1,2})?")
_DIGITS = re.compile("[0-9]+")
# 1,500 is one and a half in Berlin, and fifteen hundred in Boston.
_AMBIGUOUS = re.compile(r"[-+]?[1-9][0-9]{0,2},[0-9]{3}")


def read_number(text: str | None) -> int | float | None:
    """The number that the text spells, with a decimal point or comma; None if it spells none."""
    text = (text or "").strip()
    if not (found := _NUMBER.fullmatch(text)) or _AMBIGUOUS.fullmatch(text):
        return None
    return float(text.replace(",", ".")) if found[1] or found[2] else int(text)


def padded_digits(text: str | None) -> str | None:
    """The text in a form whose alphabetical order is the natural one: ckpt-9 before ckpt-10."""
    return text and _DIGITS.sub(lambda digits: digits[0].zfill(20), text.casefold())


def natural_key(value: str | None) -> tuple[bool, bool, float, str, str]:
    """A sort key: numbers by their size, then other values naturally, and a missing value last."""
    number = read_number(value)
    return value is None, number is None, number or 0, padded_digits(value) or "", value or ""


def spelled_alike(values: Sequence[str | None]) -> list[str | None]:
    """The values, with equal numbers such as 2 and 2.0 spelled as the first of them is."""
    first: dict[float, str | None] = {}
    spellings = {
        value: value if (number := read_number(value)) is None else first.setdefault(number, value)
        for value in dict.fromkeys(values)
    }
    return [spellings[value] for value in values]
