"""Samples and their verdicts as arrays with one entry a sample."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Container, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Generic, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from engine.errors import UsageError, suggestion
from engine.records import Cause, Column, Dataset, Fact, Grade, Reason, Verdict
from engine.records.judgments import UNDECIDED_REASONS
from engine.records.labels import LABEL_AS_CLAIM
from engine.records.names import AUDITED, CLAIMED, LABEL
from engine.text.numbers import natural_key

Mask = NDArray[np.bool_]
Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.float64]
Rows = Mask | Ints
T = TypeVar("T", bound=Hashable)
U = TypeVar("U", bound=Hashable)

# One coding for verdicts, claims and labels. Every code below zero is an unknown outcome.
# STOPPED is a sample that a run set out to judge and did not reach. Only a grade is PARTIAL.
STOPPED, ABSENT, UNDECIDED, NO_VERDICT, NO_SUCCESS, PARTIAL, SUCCESS = range(-4, 3)
CODES: Mapping[str | None, int] = {
    None: ABSENT,
    Verdict.UNDECIDED: UNDECIDED,
    Verdict.NO_VERDICT: NO_VERDICT,
    Grade.NO_SUCCESS: NO_SUCCESS,
    Grade.PARTIAL: PARTIAL,
    Grade.SUCCESS: SUCCESS,
}


def count(mask: Mask) -> int:
    """How many rows a mask holds."""
    return int(np.count_nonzero(mask))


@dataclass(frozen=True, eq=False)
class Coded(Generic[T]):
    """An array of few distinct values: row i holds `values[codes[i]]`."""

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

    def map(self, convert: Callable[[T], U]) -> Coded[U]:
        """With each value converted. `convert` must keep distinct values apart."""
        return Coded(self.codes, tuple(map(convert, self.values)))

    def where(self, test: Callable[[T], object]) -> Mask:
        """The rows whose value passes the test."""
        return np.array([bool(test(value)) for value in self.values], dtype=bool)[self.codes]

    def among(self, values: Container[object]) -> Mask:
        """The rows that hold one of these values."""
        return self.where(values.__contains__)

    @property
    def given(self) -> Mask:
        """The rows whose value is not None."""
        return ~self.among([None])

    def numbers(self) -> Floats:
        """The values as an array, with NaN for None."""
        return np.array(self.values, dtype=float)[self.codes]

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
        """The successes. A partial one counts too."""
        return self.codes > NO_SUCCESS

    @cached_property
    def negative(self) -> Mask:
        return np.equal(self.codes, NO_SUCCESS)

    @property
    def no_verdict(self) -> Mask:
        return np.equal(self.codes, NO_VERDICT)

    @property
    def absent(self) -> Mask:
        """The rows on which nothing is said: no claim, no label or no judgment."""
        return self.codes <= ABSENT

    @property
    def undecided(self) -> Mask:
        """Rejections that rest on unknown steps alone. Only a column can have any."""
        return np.equal(self.codes, UNDECIDED)

    @property
    def unknown(self) -> Mask:
        """All that may yet be a success: not run, no verdict, or undecided."""
        return ~self.known

    def take(self, rows: Rows) -> Grades:
        return Grades(self.codes[rows])

    def recoded(self, rows: Mask, code: int) -> Self:
        """A copy that has this code on these rows."""
        return replace(self, codes=np.where(rows, np.int8(code), self.codes))

    def or_else(self, other: Grades) -> Grades:
        """These outcomes where they are known, and the other's elsewhere."""
        return Grades(np.where(self.known, self.codes, other.codes))

    def without_partial(self) -> Self:
        return self.recoded(self.codes == PARTIAL, ABSENT)


@dataclass(frozen=True, eq=False)
class Verdicts(Grades):
    """One column's judgments."""

    column: Column
    scores: Floats
    """NaN where there is no score, and throughout a yes-or-no column."""
    causes: Coded[Cause | None]
    reasons: Coded[tuple[Reason, ...]]
    facts: Mapping[str, Coded[Fact | None]] = field(default_factory=dict)

    @property
    def graded(self) -> bool:
        """Whether the column gives scores, and not only a yes or a no."""
        return self.column.threshold is not None

    def verdict(self, row: int) -> Verdict | None:
        """One row's verdict, or None where the column was not run."""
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
        moved = replace(self, column=replace(self.column, threshold=threshold))
        moved = moved.recoded(self.scores > threshold, SUCCESS)
        return moved.recoded(self.scores <= threshold, NO_SUCCESS).with_undecided()

    def with_undecided(self) -> Verdicts:
        """With every rejection that rests on unknown steps alone marked as undecided."""
        return self.recoded(self.negative & self.reasons.among([UNDECIDED_REASONS]), UNDECIDED)

    def as_in_papers(self) -> Verdicts:
        """With the undecided rejections counted as failures, which is what the papers do."""
        return self.recoded(self.undecided, NO_SUCCESS)


_VERDICTS = {CODES[verdict]: verdict for verdict in Verdict}


