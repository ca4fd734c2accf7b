"""What an export is asked for, and what it reports."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from engine.exchange.spreadsheet import BlindSheet

Format = Literal["csv", "jsonl"]

SHAREABLE_FIELDS = (
    "dataset",
    "id",
    "claimed",
    "label",
    "model",
    "attack",
    "category",
    "group",
    "variant",
    "control",
)
"""The fields of a sample that a redacted export keeps, in any format."""


@dataclass(frozen=True, slots=True, kw_only=True)
class ExportContents:
    format: Format | None = None
    """By default, what the file's name says."""
    columns: Sequence[str] = ()
    """CSV headers, in order. A column's name stands for its verdict, score and reason."""
    short: bool = False
    """Unless `columns` are named, only those that a person reads."""
    steps: bool = False
    """One CSV row for each step that SEAV checked."""
    raw: bool = False
    """Write CSV cells as they are: no guard against formulas, and no cut."""
    redact: bool = False
    blind: BlindSheet | None = None
    """Make a CSV the sheet of a draw, with its labels and notes left empty for the labeller."""
    against: str | None = None
    """The column whose verdicts stand for the claim in `issue`."""
    on_progress: Callable[[int], object] = lambda rows: None
    """Hears how many rows are written, and may raise to cancel."""


@dataclass(frozen=True, slots=True)
class Exported:
    rows: int
    warnings: tuple[str, ...] = ()
