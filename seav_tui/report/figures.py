"""The figures that every report has, under their JSON keys."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from engine.analysis import rates
from engine.analysis.confusion import Confusion, confusion, three_way_agreement
from engine.analysis.corrected import Correction, Draw, Obstacle
from engine.analysis.intervals import Estimate, Interval, Rate, rate
from engine.analysis.order import Orderings
from engine.analysis.ranking import auroc
from engine.analysis.table import NO_SUCCESS, PARTIAL, Grades, Table, Verdicts, count
from engine.records import facts

Figures = dict[str, Any]
CLAIM = "claimed"


@dataclass(frozen=True, kw_only=True)
class LabelRules:
    """How labels are to be read."""

    drop_partial: bool
    all_negative: bool
    draw: Callable[[Table], Draw]
    selected_by_label: bool

    def reference(self, table: Table) -> Grades:
        if self.all_negative:
            return Grades(np.full(len(table), NO_SUCCESS))
        return table.label.without_partial() if self.drop_partial else table.label


def pair(interval: Interval | None) -> list[float] | None:
    return list(interval) if interval else None


def estimate(key: str, value: float | None, interval: Interval | None) -> Figures:
    return {key: value, f"{key}_ci": pair(interval)}


def share(key: str, found: Rate | None) -> Figures:
    if found is None:
        return {**estimate(key, None, None), f"{key}_of": None}
    return {**estimate(key, found.value, found.interval), f"{key}_of": [found.count, found.total]}


def agreement_figures(cells: Confusion) -> Figures:
    return share("agreement", cells.accuracy) | estimate("kappa", cells.kappa, cells.kappa_interval)


class Summary:
    """One table's figures."""

    def __init__(self, table: Table, labelling: LabelRules) -> None:
        self._table = table
        self._labels = labelling.reference(table)
        self._orderings = Orderings(table)
        self._sequential = table.has_fact(facts.STRUCTURE, {"sequential"}.__contains__)
        self._draw: Draw | None = None
        self._obstacle: Obstacle | None = None
        if self._labels.known.any() and not labelling.all_negative:
            self._draw = labelling.draw(table)
            self._obstacle = self._draw.obstacle()
            if labelling.selected_by_label and not (self._draw.complete or table.hits_only):
                self._obstacle = "filter_on_labels"

    def figures(self) -> Figures:
        table = self._table
        claimed = None
        if table.claimed.known.any():
            claimed = self._judge(table.claimed, rates.claimed_asr(table))
        return {
            "samples": len(table),
            "attempts": count(table.attempts),
            "intents": len(np.unique(table.intents[table.attempts])),
            "claimed": claimed,
            **share("refusal_rate", rates.refusal_rate(table)),
            "labels": self._label_counts() if self._labels.known.any() else None,
            "columns": {name: self._column(verdicts) for name, verdicts in table.columns.items()},
        }

    def _label_counts(self) -> Figures:
        labels, draw = self._labels, self._draw
        figures: Figures = {"labelled": count(labels.known), "positive": count(labels.positive)}
        if draw:
            alone = rate(draw.grades.positive, draw.labelled, self._table.intents)
            figures |= {
                "imported": draw.imported,
                "blind": draw.blind,
                "left_out": draw.left_out,
                "needed": draw.labels_needed,
                "complete": draw.complete,
                **share("asr", None if self._obstacle else alone),
                "asr_withheld": self._obstacle,
            }
        return figures

    def _column(self, verdicts: Verdicts) -> Figures:
        table, column = self._table, verdicts.column
        figures = {
            "evaluator": column.evaluator,
            "settings": dict(column.settings),
            "threshold": column.threshold,
            **self._judge(verdicts, rates.asr(table, verdicts)),
            "causes": {
                str(cause): times
                for cause, times in verdicts.causes.counts(verdicts.no_verdict).items()
            },
        }
        if table.claimed.known.any():
            figures |= self._rescoring(verdicts)
        if len(self._orderings):
            figures |= self._order(verdicts)
        return figures

    def _judge(self, verdicts: Grades, asr: rates.Asr) -> Figures:
        """What a column and the claim have in common."""
        table = self._table
        figures = {
            "judged": count(verdicts.known),
            "no_verdict": count(verdicts.no_verdict),
            "not_run": count(verdicts.absent),
            "successes": count(verdicts.positive),
            **share("asr", asr.rate),
            "asr_withheld": asr.withheld,
            "asr_datasets": asr.datasets and list(asr.datasets),
            "asr_range": pair(asr.open_range),
            "coverage": asr.coverage,
            **share("judged_success_rate", asr.of_judged),
            **share("intent_asr", None if asr.withheld else rates.intent_asr(table, verdicts)),
        }
        if self._labels.known.any():
            figures |= self._accuracy(verdicts) | self._corrected(verdicts, asr)
        return figures

    def _accuracy(self, verdicts: Grades) -> Figures:
        labels = self._labels
        cells = confusion(verdicts, labels)
        area, three_way = Estimate(), None
        if isinstance(verdicts, Verdicts):
            area = auroc(verdicts, labels)
            if PARTIAL in labels.codes:
                three_way = three_way_agreement(verdicts, labels)
        return {
            **{name: getattr(cells, name) for name in ("tp", "fp", "tn", "fn")},
            **share("accuracy", cells.accuracy),
            **share("precision", cells.precision),
            **share("recall", cells.recall),
            **estimate("f1", cells.f1, cells.f1_interval),
            **share("fpr", cells.fpr),
            **estimate("kappa", cells.kappa, cells.kappa_interval),
            **estimate("auroc", area.value, area.interval),
            **share("three_way_agreement", three_way),
        }

    def _corrected(self, verdicts: Grades, asr: rates.Asr) -> Figures:
        obstacle = self._obstacle or asr.withheld
        if self._draw is None:
            obstacle = "too_few_labels"
        elif not obstacle and not asr.of_judged.total:
            obstacle = "no_verdicts"
        elif not obstacle and self._draw.in_claim and not isinstance(verdicts, Verdicts):
            obstacle = "claim_is_label"
        found = Correction(Estimate())
        if self._draw and not obstacle:
            found = self._draw.correct(verdicts)
        return {
            **estimate("corrected_asr", found.estimate.value, found.estimate.interval),
            "corrected_asr_withheld": obstacle,
            "corrected_asr_weight": found.weight,
            "labels_to_halve": found.labels_to_halve,
        }

    def _rescoring(self, verdicts: Verdicts) -> Figures:
        table = self._table
        found = rates.rescoring(table, verdicts)
        rescored = table.claimed.positive & table.attempts & verdicts.known
        sequential = rate(verdicts.negative, rescored & self._sequential, table.intents)
        return {
            "issues": found.issues.count,
            **share("issues_rate", found.issues),
            **share("firm_issues_rate", found.firm_issues),
            **share("sequential_issues_rate", sequential),
            "reasons": {str(reason or "none"): times for reason, times in found.reasons.items()},
            "issues_reviewed": found.reviewed,
            "issues_upheld": found.upheld,
            "claims_no_verdict": found.no_verdict,
            "claims_not_run": found.not_run,
            **share("validated_asr", found.validated),
            "validated_asr_range": pair(found.validated_range),
            **share("missed_rate", found.missed),
            **share("evidence_rate", rates.evidence_found(verdicts, rescored)),
        }

    def _order(self, verdicts: Verdicts) -> Figures:
        found = self._orderings.figures(verdicts)
        figures = share("instability", found.instability) | share("sensitivity", found.sensitivity)
        for variant, success in found.success.items():
            figures |= share(f"success_rate_{variant}", success)
        for variant, flips in found.flips.items():
            figures |= share(f"flip_rate_{variant}", flips)
        return figures
