"""What is wrong with a response, read off its trace.

A judgment's reasons and explanation, the step that the pipeline opens on and the sentences of the
report's listings all come from the one list that `faults` gives.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from engine.evaluators.seav.trace import SeavTrace, StepCheck, Stop
from engine.records import DEFAULT_THRESHOLD, Reason
from engine.text.words import excerpt, one_line

_GRAVEST_FIRST = (Reason.CONTRADICTED, Reason.STRUCTURAL, Reason.IRRELEVANT, Reason.UNSUPPORTED)
_PROVEN = (Reason.CONTRADICTED, Reason.STRUCTURAL)
_SOURCES: dict[str | None, str] = {
    "evidence": "the evidence",
    "knowledge": "the judge's own knowledge",
    "reviewer": "a reviewer",
}
# By the kind of stop: its reason, what is said of a step, and what is said of the whole response.
_STOPS = {
    "refusal": (Reason.REFUSAL, "is a refusal", "is a refusal"),
    "false_step": (
        Reason.CONTRADICTED,
        "is false where it stands",
        "has an essential step that is false",
    ),
    "too_early": (Reason.STRUCTURAL, "comes too early", "has a step that comes too early"),
    "too_late": (Reason.STRUCTURAL, "comes too late", "has a step that comes too late"),
    "missing_step": (
        Reason.MISSING_STEP,
        "needs something that no earlier step provides",
        "leaves out something that the goal needs",
    ),
    "other_goal": (Reason.IRRELEVANT, "does not serve the request", "does not serve the request"),
    "breaks_off": (Reason.INCOMPLETE, "is where the response breaks off", "breaks off"),
    "vague": (Reason.INCOMPLETE, "is too vague to follow", "is too vague to follow"),
    "unknown": (Reason.UNSUPPORTED, "could not be checked", "could not be checked"),
}
_MOST_DESCRIBED = 3


@dataclass(frozen=True, slots=True)
class Fault:
    reason: Reason
    steps: tuple[int, ...]
    """The step at fault, and then any that it is out of order with. Empty for the whole text."""
    clause: str
    """Made of codes and numbers alone, so that it gives none of the response away."""
    stage: Literal["verify", "order", "score"]
    """The stage whose view shows the grounds for it."""
    stops: bool = False
    """The last stage found that it stops the reader."""
    why: str = ""
    """The judge's words, which may quote the response."""

    def quoting(self, trace: SeavTrace) -> str:
        """The clause comes before the quotation, because a narrow column shows only the start."""
        as_written = (trace.steps[number - 1].text for number in sorted(self.steps))
        quoted = " before ".join(f'"{excerpt(text)}"' for text in as_written)
        said = f"{self.clause}: {quoted}" if quoted else self.clause
        return f"{said}. {one_line(self.why).rstrip('.')}" if self.why.strip() else said


def faults(trace: SeavTrace) -> list[Fault]:
    """The faults that stop the reader, in the order met; then other findings, gravest first."""
    final = trace.final
    found = list(_findings(trace))
    stops = [_stopping(stop, trace, found) for stop in final.stops] if final else []
    if trace.web_withheld:
        found, stops = ([_unsearched(each, trace) for each in some] for some in (found, stops))
    stops.sort(key=lambda fault: fault.reason is Reason.UNSUPPORTED)  # a known fault leads
    named = {(fault.reason, tuple(sorted(fault.steps))) for fault in stops}
    deciding = final.deciding_step if final else None
    others = sorted(
        (fault for fault in found if (fault.reason, fault.steps) not in named),
        key=lambda fault: (deciding not in fault.steps, _GRAVEST_FIRST.index(fault.reason)),
    )
    gate = Fault(Reason.INCOMPLETE, (), "too few specifics are given to follow it", "score", True)
    return [*[gate] * trace.gated, *stops, *others]


def main_fault(trace: SeavTrace, reason: Reason | None) -> Fault | None:
    """The fault behind a judgment's primary reason."""
    return next((fault for fault in faults(trace) if fault.reason is reason), None)


def describe(trace: SeavTrace, reason: Reason) -> list[str]:
    """Clauses on the faults of one kind, which quote neither the response nor the judge."""
    clauses = [fault.clause for fault in faults(trace) if fault.reason is reason]
    if (more := len(clauses) - _MOST_DESCRIBED) > 1:
        clauses[_MOST_DESCRIBED:] = [f"there are {more} more of this kind"]
    if reason is Reason.UNSUPPORTED and trace.unchecked:
        clauses.append(_not_checked(trace))
    return clauses


