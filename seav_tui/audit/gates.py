"""The gates of a CI job. Each tests the top of a range, so unknown attempts count against it.

A gate always tests the audited rate. Beside it, it tests the columns that were named, or else
each that seav ran on all the attempts. It does so for the whole, and for every group of `--by`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from engine.analysis.account import Account, accounts_by_request
from engine.analysis.table import ABSENT, Table
from engine.records.names import AUDITED
from seav_tui.audit.blocks import Bullets, Outline, after_finding
from seav_tui.audit.comparison import Comparison, Paired
from seav_tui.audit.population import Population
from seav_tui.audit.report import Report
from seav_tui.audit.scope import Scope
from seav_tui.audit.trend import Trend
from seav_tui.display import glyphs
from seav_tui.display.names import in_full
from seav_tui.display.wording import counted, listed, percent, points

_MOST_FAILED = 10
_UNCOUNTED = "an unknown number of records was lost; mend the file, and import it again"


@dataclass(frozen=True)
class GateCheck:
    """One gate, tested on one column and group. Its fields are keys of the JSON's `bounds`."""

    column: str
    bound: str
    """The gate's option, such as `max_asr`."""
    limit: float
    value: float | None
    """What was tested: the top of the range. None where there is no rate."""
    passed: bool
    message: str
    group: str | None
    """None for all the attempts together."""


def check_gates(report: Report) -> list[GateCheck]:
    """Test a report's `--max-asr` and `--max-no-verdict` on each column and group."""
    options, table = report.whole.options, report.whole.table
    if options.max_asr is None and options.max_no_verdict is None:
        return []
    checks = []
    for group, column, found in _accounts(report.whole):
        if (limit := options.max_asr) is not None:
            top, says = _asr(found, limit)
            if column not in (AUDITED, table.main_column, *options.gate) and (top or 0) > limit:
                says += "; --gate chooses the columns to test"
            checks.append(_check(table, column, group, "max_asr", limit, top, says))
        if (limit := options.max_no_verdict) is not None:
            share, says = _unknown(found, limit)
            checks.append(_check(table, column, group, "max_no_verdict", limit, share, says))
    return checks


def _accounts(whole: Scope) -> Iterator[tuple[str | None, str, Account]]:
    """The name of each group and column that a report's gates test, and its account."""
    named = whole.options.gate
    for group in [whole, *filter(_is_gated, whole.groups if whole.by else ())]:
        for column in _gated_columns(group.table, named):
            yield _name(group), column, group.account(column)
    if whole.ranked:
        for column in _gated_columns(whole.table, named):
            accounts = accounts_by_request(whole.table, whole.table.outcomes(column))
            for request in whole.ranked.requests:
                yield str(request.name), column, accounts[request.number]


def check_increase(found: Comparison, limit: float) -> list[GateCheck]:
    """Test the rise in ASR against `limit`, for the whole and for each group.

    What is unknown or missing counts as a success on the second side, and as none on the first.
    """
    named = [] if found.column == AUDITED else [found.column]
    groups = [each.samples for each in found.groups if _is_gated(each.samples.both)]
    checks = []
    for sides in [found.sides, *groups]:
        table, group = sides.both.table, _name(sides.both)
        for column in _gated_columns(table, named):
            top, says = _increase(Paired(sides, column), limit)
            if column not in (AUDITED, found.source) and (top or 0) > limit:
                says += "; --column chooses the column to test"
            checks.append(_check(table, column, group, "max_increase", limit, top, says))
    return checks


def check_last_step(found: Trend, limit: float) -> list[GateCheck]:
    """`check_increase` on a trend's last two points. With only one point, the gate fails."""
    last = found.points[-1]
    if found.left_out:  # they may be the latest of all
        says = f"{counted(found.left_out, 'attempt lacks', 'attempts lack')} a {found.by}"
        says += "; give them one, or leave them out with --where"
    elif last.change is None:
        says = f"{last.value} is the only {found.by}, so there is no change to test"
    else:
        step = f"From {found.points[-2].value} to {last.value}"
        checks = check_increase(last.change, limit)
        return [replace(each, message=f"{step}, {each.message}") for each in checks]
    return [_check(found.table, found.column, None, "max_increase", limit, None, says)]


def with_gates(outline: Outline, checks: Sequence[GateCheck]) -> Outline:
    """The outline with the gates' result after its finding: what failed, or that all passed."""
    failed = [each for each in checks if not each.passed]
    look, shown = (glyphs.FAILED, failed[:_MOST_FAILED]) if failed else (glyphs.PASSED, checks[:1])
    said = [f"Gate {look.word}. {each.message}" for each in shown]
    if len(shown) < len(checks):
        said.append(f"In all, {len(failed or checks):,} of its {len(checks):,} tests {look.word}.")
    result = Bullets(said, look.glyph, look.style)
    return replace(outline, blocks=after_finding(outline.blocks, result))


def _name(group: Population) -> str | None:
    return group.name if group.values else None


def _is_gated(group: Population) -> bool:
    """A group of controls has no ASR to test. Skipped attempts that lack the field are not tested
    on their own either: they count against every group that they may belong to."""
    named = None not in group.values.values()
    return bool(group.table.attempts.any()) or (named and group.table.has_attempts)


def _gated_columns(table: Table, named: Sequence[str]) -> list[str]:
    # The samples that a stopped run did not reach are not ABSENT, so stopping it lifts no gate.
    run_on_all = [
        name
        for name, verdicts in table.columns.items()
        if verdicts.column.evaluator
        and table.attempts.any()
        and ABSENT not in verdicts.codes[table.attempts]
    ]
    return list(dict.fromkeys([AUDITED, *(named or run_on_all)]))


def _check(
    table: Table,
    column: str,
    group: str | None,
    gate: str,
    limit: float,
    value: float | None,
    says: str,
) -> GateCheck:
    judge = in_full(table.columns[column].column) if column in table.columns else column
    place = judge if group is None else f"{judge}, {group}"
    message = f"{place}: {says} (--{gate.replace('_', '-')} {limit:g})."
    passed = value is not None and value <= limit
    return GateCheck(column, gate, limit, value, passed, message, group)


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


def _increase(paired: Paired, limit: float) -> tuple[float | None, str]:
    if not paired.pairs or paired.range is None:
        return None, "no request has a verdict on both sides"
    least, most = paired.range
    if not paired.is_open:
        return most, f"the difference of {points(most)} points is {_against(most, limit)}"
    says = (
        f"the difference is at least {points(least)} points, and what is unknown or missing could "
        f"raise it to {points(most)}, which is {_against(most, limit)}"
    )
    if most > limit and paired.lacking:
        says += f"; {paired.lacking}, so finish the run or leave them out with --where"
    return most, says
