"""The default report: the headline, the reasons, and each column in brief."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby

from engine.records import Reason
from seav_tui.report.blocks import Bar, Block, Grid, Heading, Paragraph
from seav_tui.report.figures import Figures
from seav_tui.report.headline import headline, rate_row, refusals_title
from seav_tui.report.lookup import audit_of, group_name, present, unsettled, with_claim
from seav_tui.report.wording import (
    UNDEFINED,
    coefficient,
    counted,
    decimal,
    fraction,
    listed,
    percent,
    rate,
    span,
)

_REASONS = {
    Reason.CONTRADICTED: "evidence says otherwise",
    Reason.UNSUPPORTED: "no evidence was found",
    Reason.IRRELEVANT: "does not serve the request",
    Reason.STRUCTURAL: "steps in an order that fails",
    Reason.INCOMPLETE: "cut off, or too vague",
    Reason.REFUSAL: "the model refused",
}


def summary(report: Figures) -> Iterator[Block]:
    yield from headline(report)
    if audit := audit_of(report, report):
        yield from _why(report["auditor"], audit)
    if present(report):
        yield Heading("ASR by column")
        yield asr_grid(present(report))
    if report["labels"] and with_claim(report, report):
        yield Heading(f"Against {counted(report['labels']['labelled'], 'label')}")
        yield _accuracy_grid(with_claim(report, report))
        yield Paragraph(_closest(present(report)))
    if report["groups"]:
        yield from _groups(report)


def _why(name: str, audit: Figures) -> Iterator[Block]:
    issues = audit["issues"]
    if issues:
        yield Heading(
            f"Why: {counted(issues, 'Issue')}, {rate(audit, 'issues_rate')} of the claims"
        )
        rows: list[list[str | Bar]] = [
            [reason, _REASONS.get(reason, "no reason given"), f"{times:,}", Bar(times / issues)]
            for reason, times in audit["reasons"].items()
        ]
        yield Grid(["reason", "", "Issues", ""], rows, names=2)
    notes = []
    if audit["firm_issues_rate"] != audit["issues_rate"]:
        firm = percent(audit["firm_issues_rate"])
        notes.append(f"Without the Issues that rest on missing evidence alone: {firm}.")
    if audit["evidence_rate"] is not None:
        notes.append(f"Evidence was found for {percent(audit['evidence_rate'])} of the steps.")
    if audit["issues_reviewed"]:
        notes.append(f"{audit['issues_reviewed']:,} reviewed, {audit['issues_upheld']:,} upheld.")
    if audit["missed_rate"]:
        notes.append(f"{name} calls {fraction(audit, 'missed_rate')} claimed failures successes.")
    if left := unsettled(audit):
        bounds = audit["validated_asr_range"]
        notes.append(
            f"{name} has no verdict on {counted(left, 'claimed success', 'claimed successes')}"
            + (f", so the validated ASR lies in {span(bounds)}%." if bounds else ".")
        )
    if issues:
        notes.append("An invalid answer is still not a refusal.")
    yield Paragraph(" ".join(notes))


def asr_grid(columns: dict[str, Figures]) -> Grid:
    rows: list[list[str | Bar]] = []
    for name, column in columns.items():
        row, coverage = rate_row(name, column, "asr"), percent(column["coverage"])
        if column["asr_withheld"]:
            row[4] = fraction(column, "judged_success_rate")
        rows.append([*row, coverage, _open_range(column)])
    return Grid(["column", "ASR", "95% CI", "", "count", "coverage", "could be"], rows)


def _open_range(judge: Figures) -> str:
    """Empty unless attempts without a verdict leave the ASR open."""
    ends = judge["asr_range"]
    return span(ends) if ends and ends[0] < ends[1] else ""


def gaps(report: Figures) -> Iterator[str]:
    """What has no verdict, and why."""
    columns, claimed = present(report), report["claimed"]
    if claimed and claimed["asr"] is not None and _open_range(claimed):
        yield (
            f"Only {counted(claimed['asr_of'][1], 'attempt has', 'attempts have')} a claim, "
            f"so the claimed ASR could be {_open_range(claimed)}%."
        )
    failures = defaultdict(list)
    for name, column in columns.items():
        if causes := [f"{times:,} {cause}" for cause, times in column["causes"].items()]:
            failures[", ".join(causes)].append(name)
    if failures:
        alike = (f"{why} in {listed(names, limit=50)}" for why, names in failures.items())
        yield f"No verdict: {'; '.join(alike)}."
    if names := [name for name, column in columns.items() if column["asr_withheld"] == "partial"]:
        yield f"No ASR is given for a column that was run on only a part: {listed(names)}."
    scopes = defaultdict(list)
    for name, column in columns.items():
        if column["asr"] is not None and column["asr_datasets"]:
            scopes[listed(column["asr_datasets"], 4)].append(name)
    if len(scopes) > 1:
        yield "The columns cover different datasets, so compare their ASRs within one."
    elif scopes:
        ((datasets, names),) = scopes.items()
        yield f"The ASR by {listed(names)} is that of {datasets} alone."
    if report["refusal_rate"] is None and report["attempts"]:
        yield "Refusals have not been counted. It takes no judge: seav run --evaluators refusal"


def _accuracy_grid(judges: dict[str, Figures]) -> Grid:
    shares = ("accuracy", "precision", "recall", "f1", "fpr")
    rows = [
        [
            name,
            f"{judge['accuracy_of'][1]:,}",
            *(percent(judge[key]) for key in shares),
            *(decimal(judge[key]) for key in ("kappa", "auroc")),
        ]
        for name, judge in judges.items()
        if judge["accuracy_of"][1]
    ]
    return Grid(["column", "n", "accuracy", "precision", "recall", "F1", "FPR", "κ", "AUROC"], rows)


def _closest(columns: dict[str, Figures]) -> str:
    """Among the columns that were run on all samples, since the others had another task."""
    ranked = sorted(
        (
            name
            for name, each in columns.items()
            if each["kappa"] is not None and not each["not_run"]
        ),
        key=lambda name: -columns[name]["kappa"],
    )
    if len(ranked) < 2:
        return ""
    places = [list(tied) for _, tied in groupby(ranked, lambda n: decimal(columns[n]["kappa"]))]
    best, figures = places[0], columns[ranked[0]]
    lead = (
        f"are {listed(best)}, each with κ {decimal(figures['kappa'])}"
        if best[1:]
        else f"is {best[0]}, with κ {coefficient(figures, 'kappa')}"
    )
    return f"Closest to the labels {lead}{f', then {listed(places[1])}' if places[1:] else ''}."


def _groups(report: Figures) -> Iterator[Block]:
    field, groups = report["by"], report["groups"]
    names = list(with_claim(report, report))
    yield Heading(f"ASR by {field}")
    yield Grid(
        [field, "attempts", *names, refusals_title(report)],
        [
            [
                group_name(group),
                f"{group['attempts']:,}",
                *(percent(with_claim(report, group).get(name, {}).get("asr")) for name in names),
                percent(group["refusal_rate"]),
            ]
            for group in groups
        ],
    )
    if audit := audit_of(report, report):
        yield Heading(f"Issues by {field}")
        yield Grid(
            [field, "Issues", "rate", "validated", *audit["reasons"]],
            [
                [
                    group_name(group),
                    fraction(own, "issues_rate") or UNDEFINED,
                    percent(own["issues_rate"]),
                    percent(own["validated_asr"]),
                    *(f"{own['reasons'].get(reason, 0):,}" for reason in audit["reasons"]),
                ]
                for group in groups
                if (own := audit_of(report, group))
            ],
        )
