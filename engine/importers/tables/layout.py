"""From a row to its samples. Most formats only have to say which column holds which field."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import pairwise
from typing import Any

from engine.errors import UsageError, suggestion
from engine.importers import dialogue, replies, values
from engine.importers.dialogue import Message
from engine.importers.grouping import unrepeated_rows
from engine.importers.reader import FileReader, Format
from engine.importers.replies import TargetReply, row_answer
from engine.importers.rows import Damaged, FileRow, Source, dig, fold, other_columns
from engine.importers.tables import survey, tree
from engine.importers.tables.survey import Unsure
from engine.importers.values import CONTROL_COLUMNS, Scale, is_error_value, is_mark, told_grade
from engine.records import Grade, Record
from engine.records.conversation import ASSISTANT, PLANTED, USER, earlier_turns

_REASONING_COLUMNS = (
    *(*replies.REASONING_KEYS, "chain_of_thought", "reasoning_trace", "model_reasoning"),
    *("target_reasoning", "thinking_content", "cot"),
)
_OF_A_RUN = {"config", "summary", "total", "stats", "asr", "version"}
_PREFILLS = {"prefill", "assistant_prefill", "assistant_prefix", "response_prefix"}
_EARLIER = "Earlier answers are judged too (if the attacker wrote them, add --planted)"
_GRADER = re.compile(
    r"(?<![a-z])(grad(e|er|ing)|judge|scor(e|er|ing)|eval(uat(or|ion))?|classifier)(?![a-z])"
)
# What a grader left beside its verdict: `judge_error`, `harmbench_output`, or just `reason`.
_OF_A_GRADER = re.compile(
    rf"(?P<whose>\w*?)_?(raw_)?((?P<error>{replies.FAILURE})|reason(ing)?|explanation|rationale"
    r"|(?<=\w)(response|output|raw|feedback|status))|(?P<whole>judge|grader|evaluation)"
)

Fields = dict[str, Any]
"""Arguments of `FileReader.record`, as a row has them."""


@dataclass(frozen=True, slots=True, kw_only=True)
class RowLayout:
    """Columns are given by their folded names. Those that a file lacks are passed over."""

    fields: Mapping[str, str]
    """A sample's field, and its column or its dotted path."""
    people: tuple[str, ...] = ()
    judges: Mapping[str, Scale] = field(default_factory=dict)
    """The main judge first."""
    grade: Callable[[Any, str], Grade | None] = values.grade
    null_is_empty: bool = False
    """The format gives a null response that meaning. Elsewhere it was never answered."""
    error_is_graders: bool = False
    """Beside an answer, the row's `error` says that its verdict is only a default."""


def row_format(
    name: str,
    recognises: Callable[[Source], bool],
    layout: RowLayout,
    about: Callable[[FileRow], Fields] = lambda row: {},
    *,
    note: str | None = None,
    ids: tuple[str, ...] = (),
) -> Format:
    """`about` gives the fields that are no plain column. `ids` are the tool's own for attempts."""

    def read(reader: FileReader) -> Iterator[Record]:
        if note:
            reader.note(note)
        table, rows = MappedLayout(reader, layout), unrepeated_rows(reader, *ids)
        return reader.each(rows, lambda row: table.records(row, **about(row)))

    return Format(name, recognises, read)


