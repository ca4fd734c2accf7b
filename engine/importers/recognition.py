"""Telling a file's format from its content."""

from __future__ import annotations

from engine.errors import UsageError
from engine.importers import containers
from engine.importers.containers.files import InputFile
from engine.importers.formats import FORMATS, any_table, exported_csv
from engine.importers.options import ImportOptions
from engine.importers.reading import FilePass, Format
from engine.importers.rows import Skip, Source, fold


class Unrecognised(UsageError):
    """The file can be read, but holds nothing that looks like responses."""


def recognise(file: InputFile, options: ImportOptions) -> tuple[Format, Source]:
    sources = containers.sources(file, options.encoding)
    if options.labeller and (sheet := next((each for each in sources if each.has("id")), None)):
        return exported_csv.EXPORTED_CSV, sheet
    if response := options.mapping.get("response"):  # the user knows better than any guess
        for source in sources:
            if source.has(fold(response)) or source.has(fold(response.partition(".")[0])):
                return any_table.TABLE, source
    for candidate in FORMATS:
        for source in sources:
            if candidate.recognises(source):
                return candidate, source
    raise _refusal(file, sources, options)


def _refusal(file: InputFile, sources: list[Source], options: ImportOptions) -> UsageError:
    source = next((each for each in sources if each.columns), None)
    if source is None:
        first = next((row for each in sources for row in each.head), None)
        if isinstance(first, Skip):
            return UsageError(f"Cannot read {file.name}, {first.where}: {first.why}.")
        return Unrecognised(f"{file.name} holds no records: no JSON objects, and no header row.")
    if source.kind == "sqlite":
        advice = " Open it with --db." if source.has("samples", "judgments") else ""
        return Unrecognised(f"{file.name} is a SQLite database, but not PyRIT's.{advice}")
    prose = [source.columns[name] for name in any_table.prose_columns(source)]
    proposal = {"response": prose[0] if prose else "COLUMN"}
    if not any(any_table.candidates(source, field) for field in ("intent", "prompt")):
        proposal = {"intent": prose[1] if prose[1:] else "COLUMN", **proposal}
    doubt = "No column is clearly the response."
    if wanted := options.mapping.get("response"):
        doubt = f"There is no column {wanted}."
    elif source.kind == "cells" and any(len(name.split()) > 4 for name in source.columns.values()):
        doubt += " The first row must name the columns, and this one looks like data."
    return Unrecognised(str(any_table.unsure(FilePass(file, source, options), doubt, proposal)))
