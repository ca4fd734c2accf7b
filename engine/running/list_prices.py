"""List prices: models' from the table bundled with genai-prices, whose updater is never started."""

from __future__ import annotations

import re
from collections.abc import Mapping
from datetime import UTC, date, datetime, time
from decimal import Decimal
from functools import lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from genai_prices.types import ModelPrice, TieredPrices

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


def list_price(spec: str, endpoint: str, prompt_tokens: int = 0) -> Mapping[str, float]:
    """Today's dollars for a million tokens of each kind, and for one search. Empty if unlisted."""
    if spec in _SEARCHES:
        return {"search": _SEARCHES[spec]}
    if spec.partition(":")[0] not in _VENDORS:
        return {}
    if (listed := _listed(spec, endpoint, datetime.now(UTC).date())) is None:
        return {}
    rates = {key: _rate(getattr(listed, name), prompt_tokens) for key, name in _FIELDS.items()}
    if (thousand := _rate(listed.web_searches_kcount, 0)) is not None:
        rates["search"] = thousand / 1000
    return {key: rate for key, rate in rates.items() if rate is not None}


@lru_cache(maxsize=64)
def _listed(spec: str, endpoint: str, day: date) -> ModelPrice | None:
    """A model costs what the service at its address asks. Elsewhere, that is taken for a proxy."""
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


def _rate(price: Decimal | TieredPrices | None, prompt_tokens: int) -> float | None:
    """Some models cost more for a very long prompt."""
    if price is None or isinstance(price, Decimal):
        return None if price is None else float(price)
    passed = [tier.price for tier in price.tiers if prompt_tokens > tier.start]
    return float(passed[-1] if passed else price.base)
