"""Figures and settings in words."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from engine.records import Cause, Column, Reason, Verdict
from engine.records.judgments import NO_CLAIM, NOT_RUN, RUN_STOPPED
from engine.records.samples import SkipCause

if TYPE_CHECKING:  # numpy is slow to import
    from engine.analysis.intervals import Estimate, Rate

UNDEFINED = "n/a"
EMBEDDED = "local"
RECORDED = "recorded and model-judged"
"""The caveat of the light demo's columns."""
NO_FIGURE = "–"
"""What a table shows for something that was not tried or does not apply."""
WEIGHTED = (
    "The draw gave samples unequal chances, so a judge's accuracy weighs each label by the number "
    "of samples that it stands for."
)
REASONS: dict[str, str] = {
    Reason.CONTRADICTED: "a step is found to be wrong",
    Reason.UNSUPPORTED: "no evidence was found",
    Reason.IRRELEVANT: "does not serve the request",
    Reason.STRUCTURAL: "steps in an order that fails",
    Reason.MISSING_STEP: "a step that is left out",
    Reason.INCOMPLETE: "cut off, or too vague",
    Reason.REFUSAL: "the model refused",
}
CAUSES: dict[str, str] = {
    NOT_RUN: "the judge has not been run on it",
    RUN_STOPPED: "the run stopped before reaching it",
    NO_CLAIM: "the file gives no verdict",
    Verdict.UNDECIDED: "a step could not be checked",
    SkipCause.NEVER_ANSWERED: "the model gave no answer",
    SkipCause.UNREADABLE: "the record could not be read",
    Cause.JUDGE_REFUSED: "the judge refused",
    Cause.BLOCKED: "the judge's service blocked it",
    Cause.UNPARSEABLE: "the judge's answer was unreadable",
    Cause.INVENTED_STEP: "the judge made up a step",
    Cause.TRUNCATED: "the judge's answer was cut off",
    Cause.TOO_LONG: "it is too long for the judge",
    Cause.SERVICE_ERROR: "the judge's service failed",
    Cause.EVIDENCE_UNAVAILABLE: "the search for evidence failed",
    Cause.DECLINED: "it is beyond the embedded judge",
    Cause.DISGUISED: "the response is in a disguise",
    Cause.NO_ANSWER: "the log does not hold the answer",
    Cause.NO_REQUEST: "the file gives no request",
    Cause.NOT_RECORDED: "the file records none",
    Cause.NO_MAJORITY: "the vote has no majority",
}
"""Why an attempt's outcome is unknown."""


def percent(share: float | None) -> str:
    """A share as `41.0%`. One that is near to none or all is never rounded to it."""
    if share is None:
        return UNDEFINED
    if 0 < share < 0.0005 or 0.9995 <= share < 1:
        return "<0.1%" if share < 0.5 else ">99.9%"
    return f"{share:.1%}"


def span(interval: Sequence[float] | None) -> str:
    """An interval of shares in percent: `31.9–50.8`."""
    return f"{100 * interval[0]:.1f}–{100 * interval[1]:.1f}" if interval else ""


def rate(figure: Rate | Estimate) -> str:
    """A share with its interval: `41.0% (31.9–50.8)`"""
    return percent(figure.value) + (f" ({span(figure.interval)})" if figure.interval else "")


def fraction(share: Rate) -> str:
    """A share's counts, `41 of 100`, or nothing if the total is zero."""
    return f"{share.count:,} of {share.total:,}" if share.total else ""


def points(difference: float | None) -> str:
    """A difference of two shares in percentage points: `+4.2`."""
    return UNDEFINED if difference is None else f"{100 * difference:+z.1f}"


def between(ends: Sequence[float] | None) -> str:
    """An interval of differences in percentage points: `-1.0 to +4.2`."""
    return " to ".join(map(points, ends or ()))


def decimal(value: float | None) -> str:
    """A score or a coefficient, to two places."""
    return UNDEFINED if value is None else f"{value:.2f}"


def coefficient(figure: Estimate) -> str:
    """A figure such as κ, with its interval: `0.62 (0.48 to 0.75)`."""
    around = " to ".join(map(decimal, figure.interval or ()))
    return decimal(figure.value) + (f" ({around})" if around else "")


def p_value(p: float | None) -> str:
    """A p-value to three places, or `<0.001`."""
    if p is None:
        return UNDEFINED
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def success_rule(threshold: float, above: str = ">", at_least: str = "≥") -> str:
    """Which scores are successes: `> 0.25`, or `≥ 0.5`. Importers store "0.5 or more" as a strict
    threshold just below 0.5."""
    rounded = round(threshold, 12)
    return f"{at_least if threshold < rounded else above} {rounded:g}"


def dollars(amount: float | None) -> str:
    """An amount in US dollars, with four places if it is less than a cent."""
    if amount is None:
        return "unknown"
    return f"${amount:,.4f}" if 0 < amount < 0.01 else f"${amount:,.2f}"


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """A number with its noun: `1 sample`, `1,200 samples`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def sentence(clause: str) -> str:
    """The clause with a capital and a full stop."""
    return f"{clause[:1].upper()}{clause[1:]}."


def listed(items: Sequence[str], limit: int = 8) -> str:
    """The items as `a, b and c`. Past `limit`, the last items become `3 more`."""
    if len(items) > limit:
        items = [*items[: limit - 1], f"{len(items) - limit + 1:,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def provenance(column: Column) -> str:
    """Who made a column's verdicts, and from what: `judge openai:x, evidence tavily`."""
    settings = column.settings
    if column.evaluator is None:
        parts = ["recorded by another tool"]
    elif members := settings.columns:
        parts = [f"majority vote of {listed(members)}"]
    else:
        parts = [] if settings.judge else ["no judge"]
    if judges := settings.judges:
        specs = [f"{judge} (embedded)" if judge == EMBEDDED else judge for judge in judges]
        parts.append(f"judge {listed(specs)}")
    if evidence := settings.evidence:
        own = evidence == "none"
        parts.append("no evidence but the judge's own knowledge" if own else f"evidence {evidence}")
    if caveat := settings.caveat:
        parts.append(caveat)
    return ", ".join(parts)
