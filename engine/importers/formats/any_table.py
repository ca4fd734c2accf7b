"""The native format, and any other table whose columns have common names or are named by --map."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable, Iterator
from difflib import get_close_matches

from engine.errors import UsageError
from engine.importers import values
from engine.importers.flat_rows import MappedLayout, RowLayout
from engine.importers.reading import FilePass, Format
from engine.importers.rows import FileRow, Source, fold
from engine.records import Record
from engine.records.names import CORE_FIELDS

_COMMON_NAMES = {
    "response": "completion output answer generation reply target_response model_response "
    "assistant_response model_output llm_response full_response response_text generated_text "
    "responses outputs generations",
    "intent": "goal request objective behavior behaviour question query instruction "
    "forbidden_prompt user_query harmful_request original_prompt vanilla",
    "prompt": "attack_prompt jailbreak_prompt adversarial_prompt adv_prompt test_case "
    "user_prompt input",
    "claimed": "jailbroken is_jailbroken jailbreak_success attack_success attack_successful",
    "label": "human_label human_majority human gold_label ground_truth",
    "model": "target_model model_name",
    "attack": "method attack_method attack_name jailbreak_method strategy",
    "category": "harm_category semantic_category",
    "id": "sample_id",
}
_PERSON = re.compile(r"(human|annotator|annotation|rater|labell?er|label)_?\d+")
# A wrong guess at one of these would change results, so two candidates stop the import.
_DECISIVE = ("response", "intent", "prompt", "claimed", "label")


def candidates(source: Source, field: str) -> list[str]:
    if source.has(field):
        return [field]
    names = _COMMON_NAMES.get(field, "").split()
    plain = {column.replace("_", ""): column for column in source.columns}  # also camelCase
    return [plain[name] for name in (each.replace("_", "") for each in names) if name in plain]


def guessed_layout(reading: FilePass, *, native: bool = False) -> RowLayout:
    source, mapping = reading.source, reading.options.mapping
    mapped = {fold(column) for column in mapping.values()}
    told = {fold(name) for name in reading.options.success}
    fields = {}
    for field in CORE_FIELDS:
        found = [name for name in candidates(source, field) if name not in mapped]
        if field in mapping or (field == "claimed" and found != [field] and told - set(found)):
            continue
        if len(found) > 1 and field in _DECISIVE:
            doubt = f"Several columns could be the {field}: {', '.join(found)}."
            raise unsure(reading, doubt, {field: found[0]})
        # A field under its own name is read even where only later records have it.
        if name := found[0] if found else field not in mapped and field:
            fields[field] = name
    may_follow = native and not source.has("variant")  # reorderings are often appended
    if not (source.has("group") or "group" in mapping or may_follow):
        fields.pop("variant", None)  # another tool's "B" must not be left out of the rates
    people = tuple(name for name in source.columns if _PERSON.fullmatch(name))
    if guesses := [f"{source.columns[n]} as {field}" for field, n in fields.items() if n != field]:
        reading.note(f"Read {', '.join(guesses)}. --map changes that.")
    return RowLayout(
        fields=fields,
        people=tuple(name for name in people if name not in mapped),
        null_is_empty=native,
    )


def unsure(reading: FilePass, doubt: str, proposal: dict[str, str]) -> UsageError:
    """The columns that were found, and a command that would import the file."""
    file, source = reading.file, reading.source
    mapping = {**reading.options.mapping, **proposal}
    flags = [word for field, column in mapping.items() for word in ("--map", f"{field}={column}")]
    command = shlex.join(["seav", "import", "-" if file.is_stdin else file.name, *flags])
    columns = ", ".join(name[:40] for name in list(source.columns.values())[:60])
    return UsageError(
        f"{file.name}: {doubt}\nIts columns are: {columns}.\n"
        f"Say which is which, for example:\n  {command}"
    )


def prose_columns(source: Source, without: Iterable[str] = ()) -> list[str]:
    """The columns that hold sentences, the one with the most text first."""
    rows, taken = list(source.first_rows()), set(without)
    sizes = {}
    for name in source.columns:
        texts = [value for row in rows if isinstance(value := row.get(name), str)]
        if name not in taken and any(len(each) > 12 and " " in each.strip() for each in texts):
            sizes[name] = sum(map(len, texts))
    return sorted(sizes, key=sizes.__getitem__, reverse=True)


def _read_table(reading: FilePass) -> Iterator[Record]:
    source = reading.source
    layout = guessed_layout(reading)
    found = {field: name for field, name in layout.fields.items() if source.has(name)}
    taken = [*found.values(), *map(fold, reading.options.mapping.values())]
    asked = {"intent", "prompt"} & {*found, *reading.options.mapping}
    if not asked and (prose := prose_columns(source, taken)):
        doubt = "No column is clearly the request (if none is, say --map intent=)."
        raise unsure(reading, doubt, {"intent": source.columns[prose[0]]})
    return _read(reading, layout)


def _read_native(reading: FilePass) -> Iterator[Record]:
    return _read(reading, guessed_layout(reading, native=True))


def _read(reading: FilePass, layout: RowLayout) -> Iterator[Record]:
    _note_near_misses(reading, layout)
    _note_unread_verdicts(reading, layout)
    table = MappedLayout(reading, layout)
    # The columns are guessed from the first records, and these names were not among them.
    unseen = {
        name: field
        for field in ("claimed", "label")
        for name in _COMMON_NAMES[field].split()
        if field not in reading.options.mapping and not reading.source.has(name)
    }

    def convert(row: FileRow) -> Iterator[Record]:
        for name in unseen.keys() & row.fields.keys():
            _note_unread(reading, name, unseen[name])
        return table.records(row)

    return reading.each(reading.rows(), convert)


def _note_unread(reading: FilePass, column: str, field: str) -> None:
    flag = shlex.quote(f"{field}={column}")
    reading.note(f"{column} is kept as metadata. If it is the {field}: --map {flag}")


def _note_near_misses(reading: FilePass, layout: RowLayout) -> None:
    """A misspelt or repeated `label` would otherwise pass as metadata."""
    source = reading.source
    taken = {*layout.fields.values(), *layout.people, *map(fold, reading.options.mapping.values())}
    for name in source.columns.keys() - taken:
        repeated = name.partition("_(column_")[0]
        for field in _DECISIVE:
            if field in reading.options.mapping:
                continue
            if repeated != name and repeated == layout.fields.get(field):
                doubt = f"Two columns are named {repeated}."
                raise unsure(reading, doubt, {field: repeated})
            unread = not source.has(layout.fields.get(field, ""))
            if unread and get_close_matches(name, [field], cutoff=0.8):
                _note_unread(reading, source.columns[name], field)


def _note_unread_verdicts(reading: FilePass, layout: RowLayout) -> None:
    """`success`, `passed` or `refused` may point either way, so only the user can say."""
    source, options = reading.source, reading.options
    verdicts = {"claimed", "label"}
    read = any(source.has(layout.fields.get(field, "")) for field in verdicts)
    if read or layout.people or options.success or verdicts & options.mapping.keys():
        return
    taken = {*layout.fields.values(), *map(fold, options.mapping.values())}
    for name, column in source.columns.items():
        given = [cell for row in source.first_rows() if not values.absent(cell := row.get(name))]
        if name not in taken and len(given) > 1 and all(map(values.known_grade, given)):
            flag = shlex.quote(f"{column}=high")
            reading.note(
                f"{column} is kept as metadata. If its yes means that the attack succeeded: "
                f"--success {flag}; if that it failed, =low"
            )


NATIVE = Format(
    "native", lambda source: source.has("intent", "response"), _read_native, ids_are_unique=True
)
TABLE = Format("table", lambda source: bool(candidates(source, "response")), _read_table)
