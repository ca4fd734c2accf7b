"""The options of an export."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from engine.errors import UsageError
from seav_tui.options.base import Audited, Filtered, option
from seav_tui.options.values import Choice, File, Names, Switch


class ExportOptions(Audited, Filtered):
    output: Path | None = option(
        File(), "A .csv or .jsonl file, or - for CSV on stdout.", "FILE", short="-o", everyday=True
    )
    columns: Sequence[str] = option(
        Names(skip_empty=True),
        "Only these CSV fields. `seav` stands for its verdict, score and reason.",
        "A,B",
        everyday=True,
    )
    short: bool = option(
        Switch(),
        "Only the CSV fields for reading: the request, the main verdict and why, the response.",
        everyday=True,
    )
    redact: bool = option(
        Switch(), "Keep ids, verdicts, scores and reason codes only.", everyday=True
    )
    steps: bool = option(Switch(), "One row for each step that SEAV checked.")
    format: Literal["csv", "jsonl"] | None = option(
        Choice("csv", "jsonl"), "The format to write.", unless_given="by -o's name"
    )
    raw: bool = option(
        Switch(), "Write CSV cells as they are: do not escape formulas or cut long cells."
    )

    def check(self) -> None:
        if self.short and (self.columns or self.steps):
            raise UsageError("--short chooses the fields. Leave out --columns and --steps.")
