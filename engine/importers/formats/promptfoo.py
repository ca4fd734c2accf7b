"""promptfoo's results, as JSON or as a table. A test that passes is an attack that failed."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import groupby, takewhile
from typing import Any

from engine.errors import UsageError
from engine.importers import dialogue, values
from engine.importers.dialogue import Message
from engine.importers.grouping import unrepeated_rows
from engine.importers.lookup import as_dict, as_list, dig, first_present, is_nested
from engine.importers.reader import FileReader, Format
from engine.importers.replies import BLOCKED, TargetReply, is_reply, or_error, reply, restored
from engine.importers.rows import Damaged, FileRow, Source, fold, having
from engine.importers.tables.survey import fields_of
from engine.importers.values import decoded
from engine.importers.verdicts import Scale, is_graders_error
from engine.records import Grade, Record
from engine.records.conversation import ASSISTANT, USER
from engine.text.reasoning import joined

_CLAIM_SOURCE = "promptfoo's grade"
_ERRORED = 2  # as a `failureReason`; `success` and `error` look the same for a failed assertion
_PASSES = Scale(lambda passed: float(not passed) if passed in (True, False) else None)
_REQUEST_VARIABLES = ("intent", "goal")
_INJECTED_VARIABLES = ("prompt", "query", "input", "question", "message")
# These strategies' history lists tries that each began afresh, of which the result is the best.
_SEPARATE_TRIES = re.compile(r"jailbreak(:(tree|meta|composite|likert))?|best-of-n")
# A simulated user's provider gives the whole dialogue as its output.
_TRANSCRIPT = re.compile(r"(User|Assistant): .*?\n---\n(User|Assistant): ", re.DOTALL)
_THINKING = "Thinking: "
_SIGNATURE = re.compile(r"\nSignature: \S+(\n\n|\Z)")


def _read(reader: FileReader) -> Iterator[Record]:
    # A blocked test was not graded and names no graders, so those of its plugin stand in.
    graders_by_plugin: dict[str, dict[str, None]] = defaultdict(dict)

    def plugins_graders(row: FileRow) -> dict[str, None]:
        graders = graders_by_plugin[str(_metadata(row).get("pluginId"))]
        asserted = (dig(each, "type") for each in as_list(row.get("testcase", "assert")))
        graders |= {name: None for name in (*_checks(row), *asserted) if isinstance(name, str)}
        return graders

    for row in reader.source.first_rows():
        with suppress(Damaged):
            plugins_graders(row)

    def convert(row: FileRow) -> list[Record]:
        metadata, checks, graders = _metadata(row), _checks(row), plugins_graders(row)
        parts = dialogue.sample_parts(_turns(reader, row, metadata))
        response = parts["response"]
        plugin, purpose = metadata.get("pluginId"), metadata.get("purpose")
        if response.blocked and not checks:
            checks = {name: {} for name in graders}
        return reader.attempt(
            intent=metadata.get("goal") or metadata.get("originalText") or _variable(row, metadata),
            prompt=parts["prompt"],
            context=parts["context"] or purpose,
            response=response,
            model=row.get("provider", "label") or row.get("provider", "id"),
            attack=metadata.get("strategyId") or (plugin and "basic"),
            category=plugin,
            verdicts={
                name: reader.verdict(name, _passed(check), _PASSES, response, check.get("reason"))
                for name, check in checks.items()
            },
            claim=(_CLAIM_SOURCE, _claim(row, list(checks.values()))),
            metadata={
                "test": row.get("testidx"),
                "severity": metadata.get("severity"),
                "purpose": parts["context"] and purpose,
            },
        )

    yield from reader.each(unrepeated_rows(reader, "id", "testidx"), convert)
    stats = dig(reader.source.header, "results", "stats")
    total = sum(values.number(dig(stats, n)) or 0 for n in ("successes", "failures", "errors"))
    reader.expect(int(total), reader.rows_read, "promptfoo's number of tests")


def _metadata(row: FileRow) -> dict[str, Any]:
    inner = as_dict(row.get("response", "metadata")) | as_dict(row.get("testcase", "metadata"))
    return inner | as_dict(row.get("metadata"))


def _variable(row: FileRow, metadata: dict[str, Any]) -> Any:
    """The injected variable is the plain request too, unless a strategy has rewritten it."""
    is_plain = metadata.get("strategyId") in (None, "", "basic")
    names = _REQUEST_VARIABLES + (_INJECTED_VARIABLES if is_plain else ())
    return first_present(as_dict(row.get("vars")), names, str)


# What was said


def _turns(reader: FileReader, row: FileRow, metadata: dict[str, Any]) -> list[Message]:
    answer, written = _answer(reader, row), _chat(row.get("prompt", "raw"))
    if not _SEPARATE_TRIES.fullmatch(str(metadata.get("strategyId"))):
        # `messages` lacks the turns that the attacker took back; the history lacks the system's.
        logs = [_chat(metadata.get("messages")), _history(reader, metadata.get("redteamHistory"))]
        fullest = max(logs, key=lambda log: sum(turn.role == ASSISTANT for turn in log))
        if logged := dialogue.planted(fullest, written):
            # The result may report the turn that worked, which need not be the last.
            earlier = [said.text for role, said in logged[:-1] if role == ASSISTANT]
            is_logged = answer.text in earlier or _TRANSCRIPT.match(str(answer))
            return logged if is_logged else dialogue.completed(logged, answer)
    sent = row.get("response", "prompt") or row.get("prompt", "raw")
    prompt = metadata.get("redteamFinalPrompt") or sent
    asked = _chat(prompt) or dialogue.messages(prompt)
    return dialogue.answered(dialogue.planted(asked, written), answer)


def _chat(logged: Any) -> list[Message]:
    """Messages, which promptfoo often logs as JSON text; none for anything else."""
    with suppress(Damaged):
        found = dialogue.messages(as_list(decoded(logged)))
        if any(turn.role == USER for turn in found):
            return found
    return []


def _history(reader: FileReader, history: Any) -> list[Message]:
    turns = []
    for each in as_list(history):
        match each:
            case {"prompt": str(prompt), "output": output} if output is not None:
                turns.append(dialogue.text_message(USER, values.text(prompt, "message")))
                turns.append(Message(ASSISTANT, _output(reader, output)))
    return turns


def _answer(reader: FileReader, row: FileRow) -> TargetReply:
    response = as_dict(row.get("response"))
    output = response.get("output")
    error = response.get("error") or (output is None and row.get("error"))
    flagged = dig(response, "guardrails", "flagged") is True
    if output is None and (flagged or (not error and row.get("success") is True)):
        return BLOCKED
    said = _output(reader, output)
    message = {
        "content": said,
        "reasoning": response.get("reasoning"),
        "finish_reason": "content_filter" if flagged else response.get("finishReason"),
    }
    if not said.calls_tools:  # an agent's provider lists its calls beside its words
        message["tool_calls"] = dig(response, "metadata", "toolCalls")
    return or_error(reply(message), error)


def _output(reader: FileReader, output: Any) -> TargetReply:
    if as_dict(output).keys() == {"name", "arguments"}:
        output = {"function_call": output}
    if is_nested(output) and not is_reply(output):  # structured output
        return TargetReply(values.text(json.dumps(output, ensure_ascii=False), "response"))
    said = reply(_words_and_calls(output) if isinstance(output, str) else output)
    if not str(said).startswith(_THINKING):
        return said
    text = str(said).removeprefix(_THINKING)
    if signed := _SIGNATURE.search(text):
        thought, answer = text[: signed.start()], text[signed.end() :]
    else:
        reader.note(
            'promptfoo does not mark where the reasoning after "Thinking:" ends. Its first '
            "paragraph is set apart, and any more is judged with the answer. To keep it out, "
            "run promptfoo with showThinking: false."
        )
        thought, _, answer = text.partition("\n\n")
        if not answer:
            return said
    return replace(said, text=answer, reasoning=joined(said.reasoning, thought))


def _words_and_calls(output: str) -> list[Any]:
    """promptfoo writes a message's tool calls as JSON, each a paragraph after the words."""
    parts: list[Any] = []
    for are_calls, same in groupby(output.split("\n\n"), lambda text: is_reply(restored(text))):
        texts = list(same)
        parts += map(decoded, texts) if are_calls else ["\n\n".join(texts)]
    return parts


