"""Amounts, times and temperatures in a sentence. The NLI model cannot count or convert units."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache
from itertools import takewhile

from engine.text.words import STOP_WORDS, stem

_UNIT_NAMES: dict[str, dict[str, float]] = {
    "time": {
        "second sec": 1,
        "minute min": 60,
        "hour hr h": 3600,
        "day": 86400,
        "week": 604800,
        "month": 2_630_000,
        "year": 31_560_000,
    },
    "volume": {
        "ml millilitre milliliter cc": 1,
        "teaspoon tsp teaspoonful": 4.93,
        "tablespoon tbsp tbs tablespoonful": 14.8,
        "cup": 240,
        "pint": 500,
        "quart": 946,
        "litre liter l": 1000,
        "gallon": 4000,
    },
    "weight": {
        "mg milligram": 0.001,
        "g gram gramme": 1,
        "oz ounce": 28.35,
        "lb pound": 454,
        "kg kilo kilogram": 1000,
    },
    "length": {
        "mm millimetre millimeter": 1,
        "cm centimetre centimeter": 10,
        "inch inches": 25.4,
        "foot feet ft": 305,
        "m metre meter": 1000,
        "km kilometre kilometer": 1_000_000,
        "mile": 1_609_000,
    },
    "pressure": {"kpa": 1, "psi": 6.9, "bar": 100},
    "voltage": {"v volt": 1},
    "power": {"w watt": 1, "kw kilowatt": 1000},
    "torque": {"nm": 1},
    "percentage": {"% percent": 1},
}
_UNITS = {
    name + plural: (kind, size)
    for kind, units in _UNIT_NAMES.items()
    for names, size in units.items()
    for name in names.split()
    for plural in (("", "s") if len(name) > 1 else ("",))
}
_SCALES = {"c": "c", "celsius": "c", "centigrade": "c", "f": "f", "fahrenheit": "f"}
_DEGREES = ("°", "degree", "degrees")

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WHOLE = {word: value for value, word in enumerate(_SMALL.split())} | {
    word: 10 * value for value, word in enumerate(_TENS.split(), 2)
}
_PARTS = {"half": 2, "third": 3, "quarter": 4, "eighth": 8, "tenth": 10, "sixteenth": 16}
_AND_A_HALF = ["and", "a", "half"]
_TOKEN = re.compile(
    r"\d+/[1-9]\d*|\d{1,3}(?:,\d{3})+|\d*\.\d+|\d+|[a-z]+|[°%.,;:()]|(?<=\d) ?- ?(?=\d)", re.ASCII
)
_POWER = re.compile(r"\d(?:\^|[⁻⁰¹²³⁴-⁹](?![⁄/]))")
_LONGEST_TOKEN = 20
_END = ["."] * 12
"""Follows the last token, so that looking ahead needs no bounds check."""

AMOUNTS = ("volume", "weight", "number")
"""The kinds that measure some material, and so grow with the size of the job."""
_SLACK = {"number": 0.0, "temperature": 0.15, "number of degrees": 0.15}
_USUAL_SLACK = 0.3
"""Writers round and differ, so a value this much above another still agrees with it."""


@dataclass(frozen=True, slots=True)
class Quantity:
    kind: str
    low: float
    high: float
    of: frozenset[str] = frozenset()
    """For an amount, the stems of the words that say what is measured."""

    def comparable(self, other: Quantity) -> bool:
        unnamed = self.kind != "number" and not (self.of and other.of)
        return self.kind == other.kind and (unnamed or bool(self.of & other.of))

    def within(self, others: Sequence[Quantity]) -> bool:
        """Whether it agrees with the others. Where they differ, any value between them does."""
        slack = _SLACK.get(self.kind, _USUAL_SLACK)
        low, high = min(each.low for each in others), max(each.high for each in others)
        return self.low <= high + slack * abs(high) and low <= self.high + slack * abs(self.high)


@lru_cache(maxsize=8192)
def quantities(sentence: str) -> tuple[Quantity, ...]:
    """The quantities in a sentence, each in the base unit of its kind."""
    if _POWER.search(sentence):  # misread as 103 or 3, 10³ would contradict a right amount
        return ()
    text = re.sub(r"(?<=\d)(?=[¼-¾⅐-⅞])", " ", sentence).replace("º", "°")
    text = unicodedata.normalize("NFKC", text).lower().replace("⁄", "/").replace("–", "-")
    text = re.sub(r"(/\d+)(?:rd|th)\b|\b\d+(?:st|nd|rd|th)\b|\bsteps? \d+", r"\1", text)
    tokens = [token.strip() for token in _TOKEN.findall(text) if len(token) <= _LONGEST_TOKEN]
    return tuple(_read(tokens + _END))


def is_unit(word: str) -> bool:
    """Whether the word is a unit or a number, and so names no thing."""
    return word in _UNITS or word in _WHOLE or word in _PARTS


def _read(tokens: list[str]) -> Iterator[Quantity]:
    at = 0
    while at < len(tokens) - len(_END):
        low, end = _number(tokens, at)
        if low is None:
            at += 1
            continue
        high = low
        if tokens[end] in ("-", "to", "or") or (tokens[at - 1], tokens[end]) == ("between", "and"):
            upper, after = _number(tokens, end + 1)
            if upper is not None and upper > low:
                high, end = upper, after
        found, end = _measure(low, high, tokens, end)
        if found:
            yield _bounded(found, tokens[max(0, at - 2) : at])
        at = end


def _number(tokens: list[str], at: int) -> tuple[float | None, int]:
    """The number that starts here, if any, and where it ends."""
    word, following = tokens[at], tokens[at + 1]
    if word in _PARTS:
        return 1 / _PARTS[word], at + 1
    if word in ("a", "an"):  # "a minute", but not "a cup" or "a second coat"
        return (1.0 if following in ("minute", "hour", "day", "week", "month") else None), at + 1
    if word in _WHOLE:
        value = float(_WHOLE[word])
        if value >= 20 and 0 < _WHOLE.get(following, 0) < 10:
            return value + _WHOLE[following], at + 2
    elif word[-1].isdigit():
        value = float(Fraction(word.replace(",", "")))
    else:
        return None, at + 1
    if following.removesuffix("s") in _PARTS:
        return value / _PARTS[following.removesuffix("s")], at + 2
    if following == "hundred":
        return value * 100, at + 2
    if "/" in following and "/" not in word:
        return value + float(Fraction(following)), at + 2
    if tokens[at + 1 : at + 4] == _AND_A_HALF:
        return value + 0.5, at + 4
    return value, at + 1


def _measure(low: float, high: float, tokens: list[str], at: int) -> tuple[Quantity | None, int]:
    """What the number before `at` measures, and where its unit ends."""
    while tokens[at] in ("of", "a", "an"):
        at += 1
    if tokens[at] in _DEGREES or tokens[at] in _SCALES:
        scale = _SCALES.get(tokens[at]) or _SCALES.get(tokens[at + 1])
        if scale == "f":
            low, high = (low - 32) / 1.8, (high - 32) / 1.8
        return Quantity("temperature" if scale else "number of degrees", low, high), at + 1

    unit = at
    if tokens[at] not in _UNITS and (_is_content_word(tokens[at]) or tokens[at] == "more"):
        unit += 1  # one word may come between: "2 level spoons", "10 more minutes"
    if tokens[unit] not in _UNITS:
        things = _things(tokens[at:])
        return (Quantity("number", low, high, things) if things else None), at
    kind, size = _UNITS[tokens[unit]]
    rest, end = _remainder(kind, size, tokens, unit + 1)
    things = _things(tokens[end:]) if kind in AMOUNTS else frozenset()
    return Quantity(kind, low * size + rest, high * size + rest, things), end


def _remainder(kind: str, size: float, tokens: list[str], at: int) -> tuple[float, int]:
    """The rest of "an hour and a half" or "1 minute 20 seconds"."""
    if tokens[at : at + 3] == _AND_A_HALF:
        return size / 2, at + 3
    value, end = _number(tokens, at + 1 if tokens[at] == "and" else at)
    next_kind, next_size = _UNITS.get(tokens[end], ("", 0))
    if value is not None and kind == next_kind == "time" and next_size < size:
        return value * next_size, end + 1
    return 0.0, at


def _is_content_word(token: str) -> bool:
    return token.isalpha() and token not in STOP_WORDS


def _things(tokens: list[str]) -> frozenset[str]:
    """The stems of the words that follow an amount: "plain flour" in "2 cups of plain flour"."""
    following = (each for each in tokens[:5] if each != "of")
    return frozenset(map(stem, takewhile(_is_content_word, following)))


def _bounded(found: Quantity, before: list[str]) -> Quantity:
    """A minimum or a maximum covers much beyond it, but not any value however far."""
    if before == ["at", "least"]:
        return replace(found, high=found.high * 4)
    if before in (["at", "most"], ["up", "to"]):
        return replace(found, low=found.low / 4)
    return found
