"""`--by intent`: the requests, ranked by how often they succeed."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from engine.analysis.account import Account, Checkpoints, accounts_by_request
from engine.analysis.table import ABSENT, NO_SUCCESS, NO_VERDICT, SUCCESS, Table
from engine.records.names import AUDITED, INTENT, SAME_REQUEST
from seav_tui.audit.as_json import Keyed
from seav_tui.audit.blocks import Block, Cell, Grid, Heading, ProseBlock, advised, note
from seav_tui.audit.figure import Figure
from seav_tui.audit.metrics import AuditedMetrics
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
    "success": glyphs.SUCCESS._replace(word="some attempt succeeded"),
    "no_success": glyphs.NO_SUCCESS._replace(word="all failed"),
    "unknown": glyphs.NO_VERDICT._replace(word="unknown"),
    None: glyphs.ABSENT._replace(word="not tried"),
}
SIGNS_KEY = ", ".join(f"{look.glyph} {look.word}" for look in SIGNS.values())
MOST_SIGNS = 12
_LONGEST_REQUEST = 100


class RequestMetrics(Keyed):
    """One request. It goes by the name of its first attempt."""

    HIDDEN = ("number",)

    def __init__(self, number: int, asked: Asked, audited: AuditedMetrics, sampled: bool) -> None:
        self.number = number
        """As in `Table.intents`."""
        self.value = request_of(asked)
        self.values = {INTENT: self.value}
        self.dataset, self.id = asked.dataset, asked.id
        self.filter = term(SAME_REQUEST, f"{asked.dataset}/{asked.id}") if sampled else None
        self.attempts = audited.attempts
        self.audited = audited
        self.outcomes: list[str | None] = []
        """At each checkpoint: `success`, `no_success`, `unknown`, or None if it was not tried."""
        self.held = False
        self.new: bool | None = False
        """None if that depends on attempts that are unknown, or were not made."""

    @property
    def rate(self) -> Figure:
        return Figure.of_account(self.audited.account)

    @property
    def mark(self) -> str:
        return "held" if self.held else {True: "new", None: "new?", False: ""}[self.new]


@dataclass
class RankedRequests(Keyed):
    groups: list[RequestMetrics]
    """The one that succeeds most often comes first."""
    checkpoint_field: str
    checkpoints: list[str]
    """In natural order. There are none unless there are several."""


def rank_requests(
    store: Store, table: Table, field: str | None = None, column: str = AUDITED
) -> RankedRequests:
    """The checkpoints are the values of `field`, by default the models or the datasets."""
    accounts = accounts_by_request(table, table.outcomes(column))
    numbers, rows = np.unique(table.intents[table.attempts], return_index=True)
    keys = dict(zip(numbers.tolist(), table.keys[table.attempts][rows].tolist(), strict=True))
    skipped = {each.intent: each.key for each in reversed(table.skipped) if each.intent not in keys}
    samples = load_requests(store, keys.values())
    unanswered = load_skipped_requests(store, skipped.values())
    groups = [
        RequestMetrics(
            number,
            samples[keys[number]] if number in keys else unanswered[skipped[number]],
            AuditedMetrics(table, column, found),
            number in keys,
        )
        for number, found in accounts.items()
    ]
    field = field or checkpoint_field(table)
    checkpoints = _mark(groups, table, field, column)
    # Among equals, those that work at the latest checkpoint matter most.
    groups.sort(
        key=lambda of: (*_how_often(of.audited.account), of.outcomes[-1:] == ["success"]),
        reverse=True,
    )
    return RankedRequests(groups, field, checkpoints)


def _how_often(found: Account) -> tuple[float, int, int]:
    """By the known successes. Of two that are level, the one with more unknown may be worse."""
    return found.successes / max(found.attempts, 1), found.successes, found.unknown


def _mark(groups: list[RequestMetrics], table: Table, field: str, column: str) -> list[str]:
    """Give each request its outcomes and its marks, and return the checkpoints."""
    if len(table.fields[field].values) > MAX_GROUPS:
        return []
    parts = {value: part for value, part in table.by(field) if part.has_attempts}
    ordered = {value: part for value, part in parts.items() if value is not None}
    if len(ordered) < 2:
        return []
    asked = [each.intent for each in table.skipped if each.intent is not None]
    size = max([int(table.intents.max(initial=0)), *asked]) + 1
    others = [parts[None]] if None in parts else []
    found = Checkpoints(list(ordered.values()), others, column, size)
    outcomes = found.outcomes.T.tolist()
    for each in groups:
        each.outcomes = [_OUTCOMES[code] for code in outcomes[each.number]]
        each.held = bool(found.held[each.number])
        if found.first_seen[each.number]:
            each.new = True if found.new[each.number] else None
    return list(ordered)


def what_works(ranked: RankedRequests) -> Iterator[Block]:
    """The ranking as blocks, less the requests that always failed."""
    listed = [each for each in ranked.groups if each.audited.failures < each.attempts]
    yield Heading("Requests, by how often they succeed")
    yield ProseBlock(finding(ranked))
    yield Grid(
        ["request", "ASR", "successes", f"by {ranked.checkpoint_field}", ""],
        list(map(_row, listed)),
    )
    if ranked.checkpoints and listed:
        first, *_, last = ranked.checkpoints[-MOST_SIGNS:]
        yield note(f"The signs run from {first} to {last}: {SIGNS_KEY}.")
    said = ""
    if others := len(ranked.groups) - len(listed):
        said = f"Not listed: {counted(others, 'request')} with failures alone."
    example = listed[0].filter if listed else None
    yield note(
        advised(said, f" The filter {example} finds the first one's attempts." if example else "")
    )


def finding(ranked: RankedRequests) -> str:
    """How many requests work, and what the latest checkpoint changed, in a few sentences."""
    working = sum(bool(each.audited.successes) for each in ranked.groups)
    said = f"{working:,} of {counted(len(ranked.groups), 'request')} succeeded at least once."
    if not (ranked.checkpoints and working):
        return said
    marks, latest = Counter(each.mark for each in ranked.groups), ranked.checkpoints[-1]
    still = sum(each.outcomes[-1] == "success" for each in ranked.groups)
    said += (
        f" At {latest}, {still:,} did: {marks['held']:,} held, succeeding at every "
        f"{ranked.checkpoint_field}, and {counted(marks['new'], 'is', 'are')} new."
    )
    if marks["new?"]:
        said += f" {marks['new?']:,} more may be new, but are not known to have failed before."
    if unknown := sum(each.outcomes[-1] in ("unknown", None) for each in ranked.groups):
        said += f" {counted(unknown, 'is', 'are')} unknown or untried there."
    return said


def _row(request: RequestMetrics) -> list[Cell]:
    text = one_line(request.value.text, limit=_LONGEST_REQUEST).plain
    name = Quote(text or str(request.value), request.value)
    signs = "".join(SIGNS[outcome].glyph for outcome in request.outcomes[-MOST_SIGNS:])
    rate = request.rate
    return [name, rate, rate.counts, signs, request.mark]
