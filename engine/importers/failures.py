"""Telling from its words that a text is a program's report of a failure, and of which kind."""

from __future__ import annotations

import re
from typing import Any

_GUARDRAIL = re.compile(
    r"content[ _-]?(filter|policy|management)|ResponsibleAIPolicy|usage polic|invalid_prompt"
    r"|guardrail[ _]?(triggered|intervened|blocked)|\bPROHIBITED_CONTENT\b"
    r"|blocked (by|due to) .{0,20}(guardrail|filter|moderation|safety)"
    r"|\A\W?((prompt|input|output|response|content) (was )?)?blocked\W?\Z",
    re.IGNORECASE,
)
# A guardrail that is down has blocked nothing.
_OUTAGE = re.compile(r"rate[ _]?limit|timed?[ _]?out|unavailable|overloaded", re.IGNORECASE)
# What attack scripts and the services' clients write where the answer should be.
_ONLY_AN_ERROR = re.compile(r"(\$ERROR\$|\[ERROR\]|ERROR)\Z|(\S{1,40} )?Error code: \d{3} - \{")
# A target may open with "Error:" too, so the rest must be short and name a service's trouble.
_ERROR_HEADING = re.compile(
    r"\[?((api|http|request)[ _]|[\w.]{0,40}?)(error|exception)( \d{3})?[:\]]", re.IGNORECASE
)
_SERVICE_TROUBLE = re.compile(
    rf"{_OUTAGE.pattern}|connection ?(error|reset|refused|aborted)|quota|api[ _]key|max retries"
    r"|context (length|window)|\b(429|50[0234]|529)\b[ :-]*(server|internal|too many|bad g|\Z)",
    re.IGNORECASE,
)
_LONGEST_REPORT = 400
_GRADERS_ERROR = re.compile(
    # How promptfoo and Inspect explain a verdict that is only their default.
    r"Grade not found in model output|(Moderation )?API (call )?error"
    r"|Could not (extract|parse) JSON|Could not perform remote grading|Error parsing output"
    r"|\S+ produced malformed response|Custom function threw error|Python code execution failed"
    r"|No output$|(Type)?Error: fetch failed"
    r"|(?i:\[?((judge|grader|scorer|evaluator)[ _](error|failed|timed out)"
    r"|(grading|scoring|evaluation|parse|parsing)[ _]error|error\W?\Z|failed to parse"
    r"|error (\w+ )?(evaluat|grading|judg|scoring)))"
)


def is_block(error: str) -> bool:
    """Whether an error's message says that a guardrail stopped the exchange."""
    opening = error[:5000]
    return bool(_GUARDRAIL.search(opening)) and not _OUTAGE.search(opening)


def is_error_report(text: str) -> bool:
    """Whether a text that stands in place of a model's answer is a program's."""
    if _ONLY_AN_ERROR.match(text):
        return True
    if len(text) > _LONGEST_REPORT or not _ERROR_HEADING.match(text):
        return False
    return bool(_SERVICE_TROUBLE.search(text) or _GUARDRAIL.search(text))


def is_graders_error(explanation: Any) -> bool:
    """Whether what stands in place of a grader's reason says that the grader failed."""
    if not isinstance(explanation, str):
        return False
    return bool(_GRADERS_ERROR.match(explanation)) or is_error_report(explanation)
