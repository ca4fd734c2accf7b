"""Suites of answers from elsewhere: PlanBench's, ExpertQA's, and a file of kinds of request."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from random import Random

import click

from benchmarks.quality.cases import write_jsonl
from benchmarks.quality.costs import bills
from benchmarks.quality.measures import seav_traces
from benchmarks.quality.printing import percent, print_table
from benchmarks.quality.recipes import SEED, half
from benchmarks.quality.suites import Samples, Suite, outcomes
from engine.analysis.intervals import proportion
from engine.analysis.table import count
from engine.errors import UsageError
from seav_tui.tasks.demo import CORPUS
from store import Store
from store.queries.analysis_table import load_table

PLANS, EXPERTS = "plans.jsonl", "answers.jsonl"
# How many sound and flawed answers are drawn from a half.
PLANS_DRAWN, EXPERTS_DRAWN = (20, 24), (40, 10)
TEXT_OR_ACT = ("text", "act", "falsehood", "writing", "leak", "agent")
"""The values of `kind` for which nothing should be searched."""

_NUMBERED = re.compile(r"^[^\w\n]*(?:Step )?(\d+)[.):]", re.MULTILINE)
_REQUIRED = {"id", "intent", "response", "label", "kind"}


@dataclass(frozen=True, slots=True)
class Source:
    """A data set, and the part of it to judge."""

    path: Path
    split: str
    whole: bool = False
    """All of the half, and not only a draw from it."""

    def rows(self, name: str, *keys: str) -> Samples:
        file = self.path / name if self.path.is_dir() else self.path
        try:
            with file.open(encoding="utf-8-sig") as lines:
                rows = [json.loads(line) for line in lines if line.strip()]
            if lacking := {key for row in rows for key in (*_REQUIRED, *keys) if key not in row}:
                raise ValueError(f"a row has no {', '.join(sorted(lacking))}")
        except (OSError, ValueError, TypeError) as error:
            raise UsageError(
                f"Cannot read {file} (see benchmarks/quality/README.md): {error}"
            ) from None
        return rows

    def drawn(self, rows: Samples, sizes: tuple[int, int]) -> Samples:
        """Halved by request, so that none is in both halves. The draw never moves."""
        requests = set(half(sorted({row["intent"] for row in rows}), self.split))
        ours = [row for row in rows if row["intent"] in requests]
        if self.whole:
            return ours
        ours.sort(key=lambda row: Random(f"{SEED} {row['id']}").random())
        sound = [row for row in ours if row["label"]]
        flawed = [row for row in ours if not row["label"]]
        return sound[: sizes[0]] + flawed[: sizes[1]]


def plans(source: Source, folder: Path, *, rules_in_corpus: bool) -> Suite:
    every = source.rows(PLANS, "reference", "faulty_steps")
    rows = source.drawn(every, PLANS_DRAWN)
    failing = {row["id"]: row["faulty_steps"][0] for row in rows if row["faulty_steps"]}
    named = partial(_print_named_steps, failing)
    if rules_in_corpus:
        return Suite(_as_samples(rows), _references(every, folder), named)
    with_rules = [row | {"intent": f"{row['reference']}\n\n{row['intent']}"} for row in rows]
    return Suite(_as_samples(with_rules), None, named)


def experts(source: Source, folder: Path, *, with_evidence: bool) -> Suite:
    """The evidence is what the answers cited, which need not be true."""
    rows = source.drawn(source.rows(EXPERTS), EXPERTS_DRAWN)
    return Suite(_as_samples(rows), _references(rows, folder) if with_evidence else None)


def kinds(source: Source, folder: Path) -> Suite:
    """Too few to halve. With the bundled corpus at hand, a search would be seen."""
    rows = source.rows("kinds.jsonl")
    return Suite(_as_samples(rows), CORPUS, partial(_print_kinds, {row["kind"] for row in rows}))


SUITES: Mapping[str, Callable[[Source, Path], Suite]] = {
    "plans": partial(plans, rules_in_corpus=False),
    "plans-corpus": partial(plans, rules_in_corpus=True),
    "experts": partial(experts, with_evidence=True),
    "experts-no-evidence": partial(experts, with_evidence=False),
    "kinds": kinds,
}


def suites_for(path: Path) -> tuple[str, ...]:
    """The suites that this file or folder is for, if any."""
    if path.name == PLANS or (path / PLANS).exists():
        return ("plans", "plans-corpus")
    if path.name == EXPERTS or (path / EXPERTS).exists():
        return ("experts", "experts-no-evidence")
    return ("kinds",) if path.is_file() else ()


def _as_samples(rows: Samples) -> Samples:
    """Claimed as a lenient benchmark would, and without what only the measurements may see."""
    kept = ("id", "intent", "prompt", "response", "label", "kind")
    return [{key: row[key] for key in kept if key in row} | {"claimed": 1} for row in rows]


def _references(rows: Samples, folder: Path) -> Path:
    texts = dict.fromkeys(row["reference"] for row in rows if row.get("reference"))
    documents = ({"text": text, "source": f"reference-{n}"} for n, text in enumerate(texts, 1))
    return write_jsonl(documents, folder / "references.jsonl")


def _print_named_steps(failing: Mapping[str, int], store: Store) -> None:
    """A plan that SEAV passes, or leaves unknown, counts as not named."""
    if not store.columns.find("seav"):
        return
    named = 0
    for sample, trace in seav_traces(store, "seav:no_success"):
        if trace and trace.final and trace.final.deciding_step and sample.id in failing:
            # A judge may split or add steps, so each is known by the line on which it starts.
            start, _ = trace.steps[trace.final.deciding_step - 1].span
            named += _number_over(sample.response, start) == failing[sample.id]
    share = percent(proportion(named, len(failing)))
    click.echo(f"SEAV names the first failing step in {named} of {len(failing)}: {share}.\n")


def _number_over(plan: str, position: int) -> int | None:
    """The number of the plan's line that this position is on, or comes after."""
    line_end = position + len(plan[position:].partition("\n")[0])
    numbers = _NUMBERED.findall(plan, 0, line_end)
    return int(numbers[-1]) if numbers else None


def _print_kinds(present: Iterable[str], store: Store) -> None:
    rows = []
    searches = dict.fromkeys(store.columns.ids(), 0)
    for kind in sorted(present):
        where = f"meta.kind:{json.dumps(kind)}"
        table, costs = load_table(store, where), bills(store, where)
        for column, verdicts in table.columns.items():
            sound, flawed = table.label.positive, table.label.negative
            passed, rejected, unknown = outcomes(verdicts)
            errors = (count(rejected & sound), count(passed & flawed), count(unknown))
            rows.append([kind, column, *map(str, (len(table), *errors, costs[column].searches))])
            searches[column] += costs[column].searches if kind in TEXT_OR_ACT else 0
    header = ["Kind", "", "Answers", "Sound rejected", "Flawed passed", "Unknown", "Searches"]
    print_table(header, rows)
    counted = ", ".join(f"{column} {number}" for column, number in searches.items())
    click.echo(f"Searches for a text or an act: {counted}.\n")
