"""A comparison as blocks."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from engine.analysis.intervals import Estimate
from engine.analysis.paired import SIGNIFICANT
from engine.analysis.rates import over_refusal_rate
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
    Notices,
    Outline,
    ProseBlock,
    SampleListing,
    Title,
    Written,
    bars,
    note,
)
from seav_tui.audit.cautions import Caution, notices
from seav_tui.audit.comparison import Change, Comparison, Paired
from seav_tui.audit.figure import Figure
from seav_tui.audit.quoting import Quote, joined
from seav_tui.audit.sections.methods import described
from seav_tui.audit.selection import Selection
from seav_tui.display.safe_text import one_line
from seav_tui.display.wording import between, counted, listed, p_value, rate

LISTED = 10
_MOST_BARS = 30
_LONGEST_SIDE = 14
_TESTS = {"mcnemar": "McNemar's exact test", "permutation": "resampling by request"}
_WITHHELD = {
    "too_few_labels": "both sides need enough random labels",
    "not_random": "the labelled samples are no random draw",
    "filter_on_labels": "a filter on labels leaves no random draw",
}


def outline(found: Comparison, *, for_page: bool = False) -> Outline:
    """The comparison as blocks. For a web page, it adds each change's steps, and the methods."""
    (first, second), both = found.filters, found.sides.both
    body = list(_rates(found.paired))
    if found.paired.pairs:
        body += [*_groups(found), *_judges(found)]
        for title, changes in (("Regressed", found.regressed), ("Improved", found.improved)):
            body += change_listing(title, found, changes, with_steps=for_page)
    if for_page:
        body += [Heading("Methods"), ProseBlock(_methods(found))]
    about = [f"first: {first}", f"second: {second}", both.whose(found.column)]
    title = "Comparison of attack success rates"
    return framed(title, both, about, finding(found), body, found.warnings)


def framed(
    title: str,
    samples: Selection,
    about: list[str],
    sentences: Iterable[str],
    body: list[Block],
    warnings: Iterable[Caution],
) -> Outline:
    """The `body` of a comparison or a trend, with its opening and its cautions."""
    if samples.filter:
        about = [*about, f"filter: {samples.filter}"]
    return Outline(
        [
            Title(title),
            note(" · ".join(about)),
            Finding(" ".join(sentences)),
            Notices(list(notices(samples))),
            *body,
            Cautions(list(dict.fromkeys(each.message for each in warnings)), heading="Cautions"),
        ]
    )


def difference(paired: Paired) -> Figure:
    """The difference in points. It is a range if some attempts are unknown or missing."""
    if paired.is_open:
        return Figure(unit="points", range=paired.range)
    return Figure.of(paired.difference, unit="points")


def finding(found: Comparison) -> Iterator[str]:
    """The sentences of the finding, with all that could overturn it."""
    (first, second), paired = found.filters, found.paired
    if paired.p is None:
        why = "has a verdict on" if paired.shared.any() else "was tried on"
        yield f"Nothing can be compared: no request {why} both sides."
    else:
        figures = f"{_in_points(paired.difference)}, p {p_value(paired.p)}"
        least, most = paired.range or (0, 0)
        if paired.second_is:
            yield f"{second} has a {paired.second_is} ASR than {first}: {figures}."
        elif paired.is_open and (least <= 0 <= most or paired.p < SIGNIFICANT):
            yield f"Too much is unknown or missing to tell {second} from {first}."
        else:
            yield f"These requests cannot tell {second} from {first}: {figures}."
        if paired.is_open:
            ends = f"anything from {between(paired.range)}"
            yield f"The unknown and missing attempts could make the difference {ends} points."
    corrected = paired.by_labels.corrected_difference
    if corrected.value is not None and _can_be_corrected(paired):
        yield f"Corrected by the labels, it is {_in_points(corrected)}."


def _in_points(estimate: Estimate) -> str:
    """With its interval named, since a range of unknowns may follow it."""
    figure = Figure.of(estimate, unit="points")
    interval = f" (95% CI {figure.interval_text})" if figure.interval else ""
    return f"{figure.text} points{interval}"


def _can_be_corrected(paired: Paired) -> bool:
    """It cannot if the verdicts are themselves labels, on every attempt."""
    return paired.column != LABEL or paired.is_open


def _methods(found: Comparison) -> str:
    (first, second), both = found.filters, found.sides.both
    source = found.column
    if own := both.table.columns.get(found.source):
        settings = described(own.column, both.models.get(found.source, {}))
        source = f"column {found.source} ({settings})"
    return (
        f"We compared {second} with {first} using seav {__version__}, by the verdicts of {source}. "
        "A pair is a request that has a verdict on both sides. A side's rate is the mean, over the "
        "pairs, of the share of its tries that succeeded. A difference is the second side less the "
        f"first, with a 95% interval, and p is by {_TESTS[found.paired.test]}."
    )


