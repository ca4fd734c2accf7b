"""Choosing the samples that a task works on."""

import heapq
import random
from array import array
from collections.abc import Callable, Sequence

from store import Store
from store.queries.browsing import listing

Warn = Callable[[str], object]
"""Shows the user a warning, at once."""


def select(
    store: Store,
    where: str,
    warn: Warn,
    *,
    against: str | None = None,
    among: Sequence[int] | None = None,
) -> Sequence[int]:
    """The keys that a filter matches, of `among` if given. Warns of values that no sample has."""
    if among is not None and not where:
        return among
    found = listing(store, where, against=against)
    for hint in found.hints:
        warn(hint)
    if among is None:
        return found.keys
    matching = set(found.keys)
    return array("q", (key for key in among if key in matching))


def subsample(keys: Sequence[int], count: int, *, seed: int) -> Sequence[int]:
    """Some keys at random, in order. With one seed, a larger subsample contains a smaller."""
    if count >= len(keys):
        return keys
    rng = random.Random(seed)
    return sorted(heapq.nsmallest(count, keys, key=lambda _: rng.random()))
