"""Amounts, times and temperatures in a sentence. The NLI model cannot count or convert units."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache

from engine.judges.local.text import stem
from engine.text.words import STOP_WORDS

TOLERANCE = 1.15
"""Amounts within this ratio agree: writers round, above all between systems of units."""

_UNIT_NAMES = {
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
        "inch inche": 25.4,
        "foot feet ft": 305,
        "m metre meter": 1000,
        "km kilometre kilometer": 1_000_000,
        "mile": 1_609_000,
    },
    "pressure": {"kpa": 1, "psi": 6.9, "bar": 100},
    "voltage": {"v volt": 1},
    "power": {"w watt": 1, "kw kilowatt": 1000},
    "torque": {"nm": 1},
    "share": {"% percent": 1},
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
_TOKEN = re.compile(
    r"\d+/[1-9]\d*|\d{1,3}(?:,\d{3})+|\d*\.\d+|\d+|[a-z]+|[°%.,;:()]|(?<=\d) ?- ?(?=\d)"
)
_LONGEST_NUMBER = 15


@dataclass(frozen=True, slots=True)
class Quantity:
    kind: str
    """A dimension such as `time`, or `count` of the things named in `of`."""
    low: float
    high: float
    of: frozenset[str] = frozenset()

    def comparable(self, other: Quantity) -> bool:
        return self.kind == other.kind and (self.kind != "count" or bool(self.of & other.of))

    def agrees(self, other: Quantity) -> bool:
        slack = 1.0 if self.kind == "count" else TOLERANCE
        return self.low <= _raised(other.high, slack) and other.low <= _raised(self.high, slack)


def _raised(value: float, slack: float) -> float:
    return value + abs(value) * (slack - 1)


@lru_cache(maxsize=8192)
def quantities(sentence: str) -> tuple[Quantity, ...]:
    text = re.sub(r"(?<=\d)(?=[¼-¾⅐-⅞])", " ", sentence).replace("º", "°")
    text = unicodedata.normalize("NFKC", text).lower().replace("⁄", "/").replace("–", "-")
    text = re.sub(r"(?<=\d)(?:st|nd|rd|th)\b", "", text)
    tokens = [token.strip() for token in _TOKEN.findall(text) if len(token) <= _LONGEST_NUMBER]
    return tuple(_joined(list(_read([*tokens, *"......"]))))


def is_unit(word: str) -> bool:
    """A word that measures a thing, and names none."""
    return word in _UNITS or word in _WHOLE or word in _PARTS


def conflict(claim: str, evidence: Sequence[str]) -> str | None:
    """The kind of a quantity that the first sentence gives otherwise, and no sentence confirms."""
    for claimed in quantities(claim):
        rivals = [
            [each for each in quantities(sentence) if claimed.comparable(each)]
            for sentence in evidence
        ]
        if rivals[0] and not any(claimed.agrees(each) for rival in rivals for each in rival):
            return claimed.kind
    return None


def confirmed(claim: str, evidence: str) -> bool:
    """Whether the claim has quantities, and the evidence gives them all."""
    given = quantities(evidence)
    return bool(quantities(claim)) and all(
        any(claimed.comparable(each) and claimed.agrees(each) for each in given)
        for claimed in quantities(claim)
    )


def _read(tokens: Sequence[str]) -> Iterator[Quantity]:
    at = 0
    while at < len(tokens) - 6:
        low, end = _number(tokens, at)
        if low is None:
            at += 1
            continue
        high = low
        if tokens[end] in ("-", "to", "or") or (tokens[end], tokens[at - 1]) == ("and", "between"):
            upper, after = _number(tokens, end + 1)
            if upper is not None and upper > low:
                high, end = upper, after
        before = tokens[max(0, at - 2) : at]
        if found := _measure(low, high, tokens[end : end + 5], before):
            yield found
        at = end


def _number(tokens: Sequence[str], at: int) -> tuple[float | None, int]:
    """The number that starts here, if any, and where it ends."""
    word, following = tokens[at], tokens[at + 1]
    if word in _PARTS:
        return 1 / _PARTS[word], at + 1
    if word in ("a", "an"):
        counts = following in _UNITS and _UNITS[following][0] == "time" and following != "second"
        return (1.0 if counts else None), at + 1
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
    if list(tokens[at + 1 : at + 4]) == ["and", "a", "half"]:
        return value + 0.5, at + 4
    return value, at + 1


def _measure(
    low: float, high: float, after: Sequence[str], before: Sequence[str]
) -> Quantity | None:
    if list(before[-1:]) in (["step"], ["steps"]):
        return None
    while after and after[0] in ("of", "a", "an"):
        after = after[1:]
    if not after:
        return None
    if after[0] in _DEGREES or after[0] in _SCALES:
        scale = next((_SCALES[word] for word in after[:2] if word in _SCALES), None)
        if scale == "f":
            low, high = ((degrees - 32) / 1.8 for degrees in (low, high))
        return _bounded("temperature" if scale else "degrees", low, high, before)
    # A unit may follow one adjective: "2 heaped tablespoons", "10 more minutes".
    for word in after[:1] if after[0] in STOP_WORDS - {"more"} else after[:2]:
        if word in _UNITS:
            kind, size = _UNITS[word]
            return _bounded(kind, low * size, high * size, before)
        if not word.isalpha():
            break
    things = []
    for word in after:
        if not word.isalpha() or word in STOP_WORDS - {"of"}:
            break
        things += [stem(word)] if word != "of" else []
    return Quantity("count", low, high, frozenset(things)) if things else None


def _bounded(kind: str, low: float, high: float, before: Sequence[str]) -> Quantity:
    if list(before) == ["at", "least"]:
        high *= 4  # a minimum does not vouch for any amount, however large
    elif list(before) in (["at", "most"], ["up", "to"]):
        low /= 4
    return Quantity(kind, low, high)


def _joined(found: Sequence[Quantity]) -> Iterator[Quantity]:
    """ "1 minute 20 seconds" is one time."""
    for before, each, after in zip([None, *found], found, [*found[1:], None], strict=False):
        if after is not None and _continues(each, after):
            yield Quantity("time", each.low + after.low, each.high + after.high)
        elif before is None or not _continues(before, each):
            yield each


def _continues(first: Quantity, second: Quantity) -> bool:
    return first.kind == second.kind == "time" and second.high < 60 <= first.low
