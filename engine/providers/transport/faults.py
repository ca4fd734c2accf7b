"""Passing faults that differ in what they may have cost."""

from engine.errors import TryAgain


class Unreachable(TryAgain):
    """No connection was made, so nothing was billed."""


class Unanswered(TryAgain):
    """The request left and no reply came back, so it may have been billed in full."""
