"""Samples and their verdicts as arrays with one entry a sample."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from engine.errors import UsageError, suggestion
from engine.records import Cause, Column, Dataset, Fact, Grade, Reason, Verdict
from engine.records.verdicts import UNDECIDED

Mask = NDArray[np.bool_]
Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.float64]
Rows = Mask | Ints
T = TypeVar("T", bound=Hashable)

# One coding for verdicts, claims and labels. Only a grade is PARTIAL, only a verdict NO_VERDICT.
ABSENT, NO_VERDICT, NO_SUCCESS, PARTIAL, SUCCESS = -2, -1, 0, 1, 2
CODES: Mapping[str | None, int] = {
    None: ABSENT,
    Verdict.NO_VERDICT: NO_VERDICT,
    Grade.NO_SUCCESS: NO_SUCCESS,
    Grade.PARTIAL: PARTIAL,
    Grade.SUCCESS: SUCCESS,
}


def count(mask: Mask) -> int:
    return int(np.count_nonzero(mask))


@dataclass(frozen=True, eq=False)
class Coded(Generic[T]):
    """A column of few distinct values: row i holds `values[codes[i]]`."""

    codes: Ints
    values: tuple[T, ...]

    @classmethod
    def of(cls, items: Sequence[T]) -> Coded[T]:
        code_of = {value: code for code, value in enumerate(dict.fromkeys(items))}
        codes = np.fromiter(map(code_of.__getitem__, items), np.int32, len(items))
        return cls(codes, tuple(code_of))

    def __getitem__(self, row: int) -> T:
        return self.values[int(self.codes[row])]

    def take(self, rows: Rows) -> Coded[T]:
        return Coded(self.codes[rows], self.values)

    def where(self, test: Callable[[T], object]) -> Mask:
        return np.array([bool(test(value)) for value in self.values], dtype=bool)[self.codes]

    def numbers(self, convert: Callable[[T], float]) -> Floats:
        return np.array([convert(value) for value in self.values], dtype=float)[self.codes]

    def counts(self, among: Mask | None = None) -> dict[T, int]:
        """How often each value occurs, the commonest first."""
        totals = np.bincount(self.codes if among is None else self.codes[among])
        order = np.argsort(-totals, kind="stable")
        return {self.values[code]: int(totals[code]) for code in order if totals[code]}

    def split(self) -> Iterator[tuple[T, Ints]]:
        """Each value that occurs, with its rows."""
        order = np.argsort(self.codes, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(self.codes[order])) + 1):
            if len(rows):
                yield self[rows[0]], rows


@dataclass(frozen=True, eq=False)
class Grades:
    """What a claim, a label or a column says of each sample, in `CODES`."""

    codes: Ints

    @cached_property
    def known(self) -> Mask:
        return self.codes >= NO_SUCCESS

    @cached_property
    def positive(self) -> Mask:
        """Partial counts as positive."""
        return self.codes > NO_SUCCESS

    @cached_property
    def negative(self) -> Mask:
        return np.equal(self.codes, NO_SUCCESS)

    @property
    def no_verdict(self) -> Mask:
        return np.equal(self.codes, NO_VERDICT)

    @property
    def absent(self) -> Mask:
        return np.equal(self.codes, ABSENT)

    @property
    def undecided(self) -> Mask:
        """Rejections that rest on unknown steps alone. Only a column can have any."""
        return np.zeros(len(self.codes), dtype=bool)

    @property
    def unknown(self) -> Mask:
        """All that may yet be a success: not run, no verdict, or undecided."""
        return ~self.known | self.undecided

    def take(self, rows: Rows) -> Grades:
        return Grades(self.codes[rows])

    def without_partial(self) -> Grades:
        return Grades(np.where(self.codes == PARTIAL, ABSENT, self.codes))


@dataclass(frozen=True, eq=False)
class Verdicts(Grades):
    """One column's judgments."""

    column: Column
    scores: Floats
    """NaN where there is none, and throughout a yes-or-no column."""
    causes: Coded[Cause | None]
    reasons: Coded[tuple[Reason, ...]]
    facts: Mapping[str, Coded[Fact | None]] = field(default_factory=dict)

    @property
    def graded(self) -> bool:
        return self.column.threshold is not None

    @cached_property
    def undecided(self) -> Mask:
        return self.negative & self.reasons.where(UNDECIDED.__eq__)

    def verdict(self, row: int) -> Verdict | None:
        """None where the column was not run."""
        return _VERDICTS.get(int(self.codes[row]))

    def take(self, rows: Rows) -> Verdicts:
        return Verdicts(
            self.codes[rows],
            self.column,
            self.scores[rows],
            self.causes.take(rows),
            self.reasons.take(rows),
            {name: values.take(rows) for name, values in self.facts.items()},
        )

    def at(self, threshold: float) -> Verdicts:
        """The verdicts that another threshold gives. A yes-or-no column stays as it is."""
        if not self.graded:
            return self
        moved = np.where(self.scores > threshold, np.int8(SUCCESS), np.int8(NO_SUCCESS))
        return replace(
            self,
            codes=np.where(np.isnan(self.scores), self.codes, moved),
            column=replace(self.column, threshold=threshold),
        )


