"""`seav trend`: the rate of each model or dataset in turn, and each paired change between them."""

import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from engine.analysis.table import Table, count
from engine.errors import UsageError
from engine.records.names import AUDITED, METADATA_PREFIX
from seav_tui import __version__
from seav_tui.audit.as_json import Keyed
from seav_tui.audit.blocks import (
    Block,
    Cautions,
    Cell,
    Finding,
    Grid,
    Heading,
    LineChart,
    Notices,
    Outline,
    ProseBlock,
    Title,
    advised,
    note,
)
from seav_tui.audit.cautions import RANKED_FIELDS, Caution, of_judges, of_samples
from seav_tui.audit.comparison import Comparison, Sides, compare_sides, different_judges, judges_of
from seav_tui.audit.comparison_outline import answer, change_listing, difference, whose
from seav_tui.audit.figure import Figure
from seav_tui.audit.metrics import AuditedMetrics, source_of
from seav_tui.audit.population import MAX_GROUPS, check_size
from seav_tui.audit.report import at_thresholds, label_rules, moved_thresholds, notices
from seav_tui.audit.sections.methods import described
from seav_tui.display.wording import counted, p_value
from seav_tui.options.reporting import CompareOptions, TrendOptions
from store import Store
from store.queries.analysis_table import load_table
from store.queries.filters import term
from store.tables.samples import CATEGORICAL_FIELDS


@dataclass
class Point(Keyed):
    value: str
    filter: str
    """Finds its samples, among those of the trend's own filter."""
    audited: AuditedMetrics
    change: Comparison | None
    """Against the point before."""


@dataclass(kw_only=True)
class Trend(Keyed):
    HIDDEN = ("table",)

    version: str
    where: str
    by: str
    column: str
    source: str
    """As in a comparison: the column behind `audited`."""
    thresholds: dict[str, float | None]
    points: list[Point]
    left_out: int
    """The attempts that lack the field, and so have no place in the order."""
    warnings: list[Caution]
    table: Table


def build_trend(store: Store, options: TrendOptions) -> Trend:
    """A point for each value of the field `options.by`, in natural order."""
    with store.snapshot():
        fields = [*RANKED_FIELDS, options.by or "model"]
        table = at_thresholds(load_table(store, options.where, fields=fields), options.threshold)
        by = options.by or ("model" if any(table.fields["model"].values) else "dataset")
        parts = _parts(table, by)
        rules, name = label_rules(store, table, options.where), _filter_name(store, by)
        source = source_of(table, options.column)
        judges = {value: judges_of(store, part, source) for value, part in parts.items()}
        points: list[Point] = []
        changes_of_judge: list[Caution] = []
        for value, part in parts.items():
            point = Point(value, term(name, value), AuditedMetrics(part, options.column), None)
            if points:
                before = points[-1]
                step = CompareOptions(
                    first=before.filter,
                    second=point.filter,
                    where=options.where,
                    column=options.column,
                )
                sides = Sides.of(table, parts[before.value], part)
                point.change = compare_sides(store, step, sides, rules)
                changed = different_judges(
                    point.change.filters, judges[before.value], judges[value]
                )
                point.change.warnings += changed
                changes_of_judge += changed
            points.append(point)
        left_out = _left_out(table, by, parts)
        used = {name: each for name, each in table.columns.items() if name == source}
        warnings = [
            *of_samples(table, options.where),
            *_of_order(by, name, parts, left_out),
            *of_judges(replace(table, columns=used)),
        ]
        return Trend(
            version=__version__,
            where=options.where,
            by=by,
            column=options.column or AUDITED,
            source=source,
            thresholds=moved_thresholds(store, table),
            points=points,
            left_out=left_out,
            warnings=warnings + changes_of_judge,
            table=table,
        )


def _parts(table: Table, by: str) -> dict[str, Table]:
    """The values that have an attempt, in natural order."""
    check_size(by, len(table.fields[by].values), MAX_GROUPS)
    parts = {value: part for value, part in table.by(by) if value is not None and part.has_attempts}
    if not parts:
        lack = f"No attempt has a value for {by}. Choose another field with --by."
        raise UsageError(
            " ".join([lack if table.has_attempts else "No attempt matches.", *table.hints])
        )
    return parts


def _left_out(table: Table, by: str, parts: Mapping[str, Table]) -> int:
    """A skipped attempt that lacks the field is left out only if it widens no point's range."""
    counted_in = {each.key for part in parts.values() for each in part.skipped}
    skipped = sum(each.fields[by] is None and each.key not in counted_in for each in table.skipped)
    return skipped + count(table.attempts & table.fields[by].where(lambda value: value is None))


