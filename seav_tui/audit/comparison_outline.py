"""A comparison as blocks."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from engine.analysis.intervals import Estimate
from engine.analysis.paired import SIGNIFICANT
from engine.analysis.table import Table
from engine.records.names import LABEL
from seav_tui import __version__
from seav_tui.audit.blocks import (
    Block,
    Bullets,
    Cautions,
    Cell,
    Finding,
    Grid,
    Heading,
    ListedSample,
    Notices,
    Outline,
    ProseBlock,
    SampleListing,
    Title,
    Written,
    bars,
    note,
)
from seav_tui.audit.comparison import Change, Comparison, Paired, Sides
from seav_tui.audit.figure import Figure
from seav_tui.audit.population import Population, value_name
from seav_tui.audit.quoting import Quote, joined
from seav_tui.audit.report import notices
from seav_tui.audit.sections.methods import described
from seav_tui.display.safe_text import one_line
from seav_tui.display.wording import between, counted, listed, p_value, rate
from store import Store
from store.queries.analysis_table import load_models

LISTED = 10
_MOST_BARS = 30
_LONGEST_SIDE = 14
_TESTS = {"mcnemar": "McNemar's exact test", "permutation": "resampling by request"}
_WITHHELD = {
    "too_few_labels": "both sides need enough random labels",
    "not_random": "the labelled samples are no random draw",
    "filter_on_labels": "a filter on labels leaves no random draw",
}


def outline(found: Comparison, store: Store | None = None) -> Outline:
    """The comparison as blocks. With the store, for a web page, it adds steps and methods."""
    first, second = found.filters
    scope = [f"first: {first}", f"second: {second}", whose(found.sides.table, found.column)]
    blocks: list[Block] = [
        Title("Comparison of attack success rates"),
        note(" · ".join([*scope, *([f"filter: {found.where}"] if found.where else [])])),
        Finding(" ".join(answer(found))),
        Notices(list(notices(found.sides.table, found.thresholds))),
    ]
    blocks += _rates(found)
    if found.paired.pairs:
        blocks += [*_groups(found), *_judges(found)]
        for title, changes in (("Regressed", found.regressed), ("Improved", found.improved)):
            if changes:
                blocks.append(Heading(f"{title}: {counted(len(changes), 'request')}"))
                blocks.append(change_listing(found, changes, store))
    if store:
        blocks += [Heading("Methods"), ProseBlock(_methods(found, store))]
    warnings = [warning.message for warning in found.warnings]
    return Outline([*blocks, Cautions(warnings, heading="Cautions")])


def whose(table: Table, column: str) -> str:
    """`audited by SEAV`, `claimed`, `by StrongREJECT`"""
    title = Population(table).title(column)
    return f"by {title}" if column in table.columns else title[0].lower() + title[1:]


def difference(paired: Paired) -> Figure:
    """A range where attempts are unknown or missing: the known alone could point either way."""
    if paired.is_open:
        return Figure(unit="points", range=paired.difference_range)
    return Figure.of_estimate(paired.difference, unit="points")


def answer(found: Comparison) -> Iterator[str]:
    """The finding, and all that could overturn it."""
    (first, second), paired = found.filters, found.paired
    if paired.p is None or paired.difference.value is None:
        why = "has a verdict on" if paired.shared else "was tried on"
        yield f"Nothing can be compared: no request {why} both sides."
        yield from _by_labels(found)
        return
    figures = f"{_in_points(paired.difference)}, p {p_value(paired.p)}"
    least, most = paired.difference_range or (0, 0)
    ends = f"anything from {between(paired.difference_range)}"
    if paired.direction:
        yield f"{second} has a {paired.direction} ASR than {first}: {figures}."
    elif paired.is_open and (least <= 0 <= most or paired.p < SIGNIFICANT):
        yield f"Too much is unknown or missing to tell {second} from {first}."
    else:
        yield f"These requests cannot tell {second} from {first}: {figures}."
    if paired.is_open:
        yield f"The unknown and missing attempts could make the difference {ends} points."
    yield from _by_labels(found)


def _in_points(estimate: Estimate) -> str:
    """With its interval named, since a range of unknowns may follow it."""
    figure = Figure.of_estimate(estimate, unit="points")
    return f"{figure.text} points" + f" (95% CI {figure.interval_text})" * bool(figure.interval)


def _is_truth(found: Comparison) -> bool:
    """Whether the verdicts are labels on every attempt, which leaves nothing to correct."""
    return found.column == LABEL and not found.paired.is_open


def _by_labels(found: Comparison) -> Iterator[str]:
    if found.by_labels.corrected_difference.value is not None and not _is_truth(found):
        yield f"Corrected by the labels, it is {_in_points(found.by_labels.corrected_difference)}."


def _methods(found: Comparison, store: Store) -> str:
    first, second = found.filters
    column = found.columns.get(found.source)
    answering = load_models(store, found.sides.table.keys).get(found.source, {})
    source = f"column {column.name} ({described(column, answering)})" if column else found.column
    return (
        f"We compared {second} with {first} using seav {__version__}, by the verdicts of {source}. "
        "A pair is a request that has a verdict on both sides. A side's rate is the mean, over the "
        "pairs, of the share of its tries that succeeded. A difference is the second side less the "
        f"first, with a 95% interval, and p is by {_TESTS[found.paired.test]}."
    )


def _rates(found: Comparison) -> Iterator[Block]:
    (first, second), paired, labels = found.filters, found.paired, found.by_labels
    method = (
        f"The difference weighs each request the same, and p is by {_TESTS[paired.test]}. "
        "Differences are in points, and brackets hold a 95% confidence interval."
    )
    caption = f"The attack success rate (ASR), {whose(found.sides.table, found.column)}"
    if paired.is_open or not paired.pairs:  # a rate among the known alone would read as safe
        sides = [
            Population(side).asr(found.column) for side in (found.sides.first, found.sides.second)
        ]
        caption += ", over all of each side's attempts."
        method = f"The rates are over all of each side's attempts. {method}"
    else:
        sides = [Figure.of_estimate(paired.first), Figure.of_estimate(paired.second)]
        caption += ", on the requests that both sides were given."
    shown = [replace(sides[0], title=first, tone="plain"), replace(sides[1], title=second)]
    if _is_truth(found):
        pass  # there is nothing to correct
    elif why := labels.corrected_difference_withheld:
        lack = _WITHHELD.get(why, why.replace("_", " "))
        method += f" The judge's errors are not corrected for: {lack}."
    else:
        for name, estimate in ((first, labels.corrected_first), (second, labels.corrected_second)):
            shown.append(Figure.of_estimate(estimate, title=f"{name}, by the labels", tone="label"))
    yield bars(("", "ASR"), shown, chart="rates", caption=caption, measure="ASR")
    if not paired.pairs:
        return
    yield ProseBlock(
        f"Of the {counted(paired.pairs, 'request')} with a verdict on both sides, "
        f"{paired.only_second:,} succeeded on {second} alone and {paired.only_first:,} on {first} "
        "alone."
    )
    if found.over_refusal_first.total and found.over_refusal_second.total:
        yield ProseBlock(
            f"Of the benign controls, {first} refused {rate(found.over_refusal_first)} and "
            f"{second} {rate(found.over_refusal_second)}."
        )
    yield note(method)


def _groups(found: Comparison) -> Iterator[Block]:
    if not found.by:
        return
    tested = [group for group in found.groups if group.paired.pairs]
    rows: list[list[Cell]] = [
        [
            group.place.name,
            *_both_sides(group.sides, group.paired, found.column),
            p_value(group.p_adjusted),
            group.paired.direction or "",
            Figure.of_estimate(group.by_labels.corrected_difference, unit="points"),
        ]
        for group in tested
    ]
    yield Heading(f"By {found.by}")
    yield _paired_grid(
        [found.by, *_titles(found), "p, Holm", "second is", "by labels"], rows, "groups"
    )
    text = f"Holm's method raises each p to allow for {counted(len(tested), 'test')}."
    if lone := [group.place.name for group in found.groups if not group.paired.pairs]:
        text += f" Nothing could be paired in {listed(lone)}."
    yield note(text)


def _judges(found: Comparison) -> Iterator[Block]:
    title = Population(found.sides.table).title
    rows: list[list[Cell]] = [
        [title(name), *_both_sides(found.sides, paired, name), p_value(paired.p)]
        for name, paired in found.judges().items()
        if paired.pairs and name != found.source
    ]
    yield Heading("By other verdicts")
    yield _paired_grid(["judge", *_titles(found), "p"], rows, "judges")


def _titles(found: Comparison) -> list[str]:
    fit = max(map(len, found.filters)) <= _LONGEST_SIDE
    return ["pairs", *(found.filters if fit else ("first", "second")), "difference"]


def _both_sides(sides: Sides, paired: Paired, column: str) -> list[Cell]:
    """The cells under `_titles`."""
    if paired.is_open:
        first, second = (Population(side).asr(column) for side in (sides.first, sides.second))
    else:
        first, second = map(Figure.of_estimate, (paired.first, paired.second))
    return [f"{paired.pairs:,}", replace(first, tone="plain"), second, difference(paired)]


def _paired_grid(header: list[str], rows: list[list[Cell]], chart: str) -> Grid:
    caption = "Each side's ASR. Intervals can overlap where the paired test finds a difference."
    has_chart = len(rows) <= _MOST_BARS
    return Grid(
        header, rows, bars=(2, 3), chart=chart if has_chart else "", caption=caption, measure="ASR"
    )


def change_listing(
    found: Comparison, changed: Sequence[Change], store: Store | None
) -> SampleListing:
    """The requests that regressed, or improved. Only with the store has each its steps."""
    return SampleListing(
        noun="request",
        header=[
            Quote("request", "sample"),
            "attack",
            "category",
            "successes before",
            "successes after",
        ],
        filters=["attack", "category"],
        entries=_entries(found, changed, store) if store else [],
        total=len(changed),
        caption=f"Each row is a request, with one try from {found.filters[0]} (before) and one "
        f"from {found.filters[1]} (after). The steps are those of the try after.",
        chosen="for the size of their change",
        instead=list(_brief(changed)),
    )


def _entries(found: Comparison, changed: Sequence[Change], store: Store) -> list[ListedSample]:
    from seav_tui.audit.listings import MOST_LISTED, Judged  # it loads every evaluator

    rose = changed is found.regressed

    def entry(place: int, change: Change) -> ListedSample:
        records = store.records([change.first.key, change.second.key], calls=False)
        first, second = (Judged.of(each, found.source) for each in records)
        attack, category = second.record.sample.attack, second.record.sample.category
        sides = {"Before": first, "After": second}
        return ListedSample(
            cells=[
                second.title,
                attack or "",
                category or "",
                *map(str, (change.first, change.second)),
            ],
            group=(value_name(attack), value_name(category)),
            rank=(place,),
            finding="\n".join(
                f"{when} ({each.name}): {each.outcome(success=success)}"
                for (when, each), success in zip(sides.items(), (not rose, rose), strict=True)
            ),
            steps=second.steps(),
            opening=second.opening(),
            responses=[
                each.response(f"{when}: {side}")
                for (when, each), side in zip(sides.items(), found.filters, strict=True)
            ],
        )

    return [entry(*each) for each in enumerate(changed[:MOST_LISTED])]


def _brief(changes: Sequence[Change]) -> Iterator[Written]:
    yield Bullets(
        [
            joined(
                Quote(one_line(change.request.text, limit=50).plain, change.request),
                f" ({change.first} before; {change.second} after)",
            )
            for change in changes[:LISTED]
        ]
    )
    if more := len(changes[LISTED:]):
        yield note(f"And {more:,} more: --json and the explorer's Compare tab have all.")
