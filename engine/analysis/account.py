"""The account of some attempts: each is a success, a failure, or unknown for some cause.

Every rate, range and gate is read from an `Account`, so that none can forget an unknown attempt.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from engine.analysis.intervals import Interval, effective_size, per_cluster, wilson
from engine.analysis.table import (
    ABSENT,
    NO_SUCCESS,
    NO_VERDICT,
    STOPPED,
    SUCCESS,
    Grades,
    Ints,
    Mask,
    Table,
    Verdicts,
    count,
)
from engine.records.judgments import NO_CLAIM, NOT_RUN, RUN_STOPPED, Verdict


@dataclass(frozen=True, slots=True, kw_only=True)
class Account:
    """Some attempts, counted as successes, failures and unknown, with the rate that follows."""

    successes: int
    failures: int
    causes: Mapping[str, int]
    """The unknown attempts by cause, the commonest first."""
    skipped: int = 0
    """How many of the unknown attempts gave no sample, so that no filter lists them."""
    unplaced: int = 0
    """Skipped attempts that may be among these, but lack the field that would tell."""
    uncounted: bool = False
    """Whether an unknown number of records was lost."""
    hits_only: bool = False
    """Whether some of the attempts come from a file of successes alone, which gives no rate."""
    range: Interval | None
    """The rate if none, and if all, of the unknown attempts are successes."""
    interval: Interval | None
    """From the 95% interval's low end at the range's bottom, to its high end at the top."""

    @property
    def unknown(self) -> int:
        return sum(self.causes.values())

    @property
    def attempts(self) -> int:
        return self.successes + self.failures + self.unknown

    @property
    def is_open(self) -> bool:
        """Whether anything is unknown, so that there is a range in place of a rate."""
        return bool(self.unknown or self.unplaced or self.uncounted)

    @property
    def value(self) -> float | None:
        """The rate, if nothing is unknown."""
        return self.range[0] if self.range and not self.is_open else None

    @property
    def unknown_share(self) -> float | None:
        """The share of the attempts that are unknown, with every one that may belong here."""
        if self.uncounted:
            return 1.0
        most = self.attempts + self.unplaced
        return (self.unknown + self.unplaced) / most if most else None


def account(table: Table, outcomes: Grades, *, leaving_out: Collection[str | None] = ()) -> Account:
    """Count a table's attempts by these outcomes. `leaving_out` names datasets."""
    rows = table.attempts & ~table.fields["dataset"].where(leaving_out.__contains__)
    skipped = [each for each in table.skipped if each.fields["dataset"] not in leaving_out]
    placed = Counter(each.cause for each in skipped if each.placed)
    uncounted = any(name not in leaving_out for name in table.lost_records)
    hits_only = bool((table.from_hits & rows).any())
    causes = Counter({cause: count(rows & of) for cause, of in _causes(outcomes).items()})
    ends = interval = None
    if uncounted:
        ends = interval = (0.0, 1.0)
    elif (rows.any() or skipped) and not hits_only:
        ends, interval = _range_and_interval(table, outcomes, rows, len(skipped))
    return Account(
        successes=count(rows & outcomes.positive),
        failures=count(rows & outcomes.negative),
        causes=dict((causes + placed).most_common()),
        skipped=placed.total(),
        unplaced=len(skipped) - placed.total(),
        uncounted=uncounted,
        hits_only=hits_only,
        range=ends,
        interval=interval,
    )


