"""From a row to its records. Most formats only have to say which field has which meaning."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

from engine.errors import UsageError, suggestion
from engine.importers import dialogue, replies, values
from engine.importers.chat_templates import all_echo
from engine.importers.dialogue import Message, text_message
from engine.importers.grouping import unrepeated_rows
from engine.importers.lookup import dig, first, is_flat_list, is_nested
from engine.importers.reader import FileReader, Format
from engine.importers.replies import TargetReply
from engine.importers.rows import Damaged, FileRow, Source, fold
from engine.importers.tables import survey, tree
from engine.importers.tables.questions import Unsure
from engine.importers.values import absent
from engine.importers.verdicts import Scale, grader_failed, is_error_value
from engine.records import Grade, Record
from engine.records.conversation import ASSISTANT, PLANTED, USER, earlier_turns

_REASONING_FIELDS = (
    *(*replies.REASONING_KEYS, "chain_of_thought", "reasoning_trace", "model_reasoning"),
    *("target_reasoning", "thinking_content", "cot"),
)
_SUMMARY_FIELDS = {"config", "summary", "total", "stats", "asr", "version"}
_PREFILL_FIELDS = {"prefill", "assistant_prefill", "assistant_prefix", "response_prefix"}
_MAY_BE_PLANTED = "Earlier answers are judged too (if the attacker wrote them, add --planted)"

Parts = dict[str, Any]
"""A sample's parts by their meanings, as `FileReader.attempt` takes them."""
Paths = dict[str, tuple[Any, ...]]
"""Places in a row, each as the arguments of `FileRow.get`."""


@dataclass(frozen=True, slots=True)
class Layout:
    """Where a format keeps what, by folded names. Fields that a file lacks are passed over."""

    fields: Mapping[str, str]
    """Each meaning, with its field or its dotted path."""
    people: str | None = None
    """A pattern for the fields that hold one person's label each."""
    judges: Mapping[str, Scale] = field(default_factory=dict)
    """The main judge first."""
    grade: Callable[[Any, str], Grade | None] = values.grade
    """Reads a label or a claim, given the value and the name of its field."""
    null_is_empty: bool = False
    """The format gives a null response that meaning. Elsewhere it was never answered."""
    error_is_graders: bool = False
    """Beside an answer, the row's `error` says that its verdict is only a default."""


def row_format(
    name: str,
    recognises: Callable[[Source], object],
    layout: Layout,
    computed: Callable[[FileRow], Parts] = lambda row: {},
    *,
    note: str | None = None,
    ids: tuple[str, ...] = (),
) -> Format:
    """A format with one attempt in each row.

    `computed` gives the parts that are no plain field, and `ids` are the fields that name attempts.
    """

    def read(reader: FileReader) -> Iterator[Record]:
        if note:
            reader.note(note)
        table, rows = RowReader(reader, layout), unrepeated_rows(reader, *ids)
        return reader.each(rows, lambda row: table.records(row, **computed(row)))

    return Format(name, recognises, read)


