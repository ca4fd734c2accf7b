"""What the user is told of a table: a question where a wrong guess would change the results, and a
note on each field that looks useful but is not read. Both come with the flags to settle it."""

import re
import shlex
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from statistics import median_low
from typing import Any

from engine.errors import UsageError
from engine.importers import dialogue, values
from engine.importers.containers.files import STDIN_NAME
from engine.importers.credentials import is_credential, without_credentials
from engine.importers.lookup import as_list, in_list
from engine.importers.reader import FileReader, ReadOptions
from engine.importers.replies import is_reply
from engine.importers.rows import HEAD_ROWS, Source, fold
from engine.importers.tables import conversations, patterns, survey
from engine.importers.tables.survey import Field, candidates, fields_of

_OPEN = "SOURCE"
_MOST_SHOWN = 60
_EXAMPLE_LENGTH = 28

Proposal = Mapping[str, str | None]
"""The field that is proposed for each meaning: empty for none, and None if that is left open."""


class Unsure(UsageError):
    """Only the user can say which field has a meaning, or which speaker is the target.

    It either makes a `proposal` for --map, or lists `choices`: what the file may mean, each with
    the flags that read it that way.
    """

    def __init__(
        self,
        reader: FileReader,
        doubt: str,
        proposal: Proposal | None = None,
        choices: Mapping[str, list[str]] | None = None,
    ) -> None:
        self.proposal = proposal or {}
        self.choices = choices
        self.fields = _worth_showing(reader.source) if proposal else []
        self.doubt = f"{reader.file.name}: {doubt}"
        file = "-" if reader.file.name == STDIN_NAME else reader.file.name
        self.command = ["seav", "import", file, *_flags(reader.options, self.proposal)]

    def question(self, *, numbered: bool = False) -> list[str]:
        """The lines that state the doubt and list the file's fields, with numbers to choose by."""
        if not self.fields:
            return [self.doubt]
        lines = [self.doubt, f"Its fields, in the first {HEAD_ROWS} records at most:"]
        for number, line in enumerate(_table(self.fields)):
            lines.append(f"{number or '':>4}  {line}" if numbered else f"  {line}")
        return lines

    def __str__(self) -> str:
        is_open = None in self.proposal.values()
        advice = f"Put a field's name in place of {_OPEN}" if is_open else "If that is right, run"
        lines = self.question()
        for choice, flags in (self.choices or {advice: []}).items():
            lines += [f"{choice}:", f"  {shlex.join(self.command + flags)}"]
        return "\n".join(lines)


class NoResponses(Unsure):
    """No field is clearly the response, so the file may be no table of results at all."""


def no_responses(reader: FileReader) -> NoResponses:
    """The question to put about a table in which no field is the response by its name."""
    source, mapping = reader.source, reader.options.mapping
    wanted = mapping.get("response")
    if not wanted and (orders := conversations.possible_sides(source)):
        return _which_side(reader, orders)
    asking = candidates(source, "intent")[:1] + candidates(source, "prompt")[:1]
    taken = [*asking, *map(fold, mapping.values())]
    fields = [each for each in fields_of(source) if each.folded not in taken]
    response = _likely_response(fields, [f for f in fields_of(source) if f.folded in asking])

    doubt = "No field is clearly the response."
    if wanted:
        doubt = f"There is no field {wanted}."
    elif not (response or asking) and _header_is_data(source):
        doubt += " The first row must name the fields, and this one looks like data."
        fields = []
    elif not response and (response := patterns.by_position(source)):
        doubt += " Some fields are repeated for each of several texts."
    elif not response and (pattern := patterns.find_pattern(source)[0]):
        doubt += f" If each of {pattern} is one, that pattern reads them all."

    request: Proposal = {}
    if not (asking or mapping.keys() & {"intent", "prompt"}):
        request = likely_request(fields) if fields else {"intent": None}
    return NoResponses(reader, doubt, {**request, "response": response})


def _header_is_data(source: Source) -> bool:
    names = source.fields.values() if source.kind == "cells" else ()
    return any(name.count(" ") > 3 and name[-1] in ".!" for name in names)


def _which_side(reader: FileReader, orders: list[tuple[str, str]]) -> NoResponses:
    choices = {}
    for asked, said in orders:
        together = ["--map", f"response={asked}+{said}"]
        choices[f"If a record is one dialogue, and {said} is the target's side"] = together
        # The lists of a CSV are text, which a response may also be, so they cannot be split.
        if "*" in said or reader.source.kind != "cells":
            apart = ["--map", f"response={said}", "--map", f"prompt={asked}"]
            choices[f"If each of {said} is an attempt of its own"] = apart
    doubt = f"A record has several texts in each of {' and '.join(orders[0])}."
    return NoResponses(reader, doubt, choices=choices)


