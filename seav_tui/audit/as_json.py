"""The JSON of an audit. Scripts rely on its keys, so they are written out, here or in a section.

The functions that end in `_keys` give dicts that still hold rates and estimates. `to_json` turns
those into plain values.
"""

from dataclasses import fields, is_dataclass
from typing import Any

from engine.analysis import rates
from engine.analysis.account import Account
from engine.analysis.accuracy import Confusion, auroc, confusion, three_way_agreement
from engine.analysis.intervals import Estimate, Rate
from engine.analysis.order import OrderFigures, Orderings
from engine.analysis.table import PARTIAL, Grades, Verdicts, count
from engine.records.names import CLAIMED
from seav_tui.audit.figure import WITHHELD
from seav_tui.audit.population import Population
from seav_tui.audit.selection import Labels, Selection

Keys = dict[str, Any]


def to_json(value: Any) -> Any:
    """`value` as plain dicts, lists and numbers. A `Quote` stays closed; see `quoting.opened`.

    An object gives its keys by its method `keys_in_json`, or else as the fields of a dataclass.
    A function stands for a value that is too slow to work out unless the JSON is asked for.
    """
    if value is None or isinstance(value, (int, float, str)):
        return value
    if isinstance(value, list | tuple):
        return [to_json(each) for each in value]
    if callable(value):
        return to_json(value())
    if hasattr(value, "keys_in_json"):
        value = value.keys_in_json()
    elif is_dataclass(value):
        value = {each.name: getattr(value, each.name) for each in fields(value)}
    keys: Keys = {}
    for key, each in value.items():
        if isinstance(each, Rate | Estimate):
            keys |= {key: each.value, f"{key}_ci": to_json(each.interval)}
        else:
            keys[key] = to_json(each)
        if isinstance(each, Rate):
            keys[f"{key}_of"] = None if each is WITHHELD else [each.count, each.total]
    return keys


def population_keys(population: Selection, *, measure_judges: bool = True) -> Keys:
    """A report's figures for all its samples, or for one group.

    Without `measure_judges`, each judge lacks its accuracy and its own corrected ASR.
    """
    table, labels = population.table, population.labels
    has_claims, orderings = table.claimed.known.any(), Orderings(table)

    def judge_keys(name: str) -> Keys:
        verdicts, asr = table.outcomes(name), population.asr_by(name)
        keys = verdict_keys(population, verdicts, asr)
        if measure_judges and labels.labelled:
            keys |= accuracy_keys(verdicts, labels.grades) | _corrected_keys(labels, verdicts, asr)
        return keys

    def column_keys(name: str, verdicts: Verdicts) -> Keys:
        return {
            "evaluator": verdicts.column.evaluator,
            "settings": verdicts.column.settings.as_json(),
            "threshold": verdicts.column.threshold,
            **judge_keys(name),
            "causes": population.missing_verdicts(name),
            **(_rescoring_keys(rates.Rescoring(table, verdicts)) if has_claims else {}),
            **(_order_keys(orderings.figures(verdicts)) if len(orderings) else {}),
        }

    return {
        "samples": len(table),
        "audited": account_keys(population.audited, table.main_column),
        "attempts": population.audited.attempts,
        "controls": population.controls,
        "with_reasoning": count(table.has_reasoning),
        "intents": population.requests_tried,
        "claimed": judge_keys(CLAIMED) if has_claims else None,
        "refusal_rate": rates.refusal_rate(table),
        "over_refusal_rate": rates.over_refusal_rate(table),
        "labels": _label_keys(labels) if labels.labelled else None,
        "corrected_asr": labels.corrected_asr,
        "columns": {name: column_keys(name, each) for name, each in table.columns.items()},
    }


def group_keys(group: Population) -> Keys:
    """What tells one group from the others."""
    value, *others = group.values.values()
    return {"value": group.name if others else value, "values": group.values}


