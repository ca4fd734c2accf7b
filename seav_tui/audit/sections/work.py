"""The sections on what the evaluators found along the way, and on what their calls cost."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from engine.analysis import rates
from seav_tui.audit.as_json import Keyed, Share
from seav_tui.audit.blocks import Block, Cell, Grid, note
from seav_tui.audit.document import Data, Scope
from seav_tui.audit.figure import Figure
from seav_tui.display.wording import dollars, fraction
from store.queries.analysis_table import load_spending

_FINDINGS = {
    "sequential": "multi-step",
    "unordered": "unordered",
    "single": "single step",
    "instructional": "request: for instructions",
    "epistemic": "request: for knowledge",
    "non_factual": "request: for neither",
    "faithful": "steps faithful to the response",
    "detailed": "detail sufficient",
    "refused": "refusal",
    "evidence": "steps decided by evidence",
    "knowledge": "steps decided by the judge's knowledge",
    "mixed": "steps decided by both",
    "unchecked": "some text not checked",
}


def content(scope: Scope) -> Iterator[Block | Data]:
    found: dict[str, dict[str, Share]] = defaultdict(dict)
    for name, verdicts in scope.table.columns.items():
        for fact in rates.FACT_VALUES:
            for value, share in rates.fact_shares(scope.table, verdicts, fact).items():
                found[name][fact if value is True else str(value)] = Share(share)
    yield Data(found)
    rows: list[list[Cell]] = [
        [scope.population.title(name), _FINDINGS[finding], Figure.of_share(share), fraction(share)]
        for name, shares in found.items()
        for finding, share in shares.items()
    ]
    table = Grid(["judge", "finding", "share", "count"], rows, names=2, intervals=True)
    yield table if rows else note("These findings come from SEAV, which has not run.")


@dataclass
class Spending(Keyed):
    column: str | None
    stage: str | None
    calls: int
    searches: int
    failed: int
    input_tokens: int
    cached_tokens: int
    output_tokens: int
    thinking_tokens: int
    cost_usd: float | None
    unpriced: int


def cost(scope: Scope) -> Iterator[Block | Data]:
    entries = [Spending(**row) for row in load_spending(scope.store, scope.table.keys)]
    yield Data(entries)
    if not entries:
        yield note("No calls are stored for these samples.")
        return
    stages = Counter(entry.column for entry in entries if entry.stage)
    rows = [
        [
            scope.population.title(entry.column) if entry.column else "all",
            entry.stage or "all",
            *(f"{number:,}" for number in (entry.calls, entry.searches, entry.input_tokens)),
            f"{entry.output_tokens + entry.thinking_tokens:,}",
            dollars(entry.cost_usd)
            + ("+" if entry.cost_usd is not None and entry.unpriced else ""),
        ]
        for entry in entries
        if entry.stage or stages[entry.column] != 1  # one stage needs no total
    ]
    yield Grid(["judge", "stage", "calls", "searches", "tokens in", "out", "cost"], rows, names=2)
    yield note(
        "A call that judges share counts in each, and once in the last row. Tokens out include "
        "thinking. A + marks a sum that leaves out calls of unknown price."
    )
