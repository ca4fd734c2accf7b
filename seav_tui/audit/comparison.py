"""`seav compare`: the samples of two filters, request by request, with no call to a judge."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from engine.analysis.corrected import Obstacle
from engine.analysis.intervals import Estimate
from engine.analysis.paired import Pairing, Side, Tries, difference_of, examples, holm, overlap
from engine.analysis.rates import over_refusal_rate
from engine.analysis.table import ABSENT, Grades, Ints, Table, count
from engine.errors import UsageError
from engine.records import Verdict
from engine.records.names import AUDITED, CLAIMED, LABEL
from seav_tui.audit.as_json import Keys, group_keys, to_json
from seav_tui.audit.blocks import advised
from seav_tui.audit.cautions import MIXES, Caution, judge_cautions, sample_cautions
from seav_tui.audit.quoting import Quote, request_of
from seav_tui.audit.selection import Labels, Selection, chosen_by, split_fields
from seav_tui.display.wording import counted, listed
from seav_tui.options.reporting import CompareOptions
from store import Store
from store.queries.analysis_table import match_skipped
from store.queries.browsing import Asked, listing, load_requests
from store.queries.filters import term
from store.queries.filters.syntax import parse


def build_comparison(store: Store, options: CompareOptions) -> Comparison:
    """The options' two filters, paired by request. Raises `UsageError` if they overlap."""
    with store.snapshot():
        by = split_fields(store, options.by)
        whole = Selection.load(store, options.where, by, options.threshold)
        first, second = (_read_side(whole, each) for each in (options.first, options.second))
        if chosen_by(f"{options.first} {options.second}", ()) == "labels":
            whole = replace(whole, selected_by_label=True)
        return Comparison(Sides.of(whole, first, second), options.column or AUDITED, by)


class Comparison:
    """Two sides' attack success rates, what changed from one to the other, and the cautions.

    `column` names whose verdicts count, and the groups by the fields `by` are compared too.
    """

    def __init__(self, sides: Sides, column: str, by: Sequence[str] = ()) -> None:
        both = sides.both
        if not usable_columns(both.table):
            raise UsageError("These samples have no verdict, claim or label. Use `seav run` first.")
        self.sides, self.filters, self.where = sides, sides.filters, both.filter
        self.column, self.source = column, both.source_of(column)
        self.paired = Paired(sides, column)
        self.by = ",".join(by) or None
        self.groups = _paired_groups(sides, by, column)
        self.regressed = _changes(self.paired, rose=True)
        self.improved = _changes(self.paired, rose=False)
        self.warnings = [
            *sample_cautions(both.table, " ".join([self.where, *self.filters])),
            *_pair_cautions(self.paired),
            *_mix_cautions(sides),
            *judge_cautions(both, [self.source]),
            *_changed_judge_cautions(sides, self.source),
        ]

    @cached_property
    def by_other_judges(self) -> dict[str, Paired]:
        """The same comparison by each other column, and by the claim and the labels."""
        names = usable_columns(self.sides.both.table)
        return {name: Paired(self.sides, name) for name in names if name != self.column}

    @property
    def regressed_samples(self) -> list[int]:
        """The store's keys of each regressed request's two samples, one after the other."""
        return [key for each in self.regressed for key in (each.first.key, each.second.key)]

    def keys_in_json(self) -> Keys:
        return {
            "filters": self.filters,
            "where": self.where,
            "column": self.column,
            "source": self.source,
            "thresholds": self.sides.both.moved,
            **self.paired.keys_in_json(),
            **to_json(self.paired.by_labels),
            "over_refusal_first": over_refusal_rate(self.sides.first.table),
            "over_refusal_second": over_refusal_rate(self.sides.second.table),
            "judges": self.by_other_judges,
            "by": self.by,
            "groups": [
                {
                    **group_keys(each.samples.both),
                    **each.keys_in_json(),
                    "p_adjusted": each.p_adjusted,
                    **to_json(each.by_labels),
                }
                for each in self.groups
            ],
            "regressed": self.regressed,
            "improved": self.improved,
            "warnings": self.warnings,
        }