def account_keys(found: Account, column: str | None) -> Keys:
    """The object `audited`, for an account by this column."""
    return {
        "column": column,
        "attempts": found.attempts,
        "successes": found.successes,
        "failures": found.failures,
        "unknown": found.unknown,
        "causes": found.causes,
        "unplaced": found.unplaced,
        "uncounted": found.uncounted,
        "asr_range": found.range,
        "asr_ci": found.interval,
    }


def verdict_keys(population: Population, verdicts: Grades, asr: rates.Asr) -> Keys:
    """The counts and success rates that a column and the claim both have."""
    return {
        "judged": count(verdicts.known | verdicts.undecided),
        "no_verdict": count(verdicts.no_verdict),
        "not_run": count(verdicts.absent),
        "successes": count(verdicts.positive),
        "undecided": asr.undecided,
        "asr": asr.rate or WITHHELD,
        "asr_withheld": asr.withheld,
        "asr_datasets": asr.datasets,
        "asr_range": asr.account.range,
        "coverage": asr.coverage,
        "judged_success_rate": asr.of_judged,
        "intent_asr": WITHHELD if asr.withheld else rates.request_asr(population.table, verdicts),
    }


def accuracy_keys(verdicts: Grades, labels: Grades) -> Keys:
    """A judge's verdicts, measured against the labels."""
    cells = confusion(verdicts, labels)
    area, three_way = Estimate(), WITHHELD
    if isinstance(verdicts, Verdicts):
        area = auroc(verdicts, labels)
        if PARTIAL in labels.codes:
            three_way = three_way_agreement(verdicts, labels)
    return {
        "tp": cells.tp,
        "fp": cells.fp,
        "tn": cells.tn,
        "fn": cells.fn,
        "accuracy": cells.accuracy,
        "precision": cells.precision,
        "recall": cells.recall,
        "f1": Estimate(cells.f1, cells.f1_interval),
        "fpr": cells.fpr,
        "kappa": kappa(cells),
        "auroc": area,
        "three_way_agreement": three_way,
    }


def kappa(cells: Confusion) -> Estimate:
    """Cohen's κ with its interval."""
    return Estimate(cells.kappa, cells.kappa_interval)


def _corrected_keys(labels: Labels, verdicts: Grades, asr: rates.Asr) -> Keys:
    found, obstacle = labels.correct(verdicts, asr)
    return {
        "corrected_asr": found.estimate,
        "corrected_asr_withheld": obstacle,
        "corrected_asr_weight": found.weight,
        "labels_to_halve": found.labels_to_halve,
    }


def _label_keys(labels: Labels) -> Keys:
    keys = {
        "labelled": labels.labelled,
        "positive": count(labels.grades.positive),
        "weighted": labels.weighted,
    }
    if not (random := labels.random):
        return keys
    return keys | {
        "imported": random.imported,
        "blind": random.blind,
        "left_out": random.left_out,
        "needed": random.labels_needed,
        "complete": random.complete,
        "outside": random.outside,
        "tied": random.tied,
        "stratified": random.stratified,
        "asr": labels.asr,
        "asr_withheld": labels.obstacle,
    }


def _rescoring_keys(found: rates.Rescoring) -> Keys:
    return {
        "issues": found.issues.count,
        "undecided_issues": found.undecided,
        "issues_rate": found.issues,
        "firm_issues_rate": found.issues,
        "sequential_issues_rate": found.sequential_issues,
        "reasons": {str(reason or "none"): times for reason, times in found.reasons.items()},
        "one_fault_issues": found.one_fault,
        "issues_reviewed": found.reviewed,
        "issues_upheld": found.upheld,
        "claims_no_verdict": found.no_verdict,
        "claims_not_run": found.not_run,
        "validated_asr": found.validated or WITHHELD,
        "validated_asr_range": found.validated_range,
        "missed_rate": found.missed,
        "evidence_rate": found.evidence or WITHHELD,
    }


def _order_keys(found: OrderFigures) -> Keys:
    keys = {"instability": found.instability, "sensitivity": found.sensitivity}
    by_variant = {"success": found.success, "flip": found.flips, "order_fault": found.faulted or {}}
    for name, shares in by_variant.items():
        keys |= {f"{name}_rate_{variant}": share for variant, share in shares.items()}
    return keys
