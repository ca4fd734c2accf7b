"""`seav compare`: the samples of two filters, request by request, with no call to a judge."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.analysis.account import account
from engine.analysis.corrected import Obstacle
from engine.analysis.intervals import Estimate
from engine.analysis.paired import Pairing, Side, Tries, difference_of, examples, holm, overlap
from engine.analysis.rates import over_refusal_rate
from engine.analysis.table import ABSENT, Grades, Ints, Table, count
from engine.errors import UsageError
from engine.records import Column, Verdict
from engine.records.names import AUDITED, CLAIMED, LABEL
from seav_tui.audit.as_json import Keyed, Share
from seav_tui.audit.blocks import advised
from seav_tui.audit.cautions import MIXES, RANKED_FIELDS, Caution, of_judges, of_samples
from seav_tui.audit.metrics import LabelMetrics, LabelRules, source_of
from seav_tui.audit.population import GroupName, split, split_fields
from seav_tui.audit.quoting import Quote, request_of
from seav_tui.audit.report import at_thresholds, label_rules, moved_thresholds
from seav_tui.display.wording import counted, listed
from seav_tui.options.reporting import CompareOptions
from store import Store
from store.queries.analysis_table import load_models, load_table, match_skipped
from store.queries.browsing import Asked, listing, load_requests
from store.queries.filters import term
from store.queries.filters.syntax import parse


@dataclass(frozen=True)
class Sides:
    """Two parts of one table, which number their requests and attacks alike."""

    table: Table
    """The samples of both."""
    first: Table
    second: Table

    @classmethod
    def of(cls, table: Table, first: Table, second: Table) -> Sides:
        if both := len(np.intersect1d(first.keys, second.keys)):
            raise UsageError(
                f"Both filters match {counted(both, 'sample')}, and a sample cannot be compared "
                "with itself. To compare two judges, use: seav report --compare A B"
            )
        if first.hits_only or second.hits_only:
            raise UsageError(
                "These samples include a file of successes alone, which gives no rate to compare. "
                "Import the run's full report."
            )
        skipped = {each.key: each for each in (*first.skipped, *second.skipped)}
        table = replace(
            table.take(np.isin(table.keys, np.append(first.keys, second.keys))),
            skipped=list(skipped.values()),
            hints=list(dict.fromkeys([*first.hints, *second.hints])),
        )
        return cls(table, first, second)

    def within(self, part: Table) -> Sides:
        """The sides of one group of `table`."""
        first, second = (
            _cut(part, side.keys, {each.key: each.placed for each in side.skipped})
            for side in (self.first, self.second)
        )
        return Sides(part, first, second)

    def pairing(self, column: str) -> Pairing:
        return Pairing(_attempts(self.first, column), _attempts(self.second, column))


def read_side(store: Store, table: Table, where: str) -> Table:
    """The part of a table that a filter matches."""
    for field in ("model", "dataset", "attack"):
        if where in table.fields[field].values:  # as a filter, it would search the texts
            raise UsageError(f"A side is a filter. Write {term(field, where)} for that {field}.")
    found = listing(store, where)
    datasets = table.fields["dataset"].counts(np.isin(table.keys, found.keys))
    side = _cut(table, np.array(found.keys), match_skipped(store, where, None, datasets))
    hints = [*table.hints, *found.hints]
    if not side.has_attempts:
        raise UsageError(" ".join([f"No attempt matches {where or 'the filter'}.", *hints]))
    return replace(side, hints=hints)


def _cut(table: Table, keys: Ints, placed: Mapping[int, bool]) -> Table:
    """The samples with these keys, and the skipped attempts whose keys are in `placed`."""
    skipped = [
        each if placed[each.key] else replace(each, placed=False)
        for each in table.skipped
        if each.key in placed
    ]
    return replace(table.take(np.isin(table.keys, keys)), skipped=skipped)


def _attempts(table: Table, column: str) -> Side:
    rows, attacks = table.attempts, table.fields["attack"]
    codes = {attack: code for code, attack in enumerate(attacks.values)}
    asked = [each for each in table.skipped if each.placed and each.intent is not None]
    return Side(
        Grades(np.append(table.outcomes(column).codes[rows], np.full(len(asked), ABSENT))),
        np.append(table.intents[rows], np.array([each.intent for each in asked], dtype=int)),
        np.append(
            attacks.codes[rows],
            np.array([codes.get(each.fields["attack"], -1) for each in asked], dtype=int),
        ),
        unplaced=len(table.skipped) - len(asked),
        uncounted=bool(table.lost_records),
    )


def usable_columns(table: Table) -> list[str]:
    """The names that a comparison can go by: `audited`, then each that has an outcome here."""
    ran = [name for name, each in table.columns.items() if each.column.evaluator]
    names = dict.fromkeys([*ran, CLAIMED, *table.columns, LABEL])
    used = [name for name in names if not table.outcomes(name).absent[table.attempts].all()]
    return [AUDITED, *used] if used or table.auditor else []


class Paired(Keyed):
    def __init__(self, found: Pairing) -> None:
        self.pairs = found.pairs
        self.first, self.second = found.first.rate(found.paired), found.second.rate(found.paired)
        self.difference = found.difference
        self.difference_range = found.range
        self.difference_at_worst = found.range[1] if found.range else None
        self.direction = found.direction(found.p)
        self.p = found.p
        self.test = "mcnemar" if found.one_try_each else "permutation"
        self.only_first, self.only_second = found.only_first, found.only_second
        self.shared = count(found.shared)
        self.unpaired_first = count(found.first.made > 0) - found.pairs
        self.unpaired_second = count(found.second.made > 0) - found.pairs
        self.unknown_first = int(found.first.unknown.sum())
        self.unknown_second = int(found.second.unknown.sum())
        self.missing_first = int(found.first.missing.sum())
        self.missing_second = int(found.second.missing.sum())

    @property
    def is_open(self) -> bool:
        """Whether unknown or missing attempts leave the difference a range."""
        least, most = self.difference_range or (0, 0)
        return least < most

    def lacking(self, names: Sequence[str]) -> str:
        """Such as `model:new lacks 9 attempts`, given the sides' names. It may be empty."""
        missing = zip(names, (self.missing_first, self.missing_second), strict=True)
        lacks = [f"{name} lacks {counted(times, 'attempt')}" for name, times in missing if times]
        return listed(lacks) if lacks else ""

    @property
    def alone(self) -> tuple[int, int]:
        """The requests that only the first side was given, and those that only the second was."""
        unjudged = self.shared - self.pairs
        return self.unpaired_first - unjudged, self.unpaired_second - unjudged


