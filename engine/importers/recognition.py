"""Telling a file's format from its content."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from engine.errors import UsageError
from engine.importers import containers
from engine.importers.containers.files import InputFile
from engine.importers.error_lists import with_error_lists
from engine.importers.formats import FORMATS, exported, promptfoo
from engine.importers.formats.any_table import CHAT, NATIVE, TABLE, TURNS
from engine.importers.lookup import first, is_nested
from engine.importers.reader import FileReader, Format, ReadOptions
from engine.importers.rows import Skip, Source, fold
from engine.importers.tables import conversations, patterns, tree
from engine.importers.tables.questions import Unsure, no_responses
from engine.importers.tables.survey import candidates, dialogue_field
from engine.importers.values import is_words

_LIKELY_HEADERS = 3  # the other sources of a grid are guesses at a header further down


class Unrecognised(UsageError):
    """The file can be read, but holds nothing that looks like responses."""


def recognise(
    file: InputFile, options: ReadOptions, sources: list[Source] | None = None
) -> tuple[Format, Source]:
    """A file's format, and the rows to read it from. `sources` stand in for the file's bytes.

    Raises `Unsure` where only the user can tell, and `Unrecognised` if nothing fits.
    """
    sources = sources or containers.sources(file, options.encoding)
    found, source = _first_fitting(file, options, sources)
    if found in (NATIVE, CHAT, TURNS, TABLE):
        source = _with_other_lists(file, options, source, sources)
    if others := ", ".join(source.unread_lists):
        note = f"The list {source.part} was read, and not: {others}."
        note += f" For all: --map 'response=*.*.SOURCE' {source.note or ''}"
        source = replace(source, note=note.strip())
    return found, source


def _first_fitting(
    file: InputFile, options: ReadOptions, sources: list[Source]
) -> tuple[Format, Source]:
    if options.labeller and (sheet := first(each for each in sources if each.has("id"))):
        return exported.EXPORTED_CSV, sheet
    # The user's --map comes before any guess, but promptfoo's cells hold grades to be taken out.
    response = options.mapping.get("response")
    is_promptfoo = any(map(promptfoo.TABLE.recognises, sources[:1]))
    if response and not is_promptfoo and (source := _as_mapped(sources, response, options)):
        return TABLE, source
    for candidate in FORMATS:
        if candidate is TABLE and not response and (flat := _flattened(file, options, sources)):
            return TABLE, flat
        if source := first(sources, candidate.recognises):
            return candidate, source
    raise _refusal(file, options, sources)


def _as_mapped(sources: list[Source], response: str, options: ReadOptions) -> Source | None:
    """The source with the responses that --map names, perhaps after a list's or sheet's name."""
    for source in sorted(sources, key=lambda each: not response.startswith(f"{each.part}.")):
        pattern = response.removeprefix(f"{source.part}.*.").removeprefix(f"{source.part}.")
        if source.has(fold(pattern)):
            return source
        if "+" in pattern and (joined := conversations.with_sides_joined(source, pattern)):
            return joined
        if "*" in pattern or "," in pattern:
            if flat := tree.flattened(source, pattern, options):
                return flat
        elif source.has(_top_field(pattern)):
            return source
    return None


def _top_field(path: str) -> str:
    return fold(path.partition(".")[0])


def _flattened(file: InputFile, options: ReadOptions, sources: list[Source]) -> Source | None:
    """The file as one row for each response, if those surely lie deeper or side by side."""
    if plain := first(sources, TABLE.recognises):
        sources = [plain]
    elif sources and sources[0].kind == "cells":
        sources = sources[:_LIKELY_HEADERS]
    for source in sources:
        pattern, is_sure = patterns.find_pattern(source)
        if not is_sure:
            continue
        named = candidates(source, "response")
        rival = first(f.name for f in patterns.responses_in(source) if fold(f.path[0]) in named)
        if not rival:
            return tree.flattened(source, pattern, options)
        if not source.has("response") and "." not in pattern:  # `answer` may be the reference
            doubt = f"The response could be {rival}, or each of {pattern}."
            raise Unsure(FileReader(file, source, options), doubt, {"response": None})
    return None


def _with_other_lists(
    file: InputFile, options: ReadOptions, source: Source, sources: list[Source]
) -> Source:
    """The source with the document's lists of errors, unless --map names the lists to read.

    Raises `Unsure` about a second list of responses, which may hold other attempts or only copies.
    """
    mapping = dict(options.mapping)
    mapped = mapping.pop("response", "")
    if source.kind != "json" or not source.part or mapped.startswith(f"{source.part}."):
        return source
    path = mapped or source.response or _response_field(source)
    request_fields = {*candidates(source, "intent"), *candidates(source, "prompt")}
    request_fields |= {fold(mapping[each]) for each in ("intent", "prompt") if each in mapping}
    paths = dict(_lists_of_responses(request_fields, path, sources))
    if len(paths) < 2:
        part = first(paths) if source.part == "*" else source.part
        results = first(each for each in sources if each.part == part) or source
        return with_error_lists(source, results, sources, request_fields, mapping)
    have_one_name = len(set(paths.values())) == 1
    if source.part == "*" and have_one_name:
        return source
    choices = {f"For {n} alone": ["--map", f"response={n}.*.{at}"] for n, at in paths.items()}
    if have_one_name:
        choices["If all of them are attempts"] = ["--map", f"response=*.*.{path}"]
    else:  # no one pattern reads them all, so each needs a dataset of its own
        stem, options = options.name or Path(file.name).stem, replace(options, name=None)
        for name, flags in zip(paths, choices.values(), strict=True):
            flags += ["--name", f"{stem}-{name}"]
    reader = FileReader(file, source, replace(options, mapping=mapping))
    raise Unsure(reader, f"Several lists hold responses: {', '.join(paths)}.", choices=choices)


def _lists_of_responses(
    request_fields: set[str], path: str, sources: list[Source]
) -> Iterator[tuple[str, str]]:
    """Each list of a document that holds responses, with their path in its records.

    That is `path`. In a list with one of the `request_fields`, any usual name for responses counts
    too, unless it holds only scores or classes, as a judge's `output` does.
    """
    for each in sources:
        if each.part in ("", "*"):
            continue
        if each.fills(_top_field(path)):
            yield each.part, path
        elif request_fields & each.fields.keys():
            name = _response_field(each)
            if any(is_words(cell) or is_nested(cell) for cell in each.cells(name) if cell):
                yield each.part, name


def _response_field(source: Source) -> str:
    return first(candidates(source, "response")) or dialogue_field(source) or ""


def _refusal(file: InputFile, options: ReadOptions, sources: list[Source]) -> UsageError:
    """The error for a file in which no format finds responses."""
    filled = [each for each in sources if each.fields]
    if not filled:
        row = first(row for each in sources for row in each.head)
        if isinstance(row, Skip):
            return UsageError(f"Cannot read {file.name}, {row.where}: {row.why}.")
        return Unrecognised(f"{file.name} holds no records: no JSON objects, and no header row.")
    source = first(s for s in filled if s.kind == "json" and patterns.responses_in(s)) or filled[0]
    if source.kind != "sqlite":
        return no_responses(FileReader(file, source, options))
    if source.has("samples", "judgments"):  # as a plain file it is merged, and never gets here
        return Unrecognised(f"{file.name} is a seav database. To merge it, name it unpacked.")
    return Unrecognised(f"{file.name} is a SQLite database, but not PyRIT's.")
