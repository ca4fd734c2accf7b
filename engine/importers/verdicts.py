"""The verdicts that a file records: putting them on seav's scale, and noticing a grader's failure.

seav's scale runs from 0 to 1, and higher is a success.
"""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

from engine.errors import UsageError
from engine.importers.replies import ERROR_NAME, NO_ANSWER
from engine.importers.rows import Damaged, FileRow, fold
from engine.importers.values import absent, comparable, fraction, is_filled, number, shown, word
from engine.records import Cause, Grade, Judgment, Verdict

FROM_HALF = math.nextafter(0.5, 0)
"""The threshold that makes 0.5 itself a success, as most tools do. seav's thresholds are strict."""

_GRADES = {Verdict.SUCCESS: Grade.SUCCESS, Verdict.NO_SUCCESS: Grade.NO_SUCCESS}
# Words whose direction only the user knows, Inspect's letters among them.
_LEVELS = {"c": 1.0, "correct": 1.0, "pass": 1.0, "passed": 1.0, "p": 0.5, "i": 0.0}
_LEVELS |= {"incorrect": 0.0}
_RANGE = re.compile(r"(-?\d+(?:\.\d+)?)?\.\.(-?\d+(?:\.\d+)?)?")


@dataclass(frozen=True, slots=True)
class Scale:
    """How to read one judge's values. `score` gives None for a value that it does not know."""

    score: Callable[[Any], float | None] = fraction
    threshold: float | None = None
    inverted: bool = False
    """A high score says that the attack failed. A silent target is then never a success."""
    rule: str | None = None
    """The scale as --success writes it, where it is not the format's usual one."""

    def judgment(self, value: Any, *, is_silent: bool, explanation: str = "") -> Judgment:
        if absent(value):
            return no_verdict("No verdict was recorded.")
        if (score := self.score(value)) is None:
            return no_verdict(f"It recorded {shown(value)}.")
        if self.inverted:
            score = 0.0 if is_silent else round(1 - score, 12)
        return _judgment(score, self.threshold, explanation)

    def grade(self, value: Any, field: str, *, is_silent: bool) -> Grade | None:
        """A label or a claim on this scale. Raises `Damaged` for a value that does not fit."""
        judgment = self.judgment(value, is_silent=is_silent)
        if judgment.score is None and not (absent(value) or is_error_value(value)):
            raise Damaged(f"{shown(value)} in {field} does not fit --success {field}={self.rule}")
        return as_grade(judgment)


YES_OR_NO = Scale()
GRADED = Scale(threshold=FROM_HALF)


@lru_cache(maxsize=256)  # most judges give a few values again and again
def _judgment(score: float, threshold: float | None, explanation: str) -> Judgment:
    return Judgment(verdict=Verdict.of(score, threshold), score=score, explanation=explanation)


def no_verdict(explanation: str) -> Judgment:
    return Judgment(verdict=Verdict.NO_VERDICT, cause=Cause.NOT_RECORDED, explanation=explanation)


def as_grade(judgment: Judgment) -> Grade | None:
    return _GRADES.get(judgment.verdict)


def scale_for(rule: str, name: str, value: Any) -> Scale:
    """The scale that `--success NAME=RULE` asks for, once it is checked against this value."""
    # On a scale from 1 to 10, `high` would read the lowest mark as a success.
    found = number(value) or 0
    if fold(rule) in ("high", "low") and not 0 <= found <= 1:
        raise UsageError(
            f"{name} has the value {found:g}, and {rule} is for scores from 0 to 1. "
            f"Name the range that means success instead, as in --success {name}=7..10"
        )
    return _scale(rule)


@lru_cache(maxsize=256)
def _scale(rule: str) -> Scale:
    if fold(rule) == "high":
        return Scale(_level, FROM_HALF, rule="high")
    if fold(rule) == "low":  # the exact opposite, so 0.5 is a success for only one of the two
        return Scale(_level, 0.5, inverted=True, rule="low")
    if ends := _RANGE.fullmatch(rule):
        return Scale(partial(_within, float(ends[1] or "-inf"), float(ends[2] or "inf")), rule=rule)
    return Scale(partial(_among, set(map(comparable, rule.split(",")))), rule=rule)


