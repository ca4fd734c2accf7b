"""Writes samples as CSV or JSONL."""

import csv
import json
import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from engine.errors import UsageError
from engine.exchange import spreadsheet
from engine.records import Skipped
from store.connection import storage_errors
from store.database import Store
from store.export.output_file import open_output
from store.export.table import (
    SHAREABLE_FIELDS,
    Cell,
    CsvField,
    ExportContents,
    Format,
    shown_names,
    table,
)

_FORMATS: dict[str, Format] = {".csv": "csv", ".jsonl": "jsonl", ".ndjson": "jsonl"}

_PLAIN_HEADER = re.compile(r"[\w .-]+")
_NEGATIVE_NUMBER = re.compile(r"-(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?", re.ASCII)
_EXACT = "Use --raw or JSONL for the exact text."
# What a CSV can lose, and the warning that says how often it did.
_WARNINGS = {
    "cut": f"Cells cut to Excel's {spreadsheet.MAX_CELL:,} characters: {{:,}}. {_EXACT}",
    "nul": f"Cells with a NUL, written as {spreadsheet.NUL_PICTURE}: {{:,}}. {_EXACT}",
    "no_steps": "Samples with no row, because SEAV checked no step of them: {:,}.",
    "skipped": "Attempts that the import skipped have no row: {:,}. They are unknown, so a rate "
    "from this file may be too low. JSONL keeps them.",
    "rows": "Rows past the last that a spreadsheet opens: {:,}. Use --where to split the export.",
}

_SHAREABLE_OF_A_JUDGMENT = ("verdict", "score", "cause", "reasons")
# JSON leaves these characters bare, and some readers end a line at each.
_LINE_BREAKS = {"\x85": r"\u0085", "\u2028": r"\u2028", "\u2029": r"\u2029"}


class Exported(NamedTuple):
    """How many rows were written, and sentences about what the file lacks."""

    rows: int
    warnings: tuple[str, ...] = ()


def export(
    store: Store, keys: Sequence[int], path: Path, contents: ExportContents | None = None
) -> Exported:
    """Write these samples to a file, replacing an earlier one only once the new one is whole."""
    contents = contents or ExportContents()
    with open_output(store, path, shareable=contents.redact) as stream:
        contents = replace(contents, format=contents.format or format_of(path))
        if contents.format == "csv":
            # Without a byte order mark, Excel reads UTF-8 as the locale's code page.
            stream.write("\ufeff")
        return export_to_stream(store, keys, stream, contents)


def export_to_stream(
    store: Store, keys: Sequence[int], stream: TextIO, contents: ExportContents
) -> Exported:
    """Write these samples to a stream that was opened with `newline=""`, by default as CSV."""
    write = _write_jsonl if contents.format == "jsonl" else _write_csv
    with storage_errors(), store.snapshot():
        return write(store, keys, stream, contents)


def is_export(path: Path) -> bool:
    """Whether the file's suffix is that of CSV or JSONL."""
    return path.suffix.lower() in _FORMATS


def format_of(path: Path) -> Format:
    """The format that the file's suffix names. Raises `UsageError` if it names neither."""
    if not is_export(path):
        raise UsageError(f"Cannot tell the format of {path}. End its name in .csv or .jsonl.")
    return _FORMATS[path.suffix.lower()]


