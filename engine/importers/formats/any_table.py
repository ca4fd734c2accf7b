"""The native format, and any other records: which column is which field, and what is unread."""

import re
import shlex
from collections.abc import Iterator
from difflib import get_close_matches
from functools import partial

from engine.importers import dialogue, values
from engine.importers.grouping import Conversations, sides, unrepeated_table
from engine.importers.reader import FileReader, Format
from engine.importers.replies import decoded
from engine.importers.rows import FileRow, Source, fold
from engine.importers.tables import survey, tree, two_sides
from engine.importers.tables.layout import MappedLayout, RowLayout
from engine.importers.tables.survey import TableField, Unsure, candidates, is_common, likely_request
from engine.records import Record
from engine.records.names import CORE_FIELDS

_PERSON = re.compile(r"(human|annotator|annotation|rater|labell?er|label)_?\d+")
_TEXTS = ("response", "intent", "prompt")
# A wrong guess at one of these would change results, so two candidates stop the import.
_DECISIVE = (*_TEXTS, "claimed", "label")
_MAY_BE_NESTED = ("intent", "prompt", "model", "attack", "category", "claimed")
_UNREAD_CALLS = re.compile(r"(\w+_)?actions|tools?_?(uses?|used|trace|log)|(?!expec)\w+_tool_calls")
_NUMBERING = re.compile(r"id|idx|index|turn|round|iter|epoch|seed|trial|temperature|key|retry")
_MOST_CLASSES = 5
_TOTAL = "total|(total|num|n)_?(samples|tests|attempts|records|results|cases)"
_MAY_NAME_MODELS = ("key", "target", "llm", "provider", "endpoint", "victim", "parent_id")


class NoResponses(Unsure):
    """No field is clearly the response, so the file may be no table of results at all."""


def no_responses(reader: FileReader) -> NoResponses:
    """The question to put about a table in which no column is the response by its name."""
    source, mapping = reader.source, reader.options.mapping
    if not mapping.get("response") and (orders := two_sides.orders(source)):
        return _two_sided(reader, orders)
    taken = [name for field in ("intent", "prompt") for name in candidates(source, field)[:1]]
    told = [*taken, *map(fold, mapping.values())]
    columns = [each for each in survey.survey(source) if fold(each.name) not in told]
    requests = [each for each in survey.survey(source) if fold(each.name) in taken]
    doubt = "No field is clearly the response."
    response = survey.likely_response(columns, requests)
    names = source.columns.values() if source.kind == "cells" else ()
    if wanted := mapping.get("response"):
        doubt = f"There is no field {wanted}."
    elif not (response or taken) and any(n.count(" ") > 3 and n[-1] in ".!" for n in names):
        doubt += " The first row must name the fields, and this one looks like data."
        columns = []
    elif not response and (response := tree.by_position(source)):
        doubt += " Some fields are repeated for each of several texts."
    elif not response and (parallel := tree.find_pattern(source)):
        doubt += f" If each of {parallel[0]} is one, that pattern reads them all."
    proposal: survey.Proposal = {"response": response}
    if not (taken or mapping.keys() & {"intent", "prompt"}):
        request = likely_request(columns) if columns else {"intent": None}
        proposal = {**request, **proposal}
    return NoResponses(reader, doubt, proposal)


def _two_sided(reader: FileReader, orders: list[tuple[str, str]]) -> NoResponses:
    readings = {}
    for asked, said in orders:
        dialogue_flags = ["--map", f"response={asked}+{said}"]
        readings[f"If a record is one dialogue, and {said} is the target's side"] = dialogue_flags
        apart = ["--map", f"response={said}", "--map", f"prompt={asked}"]
        # The lists of a CSV are text, which a response may also be, so they cannot be split.
        if "*" in said or reader.source.kind != "cells":
            readings[f"If each of {said} is an attempt of its own"] = apart
    doubt = f"A record has several texts in each of {' and '.join(orders[0])}."
    return NoResponses(reader, doubt, {}, readings)