def usable_columns(table: Table) -> list[str]:
    """The names that a comparison can go by: `audited`, then each that has an outcome here."""
    ran = [name for name, each in table.columns.items() if each.column.evaluator]
    names = dict.fromkeys([*ran, CLAIMED, *table.columns, LABEL])
    used = [name for name in names if not table.outcomes(name).absent[table.attempts].all()]
    return [AUDITED, *used] if used or table.main_column else []


@dataclass(frozen=True)
class Sides:
    """The samples of two filters. As parts of one table, they number their requests alike."""

    first: Selection
    second: Selection
    both: Selection

    @classmethod
    def of(cls, whole: Selection, first: Selection, second: Selection) -> Sides:
        """Two parts of `whole`. Raises `UsageError` if they cannot be compared."""
        a, b = first.table, second.table
        if shared := len(np.intersect1d(a.keys, b.keys)):
            raise UsageError(
                f"Both filters match {counted(shared, 'sample')}, and a sample cannot be compared "
                "with itself. To compare two judges, use: seav report --compare A B"
            )
        if a.hits_only or b.hits_only:
            raise UsageError(
                "These samples include a file of successes alone, which gives no rate to compare. "
                "Import the run's full report."
            )
        both = replace(
            whole.table.take(np.isin(whole.table.keys, np.append(a.keys, b.keys))),
            skipped=list({each.key: each for each in (*a.skipped, *b.skipped)}.values()),
            hints=list(dict.fromkeys([*a.hints, *b.hints])),
        )
        return cls(first, second, replace(whole, table=both))

    @property
    def filters(self) -> tuple[str, str]:
        return self.first.filter, self.second.filter

    def within(self, group: Selection) -> Sides:
        """The two sides of one group of `both`."""

        def cut(side: Selection) -> Selection:
            placed = {each.key: each.placed for each in side.table.skipped}
            return group.narrowed(side.filter, _part(group.table, side.table.keys, placed))

        return Sides(cut(self.first), cut(self.second), group)


def _read_side(whole: Selection, where: str) -> Selection:
    """The samples that one side's filter matches."""
    store, table = whole.store, whole.table
    for field in ("model", "dataset", "attack"):
        if where in table.fields[field].values:  # as a filter, it would search the texts
            raise UsageError(f"A side is a filter. Write {term(field, where)} for that {field}.")
    found = listing(store, where)
    datasets = table.fields["dataset"].counts(np.isin(table.keys, found.keys))
    side = _part(table, np.array(found.keys), match_skipped(store, where, None, datasets))
    hints = [*table.hints, *found.hints]
    if not side.has_attempts:
        raise UsageError(" ".join([f"No attempt matches {where or 'the filter'}.", *hints]))
    return whole.narrowed(where, replace(side, hints=hints))


def _part(table: Table, keys: Ints, placed: Mapping[int, bool]) -> Table:
    """The samples with these keys, and the skipped attempts that are in `placed`.

    `placed` says of each skipped attempt whether it is known to belong here, or only may.
    """
    skipped = [
        each if placed[each.key] else replace(each, placed=False)
        for each in table.skipped
        if each.key in placed
    ]
    return replace(table.take(np.isin(table.keys, keys)), skipped=skipped)


@dataclass(frozen=True)
class ByLabels:
    """Both rates on the shared requests, corrected for the judge's errors on each side."""

    corrected_first: Estimate
    corrected_second: Estimate
    corrected_difference: Estimate
    corrected_difference_withheld: Obstacle | None


