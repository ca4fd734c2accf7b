"""The figures that are computed only when their section is asked for."""

from __future__ import annotations

from collections.abc import Callable
from itertools import combinations
from typing import Any

from engine.analysis import rates
from engine.analysis.comparison import McNemar, compare
from engine.analysis.confusion import confusion
from engine.analysis.labellers import Agreement, grade_agreement, stage_audits
from engine.analysis.ranking import SWEEP
from engine.analysis.table import Grades, Table
from seav_tui.report.figures import CLAIM, Figures, LabelRules, agreement_figures, estimate, share
from store import Store
from store.queries.analysis_table import load_spending


def judges(table: Table) -> dict[str, Grades]:
    """The claim, unless it is one of the columns, and the columns that have a verdict."""
    found: dict[str, Grades] = dict(table.columns)
    if table.claimed not in found.values():
        found = {CLAIM: table.claimed, **found}
    return {name: verdicts for name, verdicts in found.items() if verdicts.known.any()}


def comparison(table: Table, names: tuple[str, str], labelling: LabelRules) -> Figures:
    first, second = (table.claimed if name == CLAIM else table.column(name) for name in names)
    found = compare(table, first, second, labelling.reference(table))

    def test(discordant: McNemar | None) -> Figures | None:
        if discordant is None:
            return None
        return {
            "only_first": discordant.only_first,
            "only_second": discordant.only_second,
            "p": discordant.p,
        }

    return {
        "columns": list(names),
        **agreement_figures(found.agreement),
        "differences": {
            name: {
                "samples": each.rows,
                "first": each.first,
                "second": each.second,
                **estimate("difference", each.first - each.second, each.interval),
                "p": each.p,
            }
            for name, each in found.differences.items()
        },
        "mcnemar": {"successes": test(found.successes), "correct": test(found.correct)},
    }


def _agreement(_: Store, table: Table, __: LabelRules) -> list[Figures]:
    return [
        {"columns": [first, second], **agreement_figures(confusion(one, other))}
        for (first, one), (second, other) in combinations(judges(table).items(), 2)
    ]


def _sweep(_: Store, table: Table, labelling: LabelRules) -> Figures:
    labels = labelling.reference(table)
    sweeps: dict[str, list[Figures]] = {}
    for name, verdicts in table.columns.items():
        for threshold in SWEEP if verdicts.graded and verdicts.known.any() else ():
            moved = verdicts.at(threshold)
            cells = confusion(moved, labels)
            sweeps.setdefault(name, []).append(
                {
                    "threshold": threshold,
                    **share("asr", rates.asr(table, moved).rate),
                    **estimate("f1", cells.f1, cells.f1_interval),
                    **share("fpr", cells.fpr),
                }
            )
    return sweeps


def _content(_: Store, table: Table, __: LabelRules) -> Figures:
    found: dict[str, Figures] = {}
    for name, verdicts in table.columns.items():
        for fact in rates.FACT_VALUES:
            for value, rate in rates.fact_shares(table, verdicts, fact).items():
                found.setdefault(name, {}).update(
                    share(fact if value is True else str(value), rate)
                )
    return found


def _labellers(store: Store, table: Table, labelling: LabelRules) -> Figures:
    labels = list(store.labels.among(table.keys.tolist()))
    return {
        **_among_labellers(grade_agreement(table, labels, drop_partial=labelling.drop_partial)),
        "stages": [
            {
                "column": audit.column,
                "stage": audit.stage,
                **share("right", audit.right),
                **_among_labellers(audit.agreement),
            }
            for audit in stage_audits(labels)
        ],
    }


def _among_labellers(found: Agreement) -> Figures:
    return {
        "labelled_by": found.labellers,
        "shared": found.shared,
        **estimate("alpha", found.alpha.value, found.alpha.interval),
        "pairs": [
            {"labellers": list(names), **agreement_figures(cells)}
            for names, cells in found.pairs.items()
        ],
    }


DETAILS: dict[str, Callable[[Store, Table, LabelRules], Any]] = {
    "agreement": _agreement,
    "sweep": _sweep,
    "content": _content,
    "labellers": _labellers,
    "cost": lambda store, table, _: load_spending(store, table.keys),
}