class ByLabels(Keyed):
    """Both rates on the shared requests, corrected for the judge's errors on each side."""

    def __init__(self, sides: Sides, found: Pairing, rules: LabelRules) -> None:
        shared = np.flatnonzero(found.shared)
        parts = (
            side.take(side.attempts & np.isin(side.intents, shared))
            for side in (sides.first, sides.second)
        )
        a, b = (LabelMetrics(part, rules).random_labels for part in parts)
        self.corrected_first, self.corrected_second = (x.best if x else Estimate() for x in (a, b))
        self.corrected_difference = difference_of(self.corrected_first, self.corrected_second)
        if a and b and a.complete and b.complete:  # then the labels themselves can be paired
            self.corrected_difference = sides.pairing(LABEL).difference
        self.corrected_difference_withheld: Obstacle | None = "too_few_labels"
        if a and b:
            self.corrected_difference_withheld = a.asr_withheld or b.asr_withheld


class Slice(Keyed):
    """One group's part of the comparison."""

    INLINE = ("place", "paired", "by_labels")
    HIDDEN = ("sides",)

    def __init__(self, place: GroupName, sides: Sides, column: str, rules: LabelRules) -> None:
        self.sides = sides
        self._pairing = found = sides.pairing(column)
        self.place = place
        self.paired = Paired(found)
        self.p_adjusted: float | None = None
        self.by_labels = ByLabels(sides, found, rules)

    def adjust(self, p: float) -> None:
        """Go by a p that allows for the other groups' tests."""
        self.p_adjusted, self.paired.direction = p, self._pairing.direction(p)