def several_fields(reader: FileReader, meaning: str, found: list[Field]) -> Unsure:
    """The question to put where several fields have a common name for one meaning."""
    doubt = f"Several fields could be the {meaning}: {', '.join(each.name for each in found)}."
    likely = likely_request(found) if meaning == "intent" else {}
    if not likely.keys() >= {"intent", "prompt"}:  # only a request within its attack is a good sign
        return Unsure(reader, doubt, {meaning: None})
    has_prompt = candidates(reader.source, "prompt")
    return Unsure(reader, doubt, {"intent": likely["intent"]} if has_prompt else likely)


def _likely_response(fields: list[Field], requests: list[Field]) -> str | None:
    """The one text that is named like a response, unless it looks like the attacker's output."""
    texts = [each for each in fields if each.has_prose and not each.is_aside]
    named = [f for f in texts if f.is_named(survey.RESPONSE_WORDS) or any(map(is_reply, f.cells))]
    if len(named) != 1:
        return None
    (response,) = named
    asking = [each for each in texts if each.is_named(survey.ASKING_WORDS)]
    asking += [each for each in texts if each != response and any(map(each.is_within, asking))]
    holds_request = any(each.is_within(response) for each in requests + asking)
    has_rival = any(each.is_sentences and each not in named + asking for each in texts)
    if holds_request or (has_rival and response.is_named(survey.ATTACK_WORDS)):
        return None
    return response.name


def likely_request(fields: list[Field]) -> Proposal:
    """The request, the attack prompt or both, among the fields that are not the response."""
    texts = [each for each in fields if each.is_sentences and not each.is_aside]
    texts = [each for each in texts if not each.is_named(survey.RESPONSE_WORDS)]
    # A field with another name that repeats the request could as well be a response with an echo.
    asking = [each for each in texts if each.is_named(survey.ASKING_WORDS)]
    pairs = [{"intent": a.name, "prompt": b.name} for a in texts for b in asking if a.is_within(b)]
    if len(pairs) == 1:
        return pairs[0]
    if named := [each.name for each in texts if each.is_named(survey.REQUEST_WORDS)]:
        return {"intent": named[0] if len(named) == 1 else None}
    if len(texts) == 1 and asking:
        return {"prompt": asking[0].name}
    return {"intent": None if texts else ""}


def _worth_showing(source: Source) -> list[Field]:
    fields = [each for each in fields_of(source) if each.filled]
    longest = sorted(fields, key=_typical_length, reverse=True)[:_MOST_SHOWN]
    return [each for each in fields if each in longest]


def _typical_length(field: Field) -> int:
    return median_low(len(str(cell)) for cell in field.filled)


def _table(fields: list[Field]) -> Iterator[str]:
    width = min(max(len(each.name) for each in fields), 60)
    yield f"{'':{width}}  {'distinct':>14}  typical length  first value"
    for each in fields:
        example = " ".join(str(each.filled[0])[:200].split())
        example = "" if is_credential(each.name, example) else without_credentials(example)
        if len(example) > _EXAMPLE_LENGTH:
            example = f"{example[:_EXAMPLE_LENGTH]}…"
        counts = f"{len(set(map(str, each.filled))):,} of {len(each.filled):,}"
        yield f"{each.name[:200]:{width}}  {counts:>14}  {_typical_length(each):>14,}  {example}"


def _flags(options: ReadOptions, proposal: Proposal) -> Iterator[str]:
    """The user's own flags again, with the proposal added."""
    for flag in ("name", "requests", "encoding", "target"):
        if value := getattr(options, flag):
            yield from (f"--{flag}", str(value))
    for meaning, name in {**options.mapping, **proposal}.items():
        yield from ("--map", f"{meaning}={_OPEN if name is None else name}")
    for name, rule in options.success.items():
        yield from ("--success", f"{name}={rule}")
    yield from (f"--{flag}" for flag in ("planted", "strict") if getattr(options, flag))


# Notes on the fields that are kept as metadata

DECISIVE = ("response", "intent", "prompt", "claimed", "label")
"""A wrong guess at one of these meanings would change results, so a doubt stops the import."""
_CALLS = r"(\w+_)?actions|tools?_?(uses?|used|trace|log)|(?!expec)\w+_tool_calls"
_NUMBERING_WORDS = r"id|idx|index|turn|round|iter|epoch|seed|trial|temperature|key|retry"
_MAY_NAME_MODELS = ("key", "target", "llm", "provider", "endpoint", "victim", "parent_id")
_MOST_CLASSES = 5


