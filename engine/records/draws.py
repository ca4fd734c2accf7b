"""A draw: samples picked at random to be labelled, and the population that they stand for."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, slots=True, kw_only=True)
class Draw:
    name: str
    """Tells it from every other draw, in any database."""
    population: str
    """The filter that found its members. It is never run again."""
    seed: int | None = None
    drawn_at: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Membership:
    """A sample's place in the population of a draw."""

    draw: Draw
    stratum: int
    """How likely the judges found a success in its stratum, in percent."""
    chance: float
    """Of being picked."""
    position: int | None = None
    """In the order of labelling. None if it was not picked."""
    labellers: tuple[str, ...] = ()
    """Who is to label it. Anyone may, if it names nobody."""
    overlap: bool = False
    """Every labeller is to label it."""