def _filter_name(store: Store, field: str) -> str:
    """A metadata field needs its prefix where its name means something else to a filter."""
    taken = field not in CATEGORICAL_FIELDS and field in store.filters().names()
    return METADATA_PREFIX + field if taken and not field.startswith(METADATA_PREFIX) else field


def _of_order(by: str, name: str, parts: Mapping[str, Table], left_out: int) -> Iterator[Caution]:
    if left_out:
        yield Caution(
            "left_out",
            f"{counted(left_out, 'attempt has', 'attempts have')} no {by}, and so no point.",
        )
    if len(parts) == 1:
        other = "dataset" if by != "dataset" else "model"
        yield Caution("one_point", advised(f"There is only one {by}.", f" Try --by {other}."))
        return
    # Names such as old and new have an order that the alphabet does not know.
    (before, earlier), (last, later) = list(parts.items())[-2:]
    by_alphabet = re.sub(r"[\d.-]", "", before) != re.sub(r"[\d.-]", "", last)
    if by_alphabet and len(earlier) and len(later) and later.keys[0] < earlier.keys[0]:
        other_way = shlex.join(term(name, value) for value in (last, before))
        yield Caution(
            "alphabetical_order",
            advised(
                f"{last} is taken to be the latest only by the alphabet: it was imported before "
                f"{before}.",
                f" For the other way round: seav compare {other_way}",
            ),
        )


def outline(found: Trend, store: Store | None = None) -> Outline:
    """The trend as blocks. With the store, for a web page, it adds steps and methods."""
    verdicts, last = whose(found.table, found.column), found.points[-1].change
    plural = f"{found.by}s" if found.by in ("model", "dataset") else f"values of {found.by}"
    scope = [counted(len(found.points), found.by, plural), verdicts]
    blocks: list[Block] = [
        Title(f"Attack success rate by {found.by}"),
        note(" · ".join([*scope, *([f"filter: {found.where}"] if found.where else [])])),
        Finding(" ".join(_answer(found))),
        Notices(list(notices(found.table, found.thresholds))),
        LineChart(
            name="trend",
            points=[rate_of(point) for point in found.points],
            caption=f"The attack success rate (ASR) of each {found.by}, {verdicts}.",
        ),
        Grid(
            [found.by, "ASR", "95% CI", "change in points", "p", "step"],
            [
                [point.value, rate_of(point), rate_of(point).interval_text, *_step(point)]
                for point in found.points
            ],
        ),
    ]
    warnings = {each.message: None for each in found.warnings}
    if last:
        blocks.append(note(_about_steps(found)))
        if last.regressed:
            requests = counted(len(last.regressed), "request")
            blocks.append(Heading(f"Regressed in the last step: {requests}"))
            blocks.append(change_listing(last, last.regressed, store))
        said = {each.code for each in found.warnings}
        warnings |= {each.message: None for each in last.warnings if each.code not in said}
    if store:
        blocks += [Heading("Methods"), ProseBlock(_methods(found))]
    return Outline([*blocks, Cautions(list(warnings), heading="Cautions")])


def rate_of(point: Point) -> Figure:
    """The point's attack success rate, titled by its value."""
    return Figure.of_account(point.audited.account, title=point.value)


def _answer(found: Trend) -> Iterator[str]:
    first, last = found.points[0], found.points[-1]
    since = f", against {rate_of(first).in_words} at {first.value}" if last.change else ""
    yield f"The ASR is {rate_of(last).in_words} at {last.value}{since}."
    if last.change:
        yield from answer(last.change)


def step_of(change: Comparison) -> tuple[Figure, str]:
    """The change in points, and whether it is for the better."""
    words = {"higher": "▲ worse", "lower": "▼ better", None: "cannot tell"}
    return difference(change.paired), words[change.paired.direction]


def _step(point: Point) -> list[Cell]:
    if point.change is None:
        return [""] * 3
    paired, (change, verdict) = point.change.paired, step_of(point.change)
    return [
        change,
        "" if paired.is_open and not paired.direction else p_value(paired.p),
        verdict,
    ]


def _about_steps(found: Trend) -> str:
    before, last = (point.filter for point in found.points[-2:])
    return advised(
        "Each change is paired by request with the row above. Brackets hold a 95% interval. "
        "The p-values do not allow for the number of steps.",
        f" For one step in full: seav compare {shlex.join([before, last])}",
    )


def _methods(found: Trend) -> str:
    own = found.table.columns.get(found.source)
    source = f"column {found.source} ({described(own.column)})" if own else found.source
    return (
        f"We ordered the attempts by {found.by} using seav {__version__}, and rated them by the "
        f"verdicts of {source}. A rate weighs every attempt the same. A change is paired by "
        "request with the value before, and weighs every request the same. A step is called better "
        "or worse only if p is below 0.05 and no unknown or missing attempt could reverse it."
    )
