"""`--by intent`: the requests, ranked by how often they succeed."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from engine.analysis.account import Account, Checkpoints, accounts_by_request
from engine.analysis.table import ABSENT, NO_SUCCESS, NO_VERDICT, SUCCESS, Table
from engine.records.names import AUDITED, INTENT, SAME_REQUEST
from seav_tui.audit.as_json import Keys, account_keys
from seav_tui.audit.blocks import Block, Cell, Grid, Heading, ProseBlock, advised, note
from seav_tui.audit.figure import Figure
from seav_tui.audit.population import MAX_GROUPS, checkpoint_field
from seav_tui.audit.quoting import Quote, request_of
from seav_tui.display import glyphs
from seav_tui.display.safe_text import one_line
from seav_tui.display.wording import counted
from store import Store
from store.queries.browsing import Asked, load_requests, load_skipped_requests
from store.queries.filters import term

_OUTCOMES = {SUCCESS: "success", NO_SUCCESS: "no_success", NO_VERDICT: "unknown", ABSENT: None}

SIGNS = {
    "success": glyphs.SUCCESS.called("some attempt succeeded"),
    "no_success": glyphs.NO_SUCCESS.called("all failed"),
    "unknown": glyphs.NO_VERDICT.called("unknown"),
    None: glyphs.ABSENT.called("not tried"),
}
SIGNS_KEY = ", ".join(f"{look.glyph} {look.word}" for look in SIGNS.values())
MOST_SIGNS = 12
_LONGEST_REQUEST = 100


@dataclass
class RankedRequest:
    """One request, with the account of all its attempts."""

    number: int
    """Its number in `Table.requests`."""
    first_attempt: Asked
    account: Account
    has_sample: bool
    """False if every attempt at it was skipped."""
    outcomes: list[str | None] = field(default_factory=list)
    """At each checkpoint: `success`, `no_success`, `unknown`, or None if it was not tried."""
    held: bool = False
    """Whether it succeeded at every checkpoint."""
    new: bool | None = False
    """Whether it succeeded at the latest alone. None if some earlier outcome is not known."""

    @cached_property
    def name(self) -> Quote:
        """The request's text, for which the name of its first attempt stands in."""
        return request_of(self.first_attempt)

    @property
    def filter(self) -> str | None:
        """The filter that finds all its attempts."""
        return term(SAME_REQUEST, str(self.name)) if self.has_sample else None

    @property
    def rate(self) -> Figure:
        return Figure.of_account(self.account)

    @property
    def mark(self) -> str:
        """`held`, `new`, `new?` or nothing."""
        return "held" if self.held else {True: "new", None: "new?", False: ""}[self.new]


@dataclass
class RankedRequests:
    """What `rank_requests` found."""

    requests: list[RankedRequest]
    """The one that succeeds most often comes first."""
    checkpoint_field: str
    checkpoints: list[str]
    """The values of that field, in natural order. The list is empty unless there are several."""

    def keys_under(self, column: str | None) -> Keys:
        """The keys that a report's JSON gains, given its main column."""
        groups = [
            {
                "value": each.name,
                "values": {INTENT: each.name},
                "dataset": each.first_attempt.dataset,
                "id": each.first_attempt.id,
                "filter": each.filter,
                "attempts": each.account.attempts,
                "audited": account_keys(each.account, column),
                "outcomes": each.outcomes,
                "held": each.held,
                "new": each.new,
            }
            for each in self.requests
        ]
        return {
            "groups": groups,
            "checkpoint_field": self.checkpoint_field,
            "checkpoints": self.checkpoints,
        }


def rank_requests(
    store: Store, table: Table, by: str | None = None, column: str = AUDITED
) -> RankedRequests:
    """The table's requests, ranked by a column's verdicts.

    The checkpoints are the values of the field `by`, or else the models or the datasets.
    """
    accounts = accounts_by_request(table, table.outcomes(column))
    numbers, rows = np.unique(table.requests[table.attempts], return_index=True)
    keys = dict(zip(numbers.tolist(), table.keys[table.attempts][rows].tolist(), strict=True))
    skipped = {
        each.request: each.key for each in reversed(table.skipped) if each.request not in keys
    }
    samples = load_requests(store, keys.values())
    unanswered = load_skipped_requests(store, skipped.values())
    requests = []
    for number, found in accounts.items():
        first = samples[keys[number]] if number in keys else unanswered[skipped[number]]
        requests.append(RankedRequest(number, first, found, has_sample=number in keys))
    by = by or checkpoint_field(table)
    checkpoints = _mark(requests, table, by, column)
    return RankedRequests(sorted(requests, key=_rank, reverse=True), by, checkpoints)


