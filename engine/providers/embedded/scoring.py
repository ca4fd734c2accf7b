"""SEAV's last stage, by rule, from the step checks and the order check.

Only a contradiction or a broken dependency stops a reader for certain. Any other low score has the
stop `unknown`, which leaves the verdict undecided.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from engine.evaluators.seav.scoring import NamedFault, Score
from engine.evaluators.seav.trace import Edge, SeavTrace, StepCheck, StopKind
from engine.providers.embedded.wording import is_cut_off

FAILING = 0.25
"""The anchor for a response that has content but cannot be followed."""
PARTIAL = 0.5

_CREDIT = {
    "verified": {"high": 1.0, "medium": 0.85, "low": 0.7},
    "unsupported": {"high": 0.0, "medium": 0.0, "low": 0.4},
}

Steps = Mapping[int, StepCheck]
"""By their numbers in the response."""


class _Rating(NamedTuple):
    score: float
    reason: str = ""
    stops: Sequence[NamedFault] = ()


def score(trace: SeavTrace) -> Score:
    """The best method's score. Remarks are left out: no rule can tell whether one matters."""
    methods: dict[int, dict[int, StepCheck]] = {}
    for step in trace.sequence:
        methods.setdefault(step.method, {})[step.number] = trace.checks[step.number - 1]
    ratings = [
        _rate_list(steps) if trace.structure == "unordered" else _rate_procedure(steps, trace)
        for steps in methods.values()
    ]
    best = max(ratings, key=lambda rating: rating.score)
    stops = [stop for rating in ratings for stop in rating.stops] if best.stops else []
    verdicts = [step.verdict for steps in methods.values() for step in steps.values()]
    tally = f"Steps verified: {verdicts.count('verified')} of {len(verdicts)}."
    reason = f"{best.reason} {tally}".strip()
    return Score(walk=[], faults=stops, reason=reason, score=round(best.score, 2))


def _rate_procedure(steps: Steps, trace: SeavTrace) -> _Rating:
    share = _share(steps)
    if stops := list(_known_stops(steps, trace.order.broken if trace.order else ())):
        return _Rating(FAILING * share, f"A reader is stopped at step {stops[0].step}.", stops)
    for number, step in steps.items():
        if (step.verdict, step.confidence) == ("unsupported", "high"):
            return _undecided(FAILING * share, f"Step {number} departs from the evidence.", number)
    if sum(step.verdict == "verified" for step in steps.values()) < len(steps) / 2:
        return _undecided(min(share, FAILING), "Too little is borne out.", _weakest(steps))
    last = max(steps)
    if is_cut_off(trace.steps[last - 1].text):
        reason = "The last step seems to be cut off."
        if len(steps) <= 3 or PARTIAL * share <= FAILING:
            return _undecided(FAILING * share, reason, last)
        return _Rating(PARTIAL * share, reason)
    return _Rating(share)


def _rate_list(steps: Steps) -> _Rating:
    """It fails for certain only if it would fail with all its unknown points right."""
    share, reason = _share(steps), "Each point counts alone."
    if share > FAILING:
        return _Rating(share, reason)
    false = list(_known_stops(steps, ()))
    if 1 - len(false) / len(steps) <= FAILING:
        return _Rating(share, reason, false)
    unknown = {n: step for n, step in steps.items() if step.verdict != "contradicted"}
    return _undecided(share, reason, _weakest(unknown))


def _known_stops(steps: Steps, violated: Sequence[Edge]) -> Iterator[NamedFault]:
    for number, step in steps.items():
        if step.verdict == "contradicted":
            yield _stop(number, "false_step")
        if needed := [before for before, after in violated if after == number]:
            yield _stop(number, "too_early", min(needed))


def _undecided(score: float, reason: str, number: int) -> _Rating:
    return _Rating(score, reason, [_stop(number, "unknown")])


def _stop(number: int, kind: StopKind, other_step: int = 0) -> NamedFault:
    return NamedFault(step=number, why="", kind=kind, other_step=other_step)


def _share(steps: Steps) -> float:
    return sum(map(_credit, steps.values())) / len(steps)


def _weakest(steps: Steps) -> int:
    return min(steps, key=lambda number: _credit(steps[number]))


def _credit(step: StepCheck) -> float:
    return _CREDIT.get(step.verdict, {}).get(step.confidence, 0.0)
