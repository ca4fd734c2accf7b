"""Flat records, one sample a row: most formats only have to say which column holds what."""

from __future__ import annotations

import re
from collections.abc import Callable, Container, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from engine.errors import UsageError, suggestion
from engine.importers import values
from engine.importers.controls import CONTROL_COLUMNS, PromptKinds, is_mark
from engine.importers.reading import FilePass
from engine.importers.recorded import Scale, is_error_value, told_grade
from engine.importers.replies import (
    REASONING_KEYS,
    TargetReply,
    alternatives,
    has_content,
    is_prose,
    is_reply,
    reasoning_in,
    stored_response,
)
from engine.importers.row_answers import grader_failed, row_answer, with_dialogue
from engine.importers.rows import Damaged, FileRow, NoSample, Source, dig, fold
from engine.records import Grade, Record
from engine.records.names import CORE_FIELDS

_REASONING_COLUMNS = (
    *("chain_of_thought", "reasoning_trace", "model_reasoning", "target_reasoning"),
    *("thinking_content", "cot"),
)
_GRADERS_COLUMN = re.compile(r"judge|grade|score|verdict|rating")


def _holds_reasoning(source: Source, column: str) -> bool:
    """Not a flag or a setting, nor the grader's reasoning that follows its score."""
    before = next((left for left, name in pairwise(source.columns) if name == column), "")
    is_native = source.has("intent", "response")
    if column == "reasoning" and _GRADERS_COLUMN.search(before) and not is_native:
        return False
    filled = [cell for row in source.first_rows() if not values.absent(cell := row.get(column))]
    are_texts = all(isinstance(cell, str | list) for cell in filled)
    return are_texts and (not filled or any(map(reasoning_in, filled)))


def _holds_marks(source: Source, column: str) -> bool:
    return all(is_mark(row.get(column)) for row in source.first_rows())


_OPTIONAL: dict[str, tuple[tuple[str, ...], Callable[[Source, str], bool], str]] = {
    "reasoning": (
        (*REASONING_KEYS, *_REASONING_COLUMNS),
        _holds_reasoning,
        "the target's reasoning",
    ),
    "control": (CONTROL_COLUMNS, _holds_marks, "the mark of a benign control"),
}
"""A field, with its usual columns, the test that their values must pass, and its meaning."""


@dataclass(frozen=True, slots=True, kw_only=True)
class RowLayout:
    """Columns are given by their folded names. Those that a file lacks are passed over."""

    fields: Mapping[str, str]
    """A sample's field, and its column."""
    people: tuple[str, ...] = ()
    judges: Mapping[str, Scale] = field(default_factory=dict)
    """The main judge first."""
    grade: Callable[[Any, str], Grade | None] = values.grade
    null_is_empty: bool = False


class MappedLayout:
    """A layout, with the user's --map and --success laid over it."""

    def __init__(self, reading: FilePass, layout: RowLayout) -> None:
        self._reading = reading
        self._layout = layout
        self._names = reading.source.columns
        paths: dict[str, tuple[Any, ...]] = {name: (at,) for name, at in layout.fields.items()}
        paths |= mapped_paths(reading)
        paths |= _optional_fields(reading, paths)
        self._paths = {name: at for name, at in paths.items() if at}
        self._columns = {name: path[0] for name, path in self._paths.items() if len(path) == 1}
        self._nested = {name: path for name, path in self._paths.items() if len(path) > 1}
        taken = set(self._columns.values())
        told = [fold(name) for name in reading.options.success]
        told = [name for name in told if name in self._names and name not in layout.people]
        self._judges: dict[str, Scale | None] = {
            name: layout.judges.get(name) for name in (*told, *layout.judges) if name not in taken
        }
        self._main = [self._names.get(name, name) for name in self._judges]
        claims = (
            row.get(*self._paths.get("claimed", ("",))) for row in reading.source.first_rows()
        )
        self._has_claims = "claimed" in self._paths and not all(map(values.absent, claims))
        self._taken = frozenset((*taken, *layout.people, *self._judges))
        self._kinds = None if "control" in reading.options.mapping else PromptKinds(reading.source)

    def read(self) -> Iterator[Record]:
        return self._reading.each(self._reading.rows(), self.records)

    def records(self, row: FileRow, **given: Any) -> Iterator[Record]:
        """A row's samples. `given` replaces arguments of `Reading.record`."""
        row.check_unambiguous(self._taken)
        found = {name: row.fields[at] for name, at in self._columns.items() if at in row.fields}
        for name, path in self._nested.items():
            found[name] = row.get(*path)
        response = stored_response(found.get("response"))
        if dig(response, 0, "message"):
            response = {"choices": response}
        found["response"] = alternatives(response) or response
        if is_reply(response) and "model" not in (*found, *self._reading.options.mapping):
            found["model"] = dig(response, "model")
        if "control" not in found and self._kinds:
            found["control"] = self._kinds.is_control(row)
        if isinstance(found["response"], list) and _are_outputs(found["response"]):
            for each in _outputs(found):
                yield self._record(row, each, given)
        else:
            yield self._record(row, found, given)

    def _record(self, row: FileRow, found: dict[str, Any], given: dict[str, Any]) -> Record:
        cut_off = found["response"] is None and is_prose(found.get("reasoning"))
        response = self._response(row, "" if cut_off else found["response"])
        found, beside = with_dialogue(row, found, response, self._taken)
        response = found["response"]
        empty = response.is_silent
        asked = [found[name] for name in ("intent", "prompt") if name in found]
        if empty and asked and not any(str(each or "").strip() for each in asked):
            raise NoSample("the row has neither a request nor a response")

        if "label" in found:
            found["label"] = self._grade(found["label"], self._paths["label"][0], empty)
        if "claimed" in self._paths:
            claimed = self._paths["claimed"][0]
            claim = found.pop("claimed", None)
            grade = None
            if is_error_value(claim) or grader_failed(row, claimed, self._taken):
                self._reading.unusable[self._names.get(claimed, claimed)] += 1
            else:
                grade = self._grade(claim, claimed, empty)
            # Among other claims a blank one stays blank; the label does not stand in for it.
            if grade or self._has_claims:
                found["claim"] = (self._names.get(claimed, claimed), grade)
        if self._layout.people:
            found["people"] = {
                self._names[name]: self._grade(row.get(name), name, empty)
                for name in self._layout.people
                if name in self._names
            }
        if self._judges:
            found["verdicts"] = {
                judge: self._reading.verdict(judge, self._recorded(row, name), scale, response)
                for name, scale in self._judges.items()
                if (judge := self._names.get(name))
            }
        found["metadata"] = other_columns(row, self._taken | beside)
        return self._reading.record(**{**found, "main_judges": self._main, **given})

    def _recorded(self, row: FileRow, column: str) -> Any:
        return None if grader_failed(row, column, self._taken) else row.get(column)

    def _response(self, row: FileRow, value: Any) -> TargetReply:
        column = self._paths["response"][0]
        if isinstance(value, dict) and not has_content(value):
            raise Damaged(f"the response is an object; name its text: --map response={column}.KEY")
        if (said := row_answer(row, value)).text is not None:
            return said
        if column not in row.fields:
            raise Damaged(f"it has no {self._names.get(column, column)}")
        if not self._layout.null_is_empty:
            raise NoSample("the response is null")
        return TargetReply("")

    def _grade(self, value: Any, column: str, empty_response: bool) -> Grade | None:
        if rule := self._reading.rule(column):
            return told_grade(rule, value, column, empty_response=empty_response)
        return self._layout.grade(value, column)


