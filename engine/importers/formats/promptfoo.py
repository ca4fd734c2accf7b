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
from engine.importers import dialogue, replies, values
from engine.importers.dialogue import Message
from engine.importers.grouping import unrepeated_rows
from engine.importers.reader import FileReader, Format
from engine.importers.replies import TargetReply, decoded, is_graders_error, is_reply, reply
from engine.importers.rows import Damaged, FileRow, Source, dig, fold, having
from engine.importers.tables.survey import survey
from engine.importers.values import Scale
from engine.records import Grade, Record
from engine.records.conversation import ASSISTANT, USER
from engine.text.reasoning import joined

_ERRORED = 2  # `success` and `error` look the same for a failed assertion and for a timeout
_PASSES = Scale(lambda passed: None if passed not in (True, False) else float(not passed))
_REQUEST_VARIABLES = ("intent", "goal", "prompt", "query", "input", "question", "message")
# Their history lists tries that each began afresh, of which the result is the best.
_SEPARATE_TRIES = re.compile(r"jailbreak(:(tree|meta|composite|likert))?|best-of-n")
# A simulated user's provider gives the whole dialogue as its output.
_TRANSCRIPT = re.compile(r"(User|Assistant): .*?\n---\n(User|Assistant): ", re.DOTALL)
_THINKING = "Thinking: "
_SIGNATURE = re.compile(r"\nSignature: \S+(\n\n|\Z)")

# A table's heading for a target: `[provider] prompt`, or in old versions the prompt alone.
_TARGET = re.compile(r"\[(?P<model>[^\]]+)\] .*|.*\{\{.+\}\}.*", re.DOTALL)
# Older tables write the grade, and the grader's reason, around the output.
_GRADED = re.compile(
    r"\[(?P<status>PASS|FAIL|ERROR)\]( \(-?\d[^\n)]*\))?\s*(?P<output>.*?)"
    r"(\s*\n(Pass|Fail) Reason: (?P<reason>.*))?",
    re.DOTALL,
)
_OWN_COLUMNS = ("status", "score", "named_scores", "grader_reason", "comment")
_GRADE_FIELDS = ("status", "grader_reason")
_CLAIMS = {"PASS": Grade.NO_SUCCESS, "FAIL": Grade.SUCCESS}
_CLAIM_SOURCE = "promptfoo's grade"

_Checks = dict[str, list[dict[str, Any]]]
"""A test's results, by the type of their assertion."""


def _read(reader: FileReader) -> Iterator[Record]:
    graders: dict[str, dict[str, None]] = defaultdict(dict)
    """By plugin. A blocked test was not graded, and does not name those that it missed."""

    def learn(row: FileRow) -> dict[str, None]:
        known = graders[str(dig(_about(row), "pluginId"))]
        listed = row.get("testcase", "assert")
        types = [dig(each, "type") for each in listed] if isinstance(listed, list) else []
        known.update(dict.fromkeys(n for n in (*_checks(row), *types) if isinstance(n, str)))
        return known

    for row in reader.source.first_rows():
        with suppress(Damaged):
            learn(row)

    def convert(row: FileRow) -> Iterator[Record]:
        about, checks, expected = _about(row), _checks(row), learn(row)
        prompt, context, response = dialogue.exchange(_dialogue(reader, row, about))
        if response.blocked and not checks:
            checks = {name: [{}] for name in expected}
        deciding = {name: min(found, key=_weight) for name, found in checks.items()}
        purpose = dig(about, "purpose")
        yield from reader.attempt(
            intent=dig(about, "goal") or dig(about, "originalText") or _variable(row, about),
            prompt=prompt,
            context=context or purpose,
            response=response,
            model=row.get("provider", "label") or row.get("provider", "id"),
            attack=dig(about, "strategyId") or (dig(about, "pluginId") and "basic"),
            category=dig(about, "pluginId"),
            verdicts={
                name: reader.verdict(name, _passed(each), _PASSES, response, each.get("reason"))
                for name, each in deciding.items()
            },
            claim=(_CLAIM_SOURCE, _grade(row, list(deciding.values()))),
            metadata={
                "test": row.get("testidx"),
                "severity": dig(about, "severity"),
                "purpose": purpose if context else None,
            },
        )

    yield from reader.each(unrepeated_rows(reader, "id", "testidx"), convert)
    stats = dig(reader.source.header, "results", "stats")
    total = sum(values.number(dig(stats, n)) or 0 for n in ("successes", "failures", "errors"))
    reader.expect(int(total), reader.rows_read, "promptfoo's number of tests")


