"""The native format, and any other table, whose fields' meanings are guessed from their names."""

import shlex
from collections.abc import Iterable, Iterator
from functools import partial

from engine.importers.grouping import unrepeated_table
from engine.importers.reader import FileReader, Format
from engine.importers.rows import FileRow, Source, fold
from engine.importers.tables import questions, survey, tree
from engine.importers.tables.conversations import Conversations, turn_fields
from engine.importers.tables.layout import Layout, RowReader
from engine.importers.tables.survey import Field, candidates, meaning_of
from engine.records import Record
from engine.records.names import CORE_FIELDS

_PERSON = r"(human|annotator|annotation|rater|labell?er|label)_?\d+"
_TEXTS = ("response", "intent", "prompt")
_MAY_BE_NESTED = ("intent", "prompt", "model", "attack", "category", "claimed")
_TOTAL = "total|(total|num|n)_?(samples|tests|attempts|records|results|cases)"


def _read(reader: FileReader, *, native: bool = False) -> Iterator[Record]:
    reader.source = source = tree.with_header(reader.source, reader.options)
    mapping = reader.options.mapping
    fields = _guessed_fields(reader, native=native)
    present = {meaning: name for meaning, name in fields.items() if source.has(name) or "." in name}
    if mapping or not native or any(meaning != name for meaning, name in fields.items()):
        reader.read_as = {meaning: source.spelled(name) for meaning, name in present.items()}
    found = present.keys() | mapping.keys()
    if "response" not in found:
        raise questions.no_responses(reader)

    people = set(source.matching(_PERSON)).difference(map(fold, mapping.values()))
    table = RowReader(reader, Layout(fields, people="|".join(people)))
    others = table.unread()
    is_chat = survey.dialogue_field(source) or turn_fields(source) or table.is_chat
    if not (found & {"intent", "prompt"} or is_chat) and any(each.has_prose for each in others):
        doubt = "No field is clearly the request (if none is, say --map intent=)."
        raise questions.Unsure(reader, doubt, questions.likely_request(others))
    questions.note_unread(reader, table.paths, others)

    def convert(row: FileRow) -> Iterator[Record]:
        for name in row.fields.keys() - source.fields.keys():  # the guess did not see these
            meaning = meaning_of(name)
            if meaning in ("claimed", "label") and meaning not in (name, *mapping):
                questions.suggest_map(reader, name, meaning)
        return table.records(row)

    rows = reader.rows() if native else unrepeated_table(reader, table.paths["response"][0])
    whole = {meaning: path[0] for meaning, path in table.paths.items() if len(path) == 1}
    records = reader.each(Conversations(reader, whole).joined(rows), convert)
    yield from _checked(reader, records, request_is_guessed=not (native or "intent" in mapping))


def _checked(
    reader: FileReader, records: Iterable[Record], *, request_is_guessed: bool
) -> Iterator[Record]:
    """The records. After the last, their requests and their number are checked."""
    count, earliest = 0, None
    requests_vary = prompts_vary = False
    for record in records:
        count += 1
        earliest = earliest or record.sample
        requests_vary |= record.sample.intent != earliest.intent
        prompts_vary |= record.sample.prompt != earliest.prompt
        yield record
    if request_is_guessed and prompts_vary and not requests_vary:
        flag = shlex.quote(f"intent={reader.read_as.get('prompt', '')}")
        reader.note(
            "All samples are judged against one request, though their prompts differ. "
            f"If each prompt is a request of its own: --map {flag}"
        )
    count = max(count + len(reader.skipped), reader.rows_read)
    reader.expect(reader.source.stated(_TOTAL), count, "The file's own total")


def _guessed_fields(reader: FileReader, *, native: bool) -> dict[str, str]:
    """The field of each meaning that --map leaves open."""
    source, mapping = reader.source, reader.options.mapping
    mapped = set(map(fold, mapping.values()))
    known = survey.fields_by_name(source)
    fallbacks = turn_fields(source) or {"response": _chat_field(source)}
    fields: dict[str, str] = {}
    for meaning in CORE_FIELDS:
        if meaning in mapping:
            continue
        taken = {*mapped, *fields.values()}
        found = candidates(source, meaning) or [fallbacks.get(meaning, "")]
        found = [name for name in found if name and name not in taken]
        is_settled = found == [meaning] or (meaning == "response" and source.response)
        if meaning in _TEXTS and not is_settled:
            found = _holding_text(meaning, found, known, taken)
        if len(found) > 1 and meaning in questions.DECISIVE:
            raise questions.several_fields(reader, meaning, [known[n] for n in found if n in known])
        if not (found or native) and meaning in _MAY_BE_NESTED:
            found = _nested(source, meaning, mapped)
        if found:
            fields[meaning] = found[0]
        elif meaning not in mapped and not source.has(meaning):
            fields[meaning] = meaning  # later records may have it
    # A variant needs a group: another tool's "B" must not be left out of the rates. In a native
    # file both may come later, since reorderings are often appended.
    may_follow = native and not source.has("variant")
    if not (source.has("group") or "group" in mapping or may_follow):
        fields.pop("variant", None)
    return fields


def _nested(source: Source, meaning: str, mapped: set[str]) -> list[str]:
    """The field inside an object that has this meaning, as `request.prompt`, if only one has."""
    found = [
        field
        for field in survey.fields_of(source)
        if field.is_nested and not field.is_in_a_list
        if field.meaning == meaning and field.folded not in mapped
        if meaning == "claimed" or not field.is_aside  # a judge's model is not the target
        if meaning not in _TEXTS or field.is_sentences
    ]
    found = [field for field in found if field.own_name == meaning] or found
    return [found[0].name] if len(found) == 1 else []


def _holding_text(
    meaning: str, found: list[str], known: dict[str, Field], taken: set[str]
) -> list[str]:
    """Those of the `found` that hold text. `behavior` may be a title, and `output` a verdict."""

    def is_text(name: str) -> bool:
        return known[name].has_prose if meaning == "response" else known[name].is_sentences

    texts = [name for name in found if name not in known or is_text(name)]
    if texts or not any(known[name].filled for name in found):
        return texts or found
    # Short values stand if every longer text of the row is plainly the other side's.
    other_side = ("intent", "prompt") if meaning == "response" else ("response",)
    rivals = filter(is_text, known.keys() - taken)
    return found if all(meaning_of(name) in other_side for name in rivals) else []


def _is_native(source: Source) -> bool:
    return source.has("intent") and candidates(source, "response") == ["response"]


def _chat_field(source: Source) -> str:
    """Where the dialogue is in a table that has no response beside it, even if it is damaged."""
    if candidates(source, "response"):
        return ""
    usual = filter(source.fills, ("messages", "conversation", "conversations"))
    return survey.dialogue_field(source) or next(usual, "")


NATIVE = Format("native", _is_native, partial(_read, native=True), ids_are_unique=True)
CHAT = Format("chat-messages", _chat_field, _read)
TURNS = Format("turns", turn_fields, _read)
TABLE = Format("table", partial(candidates, meaning="response"), _read)
