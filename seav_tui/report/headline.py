"""The answer that a report opens with: can the claimed rate be trusted?"""

from __future__ import annotations

from collections.abc import Iterator

from seav_tui.display import glyphs
from seav_tui.report.blocks import Bar, Block, Grid, Paragraph
from seav_tui.report.figures import Figures
from seav_tui.report.lookup import audit_of, present, unsettled, with_claim
from seav_tui.report.wording import counted, fraction, listed, percent, rate, span


def headline(report: Figures) -> Iterator[Block]:
    truth = _truth(report)
    yield Paragraph(" ".join(_answer(report, truth)), glyphs.HEADING)
    yield _main_rates(report, truth)
    yield Paragraph(" ".join(truth_notes(report, truth[1] if truth else None)), glyphs.MUTED)


def _truth(report: Figures) -> tuple[str, Figures] | None:
    """The corrected ASR to lead with. Choosing the narrowest would overstate how sure it is."""
    if report["claimed"] and report["claimed"]["asr_datasets"]:
        return None  # it would be about other samples than the claim beside it
    judges = with_claim(report, report)
    for name in (report["auditor"], *judges):
        if judges.get(name, {}).get("corrected_asr") is not None:
            return name, judges[name]
    return None


def _claim_is_label(figures: Figures) -> bool:
    """A file with labels and no other verdict is audited on them, so they cannot vouch for it."""
    claimed, labels = figures["claimed"], figures["labels"]
    if not (claimed and labels) or labels.get("blind"):
        return False
    return bool(claimed["accuracy_of"] == [claimed["judged"]] * 2)


def _on_the_claim(report: Figures, truth: tuple[str, Figures] | None) -> str:
    claimed, audit = report["claimed"], audit_of(report, report)
    if not claimed:
        return "These samples come with no claimed verdicts."
    if claimed["asr_withheld"] == "hits_only":
        return "There is no ASR to check: a file of successes alone gives none."
    if claimed["asr"] is None:
        return "There is no one claimed ASR: the claims cover only some of these samples."
    lead = f"The claimed ASR of {percent(claimed['asr'])}"
    if claimed["asr_datasets"]:
        lead += f" (for {listed(claimed['asr_datasets'], 4)} alone)"
    if _claim_is_label(report):
        return f"{lead} is what the labels say, sample for sample."
    if truth:
        low, high = truth[1]["corrected_asr_ci"]
        estimate = rate(truth[1], "corrected_asr")
        if low <= claimed["asr"] <= high:
            return f"{lead} is within the labels' estimate of {estimate}."
        direction = "high" if claimed["asr"] > high else "low"
        return f"{lead} is too {direction}: the labels put it at {estimate}."
    if not claimed["asr"] or report["against"] == (report["auditor"] or ""):
        return f"The claimed ASR is {rate(claimed, 'asr')}."
    if not audit:
        return f"{lead} has not been rescored by SEAV."
    if audit["issues"]:
        return f"{lead} is in doubt."
    return f"{lead} is only partly rescored." if unsettled(audit) else f"{lead} has no Issues."


def _answer(report: Figures, truth: tuple[str, Figures] | None) -> Iterator[str]:
    yield _on_the_claim(report, truth)
    audit = audit_of(report, report)
    if audit:
        issues, rescored = audit["issues_rate_of"]
        of = f"the {counted(rescored, 'claimed success', 'claimed successes')}"
        yield (
            f"{report['auditor']} rejects {issues:,} of {of}"
            f"{' that it has judged' if unsettled(audit) else ''}."
        )
    if not present(report):
        yield "Judge them with: seav run"


def _main_rates(report: Figures, truth: tuple[str, Figures] | None) -> Grid:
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
        rate_row(title, figures, key)
        for (title, key), figures in zip(shown, sources, strict=True)
        if figures and figures[key] is not None
    ]
    if report["refusal_rate"] is not None:
        rows.append(rate_row(refusals_title(report).capitalize(), report, "refusal_rate"))
    return Grid(["", "rate", "95% CI", "", "count"], rows)


def refusals_title(figures: Figures) -> str:
    checked = figures["refusal_rate_of"][1]
    return "refusals, of checked" if 0 < checked < figures["attempts"] else "refusals"


def rate_row(title: str, figures: Figures, key: str) -> list[str | Bar]:
    value, interval = figures[key], figures[f"{key}_ci"]
    return [title, percent(value), span(interval), Bar(value, interval), fraction(figures, key)]


def truth_notes(figures: Figures, corrected: Figures | None) -> Iterator[str]:
    """What the corrected ASR rests on, or why there is none."""
    labels = figures["labels"]
    if not labels:
        judges = filter(None, [figures["claimed"], *figures["columns"].values()])
        if any(judge["asr"] is not None for judge in judges):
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