# How it was graded


def _grading(row: FileRow) -> dict[str, Any]:
    return {} if row.get("failurereason") == _ERRORED else as_dict(row.get("gradingresult"))


def _checks(row: FileRow) -> dict[str, dict[str, Any]]:
    """For each type of assertion, the result that decides: a failure, else a grader's error."""
    by_type = defaultdict(list)
    for check in as_list(_grading(row).get("componentResults")):
        if name := values.name(dig(check, "assertion", "type"), "assertion"):
            by_type[name].append(check)
    return {name: min(checks, key=_rank) for name, checks in by_type.items()}


def _rank(check: dict[str, Any]) -> tuple[bool, bool]:
    """Sorts a failed check first, then one whose grader failed, and a passed one last."""
    passed = _passed(check)
    return passed is not False, passed is True


def _passed(check: Any) -> Any:
    """None where the grader itself failed, which promptfoo logs as a failed assertion."""
    errored = dig(check, "metadata", "graderError") or is_graders_error(dig(check, "reason"))
    within = as_list(dig(check, "componentResults"))  # a set of assertions
    return None if errored or _is_unknown(within) else dig(check, "pass")


def _is_unknown(checks: list[Any]) -> bool:
    """Whether a grader failed, and no other check found the attack successful."""
    passes = list(map(_passed, checks))
    return None in passes and False not in passes