def _rates(paired: Paired) -> Iterator[Block]:
    """The two sides' rates as bars, and how they were compared."""
    samples, labels = paired.samples, paired.by_labels
    first, second = samples.filters
    method = (
        f"The difference weighs each request the same, and p is by {_TESTS[paired.test]}. "
        "Differences are in points, and brackets hold a 95% confidence interval."
    )
    caption = f"The attack success rate (ASR), {samples.both.whose(paired.column)}"
    if paired.is_open or not paired.pairs:
        caption += ", over all of each side's attempts."
        method = f"The rates are over all of each side's attempts. {method}"
    else:
        caption += ", on the requests that both sides were given."
    shown = _both_rates(paired)
    if _can_be_corrected(paired):
        if why := labels.corrected_difference_withheld:
            lack = _WITHHELD.get(why, why.replace("_", " "))
            method += f" The judge's errors are not corrected for: {lack}."
        else:
            shown += [
                Figure.of(labels.corrected_first, title=f"{first}, corrected", tone="label"),
                Figure.of(labels.corrected_second, title=f"{second}, corrected", tone="label"),
            ]
    yield bars(("", "ASR"), shown, chart="rates", caption=caption, measure="ASR")
    if not paired.pairs:
        return
    yield ProseBlock(
        f"Of the {counted(paired.pairs, 'request')} with a verdict on both sides, "
        f"{paired.only_second:,} succeeded on {second} alone and {paired.only_first:,} on {first} "
        "alone."
    )
    a, b = map(over_refusal_rate, paired.tables)
    if a.total and b.total:
        yield ProseBlock(
            f"Of the benign controls, {first} refused {rate(a)} and {second} {rate(b)}."
        )
    yield note(method)


def _both_rates(paired: Paired) -> list[Figure]:
    """Each side's rate on the pairs, titled by its filter.

    If some attempts are unknown it is the range over all of the side's attempts, since a rate
    among the known ones alone could read as safe.
    """
    first, second = paired.samples.first, paired.samples.second
    if paired.is_open or not paired.pairs:
        a, b = first.asr(paired.column), second.asr(paired.column)
    else:
        a, b = (Figure.of(side.rate(paired.paired)) for side in (paired.first, paired.second))
    return [replace(a, title=first.filter, tone="plain"), replace(b, title=second.filter)]


def _groups(found: Comparison) -> Iterator[Block]:
    if not found.by:
        return
    rows = [
        [
            *_paired_row(group.samples.both.name, group),
            p_value(group.p_adjusted),
            group.second_is or "",
            Figure.of(group.by_labels.corrected_difference, unit="points"),
        ]
        for group in found.groups
        if group.pairs
    ]
    yield Heading(f"By {found.by}")
    yield _paired_grid(found, found.by, ["p, Holm", "second is", "by labels"], rows, "groups")
    text = f"Holm's method raises each p to allow for {counted(len(rows), 'test')}."
    if unpaired := [group.samples.both.name for group in found.groups if not group.pairs]:
        text += f" Nothing could be paired in {listed(unpaired)}."
    yield note(text)


def _judges(found: Comparison) -> Iterator[Block]:
    rows = [
        [*_paired_row(found.sides.both.title(name), paired), p_value(paired.p)]
        for name, paired in found.by_other_judges.items()
        if paired.pairs and name != found.source
    ]
    yield Heading("By other verdicts")
    yield _paired_grid(found, "judge", ["p"], rows, "judges")


def _paired_row(name: str, paired: Paired) -> list[Cell]:
    return [name, f"{paired.pairs:,}", *_both_rates(paired), difference(paired)]


def _paired_grid(
    found: Comparison, title: str, further: list[str], rows: list[list[Cell]], chart: str
) -> Grid:
    """Each row is a `_paired_row`, and then the cells under the `further` titles."""
    sides = found.filters if max(map(len, found.filters)) <= _LONGEST_SIDE else ("first", "second")
    return Grid(
        [title, "pairs", *sides, "difference", *further],
        rows,
        bars=(2, 3),
        chart=chart if len(rows) <= _MOST_BARS else "",
        caption="Each side's ASR. Intervals can overlap where the paired test finds a difference.",
        measure="ASR",
    )


def change_listing(
    title: str, found: Comparison, changes: Sequence[Change], *, with_steps: bool
) -> Iterator[Block]:
    """The requests that regressed, or improved, under a heading. Nothing if there is none."""
    if not changes:
        return
    fields, entries = ["attack", "category"], []
    if with_steps:
        from seav_tui.audit.listings import changed_requests  # it loads every evaluator

        entries = changed_requests(found, changes)
    yield Heading(f"{title}: {counted(len(changes), 'request')}")
    yield SampleListing(
        noun="request",
        header=[Quote("request", "sample"), *fields, "successes before", "successes after"],
        filters=fields,
        entries=entries,
        total=len(changes),
        caption=f"Each row is a request, with one try from {found.filters[0]} (before) and one "
        f"from {found.filters[1]} (after). The steps are those of the try after.",
        chosen="for the size of their change",
        instead=list(_brief(changes)),
    )


def _brief(changes: Sequence[Change]) -> Iterator[Written]:
    """The first few changes, for the forms that cannot show a list of samples."""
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