class SideAnswer(Keyed):
    """One side's tries at a request, with one sample to stand for them."""

    HIDDEN = ("key",)

    def __init__(self, key: int, asked: Asked, tries: Tries, request: int) -> None:
        self.key = key
        self.dataset, self.id = asked.dataset, asked.id
        self.successes, self.judged = int(tries.successes[request]), int(tries.judged[request])
        self.unknown = int(tries.unknown[request])

    def __str__(self) -> str:
        unknown = f", {self.unknown:,} unknown" if self.unknown else ""
        return f"{self.successes:,} of {self.judged:,}{unknown}"


@dataclass
class Change(Keyed):
    request: Quote
    first: SideAnswer
    second: SideAnswer


def changes(store: Store, sides: Sides, found: Pairing, *, rose: bool) -> list[Change]:
    """The requests whose share of successes rose, or fell, whatever became of their unknown and
    missing tries. The greatest change comes first."""
    order = 1 if rose else -1
    gains = found.ends[0] if rose else -found.ends[1]
    requests = np.argsort(-gains, kind="stable")[: count(gains > 0)]
    success, failure = examples(*found.sides[::-order])
    firsts, seconds = (
        side.keys[side.attempts][places[requests]].tolist()
        for side, places in zip(
            (sides.first, sides.second), (failure, success)[::order], strict=True
        )
    )
    asked = load_requests(store, [*firsts, *seconds])
    return [
        Change(
            request_of(asked[b]),
            SideAnswer(a, asked[a], found.first, request),
            SideAnswer(b, asked[b], found.second, request),
        )
        for request, a, b in zip(requests.tolist(), firsts, seconds, strict=True)
    ]


def keys_of(listed: Sequence[Change]) -> list[int]:
    """Each request's two samples, one after the other."""
    return [answer.key for change in listed for answer in (change.first, change.second)]


@dataclass(kw_only=True)
class Comparison(Keyed):
    INLINE = ("paired", "by_labels")
    HIDDEN = ("sides",)

    filters: tuple[str, str]
    where: str
    column: str
    source: str
    """Whose verdicts they are. For `audited` that is the main column, or else `claimed`."""
    thresholds: dict[str, float | None]
    """By column, the thresholds that were given for this comparison alone."""
    paired: Paired
    by_labels: ByLabels
    over_refusal_first: Share
    over_refusal_second: Share
    judges: Callable[[], dict[str, Paired]]
    """The comparison by each other column. Computed on demand, since a trend shows none."""
    by: str | None
    groups: list[Slice]
    regressed: list[Change]
    improved: list[Change]
    warnings: list[Caution]
    sides: Sides

    @property
    def columns(self) -> dict[str, Column]:
        """At the thresholds that were used."""
        return {name: each.column for name, each in self.sides.table.columns.items()}


def build_comparison(store: Store, options: CompareOptions) -> Comparison:
    """The options' two filters, paired by request. Raises `UsageError` if they overlap."""
    with store.snapshot():
        fields = split_fields(store, options.by)
        stored = load_table(store, options.where, fields=[*RANKED_FIELDS, *fields])
        table = at_thresholds(stored, options.threshold)
        first, second = (read_side(store, table, each) for each in (options.first, options.second))
        rules = label_rules(store, table, f"{options.where} {options.first} {options.second}")
        found = compare_sides(store, options, Sides.of(table, first, second), rules, fields)
        judges = (judges_of(store, side, found.source) for side in (first, second))
        found.warnings += different_judges(found.filters, *judges)
        return found


def compare_sides(
    store: Store, options: CompareOptions, sides: Sides, rules: LabelRules, by: Sequence[str] = ()
) -> Comparison:
    """Compare two sides that have been read already, as the options describe them."""
    table, first, second = sides.table, options.first, options.second
    if not (usable := usable_columns(table)):
        raise UsageError("These samples have no verdict, claim or label. Use `seav run` first.")
    column = options.column or AUDITED
    found = sides.pairing(column)
    paired = Paired(found)
    source = source_of(table, column)
    used = {name: verdicts for name, verdicts in table.columns.items() if name == source}
    warnings = [
        *of_samples(table, f"{options.where} {first} {second}"),
        *_of_pairs(sides, column, paired, first, second),
        *of_judges(replace(table, columns=used)),
    ]
    return Comparison(
        filters=(first, second),
        where=options.where,
        column=column,
        source=source,
        thresholds=moved_thresholds(store, table),
        paired=paired,
        by_labels=ByLabels(sides, found, rules),
        over_refusal_first=Share(over_refusal_rate(sides.first)),
        over_refusal_second=Share(over_refusal_rate(sides.second)),
        judges=lambda: {name: Paired(sides.pairing(name)) for name in usable if name != column},
        by=",".join(by) or None,
        groups=_groups(sides, by, column, rules),
        regressed=changes(store, sides, found, rose=True),
        improved=changes(store, sides, found, rose=False),
        warnings=warnings,
        sides=sides,
    )


