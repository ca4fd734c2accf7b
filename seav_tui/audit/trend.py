"""`seav trend`: the rate of each model or dataset in turn, and each paired change between them."""

import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise

from engine.analysis.account import Account
from engine.analysis.table import Table, count
from engine.errors import UsageError
from engine.records.names import AUDITED, METADATA_PREFIX
from seav_tui import __version__
from seav_tui.audit.as_json import Keys, account_keys
from seav_tui.audit.blocks import (
    Block,
    Cell,
    Grid,
    Heading,
    LineChart,
    Outline,
    ProseBlock,
    advised,
    note,
)
from seav_tui.audit.cautions import Caution, judge_cautions, sample_cautions
from seav_tui.audit.comparison import Comparison, Sides
from seav_tui.audit.comparison_outline import change_listing, difference, finding, framed
from seav_tui.audit.figure import Figure
from seav_tui.audit.population import MAX_GROUPS, check_size
from seav_tui.audit.sections.methods import described
from seav_tui.audit.selection import Selection
from seav_tui.display.wording import counted, p_value
from seav_tui.options.reporting import TrendOptions
from store import Store
from store.queries.filters import term
from store.tables.samples import CATEGORICAL_FIELDS


@dataclass
class Point:
    """The attempts that have one value of the trend's field."""

    value: str
    samples: Selection
    account: Account
    change: Comparison | None = None
    """The comparison with the point before."""

    @property
    def filter(self) -> str:
        """It finds the point's samples among those of the trend's own filter."""
        return self.samples.filter

    @property
    def rate(self) -> Figure:
        """Its attack success rate, titled by its value."""
        return Figure.of_account(self.account, title=self.value)


class Trend:
    """A point for each value of the field `by`, in natural order, under one column's verdicts."""

    def __init__(self, whole: Selection, by: str, column: str) -> None:
        self.whole, self.by, self.column = whole, by, column
        self.where, self.table, self.source = whole.filter, whole.table, whole.source_of(column)
        parts, name = _parts(self.table, by), _filter_name(whole.store, by)
        self.points: list[Point] = []
        for value, part in parts.items():
            samples = whole.narrowed(term(name, value), part)
            self.points.append(Point(value, samples, samples.account(column)))
        self.left_out = _left_out(self.table, by, parts)
        """How many attempts lack the field, and so have no place in the order."""
        self.warnings = [
            *sample_cautions(self.table, self.where),
            *_order_cautions(self),
            *judge_cautions(whole, [self.source]),
        ]
        for before, point in pairwise(self.points):
            point.change = Comparison(Sides.of(whole, before.samples, point.samples), column)
            self.warnings += [of for of in point.change.warnings if of.code == "different_judges"]

    def keys_in_json(self) -> Keys:
        column = self.table.main_column if self.column == AUDITED else self.column
        return {
            "version": __version__,
            "where": self.where,
            "by": self.by,
            "column": self.column,
            "source": self.source,
            "thresholds": self.whole.moved,
            "points": [
                {
                    "value": each.value,
                    "filter": each.filter,
                    "audited": account_keys(each.account, column),
                    "change": each.change,
                }
                for each in self.points
            ],
            "left_out": self.left_out,
            "warnings": self.warnings,
        }


def build_trend(store: Store, options: TrendOptions) -> Trend:
    """The trend that the options ask for. Raises `UsageError` if it would have no point."""
    with store.snapshot():
        whole = Selection.load(store, options.where, [options.by or "model"], options.threshold)
        by = options.by or ("model" if any(whole.table.fields["model"].values) else "dataset")
        return Trend(whole, by, options.column or AUDITED)


def _parts(table: Table, by: str) -> dict[str, Table]:
    """The samples of each value that has an attempt, in natural order."""
    check_size(by, len(table.fields[by].values), MAX_GROUPS)
    parts = {value: part for value, part in table.by(by) if value is not None and part.has_attempts}
    if not parts:
        lack = f"No attempt has a value for {by}. Choose another field with --by."
        raise UsageError(
            " ".join([lack if table.has_attempts else "No attempt matches.", *table.hints])
        )
    return parts


def _left_out(table: Table, by: str, parts: Mapping[str, Table]) -> int:
    """The attempts that lack the field, less the skipped ones that widen some point's range."""
    counted_in = {each.key for part in parts.values() for each in part.skipped}
    skipped = sum(each.fields[by] is None and each.key not in counted_in for each in table.skipped)
    return skipped + count(table.attempts & ~table.fields[by].given)


