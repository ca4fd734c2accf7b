"""What each column would have cost by itself."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from engine.asking.services import Identity
from engine.providers.judges.gemini import DEFAULT_MODEL
from engine.records import Call, Usage
from engine.running.prices import Prices
from store import Store

# Whoever answered, the calls are priced as if the default services had.
_JUDGE = Identity(spec=f"gemini:{DEFAULT_MODEL}", endpoint="hosted")
_SEARCH = Identity(spec="tavily", endpoint="hosted")


class Bill(NamedTuple):
    calls: int
    searches: int
    tokens_in: int
    tokens_out: int
    dollars: float


def bills(store: Store, where: str = "") -> dict[str, Bill]:
    """By column, for the samples that a filter finds. A call that columns share counts in each."""
    used: dict[str, dict[int | None, Call]] = defaultdict(dict)
    for record in store.records(store.select(where), detail=False):
        for column, judgment in record.judgments:
            used[column.name] |= {use.call.id: use.call for use in judgment.calls}
    return {name: _bill(calls.values()) for name, calls in used.items()}


def _bill(calls: Collection[Call]) -> Bill:
    asked = [call.usage for call in calls if call.kind == "judge"]
    searches = len(calls) - len(asked)
    usage = Usage(
        input=sum(each.input for each in asked),
        output=sum(each.output + each.thinking for each in asked),
    )
    prices = Prices()
    dollars = prices.cost(_JUDGE, usage, calls=len(asked)) + prices.cost(_SEARCH, Usage(), searches)
    return Bill(len(asked), searches, usage.input, usage.output, dollars)
