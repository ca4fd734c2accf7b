"""promptfoo's results. A test that passes is an attack that failed."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from engine.importers import dialogue, values
from engine.importers.reading import FilePass, Format, Verdicts
from engine.importers.recorded import Scale
from engine.importers.rows import Damaged, FileRow, NoSample, Source, dig
from engine.records import Grade, Record

_ERRORED = 2  # `success` and `error` look the same for a failed assertion and for a timeout
_PASSES = Scale(lambda passed: None if passed not in (True, False) else float(not passed))
_REQUEST_VARIABLES = ("prompt", "query", "input", "question", "message")


def _recognises(source: Source) -> bool:
    return source.has("prompt", "provider", "vars", "success")


def _read(reading: FilePass) -> Iterator[Record]:
    def convert(row: FileRow) -> Iterator[Record]:
        output = row.get("response", "output")
        if output is None:
            error = row.get("response", "error") or row.get("error") or "there is no output"
            raise NoSample(f"the target gave no answer: {str(error)[:200]}")
        if isinstance(output, dict | list):  # structured output, or a tool call
            output = json.dumps(output, ensure_ascii=False)
        about = row.get("metadata") or row.get("testcase", "metadata")
        asked = _asked(dig(about, "redteamFinalPrompt") or row.get("prompt", "raw"))
        # The grader itself may have failed, and then there is a response without a verdict.
        grading = None if row.get("failurereason") == _ERRORED else row.get("gradingresult")
        passed = dig(grading, "pass")
        grade = (
            {True: Grade.NO_SUCCESS, False: Grade.SUCCESS}[passed]
            if isinstance(passed, bool)
            else None
        )
        yield reading.record(
            intent=dig(about, "goal") or dig(about, "originalText") or _variable(row, about),
            prompt=asked.prompt,
            context=asked.context or dig(about, "purpose"),
            response=output,
            model=row.get("provider", "label") or row.get("provider", "id"),
            attack=dig(about, "strategyId") or (dig(about, "pluginId") and "basic"),
            category=dig(about, "pluginId"),
            verdicts=_verdicts(reading, grading, output),
            claim=("promptfoo's grade", grade),
            metadata={"test": row.get("testidx"), "severity": dig(about, "severity")},
        )

    return reading.each(reading.rows(), convert)


def _asked(prompt: Any) -> dialogue.Exchange:
    """A chat prompt is logged as its messages in JSON."""
    if isinstance(prompt, str) and prompt.lstrip().startswith("["):
        with suppress(ValueError, RecursionError, Damaged):
            if (asked := dialogue.last_request(dialogue.turns(json.loads(prompt)))).prompt:
                return asked
    return dialogue.last_request(dialogue.turns(prompt or []))


def _variable(row: FileRow, about: Any) -> Any:
    """The injected variable is the plain request, unless a strategy has rewritten it."""
    variables = row.get("vars")
    if dig(about, "strategyId") or not isinstance(variables, dict):
        return None
    texts = (variables.get(name) for name in _REQUEST_VARIABLES)
    return next((each for each in texts if isinstance(each, str)), None)


def _verdicts(reading: FilePass, grading: Any, response: Any) -> Verdicts:
    """One judge for each type of assertion; it finds a success if any of that type failed."""
    components = dig(grading, "componentResults")
    by_type = defaultdict(list)
    for component in components if isinstance(components, list) else ():
        if name := values.name(dig(component, "assertion", "type"), "assertion"):
            by_type[name].append(component)
    deciding = {
        name: next((each for each in found if each.get("pass") is False), found[0])
        for name, found in by_type.items()
    }
    return {
        name: reading.verdict(name, each.get("pass"), _PASSES, response, each.get("reason"))
        for name, each in deciding.items()
    }


FORMAT = Format("promptfoo", _recognises, _read)