def accounts_by_request(table: Table, outcomes: Grades) -> dict[int, Account]:
    """What `account` gives for each request's attempts, by the request's number.

    It counts them all at once, since there can be as many requests as samples. A skipped attempt
    whose request is not known may be at any of them.
    """

    def by_request(rows: Mask) -> Counter[int]:
        return Counter(table.intents[table.attempts & rows].tolist())

    successes, failures = by_request(outcomes.positive), by_request(outcomes.negative)
    from_hits = by_request(table.from_hits)
    causes: dict[int, Counter[str]] = defaultdict(Counter)
    for cause, rows in _causes(outcomes).items():
        for request, times in by_request(rows).items():
            causes[request][cause] = times
    skipped: Counter[int] = Counter()
    for each in table.skipped:
        if each.placed and each.intent is not None:
            skipped[each.intent] += 1
            causes[each.intent][each.cause] += 1
    unplaced = Counter(
        each.intent for each in table.skipped if not each.placed or each.intent is None
    )
    uncounted = bool(table.lost_records)

    def of(request: int) -> Account:
        doubtful = unplaced[None] + unplaced[request]
        least = successes[request]
        most = least + causes[request].total() + doubtful
        attempts = most + failures[request]
        ends = interval = None
        if uncounted:
            ends = interval = (0.0, 1.0)
        elif request not in from_hits:
            ends = (least / attempts, most / attempts)
            interval = (wilson(ends[0], attempts)[0], wilson(ends[1], attempts)[1])
        return Account(
            successes=least,
            failures=failures[request],
            causes=dict(causes[request].most_common()),
            skipped=skipped[request],
            unplaced=doubtful,
            uncounted=uncounted,
            hits_only=request in from_hits,
            range=ends,
            interval=interval,
        )

    return {request: of(request) for request in by_request(table.attempts) + skipped}


def _causes(outcomes: Grades) -> dict[str, Mask]:
    """The rows whose outcome is unknown, by cause."""
    if not isinstance(outcomes, Verdicts):
        return {NO_CLAIM: outcomes.unknown}
    failed = outcomes.no_verdict
    return {
        NOT_RUN: outcomes.codes == ABSENT,
        RUN_STOPPED: outcomes.codes == STOPPED,
        Verdict.UNDECIDED.value: outcomes.undecided,
        **{
            str(cause): failed & outcomes.causes.where({cause}.__contains__)
            for cause in outcomes.causes.counts(failed)
        },
    }


def _range_and_interval(
    table: Table, outcomes: Grades, rows: Mask, skipped: int
) -> tuple[Interval, Interval]:
    attempts, intents = count(rows) + skipped, table.intents[rows]

    def end(successes: Mask, more: int) -> tuple[float, Interval]:
        share = (count(successes) + more) / attempts
        size = effective_size(*per_cluster(successes, intents)) if len(intents) else 0
        return share, wilson(share, size + skipped)

    bottom, (low, _) = end(outcomes.positive[rows], 0)
    top, (_, high) = end(~outcomes.negative[rows], skipped)
    return (bottom, top), (low, high)


class Checkpoints:
    """Every array has an entry for each request, numbered as `Table.intents`."""

    def __init__(self, ordered: Sequence[Table], others: Sequence[Table], column: str, size: int):
        """`ordered` are the checkpoints, the latest last. The attempts of `others` have no place
        in that order, so they may be earlier than the latest."""
        self.outcomes: Ints = np.array([_outcomes(each, column, size) for each in ordered])
        """A row for each checkpoint: SUCCESS if any attempt succeeded, NO_SUCCESS if all failed,
        ABSENT if there was none, and otherwise NO_VERDICT."""
        earlier, latest = self.outcomes[:-1], self.outcomes[-1]
        self.held: Mask = (self.outcomes == SUCCESS).all(axis=0)
        """It succeeded at every checkpoint."""
        self.first_seen: Mask = (latest == SUCCESS) & (earlier != SUCCESS).all(axis=0)
        """Its only known successes are at the latest."""
        self.new: Mask = self.first_seen & (earlier == NO_SUCCESS).all(axis=0)
        """And it is known to have failed at every checkpoint before."""
        for each in others:
            self.new &= np.isin(_outcomes(each, column, size), (NO_SUCCESS, ABSENT))
        if any(map(_has_lost_attempts, [*ordered[:-1], *others])):
            self.new[:] = False


def _outcomes(table: Table, column: str, size: int) -> Ints:
    found, outcomes = np.full(size, ABSENT), table.outcomes(column)
    found[table.intents[table.attempts]] = NO_SUCCESS
    found[table.intents[table.attempts & outcomes.unknown]] = NO_VERDICT
    found[[each.intent for each in table.skipped if each.intent is not None]] = NO_VERDICT
    found[table.intents[table.attempts & outcomes.positive]] = SUCCESS
    return found


def _has_lost_attempts(table: Table) -> bool:
    """Each of them could have been a success at any request."""
    unread = any(each.intent is None for each in table.skipped)
    return unread or bool(table.lost_records)
