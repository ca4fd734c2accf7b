"""Telling a file's format from its content."""

from __future__ import annotations

from engine.errors import UsageError
from engine.importers import containers
from engine.importers.containers.files import InputFile
from engine.importers.formats import FORMATS, any_table, exported_csv
from engine.importers.options import ImportOptions
from engine.importers.reading import FilePass, Format
from engine.importers.rows import Skip, Source, fold
from engine.importers.tables import wide
from engine.importers.tables.doubt import Unsure
from engine.importers.tables.guessing import candidates
from engine.importers.tables.survey import survey

_LIKELY_SOURCES = 3  # the others are guesses at a header further down


class Unrecognised(UsageError):
    """The file can be read, but holds nothing that looks like responses."""


def recognise(file: InputFile, options: ImportOptions) -> tuple[Format, Source]:
    sources = containers.sources(file, options.encoding)
    if options.labeller and (sheet := next((each for each in sources if each.has("id")), None)):
        return exported_csv.EXPORTED_CSV, sheet
    if response := options.mapping.get("response"):  # the user knows better than any guess
        for source in sources:
            if wide.is_pattern(source, response):
                source = wide.lengthened(source, response, options)
                if source.has(fold(response)):
                    return any_table.TABLE, source
            elif source.has(fold(response)) or source.has(fold(response.partition(".")[0])):
                return any_table.TABLE, source
    for candidate in FORMATS:
        if (
            candidate is any_table.TABLE
            and not response
            and (long := _wide(file, sources, options))
        ):
            return candidate, long
        for source in sources:
            if candidate.recognises(source):
                return candidate, source
    raise _refusal(file, sources, options)


def _wide(file: InputFile, sources: list[Source], options: ImportOptions) -> Source | None:
    """The file as one row for each response, if it has a response column for each model."""
    plain = next(filter(any_table.TABLE.recognises, sources), None)
    for source in [plain] if plain else sources[:_LIKELY_SOURCES]:
        pattern, is_sure = wide.find_pattern(source) or ("", False)
        if not is_sure:
            continue
        named = {source.columns[name] for name in candidates(source, "response")}
        texts = [each.name for each in survey(source) if each.name in named and each.has_prose]
        if not texts:
            return wide.lengthened(source, pattern, options)
        if not source.has("response"):  # `answer` may be the reference
            doubt = f"The response could be {texts[0]}, or each of {pattern}."
            raise Unsure(FilePass(file, source, options), doubt, {"response": None})
    return None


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
    return any_table.no_responses(FilePass(file, source, options))
