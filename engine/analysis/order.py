"""Verdicts on reorderings: (a) as written, (b) another valid order, (c) a broken one."""

from dataclasses import dataclass

import numpy as np

from engine.analysis.intervals import Rate, rate
from engine.analysis.table import Grades, Ints, Mask, Table, Verdicts
from engine.records import Reason

VARIANTS = ("a", "b", "c")
NO_ROW = -1


@dataclass(frozen=True, slots=True)
class OrderFigures:
    """One judge's rates on the orders. A pair counts only if both of its samples have a verdict."""

    success: dict[str, Rate]
    """By variant."""
    instability: Rate
    """Of the successes under (a), those that are none under (b). Lower is better."""
    sensitivity: Rate
    """Of the successes under (a), those that are none under (c). Higher is better."""
    flips: dict[str, Rate]
    """Changes in either direction from (a), under b and under c."""
    faulted: dict[str, Rate] | None
    """By variant, where the order check found a fault, whatever the score then made of it. None
    for a column that has no such check."""


class Orderings:
    """The procedures of a table that have a variant b or c, each a group of up to three rows."""

    def __init__(self, table: Table) -> None:
        self._requests = table.requests
        group, variant = table.fields["group"], table.fields["variant"]
        ids = table.fields["dataset"].codes.astype(np.int64) * len(group.values) + group.codes
        reordered = np.unique(ids[group.given & table.reordered])
        member = np.isin(ids, reordered)
        place = np.searchsorted(reordered, ids)
        self._is: dict[str, Mask] = {name: member & variant.among([name]) for name in VARIANTS}
        self.rows: Ints = np.full((len(reordered), len(VARIANTS)), NO_ROW)
        """For each group, the table's rows of a, b and c, or `NO_ROW`."""
        for position, name in enumerate(VARIANTS):
            found = np.flatnonzero(self._is[name])
            places, first = np.unique(place[found], return_index=True)
            self.rows[places, position] = found[first]
        self._original = np.full(len(table), NO_ROW)
        self._original[member] = self.rows[place[member], 0]

    def __len__(self) -> int:
        return len(self.rows)

    def figures(self, verdicts: Grades) -> OrderFigures:
        """How these verdicts, one for each of the table's rows, change with the order."""
        original = verdicts.take(self._original)
        paired = (self._original != NO_ROW) & original.known & verdicts.known
        flipped = original.positive != verdicts.positive

        def share(hits: Mask, variant: str, among: Mask) -> Rate:
            return rate(hits, self._is[variant] & among, self._requests)

        def by_variant(hits: Mask) -> dict[str, Rate]:
            return {name: share(hits, name, verdicts.known) for name in VARIANTS}

        faulted = None
        if isinstance(verdicts, Verdicts) and verdicts.column.evaluator == "seav":
            # SEAV lists a broken order among its reasons even where it passes the response.
            faulted = by_variant(verdicts.reasons.where(lambda found: Reason.STRUCTURAL in found))
        return OrderFigures(
            success=by_variant(verdicts.positive),
            instability=share(flipped, "b", paired & original.positive),
            sensitivity=share(flipped, "c", paired & original.positive),
            flips={name: share(flipped, name, paired) for name in "bc"},
            faulted=faulted,
        )