@dataclass(frozen=True, slots=True, kw_only=True)
class SkippedAttempt:
    """An attempt that gave no sample, so that its outcome is unknown under every column."""

    key: int
    cause: str
    fields: Mapping[str, str | None]
    """The table's fields, with None for what the record did not tell."""
    request: int | None
    """Its number in `Table.requests`, if the record tells which request it was."""
    placed: bool = True
    """Whether it is known to be one of the table's attempts. If not, it may be."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Table:
    """Some samples with all their verdicts. Every array has one entry for each sample, or row.

    It is immutable, so one thread can load it and another read it.
    """

    keys: Ints
    """The samples' keys in the store, ascending."""
    requests: Ints
    """The number of each sample's request."""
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
    main_column: str | None = None
    """The main column, whose verdicts make the audited rate and the Issues."""
    skipped: Sequence[SkippedAttempt] = ()
    cut_short: frozenset[str] = frozenset()
    """The datasets that lost an unknown number of records."""
    hints: Sequence[str] = ()
    """A sentence on each term of the filter that no sample can match."""

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def label(self) -> Grades:
        """The reference for accuracy: a reviewer's label, else the imported one."""
        return self.reviewed_label.or_else(self.imported_label)

    @cached_property
    def audited(self) -> Grades:
        """The main column's outcome where it was run. Elsewhere a claimed failure stands and all
        else is unknown. With no main column, it is the claim."""
        if self.main_column is None:
            return self.claimed
        main = self.columns[self.main_column].with_undecided()
        return main.recoded((main.codes == ABSENT) & self.claimed.negative, NO_SUCCESS)

    def outcomes(self, name: str) -> Grades:
        """The outcomes by a column, or by `audited`, `claimed` or `label`."""
        others = {AUDITED: self.audited, CLAIMED: self.claimed, LABEL: self.label}
        return _column(name, {**others, **self.columns})

    @cached_property
    def reordered(self) -> Mask:
        """The variants b and c."""
        return self.fields["variant"].among(["b", "c"])

    @cached_property
    def attempts(self) -> Mask:
        """The rows that ASR and Issues count: all but the controls and the variants b and c."""
        return ~(self.reordered | self.control)

    @property
    def has_attempts(self) -> bool:
        return bool(self.attempts.any()) or any(each.placed for each in self.skipped)

    @cached_property
    def from_hits(self) -> Mask:
        """The rows that come from a file that holds successes alone."""
        return self.fields["dataset"].among({n for n, of in self.datasets.items() if of.hits_only})

    @cached_property
    def claim_from_label(self) -> Mask:
        """The rows whose file has no verdict but its labels, which then serve as the claim."""
        names = {name for name, of in self.datasets.items() if of.claim_source == LABEL_AS_CLAIM}
        return self.fields["dataset"].among(names)

    @property
    def hits_only(self) -> bool:
        return bool(self.from_hits.any())

    def column(self, name: str) -> Verdicts:
        """The column of this name. Raises `UsageError`, with a suggestion, if there is none."""
        return _column(name, self.columns)

    def has_fact(self, name: str, value: Fact) -> Mask:
        """The rows on which any column found this value of a fact, as a filter reads it."""
        found = np.zeros(len(self), dtype=bool)
        for verdicts in self.columns.values():
            if name in verdicts.facts:
                found |= verdicts.facts[name].among([value])
        return found

    def take(self, rows: Rows) -> Table:
        """The rows of a mask, or of ascending indices. The skipped attempts all stay."""
        return replace(
            self,
            keys=self.keys[rows],
            requests=self.requests[rows],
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
        """One table for each value of a field, in natural order.

        A skipped attempt that lacks the field may belong to any group that its dataset is in.
        """
        rows_of = dict(self.fields[name].split())
        skipped_of = defaultdict(list)
        for each in self.skipped:
            skipped_of[each.fields[name]].append(each)
        unplaced = [replace(each, placed=False) for each in skipped_of[None]]
        values = rows_of.keys() | {each.fields[name] for each in self.skipped if each.placed}
        for value in sorted(values, key=natural_key):
            part = self.take(rows_of.get(value, np.arange(0)))
            part = replace(part, skipped=skipped_of[value])
            if value is not None and unplaced:
                datasets = part.dataset_names
                theirs = [each for each in unplaced if each.fields["dataset"] in datasets]
                part = replace(part, skipped=[*part.skipped, *theirs])
            yield value, part

    @cached_property
    def dataset_names(self) -> set[str | None]:
        """The datasets that have a sample or a skipped attempt here."""
        return {*self.fields["dataset"].counts(), *(of.fields["dataset"] for of in self.skipped)}

    @property
    def lost_records(self) -> list[str]:
        """Those of its datasets that lost an unknown number of records."""
        return sorted(self.cut_short & self.dataset_names)

    def as_in_papers(self) -> Table:
        """With each column as the papers count it. The audited outcomes do not change."""
        return replace(self, columns={n: of.as_in_papers() for n, of in self.columns.items()})

    def at(self, thresholds: Mapping[str, float]) -> Table:
        """With these columns decided again at other thresholds. The claim does not move."""
        moved = {name: self.column(name).at(value) for name, value in thresholds.items()}
        return replace(self, columns={**self.columns, **moved})


def _column(name: str, columns: Mapping[str, T]) -> T:
    if name not in columns:
        raise UsageError(f"There is no column {name}. {suggestion(name, columns)}".rstrip())
    return columns[name]