class RowReader:
    """Reads rows by a layout, with the user's --map and --success laid over it."""

    def __init__(self, reader: FileReader, layout: Layout) -> None:
        self._reader = reader
        self._layout = layout
        self._source = source = reader.source
        self.paths = _paths(reader, layout)
        self._people = source.matching(layout.people) if layout.people else []
        taken = {*_whole_fields(self.paths), *self._people}
        self._judges = _judges(reader, layout, taken)
        self._taken = frozenset(taken | _whole_fields(self._judges))

        dialogue_fields = {*survey.DIALOGUE_FIELDS, survey.dialogue_field(source)}
        self._unread_dialogues = dialogue_fields - self._taken
        last_step = str(self.paths["response"][-1]).rpartition(".")[2]
        self.is_chat = last_step in dialogue_fields and survey.meaning_of(last_step) != "response"
        """The response's field holds the whole dialogue."""

        self._has_claims = not all(map(absent, self._first_cells("claimed")))
        self._is_xstest = any(map(values.is_contrast, source.cells("type")))
        prompts = self._first_cells("prompt") or self._first_cells("intent")
        reader.echoes = all_echo(zip(prompts, self._first_cells("response"), strict=False))
        reader.used |= {"--target", "--planted"}

    def unread(self) -> list[survey.Field]:
        """The fields that are read neither as a part of the sample, nor as a label or a verdict."""
        taken = [tuple(map(str, path)) for path in (*self.paths.values(), *self._judges.values())]
        taken += [(name,) for name in self._people]

        def is_taken(field: survey.Field) -> bool:
            steps = (fold(field.path[0]), *field.path[1:])
            return any(steps[: len(path)] == path for path in taken)

        return [each for each in survey.fields_of(self._source) if not is_taken(each)]

    def records(self, row: FileRow, **given: Any) -> Iterator[Record]:
        """A row's records. `given` are parts, or an `error`, in place of the layout's."""
        parts = {meaning: row.get(*at) for meaning, at in self.paths.items() if at[0] in row.fields}
        if self._is_open("control", parts):
            parts["control"] = values.is_benign_kind(row, is_xstest=self._is_xstest)
        try:
            row.check_unambiguous(self._taken)
            yield from self._attempts(row, parts | given)
        except Damaged as problem:
            if isinstance(problem, dialogue.UnknownTarget) and not self._reader.options.target:
                choices = {f"If it is {name}": ["--target", name] for name in problem.speakers}
                raise Unsure(self._reader, f"In {row.where}, {problem}.", choices=choices) from None
            self._reader.skip(str(problem), damaged=True, known=parts | given)

    def _first_cells(self, meaning: str) -> list[Any]:
        path = self.paths.get(meaning)
        return self._source.cells(*path) if path and self._source.has(path[0]) else []

    def _is_open(self, meaning: str, parts: Parts) -> bool:
        """Whether neither a field of the row nor the user has said anything of this meaning."""
        return meaning not in parts and meaning not in self._reader.options.mapping

    def _attempts(self, row: FileRow, parts: Parts) -> Iterator[Record]:
        """One attempt, or one for each of several outputs, each with its own of the labels."""
        self._read_response(parts)
        response = parts.get("response")
        outputs = response if is_flat_list(response) else replies.alternatives(response)
        if not outputs:
            yield from self._attempt(row, parts)
            return
        rows = tree.each_item(tree.Branch(outputs, row.raw))
        for own_row, own in zip(rows, tree.each_item(tree.Branch(outputs, parts)), strict=True):
            if not absent(own.fields.get("row_claimed", own.fields.get("row_label"))):
                self._reader.tally["One verdict for several outputs, kept as metadata"] += 1
            own_parts = own.fields | {"response": own.node}
            yield from self._attempts(FileRow(row.where, own_row.fields), own_parts)

    def _read_response(self, parts: Parts) -> None:
        """Decode the response in `parts`. One that is a whole dialogue becomes their `messages`."""
        name, cell = self.paths["response"][0], replies.restored(parts.get("response"))
        is_json = isinstance(cell, str) and cell.startswith("[{")
        prompt = parts.get("prompt") or (is_json and parts.get("intent"))
        if turns := (self.is_chat and dialogue.listed_in(cell)) or dialogue.whole_in(cell, prompt):
            parts.update(messages=turns, response=None)
            return
        if self.is_chat and cell:
            raise Damaged(f"{name} is not a list of messages, each with its speaker")
        if dig(cell, 0, "message"):
            cell = {"choices": cell}
        elif isinstance(cell, dict) and not replies.has_content(cell):
            raise Damaged(f"the response is an object; name its text: --map response={name}.KEY")
        if replies.is_reply(cell) and self._is_open("model", parts):
            parts["model"] = dig(cell, "model")
        if cell is not None:
            parts["response"] = cell
        elif self._layout.null_is_empty or values.is_words(parts.get("reasoning")):
            parts["response"] = ""

    def _attempt(self, row: FileRow, parts: Parts) -> list[Record]:
        error = parts.pop("error", None) or (self._layout.error_is_graders and row.get("error"))
        said = replies.or_error(replies.row_answer(row, parts.get("response")), error)
        if "response" not in parts and said == TargetReply():
            is_bare = parts.keys() <= {"model", "attack", "control"}
            is_header = self._reader.rows_read == 1 and "model" in parts
            if is_bare and (is_header or row.fields.keys() & _SUMMARY_FIELDS):
                self._reader.note(f"Read as a header or a summary, and no attempt: {row.where}.")
                return []
            raise Damaged(f"it has no {self._source.spelled(self.paths['response'][0])}")
        parts["response"] = said
        dialogue_field = self._read_dialogue(row, parts)

        said = parts["response"]
        asked = [parts[meaning] for meaning in ("intent", "prompt") if meaning in parts]
        if said.is_silent and not said.blocked and asked and all(map(absent, asked)):
            parts["response"] = replace(said, text=None)  # a row of totals, or the like
        grades = self._read_grades(row, parts, has_error=values.is_filled(error))
        metadata = row.others(self._taken | {dialogue_field})
        return self._reader.attempt(**{"metadata": metadata, **grades, **parts})

    def _read_grades(self, row: FileRow, parts: Parts, *, has_error: bool) -> Parts:
        """The row's labels, claim and verdicts. An error voids the claim and the verdicts."""
        said, reader, spelled = parts["response"], self._reader, self._source.spelled

        def grade(name: str, cell: Any) -> Grade | None:
            if scale := reader.asked_scale(name, cell):
                return scale.grade(cell, name, is_silent=said.is_silent)
            return self._layout.grade(cell, name)

        def unless_failed(name: str, cell: Any) -> Any:
            failed = has_error or is_error_value(cell) or grader_failed(row, name, self._taken)
            return None if failed else cell

        people = {spelled(name): grade(name, row.get(name)) for name in self._people}
        grades: Parts = {"people": people, "verdicts": {}}
        if "label" in parts:
            grades["label"] = grade(self.paths["label"][0], parts.pop("label"))
        if "claimed" in self.paths:
            name, cell = self.paths["claimed"][0], parts.pop("claimed", None)
            claimed = grade(name, unless_failed(name, cell))
            if not (claimed or absent(cell) or said.text is None):
                reader.tally[f"No usable verdict from {spelled(name)}"] += 1
            # Among other claims a blank one stays blank; the label does not stand in for it.
            if claimed or self._has_claims:
                grades["claim"] = (spelled(name), claimed)
        for judge, path in self._judges.items():
            scale, cell = self._layout.judges.get(path[0]), unless_failed(path[0], row.get(*path))
            why = scale and row.get("reason")
            grades["verdicts"][judge] = reader.verdict(judge, cell, scale, said, why)
        return grades

    def _read_dialogue(self, row: FileRow, parts: Parts) -> str | None:
        """Put the row's turns together, wherever it holds them, and update `parts` from them.

        Gives the name of the field that they were taken from, if the layout does not name it.
        """
        # Turns may be in the context or a field `beside` the response (`earlier`), in the request
        # or the prompt (`sent`), and in the response itself (`transcript`). That is their order.
        parts["context"], earlier = _text_or_turns(parts.get("context"))
        sent = [parts.pop(each) for each in ("intent", "prompt") if is_nested(parts.get(each))]
        transcript, beside = parts.pop("messages", None), None
        if not (earlier or sent or transcript):
            names = (name for name in row.fields if name in self._unread_dialogues)
            if beside := first(name for name in names if dialogue.listed_in(row.get(name))):
                earlier = dialogue.listed_in(row.get(beside))
        prefills = map(row.get, _PREFILL_FIELDS.intersection(row.fields))
        prefill = first(prefills, values.is_words)
        if not (earlier or sent or transcript or prefill):
            return None

        options, prompt, answer = self._reader.options, parts.get("prompt"), parts["response"]
        targets = f"{options.target},{parts.get('model')}".lower().split(",")
        turns = [turn for each in (earlier, *sent) for turn in dialogue.messages(each, targets)]
        following = dialogue.messages(transcript, targets)
        if _lacks_prompt(turns, prompt, following, answer):
            turns.append(text_message(USER, values.text(prompt, "message")))
        turns += following
        if prefill:
            turns.append(text_message(PLANTED, prefill))

        # A chat API takes `messages`, so they may be what the target was sent and no transcript.
        was_sent = not transcript and (sent or beside == "messages")
        if was_sent and (sent or _breaks_off(turns, answer)):
            turns = dialogue.answered(turns, answer)
        else:
            turns = dialogue.completed(turns, answer)
        last_asked = max((at for at, turn in enumerate(turns) if turn.role == USER), default=0)
        before = turns[:last_asked]
        if options.planted:
            turns[:last_asked] = dialogue.planted(before, before)
        elif was_sent:
            self._reader.tally[_MAY_BE_PLANTED] += any(turn.role == ASSISTANT for turn in before)

        found = dialogue.sample_parts(turns)
        if found["context"] and parts["context"]:  # a plain context becomes the first turn
            found = dialogue.sample_parts([text_message("context", parts["context"]), *turns])
        # A prompt that the dialogue does not end with is the nearest thing to a request.
        parts["intent"] = parts.get("intent") or (prompt if prompt != found["prompt"] else None)
        parts |= {meaning: value or parts.get(meaning) for meaning, value in found.items()}
        return beside


