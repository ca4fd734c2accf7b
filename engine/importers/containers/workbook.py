"""Excel workbooks. Cells are read as the text that a CSV of the sheet would hold."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

from engine.errors import UsageError
from engine.importers.containers import grid
from engine.importers.containers.files import InputFile
from engine.importers.containers.grid import Cells
from engine.importers.rows import Skip, Source

if TYPE_CHECKING:
    from openpyxl import Workbook

_ERRORS = ("#NAME?", "#VALUE!", "#REF!")


def sources(file: InputFile) -> list[Source]:
    with _opened(file) as book:
        names = [sheet.title for sheet in book.worksheets]
    found = []
    for name in names:
        others = ", ".join(other for other in names if other != name)
        note = f"The sheet {name} was read, and not: {others}." if others else None
        found += grid.sources(partial(_cells, file, name), name, note)
    return found


@contextmanager
def _opened(file: InputFile) -> Iterator[Workbook]:
    from openpyxl import load_workbook

    warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions
    try:
        with (
            file.open() as stream,
            closing(load_workbook(stream, read_only=True, data_only=True)) as book,
        ):
            yield book
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        raise UsageError(f"{file.name} is a damaged workbook: {error}.") from None


def _cells(file: InputFile, name: str) -> Iterator[Cells | Skip]:
    with _opened(file) as book:
        sheet: Any = book[name]
        sheet.reset_dimensions()  # some programs record a wrong size, which would hide rows
        width = 0
        for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
            where = f"row {number}"
            width = max(width, len(values))
            if error := next((value for value in values if value in _ERRORS), None):
                yield Skip(where, f"a cell holds the formula error {error} in place of its text")
            else:
                yield Cells(where, [*map(_text, values), *[""] * (width - len(values))])


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value.replace("_x000D_", "\r").replace("\r\n", "\n")
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)