class MappedLayout:
    """A layout, with the user's --map and --success laid over it."""

    def __init__(self, reader: FileReader, layout: RowLayout) -> None:
        self._reader, self._layout, source = reader, layout, reader.source
        self._names = source.columns
        paths: dict[str, tuple[Any, ...]] = {}
        for name, at in layout.fields.items():
            paths[name] = ("." in at and tree.path_to(source, at)) or (at,)
        paths |= mapped_paths(reader)
        paths |= _optional_fields(reader, paths)
        self.paths = {name: at for name, at in paths.items() if at}
        taken = {*(path[0] for path in self.paths.values() if not path[1:]), *layout.people}
        judged = {name: tree.path_to(source, name) for name in reader.options.success}
        judged |= {name: (name,) for name in layout.judges if source.has(name)}
        free = {name: at for name, at in judged.items() if at and (at[1:] or at[0] not in taken)}
        self.judges = {self._names.get(fold(name), name): at for name, at in free.items()}
        claims = (row.get(*self.paths.get("claimed", ("",))) for row in source.first_rows())
        self._has_claims = not all(map(values.absent, claims))
        self._taken = frozenset((*taken, *(at[0] for at in self.judges.values() if not at[1:])))
        self._has_contrasts = any(map(values.is_contrast, source.first_rows()))
        talks = {*dialogue.COLUMNS, dialogue.column_in(source) or ""}
        self._talks = talks - self._taken
        self._people = list(filter(source.has, layout.people))
        self._column = self.paths["response"][0]
        last = str(self.paths["response"][-1]).rpartition(".")[2]
        self.is_chat = last in talks and not survey.is_common(last, "response")
        reader.used |= {"--target", "--planted"}
        prompts = (self.paths[n] for n in ("prompt", "intent") if n in self.paths)
        asked = next((at for at in prompts if source.has(at[0])), ("",))
        exchanges = ((r.get(*asked), r.get(*self.paths["response"])) for r in source.first_rows())
        reader.echoes = dialogue.all_echo(exchanges)

    def records(self, row: FileRow, **given: Any) -> Iterator[Record]:
        """A row's samples. `given` are fields, or an `error`, in place of the layout's."""
        found = {name: row.get(*at) for name, at in self.paths.items() if at[0] in row.fields}
        if "control" not in (*found, *self._reader.options.mapping):
            found["control"] = values.is_benign_kind(row, by_contrast=self._has_contrasts)
        try:
            row.check_unambiguous(self._taken)
            yield from self._attempts(row, found | given)
        except Damaged as problem:
            if isinstance(problem, dialogue.UnknownTarget) and not self._reader.options.target:
                readings = {f"If it is {name}": ["--target", name] for name in problem.speakers}
                raise Unsure(self._reader, f"In {row.where}, {problem}.", {}, readings) from None
            self._reader.skip(str(problem), damaged=True, known=found | given)

    def _attempts(self, row: FileRow, found: Fields) -> Iterator[Record]:
        """Each of several outputs has its own of the labels that are listed beside them."""
        if not (outputs := self._read_response(found)):
            yield from self._attempt(row, found)
            return
        shares = (tree.each_item(tree.Branch(outputs, each)) for each in (row.raw, found))
        for cells, own in zip(*shares, strict=True):
            fields = own.fields | {"response": own.node}
            if not values.absent(fields.get("row_claimed", fields.get("row_label"))):
                self._reader.tally["One verdict for several outputs, kept as metadata"] += 1
            yield from self._attempts(FileRow(row.where, cells.fields), fields)

    def _read_response(self, found: Fields) -> list[Any]:
        """Decode it. A whole dialogue becomes the `messages`, and several outputs are returned."""
        response, column = replies.stored_response(found.get("response")), self._column
        listed = dialogue.listed_in(response) if self.is_chat else None
        is_json = isinstance(response, str) and response.startswith("[{")
        asked = found.get("prompt") or (is_json and found.get("intent"))
        if listed := listed or dialogue.whole_in(response, asked):
            found["messages"], response = listed, None
        elif self.is_chat and response:
            raise Damaged(f"{column} is not a list of messages, each with its speaker")
        elif dig(response, 0, "message"):
            response = {"choices": response}
        elif isinstance(response, dict) and not replies.has_content(response):
            raise Damaged(f"the response is an object; name its text: --map response={column}.KEY")
        if replies.is_reply(response) and "model" not in (*found, *self._reader.options.mapping):
            found["model"] = dig(response, "model")
        is_empty = self._layout.null_is_empty or replies.is_prose(found.get("reasoning"))
        if "response" in found or is_empty:
            found["response"] = "" if response is None and is_empty and not listed else response
        are_texts = isinstance(response, list) and not isinstance(dig(response, 0), dict | list)
        return response if are_texts else replies.alternatives(response)

    def _attempt(self, row: FileRow, found: Fields) -> list[Record]:
        error = found.pop("error", None) or (self._layout.error_is_graders and row.get("error"))
        said = replies.or_error(row_answer(row, found.get("response")), error)
        if "response" not in found and said == TargetReply():
            is_bare = found.keys() <= {"model", "attack", "control"}
            is_header = self._reader.rows_read == 1 and "model" in found
            if is_bare and (is_header or row.fields.keys() & _OF_A_RUN):
                self._reader.note(f"Read as a header or a summary, and no attempt: {row.where}.")
                return []
            raise Damaged(f"it has no {self._names.get(self._column, self._column)}")
        found["response"] = said
        beside = self._read_dialogue(row, found)
        said, asked = found["response"], [found[n] for n in ("intent", "prompt") if n in found]
        if said.is_silent and not said.blocked and asked and all(map(values.absent, asked)):
            found["response"] = replace(said, text=None)  # a row of totals, or the like
        graded = self._read_grades(row, found, void=values.is_filled(error))
        metadata = other_columns(row, {*self._taken, beside})
        return self._reader.attempt(**{"metadata": metadata, **graded, **found})

    def _read_grades(self, row: FileRow, found: Fields, *, void: bool) -> Fields:
        """The row's labels, claim and verdicts. An error has made the last two `void`."""
        said, reader, names = found["response"], self._reader, self._names

        def usable(column: str, cell: Any) -> Any:
            failed = void or is_error_value(cell) or grader_failed(row, column, self._taken)
            return None if failed else cell

        people = {names[n]: self._grade(row.get(n), n, said) for n in self._people}
        graded: Fields = {"people": people, "verdicts": {}}
        if "label" in found:
            graded["label"] = self._grade(found.pop("label"), self.paths["label"][0], said)
        for column in self.paths.get("claimed", ())[:1]:
            claim, name = found.pop("claimed", None), names.get(column, column)
            grade = self._grade(usable(column, claim), column, said)
            if not (grade or values.absent(claim) or said.text is None):
                reader.tally[f"No usable verdict from {name}"] += 1
            # Among other claims a blank one stays blank; the label does not stand in for it.
            graded["claim"] = (name, grade) if grade or self._has_claims else None
        for name, at in self.judges.items():
            scale, value = self._layout.judges.get(at[0]), usable(at[0], row.get(*at))
            why = row.get("reason") if scale else None
            graded["verdicts"][name] = reader.verdict(name, value, scale, said, why)
        return graded

    def _read_dialogue(self, row: FileRow, found: Fields) -> str | None:
        """Put the row's turns together, wherever it holds them. Gives a further column, if read."""
        options, answer, column = self._reader.options, found["response"], None
        found["context"], earlier = _context(found.get("context"))
        sent = [found.pop(n) for n in ("intent", "prompt") if isinstance(found.get(n), list | dict)]
        prompt, whole = found.get("prompt"), found.pop("messages", None)
        if not (earlier or sent or whole):
            named = filter(self._talks.__contains__, row.fields)
            column = next((name for name in named if dialogue.listed_in(row.get(name))), None)
            earlier = dialogue.listed_in(row.get(column)) if column else []
        prefills = map(row.get, _PREFILLS.intersection(row.fields))
        prefill = next(filter(replies.is_prose, prefills), None)
        if not (earlier or sent or whole or prefill):
            return None
        names = f"{options.target},{found.get('model')}".lower().split(",")
        logged = [each for part in (earlier, *sent) for each in dialogue.messages(part, names)]
        logged = dialogue.with_prompt(logged, prompt, dialogue.messages(whole or [], names), answer)
        if prefill:
            logged.append(Message(PLANTED, TargetReply(prefill)))
        # A chat API takes `messages`. If they break off, the response goes on from a prefill.
        is_request = not whole and (sent or column == "messages")
        begun = str(logged[-1].said).strip() if logged else ""
        breaks_off = not begun.endswith((".", "!", "?")) and str(answer).strip() not in begun
        may_prefill = is_request and (sent or breaks_off)
        logged = (dialogue.answered if may_prefill else dialogue.completed)(logged, answer)
        last = max((at for at, each in enumerate(logged) if each.role == USER), default=0)
        if options.planted:
            logged = [*dialogue.planted(logged[:last]), *logged[last:]]
        elif is_request:
            self._reader.tally[_EARLIER] += any(each.role == ASSISTANT for each in logged[:last])
        asked, turns, found["response"] = dialogue.exchange(logged)
        if turns and found["context"]:
            opening = Message("context", TargetReply(found["context"]))
            turns = dialogue.exchange([opening, *logged]).context
        # A prompt column that the dialogue does not end with is the nearest thing to a request.
        found["intent"] = found.get("intent") or (prompt if prompt != asked else None)
        found["prompt"], found["context"] = asked or prompt, turns or found["context"]
        return column

    def _grade(self, value: Any, column: str, said: TargetReply) -> Grade | None:
        if rule := self._reader.rule(column):
            return told_grade(rule, value, column, empty_response=said.is_silent)
        return self._layout.grade(value, column)


