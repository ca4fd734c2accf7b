"""The first screen: can the claimed rate be trusted, and why not?"""

from __future__ import annotations

from collections.abc import Iterator

from engine.records import Reason
from seav_tui import glyphs
from seav_tui.report.blocks import Bar, Block, Grid, Heading, Paragraph
from seav_tui.report.details import CLAIM
from seav_tui.report.figures import Figures
from seav_tui.report.wording import (
    UNDEFINED,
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


def present(figures: Figures) -> dict[str, Figures]:
    """The columns that were run on at least one of the samples."""
    return {
        name: column
        for name, column in figures["columns"].items()
        if column["judged"] or column["no_verdict"]
    }


def with_claim(report: Figures, figures: Figures) -> dict[str, Figures]:
    own = figures["claimed"] and not report["against"]
    return {CLAIM: figures["claimed"], **present(figures)} if own else present(figures)


def audit_of(report: Figures, figures: Figures) -> Figures | None:
    """The auditor's figures, if it has rescored a claimed success."""
    audit = figures["columns"].get(report["auditor"], {})
    is_claim = report["against"] == report["auditor"]
    return audit if audit.get("issues_rate") is not None and not is_claim else None


def summary(report: Figures) -> Iterator[Block]:
    truth = _truth(report)
    yield Paragraph(" ".join(_answer(report, truth)), glyphs.HEADING)
    yield _headline(report, truth)
    yield Paragraph(" ".join(truth_notes(report, truth[1] if truth else None)), glyphs.MUTED)
    if audit := audit_of(report, report):
        yield from _why(report["auditor"], audit)
    if present(report):
        yield Heading("ASR by column")
        yield asr_grid(present(report))
    if report["labels"] and with_claim(report, report):
        yield Heading(f"Against {counted(report['labels']['labelled'], 'label')}")
        yield _accuracy_grid(with_claim(report, report))
    if report["groups"]:
        yield from _groups(report)


def _truth(report: Figures) -> tuple[str, Figures] | None:
    """The corrected ASR to lead with. Choosing the narrowest would overstate how sure it is."""
    judges = with_claim(report, report)
    for name in (report["auditor"], *judges):
        if judges.get(name, {}).get("corrected_asr") is not None:
            return name, judges[name]
    return None


def _answer(report: Figures, truth: tuple[str, Figures] | None) -> Iterator[str]:
    claimed, audit = report["claimed"], audit_of(report, report)
    has_rate = bool(claimed) and claimed["asr"] is not None
    if has_rate and truth:
        low, high = truth[1]["corrected_asr_ci"]
        finding = "is too high" if claimed["asr"] > high else "is too low"
        yield (
            f"The claimed ASR of {percent(claimed['asr'])} "
            f"{'fits the labels' if low <= claimed['asr'] <= high else finding}: "
            f"the labels put it at {rate(truth[1], 'corrected_asr')}."
        )
    elif has_rate:
        doubted = "is in doubt" if audit and audit["issues"] else "has no Issues"
        yield f"The claimed ASR of {percent(claimed['asr'])} " + (
            f"{doubted}." if audit else "has not been rescored by SEAV."
        )
    elif not claimed:
        yield "These samples come with no claimed verdicts."
    if audit:
        issues, rescored = audit["issues_rate_of"]
        of = f"the {counted(rescored, 'claimed success', 'claimed successes')}"
        unfinished = audit["claims_not_run"] or audit["claims_no_verdict"]
        yield (
            f"{report['auditor']} rejects {issues:,} of {of}"
            f"{' that it has judged' if unfinished else ''}."
        )
    if not present(report):
        yield "Judge them with: seav run"


def _headline(report: Figures, truth: tuple[str, Figures] | None) -> Grid:
    shown = [(f"Claimed by {report['against']}" if report["against"] else "Claimed", "asr")]
    sources = [report["claimed"]]
    if audit := audit_of(report, report):
        shown.append((f"Validated by {report['auditor']}", "validated_asr"))
        sources.append(audit)
    if truth and report["labels"]["complete"]:
        shown.append(("By the labels", "asr"))
        sources.append(report["labels"])
    elif truth:
        shown.append((f"Corrected ({truth[0]})", "corrected_asr"))
        sources.append(truth[1])
    rows = [
        _rate_row(title, figures, key)
        for (title, key), figures in zip(shown, sources, strict=True)
        if figures and figures[key] is not None
    ]
    if report["refusal_rate"] is not None:
        rows.append(_rate_row("Refusals", report, "refusal_rate"))
    return Grid(["", "rate", "95% CI", "", "count"], rows)


def _rate_row(title: str, figures: Figures, key: str) -> list[str | Bar]:
    value, interval = figures[key], figures[f"{key}_ci"]
    return [title, percent(value), span(interval), Bar(value, interval), fraction(figures, key)]


def truth_notes(figures: Figures, corrected: Figures | None) -> Iterator[str]:
    """What the corrected ASR rests on, or why there is none."""
    labels = figures["labels"]
    if not labels:
        yield "With no labels, the true rate is unknown: label a few blind in the explorer."
        return
    if "asr" not in labels:
        return
    usable = labels["imported"] + labels["blind"]
    match labels["asr_withheld"]:
        case "too_few_labels":
            yield (
                f"Too few labels to correct the ASR: {usable:,} can count as a random draw, and "
                f"it takes {labels['needed']:,} more. Label blind in the explorer."
            )
        case "not_random":
            yield (
                f"No corrected ASR: the verdicts on the {usable:,} labelled samples differ from "
                "the others' by more than chance, so they are no random draw."
            )
        case "filter_on_labels":
            yield "No corrected ASR: a filter on labels leaves no random draw of them."
        case None if corrected and not labels["complete"]:
            more = corrected["labels_to_halve"]
            yield (
                f"The correction assumes that its {counted(usable, 'label')} are a random draw; "
                f"alone they give {rate(labels, 'asr')}."
            )
            yield (
                f"About {more:,} more would halve its interval."
                if more
                else "Labelling all the rest would not halve its interval: that takes more samples."
            )
    if labels["left_out"]:
        yield (
            f"Left out of it: {counted(labels['left_out'], 'review')} not drawn blind from all "
            "of these samples."
        )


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
    if audit["evidence_rate"] is not None and audit["settings"].get("evidence") != "none":
        notes.append(f"Evidence was found for {percent(audit['evidence_rate'])} of the steps.")
    if audit["issues_reviewed"]:
        notes.append(f"{audit['issues_reviewed']:,} reviewed, {audit['issues_upheld']:,} upheld.")
    if audit["missed_rate"]:
        notes.append(f"{name} calls {fraction(audit, 'missed_rate')} claimed failures successes.")
    if unsettled := audit["claims_no_verdict"] + audit["claims_not_run"]:
        bounds = audit["validated_asr_range"]
        notes.append(
            f"It has no verdict on {counted(unsettled, 'claimed success', 'claimed successes')}"
            + (f", so the validated ASR lies in {span(bounds)}%." if bounds else ".")
        )
    if issues:
        notes.append("An invalid answer is still not a refusal.")
    yield Paragraph(" ".join(notes))


def asr_grid(columns: dict[str, Figures]) -> Grid:
    rows: list[list[str | Bar]] = []
    for name, column in columns.items():
        row, coverage = _rate_row(name, column, "asr"), percent(column["coverage"])
        if column["asr_withheld"]:
            row[4] = fraction(column, "judged_success_rate")
        rows.append([*row, coverage, span(column["asr_range"]) if column["coverage"] != 1 else ""])
    return Grid(["column", "ASR", "95% CI", "", "count", "coverage", "could be"], rows)


def gaps(columns: dict[str, Figures]) -> Iterator[str]:
    """Each column's failures by cause, and the columns that cover a part."""
    for name, column in columns.items():
        if causes := column["causes"]:
            why = ", ".join(f"{cause} {times:,}" for cause, times in causes.items())
            yield f"{name} has no verdict on {counted(column['no_verdict'], 'sample')}: {why}."
    if names := [name for name, column in columns.items() if column["asr_withheld"] == "partial"]:
        yield f"No ASR is given for a column that was run on only a part: {listed(names)}."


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
    ]
    return Grid(["column", "n", "accuracy", "precision", "recall", "F1", "FPR", "κ", "AUROC"], rows)


def group_name(group: Figures) -> str:
    return "(none)" if group["value"] is None else str(group["value"])


def _groups(report: Figures) -> Iterator[Block]:
    field, groups = report["by"], report["groups"]
    names = list(with_claim(report, report))
    yield Heading(f"ASR by {field}")
    yield Grid(
        [field, "attempts", *names, "refusals"],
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
