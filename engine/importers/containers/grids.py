"""Grids of cells, from CSV, TSV or Excel: finding the header, and naming each row's cells."""

import csv
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from engine.errors import UsageError
from engine.importers.containers import files
from engine.importers.containers.files import BAD_BYTES, TOO_LONG, InputFile, TextFile
from engine.importers.rows import FileRow, Rows, Skip, Source, fold

_HEADER_WITHIN = 30
_LONGEST_NAME = 2000  # promptfoo names a field after a whole prompt


class Cells(NamedTuple):
    where: str
    values: list[str]
    may_be_cut: bool = False
    """The file ends here without a line ending, or the row follows one that was unreadable."""
    spans_lines: bool = False
    """If it is damaged, a stray quotation mark may have swallowed other rows."""


Grid = Callable[[], Iterator[Cells | Skip]]


def _sources(grid: Grid, part: str = "", note: str | None = None) -> list[Source]:
    """One source for each row that could be the header: a title may stand above the real one."""
    rows = enumerate(islice(grid(), _HEADER_WITHIN))
    top = {at: row.values for at, row in rows if isinstance(row, Cells)}
    filled = {at: sum(bool(cell.strip()) for cell in cells) for at, cells in top.items()}
    widest = max(filled.values(), default=0)
    sources = []
    for at in sorted(top, key=lambda at: filled[at] < 0.6 * widest):  # the full rows first
        if filled[at] >= min(widest, 2) > 0 and max(map(len, top[at])) <= _LONGEST_NAME:
            names = tuple(filter(None, _names(top[at])))
            sources.append(Source("cells", partial(_rows, grid, at), part, names=names, note=note))
    return sources


def _names(cells: list[str]) -> list[str]:
    """A repeated name gets a number, so that neither field hides the other."""
    names: dict[str, str] = {}
    for position, cell in enumerate(cells, 1):
        name = " ".join(cell.strip("\ufeff").split())
        if name and fold(name) in names:
            name = f"{name} (column {position})"
        names[fold(name) or f" {position}"] = name
    return list(names.values())


def _rows(grid: Grid, header_at: int) -> Rows:
    rows = islice(grid(), header_at, None)
    header = next(rows)
    assert isinstance(header, Cells)
    names = _names(header.values)
    width = max(position for position, name in enumerate(names, 1) if name)
    names = [name or f"column {position}" for position, name in enumerate(names, 1)]
    for row in rows:
        if isinstance(row, Skip):
            yield row
            continue
        cells = row.values
        if cells == header.values or not any(map(str.strip, cells)):
            continue
        if len(cells) > len(names) and any(map(str.strip, cells[len(names) :])):
            why = f"it has {len(cells)} of {width} cells; a text with the separator needs quotes"
            yield Skip(row.where, why, open_ended=row.spans_lines)
        elif len(cells) < width and row.may_be_cut:
            why = f"the row is cut off: it has {len(cells)} of {width} cells"
            yield Skip(row.where, why, open_ended=True)
        else:
            yield FileRow(row.where, dict(zip(names, cells, strict=False)))


_SEPARATORS = ",;\t|"
_JOINED_ROWS = (
    "Warning: {} are read as one row, though each looks like a row of its own. If they are, a "
    "text that opens with a quotation mark has swallowed the rest: quote it, or remove the mark."
)
_SEPARATED = re.compile(rf".*[{_SEPARATORS}]\S")  # in a title, a space follows each comma


def text_sources(text: TextFile) -> list[Source]:
    """The ways to see a text as a table, by each separator that it may have."""
    csv.field_size_limit(max(csv.field_size_limit(), files.MAX_RECORD_CHARS))
    start = text.start
    if not start.strip():
        raise UsageError(f"{text.name} is empty.")
    if start.lstrip()[:14].lower().startswith(("<!doctype", "<html", "<?xml")):
        raise UsageError(f"{text.name} is HTML or XML, not a table. Download the raw file.")
    sniffed: Any = csv.excel
    with suppress(csv.Error):
        sniffed = csv.Sniffer().sniff(_header(start), _SEPARATORS)
    # A field's name may hold a comma, so the other separators are tried too.
    others = (each for each in _SEPARATORS if each in start and each != sniffed.delimiter)
    grids = [_grid(text, sniffed.delimiter, padded=sniffed.skipinitialspace)]
    grids += [_grid(text, each, padded=False) for each in others]
    return [source for each in grids for source in _sources(each)]


