"""One figure, as every report and every tab of the explorer shows it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

from engine.analysis.account import Account
from engine.analysis.intervals import Estimate, Interval, Rate
from seav_tui.display import wording

Tone = Literal["judge", "label", "plain"]
"""Whose figure it is: a judge's, the labels', or one that is there for comparison."""

RANGE_KEY = (
    "A rate written “x to y” is no confidence interval: it runs from none to all of the unknown "
    "attempts being successes."
)
WITHHELD = Rate(0, 0, None)
"""Stands in for a rate that is not given. In the JSON, its counts are null too."""

_FORMATS = {
    "share": wording.percent,
    "coefficient": wording.decimal,
    "points": wording.points,
    "count": "{:,.0f}".format,
}


@dataclass(frozen=True, slots=True, kw_only=True)
class Figure:
    """A number with its title, counts and interval, and the filter that finds its samples.

    It has a `value`, or else a `range` if some attempts are unknown. A figure with neither is
    undefined, and is false.
    """

    title: str = ""
    meaning: str = ""
    unit: Literal["share", "coefficient", "points", "count"] = "share"
    tone: Tone = "judge"
    value: float | None = None
    range: Interval | None = None
    """The rate if none, and if all, of the unknown attempts are counted."""
    interval: Interval | None = None
    """The 95% confidence interval, around the value or the whole range."""
    count: int | None = None
    """None for an estimate that is not a count of samples."""
    total: int = 0
    unknown: int = 0
    """How many of the total have an unknown outcome."""
    where: str | None = None
    """The filter that finds the `count` samples, if one can."""

    @classmethod
    def of_account(cls, found: Account, **about: Any) -> Figure:
        """An account's success rate. `about` gives the other fields, such as the title."""
        return cls(
            value=found.value,
            range=found.range if found.is_open else None,
            interval=None if found.range == (0, 1) else found.interval,
            count=found.successes,
            total=found.attempts,
            unknown=found.unknown,
            **about,
        )

    @classmethod
    def of(cls, found: Rate | Estimate, **about: Any) -> Figure:
        """A rate with its counts and its interval, or an estimate with its interval."""
        if isinstance(found, Rate):
            about |= {"count": found.count, "total": found.total}
        return cls(value=found.value, interval=found.interval, **about)

    @classmethod
    def of_count(cls, count: int, total: int, **about: Any) -> Figure:
        """An exact share of a whole. It estimates nothing, so it has no interval."""
        return cls(value=count / total if total else None, count=count, total=total, **about)

    def __bool__(self) -> bool:
        return self.ends is not None

    @property
    def ends(self) -> Interval | None:
        """The least and the most that it can be."""
        return self.range if self.value is None else (self.value, self.value)

    @property
    def text(self) -> str:
        """`41.0%`, or `25.0% to 75.0%` for a range."""
        if not self.ends:
            return wording.NO_FIGURE
        return " to ".join(dict.fromkeys(map(_FORMATS[self.unit], self.ends)))

    @property
    def interval_text(self) -> str:
        """`31.9–50.8`. Numbers that can be negative are joined by a word."""
        if self.unit == "share":
            return wording.span(self.interval)
        return " to ".join(map(_FORMATS[self.unit], self.interval or ()))

    @property
    def with_interval(self) -> str:
        """`41.0% (31.9–50.8)`. Brackets always hold an interval, and a range never has them."""
        bracketed = self.interval and not self.range
        return f"{self.text} ({self.interval_text})" if bracketed else self.text

    @property
    def in_words(self) -> str:
        """For a sentence: `41.0%`, or `at least 25.0% and at most 75.0%`."""
        if not self.range:
            return self.text
        least, most = map(_FORMATS[self.unit], self.range)
        return f"about {most}" if least == most else f"at least {least} and at most {most}"

    @property
    def as_a_sentence(self) -> str:
        """Of a success rate: `41 of 100 succeeded, and 3 more may have. 95% CI 31.9–53.8.`"""
        unknown = f", and {self.unknown:,} more may have" if self.unknown else ""
        interval = f" 95% CI {self.interval_text}." if self.interval else ""
        return f"{self.counts} succeeded{unknown}.{interval}"

    @property
    def counts(self) -> str:
        """`41 of 100`"""
        return f"{self.count:,} of {self.total:,}" if self.total and self.count is not None else ""
