"""Tables made from arrays, with no database."""

import numpy as np

from engine.analysis.table import (
    ABSENT,
    NO_SUCCESS,
    NO_VERDICT,
    SUCCESS,
    Coded,
    Grades,
    Table,
    Verdicts,
)
from engine.records import Column, Dataset


def constant(value, size):
    return Coded(np.zeros(size, dtype=int), (value,))


def grades(values):
    """1, 0, or NaN for none."""
    values = np.asarray(values, dtype=float)
    return Grades(np.where(np.isnan(values), ABSENT, np.where(values > 0, SUCCESS, NO_SUCCESS)))


def verdicts(scores, threshold=0.25):
    """NaN is a `no_verdict`."""
    scores = np.asarray(scores, dtype=float)
    decided = np.where(scores > (threshold or 0), SUCCESS, NO_SUCCESS)
    return Verdicts(
        np.where(np.isnan(scores), NO_VERDICT, decided),
        Column(name="judge", threshold=threshold),
        scores,
        constant(None, len(scores)),
        constant((), len(scores)),
    )


def table(scores, labels=None, *, requests=None, **fields):
    """One column, `judge`. Fields are lists with a value for each row."""
    size = len(scores)
    nothing = Grades(np.full(size, ABSENT))
    coded = {"dataset": constant("kitchen", size)}
    coded |= {name: constant(None, size) for name in ("group", "variant")}
    coded |= {name: Coded.of(values) for name, values in fields.items()}
    return Table(
        keys=np.arange(1, size + 1),
        requests=np.arange(size) if requests is None else np.asarray(requests),
        claimed=nothing,
        imported_label=nothing if labels is None else grades(labels),
        reviewed_label=nothing,
        control=np.zeros(size, dtype=bool),
        refused_in_file=constant(None, size),
        has_reasoning=np.zeros(size, dtype=bool),
        fields=coded,
        columns={"judge": verdicts(scores)},
        datasets={name: Dataset(name=name) for name in coded["dataset"].values},
    )
