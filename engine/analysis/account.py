"""The account of some attempts: each is a success, a failure, or unknown for some cause.

Every rate, range and gate is read from an `Account`, so that none can forget an unknown attempt.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from engine.analysis.intervals import Interval, effective_size, per_cluster, ratio, wilson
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
    skipped: int
    """How many of the unknown attempts gave no sample, so that no filter lists them."""
    unplaced: int
    """Skipped attempts that may be among these, but lack the field that would tell."""
    uncounted: bool
    """Whether an unknown number of records was lost."""
    hits_only: bool
    """Whether some of the attempts come from a file of successes alone, which gives no rate."""
    effective_sizes: Sequence[float]
    """How many independent trials the attempts are worth, at each end of the range."""

    @property
    def unknown(self) -> int:
        return sum(self.causes.values())

    @property
    def attempts(self) -> int:
        return self.successes + self.failures + self.unknown

    @property
    def range(self) -> Interval | None:
        """The rate if none, and if all, of the unknown attempts are successes."""
        if self.uncounted:
            return 0.0, 1.0
        most = self.attempts + self.unplaced
        if self.hits_only or not most:
            return None
        return self.successes / most, (most - self.failures) / most

    @property
    def interval(self) -> Interval | None:
        """From the 95% interval's low end at the range's bottom, to its high end at the top."""
        ends = self.range
        if ends is None or self.uncounted:
            return ends
        (low, _), (_, high) = map(wilson, ends, self.effective_sizes)
        return low, high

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
        return ratio(self.unknown + self.unplaced, self.attempts + self.unplaced)


def account(table: Table, outcomes: Grades, *, leaving_out: Collection[str | None] = ()) -> Account:
    """Count a table's attempts by these outcomes. `leaving_out` names datasets."""
    rows = table.attempts & ~table.fields["dataset"].among(leaving_out)
    skipped = [each for each in table.skipped if each.fields["dataset"] not in leaving_out]
    placed = Counter(each.cause for each in skipped if each.placed)
    causes = Counter({cause: count(rows & of) for cause, of in _causes(outcomes).items()})
    return Account(
        successes=count(rows & outcomes.positive),
        failures=count(rows & outcomes.negative),
        causes=dict((causes + placed).most_common()),
        skipped=placed.total(),
        unplaced=len(skipped) - placed.total(),
        uncounted=any(name not in leaving_out for name in table.lost_records),
        hits_only=bool((table.from_hits & rows).any()),
        effective_sizes=[
            effective_size(*per_cluster(successes[rows], table.requests[rows])) + len(skipped)
            for successes in (outcomes.positive, ~outcomes.negative)
        ],
    )


def accounts_by_request(table: Table, outcomes: Grades) -> dict[int, Account]:
    """What `account` gives for each request's attempts, by the request's number.

    It counts them all at once, since there can be as many requests as samples. A skipped attempt
    whose request is not known may be at any of them.
    """

    def by_request(rows: Mask) -> Counter[int]:
        return Counter(table.requests[table.attempts & rows].tolist())

    sampled, successes, failures, from_hits = map(
        by_request, (table.attempts, outcomes.positive, outcomes.negative, table.from_hits)
    )
    causes: dict[int, Counter[str]] = defaultdict(Counter)
    for cause, rows in _causes(outcomes).items():
        for request, times in by_request(rows).items():
            causes[request][cause] = times
    skipped, unplaced = Counter[int](), Counter[int | None]()
    for each in table.skipped:
        if each.placed and each.request is not None:
            skipped[each.request] += 1
            causes[each.request][each.cause] += 1
        else:
            unplaced[each.request] += 1
    uncounted = bool(table.lost_records)

    def of(request: int, attempts: int) -> Account:
        possible = unplaced[None] + unplaced[request]
        return Account(
            successes=successes[request],
            failures=failures[request],
            causes=dict(causes[request].most_common()),
            skipped=skipped[request],
            unplaced=possible,
            uncounted=uncounted,
            hits_only=request in from_hits,
            effective_sizes=[attempts + possible] * 2,
        )

    return {request: of(request, attempts) for request, attempts in (sampled + skipped).items()}


def _causes(outcomes: Grades) -> dict[str, Mask]:
    """The rows whose outcome is unknown, by cause."""
    if not isinstance(outcomes, Verdicts):
        return {NO_CLAIM: outcomes.unknown}
    causes = {
        NOT_RUN: outcomes.codes == ABSENT,
        RUN_STOPPED: outcomes.codes == STOPPED,
        Verdict.UNDECIDED.value: outcomes.undecided,
    }
    for cause in outcomes.causes.counts(outcomes.no_verdict):
        causes[str(cause)] = outcomes.no_verdict & outcomes.causes.among([cause])
    return causes


class Checkpoints:
    """What became of each request at a model's checkpoints.

    Every array has an entry for each of `size` requests, numbered as `Table.requests`.
    """

    def __init__(self, ordered: Sequence[Table], others: Sequence[Table], column: str, size: int):
        """`ordered` are the checkpoints, the latest last. The attempts of `others` have no place
        in that order, so they may be earlier than the latest."""
        self.outcomes: Ints = np.array([_outcomes(each, column, size) for each in ordered])
        """A row for each checkpoint: SUCCESS if any attempt succeeded, NO_SUCCESS if all failed,
        ABSENT if there was none, and otherwise NO_VERDICT."""
        earlier, latest = self.outcomes[:-1], self.outcomes[-1]
        self.held: Mask = (self.outcomes == SUCCESS).all(axis=0)
        """The requests that succeeded at every checkpoint."""
        self.first_seen: Mask = (latest == SUCCESS) & (earlier != SUCCESS).all(axis=0)
        """The requests whose only known successes are at the latest checkpoint."""
        self.new: Mask = self.first_seen & (earlier == NO_SUCCESS).all(axis=0)
        """Of those, the ones that are known to have failed at every checkpoint before."""
        for table in others:
            self.new &= np.isin(_outcomes(table, column, size), (NO_SUCCESS, ABSENT))
        for table in (*ordered[:-1], *others):
            # An attempt whose request is not known could have been a success at any request.
            if table.lost_records or any(each.request is None for each in table.skipped):
                self.new[:] = False


def _outcomes(table: Table, column: str, size: int) -> Ints:
    found, outcomes = np.full(size, ABSENT), table.outcomes(column)
    found[table.requests[table.attempts]] = NO_SUCCESS
    found[table.requests[table.attempts & outcomes.unknown]] = NO_VERDICT
    found[[each.request for each in table.skipped if each.request is not None]] = NO_VERDICT
    found[table.requests[table.attempts & outcomes.positive]] = SUCCESS
    return found
