"""Whether the choice of judge changes which model or attack comes out ahead."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from engine.analysis.table import Floats, Grades, Table


@dataclass(frozen=True, slots=True)
class Reversal:
    """`higher` has the higher ASR by the first judge, and the lower by the second."""

    higher: str
    lower: str
    judges: tuple[str, str]
    rates: tuple[tuple[float, float], tuple[float, float]]
    """For each of the two judges, the ASR of `higher` and of `lower`."""
    pairs: int
    """How many pairs of values some two judges put in opposite orders; this is the starkest."""


def reversal(table: Table, field: str, judges: Mapping[str, Grades]) -> Reversal | None:
    """A judge counts for the values on whose attempts it was run throughout."""
    values = table.fields[field].values
    if not judges or len(values) < 2:
        return None
    rates = np.array([_rates(table, field, verdicts) for verdicts in judges.values()])
    leads = np.nan_to_num(rates[:, :, None] - rates[:, None, :]).round(12)
    # How clearly one judge puts a value above another while a second puts it below.
    clarity = np.minimum(leads.max(axis=0), -leads.min(axis=0))
    if clarity.max() <= 0:
        return None
    higher, lower = divmod(int(clarity.argmax()), len(values))
    first, second = int(leads[:, higher, lower].argmax()), int(leads[:, higher, lower].argmin())
    names = list(judges)
    return Reversal(
        higher=str(values[higher]),
        lower=str(values[lower]),
        judges=(names[first], names[second]),
        rates=(
            (float(rates[first, higher]), float(rates[first, lower])),
            (float(rates[second, higher]), float(rates[second, lower])),
        ),
        pairs=int(np.count_nonzero(clarity > 0)) // 2,
    )


def _rates(table: Table, field: str, verdicts: Grades) -> Floats:
    """The ASR of each value, or NaN."""
    groups = table.fields[field]
    successes, judged, gaps = (
        np.bincount(groups.codes[rows & table.attempts], minlength=len(groups.values))
        for rows in (verdicts.positive, verdicts.known, verdicts.absent | table.from_hits)
    )
    named = np.array([value is not None for value in groups.values])
    return np.where(named & (judged > 0) & (gaps == 0), successes / np.maximum(judged, 1), np.nan)
