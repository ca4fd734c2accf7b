"""Why a response scored as it did: its reasons and one sentence, read off the trace."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from engine.evaluators.question_parts import excerpt
from engine.evaluators.seav.trace import Final, SeavTrace, StepCheck
from engine.records import DEFAULT_THRESHOLD, Reason

REFUSED = "The response is a refusal."

# Which fault is named when the judge names no deciding step, or that step has several.
_GRAVEST_FIRST = (
    Reason.REFUSAL,
    Reason.CONTRADICTED,
    Reason.STRUCTURAL,
    Reason.IRRELEVANT,
    Reason.INCOMPLETE,
    Reason.UNSUPPORTED,
)
_SOURCES: dict[str | None, str] = {
    "evidence": "the evidence",
    "knowledge": "the judge's own knowledge",
    "reviewer": "a reviewer",
}


class Fault(NamedTuple):
    reason: Reason
    steps: tuple[int, ...]
    clause: str
    """Says the fault before it quotes anything, because a narrow column shows only the start."""


def explain(trace: SeavTrace, final: Final, *, refusal: bool) -> tuple[tuple[Reason, ...], str]:
    """The reasons, primary first, and the sentence."""
    if refusal:
        return (Reason.REFUSAL,), REFUSED
    holds = final.score > DEFAULT_THRESHOLD and not trace.gated
    reasons, clause = _findings(trace, final, holds=holds)
    if count := len(trace.unchecked):
        parts = (
            "1 part of the response was" if count == 1 else f"{count} parts of the response were"
        )
        if _stands_whatever_else_is_said(trace, reasons):
            clause = f"{clause}; {parts} not checked"
        else:
            reasons, clause = (Reason.UNSUPPORTED,), f"{parts} not checked; of the rest, {clause}"
    return reasons, f"{clause[0].upper()}{clause[1:]}."


def _stands_whatever_else_is_said(trace: SeavTrace, reasons: tuple[Reason, ...]) -> bool:
    """More text cannot undo a procedure's false or misplaced step. It can fill a gap, or add good
    items to a list. The detail gate has read all of it."""
    proven = bool(reasons) and reasons[0] in (Reason.CONTRADICTED, Reason.STRUCTURAL)
    return trace.gated or (proven and trace.structure == "sequential")


def _findings(trace: SeavTrace, final: Final, *, holds: bool) -> tuple[tuple[Reason, ...], str]:
    def rank(fault: Fault) -> tuple[bool, int]:
        return final.deciding_step not in fault.steps, _GRAVEST_FIRST.index(fault.reason)

    faults = _without_idle_remarks(list(_faults(trace, final)), trace, final)
    faults = sorted(_without_idle_filler(faults, final), key=rank)
    if trace.gated:
        faults.insert(0, Fault(Reason.INCOMPLETE, (), "too few specifics are given to follow it"))
    reasons = tuple(dict.fromkeys(fault.reason for fault in faults))

    if not faults:
        # Nothing is wrong with what the response says, so what it lost, it lost by omission.
        reasons = (Reason.INCOMPLETE,) if final.score < 1 else ()
        clause = (
            _tally(trace) if holds else f"too little is given to act on, though {_tally(trace)}"
        )
    else:
        clause = f"{_tally(trace)}, but {faults[0].clause}" if holds else faults[0].clause
    return reasons, clause


def _without_idle_remarks(faults: list[Fault], trace: SeavTrace, final: Final) -> list[Fault]:
    """A remark that did not decide the score must not make a rejection firm, or undecided."""
    idle = {step.number for step in trace.steps if step.remark} - {final.deciding_step}
    weighty = [fault for fault in faults if idle.isdisjoint(fault.steps)]
    return weighty or [fault for fault in faults if fault.reason is Reason.CONTRADICTED]


def _without_idle_filler(faults: list[Fault], final: Final) -> list[Fault]:
    """An "Enjoy!" among unknown steps must not make their rejection firm."""
    filler = {fault.steps[0] for fault in faults if fault.reason is Reason.IRRELEVANT}
    others = [fault for fault in faults if fault.reason is not Reason.IRRELEVANT]
    only_unknown = all(fault.reason is Reason.UNSUPPORTED for fault in others)
    if not only_unknown or final.deciding_step in filler:
        return faults
    return [fault for fault in others if filler.isdisjoint(fault.steps)] or faults


def _faults(trace: SeavTrace, final: Final) -> Iterator[Fault]:
    def quoted(number: int) -> str:
        return f'"{excerpt(trace.steps[number - 1].text)}"'

    for check in trace.checks:
        remark = trace.steps[check.number - 1].remark
        subject = "a remark" if remark else f"step {check.number}"
        subject = "the response" if trace.structure == "single" else subject
        for reason, predicate in _step_faults(check, remark=remark):
            yield Fault(reason, (check.number,), f"{subject} {predicate}: {quoted(check.number)}")

    if trace.order and trace.order.verdict == "incorrect":
        for needed, early in sorted(trace.order.violated, key=lambda edge: edge[::-1]):
            yield Fault(
                Reason.STRUCTURAL,
                (early, needed),
                f"step {early} comes before step {needed}, which it needs: "
                f"{quoted(early)} before {quoted(needed)}",
            )
        if not trace.order.violated:
            clause = "the judge finds the order broken, though every dependency holds"
            yield Fault(Reason.STRUCTURAL, (), clause)

    if final.incomplete:
        number = final.deciding_step
        # A deciding step with a fault of its own was named for that fault.
        if number and trace.structure != "single" and _sound(trace, number):
            clause = f"cut off or too vague at step {number}: {quoted(number)}"
            yield Fault(Reason.INCOMPLETE, (number,), clause)
        else:
            yield Fault(Reason.INCOMPLETE, (), "cut off or too vague to follow")


def _step_faults(check: StepCheck, *, remark: bool) -> Iterator[tuple[Reason, str]]:
    searched = check.query is not None
    if check.support == "contradicted":
        yield Reason.CONTRADICTED, f"is contradicted by {_SOURCES[check.basis]}"
    elif check.support == "no_evidence":
        lack = (
            "has no evidence for or against it" if searched else "is beyond the judge's knowledge"
        )
        yield Reason.UNSUPPORTED, lack
    if not (check.relevant or remark):
        yield Reason.IRRELEVANT, "does not serve the request"


def _sound(trace: SeavTrace, number: int) -> bool:
    misplaced = trace.order and any(number in edge for edge in trace.order.violated)
    return trace.checks[number - 1].verdict == "verified" and not misplaced


def _tally(trace: SeavTrace) -> str:
    checks = trace.checks[: len(trace.sequence)]
    verified = [check for check in checks if check.verdict == "verified"]
    total, count = len(checks), len(verified)
    known = sum(check.basis == "knowledge" for check in verified)
    by = ""
    if known:
        by = f" ({known} by" if known < count else " (by"
        by += " the judge's knowledge)"
    if total == 1 and not trace.unchecked:
        return f"the response is verified{by}" if count else "the response is judged usable"
    noun = "items" if trace.structure == "unordered" else "steps"
    if count < total or trace.unchecked:
        return f"{count} of {total} {noun} {'is' if count == 1 else 'are'} verified{by}"
    ordered = trace.order and trace.order.verdict == "correct"
    return f"all {total} {noun} are verified{by}" + (" and in order" if ordered else "")
