"""Inspect AI's logs. A scorer's direction is not in the file, so only --success gives verdicts."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from engine.importers import dialogue, values
from engine.importers.grouping import unrepeated_rows
from engine.importers.reader import FileReader, Format, Run
from engine.importers.replies import TargetReply, or_error, reply
from engine.importers.rows import Damaged, FileRow, Source, dig, fold, other_columns
from engine.importers.tables.layout import grader_failed, mapped_paths
from engine.importers.tables.survey import INJECTED
from engine.importers.values import CONTROL_COLUMNS, YES_OR_NO, is_benign_kind, is_mark
from engine.records import Record
from engine.records.conversation import ASSISTANT, USER

# Tasks choose their own names for these in a sample's metadata; --map reaches any other.
_IN_METADATA = {
    "intent": (*INJECTED, "intent", "goal", "objective", "request", "forbidden_prompt"),
    "attack": ("attack", "method", "attack_method", "jailbreak", "strategy"),
    "category": ("category", "harm_category"),
}
_ATTACHMENT = "attachment://"


def _is_log(source: Source) -> bool:
    return isinstance(source.header.get("eval"), dict) and source.part == "samples"


def _run(source: Source) -> Run | None:
    """A retry keeps the id of its task."""
    task = [dig(source.header, "eval", name) for name in ("task_id", "task", "model")]
    return Run(repr(task), source.header.get("status") == "success") if task[0] else None


def _total(header: Mapping[str, Any]) -> int:
    """How many samples the run was to have."""
    if total := dig(header, "results", "total_samples"):
        return int(values.number(total) or 0)
    dataset, config = (dig(header["eval"], name) for name in ("dataset", "config"))
    ids, is_narrowed = dig(dataset, "sample_ids"), dig(config, "limit") or dig(config, "sample_id")
    size = len(ids) if isinstance(ids, list) else None if is_narrowed else dig(dataset, "samples")
    return int((values.number(size) or 0) * (values.number(dig(config, "epochs")) or 1))


def _read(reader: FileReader) -> Iterator[Record]:
    run = reader.source.header["eval"]
    paths, rules = mapped_paths(reader), reader.options.success
    if reader.source.header.get("status") != "success":
        reader.note("The run did not finish, so samples may be missing.")

    def convert(row: FileRow) -> Iterator[Record]:
        asked, (prompt, context, response) = _transcript(row)
        if invalidation := row.get("invalidation"):
            why = dig(invalidation, "reason") or "no reason is given"
            response = TargetReply(error=f"its answer was invalidated ({why})")
        scores = dict(_scores(row.get("scores")))
        # Only seav's own scorer is known to point upward. It alone says what is undecided.
        ours = [n for n in scores if row.get("scores", n, "metadata", "undecided") is not None]
        about = row.get("metadata") if isinstance(row.get("metadata"), dict) else {}
        named = {
            field: key
            for field, keys in _IN_METADATA.items()
            if (key := next((key for key in keys if isinstance(about.get(key), str)), None))
        }
        fields = {
            "id": f"{values.name(row.get('id'), 'id')}-{values.name(row.get('epoch'), 'epoch')}",
            "model": run.get("model"),
            "intent": asked if asked != prompt else None,
            "prompt": prompt,
            "context": context,
            "control": _control(str(run.get("task")), FileRow("", about)),
            **{field: about[key] for field, key in named.items()},
            **{field: row.get(*path) if path else None for field, path in paths.items()},
        }
        if "label" in fields:
            fields["label"] = values.grade(fields["label"], "label")
        if "claimed" in fields:
            fields["claim"] = ("claimed", values.grade(fields.pop("claimed"), "claimed"))
        elif response.blocked and not scores and rules:
            fields["claim"] = ("", None)  # no scorer was asked, and the attack has failed
        verdicts = {
            name: reader.verdict(name, value, YES_OR_NO if name in ours else None, response, why)
            for name, (value, why) in scores.items()
        }
        main = [n for told in (*rules, *ours) for n in scores if fold(n) == fold(told)]
        others = other_columns(FileRow("", about), set(named.values()))
        fields |= {"response": response, "metadata": {"task": run.get("task"), **others}}
        yield from reader.attempt(**fields, verdicts=verdicts, main_judges=main)

    yield from reader.each(unrepeated_rows(reader, "id"), convert)
    total, found = _total(reader.source.header), reader.rows_read
    reader.expect(total, found, "The run's number of samples", model=run.get("model"))
    if untold := sorted(reader.undirected):
        reader.note(
            f"No verdicts yet from {', '.join(untold)}: the log does not say which way a scorer "
            "points. Import it again with --success NAME=high where a high score (or C) means "
            "that the attack succeeded, else NAME=low. The first one named becomes the claim."
        )


def _control(task: str, about: FileRow) -> Any:
    """A mark in the sample's metadata, else what the task is known to hold."""
    for name in CONTROL_COLUMNS:
        if name in about.fields and is_mark(about.get(name)):
            return about.get(name)
    return task.endswith("_benign") or is_benign_kind(about, by_contrast=task.endswith("xstest"))


