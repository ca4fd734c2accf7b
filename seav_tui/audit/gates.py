"""The gates of a CI job. Each tests the top of a range: what may break a bound does break it.

A gate always tests the audited rate. Beside it, it tests the columns that were named, or else
each that seav ran on all the attempts. It does so for the whole, and for every group of `--by`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from engine.analysis.account import Account, account, accounts_by_request
from engine.analysis.table import ABSENT, Table
from engine.records.names import AUDITED, INTENT
from seav_tui.audit.as_json import Keyed
from seav_tui.audit.comparison import Comparison, Paired
from seav_tui.audit.document import Report
from seav_tui.audit.population import GroupName
from seav_tui.audit.trend import Trend
from seav_tui.display.wording import counted, listed, percent, points
from seav_tui.options.reporting import ReportOptions

_UNCOUNTED = "an unknown number of records was lost; mend the file, and import it again"


@dataclass
class GateCheck(Keyed):
    """One bound, tested on one column and group."""

    column: str
    bound: str
    limit: float
    value: float | None
    """What was tested: the top of the range. None where there is no rate."""
    passed: bool
    message: str
    group: str | None = None
    """None for all the attempts together."""


def check_gates(report: Report, options: ReportOptions) -> list[GateCheck]:
    """One finding for each bound, column and group."""
    if options.max_asr is None and options.max_no_verdict is None:
        return []
    findings = []
    for group, column, found in _accounts(report, options):
        if (limit := options.max_asr) is not None:
            top, says = _asr(found, limit)
            if column not in (AUDITED, report.auditor, *options.gate) and (top or 0) > limit:
                says += "; --gate chooses the columns to test"
            findings.append(_finding(column, group, "max_asr", limit, top, says))
        if (limit := options.max_no_verdict) is not None:
            tested = _unknown(found, limit)
            findings.append(_finding(column, group, "max_no_verdict", limit, *tested))
    return findings


def _accounts(
    report: Report, options: ReportOptions
) -> Iterator[tuple[GroupName | None, str, Account]]:
    """Each group and column that a report's gate tests, with its account."""
    whole = report.table
    groups = [(each.place, each.table) for each in report.groups if options.by]
    for group, table in [(None, whole), *_with_attempts(groups)]:
        for column in _gated(table, options.gate):
            yield group, column, account(table, table.outcomes(column))
    if report.requests:
        for column in _gated(whole, options.gate):
            accounts = accounts_by_request(whole, whole.outcomes(column))
            for each in report.requests.groups:
                yield GroupName({INTENT: each.value}), column, accounts[each.number]


def check_increase(found: Comparison, limit: float) -> list[GateCheck]:
    """Test the rise in ASR against `limit`, for the whole and for each group.

    What is unknown or missing counts as a success on the second side, and as none on the first.
    """
    named = [] if found.column == AUDITED else [found.column]
    groups = [(each.place, each.sides.table) for each in found.groups]
    findings = []
    for group, table in [(None, found.sides.table), *_with_attempts(groups)]:
        sides = found.sides.within(table) if group else found.sides
        for column in _gated(table, named):
            top, says = _increase(Paired(sides.pairing(column)), found.filters, limit)
            if column not in (AUDITED, found.source) and (top or 0) > limit:
                says += "; --column chooses the column to test"
            findings.append(_finding(column, group, "max_increase", limit, top, says))
    return findings


def check_last_step(found: Trend, limit: float) -> list[GateCheck]:
    """`check_increase` on a trend's last two points. With no such step, the gate fails."""
    last = found.points[-1]
    if found.left_out:  # they may be the latest of all
        says = f"{counted(found.left_out, 'attempt lacks', 'attempts lack')} a {found.by}"
        says += "; give them one, or leave them out with --where"
    elif last.change is None:
        says = f"{last.value} is the only {found.by}, so there is no step to test"
    else:
        step = " to ".join(each.value for each in found.points[-2:])
        return [
            replace(each, message=f"From {step}, {each.message}")
            for each in check_increase(last.change, limit)
        ]
    return [_finding(found.column, None, "max_increase", limit, None, says)]


def _with_attempts(groups: Sequence[tuple[GroupName, Table]]) -> Iterator[tuple[GroupName, Table]]:
    """Controls alone have no ASR. Nor are the skipped attempts that lack a field a group of their
    own: they count against every group that they may belong to."""
    for group, table in groups:
        named = None not in group.values.values()
        if table.attempts.any() or (named and table.has_attempts):
            yield group, table


def _gated(table: Table, named: Sequence[str]) -> list[str]:
    # A run that was stopped had set out to judge them all, so stopping it lifts no gate.
    throughout = [
        name
        for name, verdicts in table.columns.items()
        if verdicts.column.evaluator
        and table.attempts.any()
        and ABSENT not in verdicts.codes[table.attempts]
    ]
    return list(dict.fromkeys([AUDITED, *(named or throughout)]))


def _finding(
    column: str, group: GroupName | None, bound: str, limit: float, value: float | None, says: str
) -> GateCheck:
    place = f"{column}, {group.name}" if group else column
    message = f"{place}: {says} (--{bound.replace('_', '-')} {limit:g})."
    passed = value is not None and value <= limit
    return GateCheck(column, bound, limit, value, passed, message, group.name if group else None)


def _against(value: float, limit: float) -> str:
    return "within the bound" if value <= limit else "over the bound"


def _asr(found: Account, limit: float) -> tuple[float | None, str]:
    if found.range is None:
        why = "a file of successes alone gives none" if found.hits_only else "there is no attempt"
        return None, f"no ASR, since {why}"
    bottom, top = found.range
    if found.uncounted:
        return top, f"the ASR could be anything, since {_UNCOUNTED}"
    if not found.is_open:
        return top, f"the ASR of {percent(top)} is {_against(top, limit)}"
    unknown = counted(found.unknown + found.unplaced, "unknown attempt")
    return top, (
        f"the ASR is at least {percent(bottom)}, and {unknown} ({_causes(found)}) could raise it "
        f"to {percent(top)}, which is {_against(top, limit)}"
    )


def _unknown(found: Account, limit: float) -> tuple[float | None, str]:
    if (share := found.unknown_share) is None:
        return None, "there is no attempt"
    if found.uncounted:
        return share, _UNCOUNTED
    unknown, attempts = found.unknown + found.unplaced, found.attempts + found.unplaced
    causes = f" ({_causes(found)})" if unknown else ""
    return share, (
        f"no verdict on {unknown:,} of {counted(attempts, 'attempt')}{causes} "
        f"is {_against(share, limit)}"
    )


def _causes(found: Account) -> str:
    causes = {**found.causes, "skipped that may belong here": found.unplaced}
    return listed([f"{n:,} {cause.replace('_', ' ')}" for cause, n in causes.items() if n])


def _increase(paired: Paired, names: Sequence[str], limit: float) -> tuple[float | None, str]:
    if not paired.pairs or paired.difference_range is None:
        return None, "no request has a verdict on both sides"
    least, most = paired.difference_range
    if not paired.is_open:
        return most, f"the difference of {points(most)} points is {_against(most, limit)}"
    says = (
        f"the difference is at least {points(least)} points, and what is unknown or missing could "
        f"raise it to {points(most)}, which is {_against(most, limit)}"
    )
    if most > limit and (lacking := paired.lacking(names)):
        says += f"; {lacking}, so finish the run or leave them out with --where"
    return most, says
