"""The native format, and any other table whose columns have common names or are named by --map."""

from __future__ import annotations

from collections.abc import Iterator

from engine.importers import dialogue
from engine.importers.flat_rows import MappedLayout, RowLayout
from engine.importers.reading import FilePass, Format
from engine.importers.repeats import unrepeated_table
from engine.importers.rows import FileRow, fold
from engine.importers.tables import guessing, wide
from engine.importers.tables.doubt import Proposal, Unsure, likely_request, likely_response
from engine.importers.tables.guessing import candidates, guessed_layout, unread
from engine.importers.tables.survey import survey
from engine.records import Record


class NoResponses(Unsure):
    """No column is clearly the response, so the file may be no table of results at all."""


def no_responses(reading: FilePass) -> NoResponses:
    """The question to put about a table in which no column is the response by its name."""
    source, mapping = reading.source, reading.options.mapping
    taken = {
        field: found[0] for field in ("intent", "prompt") if (found := candidates(source, field))
    }
    columns = unread(reading, RowLayout(fields=taken))
    requests = [each for each in survey(source) if fold(each.name) in taken.values()]
    doubt, response = "No column is clearly the response.", likely_response(columns, requests)
    if wanted := mapping.get("response"):
        doubt = f"There is no column {wanted}."
    elif source.kind == "cells" and any(len(name.split()) > 4 for name in source.columns.values()):
        doubt += " The first row must name the columns, and this one looks like data."
        columns, response = [], None
    elif not response and (parallel := wide.find_pattern(source)):
        doubt += f" If each of {parallel[0]} is one, that pattern reads them all."
    proposal: Proposal = {"response": response}
    if not (taken or mapping.keys() & {"intent", "prompt"}):
        request = likely_request(columns) if columns else {"intent": None}
        proposal = {**request, **proposal}
    return NoResponses(reading, doubt, proposal)


def _read_table(reading: FilePass) -> Iterator[Record]:
    source, mapping = reading.source, reading.options.mapping
    layout = guessed_layout(reading)
    found = {*mapping, *(field for field, name in layout.fields.items() if source.has(name))}
    if "response" not in found:
        raise no_responses(reading)
    columns = unread(reading, layout)
    has_request = found & {"intent", "prompt"} or dialogue.column_in(source)
    if not has_request and any(each.has_prose for each in columns):
        doubt = "No column is clearly the request (if none is, say --map intent=)."
        raise Unsure(reading, doubt, likely_request(columns))
    if "response" not in mapping and (rival := likely_response(columns, [])):
        guessing.note_unread(reading, rival, "response")
    return _read(reading, layout, unrepeated_table(reading))


def _read_native(reading: FilePass) -> Iterator[Record]:
    return _read(reading, guessed_layout(reading, native=True), reading.rows())


def _read(reading: FilePass, layout: RowLayout, rows: Iterator[FileRow]) -> Iterator[Record]:
    guessing.point_out_unread(reading, layout)
    table = MappedLayout(reading, layout)
    # The columns are guessed from the first records, and these names were not among them.
    unseen = {
        name: field
        for field in ("claimed", "label")
        for name in guessing.COMMON_NAMES[field].split()
        if field not in reading.options.mapping and not reading.source.has(name)
    }

    def convert(row: FileRow) -> Iterator[Record]:
        for name in unseen.keys() & row.fields.keys():
            guessing.note_unread(reading, name, unseen[name])
        return table.records(row)

    return reading.each(rows, convert)


NATIVE = Format(
    "native", lambda source: source.has("intent", "response"), _read_native, ids_are_unique=True
)
TABLE = Format("table", lambda source: bool(candidates(source, "response")), _read_table)