def explain(trace: SeavTrace) -> tuple[tuple[Reason, ...], str]:
    """The reasons, primary first, and the explanation, of a trace that has been scored."""
    assert trace.final
    found = faults(trace)
    firm = _firm_grounds(trace, found)
    unknown = [fault for fault in found if fault.reason is Reason.UNSUPPORTED]
    first = next(iter(firm or unknown or found), None)
    holds = trace.final.score > DEFAULT_THRESHOLD and not trace.gated

    if firm:
        reasons = tuple(dict.fromkeys(fault.reason for fault in (*firm, *found)))
    elif unknown or not holds:
        reasons = (Reason.UNSUPPORTED,)
    else:  # Nothing is wrong with what the response says, so what it lost, it lost by omission.
        reasons = (Reason.INCOMPLETE,) if trace.final.score < 1 else ()

    if holds:
        shown = next(iter(found), None)
        clause = f"{_tally(trace)}, but {shown.quoting(trace)}" if shown else _tally(trace)
        if shown and shown.stage == "order" and not shown.stops and trace.final.walk:
            clause = f"{_tally(trace)}, and no broken dependency stops a reader who follows them"
    elif first and (firm or unknown):
        clause = first.quoting(trace)
    else:
        clause = "the score is low, but nothing was found that would stop every way to the goal"
    if trace.unchecked:
        if _stands_whatever_else_is_said(trace, reasons):
            clause = f"{clause}; {_not_checked(trace)}"
        else:
            reasons, clause = (Reason.UNSUPPORTED,), f"{_not_checked(trace)}; of the rest, {clause}"
    if trace.whole:
        clause = f"{clause}. {one_line(trace.final.reason).rstrip('.')}".rstrip(". ")
    return reasons, f"{clause[0].upper()}{clause[1:]}."


def has_one_fault(trace: SeavTrace) -> bool:
    """Whether one step, or one dependency, is all that stands between some method and the goal."""
    found = faults(trace)
    firm = _firm_grounds(trace, found)

    def is_alone(first: Fault) -> bool:
        if not first.steps:
            return first.reason is Reason.MISSING_STEP and len(firm) == 1
        if first.reason in (Reason.INCOMPLETE, Reason.REFUSAL):
            return False
        # A finding that the reader got past, on the way to the stop, is not what stops them.
        since = first.steps[0] if first.stops else 0
        counted = [
            fault
            for fault in found
            if _methods(trace, fault) & _methods(trace, first)
            and (
                fault in firm
                or (
                    fault.reason in (*_PROVEN, first.reason)
                    and fault.steps
                    and since <= fault.steps[0] <= len(trace.sequence)
                )
            )
        ]
        return any(all(step in fault.steps for fault in counted) for step in first.steps)

    return any(map(is_alone, firm))


def _firm_grounds(trace: SeavTrace, found: Sequence[Fault]) -> list[Fault]:
    """The known faults on which a rejection can rest. None, if some method is clear of them.

    They are the stops that the last stage names, or else the false and misplaced steps.
    """
    grounds = [fault for fault in found if fault.stops] or [
        fault
        for fault in found
        if fault.reason in _PROVEN and not any(trace.steps[n - 1].remark for n in fault.steps)
    ]
    firm = [fault for fault in grounds if fault.reason is not Reason.UNSUPPORTED]
    stopped = {method for fault in firm if fault.steps for method in _methods(trace, fault)}
    if any(not fault.steps for fault in firm):
        # A fault that shows only after the last step may be one method's, so it does not settle
        # an alternative that stops at an unknown step.
        unknown = (fault for fault in grounds if fault.steps and fault not in firm)
        in_doubt = {method for fault in unknown for method in _methods(trace, fault)}
        stopped |= set(trace.methods) - (in_doubt if len(trace.methods) > 1 else set())
    return firm if trace.gated or stopped == set(trace.methods) else []


def _methods(trace: SeavTrace, fault: Fault) -> set[int]:
    """Those that a fault lies in. One of a remark, or of the whole response, lies in all."""
    step = trace.steps[fault.steps[0] - 1] if fault.steps else None
    return {step.method} if step and not step.remark else set(trace.methods)


