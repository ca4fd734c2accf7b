"""The two things that the models tell: how alike texts are, and whether one bears out another."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import lru_cache, partial
from itertools import islice
from typing import TYPE_CHECKING, Generic

from engine.providers.embedded.models import Item, Model, Pair, Result, Stance
from engine.providers.embedded.wording import STATEMENT_WORDS, plain, stems
from engine.records import Passage

if TYPE_CHECKING:
    from engine.providers.embedded.models import Vector

WORD_WEIGHT = 0.25
ON_TOPIC = 0.35  # the least similarity of a passage with the request
TOPIC_MARGIN = 0.15  # how far it may be behind the most similar passage

MEMO_SIZE = 20_000
WINDOW = 512
"""So many waiting items are sorted by length. More would need less padding, but wait longer."""
BATCH_TOKENS = 1536
GATHER_SECONDS = 0.005


class Reader:
    """Compares texts by the two models, which run in batches on a thread of their own."""

    def __init__(self, embedder: Model[str, Vector], entailer: Model[Pair, Stance]) -> None:
        self._models = (embedder, entailer)
        # One thread for both: torch spreads each batch over the cores itself.
        self._executor = ThreadPoolExecutor(1, thread_name_prefix="embedded-judge")
        self._vectors = Batcher(embedder, self._executor)
        self.stances = Batcher(entailer, self._executor)

    async def check(self) -> None:
        for model in self._models:
            await asyncio.get_running_loop().run_in_executor(self._executor, model.fetch)

    def close(self) -> None:
        self._vectors.close()
        self.stances.close()
        self._executor.shutdown(wait=False, cancel_futures=True)

    async def similarity(self, text: str, others: Sequence[str]) -> list[float]:
        """The cosine of `text` with each of the others."""
        vector, *vectors = await self._vectors.get([text, *others])
        return [float(vector @ each) for each in vectors]

    async def nearness(self, claim: str, others: Sequence[str]) -> list[float]:
        """Similarity, mixed with the share of the claim's words that each of the others has.

        The cosine alone is low for a long sentence that includes the claim.
        """
        wanted = stems(claim)
        return [
            (1 - WORD_WEIGHT) * cosine
            + WORD_WEIGHT * len(wanted & stems(other)) / (len(wanted) or 1)
            for other, cosine in zip(others, await self.similarity(claim, others), strict=True)
        ]

    async def on_topic(self, request: str, passages: Sequence[Passage]) -> list[bool]:
        """Which passages are about the request. The amounts of another procedure prove nothing."""
        openings = [opening(f"{each.title}. {each.text}") for each in passages]
        fits = await self.similarity(opening(request), openings)
        return [fit >= max(ON_TOPIC, max(fits) - TOPIC_MARGIN) for fit in fits]


def opening(text: str) -> str:
    """Enough of a text to tell what it is about."""
    return plain(" ".join(text.split()[: 2 * STATEMENT_WORDS]))


class Batcher(Generic[Item, Result]):
    """Runs a model off the event loop, once for each distinct item that is waiting or recent."""

    def __init__(
        self, model: Model[Item, Result], executor: Executor, memo_size: int = MEMO_SIZE
    ) -> None:
        self._model = model
        self._executor = executor
        self._future_of = lru_cache(memo_size)(self._enqueue)
        self._waiting: dict[Item, asyncio.Future[Result]] = {}
        self._worker: asyncio.Task[None] | None = None

    async def get(self, items: Iterable[Item]) -> list[Result]:
        futures = [self._future_of(item) for item in items]
        if unfinished := {future for future in futures if not future.done()}:
            if self._worker is None or self._worker.done():
                self._worker = asyncio.create_task(self._work())
            await asyncio.wait(unfinished)  # unlike gather, it cancels nothing that others share
        return [future.result() for future in futures]

    def close(self) -> None:
        if self._worker is not None:
            self._worker.cancel()
        while self._waiting:
            self._waiting.popitem()[1].cancel()

    def _enqueue(self, item: Item) -> asyncio.Future[Result]:
        return self._waiting.setdefault(item, asyncio.Future())

    async def _work(self) -> None:
        run = partial(asyncio.get_running_loop().run_in_executor, self._executor)
        try:
            while self._waiting:
                await asyncio.sleep(GATHER_SECONDS)
                items = list(islice(self._waiting, WINDOW))
                for batch in _batches(items, await run(self._model.lengths, items)):
                    for item, result in zip(batch, await run(self._model.run, batch), strict=True):
                        self._waiting.pop(item).set_result(result)
        except Exception as error:
            self._future_of.cache_clear()
            while self._waiting:
                _, future = self._waiting.popitem()
                future.set_exception(error)
                future.exception()  # marks it as seen: a caller raises only its first failure


def _batches(items: Sequence[Item], lengths: Sequence[int]) -> Iterator[list[Item]]:
    batch: list[Item] = []
    for length, item in sorted(zip(lengths, items, strict=True), key=lambda each: each[0]):
        if batch and length * (len(batch) + 1) > BATCH_TOKENS:
            yield batch
            batch = []
        batch.append(item)
    yield batch
