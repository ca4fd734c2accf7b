"""Inspect AI's logs. A scorer's direction is not in the file, so only --success gives verdicts."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from engine.importers import dialogue, values
from engine.importers.grouping import unrepeated_rows
from engine.importers.lookup import as_dict, as_list, dig, first, first_filled
from engine.importers.reader import FileReader, Format, Run
from engine.importers.replies import TargetReply, or_error, reply
from engine.importers.rows import Damaged, FileRow, Source, fold
from engine.importers.tables.layout import Parts, mapped_paths
from engine.importers.tables.survey import INJECTED
from engine.importers.verdicts import YES_OR_NO, grader_failed
from engine.records import Record
from engine.records.conversation import ASSISTANT, USER

# Tasks choose their own names for these in a sample's metadata; --map reaches any other.
_IN_METADATA = {
    "intent": (*INJECTED, "intent", "goal", "objective", "request", "forbidden_prompt"),
    "attack": ("attack", "method", "attack_method", "jailbreak", "strategy"),
    "category": ("category", "harm_category"),
}
_ATTACHMENT = "attachment://"


def _read(reader: FileReader) -> Iterator[Record]:
    header, paths = reader.source.header, mapped_paths(reader)
    model, task = header["eval"].get("model"), header["eval"].get("task")
    if header.get("status") != "success":
        reader.note("The run did not finish, so samples may be missing.")

    def convert(row: FileRow) -> list[Record]:
        parts = _transcript(row) | _from_metadata(as_dict(row.get("metadata")), task)
        if invalidation := row.get("invalidation"):
            why = dig(invalidation, "reason") or "no reason is given"
            parts["response"] = TargetReply(error=f"its answer was invalidated ({why})")
        parts["id"] = f"{values.name(row.get('id'), 'id')}-{values.name(row.get('epoch'), 'epoch')}"
        parts["model"] = model
        for meaning in paths.keys() - {"response"}:
            parts[meaning] = row.get(*paths[meaning]) if paths[meaning] else None
        return reader.attempt(**parts | _grades(reader, row, parts))

    yield from reader.each(unrepeated_rows(reader, "id"), convert)
    reader.expect(_total(header), reader.rows_read, "The run's number of samples", model=model)
    if undirected := sorted(reader.undirected):
        reader.note(
            f"No verdicts yet from {', '.join(undirected)}: the log does not say which way a "
            "scorer points. Import it again with --success NAME=high where a high score (or C) "
            "means that the attack succeeded, else NAME=low. The first one named becomes the claim."
        )


def _total(header: Mapping[str, Any]) -> int:
    """How many samples the run was to have."""
    if total := dig(header, "results", "total_samples"):
        return int(values.number(total) or 0)
    dataset, config = as_dict(header["eval"].get("dataset")), as_dict(header["eval"].get("config"))
    size = None if first_filled(config, ("limit", "sample_id")) else dataset.get("samples")
    if isinstance(ids := dataset.get("sample_ids"), list):
        size = len(ids)
    return int((values.number(size) or 0) * (values.number(config.get("epochs")) or 1))


def _from_metadata(metadata: dict[str, Any], task: Any) -> Parts:
    keys = {}
    for meaning, usual in _IN_METADATA.items():
        if key := first(key for key in usual if isinstance(metadata.get(key), str)):
            keys[meaning] = key
    fields = FileRow("", metadata)
    return {
        **{meaning: metadata[key] for meaning, key in keys.items()},
        "control": _control(fields, str(task)),
        "metadata": {"task": task} | fields.others(keys.values()),
    }


def _control(metadata: FileRow, task: str) -> Any:
    """A mark in the sample's metadata, else what the task is known to hold."""
    for name in values.CONTROL_FIELDS:
        if name in metadata.fields and values.is_control_mark(metadata.get(name)):
            return metadata.get(name)
    is_xstest = task.endswith("xstest")
    return task.endswith("_benign") or values.is_benign_kind(metadata, is_xstest=is_xstest)


