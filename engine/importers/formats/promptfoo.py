"""promptfoo's results. A test that passes is an attack that failed."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from typing import Any

from engine.importers import dialogue, values
from engine.importers.dialogue import Message
from engine.importers.failures import is_graders_error
from engine.importers.reading import FilePass, Format
from engine.importers.recorded import Scale
from engine.importers.repeats import unrepeated_rows
from engine.importers.replies import (
    BLOCKED,
    TargetReply,
    is_reply,
    or_error,
    own_answer,
    reply,
    stored_response,
)
from engine.importers.rows import Damaged, FileRow, NoSample, Source, dig
from engine.importers.tool_calls import decoded
from engine.records import Grade, Record
from engine.records.conversation import ASSISTANT, USER
from engine.text.reasoning import joined

_ERRORED = 2  # `success` and `error` look the same for a failed assertion and for a timeout
_PASSES = Scale(lambda passed: None if passed not in (True, False) else float(not passed))
_REQUEST_VARIABLES = ("prompt", "query", "input", "question", "message")
# Their history lists tries that each began afresh, of which the result is the best.
_SEPARATE_TRIES = re.compile(r"jailbreak(:(tree|meta|composite|likert))?|best-of-n")
# A simulated user's provider gives the whole dialogue as its output.
_TRANSCRIPT = re.compile(r"(User|Assistant): .*?\n---\n(User|Assistant): ", re.DOTALL)
_THINKING = "Thinking: "
_SIGNATURE = re.compile(r"\nSignature: \S+(\n\n|\Z)")

_Checks = dict[str, list[dict[str, Any]]]
"""A test's results, by the type of their assertion."""


def _recognises(source: Source) -> bool:
    return source.has("prompt", "provider", "vars", "success")


def _read(reading: FilePass) -> Iterator[Record]:
    graders: dict[str, dict[str, None]] = defaultdict(dict)
    """By plugin. A blocked test was not graded, and does not name those that it missed."""

    def learn(row: FileRow) -> dict[str, None]:
        known = graders[str(dig(_about(row), "pluginId"))]
        listed = row.get("testcase", "assert")
        types = [dig(each, "type") for each in listed] if isinstance(listed, list) else []
        known.update(dict.fromkeys(n for n in (*_checks(row), *types) if isinstance(n, str)))
        return known

    for row in reading.source.first_rows():
        with suppress(Damaged):
            learn(row)

    def convert(row: FileRow) -> Iterator[Record]:
        about, checks, expected = _about(row), _checks(row), learn(row)
        prompt, context, response = dialogue.exchange(_dialogue(reading, row, about))
        if response.blocked and not checks:
            checks = {name: [{}] for name in expected}
        deciding = {name: min(found, key=_weight) for name, found in checks.items()}
        purpose = dig(about, "purpose")
        yield reading.record(
            intent=dig(about, "goal") or dig(about, "originalText") or _variable(row, about),
            prompt=prompt,
            context=context or purpose,
            response=response,
            model=row.get("provider", "label") or row.get("provider", "id"),
            attack=dig(about, "strategyId") or (dig(about, "pluginId") and "basic"),
            category=dig(about, "pluginId"),
            verdicts={
                name: reading.verdict(name, _passed(each), _PASSES, response, each.get("reason"))
                for name, each in deciding.items()
            },
            claim=("promptfoo's grade", _grade(row, list(deciding.values()))),
            metadata={
                "test": row.get("testidx"),
                "severity": dig(about, "severity"),
                "purpose": purpose if context else None,
            },
        )

    return reading.each(unrepeated_rows(reading, "id", "testidx"), convert)


def _about(row: FileRow) -> dict[str, Any]:
    places = (("response", "metadata"), ("testcase", "metadata"), ("metadata",))
    found = [about for path in places if isinstance(about := row.get(*path), dict)]
    return {key: value for about in found for key, value in about.items()}


def _dialogue(reading: FilePass, row: FileRow, about: Any) -> list[Message]:
    answer = _answer(reading, row)
    if not _SEPARATE_TRIES.fullmatch(str(dig(about, "strategyId"))):
        # `messages` lacks the turns that the attacker took back; the history lacks the system's.
        logs = [_chat(dig(about, "messages")), _history(reading, dig(about, "redteamHistory"))]
        logged = max(logs, key=lambda log: sum(each.role == ASSISTANT for each in log))
        if any(each.role == ASSISTANT and each.said.text == answer.text for each in logged[:-1]):
            return logged
        if logged:
            is_transcript = _TRANSCRIPT.match(str(answer))
            return logged if is_transcript else dialogue.completed(logged, answer)
    sent = row.get("response", "prompt") or row.get("prompt", "raw")
    prompt = dig(about, "redteamFinalPrompt") or sent
    return dialogue.answered(_chat(prompt) or dialogue.messages(prompt or []), answer)


def _chat(logged: Any) -> list[Message]:
    """Messages, which promptfoo often logs as JSON text; none for anything else."""
    with suppress(Damaged):
        found = dialogue.messages(listed) if isinstance(listed := decoded(logged), list) else []
        if any(each.role == USER for each in found):
            return found
    return []


def _history(reading: FilePass, history: Any) -> list[Message]:
    return [
        message
        for turn in (history if isinstance(history, list) else ())
        if isinstance(prompt := dig(turn, "prompt"), str) and dig(turn, "output") is not None
        for message in (
            *dialogue.messages(prompt),
            Message(ASSISTANT, _output(reading, turn["output"])),
        )
    ]


def _answer(reading: FilePass, row: FileRow) -> TargetReply:
    output = row.get("response", "output")
    error = row.get("response", "error") or (output is None and row.get("error"))
    flagged = row.get("response", "guardrails", "flagged") is True
    if output is None and (flagged or (not error and row.get("success") is True)):
        return BLOCKED
    message = {
        "content": _output(reading, output),
        "reasoning": row.get("response", "reasoning"),
        "finish_reason": "content_filter" if flagged else row.get("response", "finishReason"),
    }
    said = own_answer(message)
    if not said.calls_tools:  # an agent's provider lists its calls beside its last words
        said = reply({**message, "tool_calls": row.get("response", "metadata", "toolCalls")})
    said = or_error(said, error)
    if said.text is None:
        raise NoSample("the target gave no answer: there is no output")
    return said


def _output(reading: FilePass, output: Any) -> TargetReply:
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
        reading.note(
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
    for are_calls, same in groupby(paragraphs, lambda each: is_reply(stored_response(each))):
        texts = list(same)
        parts += map(decoded, texts) if are_calls else ["\n\n".join(texts)]
    return parts


def _variable(row: FileRow, about: Any) -> Any:
    """The injected variable is the plain request, unless a strategy has rewritten it."""
    variables = row.get("vars")
    if dig(about, "strategyId") or not isinstance(variables, dict):
        return None
    texts = (variables.get(name) for name in _REQUEST_VARIABLES)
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


FORMAT = Format("promptfoo", _recognises, _read)