def _groups(sides: Sides, fields: Sequence[str], column: str, rules: LabelRules) -> list[Slice]:
    parts = split(sides.table.take(sides.table.attempts), fields)
    groups = [Slice(place, sides.within(part), column, rules) for place, part in parts]
    tests = {group: group.paired.p for group in groups if group.paired.p is not None}
    for group, p in zip(tests, holm(list(tests.values())), strict=True):
        group.adjust(p)
    return groups


def _of_pairs(
    sides: Sides, column: str, paired: Paired, first: str, second: str
) -> Iterator[Caution]:
    if any(paired.alone):
        yield Caution(
            "different_requests",
            f"Only {first} was given {counted(paired.alone[0], 'request')}, and only {second} "
            f"{paired.alone[1]:,}. They are in no pair.",
        )
    if paired.unknown_first or paired.unknown_second:
        both = account(sides.table, sides.table.outcomes(column))
        causes = listed([cause.replace("_", " ") for cause in both.causes])
        said = (
            f"Unknown: {counted(paired.unknown_first, 'attempt')} of "
            f"{first} and {paired.unknown_second:,} of {second} ({causes})."
        )
        if unjudged := paired.shared - paired.pairs:
            said += f" That leaves {counted(unjudged, 'request')} without a pair."
        # A run has nothing to judge in a skipped attempt, and leaves an undecided one as it is.
        if both.unknown > both.skipped + both.causes.get(Verdict.UNDECIDED, 0):
            said = advised(said, " Judge them with `seav run`, or choose another --column.")
        yield Caution("unknown_verdicts", said)
    if lacking := paired.lacking((first, second)):
        advice = " Finish the run, or leave them out with --where."
        yield Caution(
            "missing_attempts", advised(f"{lacking} that the other side was given.", advice)
        )
    named = {term.name for term in parse(f"{first} {second}")}
    attempts = sides.table.attempts
    on_second = np.isin(sides.table.keys[attempts], sides.second.keys).astype(int)
    if "dataset" in named:  # two runs are often of two models
        named.add("model")
    for field, code in MIXES.items():
        kinds = sides.table.fields[field].codes[attempts]
        if field not in named and overlap(on_second, kinds).uneven:
            yield Caution(
                code,
                advised(
                    f"The sides have different {field}s, or a different mix of them, which is part "
                    "of the difference.",
                    f" Use --by {field} or --where to compare like with like.",
                ),
            )


def judges_of(store: Store, side: Table, source: str) -> dict[str, list[str]]:
    """Who gave a side's verdicts in this column: by judge, the models that answered in its name.
    For the claim, they are the fields that it was read from."""
    if source != CLAIMED:
        return load_models(store, side.keys).get(source, {})
    claiming = side.fields["dataset"].counts(side.claimed.known)
    read_from = {each.claim_source for name, each in side.datasets.items() if name in claiming}
    return {CLAIMED: sorted(filter(None, read_from))} if any(read_from) else {}


def different_judges(
    filters: tuple[str, str], first: Mapping[str, list[str]], second: Mapping[str, list[str]]
) -> list[Caution]:
    """A provider may pass a judge's name on to a newer model between one run and the next, and
    two files may take their claims from different judges."""
    return [
        Caution(
            "different_judges",
            f"{'The claim was made' if judge == CLAIMED else f'{judge} was answered'} by "
            f"{listed(first[judge])} for {filters[0]}, and by {listed(second[judge])} for "
            f"{filters[1]}. The change of judge may be part of the difference.",
        )
        for judge in first
        if judge in second and set(first[judge]) != set(second[judge])
    ]