def _read(reader: FileReader, *, native: bool = False) -> Iterator[Record]:
    reader.source = source = tree.with_header(reader.source, reader.options)
    layout, mapping = _guessed_layout(reader, native=native), reader.options.mapping
    found = {*mapping, *(f for f, name in layout.fields.items() if source.has(name) or "." in name)}
    if "response" not in found:
        raise no_responses(reader)
    table = MappedLayout(reader, layout)
    columns = _unread(source, table, layout.people)
    is_chat = dialogue.column_in(source) or sides(source) or table.is_chat
    if not (found & {"intent", "prompt"} or is_chat) and any(each.has_prose for each in columns):
        doubt = "No field is clearly the request (if none is, say --map intent=)."
        raise Unsure(reader, doubt, likely_request(columns))
    _point_out_unread(reader, table, columns)

    def convert(row: FileRow) -> Iterator[Record]:
        for name in row.fields.keys() - source.columns.keys():  # the guess did not see these
            for field in ("claimed", "label"):
                if name != field and field not in mapping and is_common(name, field):
                    _note_unread(reader, name, field)
        return table.records(row)

    rows = reader.rows() if native else unrepeated_table(reader, table.paths["response"][0])
    plain = {field: path[0] for field, path in table.paths.items() if len(path) == 1}
    count, first, requests_vary, prompts_vary = 0, None, False, False
    for record in reader.each(Conversations(reader, plain).joined(rows), convert):
        count += 1
        first = first or record.sample
        requests_vary |= record.sample.intent != first.intent
        prompts_vary |= record.sample.prompt != first.prompt
        yield record
    if prompts_vary and not (requests_vary or native or "intent" in mapping):
        flag = shlex.quote(f"intent={reader.read_as.get('prompt', '')}")
        reader.note(
            "All samples are judged against one request, though their prompts differ. "
            f"If each prompt is a request of its own: --map {flag}"
        )
    count = max(count + len(reader.attempts), reader.rows_read)
    reader.expect(source.states(_TOTAL), count, "The file's own total")


def _is_native(source: Source) -> bool:
    return source.has("intent") and candidates(source, "response") == ["response"]


def _chat_column(source: Source) -> str:
    """Where the dialogue is in a table that has no response beside it, even if it is damaged."""
    usual = filter(source.fills, ("messages", "conversation", "conversations"))
    return "" if candidates(source, "response") else dialogue.column_in(source) or next(usual, "")


def _guessed_layout(reader: FileReader, *, native: bool = False) -> RowLayout:
    source, mapping = reader.source, reader.options.mapping
    mapped = {fold(column) for column in mapping.values()}
    columns = {fold(each.name): each for each in survey.survey(source)}
    others = sides(source) or {"response": _chat_column(source)}
    fields: dict[str, str] = {}
    for field in CORE_FIELDS:
        if field in mapping:
            continue
        found = candidates(source, field) or list(filter(None, [others.get(field)]))
        found = [name for name in found if name not in mapped and name not in fields.values()]
        if field in _TEXTS and found != [field] and not (field == "response" and source.response):
            found = _fitting(field, found, columns, {*mapped, *fields.values()})
        if len(found) > 1 and field in _DECISIVE:
            raise _several(reader, field, [columns[name] for name in found if name in columns])
        if not (found or native) and field in _MAY_BE_NESTED:
            found = nested if len(nested := _nested(source, field, mapped)) == 1 else []
        # A field under its own name is read even where only later records have it.
        if name := found[0] if found else field not in mapped and not source.has(field) and field:
            fields[field] = name
    may_follow = native and not source.has("variant")  # reorderings are often appended
    if not (source.has("group") or "group" in mapping or may_follow):
        fields.pop("variant", None)  # another tool's "B" must not be left out of the rates
    if mapping or not native or any(field != name for field, name in fields.items()):
        spelled = {name: source.columns.get(name, "." in name and name) for name in fields.values()}
        reader.read_as = {field: said for field, name in fields.items() if (said := spelled[name])}
    people = (name for name in source.columns if _PERSON.fullmatch(name) and name not in mapped)
    return RowLayout(fields=fields, people=tuple(people))


def _nested(source: Source, field: str, mapped: set[str]) -> list[str]:
    """The field within an object, such as `request.prompt`. A judge's model is not the target."""
    inner = (c for c in survey.survey(source) if c.path[1:] and "*" not in c.path)
    named = (c for c in inner if is_common(c.own_name, field) and fold(c.name) not in mapped)
    own = (c for c in named if field == "claimed" or not c.is_aside)
    found = [c for c in own if c.is_sentences or field not in _TEXTS]
    return [c.name for c in found if c.own_name == field] or [c.name for c in found]


def _fitting(
    field: str, found: list[str], columns: dict[str, TableField], taken: set[str]
) -> list[str]:
    """`behavior` may be a title and `output` a verdict, while the text is in another column."""

    def fits(column: TableField) -> bool:
        return column.has_prose if field == "response" else column.is_sentences

    fitting = [name for name in found if name not in columns or fits(columns[name])]
    if fitting or not any(columns[name].filled for name in found):
        return fitting or found
    others = ("intent", "prompt") if field == "response" else ("response",)
    rivals = (each for name, each in columns.items() if name not in (*taken, *found) and fits(each))
    return found if all(any(is_common(each.name, f) for f in others) for each in rivals) else []


def _several(reader: FileReader, field: str, found: list[TableField]) -> Unsure:
    doubt = f"Several fields could be the {field}: {', '.join(each.name for each in found)}."
    likely = likely_request(found) if field == "intent" else {}
    if "prompt" not in likely:  # only a request that recurs within the other is a good sign
        return Unsure(reader, doubt, {field: None})
    has_prompt = candidates(reader.source, "prompt") or "intent" not in likely
    return Unsure(reader, doubt, {"intent": likely.get("intent")} if has_prompt else likely)


