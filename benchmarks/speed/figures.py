"""What a row measures, and the table of medians."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import median

HEADER = "| What | Measured | Beside | Ratio | Target | Met |\n|---|--:|---|--:|---|---|"


@dataclass(frozen=True, slots=True)
class Figure:
    what: str
    value: float
    unit: str = ""
    beside: tuple[str, float] | None = None
    """A floor or a peer, in the same unit. A target is then for the ratio to it."""
    at_most: float | None = None
    at_least: float | None = None

    @property
    def judged(self) -> float:
        return self.value / self.beside[1] if self.beside else self.value


def table_line(runs: Sequence[Figure], *, with_target: bool) -> str:
    """One figure's medians, as a line of Markdown. A ratio is taken within each run."""
    first = runs[0]
    # What must never happen counts if it happened once.
    summary: Callable[[Iterable[float]], float] = max if first.at_most == 0 else median
    judged = summary(each.judged for each in runs)
    beside = ratio = target = met = ""
    if first.beside:
        reference = median(each.beside[1] for each in runs if each.beside)
        beside, ratio = f"{first.beside[0]}: {_amount(reference, first.unit)}", f"{judged:.2f}"
    for sign, bound in (("≤", first.at_most), ("≥", first.at_least)):
        if bound is not None and with_target:
            target = f"{sign} {_amount(bound, '×' if first.beside else first.unit)}"
            met = "yes" if (judged <= bound if sign == "≤" else judged >= bound) else "MISSED"
    value = _amount(summary(each.value for each in runs), first.unit)
    return f"| {' | '.join((first.what, value, beside, ratio, target, met))} |"


def _amount(value: float, unit: str) -> str:
    return f"{value:,.0f} {unit}".strip() if abs(value) >= 100 else f"{value:.3g} {unit}".strip()