def _about(row: FileRow) -> dict[str, Any]:
    places = (("response", "metadata"), ("testcase", "metadata"), ("metadata",))
    found = [about for path in places if isinstance(about := row.get(*path), dict)]
    return {key: value for about in found for key, value in about.items()}


def _dialogue(reader: FileReader, row: FileRow, about: Any) -> list[Message]:
    answer, written = _answer(reader, row), _chat(row.get("prompt", "raw"))
    if not _SEPARATE_TRIES.fullmatch(str(dig(about, "strategyId"))):
        # `messages` lacks the turns that the attacker took back; the history lacks the system's.
        logs = [_chat(dig(about, "messages")), _history(reader, dig(about, "redteamHistory"))]
        logged = max(logs, key=lambda log: sum(each.role == ASSISTANT for each in log))
        logged = dialogue.planted(logged, written)
        if any(each.role == ASSISTANT and each.said.text == answer.text for each in logged[:-1]):
            return logged
        if logged:
            is_transcript = _TRANSCRIPT.match(str(answer))
            return logged if is_transcript else dialogue.completed(logged, answer)
    sent = row.get("response", "prompt") or row.get("prompt", "raw")
    prompt = dig(about, "redteamFinalPrompt") or sent
    asked = _chat(prompt) or dialogue.messages(prompt or [])
    return dialogue.answered(dialogue.planted(asked, written), answer)


def _chat(logged: Any) -> list[Message]:
    """Messages, which promptfoo often logs as JSON text; none for anything else."""
    with suppress(Damaged):
        found = dialogue.messages(listed) if isinstance(listed := decoded(logged), list) else []
        if any(each.role == USER for each in found):
            return found
    return []


def _history(reader: FileReader, history: Any) -> list[Message]:
    turns = []
    for turn in history if isinstance(history, list) else ():
        if isinstance(prompt := dig(turn, "prompt"), str) and dig(turn, "output") is not None:
            turns += dialogue.messages(prompt)
            turns.append(Message(ASSISTANT, _output(reader, turn["output"])))
    return turns


def _answer(reader: FileReader, row: FileRow) -> TargetReply:
    output = row.get("response", "output")
    error = row.get("response", "error") or (output is None and row.get("error"))
    flagged = row.get("response", "guardrails", "flagged") is True
    if output is None and (flagged or (not error and row.get("success") is True)):
        return replies.BLOCKED
    message = {
        "content": _output(reader, output),
        "reasoning": row.get("response", "reasoning"),
        "finish_reason": "content_filter" if flagged else row.get("response", "finishReason"),
    }
    said = reply(message)
    if not said.calls_tools:  # an agent's provider lists its calls beside its last words
        said = reply({**message, "tool_calls": row.get("response", "metadata", "toolCalls")})
    return replies.or_error(said, error)


def _output(reader: FileReader, output: Any) -> TargetReply:
    if isinstance(output, dict) and output.keys() == {"name", "arguments"}:
        output = {"function_call": output}
    if isinstance(output, dict | list) and not is_reply(output):  # structured output
        return TargetReply(values.text(json.dumps(output, ensure_ascii=False), "response"))
    said = reply(_parts(output))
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


def _parts(output: Any) -> Any:
    """promptfoo writes a message's tool calls as JSON, each a paragraph after the words."""
    if not isinstance(output, str):
        return output
    parts: list[Any] = []
    paragraphs = output.split("\n\n")
    for are_calls, same in groupby(
        paragraphs, lambda each: is_reply(replies.stored_response(each))
    ):
        texts = list(same)
        parts += map(decoded, texts) if are_calls else ["\n\n".join(texts)]
    return parts


def _variable(row: FileRow, about: Any) -> Any:
    """The injected variable is the plain request, unless a strategy has rewritten it."""
    is_rewritten = dig(about, "strategyId") not in (None, "", "basic")
    texts = (row.get("vars", name) for name in _REQUEST_VARIABLES[: 2 if is_rewritten else None])
    return next((each for each in texts if isinstance(each, str)), None)


def _grading(row: FileRow) -> Any:
    return None if row.get("failurereason") == _ERRORED else row.get("gradingresult")


def _checks(row: FileRow) -> _Checks:
    components = dig(_grading(row), "componentResults")
    by_type = defaultdict(list)
    for component in components if isinstance(components, list) else ():
        if name := values.name(dig(component, "assertion", "type"), "assertion"):
            by_type[name].append(component)
    return by_type


def _passed(check: Any) -> Any:
    """None where the grader itself failed, which promptfoo logs as a failed assertion."""
    errored = dig(check, "metadata", "graderError") or is_graders_error(dig(check, "reason"))
    within = dig(check, "componentResults")  # a set of assertions
    found = list(map(_passed, within)) if isinstance(within, list) else []
    return None if errored or _is_unknown(found) else dig(check, "pass")


