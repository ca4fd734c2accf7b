"""Infers which steps need which, from their wording and from the order of the evidence.

A document's order is mostly its author's choice. So it counts only between steps that work on
the same thing, and only where no other document has them the other way round.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import permutations, takewhile
from typing import NamedTuple

from engine.asking.inquiry import together
from engine.evaluators.seav.trace import Edge
from engine.providers.judges.local.quantities import is_unit
from engine.providers.judges.local.reader import Reader, opening
from engine.providers.judges.local.text import statements, stem
from engine.providers.judges.local.wording import clauses, from_the_verb
from engine.records import Passage
from engine.text.words import STOP_WORDS, words

PLACED = 0.35
"""The nearness at which a clause of a document can stand for a step."""
AMBIGUOUS = 0.03
WITNESSES = 2

_PREPOSITIONS = frozenset(
    """
    to in into on onto with for at until over from under inside around through by using if so then
    """.split()  # noqa: SIM905
)


class Place(NamedTuple):
    """The first and last clause of a document that a step may stand for."""

    first: int
    last: int


@dataclass(frozen=True, slots=True)
class _Step:
    verbs: frozenset[str]
    objects: frozenset[str]
    """What it works on, as opposed to where, with what or for how long."""
    mentions: frozenset[str]
    presumes: frozenset[str]
    """The actions that it speaks of as done: "the sanded edge"."""
    places: Sequence[Place | None]


async def infer_edges(
    reader: Reader, steps: Sequence[str], documents: Sequence[Passage]
) -> list[Edge]:
    """Edges between steps numbered from 1, without those that others imply."""
    import networkx as nx

    parts = [
        [clause for sentence in statements(each.text) for clause in clauses(sentence)]
        for each in documents
    ]
    read = await together(_read(reader, opening(step), parts) for step in steps)
    graph: nx.DiGraph[int] = nx.DiGraph()
    graph.add_edges_from(
        (a, b)
        for (a, first), (b, second) in permutations(enumerate(read, 1), 2)
        if _precedes(first, second, len(documents))
    )
    if nx.is_directed_acyclic_graph(graph):  # a cycle is left for SEAV to report
        graph = nx.transitive_reduction(graph)
    return sorted(graph.edges)


def _precedes(first: _Step, second: _Step, documents: int) -> bool:
    both = [(a, b) for a, b in zip(first.places, second.places, strict=True) if a and b]
    if any(b.last < a.first for a, b in both):
        return False
    if first.verbs & second.presumes and first.objects & second.mentions:
        return True
    agreeing = sum(a.last < b.first for a, b in both)
    return agreeing >= max(1, min(WITNESSES, documents)) and _linked(first, second)


def _linked(first: _Step, second: _Step) -> bool:
    """Doing the same to two things in one place, as in adding each to a bucket, is no link."""
    if first.verbs & second.verbs:
        return bool(first.objects & second.mentions or second.objects & first.mentions)
    return bool(first.mentions & second.mentions)


async def _read(reader: Reader, step: str, documents: Sequence[Sequence[str]]) -> _Step:
    verbs, objects = set(), set()
    for clause in clauses(step):
        if said := from_the_verb(clause):
            verbs.add(stem(said[0]))
            rest = said[2:] if said[1:2] in (["in"], ["on"]) else said[1:]  # "pour in the oil"
            objects |= _things(takewhile(lambda word: word not in _PREPOSITIONS, rest))
    return _Step(
        verbs=frozenset(verbs),
        objects=frozenset(objects),
        mentions=frozenset(_things(words(step)) - verbs),
        presumes=frozenset(stem(word) for word in words(step) if word.endswith("ed")) - verbs,
        places=await together([_place(reader, step, document) for document in documents]),
    )


def _things(said: Iterable[str]) -> set[str]:
    return {
        stem(word)
        for word in said
        if word.isalpha()
        and word not in STOP_WORDS
        and not is_unit(word)
        and not word.endswith("ed")
    }


async def _place(reader: Reader, step: str, document: Sequence[str]) -> Place | None:
    nearness = await reader.nearness(step, document)
    if (best := max(nearness, default=0.0)) < PLACED:
        return None
    candidates = [at for at, near in enumerate(nearness) if near >= best - AMBIGUOUS]
    return Place(candidates[0], candidates[-1])
