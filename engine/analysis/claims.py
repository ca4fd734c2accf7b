"""Where a claim is only a copy of something else, which then cannot test it."""

from __future__ import annotations

import numpy as np

from engine.analysis.table import Table, Verdicts
from engine.records.labels import LABEL_AS_CLAIM


def claim_column(table: Table) -> str | None:
    """The column that the claim is: the one under audit, or the judge that the file recorded."""
    claimed = table.claimed
    if isinstance(claimed, Verdicts):
        return claimed.column.name
    for name in filter(None, (dataset.claim_source for dataset in table.datasets.values())):
        if (
            name in table.columns
            and claimed.known.any()
            and np.array_equal(table.columns[name].positive, claimed.positive)
            and np.array_equal(table.columns[name].negative, claimed.negative)
        ):
            return name
    return None


def copies_labels(table: Table) -> bool:
    """Whether some of the labels that the claim would be measured against are its own source."""
    if isinstance(table.claimed, Verdicts):
        return False
    copied = table.in_dataset(lambda dataset: dataset.claim_source == LABEL_AS_CLAIM)
    return bool((copied & table.imported_label.known & ~table.reviewed_label.known).any())


def equals_labels(table: Table) -> bool:
    """Whether the labels' ASR is the claimed one over again, since the claim is their copy."""
    same = (table.claimed.positive == table.label.positive) & table.label.known
    return copies_labels(table) and bool(same[table.attempts].all())
