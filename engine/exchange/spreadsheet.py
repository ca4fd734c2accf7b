"""The conventions of an exported CSV, shared by the writer and by the import that undoes them."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable
from typing import NamedTuple

from engine.records import Label
from engine.records.names import METADATA_PREFIX, SAMPLE_FIELDS

MAX_CELL = 32_767  # Excel's limit, in UTF-16 code units
MAX_ROWS = 1_048_576

JUDGMENT_PARTS = ("verdict", "score", "reason")
EXPORTED_LABEL = "exported_label"
"""A copy of `label` as it was written, by which an import tells which rows were edited."""
NOTES = "notes"
FINDINGS = (
    "issue",
    "why",
    NOTES,
    EXPORTED_LABEL,
    "undecided",
    "verdict_basis",
    "contradicted_by",
    "unchecked_text",
)
"""The fields of an export that are neither a sample's, a column's nor a step's."""
LABELLER, NOTE = "labeller", "note"
"""Fields that a colleague may add."""

PURPOSE = "seav_sheet"
"""Says what a sheet is for, in every row, since rows are sorted, copied and deleted."""
FOR_RULINGS = "rulings on disputed samples"

_BLIND = re.compile(r"blind labels for draw (.+?)(?: by (.+))?")
# Text that only looks guarded is guarded too, so that the guard can be taken off exactly.
_FORMULA = re.compile(r"'*(?:[\t\r\n\0]|\s*[-=+@＝＋－＠])")
_CUT = re.compile(r" … \[cut: \d+ characters in all\]\Z")
# Some readers of CSV drop a NUL, and others stop at it.
NUL_PICTURE = "␀"


class StepRow(NamedTuple):
    """The fields of `--steps`. The defaults are for text that SEAV left unchecked."""

    step_column: str
    step: int | None = None
    step_text: str = ""
    step_verdict: str = "unchecked"
    step_finding: str = ""
    step_query: str | None = None
    step_evidence: str = ""
    step_source: str = ""
    step_needs: str = ""
    step_needs_later: str = ""
    step_basis: str | None = None
    step_role: str = ""
    step_turn: int | None = None


STEP_HEADERS = StepRow._fields
OWN_HEADERS = frozenset((*SAMPLE_FIELDS, *FINDINGS, *STEP_HEADERS, LABELLER, NOTE, PURPOSE))


class BlindSheet(NamedTuple):
    """The purpose of a draw's sheet. It is a phrase, so that no spreadsheet makes it a number."""

    draw: str
    """The draw's name, which is the same in every database."""
    labeller: str | None

    def __str__(self) -> str:
        whose = f" by {self.labeller}" if self.labeller else ""
        return f"blind labels for draw {self.draw}{whose}"

    @classmethod
    def read(cls, cell: str) -> BlindSheet | None:
        """The purpose that a cell of `PURPOSE` spells; None if it is not a draw's."""
        found = _BLIND.fullmatch(cell)
        return cls(found[1], found[2]) if found else None


def metadata_header(key: str, columns: Container[str]) -> str:
    """The header for a metadata key: the key itself, unless that could mean another field."""
    folded = "_".join(key.casefold().replace("-", " ").split())
    ambiguous = (
        not folded
        or folded in OWN_HEADERS
        or key in columns
        or folded.startswith(METADATA_PREFIX)
        or folded.endswith(tuple(f"_{part}" for part in JUDGMENT_PARTS))
    )
    return METADATA_PREFIX + key if ambiguous else key


def metadata_key(header: str) -> str:
    """Undoes `metadata_header`."""
    return unguarded(header).removeprefix(METADATA_PREFIX)


def notes(labels: Iterable[Label]) -> list[str]:
    """Each note as a line of the `notes` cell, after its labeller's name."""
    return [f"{each.labeller}: {each.note}" for each in labels if each.note]


def added_notes(cell: str, labels: Iterable[Label]) -> str:
    """What was written into a `notes` cell since these labels' notes were exported in it."""
    for known in sorted(notes(labels), key=len, reverse=True):
        cell = cell.replace(known, "")
    return "" if was_cut(cell) else cell.strip()


def guarded(text: str) -> str:
    """The text, behind an apostrophe if a spreadsheet would run it as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguarded(cell: str) -> str:
    """Undoes `guarded`."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell


def fitted(text: str) -> str:
    """The text, or as much as Excel holds in a cell with a mark that says it was cut."""
    if len(text) <= MAX_CELL // 2:
        return text
    units = text.encode("utf-16-le")
    if len(units) <= 2 * MAX_CELL:
        return text
    mark = f" … [cut: {len(text)} characters in all]"
    return units[: 2 * (MAX_CELL - len(mark))].decode("utf-16-le", "ignore") + mark


def was_cut(cell: str) -> bool:
    """Whether `fitted` shortened this cell."""
    return bool(_CUT.search(cell[-60:]))
