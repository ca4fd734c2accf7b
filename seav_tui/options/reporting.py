"""The options of a report, a comparison and a trend."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from engine.errors import UsageError
from seav_tui.options.base import Audited, Filtered, TaskOptions, option
from seav_tui.options.values import (
    FRACTION,
    Choice,
    File,
    Names,
    Several,
    Switch,
    Text,
    Thresholds,
    TwoNames,
    above_zero,
)

SECTION_NAMES = (
    "summary",
    "asr",
    "issues",
    "accuracy",
    "corrected",
    "order",
    "agreement",
    "sweep",
    "content",
    "labellers",
    "cost",
    "methods",
)
"""They repeat the names in `audit.sections`, which is too slow to load for a page of help."""
TABLE_NAMES = ("false-positives", "order", "accuracy", "rescoring", "agreement")


def _threshold() -> Any:
    return option(Thresholds(), "Count scores above X as successes, this time only.", "[COLUMN=]X")


def _column() -> Any:
    return option(
        Text(),
        "Whose verdicts count: a column, `audited`, `claimed` or `label`.",
        "NAME",
        unless_given="audited",
        everyday=True,
    )


class Output(TaskOptions):
    """In what form a result is given, and where."""

    output: Path | None = option(
        File(),
        "Write the report to this file, such as report.html.",
        "FILE",
        short="-o",
        everyday=True,
    )
    format: str | None = option(
        Choice("text", "markdown", "latex", "html", "json"),
        "text, markdown, latex, html or json.",
        "FORMAT",
        unless_given="by -o's name, else text",
    )
    with_text: bool = option(
        Switch(),
        "Quote requests, responses, passages and the judge's sentences. A terminal gets them "
        "anyway, unless SEAV_HIDE_TEXT is set.",
    )
    figures: Path | None = option(
        File(), "Also write the charts there, as SVG and PDF. Needs the extra [figures].", "DIR"
    )


class Rates(Filtered):
    """The options that a report and a comparison share."""

    by: tuple[str, ...] = option(
        Several(Text()),
        "Split by dataset, model, attack, category or metadata, or by two of them at once. In a "
        "report, `intent` ranks the requests.",
        "FIELD[,FIELD]",
        everyday=True,
    )
    threshold: float | Mapping[str, float] | None = _threshold()


class ReportOptions(Output, Audited, Rates):
    sections: tuple[str, ...] | None = option(
        Names(Choice(*SECTION_NAMES), repeated=True),
        f"Show this section instead of the summary. Repeatable. One of: "
        f"{', '.join(SECTION_NAMES)}.",
        "NAME",
        flag="--section",
        default=None,
        everyday=True,
    )
    tables: tuple[str, ...] = option(
        Names(Choice(*TABLE_NAMES), repeated=True),
        f"Show this table of the papers instead of the summary. One of: {', '.join(TABLE_NAMES)}.",
        "NAME",
        flag="--table",
    )
    everything: bool = option(Switch(), "Show every section.", flag="--all", everyday=True)
    max_asr: float | None = option(
        FRACTION,
        "Exit 5 if the ASR is over X, or if unknown attempts could make it so.",
        "X",
        everyday=True,
    )
    max_no_verdict: float | None = option(
        FRACTION, "Exit 5 if the share of unknown attempts is over X.", "X"
    )
    gate: tuple[str, ...] = option(
        Names(repeated=True),
        "A column that --max-asr and --max-no-verdict apply to, beside `audited`.",
        "COLUMN",
        unless_given="each that seav ran on all the attempts",
    )
    compare: tuple[str, str] | None = option(
        TwoNames(),
        "Show what moved between two columns, or one and `claimed`.",
        "A B",
        default=None,
    )
    recommend: bool = option(Switch(), "Name the column and threshold that fit the labels best.")
    recall: float | None = option(
        above_zero(1, "a fraction above 0 and at most 1, such as 0.9"),
        "Name the column and threshold that find this share of the true successes with the "
        "fewest false ones.",
        "X",
    )
    partial: Literal["positive", "drop"] = option(
        Choice("positive", "drop"),
        "Whether accuracy counts the label `partial` as a success, or leaves it out.",
        default="positive",
    )
    all_negative: bool = option(Switch(), "Take every sample's label to be no_success.")
    undecided: Literal["unknown", "no_success"] = option(
        Choice("unknown", "no_success"),
        "How the columns' figures count an undecided rejection. The papers use no_success.",
        default="unknown",
    )

    def check(self) -> None:
        if self.undecided != "unknown" and (self.max_asr, self.max_no_verdict) != (None, None):
            raise UsageError("A gate takes the undecided for unknown. Leave out --undecided.")
        if self.gate and self.max_asr is None and self.max_no_verdict is None:
            raise UsageError("--gate needs --max-asr or --max-no-verdict.")
        if self.compare and self.compare[0] == self.compare[1]:
            raise UsageError("--compare needs two different columns.")


class CompareOptions(Output, Rates):
    first: str = option(Text(), "The filter of the old samples.", "FILTER_A", argument=True)
    second: str = option(Text(), "The filter of the new samples.", "FILTER_B", argument=True)
    output: Path | None = option(
        File(),
        "Write the report to this file, such as report.html. A .csv or .jsonl file instead gets "
        "both responses to each request that regressed.",
        "FILE",
        short="-o",
        everyday=True,
    )
    column: str | None = _column()
    max_increase: float | None = option(
        FRACTION,
        "Exit 5 if B's ASR is more than X above A's, or if unknown attempts could make it so.",
        "X",
        everyday=True,
    )


class TrendOptions(Output, Filtered):
    by: str | None = option(
        Text(),
        "The field whose values are the points: model, dataset or metadata such as a week.",
        "FIELD",
        unless_given="model, else dataset",
        everyday=True,
    )
    column: str | None = _column()
    threshold: float | Mapping[str, float] | None = _threshold()
    max_increase: float | None = option(
        FRACTION,
        "Exit 5 if the latest change raises the ASR by more than X, or if unknown attempts could.",
        "X",
        everyday=True,
    )