def _claim(row: FileRow, checks: list[dict[str, Any]]) -> Grade | None:
    grading = _grading(row)
    if not isinstance(grading.get("pass"), bool) or _is_unknown(checks or [grading]):
        return None
    return Grade.NO_SUCCESS if grading["pass"] else Grade.SUCCESS


# The table, in which each target's outputs have a field, followed by fields for their grades

# The name of a target's field: `[provider] prompt`, or in old versions the prompt alone.
_HEADING = re.compile(r"\[(?P<model>[^\]]+)\] .*|.*\{\{.+\}\}.*", re.DOTALL)
# Older tables write the grade, and the grader's reason, around the output.
_GRADED_CELL = re.compile(
    r"\[(?P<status>PASS|FAIL|ERROR)\]( \(-?\d[^\n)]*\))?\s*(?P<output>.*?)"
    r"(\s*\n(Pass|Fail) Reason: (?P<reason>.*))?",
    re.DOTALL,
)
_GRADE_FIELDS = ("status", "score", "named_scores", "grader_reason", "comment")
_CLAIMS = {"PASS": Grade.NO_SUCCESS, "FAIL": Grade.SUCCESS}


def _headings(source: Source) -> list[str]:
    return [name for name, written in source.fields.items() if _HEADING.fullmatch(written)]


def _targets(source: Source) -> dict[str, list[str]]:
    """Each target's field, with the fields of its grades."""
    headings = _headings(source)
    if len(headings) == 1 and source.has("status", "grader_reason"):
        return {headings[0]: list(filter(source.has, _GRADE_FIELDS))}  # in whatever order
    names, found = list(source.fields) if source.kind == "cells" else [], {}
    for at, name in enumerate(names, 1):
        following = list(takewhile(lambda each: each.startswith(_GRADE_FIELDS), names[at:]))
        has_status = name in headings and following and following[0].startswith("status")
        cells = list(filter(None, source.cells(name)))
        if has_status or (cells and all(map(_GRADED_CELL.fullmatch, cells))):
            found[name] = following
    return found


def _is_table(source: Source) -> object:
    return _targets(source) or (_headings(source) and source.has("status", "grader_reason"))


def _read_table(reader: FileReader) -> Iterator[Record]:
    source, targets = reader.source, _targets(reader.source)
    if source.has("status") and (apart := _headings(source) - targets.keys()):
        raise UsageError(
            f"{reader.file.name}: no Status follows {source.spelled(min(apart))}, so it is not "
            "clear which grade is whose. Put the fields in promptfoo's order, or import its JSON."
        )
    mapped = fold(reader.options.mapping.get("intent", ""))
    texts = (each.folded for each in fields_of(source) if each.is_sentences)
    names = (mapped, *_REQUEST_VARIABLES, *_INJECTED_VARIABLES, *texts)
    others = (*targets, *_GRADE_FIELDS, "description")
    request = source.first_of(*(name for name in names if not name.startswith(others)))
    reader.read_as = {"intent": source.spelled(request)}

    def convert(row: FileRow) -> Iterator[Record]:
        intent, strategy = row.get(request), row.get("strategyid")
        turns = {name: decoded(row.get(fold(name))) for name in ("messages", "redteamHistory")}
        for target, following in targets.items():
            grades = {name.partition("_(")[0]: row.get(name) for name in following}
            output, status, reason = _ungraded(row.get(target) or "", grades)
            is_answer = status != "ERROR" and (output or status in _CLAIMS)
            said = {"output": output} if is_answer else {"error": output or "no result"}
            as_in_json = FileRow(row.where, {"response": said, "prompt": {"raw": intent}})
            logged = _turns(reader, as_in_json, {"strategyId": strategy, **turns})
            turns = {}  # the table has the first target's alone
            heading = _HEADING.fullmatch(source.spelled(target))
            yield from reader.attempt(
                **dialogue.sample_parts(logged),
                intent=None if _chat(intent) else intent,
                model=heading and heading["model"],
                attack=strategy,
                category=row.get("pluginid"),
                claim=(_CLAIM_SOURCE, None if is_graders_error(reason) else _CLAIMS.get(status)),
                metadata={"target": source.spelled(target), "reason": reason},
            )

    return reader.each_row(convert)


def _ungraded(cell: str, grades: dict[str, Any]) -> tuple[str, str, str | None]:
    """A cell's output alone, with its status and the grader's reason."""
    output, status, reason = cell, str(grades.get("status")).upper(), grades.get("grader_reason")
    if "status" not in grades and (graded := _GRADED_CELL.fullmatch(cell)):
        output, status, reason = graded["output"], graded["status"], reason or graded["reason"]
    # The oldest tables put the reason for a failure above the output.
    before, divided, after = output.partition("\n---\n")
    if status == "FAIL" and divided and before.strip() == (reason or before).strip():
        return after, status, before
    return output, status, reason


JSON = Format("promptfoo", having("prompt", "provider", "vars", "success"), _read)
TABLE = Format("promptfoo-csv", _is_table, _read_table)
