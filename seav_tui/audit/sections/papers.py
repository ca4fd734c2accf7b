"""The tables of the SEAV paper and of the six-evaluator study, for one's own samples."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial

import numpy as np

from engine.analysis.table import count
from seav_tui.audit.blocks import Block, Cell, Grid, advised, note
from seav_tui.audit.figure import Figure
from seav_tui.audit.population import Population
from seav_tui.audit.scope import Scope, Section
from seav_tui.audit.sections.accuracy import NO_LABELS, measured, measures
from seav_tui.audit.sections.order import NO_VARIANTS, SHARED_GRAPH, lost_successes, reordered
from seav_tui.audit.selection import Labels
from seav_tui.display.names import evaluator_title
from seav_tui.display.wording import WEIGHTED, listed

_UNKNOWN = "Unknown verdicts are in no rate, and are counted apart."
_AS_FAILURES = "Undecided rejections count as failures."


def _real_names(scope: Scope, judges: Iterable[str]) -> dict[str, str]:
    """What a paper calls each judge. The name that a user gave a column means nothing to its
    readers, so it appears only to tell two columns of one evaluator apart."""
    columns = scope.table.columns
    titles = {
        name: evaluator_title(columns[name].column) if name in columns else scope.title(name)
        for name in judges
    }
    rows = Counter(titles.values())
    for name, title in titles.items():
        if rows[title] > 1 and title != scope.title(name):
            titles[name] = f"{title} ({name})"
    return titles


def _against_labels(scope: Scope, titles: Sequence[str], caption: str) -> Iterator[Block]:
    """A table of each judge's `measures` with these titles. `agreement` is the accuracy."""
    if not (judges := measured(scope)):
        yield note("No labelled sample has been judged." if scope.labels.labelled else NO_LABELS)
        return
    table, labels = scope.table, scope.labels.grades
    only_failures = titles == ("FP", "FPR")
    asked = labels.negative if only_failures else labels.known
    names = _real_names(scope, judges)
    rows: list[list[Cell]] = []
    for name, figures in judges.items():
        known = count(asked & table.outcomes(name).known)
        cells = {**figures, "agreement": figures["accuracy"]}
        unknown = _unknown(count(asked) - known)
        rows.append([names[name], f"{known:,}", *(cells[of] for of in titles), unknown])
    said = [caption]
    if scope.all_negative:
        said.append("Every sample is taken to be a failure.")
    elif not only_failures:
        kept = "are left out" if scope.drop_partial else "count as successes"
        said.append(f"Labels of partial success {kept}.")
    if scope.labels.weighted:
        said.append(WEIGHTED)
    yield from _table(scope, ["evaluator", "n", *titles, "unknown"], rows, said, names)


def _order(scope: Scope) -> Iterator[Block]:
    if not (columns := reordered(scope)):
        yield note(NO_VARIANTS)
        return
    variants = scope.table.take(np.flatnonzero(scope.table.fields["variant"].where(bool)))
    labels, names = Labels(variants, scope).grades, _real_names(scope, columns)
    rows: list[list[Cell]] = []
    for name, each in columns.items():
        pooled = measures(variants.columns[name], labels)
        rows.append(
            [
                names[name],
                f"{each.success['a'].count:,}",
                *lost_successes(scope, name, each),
                *map(Figure.of, each.flips.values()),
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
    if any(each.faulted for each in columns.values()):
        said.append(SHARED_GRAPH)
    header = ["evaluator", "J", "Instability", "Sensitivity", "a≠b", "a≠c", "F1", "AUROC"]
    yield from _table(scope, header, rows, said, names)


def _rescoring(scope: Scope) -> Iterator[Block]:
    if not (scope.main_column and scope.issues()):
        lack = "No claimed success has been judged again."
        yield note(advised(lack, " Do that with: seav run --where claimed:success"))
        return

    def row(name: str, part: Population) -> list[Cell]:
        if not ((found := part.rescoring) and found.claimed):
            return [name, *[""] * 4]
        issues = part.issues()
        counts = f"{issues.total:,}", f"{issues.count:,}"
        return [name, *counts, issues, _unknown(found.claimed - issues.total)]

    rows = [row(group.name, group) for group in scope.groups if group.is_shown]
    rows.append(row("all" if rows else ", ".join(scope.datasets), scope))
    names = _real_names(scope, [scope.main_column])
    said = [
        f"Of n claimed successes, the Issues are those that {names[scope.main_column]} rejects. "
        "Their rate measures disagreement, not error."
    ]
    header = [scope.split_name or "dataset", "n", "Issues", "rate", "unknown"]
    yield from _table(scope, header, rows, said, names)


def _unknown(times: int) -> str:
    return f"{times:,}" if times else ""


def _table(
    scope: Scope,
    header: list[str],
    rows: list[list[Cell]],
    said: list[str],
    names: Mapping[str, str],
) -> Iterator[Block]:
    """A table under a caption that starts with `said`. Only the two go into the paper, so the
    caption also has every caveat on the judges that `_real_names` gave."""
    if header[-1] == "unknown" and any(row[-1] for row in rows):
        said.append(_UNKNOWN)
    if scope.options.undecided == "no_success":
        said.append(_AS_FAILURES)
    said.append("Each rate has its 95% confidence interval.")
    caveats: dict[str, list[str]] = {}
    for name, title in names.items():
        if not (verdicts := scope.table.columns.get(name)):
            continue
        if name in scope.moved:
            moved = f"a success is a score above {verdicts.column.threshold:g}"
            caveats.setdefault(moved, []).append(title)
        if caveat := verdicts.column.settings.caveat:
            caveats.setdefault(caveat, []).append(title)
    said += [f"{listed(titles)}: {caveat}." for caveat, titles in caveats.items()]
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
