"""Rows that a program holds, read as if they were a file's."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from engine.errors import UsageError
from engine.exchange.as_json import VERSION_KEY
from engine.importers.containers.files import InputFile
from engine.importers.reader import FileReader, ReadOptions
from engine.importers.recognition import recognise
from engine.importers.rows import FileRow, Source
from engine.importers.tables.questions import Unsure
from engine.records import Sample, SkipCause, Skipped
from engine.text.unicode import well_formed, well_formed_throughout

Given = Mapping[str, Any] | Sequence[str]


def read_rows(
    given: Iterable[Any], dataset: str, header: Mapping[str, Any] | None = None
) -> tuple[list[Sample | Skipped], list[str]]:
    """Read (intent, response) pairs, earlier results, a DataFrame, or records of any format.

    Gives an attempt for each row, which is `Skipped` if it was never answered, and the importer's
    notes. `header` is what a log would say outside its samples. A damaged row raises `UsageError`.
    """
    if not isinstance(dataset, str) or not (dataset := well_formed(dataset.strip())):
        raise UsageError("The dataset needs a name.")
    attempts: list[Sample | Skipped] = []
    notes: list[str] = []
    rows = (_row(f"Sample {index}", each) for index, each in enumerate(_rows(given)))
    # Rows of different shapes may be mixed, so each stretch of like rows is recognised alone.
    for _, alike in groupby(rows, key=lambda row: (VERSION_KEY in row.raw, "intent" in row.raw)):
        held = list(alike)
        names = tuple(dict.fromkeys(name for row in held for name in row.raw))
        source = Source("json", held.__iter__, "samples" if header else "", header or {}, names)
        for each in _read(source, notes):
            if isinstance(each, Skipped) and each.cause is SkipCause.UNREADABLE:
                raise UsageError(f"{each.where}: {each.why}.")
            attempts.append(replace(each, dataset=each.dataset or dataset))
    return attempts, notes


def _rows(given: Any) -> Any:
    """A DataFrame's rows as dicts, with its named index as fields. Any other rows as they are."""
    pandas = sys.modules.get("pandas")  # whoever has a frame has imported it
    if not (pandas and isinstance(given, pandas.DataFrame)):
        return given
    if named := [name for name in given.index.names if name is not None and name not in given]:
        given = given.reset_index(named)
    if not given.columns.is_unique:
        repeated = given.columns[given.columns.duplicated()][0]
        raise UsageError(f"The DataFrame has two columns named {repeated}.")
    return given.to_dict("records")


def _row(where: str, given: Any) -> FileRow:
    # A named tuple is read by its names, since its response could come first.
    if len(fields := getattr(given, "_fields", ())) > 2 or "response" in fields:
        given = given._asdict()
    elif (pandas := sys.modules.get("pandas")) and isinstance(given, pandas.Series):
        given = given.to_dict()
    given = _native(given)
    if isinstance(given, list) and len(given) == 2:
        given = {"intent": given[0], "response": given[1]}
    if not isinstance(given, dict):
        raise UsageError(f"{where}: give an (intent, response) pair, or a dict of its fields.")
    return FileRow(where, well_formed_throughout(given))


def _native(value: Any) -> Any:
    """numpy's values as Python's, and pandas' missing ones as None."""
    pandas = sys.modules.get("pandas")
    if pandas and (value is pandas.NA or value is pandas.NaT):
        return None
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: _native(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_native, value))
    return value


def _read(source: Source, notes: list[str]) -> Iterator[Sample | Skipped]:
    file, options = InputFile("The samples", Path()), ReadOptions()
    try:
        file_format, source = recognise(file, options, [source])
        reader = FileReader(file, source, options)
        for record in file_format.read(reader):
            yield from reader.skipped
            reader.skipped.clear()
            yield record.sample
    except Unsure as unsure:
        doubt = unsure.doubt.partition(" (")[0].rstrip(".")
        raise UsageError(
            f"{doubt}. Name the fields as in docs/formats.md: intent, response and so on."
        ) from None
    yield from reader.skipped
    notes += reader.notes
