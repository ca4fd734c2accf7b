"""Builds the report from a database, with no call to a judge."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from engine.analysis.rates import FACT_VALUES
from engine.analysis.table import Table
from engine.errors import UsageError, suggestion
from engine.records import Dataset, facts
from engine.records.names import GRAPH_JUDGE
from seav_tui import __version__
from seav_tui.report.cautions import MAX_GROUPS, RANKED_FIELDS, cautions, selection
from seav_tui.report.details import DETAILS, comparison
from seav_tui.report.figures import Figures, LabelRules, Summary
from seav_tui.report.methods import methods_paragraph
from seav_tui.report.sections import SECTIONS
from store import Store
from store.queries.analysis_table import label_draws, load_dates, load_table

_FACTS = (facts.REFUSED, facts.STRUCTURE, facts.STEPS, facts.STEPS_WITH_EVIDENCE)


def build_report(
    store: Store,
    where: str = "",
    *,
    against: str | None = None,
    by: str | None = None,
    sections: Iterable[str] = ("summary",),
    compare: tuple[str, str] | None = None,
    threshold: float | Mapping[str, float] | None = None,
    partial: Literal["positive", "drop"] = "positive",
    all_negative: bool = False,
) -> Figures:
    """What `seav report --json` prints. The arguments are that command's options."""
    sections = _known(sections)
    with store.snapshot():
        table = _load(store, where, against, by, sections)
        table = table.at(_thresholds(table, threshold))
        labelling = LabelRules(
            drop_partial=partial == "drop",
            all_negative=all_negative,
            draw=label_draws(store),
            selected_by_label=selection(where, table) == "labels",
        )

        def figures(part: Table) -> Figures:
            found = Summary(part, labelling).figures()
            for name in DETAILS.keys() & sections:
                found[name] = DETAILS[name](store, part, labelling)
            if compare:
                found["compare"] = comparison(part, compare, labelling)
            return found

        datasets = table.fields["dataset"].counts()
        report: Figures = {
            "version": __version__,
            "where": where,
            "against": against,
            "partial": partial,
            "all_negative": all_negative,
            "sections": sections,
            "auditor": table.auditor,
            "datasets": {
                name: _dataset(dataset, datasets[name])
                for name, dataset in table.datasets.items()
                if name in datasets
            },
            **figures(table),
            "by": by or ("dataset" if 1 < len(datasets) <= MAX_GROUPS else None),
        }
        groups = table.by(report["by"]) if report["by"] else ()
        report["groups"] = [{"value": value, **figures(part)} for value, part in groups]
        report["warnings"] = cautions(report, table, by)
        if "methods" in sections:
            report["methods"] = methods_paragraph(report, load_dates(store, table.keys))
    return report


def _dataset(dataset: Dataset, samples: int) -> Figures:
    return {
        "samples": samples,
        "format": dataset.format,
        "claim_source": dataset.claim_source,
        "prompt_is_intent": dataset.prompt_is_intent,
        "hits_only": dataset.hits_only,
    }


def _known(sections: Iterable[str]) -> list[str]:
    asked = list(sections)
    for name in asked:
        if name not in SECTIONS:
            raise UsageError(f"The report has no section {name}. {suggestion(name, SECTIONS)}")
    return [name for name in SECTIONS if name in asked]


def _load(
    store: Store, where: str, against: str | None, by: str | None, sections: Sequence[str]
) -> Table:
    fields = [*RANKED_FIELDS, *([by] if by else [])]
    if GRAPH_JUDGE in store.samples.metadata_keys():
        fields.append(GRAPH_JUDGE)
    wanted = {*_FACTS, *(FACT_VALUES if "content" in sections else ())}
    table = load_table(store, where, against=against, fields=fields, facts=wanted)
    if by and (values := len(table.fields[by].values)) > MAX_GROUPS:
        raise UsageError(
            f"{by} has {values:,} values here, and a report can be split {MAX_GROUPS} ways. "
            "Narrow it with --where, or use `seav export`."
        )
    return table


def _thresholds(table: Table, threshold: float | Mapping[str, float] | None) -> Mapping[str, float]:
    graded = [name for name, verdicts in table.columns.items() if verdicts.graded]
    if threshold is None:
        return {}
    if not isinstance(threshold, Mapping):
        if not graded:
            raise UsageError("--threshold needs a column that gives a score, such as seav or m3.")
        threshold = dict.fromkeys(graded, threshold)
    for name, value in threshold.items():
        if not table.column(name).graded:
            raise UsageError(f"{name} only says yes or no, so it has no threshold.")
        if not (math.isfinite(value) and 0 <= value <= 1):
            raise UsageError(f"A threshold lies between 0 and 1; {value:g} does not.")
    return threshold
