"""SEAV's traces as one row a step."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from engine.records import Record

SHAREABLE_STEP_HEADERS = ("step_column", "step", "step_verdict", "step_needs", "step_needs_later")


class StepRow(NamedTuple):
    step_column: str
    step: int
    step_text: str
    step_verdict: str | None
    step_finding: str | None
    step_query: str | None
    step_evidence: str
    step_source: str
    step_needs: str
    step_needs_later: str


def step_rows(record: Record) -> Iterator[StepRow]:
    from engine.evaluators import read_detail  # slow to import, and only steps need it
    from engine.evaluators.seav.trace import SeavTrace

    for column, judgment in record.judgments:
        trace = read_detail(column, judgment) if column.evaluator == "seav" else None
        if not isinstance(trace, SeavTrace):
            continue
        checks = {check.number: check for check in trace.checks}
        edges, violated = (trace.order.edges, trace.order.violated) if trace.order else ([], [])
        for step in trace.steps:
            check = checks.get(step.number)
            numbered = enumerate(check.passages if check else (), 1)
            cited = [passage for number, passage in numbered if check and number in check.cited]
            yield StepRow(
                step_column=column.name,
                step=step.number,
                step_text=step.text,
                step_verdict=check.verdict if check else None,
                step_finding=check.finding if check else None,
                step_query=check.query if check else None,
                step_evidence="\n\n".join(passage.text for passage in cited),
                step_source="\n".join(passage.source or passage.title for passage in cited),
                step_needs=_needs(step.number, edges),
                step_needs_later=_needs(step.number, violated),
            )


def _needs(number: int, edges: Iterable[tuple[int, int]]) -> str:
    # A comma would make `1,2` a decimal number in many locales.
    return "; ".join(str(before) for before, after in sorted(edges) if after == number)
