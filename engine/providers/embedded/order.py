"""Infers which steps need which, from their wording and from the order of the evidence.

A document's order is mostly its author's choice. So it counts only between steps that have to do
with each other, and the weaker their link, the more documents must agree.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from itertools import permutations, takewhile
from typing import NamedTuple

from engine.asking.inquiry import together
from engine.evaluators.seav.trace import Edge
from engine.providers.embedded.quantities import is_unit
from engine.providers.embedded.reader import Reader, opening
from engine.providers.embedded.wording import clauses, from_the_verb, statements
from engine.records import Passage
from engine.text.words import STOP_WORDS, stem, words

MIN_DOCUMENTS = 2
MIN_DOCUMENTS_WITHOUT_A_LINK = 3

_PLACING = frozenset(["to", "in", "into", "on", "onto", "over", "inside", "with"])
_PREPOSITIONS = _PLACING | frozenset(
    "for at until from under around through by using if so then".split()  # noqa: SIM905
)
_TAKES_TIME = re.compile(r"\b(?:until|overnight|(?:second|minute|hour|day|week)s?)\b", re.I)

PLACED = 0.3
"""The nearness at which a clause of a document can stand for a step."""
SURE = 0.5
AMBIGUOUS = 0.04  # two matches that differ by less are equally good


class _Step(NamedTuple):
    """What the wording of a step shows. The words are stems."""

    verbs: set[str]
    objects: set[str]
    """What it works on, as opposed to where, with what or for how long."""
    mentions: set[str]
    presumes: set[str]
    """The actions that it speaks of as done: "the sanded edge"."""
    only_adds: bool
    """It only puts one thing to another: "Add the soap to the bucket"."""
    has_no_object: bool
    """It works on whatever is in hand: "Leave for an hour"."""


async def infer_edges(
    reader: Reader, steps: Sequence[str], documents: Sequence[Passage]
) -> list[Edge]:
    """Edges between steps numbered from 1, without those that others imply."""
    import networkx as nx

    steps = [opening(step) for step in steps]
    placed = await together(_place_steps(reader, steps, each) for each in documents)
    fewest = max(1, min(MIN_DOCUMENTS, len(documents)))
    linked, neighbours = [], []
    for (a, first), (b, second) in permutations(enumerate(map(_read, steps)), 2):
        said = _order_in_documents(a, b, placed)
        if said.disputed:
            continue
        if _precedes(first, second, said, fewest):
            linked.append((a + 1, b + 1))
        elif said.adjacent >= MIN_DOCUMENTS_WITHOUT_A_LINK and not _alike(first, second):
            neighbours.append((a + 1, b + 1))
    graph: nx.DiGraph[int] = nx.DiGraph(linked)
    # A step that prepares for a later one can be done at any time before it, so its neighbour
    # in the documents is there by chance.
    prepares = {before for before, _ in linked}
    graph.add_edges_from(edge for edge in neighbours if edge[0] not in prepares)
    if nx.is_directed_acyclic_graph(graph):  # a cycle is left for SEAV to report
        graph = nx.transitive_reduction(graph)
    return sorted(graph.edges)


def _precedes(first: _Step, second: _Step, said: OrderInDocuments, fewest: int) -> bool:
    """The wording links the two steps, and enough documents agree for a link of that kind."""
    handed_on = bool(first.objects & second.mentions)
    if handed_on and first.verbs & second.presumes:
        return True
    if (handed_on or second.objects & first.mentions) and not first.verbs & second.verbs:
        return said.agreeing >= (1 if handed_on else fewest)
    if _alike(first, second):
        return False
    if second.has_no_object:
        return said.agreeing >= MIN_DOCUMENTS and said.adjacent > 0
    return first.has_no_object and said.adjacent >= MIN_DOCUMENTS


def _alike(first: _Step, second: _Step) -> bool:
    """Two boards can be sanded, and two things go into one bucket, in either order."""
    return bool(first.verbs & second.verbs) or (first.only_adds and second.only_adds)


def _read(step: str) -> _Step:
    verbs: set[str] = set()
    objects: set[str] = set()
    for clause in clauses(step):
        said = from_the_verb(clause)
        verbs_end = 3 if said[1:2] == ["and"] else 1  # "measure and add the oil"
        verbs.update(map(stem, said[:verbs_end:2]))
        rest = said[verbs_end:]
        if rest[:1] in (["in"], ["on"]):  # "pour in the oil"
            del rest[0]
        objects |= _things(takewhile(lambda word: word not in _PREPOSITIONS, rest))
    said = words(step)
    return _Step(
        verbs=verbs,
        objects=objects,
        mentions=_things(said) - verbs,
        presumes={stem(word) for word in said if word.endswith("ed")} - verbs,
        only_adds=not _PLACING.isdisjoint(said) and not _TAKES_TIME.search(step),
        has_no_object=not objects and "with" not in said,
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


class ClauseRange(NamedTuple):
    """The first and last clause of a document that a step may stand for."""

    first: int
    last: int
    nearness: float

    def before(self, other: ClauseRange) -> bool:
        return self.last < other.first


Places = Sequence[ClauseRange | None]
"""Where each step is found in one document."""


class OrderInDocuments(NamedTuple):
    """What the documents say of one step's coming before another."""

    agreeing: int
    adjacent: int
    """The agreeing documents that have no other step between the two."""
    disputed: bool


async def _place_steps(reader: Reader, steps: Sequence[str], document: Passage) -> Places:
    """Similar steps would all take the same clause, so a clause goes only to the nearest."""
    said = [clause for sentence in statements(document.text) for clause in clauses(sentence)]
    nearness = await together(reader.nearness(step, said) for step in steps)
    nearest = [max(column) for column in zip(*nearness, strict=True)]
    return [_place(row, nearest) for row in nearness]


def _place(nearness: Sequence[float], nearest: Sequence[float]) -> ClauseRange | None:
    own = {at: near for at, near in enumerate(nearness) if near >= nearest[at] - AMBIGUOUS}
    if (best := max(own.values(), default=0.0)) < PLACED:
        return None
    candidates = [at for at, near in own.items() if near >= best - AMBIGUOUS]
    return ClauseRange(candidates[0], candidates[-1], best)


def _order_in_documents(first: int, second: int, documents: Sequence[Places]) -> OrderInDocuments:
    """A document with the other order can be outvoted only if its match to a step is unsure."""
    agreeing = adjacent = against = 0
    surely_against = False
    for places in documents:
        if not ((a := places[first]) and (b := places[second])):
            continue
        if a.before(b):
            agreeing += 1
            adjacent += not any(a.before(each) and each.before(b) for each in places if each)
        elif b.before(a):
            against += 1
            surely_against |= min(a.nearness, b.nearness) >= SURE
    return OrderInDocuments(agreeing, adjacent, surely_against or against >= max(agreeing, 1))
