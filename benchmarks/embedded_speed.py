"""The embedded judge on the bundled samples: batched, one item at a time, and the bare models."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import click

from benchmarks.speed.figures import HEADER, Figure, table_line
from engine.asking.services import Connection
from engine.errors import SeavError
from engine.providers.embedded import EmbeddedJudge
from engine.providers.embedded.models import Embedder, Entailer, Model, Pair
from engine.providers.embedded.reader import Reader
from engine.records import Verdict
from seav_tui.tasks.demo import LIVE, LIVE_RUN, LIVE_SETTINGS, import_recording
from seav_tui.tasks.judging.run import Run
from seav_tui.tasks.judging.services import Services
from store import Store

BARE_BATCH = 32

Verdicts = dict[tuple[str, str], Verdict]


@dataclass
class Watched:
    """Notes what a model is given, and can feed it one item at a time."""

    model: Model[Any, Any]
    singly: bool
    items: list[Any] = field(default_factory=list)

    def fetch(self) -> object:
        return self.model.fetch()

    def lengths(self, items: Sequence[Any]) -> Sequence[int]:
        return self.model.lengths(items)

    def run(self, items: Sequence[Any]) -> Sequence[Any]:
        self.items += items
        return (
            [self.model.run([each])[0] for each in items] if self.singly else self.model.run(items)
        )


async def judge_samples(
    embedder: Watched, entailer: Watched, limit: int | None
) -> tuple[float, Verdicts]:
    """The seconds that a fresh judge and database take for SEAV."""
    judge = EmbeddedJudge(Connection(), Reader(embedder, entailer))
    with Store.open(None, create=True) as store:
        import_recording(store)
        async with Services(LIVE_RUN, settings=LIVE_SETTINGS) as services:
            services.judges["local"] = judge
            run = Run(store, store.select()[:limit], LIVE_RUN, services, retry=False)
            run.forecast = await run.make_forecast()
            start = time.perf_counter()
            await run.execute()
            seconds = time.perf_counter() - start
        return seconds, {
            (record.sample.id, column.name): judgment.verdict
            for record in store.records(store.select(), detail=False, calls=False)
            for column, judgment in record.judgments
            if column.name == LIVE
        }


def bare_seconds(watched: Watched) -> float:
    """The model alone, given every item at once in order of length."""
    start = time.perf_counter()
    lengths = dict(zip(watched.items, watched.model.lengths(watched.items), strict=True))
    items = sorted(lengths, key=lengths.__getitem__)
    for at in range(0, len(items), BARE_BATCH):
        watched.model.run(items[at : at + BARE_BATCH])
    return time.perf_counter() - start


def measure(embedder: Embedder, entailer: Entailer, limit: int | None) -> list[Figure]:
    batched = Watched(embedder, singly=False), Watched(entailer, singly=False)
    singly = Watched(embedder, singly=True), Watched(entailer, singly=True)
    seconds, verdicts = asyncio.run(judge_samples(*batched, limit))
    slow_seconds, slow_verdicts = asyncio.run(judge_samples(*singly, limit))
    bare = sum(map(bare_seconds, batched))
    differing = sum(verdicts[each] != slow_verdicts[each] for each in verdicts)
    return [
        Figure("Embedded judge", seconds, "s", ("one at a time", slow_seconds), at_most=0.5),
        Figure("Embedded judge", seconds, "s", ("bare models", bare), at_most=1.2),
        Figure(f"Verdicts that batching changes, of {len(verdicts)}", differing, at_most=0),
        Figure("Sentences embedded", len(batched[0].items)),
        Figure("Pairs given to the NLI model", len(batched[1].items)),
    ]


@click.command()
@click.option("--repeats", type=click.IntRange(1), default=3, show_default=True)
@click.option("--samples", type=click.IntRange(1), help="Only the first N, to try the benchmark.")
def main(repeats: int, samples: int | None) -> None:
    """Print the medians. Either of the two ratios meets the target. Loading is not timed."""
    embedder, entailer = Embedder(offline=False), Entailer(offline=False)
    try:
        embedder.run(["Warm up."])
        entailer.run([Pair("Warm up.", "Warm up.")])
    except SeavError as error:
        raise click.ClickException(str(error)) from None
    runs = [measure(embedder, entailer, samples) for _ in range(repeats)]
    click.echo(HEADER)
    for figure in zip(*runs, strict=True):
        click.echo(table_line(figure, with_target=samples is None))


if __name__ == "__main__":
    main()
