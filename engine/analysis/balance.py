"""Whether groups of samples were tried on the same things, and so can be set side by side."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from engine.analysis.table import Ints, count

# Moving this share of a group's attempts can move its rate by as much.
UNEVEN_FROM = 0.1


@dataclass(frozen=True, slots=True)
class Overlap:
    kinds: int
    """Requests, say, or attacks: how many there are in all the groups together."""
    common: int
    """Those on which every group was tried."""
    uneven: bool
    """Whether some group's mix of them is far from the usual mix."""


def overlap(groups: Ints, kinds: Ints) -> Overlap:
    """From each attempt's group and kind."""
    groups, kinds = (np.unique(codes, return_inverse=True)[1] for codes in (groups, kinds))
    sizes, width = np.bincount(groups), int(kinds.max(initial=-1)) + 1
    cells, times = np.unique(groups * width + kinds, return_counts=True)
    group, kind = np.divmod(cells, width)
    shares = times / sizes[group]
    usual = np.bincount(kind, shares) / len(sizes)
    excess = np.bincount(group, np.maximum(0, shares - usual[kind]))
    # A group draws the usual mix towards itself, by half if there are two.
    uneven = excess.max(initial=0) * len(sizes) > UNEVEN_FROM * max(1, len(sizes) - 1)
    return Overlap(width, count(np.bincount(kind) == len(sizes)), bool(uneven))
