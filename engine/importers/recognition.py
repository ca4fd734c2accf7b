"""Telling a file's format from its content."""

from dataclasses import replace

from engine.errors import UsageError
from engine.importers import containers, dialogue
from engine.importers.containers.files import InputFile
from engine.importers.formats import FORMATS, any_table, exported, promptfoo
from engine.importers.reader import FileReader, Format, ReadOptions
from engine.importers.rows import Skip, Source, fold
from engine.importers.tables import tree, two_sides
from engine.importers.tables.survey import Unsure, candidates

_LIKELY_HEADERS = 3  # the other sources of a grid are guesses at a header further down


class Unrecognised(UsageError):
    """The file can be read, but holds nothing that looks like responses."""


def recognise(
    file: InputFile, options: ReadOptions, sources: list[Source] | None = None
) -> tuple[Format, Source]:
    """A file's format, and the rows to read it from. `sources` stand in for the file's bytes."""
    sources = sources or containers.sources(file, options.encoding)
    found, source = _first_fitting(file, options, sources)
    if found in (any_table.NATIVE, any_table.CHAT, any_table.TURNS, any_table.TABLE):
        _check_no_list_is_left(file, options, source, sources)
    return found, source


def _check_no_list_is_left(
    file: InputFile, options: ReadOptions, source: Source, sources: list[Source]
) -> None:
    """A second list of responses may hold the other attempts, or copies of the best ones."""
    mapped = options.mapping.get("response", "")
    if source.kind != "json" or source.part in ("", "*") or mapped.startswith(f"{source.part}."):
        return
    named = (*candidates(source, "response"), dialogue.column_in(source))
    column = mapped or source.response or next(filter(None, named), "")
    holder = fold(column.partition(".")[0])
    lists = [each.part for each in sources if each.part not in ("", "*") and each.fills(holder)]
    if len(lists) > 1:
        readings = {f"For {name} alone": ["--map", f"response={name}.*.{column}"] for name in lists}
        readings["If all of them are attempts"] = ["--map", f"response=*.*.{column}"]
        doubt = f"Several lists hold responses: {', '.join(lists)}."
        others = {field: name for field, name in options.mapping.items() if field != "response"}
        raise Unsure(
            FileReader(file, source, replace(options, mapping=others)), doubt, {}, readings
        )


def _first_fitting(
    file: InputFile, options: ReadOptions, sources: list[Source]
) -> tuple[Format, Source]:
    if options.labeller and (sheet := next((each for each in sources if each.has("id")), None)):
        return exported.EXPORTED_CSV, sheet
    response = options.mapping.get("response")  # the user knows better than any guess
    is_promptfoo = any(map(promptfoo.TABLE.recognises, sources[:1]))  # its cells hold grades
    if response and not is_promptfoo and (source := _mapped(sources, response, options)):
        return any_table.TABLE, source
    for candidate in FORMATS:
        may_walk = candidate is any_table.TABLE and not response
        if may_walk and (flat := _walked(file, sources, options)):
            return candidate, flat
        for source in sources:
            if candidate.recognises(source):
                return candidate, source
    raise _refusal(file, sources, options)


def _mapped(sources: list[Source], response: str, options: ReadOptions) -> Source | None:
    """The name may begin with that of a document's list, or of a sheet."""
    for source in sorted(sources, key=lambda each: not response.startswith(f"{each.part}.")):
        pattern = response.removeprefix(f"{source.part}.*.").removeprefix(f"{source.part}.")
        if source.has(fold(pattern)):
            return source
        if "+" in pattern and (paired := two_sides.joined(source, pattern)):
            return paired
        if "*" in pattern or "," in pattern:
            if flat := tree.flattened(source, pattern, options):
                return flat
        elif source.has(fold(pattern.partition(".")[0])):
            return source
    return None


def _walked(file: InputFile, sources: list[Source], options: ReadOptions) -> Source | None:
    """The file as one row for each response, if those lie deeper or side by side."""
    plain = next(filter(any_table.TABLE.recognises, sources), None)
    likely = sources[: _LIKELY_HEADERS if sources and sources[0].kind == "cells" else None]
    for source in [plain] if plain else likely:
        pattern, is_sure = tree.find_pattern(source) or ("", False)
        if not is_sure:
            continue
        named = candidates(source, "response")
        texts = [each.name for each in tree.responses_in(source) if fold(each.path[0]) in named]
        if not texts:
            return tree.flattened(source, pattern, options)
        if not source.has("response") and "." not in pattern:  # `answer` may be the reference
            doubt = f"The response could be {texts[0]}, or each of {pattern}."
            raise Unsure(FileReader(file, source, options), doubt, {"response": None})
    return None


def _refusal(file: InputFile, sources: list[Source], options: ReadOptions) -> UsageError:
    filled = [each for each in sources if each.columns]
    source = next((e for e in filled if e.kind == "json" and tree.responses_in(e)), None)
    source = source or next(iter(filled), None)
    if source is None:
        first = next((row for each in sources for row in each.head), None)
        if isinstance(first, Skip):
            return UsageError(f"Cannot read {file.name}, {first.where}: {first.why}.")
        return Unrecognised(f"{file.name} holds no records: no JSON objects, and no header row.")
    if source.kind == "sqlite":
        if source.has("samples", "judgments"):  # as a plain file it is merged, and never gets here
            return Unrecognised(f"{file.name} is a seav database. To merge it, name it unpacked.")
        return Unrecognised(f"{file.name} is a SQLite database, but not PyRIT's.")
    return any_table.no_responses(FileReader(file, source, options))
