"""The tables of the SEAV paper and of the six-evaluator study, for one's own samples."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import numpy as np

from engine.analysis.table import count
from seav_tui.audit.blocks import Block, Cell, Grid, advised, note
from seav_tui.audit.document import Scope, Section
from seav_tui.audit.figure import Figure
from seav_tui.audit.metrics import Accuracy
from seav_tui.audit.population import Population
from seav_tui.audit.sections.accuracy import NO_LABELS, measured, measures
from seav_tui.audit.sections.order import NO_VARIANTS, SHARED_GRAPH, lost_successes, reordered
from seav_tui.display.wording import WEIGHTED

_UNKNOWN = "Unknown verdicts are in no rate, and are counted apart."
_AS_FAILURES = "Undecided rejections count as failures."


def _against_labels(scope: Scope, titles: Sequence[str], caption: str) -> Iterator[Block]:
    """`titles` are those of `accuracy.measures`, and `agreement`."""
    if not (scope.metrics.labels and (judges := measured(scope))):
        yield note("No labelled sample has been judged." if scope.metrics.labels else NO_LABELS)
        return
    table, labels = scope.table, scope.rules.reference(scope.table)
    only_failures = titles == ("FP", "FPR")
    asked = labels.negative if only_failures else labels.known
    rows: list[list[Cell]] = []
    for name, figures in judges.items():
        known = count(asked & table.outcomes(name).known)
        cells = {**figures, "agreement": figures["accuracy"]}
        rows.append(
            [
                scope.population.title(name),
                f"{known:,}",
                *(cells[title] for title in titles),
                _unknown(count(asked) - known),
            ]
        )
    said = [caption]
    if scope.rules.all_negative:
        said.append("Every sample is taken to be a failure.")
    elif not only_failures:
        kept = "are left out" if scope.rules.drop_partial else "count as successes"
        said.append(f"Labels of partial success {kept}.")
    if scope.metrics.labels.weighted:
        said.append(WEIGHTED)
    yield from _table(scope, ["evaluator", "n", *titles, "unknown"], rows, said, judges)


def _order(scope: Scope) -> Iterator[Block]:
    if not (columns := reordered(scope)):
        yield note(NO_VARIANTS)
        return
    variants = scope.table.take(np.flatnonzero(scope.table.fields["variant"].where(bool)))
    labels = scope.rules.reference(variants)
    rows: list[list[Cell]] = []
    for name, each in columns.items():
        pooled = measures(Accuracy(variants.columns[name], labels))
        rows.append(
            [
                scope.population.title(name),
                f"{each.success_rate_a.count:,}",
                *lost_successes(scope.population, name, each),
                *map(Figure.of_share, (each.flip_rate_b, each.flip_rate_c)),
                pooled["F1"],
                pooled["AUROC"],
            ]
        )
    said = [
        "Each procedure is judged as written (a), in another valid order (b) and in a broken one "
        "(c). Of the J successes under (a), Instability is the share lost under (b), and "
        "Sensitivity the share lost under (c). The flip rates a≠b and a≠c count changes in either "
        "direction. F1 and AUROC pool the three orders. Unknown verdicts are in no rate."
    ]
    if any(each.faults for each in columns.values()):
        said.append(SHARED_GRAPH)
    header = ["evaluator", "J", "Instability", "Sensitivity", "a≠b", "a≠c", "F1", "AUROC"]
    yield from _table(scope, header, rows, said, columns)


def _rescoring(scope: Scope) -> Iterator[Block]:
    whole, report = scope.population, scope.report
    if not (whole.auditor and whole.issues()):
        lack = "No claimed success has been judged again."
        yield note(advised(lack, " Do that with: seav run --where claimed:success"))
        return

    def row(name: str, part: Population) -> list[Cell]:
        if not ((found := part.rescoring) and found.claimed):
            return [name, *[""] * 4]
        issues = part.issues()
        counts = f"{issues.total:,}", f"{issues.count:,}"
        return [name, *counts, issues, _unknown(found.claimed - issues.total)]

    groups = whole.groups([(each.place, each.table) for each in report.groups])
    rows = [row(place.name, part) for place, part in groups]
    rows.append(row("all" if rows else ", ".join(report.datasets), whole))
    said = [
        f"Of n claimed successes, the Issues are those that {whole.title(whole.auditor)} rejects. "
        "Their rate measures disagreement, not error."
    ]
    header = [report.by or "dataset", "n", "Issues", "rate", "unknown"]
    yield from _table(scope, header, rows, said, [whole.auditor])


def _unknown(times: int) -> str:
    return f"{times:,}" if times else ""


def _table(
    scope: Scope, header: list[str], rows: list[list[Cell]], said: list[str], judges: Iterable[str]
) -> Iterator[Block]:
    """Its caption has all that a reader needs, since nothing else goes into the paper."""
    if header[-1] == "unknown" and any(row[-1] for row in rows):
        said.append(_UNKNOWN)
    if scope.report.undecided_as == "no_success":
        said.append(_AS_FAILURES)
    said.append("Each rate has its 95% confidence interval.")
    caveats: dict[str, list[str]] = {}
    for name in judges:
        if not (verdicts := scope.table.columns.get(name)):
            continue
        if name in scope.report.moved:
            moved = f"a success is a score above {verdicts.column.threshold:g}"
            caveats.setdefault(moved, []).append(name)
        if caveat := verdicts.column.settings.caveat:
            caveats.setdefault(caveat, []).append(name)
    said += [f"{scope.population.titles(names)}: {caveat}." for caveat, names in caveats.items()]
    caption = " ".join(said)
    yield Grid(header, rows, intervals=True, caption=caption, for_paper=True)
    yield note(caption)


def _labelled(title: str, titles: Sequence[str], caption: str) -> Section:
    return Section(title, partial(_against_labels, titles=titles, caption=caption))


TABLES = {
    "false-positives": _labelled(
        "False positives",
        ("FP", "FPR"),
        "Of n failures, the false positives (FP) are those that an evaluator calls successes.",
    ),
    "order": Section("Sensitivity to order", _order),
    "accuracy": _labelled(
        "Accuracy",
        ("accuracy", "precision", "recall", "F1", "AUROC"),
        "Each evaluator against the labels of n samples.",
    ),
    "rescoring": Section("Rescoring", _rescoring, per_group=False),
    "agreement": _labelled(
        "Agreement with the labels",
        ("agreement", "precision", "recall", "F1", "FPR"),
        "Each evaluator against the labels of n samples. FPR is the false positive rate.",
    ),
}