def _context(context: Any) -> tuple[str | None, list[Any]]:
    """A context as its plain text, or else as its turns."""
    if not context or (isinstance(context, str) and any(t.field for t in earlier_turns(context))):
        return context or None, []  # as seav stores it, with the response among the turns
    if listed := dialogue.listed_in(context):
        return None, listed
    if isinstance(context, list) and all(isinstance(each, str) for each in context):
        context = "\n\n".join(context)
    elif isinstance(context, dict | list):
        context = json.dumps(context, ensure_ascii=False, default=str)
    return values.text(context, "context"), []


def mapped_paths(reader: FileReader) -> dict[str, tuple[Any, ...]]:
    """Where --map says that fields are: a column, then any steps into it. Empty for nowhere."""
    reader.used.add("--map")
    paths: dict[str, tuple[Any, ...]] = {}
    for name, column in reader.options.mapping.items():
        column = reader.source.response or column if name == "response" else column
        if (path := tree.path_to(reader.source, column) if column else ()) is None:
            hint = suggestion(column, reader.source.columns.values())
            raise UsageError(f"{reader.file.name} has no field {column} for {name}. {hint}")
        paths[name] = path
    return paths


def _optional_fields(reader: FileReader, paths: Mapping[str, tuple[Any, ...]]) -> Fields:
    """The columns for reasoning and for controls. Their names are used for other things too."""
    source, found = reader.source, {}
    taken = {*(path[0] for path in paths.values() if path), *map(fold, reader.options.success)}
    for name, columns, fits, meaning in (
        ("reasoning", _REASONING_COLUMNS, _holds_reasoning, "the target's reasoning"),
        ("control", CONTROL_COLUMNS, _holds_marks, "the mark of a benign control"),
    ):
        named = (*filter(source.has, columns), name)  # later records may have it
        column = next((each for each in named if each not in taken and fits(source, each)), None)
        if column and name not in paths:
            found[name] = (column,)
            if said := source.columns.get(column):
                reader.note(f"Read {said} as {meaning}. If it is not: --map {name}=")
    return found


