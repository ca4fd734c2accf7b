"""`verify=together` against `verify=each` on the bundled samples: verdicts, cost and forecast."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import click

from benchmarks.quality.cases import write_jsonl
from benchmarks.quality.driving import forecast, judged
from benchmarks.quality.evidence import CONDITIONS
from benchmarks.quality.printing import print_table
from engine.analysis.table import count
from engine.asking.services import Identity
from engine.providers.judges.gemini import DEFAULT_MODEL
from engine.records import Usage
from engine.running import Prices
from store import Store
from store.queries.analysis_table import load_table

SUITE = "together"
# Whoever answered, the calls are priced as if the default services had.
_JUDGE = Identity(spec=f"gemini:{DEFAULT_MODEL}", endpoint="hosted")
_SEARCH = Identity(spec="tavily", endpoint="hosted")


def measure(split: str, folder: Path, options: Sequence[str]) -> None:
    everyday = CONDITIONS["everyday"]
    corpus = everyday.corpus(split, folder / SUITE)
    rows, verdicts = [], []
    for way in ("each", "together"):
        # A database each, so that neither way gets the other's calls for nothing.
        samples = write_jsonl(everyday.samples(split), folder / f"verify-{way}.jsonl")
        chosen = [*options, "--evaluators", "seav", "--option", f"verify={way}"]
        foreseen = forecast(samples, corpus, chosen)
        with judged(samples, corpus, chosen) as store:
            table = load_table(store)
            (column,) = table.columns.values()
            passed = (
                f"{count(column.positive & among)} of {count(among)}"
                for among in (table.label.positive, table.label.negative)
            )
            rows.append([way, *passed, *_bill(store, *foreseen)])
        verdicts.append(column.codes)
    header = ["verify", "Sound passed", "Flawed passed", "Calls (forecast)", "Searches (forecast)"]
    print_table([*header, "Dollars"], rows)
    click.echo(f"The same verdict: {count(verdicts[0] == verdicts[1])} of {len(table)}.\n")


def _bill(store: Store, foreseen_calls: int, foreseen_searches: int) -> list[str]:
    calls, searches, sent, received = store.db.execute(
        """SELECT sum(kind = 'judge'), sum(kind = 'search'), sum(input_tokens),
            sum(output_tokens + thinking_tokens) FROM calls"""
    ).fetchone()
    prices = Prices.load()
    dollars = prices.cost(_JUDGE, Usage(input=sent, output=received), calls=calls)
    dollars += prices.cost(_SEARCH, Usage(), searches)
    return [f"{calls} ({foreseen_calls})", f"{searches} ({foreseen_searches})", f"{dollars:.2f}"]