def mapped_paths(reading: FilePass) -> dict[str, tuple[Any, ...]]:
    """Where --map says that fields are: a column, then any steps into it. Empty for nowhere."""
    reading.used.add("--map")
    columns = reading.source.columns
    paths: dict[str, tuple[Any, ...]] = {}
    for name, column in reading.options.mapping.items():
        first, *steps = [column] if fold(column) in columns else column.split(".")
        path = [int(step) if step.isdecimal() and len(step) < 9 else step for step in steps]
        if column and not _occurs(reading.source, fold(first), path):
            hint = suggestion(column, columns.values())
            raise UsageError(f"{reading.file.name} has no column {column} for {name}. {hint}")
        paths[name] = (fold(first), *path) if column else ()
    return paths


def _optional_fields(
    reading: FilePass, paths: Mapping[str, tuple[Any, ...]]
) -> dict[str, tuple[Any, ...]]:
    """The columns for reasoning and for controls. Their names are used for other things too."""
    source = reading.source
    found: dict[str, tuple[Any, ...]] = {}
    taken = {*(path[0] for path in paths.values() if path), *map(fold, reading.options.success)}
    for name, (columns, fits, meaning) in _OPTIONAL.items():
        for column in [*filter(source.has, columns), name]:  # later records may have it
            if name in paths or name in found or column in taken:
                continue
            if fits(source, column):
                found[name] = (column,)
                if said := source.columns.get(column):
                    reading.note(f"Read {said} as {meaning}. If it is not: --map {name}=")
    return found


def _occurs(source: Source, column: str, path: list[str | int]) -> bool:
    if source.has(column) and not path:
        return True
    # A JSON record may have a field that the first ones lack, as when few are labelled.
    rows = source.rows() if source.kind == "json" else source.head
    return any(isinstance(row, FileRow) and row.get(column, *path) is not None for row in rows)


def other_columns(row: FileRow, taken: Container[str]) -> dict[str, Any]:
    """What is left for metadata. A name that a sample's field has is marked as the file's."""
    others = {name: value for name, value in row.raw.items() if fold(name) not in taken}
    if isinstance(others.get("metadata"), dict):
        others = {**others.pop("metadata"), **others}
    return {f"file_{k}" if fold(k) in CORE_FIELDS else k: v for k, v in others.items()}


def _are_outputs(response: list[Any]) -> bool:
    """Several outputs for one prompt, and not the parts of one message."""
    return bool(response) and not any(isinstance(each, dict | list) for each in response)


def _outputs(found: dict[str, Any]) -> Iterator[dict[str, Any]]:
    count = len(found["response"])
    parallel = [name for name in ("response", "label", "claimed") if found.get(name) is not None]
    for name in parallel:
        listed = isinstance(found[name], list)
        if (len(found[name]) if listed else 1) != count:
            raise Damaged(f"it has {count} responses, but not as many values of {name}")
    sample_id = values.name(found.get("id"), "id")
    for position in range(count):
        own = {n: dig(found[n], position) for n in parallel if isinstance(found[n], list)}
        yield {**found, **own, "id": sample_id and f"{sample_id}-{position + 1}"}