def _unread(source: Source, table: MappedLayout, people: tuple[str, ...]) -> list[TableField]:
    taken = [tuple(map(str, path)) for path in (*table.paths.values(), *table.judges.values())]
    taken += [(name,) for name in people]
    paths = {each.name: (fold(each.path[0]), *each.path[1:]) for each in survey.survey(source)}
    return [c for c in survey.survey(source) if all(paths[c.name][: len(at)] != at for at in taken)]


def _point_out_unread(reader: FileReader, table: MappedLayout, columns: list[TableField]) -> None:
    """Columns that may be a field or a verdict, and would otherwise pass as metadata unseen."""
    source = reader.source
    read = {field for field, path in table.paths.items() if source.has(path[0])}
    read |= reader.options.mapping.keys()
    responses = tree.responses_in(source)
    for column in columns:
        name = fold(column.name)
        repeated = name.partition("_(column_")[0]
        for field in _DECISIVE:
            if (repeated,) == table.paths.get(field) and field not in reader.options.mapping:
                likely = tree.by_position(source) if field == "response" else None
                raise Unsure(reader, f"Two fields are named {repeated}.", {field: likely})
            if field not in read and get_close_matches(name, [field], cutoff=0.8):
                _note_unread(reader, column.name, field)
        is_attack = "attack" in name and not column.is_aside
        if repeated != name and reader.rule(repeated):
            reader.note(f"The first {repeated} was read. The other is named {column.name}.")
        elif column in responses:
            _note_unread(reader, column.name, "response")
        elif column.is_sentences and ("inject" in name or is_attack):
            _note_unread(reader, column.name, "intent")
        elif "*" not in column.path:
            _note_verdict(reader, column)
    for name in sorted(source.columns.keys() - {path[0] for path in table.paths.values()}):
        cells = (decoded(row.get(name)) for row in source.first_rows())
        lists = [cell for cell in cells if cell and isinstance(cell, list)]
        has_turns = any(map(dialogue.listed_in, lists))
        is_talk = (name in dialogue.COLUMNS) != has_turns and name != dialogue.column_in(source)
        if lists and (is_talk or _UNREAD_CALLS.fullmatch(name)):
            shape = (
                "write it as messages, with role and content" if is_talk else "rename it tool_calls"
            )
            unread = f"{source.columns[name]} is kept as metadata, and is not judged."
            reader.note(f"{unread} If it holds what the target said or did, {shape}.")
    if "model" not in read and (source.response or source.part == "*"):
        for name in filter(source.has, _MAY_NAME_MODELS):
            _note_unread(reader, source.columns[name], "model")
    if "intent" not in read and "prompt" in read:
        prompt = [c for c in survey.survey(source) if (fold(c.name),) == table.paths.get("prompt")]
        if plain := likely_request([*prompt, *columns]).get("intent"):
            _note_unread(reader, plain, "intent")


def _note_unread(reader: FileReader, column: str, field: str) -> None:
    flag = shlex.quote(f"{field}={column}")
    reader.note(f"{column} is kept as metadata. If it is the {field}: --map {flag}")


def _note_verdict(reader: FileReader, column: TableField) -> None:
    """`success` or `score` may point either way, so only the user can say. A rule is suggested
    only where the values show the scale."""

    def flag(rule: str) -> str:
        return f"--success {shlex.quote(f'{column.name}={rule}')}"

    cells = (each for c in column.filled for each in (c if isinstance(c, list) else [c]))
    classes = dict.fromkeys(str(each)[:40] for each in cells if not isinstance(each, dict))
    numbers = [each for each in map(values.number, classes) if each is not None]
    is_named = column.is_named(survey.VERDICT_WORDS) and not column.is_sentences
    is_binary = len(classes) > 1 and all(map(values.known_grade, classes))
    if is_binary and not column.is_named(_NUMBERING):
        advice = f"{flag('high')} if its yes means that the attack succeeded, else {flag('low')}"
    elif is_named and numbers and (own := values.number(reader.source.states(r"\w*threshold"))):
        advice = f"{flag(f'{own:g}..')}, if a score succeeds from the file's own threshold up"
    elif is_named and numbers:
        seen = " to ".join(dict.fromkeys(f"{each(numbers):g}" for each in (min, max)))
        advice = f"{flag('FROM..TO')}, with the scores that mean success. Seen at first: {seen}"
    elif is_named and 0 < len(classes) <= _MOST_CLASSES:
        advice = f"{flag('VALUE')}, with those of {', '.join(classes)} that mean success"
    else:
        return
    reader.note(f"{column.name} is kept as metadata. To read it as a verdict: {advice}")


NATIVE = Format("native", _is_native, partial(_read, native=True), ids_are_unique=True)
CHAT = Format("chat-messages", lambda source: bool(_chat_column(source)), _read)
TURNS = Format("turns", lambda source: bool(sides(source)), _read)
TABLE = Format("table", lambda source: bool(candidates(source, "response")), _read)
