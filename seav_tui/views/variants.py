"""A procedure's orders, matched step for step."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count

from pydantic import TypeAdapter, ValidationError
from rich.text import Text

from engine.evaluators import seav_trace
from engine.evaluators.seav.trace import Edge, SeavTrace
from engine.records.limits import MAX_STEPS
from engine.reordering.step_text import numbered_steps
from engine.reordering.variants import EDGES
from engine.text.layout import sentences
from engine.text.quotes import letters
from seav_tui.display import glyphs
from seav_tui.views.case import ShownRecord
from seav_tui.views.flips import ORDERS
from seav_tui.views.graph import Graph, Lanes
from seav_tui.views.page import Page, Room
from seav_tui.views.response import response_page

MOVED, _UNMATCHED = "↕", "+"
_EDGE_LIST = TypeAdapter(list[Edge])
_LEAST_BESIDE_GRAPH = 26
_LONGEST_SPLIT = 100_000


@dataclass(frozen=True)
class Ordering:
    """One variant's steps. A step's name is the number that it has in the first variant."""

    variant: str
    shown: ShownRecord
    texts: Sequence[str]
    names: Sequence[int]
    lanes: Lanes
    graph_source: str | None
    shared: int
    """Names above this belong to steps that the first variant lacks."""

    @cached_property
    def broken(self) -> list[Edge]:
        """The broken dependencies, each as the names of the needed step and the too early one."""
        return [(self.names[a - 1], self.names[b - 1]) for a, b in self.lanes.edges if a > b]

    @cached_property
    def moved(self) -> set[int]:
        """The fewest steps that must have moved to give this order."""
        matched = [name for name in self.names if name <= self.shared]
        return _fewest_moved(matched, suspects={early for _, early in self.broken})

    def page(self, room: Room, widest_graph: int) -> Page:
        """The roomiest diagram that fits. If the `widest_graph` of all the orders would leave too
        little room for text, only the broken dependencies are shown."""
        title = f"{self.variant} · {ORDERS[self.variant]}"
        if not self.texts:
            return Page(response_page(self.shown), title=title)
        digits = len(str(max(self.names)))
        labels = {
            place: (self._tag(name, digits), self.shown.quote_line(text))
            for place, (name, text) in enumerate(zip(self.names, self.texts, strict=True), 1)
        }
        lanes = self.lanes
        if room.cells - widest_graph < _LEAST_BESIDE_GRAPH:
            lanes = Lanes(lanes.steps, ((a, b) for a, b in lanes.edges if a > b))
        graph = Graph(lanes, labels)
        for spread in (True, False):
            page = Page(graph.paragraphs(spread=spread, notes=False), title=title)
            if page.fits(room):
                return page
        return Page(graph.rows(notes=False), title=title)

    def _tag(self, name: int, digits: int) -> Text:
        mark = MOVED if name in self.moved else ""
        if name > self.shared:
            mark = _UNMATCHED
        style = f"bold {glyphs.DOUBTFUL.style}" if mark else glyphs.MUTED
        return Text.assemble((f"{name:>{digits}}{mark:1}", style), " ")


def orderings(by_variant: Mapping[str, ShownRecord], main_column: str | None) -> list[Ordering]:
    """Each variant's steps and graph, with the steps matched to those of the first. `main_column`
    names the column whose SEAV trace gives the steps, if every variant has one."""
    traces = {variant: seav_trace(each.record, main_column) for variant, each in by_variant.items()}
    # Steps that were split in different ways would not match, so one way serves all.
    extracted = all(trace and len(trace.sequence) > 1 for trace in traces.values())
    result: list[Ordering] = []
    for variant, shown in by_variant.items():
        trace = traces[variant] if extracted else None
        texts = [step.text for step in trace.sequence] if trace else _plain_steps(shown.response)
        first = result[0].texts if result else texts
        edges, source = _graph(shown, trace, len(texts))
        lanes = Lanes(len(texts), edges)
        result.append(
            Ordering(variant, shown, texts, _names(texts, first), lanes, source, len(first))
        )
    return result


def _plain_steps(response: str) -> list[str]:
    """The numbered list, else the sentences; none if there are too many to be steps."""
    if len(response) > _LONGEST_SPLIT:
        return []
    texts = [step.text for step in numbered_steps(response)]
    texts = texts or [sentence.text for sentence in sentences(response)]
    return texts if len(texts) <= MAX_STEPS else []


def _graph(
    shown: ShownRecord, trace: SeavTrace | None, steps: int
) -> tuple[list[Edge], str | None]:
    """The graph that the variants were built from, if it was kept, else the one SEAV inferred."""
    metadata = shown.record.sample.metadata
    order = metadata.get("source_order")
    if isinstance(order, list) and len(order) == steps:
        try:
            return _EDGE_LIST.validate_python(metadata.get(EDGES)), "the graph that built them"
        except ValidationError:
            pass
    return (trace.order.edges, "SEAV's graph") if trace and trace.order else ([], None)


def _names(texts: Sequence[str], first: Sequence[str]) -> list[int]:
    """Each step's number among the `first` steps, or a new number if it is not one of them."""
    unused = defaultdict(list)
    for number, text in enumerate(first, 1):
        unused[letters(text)].append(number)
    fresh = count(len(first) + 1)
    matches = (unused[letters(text)] for text in texts)
    return [same.pop(0) if same else next(fresh) for same in matches]


def _fewest_moved(names: Sequence[int], suspects: Collection[int]) -> set[int]:
    """All but a longest increasing subsequence. Of two that swapped, the suspect moved."""
    # For each name, the best subsequence that ends in it: its length, minus its suspects, itself.
    best: dict[int, tuple[int, int, list[int]]] = {0: (0, 0, [])}
    for name in names:
        length, merit, kept = max(each for last, each in best.items() if last < name)
        best[name] = length + 1, merit - (name in suspects), [*kept, name]
    return set(names) - set(max(best.values())[-1])