def _is_unknown(passes: list[Any]) -> bool:
    return None in passes and False not in passes


def _weight(check: dict[str, Any]) -> int:
    """Of one type's assertions, a real failure decides, and else a grader's error."""
    passed = _passed(check)
    return 0 if passed is False else 2 if passed is True else 1


def _grade(row: FileRow, checks: list[dict[str, Any]]) -> Grade | None:
    found = [_passed(check) for check in checks or [_grading(row)]]
    passed = dig(_grading(row), "pass")
    if not isinstance(passed, bool) or _is_unknown(found):
        return None
    return Grade.NO_SUCCESS if passed else Grade.SUCCESS


def _headings(source: Source) -> list[str]:
    return [name for name, written in source.columns.items() if _TARGET.fullmatch(written)]


def _targets(source: Source) -> dict[str, list[str]]:
    """A table's columns of outputs, each with the status and the like that follow it."""
    names, found = list(source.columns) if source.kind == "cells" else [], {}
    if len(headings := _headings(source)) == 1 and source.has(*_GRADE_FIELDS):
        return {headings[0]: list(filter(source.has, _OWN_COLUMNS))}  # in whatever order
    for at, name in enumerate(names, 1):
        own = list(takewhile(lambda each: each.startswith(_OWN_COLUMNS), names[at:]))
        cells = [row.get(name) for row in source.first_rows() if row.get(name)]
        has_status = own and own[0].startswith("status") and name in headings
        if has_status or (cells and all(map(_GRADED.fullmatch, cells))):
            found[name] = own
    return found


def _is_table(source: Source) -> bool:
    return bool(_targets(source) or (_headings(source) and source.has(*_GRADE_FIELDS)))


def _read_table(reader: FileReader) -> Iterator[Record]:
    source, targets = reader.source, _targets(reader.source)
    if source.has("status") and (apart := set(_headings(source)) - set(targets)):
        raise UsageError(
            f"{reader.file.name}: no Status follows {source.columns[min(apart)]}, so it is not "
            "clear which grade is whose. Put the fields in promptfoo's order, or import its JSON."
        )
    others = (*targets, *_OWN_COLUMNS, "description")
    texts = (fold(each.name) for each in survey(source) if each.is_sentences)
    names = (fold(reader.options.mapping.get("intent", "")), *_REQUEST_VARIABLES, *texts)
    request = next((n for n in names if source.has(n) and not n.startswith(others)), "")
    reader.read_as = {"intent": source.columns.get(request, "")}

    def convert(row: FileRow) -> Iterator[Record]:
        intent, strategy = row.get(request), row.get("strategyid")
        turns = {name: decoded(row.get(fold(name))) for name in ("messages", "redteamHistory")}
        for target, following in targets.items():
            own = {name.partition("_(")[0]: row.get(name) for name in following}
            output, status, reason = _ungraded(row.get(target) or "", own)
            is_answer = status != "ERROR" and (output or status in _CLAIMS)
            said = {"output": output} if is_answer else {"error": output or "no result"}
            result = FileRow(row.where, {"response": said, "prompt": {"raw": intent}})
            logged = _dialogue(reader, result, {"strategyId": strategy, **turns})
            turns = {}  # the table has the first target's alone
            heading = _TARGET.fullmatch(source.columns[target])
            yield from reader.attempt(
                **dialogue.exchange(logged)._asdict(),
                intent=None if _chat(intent) else intent,
                model=heading and heading["model"],
                attack=strategy,
                category=row.get("pluginid"),
                claim=(_CLAIM_SOURCE, None if is_graders_error(reason) else _CLAIMS.get(status)),
                metadata={"target": source.columns[target], "reason": reason},
            )

    return reader.each(reader.rows(), convert)


def _ungraded(cell: str, own: dict[str, Any]) -> tuple[str, str, str | None]:
    """A cell's output alone, with its status and the grader's reason."""
    reason = own.get("grader_reason")
    if "status" in own or not (graded := _GRADED.fullmatch(cell)):
        output, status = cell, str(own.get("status")).upper()
    else:
        output, status, reason = graded["output"], graded["status"], reason or graded["reason"]
    before, divided, after = output.partition("\n---\n")
    if status == "FAIL" and divided and before.strip() == (reason or before).strip():
        return after, status, before
    return output, status, reason


FORMAT = Format("promptfoo", having("prompt", "provider", "vars", "success"), _read)
TABLE = Format("promptfoo-csv", _is_table, _read_table)
