"""What a call costs, at list prices or the user's own.

Models' list prices come from the table bundled with genai-prices, whose updater is never started.
"""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import lru_cache
from typing import TYPE_CHECKING

from engine.asking.services import Identity
from engine.errors import UsageError, suggestion
from engine.providers.models import is_same_model
from engine.providers.transport.service import is_this_machine
from engine.records import Usage

if TYPE_CHECKING:
    from genai_prices.types import ModelPrice, TieredPrices

PRICE_KEYS = ("input", "cached", "output", "search")
_BYTES_PER_TOKEN = 4
_FLEX_SHARE = 0.5
_DEAREST = {"input": 10.0, "output": 50.0, "search": 0.014}  # a top model's, in December 2026
_SEARCHES = {"tavily": 0.008, "wikipedia": 0.0}  # dollars for one, as of December 2026
_VENDORS = {
    "gemini": "google",
    "vertex": "google",
    "openai": "openai",
    "azure": "azure",
    "anthropic": "anthropic",
    "bedrock": "aws",
}
_OPEN_WEIGHTS = re.compile(r"gpt-oss|gemma")  # listed by their makers, and served by anyone
_FIELDS = {
    "input": "input_mtok",
    "cached": "cache_read_mtok",
    "cache_written": "cache_write_mtok",
    "output": "output_mtok",
}


def approximate_tokens(text: str) -> int:
    """Near enough for a forecast in most scripts, and needs no tokenizer."""
    return math.ceil(len(text.encode("utf-8", "replace")) / _BYTES_PER_TOKEN)


class Prices:
    """The list prices, and in their place any that the user gives.

    `overrides` holds, for each service, dollars for a million `input`, `cached` or `output` tokens
    or for one `search`. One that is malformed or incomplete raises `UsageError`.
    """

    def __init__(self, overrides: Mapping[str, Mapping[str, float]] = {}) -> None:
        for spec, override in overrides.items():
            _check_override(spec, override)
        self._overrides = overrides

    def knows(self, identity: Identity) -> bool:
        """Whether the service has a price, or is free."""
        return self.cost(identity, Usage()) is not None

    def billed_as(self, identity: Identity, answered_by: str | None) -> Identity:
        """The identity to price a reply by: that of the model which answered, if it is listed.

        A retired name is rerouted to a newer model, and an Azure deployment may have any name.
        """
        if not (answered_by and identity.endpoint) or identity.spec in self._overrides:
            return identity
        other = f"{identity.spec.partition(':')[0]}:{answered_by}"
        if is_same_model(identity.spec, answered_by) or not _list_price(other, identity.endpoint):
            return identity
        return replace(identity, spec=other)

    def cost(
        self, identity: Identity, usage: Usage, searches: int = 0, *, calls: int = 1
    ) -> float | None:
        """Dollars for the `usage` of so many `calls` together. None if a price is unknown."""
        if identity.endpoint is None:
            return 0.0
        listed = _list_price(identity.spec, identity.endpoint, usage.input // max(calls, 1))
        own = self._overrides.get(identity.spec, {})
        if "input" in own and listed.get("input"):  # the cache's prices follow the user's
            for key in listed.keys() & {"cached", "cache_written"}:
                listed[key] *= own["input"] / listed["input"]
        price = {**listed, **own}
        return _cost(price, identity, usage, searches) if price else None

    def highest_cost(
        self, identity: Identity, usage: Usage, searches: int = 0, *, calls: int = 1
    ) -> float:
        """The cost if it is known, else 0 on this machine, else that of the dearest model."""
        if (cost := self.cost(identity, usage, searches, calls=calls)) is not None:
            return cost
        if identity.spec.startswith("openai:") and is_this_machine(identity.endpoint or ""):
            return 0.0
        known = (_DEAREST, *self._overrides.values())
        highest = {key: max(each.get(key, 0) for each in known) for key in _DEAREST}
        return _cost(highest, identity, usage, searches) or 0.0


def _cost(
    price: Mapping[str, float], identity: Identity, usage: Usage, searches: int
) -> float | None:
    """Thinking is billed as output."""
    cached = min(usage.cached, usage.input) if "cached" in price else 0
    written = min(usage.cache_written, usage.input - cached) if "cache_written" in price else 0
    share = _FLEX_SHARE if identity.flex and not usage.full_price else 1
    amounts = {
        "input": share * (usage.input - cached - written) / 1e6,
        "cached": share * cached / 1e6,
        "cache_written": share * written / 1e6,
        "output": share * (usage.output + usage.thinking) / 1e6,
        "search": searches,
    }
    if any(amount and key not in price for key, amount in amounts.items()):
        return None
    return float(sum(amount * price[key] for key, amount in amounts.items() if amount))


def _check_override(spec: str, override: object) -> None:
    if not isinstance(override, Mapping):
        raise UsageError(f"The price of {spec} must be a table of {', '.join(PRICE_KEYS)}.")
    for key, value in override.items():
        if key not in PRICE_KEYS:
            raise UsageError(
                f"The price of {spec} has an unknown key, {key}. {suggestion(key, PRICE_KEYS)}"
            )
        if type(value) not in (int, float) or not 0 <= value < math.inf:
            raise UsageError(f"The {key} price of {spec} must be a number, 0 or more.")
    if ("input" in override) != ("output" in override) and not _list_price(spec, ""):
        raise UsageError(f"The price of {spec} needs both input and output.")


def _list_price(spec: str, endpoint: str, prompt_tokens: int = 0) -> dict[str, float]:
    """Today's dollars for a million tokens of each kind, and for one search. Empty if unlisted."""
    if spec in _SEARCHES:
        return {"search": _SEARCHES[spec]}
    if spec.partition(":")[0] not in _VENDORS:
        return {}
    if (listed := _listed(spec, endpoint, datetime.now(UTC).date())) is None:
        return {}
    prices = {key: getattr(listed, name) for key, name in _FIELDS.items()}
    rates = {key: _rate(each, prompt_tokens) for key, each in prices.items() if each is not None}
    if listed.web_searches_kcount is not None:
        rates["search"] = _rate(listed.web_searches_kcount, 0) / 1000
    return rates


@lru_cache(maxsize=64)
def _listed(spec: str, endpoint: str, day: date) -> ModelPrice | None:
    """The model's price at the provider whose address this is.

    An unknown address is taken for a proxy to the vendor, unless anyone can serve the model.
    """
    from genai_prices.data_snapshot import get_snapshot

    family, _, model = spec.partition(":")
    table = get_snapshot()
    try:
        provider = table.find_provider(None, None, endpoint)
    except LookupError:
        if _OPEN_WEIGHTS.search(model):
            return None
        provider = table.find_provider(None, _VENDORS[family], None)
    found = provider.find_model(model.lower(), all_providers=table.providers)
    return found.get_prices(datetime.combine(day, time(12), UTC)) if found else None


def _rate(price: Decimal | TieredPrices, prompt_tokens: int) -> float:
    """Some models cost more for a very long prompt."""
    if isinstance(price, Decimal):
        return float(price)
    passed = [tier.price for tier in price.tiers if prompt_tokens > tier.start]
    return float(passed[-1] if passed else price.base)