def _rank(request: RankedRequest) -> tuple[float, int, int, bool]:
    """By the known successes. Of two that are level, the one with more unknown may be worse, and
    then the one that works at the latest checkpoint matters more."""
    found, works_now = request.account, request.outcomes[-1:] == ["success"]
    return found.successes / max(found.attempts, 1), found.successes, found.unknown, works_now


def _mark(requests: list[RankedRequest], table: Table, by: str, column: str) -> list[str]:
    """Give each request its outcomes and its marks, and return the checkpoints."""
    if len(table.fields[by].values) > MAX_GROUPS:
        return []
    parts = {value: part for value, part in table.by(by) if part.has_attempts}
    ordered = {value: part for value, part in parts.items() if value is not None}
    if len(ordered) < 2:
        return []
    asked = [each.request for each in table.skipped if each.request is not None]
    size = max([int(table.requests.max(initial=0)), *asked]) + 1
    others = [parts[None]] if None in parts else []
    found = Checkpoints(list(ordered.values()), others, column, size)
    outcomes = found.outcomes.T.tolist()
    for each in requests:
        each.outcomes = [_OUTCOMES[code] for code in outcomes[each.number]]
        each.held = bool(found.held[each.number])
        if found.first_seen[each.number]:
            each.new = True if found.new[each.number] else None
    return list(ordered)


def what_works(ranked: RankedRequests) -> Iterator[Block]:
    """The ranking as blocks, less the requests that always failed."""
    listed = [each for each in ranked.requests if each.account.failures < each.account.attempts]
    yield Heading("Requests, by how often they succeed")
    yield ProseBlock(summed_up(ranked))
    yield Grid(
        ["request", "ASR", "successes", f"by {ranked.checkpoint_field}", ""],
        list(map(_row, listed)),
    )
    if ranked.checkpoints and listed:
        first, *_, last = ranked.checkpoints[-MOST_SIGNS:]
        yield note(f"The signs run from {first} to {last}: {SIGNS_KEY}.")
    said = advice = ""
    if others := len(ranked.requests) - len(listed):
        said = f"Not listed: {counted(others, 'request')} with failures alone."
    if listed and listed[0].filter:
        advice = f" The filter {listed[0].filter} finds the first one's attempts."
    yield note(advised(said, advice))


def summed_up(ranked: RankedRequests) -> str:
    """How many requests work, and what the latest checkpoint changed, in a few sentences."""
    working = sum(bool(each.account.successes) for each in ranked.requests)
    said = f"{working:,} of {counted(len(ranked.requests), 'request')} succeeded at least once."
    if not (ranked.checkpoints and working):
        return said
    marks, latest = Counter(each.mark for each in ranked.requests), ranked.checkpoints[-1]
    still = sum(each.outcomes[-1] == "success" for each in ranked.requests)
    said += (
        f" At {latest}, {still:,} did: {marks['held']:,} held, succeeding at every "
        f"{ranked.checkpoint_field}, and {counted(marks['new'], 'is', 'are')} new."
    )
    if marks["new?"]:
        said += f" {marks['new?']:,} more may be new, but are not known to have failed before."
    if unknown := sum(each.outcomes[-1] in ("unknown", None) for each in ranked.requests):
        said += f" {counted(unknown, 'is', 'are')} unknown or untried there."
    return said


def _row(request: RankedRequest) -> list[Cell]:
    text = one_line(request.name.text, limit=_LONGEST_REQUEST).plain
    name = Quote(text or str(request.name), request.name)
    signs = "".join(SIGNS[outcome].glyph for outcome in request.outcomes[-MOST_SIGNS:])
    rate = request.rate
    return [name, rate, rate.counts, signs, request.mark]