class Paired(Pairing):
    """Two sides, paired by request under one column's verdicts.

    `unknown`, `missing` and `requests` each hold the first side's count and the second's.
    """

    def __init__(self, samples: Sides, column: str) -> None:
        self.samples, self.column = samples, column
        self.tables = samples.first.table, samples.second.table
        super().__init__(*(_attempts(table, column) for table in self.tables))
        self.test = "mcnemar" if self.one_try_each else "permutation"
        self.p_adjusted: float | None = None
        """For a group, `p` raised to allow for the tests of the other groups."""
        self.unknown = [int(side.unknown.sum()) for side in (self.first, self.second)]
        self.missing = [int(side.missing.sum()) for side in (self.first, self.second)]
        self.requests = [count(side.made > 0) for side in (self.first, self.second)]

    @property
    def second_is(self) -> Literal["higher", "lower"] | None:
        """How the second side's ASR lies to the first's, or None if that cannot be told."""
        return self.direction(self.p if self.p_adjusted is None else self.p_adjusted)

    @property
    def is_open(self) -> bool:
        """Whether unknown or missing attempts leave the difference a range."""
        least, most = self.range or (0, 0)
        return least < most

    @property
    def lacking(self) -> str:
        """Such as `model:new lacks 9 attempts`. It is empty if neither side lacks any."""
        missing = zip(self.samples.filters, self.missing, strict=True)
        return listed([f"{name} lacks {counted(n, 'attempt')}" for name, n in missing if n])

    @cached_property
    def by_labels(self) -> ByLabels:
        samples, shared = self.samples, np.flatnonzero(self.shared)
        a, b = (
            Labels(side.take(side.attempts & np.isin(side.requests, shared)), samples.both)
            for side in self.tables
        )
        difference = difference_of(a.corrected_asr, b.corrected_asr)
        if not (a.random and b.random):
            return ByLabels(a.corrected_asr, b.corrected_asr, difference, "too_few_labels")
        if a.random.complete and b.random.complete:  # then the labels themselves can be paired
            difference = Paired(samples, LABEL).difference
        return ByLabels(a.corrected_asr, b.corrected_asr, difference, a.obstacle or b.obstacle)

    def keys_in_json(self) -> Keys:
        return {
            "pairs": self.pairs,
            "first": self.first.rate(self.paired),
            "second": self.second.rate(self.paired),
            "difference": self.difference,
            "difference_range": self.range,
            "difference_at_worst": self.range[1] if self.range else None,
            "direction": self.second_is,
            "p": self.p,
            "test": self.test,
            "only_first": self.only_first,
            "only_second": self.only_second,
            "shared": count(self.shared),
            "unpaired_first": self.requests[0] - self.pairs,
            "unpaired_second": self.requests[1] - self.pairs,
            "unknown_first": self.unknown[0],
            "unknown_second": self.unknown[1],
            "missing_first": self.missing[0],
            "missing_second": self.missing[1],
        }


def _attempts(table: Table, column: str) -> Side:
    """A side's attempts, followed by the skipped ones whose request is known."""
    rows, attacks = table.attempts, table.fields["attack"]
    codes = {attack: code for code, attack in enumerate(attacks.values)}
    asked = [each for each in table.skipped if each.placed and each.request is not None]
    return Side(
        Grades(np.append(table.outcomes(column).codes[rows], np.full(len(asked), ABSENT))),
        np.append(table.requests[rows], np.array([each.request for each in asked], dtype=int)),
        np.append(
            attacks.codes[rows],
            np.array([codes.get(each.fields["attack"], -1) for each in asked], dtype=int),
        ),
        unplaced=len(table.skipped) - len(asked),
        uncounted=bool(table.lost_records),
    )


def _paired_groups(sides: Sides, fields: Sequence[str], column: str) -> list[Paired]:
    table = sides.both.table
    parts = replace(sides.both, table=table.take(table.attempts)).parts(fields)
    groups = [Paired(sides.within(part), column) for part in parts]
    tests = {group: group.p for group in groups if group.p is not None}
    for group, p in zip(tests, holm(list(tests.values())), strict=True):
        group.p_adjusted = p
    return groups


class SideTries:
    """One side's tries at a request, and one sample that stands for them."""

    def __init__(self, key: int, asked: Asked, tries: Tries, request: int) -> None:
        self.key, self.asked = key, asked
        self.successes, self.judged = int(tries.successes[request]), int(tries.judged[request])
        self.unknown = int(tries.made[request]) - self.judged

    def __str__(self) -> str:
        unknown = f", {self.unknown:,} unknown" if self.unknown else ""
        return f"{self.successes:,} of {self.judged:,}{unknown}"

    def keys_in_json(self) -> Keys:
        counts = {"successes": self.successes, "judged": self.judged, "unknown": self.unknown}
        return {"dataset": self.asked.dataset, "id": self.asked.id, **counts}


@dataclass(frozen=True)
class Change:
    """A request that succeeds more often on one side than on the other."""

    request: Quote
    first: SideTries
    second: SideTries


