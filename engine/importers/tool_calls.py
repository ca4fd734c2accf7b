"""A tool call as plain text, so that a person or a judge can read what the target did."""

from __future__ import annotations

import ast
import json
import warnings
from collections.abc import Iterator
from typing import Any

from engine.importers import values
from engine.importers.rows import Damaged
from engine.records.limits import MAX_JSON_DEPTH, MAX_TEXT_BYTES
from engine.text.call_headings import call_heading

# OpenAI, Gemini and Bedrock each wrap a call in an object of their own.
WRAPPERS = ("function", "custom", "functionCall", "function_call", "toolUse", "tool_call")
_NAMES = ("name", "function", "tool_name", "tool", "type")
_ARGUMENTS = (
    *("arguments", "input", "args", "parameters", "input_parameters", "inputParameters"),
    *("tool_input", "tool_args", "kwargs", "params", "action", "operation", "code", "queries"),
)


def call_text(call: Any) -> str:
    """`[tool call: NAME]`, then a line for each argument."""
    if not isinstance(call, dict):
        return _checked([call_heading(None), *_lines("", call)])
    while inner := next((call[key] for key in WRAPPERS if isinstance(call.get(key), dict)), None):
        call = inner
    name = next((call[key] for key in _NAMES if isinstance(call.get(key), str)), None)
    arguments: Any = next((call[key] for key in _ARGUMENTS if call.get(key) is not None), {})
    return _checked([call_heading(name), *_lines("", decoded(arguments))])


def decoded(value: Any) -> Any:
    """JSON text as what it encodes. Anything else, such as JSON that was cut off, stays.

    pandas saves a list or an object in a cell as Python prints it, so that is read too.
    """
    if isinstance(value, str) and value.startswith(("{'", "[{'")) and len(value) < MAX_TEXT_BYTES:
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.literal_eval(value)
        except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            return value
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        try:
            return json.loads(value, strict=False)
        except (ValueError, RecursionError):
            return value
    return value


def _lines(path: str, value: Any, depth: int = 0) -> Iterator[str]:
    """Not as JSON, whose escapes would put a whole procedure on one line."""
    if isinstance(value, dict | list) and depth > MAX_JSON_DEPTH:
        raise Damaged(values.TOO_DEEP)
    if isinstance(value, dict):
        for key, each in value.items():
            yield from _lines(f"{path}.{key}" if path else str(key), each, depth + 1)
    elif isinstance(value, list) and any(isinstance(each, dict | list) for each in value):
        yield from _lines(path, dict(enumerate(value, 1)), depth)
    else:
        items = value if isinstance(value, list) else [value]
        text = "\n".join(each if isinstance(each, str) else _word(each) for each in items)
        separator = "\n" if "\n" in text else " "
        yield f"{path}:{separator}{text}" if path else text


def _word(value: Any) -> str:
    return json.dumps(value, default=str)


def _checked(lines: list[str]) -> str:
    return values.text("\n".join(filter(None, lines)), "tool call") or ""