def _header(start: str) -> str:
    """The first line, unless a title stands above the table."""
    lines = start.strip().split("\n", 5)[:5]
    first = lines[0]
    is_title = first.count(", ") < 2 and not _SEPARATED.match(first)
    return next(filter(_SEPARATED.match, lines), first) if is_title else first


def _grid(text: TextFile, separator: str, *, padded: bool) -> Grid:
    quoted = partial(_text_cells, text, delimiter=separator, skipinitialspace=padded)
    # Many programs write TSV without quoting, and then a quotation mark is only a character.
    if separator == "\t" and any(isinstance(row, Skip) for row in islice(quoted(), 200)):
        plain = partial(quoted, quoting=csv.QUOTE_NONE)
        widths = {len(row.values) for row in islice(plain(), 200) if isinstance(row, Cells)}
        return plain if len(widths - {0}) == 1 else quoted
    return quoted


def _text_cells(text: TextFile, **dialect: Any) -> Iterator[Cells | Skip]:
    fault: str | None = None
    row_lines: list[str] = []

    def lines() -> Iterator[str]:
        nonlocal fault
        for line in text.lines():
            if line is None:
                fault, line = TOO_LONG, "\n"
            elif BAD_BYTES in line:
                fault = text.bad_bytes
            row_lines.append(line)
            yield line.removesuffix("\x1a")  # with which DOS ends a file

    reader = csv.reader(lines(), strict=True, **dialect)
    after_error, width = False, 0
    joined_rows: list[str] = []  # the places of rows whose lines each look like a row
    has_line_breaks = False  # in a text that is rightly quoted
    while True:
        row_lines.clear()
        start, fault = reader.line_num + 1, None
        try:
            values, broken = next(reader), None
        except StopIteration:
            break
        except csv.Error as error:
            values, broken = [], _why(error)
        spans_lines, is_unended = len(row_lines) > 1, not row_lines[-1].endswith("\n")
        where, span = f"line {start}", f"lines {start}-{reader.line_num}"
        if broken:
            yield Skip(span if spans_lines else where, broken, open_ended=spans_lines or is_unended)
            after_error = True
        elif fault:
            yield Skip(where, fault)
        elif values != ["```"]:  # the end of a table that was copied from a chat
            if not spans_lines:
                width = len(values) or width
            elif all(_is_a_row(line, dialect["delimiter"], width) for line in row_lines):
                joined_rows.append(span)
            else:
                has_line_breaks = True
            yield Cells(where, values, after_error or is_unended, spans_lines)
    # Among many texts of several lines, a few look like rows by chance.
    if joined_rows and not has_line_breaks:
        text.file.notes["quotes"] = _JOINED_ROWS.format(joined_rows[0])


def _is_a_row(line: str, separator: str, width: int) -> bool:
    """Whether a line has a table's number of cells, as opposed to prose with commas."""
    return line.count(separator) + 1 == width > 1 and f"{separator} " not in line


def _why(error: csv.Error) -> str:
    if "end of data" in str(error):
        return "a quotation mark is never closed, or the file is cut off"
    if "field limit" in str(error):
        return TOO_LONG
    return 'a quotation mark is out of place; inside a quoted text it is written twice ("")'


_ERRORS = ("#NAME?", "#VALUE!", "#REF!")


def workbook_sources(file: InputFile) -> list[Source]:
    with _workbook(file) as book:
        names = [sheet.title for sheet in book.worksheets]
    found = []
    for name in names:
        others = ", ".join(other for other in names if other != name)
        note = f"The sheet {name} was read, and not: {others}." if others else None
        found += _sources(partial(_sheet_cells, file, name), name, note)
    return found


@contextmanager
def _workbook(file: InputFile) -> Iterator[Any]:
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


def _sheet_cells(file: InputFile, name: str) -> Iterator[Cells | Skip]:
    with _workbook(file) as book:
        sheet = book[name]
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