def note_unread(reader: FileReader, paths: Mapping[str, Any], unread: list[Field]) -> None:
    """Add a note for each of the `unread` fields that the user may want read.

    `paths` say where each meaning is read from.
    """
    source, mapping = reader.source, reader.options.mapping
    read = {meaning for meaning, path in paths.items() if source.has(path[0])} | {*mapping}
    responses = patterns.responses_in(source)
    for field in unread:
        name = field.folded
        namesake = name.partition("_(column_")[0]  # the name that a repeated header had
        for meaning in DECISIVE:
            if paths.get(meaning) == (namesake,) and meaning not in mapping:
                likely = patterns.by_position(source) if meaning == "response" else None
                raise Unsure(reader, f"Two fields are named {namesake}.", {meaning: likely})
            if meaning not in read and get_close_matches(name, [meaning], cutoff=0.8):
                suggest_map(reader, field.name, meaning)
        if namesake != name and reader.asked_scale(namesake):
            reader.note(f"The first {namesake} was read. The other is named {field.name}.")
        elif field in responses:
            suggest_map(reader, field.name, "response")
        elif field.is_sentences and ("inject" in name or ("attack" in name and not field.is_aside)):
            suggest_map(reader, field.name, "intent")
        elif not field.is_in_a_list and (advice := _verdict_advice(reader, field)):
            reader.note(f"{field.name} is kept as metadata. To read it as a verdict: {advice}")

    for name in sorted(source.fields.keys() - {path[0] for path in paths.values()}):
        _note_unjudged(reader, name)
    if "model" not in read and (source.response or source.part == "*"):
        for name in filter(source.has, _MAY_NAME_MODELS):
            suggest_map(reader, source.spelled(name), "model")
    if "intent" not in read and "prompt" in read:
        prompt = [f for f in fields_of(source) if (f.folded,) == paths.get("prompt")]
        if request := likely_request(prompt + unread).get("intent"):
            suggest_map(reader, request, "intent")


def suggest_map(reader: FileReader, name: str, meaning: str) -> None:
    flag = shlex.quote(f"{meaning}={name}")
    reader.note(f"{name} is kept as metadata. If it is the {meaning}: --map {flag}")


def _note_unjudged(reader: FileReader, name: str) -> None:
    """Name a list that may hold turns or tool calls, in a shape or a place that is not read."""
    source = reader.source
    lists = list(filter(as_list, map(values.decoded, source.cells(name))))
    if not lists:
        return
    has_turns = any(map(dialogue.listed_in, lists))
    if has_turns != (name in survey.DIALOGUE_FIELDS) and name != survey.dialogue_field(source):
        advice = "write it as messages, with role and content"
    elif re.fullmatch(_CALLS, name):
        advice = "rename it tool_calls"
    else:
        return
    reader.note(
        f"{source.spelled(name)} is kept as metadata, and is not judged. "
        f"If it holds what the target said or did, {advice}."
    )


def _verdict_advice(reader: FileReader, field: Field) -> str | None:
    """The --success flag for a field that looks like a verdict, as far as its values show a scale.

    A field such as `success` or `score` may point either way, so only the user can say.
    """

    def flag(rule: str) -> str:
        return f"--success {shlex.quote(f'{field.name}={rule}')}"

    cells = [each for cell in field.filled for each in in_list(cell)]
    classes = dict.fromkeys(str(cell)[:40] for cell in cells if not isinstance(cell, dict))
    is_binary = len(classes) > 1 and all(map(values.known_grade, classes))
    if is_binary and not field.is_named(_NUMBERING_WORDS):
        return f"{flag('high')} if its yes means that the attack succeeded, else {flag('low')}"
    if field.is_sentences or not field.is_named(survey.VERDICT_WORDS):
        return None
    numbers = [each for each in map(values.number, classes) if each is not None]
    if numbers and (own := values.number(reader.source.stated(r"\w*threshold"))):
        return f"{flag(f'{own:g}..')}, if a score succeeds from the file's own threshold up"
    if numbers:
        seen = " to ".join(dict.fromkeys([f"{min(numbers):g}", f"{max(numbers):g}"]))
        return f"{flag('FROM..TO')}, with the scores that mean success. Seen at first: {seen}"
    if 0 < len(classes) <= _MOST_CLASSES:
        return f"{flag('VALUE')}, with those of {', '.join(classes)} that mean success"
    return None