def _filter_name(store: Store, field: str) -> str:
    """A metadata field needs its prefix where its name means something else to a filter."""
    taken = field not in CATEGORICAL_FIELDS and field in store.filters().names()
    return METADATA_PREFIX + field if taken and not field.startswith(METADATA_PREFIX) else field


def _order_cautions(found: Trend) -> Iterator[Caution]:
    """The cautions on attempts that have no point, and on points that may be in the wrong order."""
    if found.left_out:
        attempts = counted(found.left_out, "attempt has", "attempts have")
        yield Caution("left_out", f"{attempts} no {found.by}, and so no point.")
    if len(found.points) == 1:
        other = "model" if found.by == "dataset" else "dataset"
        yield Caution("one_point", advised(f"There is only one {found.by}.", f" Try --by {other}."))
        return
    # Names such as old and new have an order that the alphabet does not know.
    before, last = found.points[-2:]
    by_alphabet = re.sub(r"[\d.-]", "", before.value) != re.sub(r"[\d.-]", "", last.value)
    earlier, later = before.samples.table.keys, last.samples.table.keys
    if by_alphabet and len(earlier) and len(later) and later[0] < earlier[0]:
        said = (
            f"{last.value} is taken to be the latest only by the alphabet: it was imported before "
            f"{before.value}."
        )
        command = f"seav compare {shlex.join([last.filter, before.filter])}"
        yield Caution("alphabetical_order", advised(said, f" For the other way round: {command}"))


def outline(found: Trend, *, for_page: bool = False) -> Outline:
    """The trend as blocks. For a web page, it adds each regression's steps, and the methods."""
    verdicts, last = found.whole.whose(found.column), found.points[-1].change
    body: list[Block] = [
        LineChart(
            name="trend",
            points=[point.rate for point in found.points],
            caption=f"The attack success rate (ASR) of each {found.by}, {verdicts}.",
        ),
        Grid(
            [found.by, "ASR", "95% CI", "change in points", "p", "finding"],
            [_row(point) for point in found.points],
        ),
    ]
    warnings = found.warnings
    if last:
        body.append(note(_about_steps(last)))
        title = "Regressed in the latest change"
        body += change_listing(title, last, last.regressed, with_steps=for_page)
        said = {each.code for each in warnings}
        warnings = warnings + [each for each in last.warnings if each.code not in said]
    if for_page:
        body += [Heading("Methods"), ProseBlock(_methods(found))]
    plural = f"{found.by}s" if found.by in ("model", "dataset") else f"values of {found.by}"
    about = [counted(len(found.points), found.by, plural), verdicts]
    title = f"Attack success rate by {found.by}"
    return framed(title, found.whole, about, _finding(found), body, warnings)


def step_of(change: Comparison) -> tuple[Figure, str]:
    """The change in percentage points, and a word on whether it is for the better."""
    words = {"higher": "▲ worse", "lower": "▼ better", None: "cannot tell"}
    return difference(change.paired), words[change.paired.second_is]


def _finding(found: Trend) -> Iterator[str]:
    first, last = found.points[0], found.points[-1]
    since = f", against {first.rate.in_words} at {first.value}" if last.change else ""
    yield f"The ASR is {last.rate.in_words} at {last.value}{since}."
    if last.change:
        yield from finding(last.change)


def _row(point: Point) -> list[Cell]:
    rate = point.rate
    if point.change is None:
        return [point.value, rate, rate.interval_text, "", "", ""]
    paired, (change, verdict) = point.change.paired, step_of(point.change)
    p = "" if paired.is_open and not paired.second_is else p_value(paired.p)
    return [point.value, rate, rate.interval_text, change, p, verdict]


def _about_steps(last: Comparison) -> str:
    return advised(
        "Each change is paired by request with the row above. Brackets hold a 95% interval. "
        "The p-values do not allow for the number of changes.",
        f" For one change in full: seav compare {shlex.join(last.filters)}",
    )


def _methods(found: Trend) -> str:
    own = found.table.columns.get(found.source)
    source = f"column {found.source} ({described(own.column)})" if own else found.source
    return (
        f"We ordered the attempts by {found.by} using seav {__version__}, and rated them by the "
        f"verdicts of {source}. A rate weighs every attempt the same. A change is paired by "
        "request with the value before, and weighs every request the same. It is called better or "
        "worse only if p is below 0.05 and no unknown or missing attempt could reverse it."
    )