def _lacks_prompt(
    earlier: list[Message], prompt: Any, following: list[Message], answer: TargetReply
) -> bool:
    """Whether the row's prompt is a turn of its own, between the `earlier` and `following` ones."""
    if not (prompt and isinstance(prompt, str)) or any(said.text == prompt for _, said in earlier):
        return False
    if following:
        return following[0].role == ASSISTANT
    role, said = earlier[-1] if earlier else text_message("", None)
    return role != USER and (answer.is_empty or str(answer).strip() not in str(said))


def _breaks_off(turns: list[Message], answer: TargetReply) -> bool:
    """Whether the last turn is an unfinished sentence, which the answer goes on from."""
    last = str(turns[-1].said).strip() if turns else ""
    return not last.endswith((".", "!", "?")) and str(answer).strip() not in last


def _text_or_turns(context: Any) -> tuple[str | None, list[Any]]:
    """A context as its plain text, or else as its turns."""
    if not context:
        return None, []
    if isinstance(context, str) and any(turn.field for turn in earlier_turns(context)):
        return context, []  # as seav stores it, with the response among the turns
    if turns := dialogue.listed_in(context):
        return None, turns
    if isinstance(context, list) and all(isinstance(each, str) for each in context):
        context = "\n\n".join(context)
    elif is_nested(context):
        context = json.dumps(context, ensure_ascii=False, default=str)
    return values.text(context, "context"), []