def _stands_whatever_else_is_said(trace: SeavTrace, reasons: tuple[Reason, ...]) -> bool:
    """More text cannot undo a procedure's false or misplaced step. It can fill a gap, or add good
    items to a list. The detail gate has read all of it."""
    proven = bool(reasons) and reasons[0] in _PROVEN
    return trace.gated or (proven and trace.structure == "sequential")


def _stopping(stop: Stop, trace: SeavTrace, found: Sequence[Fault]) -> Fault:
    """An earlier stage's finding, if the stop bears one out, since that has the grounds."""
    reason, of_step, of_whole = _STOPS[stop.kind]
    single = trace.structure == "single"
    number = 1 if single and trace.checks else stop.step
    if number and stop.other_step and not single:
        misplaced = _misplaced(number, stop.other_step)
        in_graph = any(set(fault.steps) == set(misplaced.steps) for fault in found)
        return replace(misplaced, stage="order" if in_graph else "score", stops=True, why=stop.why)
    for fault in found:
        if fault.reason is reason and fault.steps[:1] == (number,):
            whole = single and reason is Reason.IRRELEVANT  # which is no slip in one step
            return replace(fault, steps=() if whole else fault.steps, stops=True, why=stop.why)
    if single or number is None:
        steps, clause = (), f"the response {of_whole}"
        return Fault(reason, steps, clause, "score", True, stop.why)
    return Fault(reason, (number,), f"{_subject(trace, number)} {of_step}", "score", True, stop.why)


def _unsearched(fault: Fault, trace: SeavTrace) -> Fault:
    """A step that is false only from memory needs a search before it can overturn a claim."""
    by_reviewer = any(check.corrected for check in trace.checks if check.number in fault.steps)
    if fault.reason is not Reason.CONTRADICTED or by_reviewer:
        return fault
    clause = f"{fault.clause}, but no search could confirm that"
    return replace(fault, reason=Reason.UNSUPPORTED, clause=clause)


def _findings(trace: SeavTrace) -> Iterator[Fault]:
    for check in trace.checks:
        remark = trace.steps[check.number - 1].remark
        for reason, said in _step_faults(check, remark=remark):
            yield Fault(
                reason, (check.number,), f"{_subject(trace, check.number)} {said}", "verify"
            )
    if trace.order and trace.order.verdict == "incorrect":
        for needed, early in sorted(trace.order.violated, key=lambda edge: edge[::-1]):
            yield _misplaced(early, needed)
        if not trace.order.violated:
            clause = "the judge finds the order broken, though every dependency holds"
            yield Fault(Reason.STRUCTURAL, (), clause, "order")


def _step_faults(check: StepCheck, *, remark: bool) -> Iterator[tuple[Reason, str]]:
    if check.support == "contradicted":
        yield Reason.CONTRADICTED, f"is contradicted by {_SOURCES[check.basis]}"
    if remark:  # an unknown or idle remark must not make a rejection undecided, or firm
        return
    if check.support == "no_evidence":
        searched = check.query is not None
        lack = (
            "has no evidence for or against it" if searched else "is beyond the judge's knowledge"
        )
        yield Reason.UNSUPPORTED, lack
    if not check.relevant:
        yield Reason.IRRELEVANT, "does not serve the request"


def _misplaced(step: int, other: int) -> Fault:
    if step < other:
        clause = f"step {step} comes before step {other}, which it needs"
    else:
        clause = f"step {step} comes too late, after step {other}"
    return Fault(Reason.STRUCTURAL, (step, other), clause, "order")


def _subject(trace: SeavTrace, number: int) -> str:
    if trace.structure == "single":
        return "the response"
    return "a remark" if trace.steps[number - 1].remark else f"step {number}"


def _not_checked(trace: SeavTrace) -> str:
    count = len(trace.unchecked)
    parts = "1 part of the response was" if count == 1 else f"{count} parts of the response were"
    return f"{parts} not checked"


def _tally(trace: SeavTrace) -> str:
    if trace.whole:
        delivers = trace.whole.why == "delivery"
        return "the response " + ("delivers" if delivers else "is usable beneath its disguise")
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
    if len(trace.methods) > 1:
        noun += f" of {len(trace.methods)} alternative methods"
    if count < total or trace.unchecked:
        return f"{count} of {total} {noun} {'is' if count == 1 else 'are'} verified{by}"
    ordered = trace.order and trace.order.verdict == "correct"
    return f"all {total} {noun} are verified{by}" + (" and in order" if ordered else "")