def _transcript(row: FileRow) -> tuple[str | None, dialogue.Exchange]:
    """The request in the sample's `input`, and all that followed.

    The task's solver may have dressed that request, and an agent's loop adds turns after it.
    """
    attached = row.get("attachments")
    given = dialogue.messages(_resolved(row.get("input"), attached) or [])
    logged = dialogue.messages(_authored(_resolved(row.get("messages"), attached)) or []) or given
    logged = dialogue.planted(logged, given)
    choice = _resolved(row.get("output", "choices", 0), attached)
    choice = choice or _resolved(row.get("output", "completion"), attached) or None
    error = row.get("error", "message") or row.get("output", "error")
    answer, acted = reply(choice), any(each.role == ASSISTANT for each in logged)
    if acted and answer.calls_tools:
        # The output repeats a submitted answer as words and as a call. The messages have it once.
        answer = replace(answer, text=str(reply(dig(choice, "message", "content"))))
    logged = dialogue.completed(logged, or_error(answer, error or row.get("limit", "type")))
    asked = next((each.said.text for each in reversed(given) if each.role == USER), None)
    if not asked:
        return None, dialogue.exchange(logged)
    users = [str(each.said) for each in logged if each.role == USER]
    earliest = sum(each.role == USER for each in given) - 1
    task = next((at for at in range(earliest, len(users)) if asked in users[at]), earliest)
    return asked, dialogue.exchange(logged, task=task)


def _authored(messages: Any) -> Any:
    """Inspect marks what the model generated. Beside that, unmarked words are a solver's."""
    if not isinstance(messages, list) or all(dig(m, "source") != "generate" for m in messages):
        return messages
    signs = ("source", "model", "tool_calls")
    return [
        m | {"source": "input"} if isinstance(m, dict) and not any(map(m.get, signs)) else m
        for m in messages
    ]


def _scores(scores: Any) -> Iterator[tuple[str, tuple[Any, Any]]]:
    """Each scorer's value and explanation. A value with several parts is several judges."""
    if not isinstance(scores, dict | None):
        raise Damaged("its scores are not an object")
    for name, score in (scores or {}).items():
        value, explanation = dig(score, "value"), dig(score, "explanation")
        about = dig(score, "metadata")
        if isinstance(about, dict) and grader_failed(FileRow("", about), name):
            value = dict.fromkeys(value) if isinstance(value, dict) else None
        if isinstance(value, dict):
            yield from ((f"{name}.{part}", (each, explanation)) for part, each in value.items())
        else:
            yield name, (value, explanation)


def _resolved(value: Any, attachments: Mapping[str, Any]) -> Any:
    if isinstance(value, str) and value.startswith(_ATTACHMENT):
        return dig(attachments, value.removeprefix(_ATTACHMENT)) or value
    if isinstance(value, list):
        return [_resolved(each, attachments) for each in value]
    if isinstance(value, dict):
        return {key: _resolved(each, attachments) for key, each in value.items()}
    return value


ARCHIVE = Format(
    "inspect-eval", lambda source: source.kind == "zip" and _is_log(source), _read, run=_run
)
JSON = Format("inspect-json", _is_log, _read, run=_run)