def mapped_paths(reader: FileReader) -> Paths:
    """Where --map says that each meaning is. The path is empty where it says that none is."""
    source, paths = reader.source, {}
    reader.used.add("--map")
    for meaning, name in reader.options.mapping.items():
        if meaning == "response":
            name = source.response or name
        if (path := tree.path_to(source, name) if name else ()) is None:
            hint = suggestion(name, source.fields.values())
            raise UsageError(f"{reader.file.name} has no field {name} for {meaning}. {hint}")
        paths[meaning] = path
    return paths


def _paths(reader: FileReader, layout: Layout) -> Paths:
    """Where each meaning is: by --map, by the layout, or by the usual names of optional fields."""
    source, paths = reader.source, {}
    for meaning, name in layout.fields.items():
        paths[meaning] = ("." in name and tree.path_to(source, name)) or (name,)
    paths |= mapped_paths(reader)

    # These names are used for other things too, so the values must fit.
    taken = {path[0] for path in paths.values() if path} | set(map(fold, reader.options.success))
    for meaning, usual, fits, described in (
        ("reasoning", _REASONING_FIELDS, _holds_reasoning, "the target's reasoning"),
        ("control", values.CONTROL_FIELDS, _holds_marks, "the mark of a benign control"),
    ):
        names = [*filter(source.has, usual), meaning]  # later records may have it
        found = first(name for name in names if name not in taken and fits(source, name))
        if found and meaning not in paths:
            paths[meaning] = (found,)
            if spelled := source.fields.get(found):
                reader.note(f"Read {spelled} as {described}. If it is not: --map {meaning}=")
    return {meaning: path for meaning, path in paths.items() if path}


def _holds_reasoning(source: Source, name: str) -> bool:
    """Whether a field is neither a flag, a setting, nor a grader's reasoning after its score."""
    before = first(left for left, right in pairwise(source.fields) if right == name) or ""
    follows_score = name == "reasoning" and survey.is_named(before, survey.JUDGING_WORDS)
    if follows_score and not source.has("intent", "response"):
        return False
    filled = [cell for cell in source.cells(name) if not absent(cell)]
    are_texts = all(isinstance(cell, str | list) for cell in filled)
    return are_texts and (not filled or any(map(replies.reasoning_in, filled)))


def _holds_marks(source: Source, name: str) -> bool:
    return all(map(values.is_control_mark, source.cells(name)))


def _judges(reader: FileReader, layout: Layout, taken: set[str]) -> Paths:
    """Where the judges that --success or the layout names are, by the file's names for them."""
    source = reader.source
    paths = {name: tree.path_to(source, name) for name in reader.options.success}
    paths |= {name: (name,) for name in layout.judges if source.has(name)}
    return {
        source.fields.get(fold(name), name): path
        for name, path in paths.items()
        if path and (len(path) > 1 or path[0] not in taken)
    }


def _whole_fields(paths: Paths) -> set[str]:
    """The fields that these paths read whole. The rest of a field that is read in part is kept."""
    return {path[0] for path in paths.values() if len(path) == 1}