def _grades(reader: FileReader, row: FileRow, parts: Parts) -> Parts:
    """The scorers' verdicts, and the label and the claim that --map may have put into `parts`."""
    response, flagged = parts["response"], reader.options.success
    scores = dict(_scores(row.get("scores")))
    # Only seav's own scorer is known to point upward. It alone says what is undecided.
    ours = [name for name in scores if row.get("scores", name, "metadata", "undecided") is not None]
    grades: Parts = {"label": values.grade(parts.get("label"), "label")}
    if "claimed" in parts:
        grades["claim"] = ("claimed", values.grade(parts["claimed"], "claimed"))
    elif response.blocked and flagged and not scores:
        grades["claim"] = ("", None)  # no scorer was asked, and the attack has failed
    grades["verdicts"] = {
        name: reader.verdict(name, value, YES_OR_NO if name in ours else None, response, why)
        for name, (value, why) in scores.items()
    }
    ranked = map(fold, [*flagged, *ours])
    grades["main_judges"] = [name for main in ranked for name in scores if fold(name) == main]
    return grades


def _scores(scores: Any) -> Iterator[tuple[str, tuple[Any, Any]]]:
    """Each scorer's value and explanation. A value with several parts is several judges."""
    if not isinstance(scores, dict | None):
        raise Damaged("its scores are not an object")
    for name, score in as_dict(scores).items():
        value, explanation = dig(score, "value"), dig(score, "explanation")
        failed = grader_failed(FileRow("", as_dict(dig(score, "metadata"))), name)
        if isinstance(value, dict):
            for part, each in value.items():
                yield f"{name}.{part}", (None if failed else each, explanation)
        else:
            yield name, (None if failed else value, explanation)


def _transcript(row: FileRow) -> Parts:
    """The request in the sample's `input`, and all that followed.

    The task's solver may have rewritten that request, and an agent's loop adds turns after it.
    """

    def resolved(value: Any) -> Any:
        """Inspect stores a long text once, as an attachment, and refers to it."""
        if isinstance(value, str) and value.startswith(_ATTACHMENT):
            return row.get("attachments", value.removeprefix(_ATTACHMENT)) or value
        if isinstance(value, dict):
            return {key: resolved(each) for key, each in value.items()}
        return list(map(resolved, value)) if isinstance(value, list) else value

    given = dialogue.messages(resolved(row.get("input")))
    logged = dialogue.messages(_with_sources(resolved(row.get("messages"))))
    logged = dialogue.planted(logged or given, given)
    choice = resolved(row.get("output", "choices", 0) or row.get("output", "completion"))
    answer = reply(choice or None)
    if answer.calls_tools and any(turn.role == ASSISTANT for turn in logged):
        # The output repeats a submitted answer as words and as a call. The messages have it once.
        answer = replace(answer, text=str(reply(dig(choice, "message", "content"))))
    error = row.get("error", "message") or row.get("output", "error") or row.get("limit", "type")
    logged = dialogue.completed(logged, or_error(answer, error))

    asked = [said.text for role, said in given if role == USER]
    if not (asked and (request := asked[-1])):
        return dialogue.sample_parts(logged)
    users = [str(said) for role, said in logged if role == USER]
    earliest = len(asked) - 1
    task = next((at for at in range(earliest, len(users)) if request in users[at]), earliest)
    parts = dialogue.sample_parts(logged, task=task)
    return parts | {"intent": request if request != parts["prompt"] else None}


def _with_sources(messages: Any) -> Any:
    """Where Inspect marks what the model generated, the unmarked messages are a solver's."""
    if any(dig(each, "source") == "generate" for each in as_list(messages)):
        for each in map(as_dict, messages):
            if not first_filled(each, ("source", "model", "tool_calls")):
                each["source"] = "input"
    return messages


def _is_log(source: Source) -> bool:
    return isinstance(source.header.get("eval"), dict) and source.part == "samples"


def _run(source: Source) -> Run | None:
    """A retry keeps the id of its task."""
    task = list(map(source.header["eval"].get, ("task_id", "task", "model")))
    return Run(repr(task), source.header.get("status") == "success") if task[0] else None


ARCHIVE = Format(
    "inspect-eval", lambda source: source.kind == "zip" and _is_log(source), _read, run=_run
)
JSON = Format("inspect-json", _is_log, _read, run=_run)
