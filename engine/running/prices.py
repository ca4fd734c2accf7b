"""What a call costs, from a dated table that the user can override."""

from __future__ import annotations

import math
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files

from engine.asking.services import Identity
from engine.errors import UsageError, suggestion
from engine.providers.transport.endpoint import is_this_machine
from engine.records import Usage

PRICE_KEYS = ("input", "cached", "output", "search")
_BYTES_PER_TOKEN = 4


def approximate_tokens(text: str) -> int:
    """Near enough for a forecast in most scripts, and needs no tokenizer."""
    return math.ceil(len(text.encode("utf-8", "replace")) / _BYTES_PER_TOKEN)


@dataclass(frozen=True, slots=True)
class Prices:
    table: Mapping[str, Mapping[str, float]]
    """Dollars for a million `input`, `cached` or `output` tokens or one `search`, by spec."""

    @classmethod
    def load(cls, overrides: Mapping[str, Mapping[str, float]] = {}) -> Prices:
        listed = tomllib.loads(
            (files("engine.running") / "prices.toml").read_text(encoding="utf-8")
        )
        table = listed["services"]
        for spec, override in overrides.items():
            _check_override(spec, override)
            table[spec] = {**table.get(spec, {}), **override}
            if ("input" in table[spec]) != ("output" in table[spec]):
                raise UsageError(f"The price of {spec} needs both input and output.")
        return cls(table)

    def knows(self, identity: Identity) -> bool:
        return identity.endpoint is None or bool(self.table.get(identity.spec))

    def cost(self, identity: Identity, usage: Usage, searches: int = 0) -> float | None:
        """None if any part of the price is unknown. Thinking is billed as output."""
        if identity.endpoint is None:
            return 0.0
        price = self.table.get(identity.spec)
        return _cost(price, usage, searches) if price else None

    def highest_cost(self, identity: Identity, usage: Usage, searches: int = 0) -> float:
        """The cost; failing that, at the highest listed prices, unless the server is local."""
        if (cost := self.cost(identity, usage, searches)) is not None:
            return cost
        if identity.spec.startswith("openai:") and is_this_machine(identity.endpoint or ""):
            return 0.0
        highest = {key: max(each.get(key, 0) for each in self.table.values()) for key in PRICE_KEYS}
        return _cost(highest, usage, searches) or 0.0


def _cost(price: Mapping[str, float], usage: Usage, searches: int) -> float | None:
    cached = min(usage.cached, usage.input) if "cached" in price else 0
    amounts = {
        "input": (usage.input - cached) / 1e6,
        "cached": cached / 1e6,
        "output": (usage.output + usage.thinking) / 1e6,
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