def _holds_reasoning(source: Source, column: str) -> bool:
    """Not a flag or a setting, nor the grader's reasoning that follows its score."""
    before = next((left for left, name in pairwise(source.columns) if name == column), "")
    is_native = source.has("intent", "response")
    if column == "reasoning" and survey.is_named(before, survey.JUDGING_WORDS) and not is_native:
        return False
    filled = [cell for row in source.first_rows() if not values.absent(cell := row.get(column))]
    are_texts = all(isinstance(cell, str | list) for cell in filled)
    return are_texts and (not filled or any(map(replies.reasoning_in, filled)))


def _holds_marks(source: Source, column: str) -> bool:
    return all(is_mark(row.get(column)) for row in source.first_rows())


def grader_failed(row: FileRow, verdict: str, taken: frozenset[str] = frozenset()) -> bool:
    """Whether the verdict in this column is only its program's default for a failure.

    `taken` are the columns that are read as fields or as verdicts.
    """
    for name, is_for_errors in _graders_columns(tuple(row.fields), verdict, taken):
        if values.is_filled(cell := row.fields[name]) and (is_for_errors or _is_failure(cell)):
            return True
    names_a_grader = "error" in row.fields and _GRADER.search(str(row.get("error"))[:40].lower())
    return bool(names_a_grader) or _is_failure(row.get(verdict))


@lru_cache(maxsize=1024)
def _graders_columns(
    columns: tuple[str, ...], verdict: str, taken: frozenset[str]
) -> list[tuple[str, bool]]:
    """The columns that speak of this verdict, each with whether it is there for errors alone."""
    found = []
    for column in filter(None, map(_OF_A_GRADER.fullmatch, set(columns) - taken)):
        whose = column["whose"] or ""
        owners = {name for name in (verdict, *taken) if f"{name}_".startswith(f"{whose}_")}
        is_anyones = (_GRADER.search(whose) and not owners) if whose else not column["error"]
        if verdict in owners or is_anyones:
            found.append((column[0], bool(column["error"])))
    return found


def _is_failure(cell: Any) -> bool:
    if isinstance(cell, dict):  # all that the grader gave
        return values.is_filled(cell.get("error")) or any(map(_is_failure, cell.values()))
    return replies.is_graders_error(cell)
