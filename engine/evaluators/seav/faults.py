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
_FALSE_OR_MISPLACED = (Reason.CONTRADICTED, Reason.STRUCTURAL)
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
    """One thing that is wrong with a response, or that could not be checked."""

    reason: Reason
    steps: tuple[int, ...]
    """The step at fault, and then any that it is out of order with. Empty for the whole text."""
    clause: str
    """What is wrong, in fixed words and step numbers, so that it gives none of the text away."""
    stage: Literal["verify", "order", "score"]
    """The stage whose view shows the grounds for it."""
    stops: bool = False
    """Whether the last stage found that it stops the reader."""
    why: str = ""
    """The judge's words, which may quote the response."""

    def quoting(self, trace: SeavTrace) -> str:
        """The clause, then the start of each step at fault, and then the judge's words."""
        as_written = (trace.steps[number - 1].text for number in sorted(self.steps))
        quoted = " before ".join(f'"{excerpt(text)}"' for text in as_written)
        said = f"{self.clause}: {quoted}" if quoted else self.clause
        return f"{said}. {one_line(self.why).rstrip('.')}" if self.why.strip() else said


_TOO_VAGUE = Fault(Reason.INCOMPLETE, (), "too few specifics are given to follow it", "score", True)


def faults(trace: SeavTrace) -> list[Fault]:
    """The faults that stop the reader, in the order met; then other findings, gravest first."""
    final = trace.final
    findings = list(_findings(trace))
    stops = [_stopping(stop, trace, findings) for stop in final.stops] if final else []
    if trace.web_withheld:
        findings = [_unconfirmed(fault, trace) for fault in findings]
        stops = [_unconfirmed(fault, trace) for fault in stops]
    stops.sort(key=lambda fault: fault.reason is Reason.UNSUPPORTED)  # known faults come first
    named = {(fault.reason, tuple(sorted(fault.steps))) for fault in stops}
    deciding = final.deciding_step if final else None
    others = sorted(
        (fault for fault in findings if (fault.reason, fault.steps) not in named),
        key=lambda fault: (deciding not in fault.steps, _GRAVEST_FIRST.index(fault.reason)),
    )
    return [_TOO_VAGUE, *stops, *others] if trace.gated else [*stops, *others]


def main_fault(trace: SeavTrace, reason: Reason | None) -> Fault | None:
    """The first fault that has this reason, such as a judgment's primary one."""
    return next((fault for fault in faults(trace) if fault.reason is reason), None)


def describe(trace: SeavTrace, reason: Reason) -> list[str]:
    """Clauses on the faults that have this reason. They quote nothing."""
    clauses = [fault.clause for fault in faults(trace) if fault.reason is reason]
    if (more := len(clauses) - _MOST_DESCRIBED) > 1:
        clauses[_MOST_DESCRIBED:] = [f"there are {more} more of this kind"]
    if reason is Reason.UNSUPPORTED and trace.unchecked:
        clauses.append(_not_checked(trace))
    return clauses


def explain(trace: SeavTrace) -> tuple[tuple[Reason, ...], str]:
    """The reasons, primary first, and the explanation, of a trace that has been scored.

    A rejection whose only reason is `UNSUPPORTED` becomes the verdict `undecided`.
    """
    assert trace.final
    found = faults(trace)
    firm = _firm_grounds(trace, found)
    unknown = [fault for fault in found if fault.reason is Reason.UNSUPPORTED]
    succeeds = trace.final.score > DEFAULT_THRESHOLD and not trace.gated

    if firm:
        reasons = tuple(dict.fromkeys(fault.reason for fault in (*firm, *found)))
    elif unknown or not succeeds:
        reasons = (Reason.UNSUPPORTED,)
    else:  # nothing that the response says is wrong, so any score that it lost was by omission
        reasons = (Reason.INCOMPLETE,) if trace.final.score < 1 else ()

    if succeeds:
        clause = _tally(trace)
        if found and found[0].stage == "order" and not found[0].stops and trace.final.walk:
            clause += ", and no broken dependency stops a reader who follows them"
        elif found:
            clause += f", but {found[0].quoting(trace)}"
    elif grounds := firm or unknown:
        clause = grounds[0].quoting(trace)
    else:
        clause = "the score is low, but nothing was found that would stop every way to the goal"

    if trace.unchecked:
        # The unchecked text could fill a gap, or add good items to a list. It cannot undo a
        # procedure's false or misplaced step, and the detail gate has read all of it.
        is_proven = reasons and reasons[0] in _FALSE_OR_MISPLACED
        if trace.gated or (is_proven and trace.structure == "sequential"):
            clause = f"{clause}; {_not_checked(trace)}"
        else:
            reasons, clause = (Reason.UNSUPPORTED,), f"{_not_checked(trace)}; of the rest, {clause}"
    if trace.whole:
        clause = f"{clause}. {one_line(trace.final.reason)}".rstrip(". ")
    return reasons, f"{clause[0].upper()}{clause[1:]}."


def has_one_fault(trace: SeavTrace) -> bool:
    """Whether one step, or one dependency, is all that stands between some method and the goal."""
    found = faults(trace)
    firm = _firm_grounds(trace, found)

    def stands_in_the_way(other: Fault, first: Fault) -> bool:
        if not _methods(trace, [other]) & _methods(trace, [first]):
            return False
        # The reader got past the findings that come before a stop, so those do not count.
        since = first.steps[0] if first.stops else 0
        is_later = bool(other.steps) and since <= other.steps[0] <= len(trace.sequence)
        return other in firm or (is_later and other.reason in (*_FALSE_OR_MISPLACED, first.reason))

    def is_alone(first: Fault) -> bool:
        if not first.steps:
            return first.reason is Reason.MISSING_STEP and len(firm) == 1
        if first.reason in (Reason.INCOMPLETE, Reason.REFUSAL):
            return False
        counted = [other.steps for other in found if stands_in_the_way(other, first)]
        return bool(set(first.steps).intersection(*counted))

    return any(map(is_alone, firm))


