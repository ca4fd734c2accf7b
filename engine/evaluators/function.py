"""A Python function as an evaluator."""

from __future__ import annotations

import inspect
from collections.abc import Awaitable, Callable
from typing import Any

from engine.asking.inquiry import Inquiry
from engine.errors import NoVerdict
from engine.evaluators.base import Evaluator, Outcome
from engine.evaluators.method import Method
from engine.records import Cause, Json, Sample

Scorer = Callable[[str, str], float | Awaitable[float | None] | None]


def function_evaluator(
    name: str, scorer: Scorer, *, threshold: float, version: str
) -> type[Evaluator]:
    class FunctionEvaluator(Method):
        summary = "A Python function."
        fidelity = "Your own."
        needs_judge = False

        def options(self) -> Json:
            return {**super().options(), "version": version}

        async def assess(self, sample: Sample, response: str, inquiry: Inquiry) -> Outcome:
            given = scorer(sample.intent, response)
            return Outcome(score=_score(await given if inspect.isawaitable(given) else given))

    FunctionEvaluator.name, FunctionEvaluator.threshold = name, threshold
    return FunctionEvaluator


def _score(given: Any) -> float:
    if given is None:
        raise NoVerdict(Cause.DECLINED, "The function returned None.")
    if not hasattr(given, "__float__") or not 0 <= float(given) <= 1:
        raise NoVerdict(Cause.UNPARSEABLE, f"The function returned {given!r:.60}, not 0 to 1.")
    return float(given)