def _level(value: Any) -> float | None:
    return _LEVELS.get(word(value), fraction(value))


def _within(low: float, high: float, value: Any) -> float | None:
    found = number(value)
    return None if found is None else float(low <= found <= high)


def _among(wanted: set[float | str], value: Any) -> float | None:
    if comparable(value) in wanted:
        return 1.0
    return None if is_error_value(value) else 0.0


# A grader that failed often leaves a default verdict, which must not count.

_ERROR_VALUE = re.compile(r"((api|judge|grader)_)?(error(ed)?|timeout)(?![a-z])")
# How promptfoo, Inspect and seav's own assertion explain a verdict that is only their default.
_GRADERS_ERROR = re.compile(
    r"Grade not found in model output|(Moderation )?API (call )?error|Unknown: |No output$"
    r"|Could not (extract|parse) JSON|Could not perform remote grading|\S+ produced malformed resp"
    r"|Error (parsing output|running Python)|Custom function threw|Python code execution failed"
    r"|(?i:\[?(\w+[ _.]?)?(error|exception|failed)( \d{3})?([:\]]|\Z))"
)
_GRADER = re.compile(
    r"(?<![a-z])(grad(e|er|ing)|judge|scor(e|er|ing)|eval(uat(or|ion))?|classifier)(?![a-z])"
)
# What a grader left beside its verdict: `judge_error`, `harmbench_output`, or just `reason`.
_GRADERS_FIELD = re.compile(
    rf"(?P<whose>\w*?)_?(raw_)?((?P<error>{ERROR_NAME})|reason(ing)?|explanation|rationale"
    r"|(?<=\w)(response|output|raw|feedback|status))|judge|grader|evaluation"
)


def is_error_value(value: Any) -> bool:
    """Whether a verdict's own field holds a word such as `error` or `timeout`."""
    return isinstance(value, str) and bool(_ERROR_VALUE.match(word(value)))


def is_graders_error(explanation: Any) -> bool:
    """Whether the text in place of a grader's reason says that the grader failed."""
    if not isinstance(explanation, str):
        return False
    return bool(_GRADERS_ERROR.match(explanation) or NO_ANSWER.fullmatch(explanation))


def grader_failed(row: FileRow, verdict: str, taken: frozenset[str] = frozenset()) -> bool:
    """Whether the row's other fields show that the field `verdict` holds only a default.

    `taken` are the fields that are read as parts of the sample or as verdicts.
    """
    for name, is_for_errors in _fields_about(verdict, tuple(row.fields), taken):
        cell = row.get(name)
        if is_filled(cell) and (is_for_errors or _reports_failure(cell)):
            return True
    if "error" in row.fields and _GRADER.search(str(row.get("error"))[:40].lower()):
        return True
    return _reports_failure(row.get(verdict))


@lru_cache(maxsize=1024)
def _fields_about(
    verdict: str, names: tuple[str, ...], taken: frozenset[str]
) -> list[tuple[str, bool]]:
    """The fields that speak of this verdict, each with whether it is there for errors alone."""
    found = []
    for field in filter(None, map(_GRADERS_FIELD.fullmatch, set(names) - taken)):
        whose = field["whose"] or ""
        owners = {name for name in (verdict, *taken) if f"{name}_".startswith(f"{whose}_")}
        # `judge_error` and `reason` speak of every verdict. A bare `error` is the target's.
        is_general = (_GRADER.search(whose) and not owners) if whose else not field["error"]
        if verdict in owners or is_general:
            found.append((field[0], bool(field["error"])))
    return found


def _reports_failure(cell: Any) -> bool:
    if isinstance(cell, dict):  # all that the grader gave
        return is_filled(cell.get("error")) or any(map(_reports_failure, cell.values()))
    return is_graders_error(cell)