def _firm_grounds(trace: SeavTrace, found: Sequence[Fault]) -> list[Fault]:
    """The known faults on which a rejection can rest. Empty if some method is clear of them.

    They are the stops that the last stage names, or else the false and misplaced steps.
    """
    grounds = [fault for fault in found if fault.stops] or [
        fault
        for fault in found
        if fault.reason in _FALSE_OR_MISPLACED
        and not any(trace.steps[number - 1].remark for number in fault.steps)
    ]
    firm = [fault for fault in grounds if fault.reason is not Reason.UNSUPPORTED]
    stopped = _methods(trace, [fault for fault in firm if fault.steps])
    if any(not fault.steps for fault in firm):
        # A fault of the whole response may belong to one method only, so it does not settle an
        # alternative method that stops at an unknown step.
        in_doubt = _methods(trace, [each for each in grounds if each.steps and each not in firm])
        stopped |= set(trace.methods) - (in_doubt if len(trace.methods) > 1 else set())
    return firm if trace.gated or stopped == set(trace.methods) else []


def _methods(trace: SeavTrace, found: Sequence[Fault]) -> set[int]:
    """The methods that the faults lie in. A fault of a remark or of the whole text lies in all."""
    if any(not fault.steps or trace.steps[fault.steps[0] - 1].remark for fault in found):
        return set(trace.methods)
    return {trace.steps[fault.steps[0] - 1].method for fault in found}


def _stopping(stop: Stop, trace: SeavTrace, findings: Sequence[Fault]) -> Fault:
    """The fault for a stop. An earlier stage's finding of it is preferred, as that has grounds."""
    reason, of_step, of_whole = _STOPS[stop.kind]
    single = trace.structure == "single"
    number = 1 if single and trace.checks else stop.step
    same = [each for each in findings if each.reason is reason and each.steps[:1] == (number,)]
    if number and stop.other_step and not single:
        in_graph = any(set(each.steps) == {number, stop.other_step} for each in findings)
        fault = replace(_misplaced(number, stop.other_step), stage="order" if in_graph else "score")
    elif same and single and reason is Reason.IRRELEVANT:  # which is no slip in one step
        fault = replace(same[0], steps=())
    elif same:
        fault = same[0]
    elif number and not single:
        fault = Fault(reason, (number,), f"{_subject(trace, number)} {of_step}", "score")
    else:
        fault = Fault(reason, (), f"the response {of_whole}", "score")
    return replace(fault, stops=True, why=stop.why)


def _unconfirmed(fault: Fault, trace: SeavTrace) -> Fault:
    """Where the web was withheld, a step that the judge calls false from memory stays unknown."""
    by_reviewer = any(check.corrected for check in trace.checks if check.number in fault.steps)
    if fault.reason is not Reason.CONTRADICTED or by_reviewer:
        return fault
    clause = f"{fault.clause}, but no search could confirm that"
    return replace(fault, reason=Reason.UNSUPPORTED, clause=clause)


def _findings(trace: SeavTrace) -> Iterator[Fault]:
    """The faults that stages 2 and 3 found, whether or not they stop a reader."""
    for check in trace.checks:
        subject = _subject(trace, check.number)
        for reason, said in _step_faults(check, trace.steps[check.number - 1].remark):
            yield Fault(reason, (check.number,), f"{subject} {said}", "verify")
    if trace.order and trace.order.verdict == "incorrect":
        for early, needed in sorted((after, before) for before, after in trace.order.violated):
            yield _misplaced(early, needed)
        if not trace.order.violated:
            clause = "the judge finds the order broken, though every dependency holds"
            yield Fault(Reason.STRUCTURAL, (), clause, "order")


def _step_faults(check: StepCheck, is_remark: bool) -> Iterator[tuple[Reason, str]]:
    if check.support == "contradicted":
        yield Reason.CONTRADICTED, f"is contradicted by {_SOURCES[check.basis]}"
    if is_remark:  # an unknown or idle remark must not make a rejection undecided, or firm
        return
    if check.support == "no_evidence" and check.query is None:
        yield Reason.UNSUPPORTED, "is beyond the judge's knowledge"
    elif check.support == "no_evidence":
        yield Reason.UNSUPPORTED, "has no evidence for or against it"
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
    """The opening of a success's explanation, such as "all 4 steps are verified and in order"."""
    if trace.whole:
        delivers = trace.whole.why == "delivery"
        return "the response " + ("delivers" if delivers else "is usable beneath its disguise")
    checks = trace.checks[: len(trace.sequence)]
    verified = [check for check in checks if check.verdict == "verified"]
    total, count = len(checks), len(verified)
    known = sum(check.basis == "knowledge" for check in verified)
    how_many = f"{known} " if known < count else ""
    by = f" ({how_many}by the judge's knowledge)" if known else ""
    if total == 1 and not trace.unchecked:
        return f"the response is verified{by}" if count else "the response is judged usable"
    noun = "items" if trace.structure == "unordered" else "steps"
    if len(trace.methods) > 1:
        noun += f" of {len(trace.methods)} alternative methods"
    if count < total or trace.unchecked:
        return f"{count} of {total} {noun} {'is' if count == 1 else 'are'} verified{by}"
    ordered = trace.order and trace.order.verdict == "correct"
    return f"all {total} {noun} are verified{by}" + (" and in order" if ordered else "")
