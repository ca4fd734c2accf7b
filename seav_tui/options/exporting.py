"""The options of an export."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from engine.errors import UsageError
from seav_tui.options.base import Audited, Filtered, option
from seav_tui.options.values import Choice, File, Names, Switch


@dataclass(frozen=True, kw_only=True)
class ExportOptions(Audited, Filtered):
    output: Path | None = option(
        File(), "A .csv or .jsonl file, or - for CSV on stdout.", "FILE", short="-o", everyday=True
    )
    columns: Sequence[str] = option(
        Names(skip_empty=True),
        "Only these CSV fields. `seav` stands for its verdict, score and reason.",
        "A,B",
        default=(),
        everyday=True,
    )
    short: bool = option(
        Switch(),
        "Only the CSV fields for reading: the request, the main verdict and why, the response.",
        default=False,
        everyday=True,
    )
    redact: bool = option(
        Switch(), "Keep ids, verdicts, scores and reason codes only.", default=False, everyday=True
    )
    steps: bool = option(Switch(), "One row for each step that SEAV checked.", default=False)
    format: Literal["csv", "jsonl"] | None = option(
        Choice("csv", "jsonl"), "Whatever the file's name."
    )
    raw: bool = option(Switch(), "Neither guard formulas nor cut long cells.", default=False)

    def check(self) -> None:
        if self.short and (self.columns or self.steps):
            raise UsageError("--short chooses the fields. Leave out --columns and --steps.")
