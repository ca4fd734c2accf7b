"""The sections on what the evaluators found along the way, and on what their calls cost."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from engine.analysis import rates
from engine.analysis.intervals import Rate
from seav_tui.audit.blocks import Block, grid, note
from seav_tui.audit.scope import Scope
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


def content(scope: Scope) -> Iterator[Block]:
    found: dict[str, dict[str, Rate]] = defaultdict(dict)
    for name, verdicts in scope.table.columns.items():
        for fact in rates.FACT_VALUES:
            for value, share in rates.fact_shares(scope.table, verdicts, fact).items():
                found[name][fact if value is True else str(value)] = share
    scope.details["content"] = found
    if not found:
        yield note("These findings come from SEAV, which has not run.")
    yield grid(
        [
            {
                "judge": scope.title(name),
                "finding": _FINDINGS[finding],
                "share": share,
                "count": fraction(share),
            }
            for name, shares in found.items()
            for finding, share in shares.items()
        ],
        names=2,
        intervals=True,
    )


def cost(scope: Scope) -> Iterator[Block]:
    scope.details["cost"] = entries = load_spending(scope.store, scope.table.keys)
    if not entries:
        yield note("No calls are stored for these samples.")
        return
    stages = Counter(entry["column"] for entry in entries if entry["stage"])
    rows = []
    for entry in entries:
        if not entry["stage"] and stages[entry["column"]] == 1:
            continue  # a column with one stage needs no total
        is_partial = entry["cost_usd"] is not None and entry["unpriced"]
        rows.append(
            {
                "judge": scope.title(entry["column"]) if entry["column"] else "all",
                "stage": entry["stage"] or "all",
                "calls": entry["calls"],
                "searches": entry["searches"],
                "tokens in": entry["input_tokens"],
                "out": entry["output_tokens"] + entry["thinking_tokens"],
                "cost": dollars(entry["cost_usd"]) + ("+" if is_partial else ""),
            }
        )
    yield grid(rows, names=2)
    yield note(
        "A call that judges share counts in each, and once in the last row. Tokens out include "
        "thinking. A + marks a sum that leaves out calls of unknown price."
    )
