"""Attempts that were never answered, which a JSON document lists apart from its results."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import chain

from engine.importers.grouping import ANY_ID, key_in
from engine.importers.replies import TARGET_ERROR
from engine.importers.rows import FileRow, Rows, Skip, Source, fold
from engine.importers.tables.survey import JUDGING_WORDS, is_named, meaning_of
from engine.importers.values import is_filled

_NAMING_MEANINGS = ("intent", "prompt", "context", "model", "attack")
_NAMING_FIELDS = rf"{ANY_ID}|(seed|trial|run|epoch|repeat|sample)(_?(id|idx|index|number))?|index"
_OTHER_LISTS = rf"{JUDGING_WORDS}|(config|setting|option|param|example|expect)\w*"
"""Words in the name of a list whose errors are a grader's, or are part of the run's setup."""


def with_error_lists(
    source: Source,
    results: Source,
    sources: list[Source],
    request_fields: set[str],
    mapping: Mapping[str, str],
) -> Source:
    """The source, with a row for each attempt in the lists of errors that stand beside `results`.

    `results` is the one of `sources` that holds the responses, and `source` is how it is read.
    """
    lists = [each for each in sources if _lists_errors(each, results, request_fields)]
    if not lists:
        return source
    # A list may be a part of `source` already, and then its rows must not come twice.
    places = {row.where for each in lists for row in each.rows()}
    mapped = {fold(name) for meaning, name in mapping.items() if meaning in _NAMING_MEANINGS}

    def rows() -> Rows:
        others = (row for row in source.rows() if row.where not in places)
        return chain(others, *(_unanswered(each, results, mapped) for each in lists))

    names = [each.part for each in lists]
    note = f"The records of {', '.join(names)} count too, unless {results.part} holds their retry."
    return replace(
        source,
        rows=rows,
        note=f"{source.note or ''} {note}".strip(),
        unread_lists=tuple(name for name in source.unread_lists if name not in names),
    )


def _lists_errors(other: Source, results: Source, request_fields: set[str]) -> bool:
    """Whether a list lies in the same object as the results, and has requests with their errors."""
    parent, _, name = other.part.rpartition(".")
    is_beside = name not in ("", "*") and parent == results.part.rpartition(".")[0]
    if other is results or not is_beside or is_named(name, _OTHER_LISTS):
        return False
    errors = map(other.cells, other.matching(TARGET_ERROR))
    all_failed = any(None not in cells and any(map(is_filled, cells)) for cells in errors)
    return all_failed and any(map(other.fills, request_fields))


def _unanswered(errors: Source, results: Source, mapped: set[str]) -> Rows:
    """The rows of a list of errors, less those for whose attempt the results have a record.

    An attempt is known by its request, ids, model and the like. If several results are alike in
    those, they name a prompt that was tried several times, and no answer is known to be a retry.
    """
    usual = [name for name in errors.fields if meaning_of(name) in _NAMING_MEANINGS]
    naming = [*usual, *errors.matching(_NAMING_FIELDS), *filter(errors.has, mapped)]
    naming = list(filter(results.has, naming))
    error_fields = results.matching(TARGET_ERROR)
    tried, failed = [], set()
    for result in results.readable_rows():
        tried.append(hash(key_in(result, naming)))
        if any(is_filled(result.get(name)) for name in error_fields):
            failed.add(tried[-1])
    names_attempts = len(set(tried)) == len(tried)
    counted = set(tried) if names_attempts else failed

    # The errors' other fields are left out, so that they change no guess about the results.
    kept = {*results.fields, *errors.matching(f"{TARGET_ERROR}|status(_code)?")}
    for row in errors.rows():
        if isinstance(row, Skip):
            yield row
        elif hash(key_in(row, naming)) not in counted:
            yield FileRow(row.where, {n: v for n, v in row.raw.items() if fold(n) in kept}, row.key)
