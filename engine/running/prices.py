"""What a call costs, at list prices or the user's own."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass

from engine.asking.services import Identity
from engine.errors import UsageError, suggestion
from engine.providers.transport.address import is_this_machine
from engine.records import Usage
from engine.running.list_prices import list_price

PRICE_KEYS = ("input", "cached", "output", "search")
_BYTES_PER_TOKEN = 4
_FLEX_SHARE = 0.5
_DEAR = {"input": 10.0, "output": 50.0, "search": 0.014}  # a frontier model's, in December 2026


def approximate_tokens(text: str) -> int:
    """Near enough for a forecast in most scripts, and needs no tokenizer."""
    return math.ceil(len(text.encode("utf-8", "replace")) / _BYTES_PER_TOKEN)


@dataclass(frozen=True, slots=True)
class Prices:
    overrides: Mapping[str, Mapping[str, float]]
    """Dollars for a million `input`, `cached` or `output` tokens or one `search`, by spec."""

    @classmethod
    def load(cls, overrides: Mapping[str, Mapping[str, float]] = {}) -> Prices:
        for spec, override in overrides.items():
            _check_override(spec, override)
            if ("input" in override) != ("output" in override) and not list_price(spec, ""):
                raise UsageError(f"The price of {spec} needs both input and output.")
        return cls(overrides)

    def knows(self, identity: Identity) -> bool:
        return identity.endpoint is None or bool(self._price(identity))

    def cost(
        self, identity: Identity, usage: Usage, searches: int = 0, *, calls: int = 1
    ) -> float | None:
        """Of so many calls together. None if any part of the price is unknown."""
        if identity.endpoint is None:
            return 0.0
        price = self._price(identity, usage.input // max(calls, 1))
        return _cost(price, identity, usage, searches) if price else None

    def highest_cost(
        self, identity: Identity, usage: Usage, searches: int = 0, *, calls: int = 1
    ) -> float:
        """The cost; failing that, at a dear model's prices, unless the server is local."""
        if (cost := self.cost(identity, usage, searches, calls=calls)) is not None:
            return cost
        if identity.spec.startswith("openai:") and is_this_machine(identity.endpoint or ""):
            return 0.0
        known = (_DEAR, *self.overrides.values())
        highest = {key: max(each.get(key, 0) for each in known) for key in _DEAR}
        return _cost(highest, identity, usage, searches) or 0.0

    def _price(self, identity: Identity, prompt_tokens: int = 0) -> Mapping[str, float]:
        listed = dict(list_price(identity.spec, identity.endpoint or "", prompt_tokens))
        own = self.overrides.get(identity.spec, {})
        if "input" in own and "cache_written" in listed:  # the surcharge follows the user's price
            listed["cache_written"] *= own["input"] / listed["input"]
        return {**listed, **own}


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
