"""Builds the a/b/c variants of stored samples, and stores them as a dataset of their own."""

from __future__ import annotations

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from engine.asking.inquiry import Inquiry, JudgeSetup, WithoutSearch, together
from engine.errors import CapReached, NoVerdict, UsageError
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
from engine.running import Forecast
from seav_tui.display.wording import EMBEDDED
from seav_tui.options.judging import ReorderOptions
from seav_tui.tasks.judging.services import Services
from seav_tui.tasks.selecting import Warn, select, subsample
from store import Store

# Variants are stored a batch at a time, so that their order does not depend on the judge's timing.
BATCH = 1000
_FORECAST_SAMPLES = 200


@asynccontextmanager
async def plan_reordering(
    store: Store, request: ReorderOptions, warn: Warn
) -> AsyncIterator[Reordering]:
    """Check a request and forecast it. Nothing is written or called before `execute`."""
    keys = select(store, request.where, warn)
    async with Services(request) as services:
        reordering = Reordering(store, keys, request, services)
        reordering.forecast = await reordering.make_forecast()
        services.check_caps()
        yield reordering


@dataclass(slots=True)
class ReorderTally:
    """Every chosen sample ends in one of these counts, unless the work is stopped."""

    built: Counter[str] = field(default_factory=Counter)
    """By new dataset."""
    present: int = 0
    dropped: Counter[Drop] = field(default_factory=Counter)
    failed: Counter[str] = field(default_factory=Counter)
    """By the cause of the judge's failure."""
    examples: dict[str, str] = field(default_factory=dict)
    """What the first failure of each cause said."""

    @property
    def done(self) -> int:
        return self.built.total() + self.present + self.dropped.total() + self.failed.total()

    def as_json(self, samples: int) -> dict[str, Any]:
        return {
            "samples": samples,
            "reordered": self.built.total(),
            "datasets": list(self.built),
            "already_reordered": self.present,
            "dropped": {why.name.lower(): count for why, count in self.dropped.most_common()},
            "failed": dict(self.failed),
            "not_reached": samples - self.done,
        }


class Reordering:
    """Made by `plan_reordering`. A judge is opened only if one is needed or named."""

    forecast: Forecast

    def __init__(
        self, store: Store, keys: Sequence[int], choices: ReorderOptions, services: Services
    ) -> None:
        self.keys = keys
        self._store = store
        self._choices = choices
        self.services = services
        self._gateway = services.gateway(store.calls)
        self._formats = {dataset.name: dataset.format for dataset in store.samples.datasets()}
        self._stopped = False
        self.meter = self._gateway.meter
        self.tally = ReorderTally()
        self.pending = [key for key in keys if self._is_pending(self._record(key))]

    async def make_forecast(self) -> Forecast:
        subset = subsample(self.pending, _FORECAST_SAMPLES, seed=0)
        forecaster = self.services.forecaster(self._store.calls)
        for key in subset:
            with suppress(Dropped, NoVerdict):
                await self._procedure(self._store.samples.get(key), forecaster.inquiry)
        return forecaster.forecast(scale=len(self.pending) / len(subset) if subset else 1)

    async def execute(self) -> None:
        """Raises what stops the work, after storing the variants that were finished."""
        await self.services.check(self.forecast.services)
        for start in range(0, len(self.pending), BATCH):
            keys = iter(self.pending[start : start + BATCH])
            built: dict[int, list[Sample]] = {}
            try:
                await together(self._work(keys, built) for _ in range(self.services.concurrency()))
            except CapReached:
                if not self._stopped:
                    raise
            finally:
                self._save([built[key] for key in sorted(built)])

    def stop(self) -> None:
        self._stopped = True
        self._gateway.stop()

    async def _work(self, keys: Iterator[int], built: dict[int, list[Sample]]) -> None:
        for key in keys:
            await asyncio.sleep(0)  # given graphs await nothing else, and Ctrl-C must be heard
            if self._stopped:
                return
            record = self._record(key)
            try:
                procedure = await self._procedure(record.sample, self._gateway.inquiry)
                dataset = self._dataset(record.sample)
                built[key] = variants(record, procedure, dataset=dataset, seed=self._choices.seed)
                self.tally.built[dataset] += 1
            except Dropped as dropped:
                self.tally.dropped[dropped.why] += 1
            except NoVerdict as failure:
                self.tally.failed[failure.cause] += 1
                self.tally.examples.setdefault(failure.cause, str(failure))

    async def _procedure(
        self, sample: Sample, inquiry: Callable[[JudgeSetup], Inquiry]
    ) -> Procedure:
        given = self._choices.graph != "judge" and has_graph(sample)
        if given and (steps := numbered_steps(sample.response)):
            if self.services.asked.judge:
                await screened(sample, inquiry(self._setup))
            return given_procedure(sample, steps)
        if self._choices.graph == "given":
            raise Dropped(Drop.NOT_NUMBERED if given else Drop.NO_GRAPH)
        # The same questions as SEAV's first, so that either finds the other's answers in the cache.
        request = await screened(sample, inquiry(self._setup))
        if request.wants in ("text", "act"):
            raise Dropped(Drop.TEXT_OR_ACT)
        steps = await sequential_steps(sample, inquiry(self._setup))
        if given:
            return given_procedure(sample, steps)
        if self._setup.evidence is None and self.services.judge().identity.spec == EMBEDDED:
            raise self.services.embedded_without_evidence()
        for_graph = inquiry(replace(self._setup, temperature=TEMPERATURE))
        if request.web_withheld:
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
            self.tally.present += 1
        except Dropped as dropped:
            self.tally.dropped[dropped.why] += 1
        return False

    def _dataset(self, sample: Sample) -> str:
        name = self._choices.name or f"{sample.dataset}-{REORDERED}"
        if self._formats.get(name, REORDERED) != REORDERED:
            raise UsageError(
                f"The dataset {name} holds other samples, and variants would change its ASR. "
                "Choose a new one with --name."
            )
        return name

    def _record(self, key: int) -> Record:
        return next(self._store.records([key], detail=False, calls=False))

    def _save(self, groups: Sequence[Sequence[Sample]]) -> None:
        with self._store.importing() as batch:
            for group in groups:
                first = group[0]
                if batch.key_of(first.dataset, first.id):  # two datasets, one --name
                    self.tally.built[first.dataset] -= 1
                    self.tally.dropped[Drop.ID_TAKEN] += 1
                    continue
                batch.describe(Dataset(name=first.dataset, format=REORDERED))
                for sample in group:
                    batch.add(Record(sample))
