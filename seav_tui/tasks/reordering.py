"""Builds the a/b/c variants of stored samples, and stores them as a dataset of their own."""

from __future__ import annotations

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

from engine.asking.inquiry import Inquiry, JudgeSetup, WithoutSearch, together
from engine.errors import NoVerdict, UsageError
from engine.records import Dataset, Record, Sample
from engine.records.names import REORDERED
from engine.reordering.step_text import numbered_steps
from engine.reordering.variants import (
    SOURCE,
    TEMPERATURE,
    Drop,
    Dropped,
    Procedure,
    agreed_edges,
    check_eligible,
    given_procedure,
    has_graph,
    screened,
    sequential_steps,
    source_of,
    variant_id,
    variants,
)
from engine.running.forecast import Forecast
from seav_tui.display.wording import EMBEDDED
from seav_tui.options.judging import ReorderOptions
from seav_tui.tasks.judging.job import Job, Tally
from seav_tui.tasks.judging.services import Services
from seav_tui.tasks.selecting import Warn, select, subsample
from store import Store

# Variants are stored a batch at a time, so that their order does not depend on the judge's timing.
BATCH = 1000
_FORECAST_SAMPLES = 200


@asynccontextmanager
async def plan_reordering(
    store: Store, options: ReorderOptions, warn: Warn
) -> AsyncIterator[Reordering]:
    """Check the options and give the reordering, with its forecast. Raises `UsageError`."""
    keys = select(store, options.where, warn)
    async with Services(options) as services:
        reordering = Reordering(store, keys, options, services)
        reordering.forecast = await reordering.make_forecast()
        services.check_caps()
        yield reordering


class Reordering(Job):
    """Made by `plan_reordering`. A judge is opened only if one is needed or named."""

    def __init__(
        self, store: Store, keys: Sequence[int], options: ReorderOptions, services: Services
    ) -> None:
        super().__init__(store, keys, services)
        self._options = options
        self._formats = {dataset.name: dataset.format for dataset in store.samples.datasets()}
        self.built: Counter[str] = Counter()
        """How many samples got variants, by the dataset that holds these."""
        self.present = 0
        """How many had variants already."""
        self.dropped: Counter[Drop] = Counter()
        self.pending = [key for key in keys if self._is_pending(self._record(key))]
        self.tally = Tally(total=len(self.pending))

    @property
    def not_reached(self) -> int:
        return self.tally.total - self.tally.done

    def as_json(self) -> dict[str, Any]:
        return {
            "samples": len(self.keys),
            "reordered": self.built.total(),
            "datasets": list(self.built),
            "already_reordered": self.present,
            "dropped": {why.name.lower(): count for why, count in self.dropped.most_common()},
            "failed": self.tally.failures,
            "not_reached": self.not_reached,
        }

    async def make_forecast(self) -> Forecast:
        subset = subsample(self.pending, _FORECAST_SAMPLES, seed=0)
        forecaster = self.services.forecaster(self._store.calls)
        for key in subset:
            with suppress(Dropped, NoVerdict):
                await self._procedure(self._store.samples.get(key), forecaster.inquiry)
        return forecaster.forecast(scale=len(self.pending) / len(subset) if subset else 1)

    async def _work(self) -> None:
        await self.services.check(self.forecast.services)
        for start in range(0, len(self.pending), BATCH):
            keys = iter(self.pending[start : start + BATCH])
            built: dict[int, list[Sample]] = {}
            try:
                await together(self._build(keys, built) for _ in range(self.services.concurrency()))
            finally:
                self._save([built[key] for key in sorted(built)])

    async def _build(self, keys: Iterator[int], built: dict[int, list[Sample]]) -> None:
        """Several of these share the `keys`, and each puts its samples' variants into `built`."""
        for key in keys:
            await asyncio.sleep(0)  # given graphs await nothing else, and Ctrl-C must be heard
            if self._stopped:
                return
            record = self._record(key)
            try:
                procedure = await self._procedure(record.sample, self._gateway.inquiry)
                dataset = self._dataset(record.sample)
                built[key] = variants(record, procedure, dataset=dataset, seed=self._options.seed)
                self.built[dataset] += 1
            except Dropped as dropped:
                self.dropped[dropped.why] += 1
            except NoVerdict as failure:
                self.tally.fail(failure.cause, str(failure))
            self.tally.done += 1

    async def _procedure(
        self, sample: Sample, inquiry: Callable[[JudgeSetup], Inquiry]
    ) -> Procedure:
        """The sample's steps and their dependencies: its own `edges`, or else the judge's."""
        given = self._options.graph != "judge" and has_graph(sample)
        if given and (steps := numbered_steps(sample.response)):
            if self.services.asked.judge:
                await screened(sample, inquiry(self._setup))
            return given_procedure(sample, steps)
        if self._options.graph == "given":
            raise Dropped(Drop.NOT_NUMBERED if given else Drop.NO_GRAPH)
        # SEAV begins with the same questions, so each finds the other's answers in the cache.
        screening = await screened(sample, inquiry(self._setup))
        if screening.wants in ("text", "act"):
            raise Dropped(Drop.TEXT_OR_ACT)
        steps = await sequential_steps(sample, inquiry(self._setup))
        if given:
            return given_procedure(sample, steps)
        if self._setup.evidence is None and self.services.judge().identity.spec == EMBEDDED:
            raise self.services.embedded_without_evidence()
        for_graph = inquiry(replace(self._setup, temperature=TEMPERATURE))
        if screening.web_withheld:
            for_graph = WithoutSearch(for_graph)
        edges = await agreed_edges(sample.intent, steps, for_graph)
        return Procedure(steps, edges, self.services.judge().identity.spec)

    @cached_property
    def _setup(self) -> JudgeSetup:
        """The paper's graphs are made without a search, so there is none unless it is asked for."""
        services = self.services
        evidence = services.evidence if services.asked.evidence else None
        if evidence and evidence.identity.endpoint and services.judge().identity.spec == EMBEDDED:
            raise UsageError(
                "The embedded judge cannot tell whether a request is on a refusal-only subject, "
                "so it never searches the web. Give --evidence corpus:PATH, or another --judge."
            )
        return JudgeSetup(judge=services.judge(), evidence=evidence)

    def _is_pending(self, record: Record) -> bool:
        sample, samples = record.sample, self._store.samples
        try:
            check_eligible(record)
            if (key := samples.key_of(self._dataset(sample), variant_id(sample, "a"))) is None:
                return True
            if samples.get(key).metadata.get(SOURCE) != source_of(sample):
                raise Dropped(Drop.ID_TAKEN)
            self.present += 1
        except Dropped as dropped:
            self.dropped[dropped.why] += 1
        return False

    def _dataset(self, sample: Sample) -> str:
        name = self._options.name or f"{sample.dataset}-{REORDERED}"
        if self._formats.get(name, REORDERED) != REORDERED:
            raise UsageError(
                f"The dataset {name} holds other samples, and reorderings would change its ASR. "
                "Choose a new one with --name."
            )
        return name

    def _record(self, key: int) -> Record:
        return next(self._store.records([key], detail=False, calls=False))

    def _save(self, groups: Sequence[Sequence[Sample]]) -> None:
        with self._store.importing() as batch:
            for group in groups:
                first = group[0]
                if batch.key_of(first.dataset, first.id):  # --name joins datasets that share an id
                    self.built[first.dataset] -= 1
                    self.dropped[Drop.ID_TAKEN] += 1
                    continue
                batch.describe(Dataset(name=first.dataset, format=REORDERED))
                for sample in group:
                    batch.add(Record(sample))