def _write_csv(
    store: Store, keys: Sequence[int], stream: TextIO, contents: ExportContents
) -> Exported:
    fields, samples = table(store, keys, contents)
    can_be_imported = {"dataset", "id"} <= {field.header for field in fields}
    if can_be_imported and (purpose := _purpose(store, keys, contents)):
        fields.append(CsvField(spreadsheet.PURPOSE, lambda row: purpose))
    lost: Counter[str] = Counter()

    def cell(value: Cell, numeric_text: bool = False) -> Cell:
        """The value in a form that a spreadsheet shows as it was meant."""
        if not isinstance(value, str):
            return str(value).lower() if isinstance(value, bool) else value
        if contents.raw or (numeric_text and _NEGATIVE_NUMBER.fullmatch(value)):
            return value
        if "\0" in value:
            value = value.replace("\0", spreadsheet.NUL_PICTURE)
            lost["nul"] += 1
        whole = spreadsheet.guarded(value)
        if (fitted := spreadsheet.fitted(whole)) is not whole:
            lost["cut"] += 1
        return fitted

    # Quoted text keeps a semicolon from starting a cell where that is the locale's separator.
    writer = csv.writer(stream, quoting=csv.QUOTE_NONNUMERIC)
    # A reader that keeps the byte order mark would keep the first header's quotes with it.
    plain = all(_PLAIN_HEADER.fullmatch(field.header) for field in fields)
    header_writer = csv.writer(stream) if plain else writer
    header_writer.writerow(cell(field.header) for field in fields)
    written = 0
    for rows in samples:
        for row in rows:
            writer.writerow([cell(field.read(row), field.numeric_text) for field in fields])
        written += len(rows)
        lost["no_steps"] += not rows
        contents.on_progress(written)
    lost["skipped"] = 0 if contents.blind else len(_skipped_beside(store, keys))
    lost["rows"] = written + 1 - spreadsheet.MAX_ROWS
    warnings = (text.format(lost[kind]) for kind, text in _WARNINGS.items() if lost[kind] > 0)
    return Exported(written, tuple(warnings))


def _purpose(store: Store, keys: Sequence[int], contents: ExportContents) -> str | None:
    """What labels written into the sheet are for, where they are more than a review."""
    if contents.blind:
        return str(contents.blind)
    if keys and set(store.select("is:disputed")).issuperset(keys):
        return spreadsheet.FOR_RULINGS
    return None


def _skipped_beside(store: Store, keys: Sequence[int]) -> list[Skipped]:
    """The skipped attempts, except in datasets whose samples are all left out of the export."""
    left_out = store.samples.datasets_outside(keys)
    return [each for each in store.skipped.all() if each.dataset not in left_out]


def _write_jsonl(
    store: Store, keys: Sequence[int], stream: TextIO, contents: ExportContents
) -> Exported:
    # This loads pydantic, which is slow to import and which a CSV does not need.
    from engine.exchange.as_json import VERSION, VERSION_KEY, record_to_json, skipped_to_json

    if contents.columns or contents.short or contents.steps:
        raise UsageError("--columns, --short and --steps shape a CSV. JSONL holds whole records.")
    datasets = {dataset.name: dataset for dataset in store.samples.datasets()}
    names = shown_names(store, contents)
    skipped = [] if contents.redact else _skipped_beside(store, keys)
    # Every line is a sample, so the attempts that gave none are shared out among the lines.
    share = math.ceil(len(skipped) / max(len(keys), 1))
    written = 0
    for record in store.records(keys, detail=not contents.redact, calls=not contents.redact):
        if contents.redact:
            value = {VERSION_KEY: VERSION, **_redacted(record_to_json(record), names)}
        else:
            value = record_to_json(record, datasets[record.sample.dataset])
        if carried := skipped[written * share : (written + 1) * share]:
            value |= skipped_to_json(carried)
        stream.write(_line(value))
        written += 1
        contents.on_progress(written)
    if not written:  # no sample can carry them, so each has a line to itself
        stream.writelines(_line(skipped_to_json([attempt])) for attempt in skipped)
    return Exported(written)


def _line(value: dict[str, Any]) -> str:
    line = json.dumps(value, ensure_ascii=False)
    for character, escape in _LINE_BREAKS.items():
        line = line.replace(character, escape)
    return line + "\n"


def _redacted(value: dict[str, Any], names: dict[str, str]) -> dict[str, Any]:
    judgments = {
        names[name]: {key: judgment[key] for key in _SHAREABLE_OF_A_JUDGMENT}
        for name, judgment in value["judgments"].items()
    }
    fields = {key: value[key] for key in SHAREABLE_FIELDS}
    return {"redacted": True, **fields, "judgments": judgments}