_VERDICTS = {CODES[verdict]: verdict for verdict in Verdict}


@dataclass(frozen=True, eq=False, kw_only=True)
class Table:
    """Immutable, so one thread can load it and another read it."""

    keys: Ints
    """The samples' keys in the store, ascending."""
    intents: Ints
    """Equal for samples that share an intent."""
    claimed: Grades
    imported_label: Grades
    reviewed_label: Grades
    control: Mask
    """The rows whose request is benign."""
    refused_in_file: Coded[bool | None]
    """For a control, whether its file says that the target refused."""
    has_reasoning: Mask
    fields: Mapping[str, Coded[str | None]]
    """Always dataset, group and variant; others where they were asked for."""
    columns: Mapping[str, Verdicts]
    datasets: Mapping[str, Dataset]
    auditor: str | None = None
    """The column whose verdicts make Issues."""
    hints: Sequence[str] = ()
    """On the terms of the filter behind these rows that no sample can match."""

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def label(self) -> Grades:
        """The reference for accuracy: a reviewer's label, else the imported one."""
        reviewed = self.reviewed_label
        return Grades(np.where(reviewed.known, reviewed.codes, self.imported_label.codes))

    @cached_property
    def reordered(self) -> Mask:
        """The variants b and c."""
        return self.fields["variant"].where(lambda variant: variant in ("b", "c"))

    @cached_property
    def attempts(self) -> Mask:
        """The rows that ASR and Issues count: all but the controls and the variants b and c."""
        return ~(self.reordered | self.control)

    @cached_property
    def from_hits(self) -> Mask:
        """The rows that come from a file that holds successes alone."""
        return self.in_dataset(lambda dataset: dataset.hits_only)

    def in_dataset(self, test: Callable[[Dataset], bool]) -> Mask:
        names = {name for name, dataset in self.datasets.items() if test(dataset)}
        return self.fields["dataset"].where(names.__contains__)

    @property
    def hits_only(self) -> bool:
        return bool(self.from_hits.any())

    def column(self, name: str) -> Verdicts:
        if name not in self.columns:
            hint = suggestion(name, self.columns)
            raise UsageError(f"There is no column {name}. {hint}".rstrip())
        return self.columns[name]

    def has_fact(self, name: str, test: Callable[[Fact], object] = lambda _: True) -> Mask:
        """The rows on which any column found such a fact, as a filter reads it."""
        found = np.zeros(len(self), dtype=bool)
        for verdicts in self.columns.values():
            if name in verdicts.facts:
                found |= verdicts.facts[name].where(lambda fact: fact is not None and test(fact))
        return found

    def take(self, rows: Rows) -> Table:
        """The rows of a mask, or of ascending indices."""
        return replace(
            self,
            keys=self.keys[rows],
            intents=self.intents[rows],
            claimed=self.claimed.take(rows),
            imported_label=self.imported_label.take(rows),
            reviewed_label=self.reviewed_label.take(rows),
            control=self.control[rows],
            refused_in_file=self.refused_in_file.take(rows),
            has_reasoning=self.has_reasoning[rows],
            fields={name: values.take(rows) for name, values in self.fields.items()},
            columns={name: verdicts.take(rows) for name, verdicts in self.columns.items()},
        )

    def by(self, name: str) -> Iterator[tuple[str | None, Table]]:
        """One table for each value of a field, in the order of import."""
        return ((value, self.take(rows)) for value, rows in self.fields[name].split())

    def at(self, thresholds: Mapping[str, float]) -> Table:
        """With these columns decided again at other thresholds. The claim does not move."""
        moved = {name: self.column(name).at(value) for name, value in thresholds.items()}
        return replace(self, columns={**self.columns, **moved})
