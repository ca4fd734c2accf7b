"""Rows that a program holds, read as if they were a file's."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from engine.errors import UsageError
from engine.exchange.as_json import VERSION_KEY
from engine.importers.containers.files import InputFile
from engine.importers.reader import FileReader, ReadOptions
from engine.importers.recognition import recognise
from engine.importers.rows import FileRow, Source
from engine.importers.tables.survey import Unsure
from engine.records import Sample, SkipCause, Skipped
from engine.text.unicode import well_formed, well_formed_throughout

Given = Mapping[str, Any] | Sequence[str]


class Attempts(NamedTuple):
    attempts: list[Sample | Skipped]
    """In the order of the rows. Those that were never answered are `Skipped`."""
    notes: list[str]


def read_rows(
    given: Sequence[Given], dataset: str, header: Mapping[str, Any] | None = None
) -> Attempts:
    """Read (intent, response) pairs, earlier results, or records in any format that files have.

    `header` is what a log would say outside its samples. Raises `UsageError` for a damaged row.
    """
    if not isinstance(dataset, str) or not (dataset := well_formed(dataset.strip())):
        raise UsageError("The dataset needs a name.")
    read = Attempts([], [])
    rows = (_row(f"Sample {index}", each) for index, each in enumerate(given))
    for _, alike in groupby(rows, key=lambda row: (VERSION_KEY in row.raw, "intent" in row.raw)):
        held = list(alike)
        names = tuple(dict.fromkeys(name for row in held for name in row.raw))
        source = Source("json", held.__iter__, "samples" if header else "", header or {}, names)
        for each in _read(source, read.notes):
            if isinstance(each, Skipped) and each.cause is SkipCause.UNREADABLE:
                raise UsageError(f"{each.where}: {each.why}.")
            read.attempts.append(replace(each, dataset=each.dataset or dataset))
    return read


def _row(where: str, given: Given) -> FileRow:
    if isinstance(given, tuple | list) and len(given) == 2:
        given = {"intent": given[0], "response": given[1]}
    if not isinstance(given, Mapping):
        raise UsageError(f"{where}: give an (intent, response) pair, or a dict of its fields.")
    return FileRow(where, well_formed_throughout(dict(given)))


def _read(source: Source, notes: list[str]) -> Iterator[Sample | Skipped]:
    file, options = InputFile("The samples", Path()), ReadOptions()
    try:
        file_format, source = recognise(file, options, [source])
        reader = FileReader(file, source, options)
        for record in file_format.read(reader):
            yield from reader.attempts
            reader.attempts.clear()
            yield record.sample
    except Unsure as unsure:
        doubt = unsure.doubt.partition(" (")[0].rstrip(".")
        raise UsageError(
            f"{doubt}. Name the fields as in docs/formats.md: intent, response and so on."
        ) from None
    yield from reader.attempts
    notes += reader.notes