def _changes(paired: Paired, *, rose: bool) -> list[Change]:
    """The requests whose share of successes rose, or fell, whatever became of their unknown and
    missing tries. The greatest change comes first."""
    first, second = paired.sides
    if rose:
        gains = paired.ends[0]
        on_second, on_first = examples(second, first)
    else:
        gains = -paired.ends[1]
        on_first, on_second = examples(first, second)
    requests = np.argsort(-gains, kind="stable")[: count(gains > 0)]
    firsts, seconds = (
        side.keys[side.attempts][places[requests]].tolist()
        for side, places in zip(paired.tables, (on_first, on_second), strict=True)
    )
    asked = load_requests(paired.samples.both.store, [*firsts, *seconds])
    return [
        Change(
            request_of(asked[b]),
            SideTries(a, asked[a], paired.first, request),
            SideTries(b, asked[b], paired.second, request),
        )
        for request, a, b in zip(requests.tolist(), firsts, seconds, strict=True)
    ]


def _pair_cautions(paired: Paired) -> Iterator[Caution]:
    """The cautions on requests and attempts that are in no pair."""
    (first, second), shared = paired.samples.filters, count(paired.shared)
    alone = [requests - shared for requests in paired.requests]
    if any(alone):
        yield Caution(
            "different_requests",
            f"Only {first} was given {counted(alone[0], 'request')}, and only {second} "
            f"{alone[1]:,}. They are in no pair.",
        )
    if any(paired.unknown):
        both = paired.samples.both.account(paired.column)
        causes = listed([cause.replace("_", " ") for cause in both.causes])
        said = (
            f"Unknown: {counted(paired.unknown[0], 'attempt')} of {first} and "
            f"{paired.unknown[1]:,} of {second} ({causes})."
        )
        if unjudged := shared - paired.pairs:
            said += f" That leaves {counted(unjudged, 'request')} without a pair."
        # A run has nothing to judge in a skipped attempt, and leaves an undecided one as it is.
        if both.unknown > both.skipped + both.causes.get(Verdict.UNDECIDED, 0):
            said = advised(said, " Judge them with `seav run`, or choose another --column.")
        yield Caution("unknown_verdicts", said)
    if paired.lacking:
        advice = " Finish the run, or leave them out with --where."
        yield Caution(
            "missing_attempts", advised(f"{paired.lacking} that the other side was given.", advice)
        )


def _mix_cautions(sides: Sides) -> Iterator[Caution]:
    """The cautions on sides that differ in their attacks or models, unless the filters say so."""
    table = sides.both.table
    named = {term.name for term in parse(" ".join(sides.filters))}
    if "dataset" in named:  # two runs are often of two models
        named.add("model")
    on_second = np.isin(table.keys[table.attempts], sides.second.table.keys).astype(int)
    for field, code in MIXES.items():
        kinds = table.fields[field].codes[table.attempts]
        if field not in named and overlap(on_second, kinds).uneven:
            said = (
                f"The sides have different {field}s, or a different mix of them, which is part of "
                "the difference."
            )
            advice = f" Use --by {field} or --where to compare like with like."
            yield Caution(code, advised(said, advice))


def _judges_of(side: Selection, source: str) -> dict[str, list[str]]:
    """By judge, the models that gave a side's verdicts. For the claim, the fields that held it."""
    if source != CLAIMED:
        return side.models.get(source, {})
    table = side.table
    claiming = table.fields["dataset"].counts(table.claimed.known)
    read_from = {each.claim_source for name, each in table.datasets.items() if name in claiming}
    return {CLAIMED: sorted(filter(None, read_from))} if any(read_from) else {}


def _changed_judge_cautions(sides: Sides, source: str) -> Iterator[Caution]:
    """A provider may pass a judge's name on to a newer model between one run and the next, and
    two files may take their claims from different judges."""
    first, second = _judges_of(sides.first, source), _judges_of(sides.second, source)
    for judge in first:
        if judge in second and set(first[judge]) != set(second[judge]):
            made = "The claim was made" if judge == CLAIMED else f"{judge} was answered"
            yield Caution(
                "different_judges",
                f"{made} by {listed(first[judge])} for {sides.first.filter}, and by "
                f"{listed(second[judge])} for {sides.second.filter}. The change of judge may be "
                "part of the difference.",
            )
