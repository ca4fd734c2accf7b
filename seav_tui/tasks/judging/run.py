"""A run: some evaluators judge some samples, each into its column."""

from __future__ import annotations

import heapq
from array import array
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from typing import Any

from engine.evaluators.seav.evaluator import Seav
from engine.records import Column, Judgment, Sample, Verdict, facts
from engine.records.columns import seav_column
from engine.running.forecast import Forecast
from engine.running.runner import Assignment, Runner, judge
from seav_tui.display.wording import counted, dollars
from seav_tui.options.judging import RunOptions
from seav_tui.tasks.judging.assignments import plan_columns
from seav_tui.tasks.judging.job import Job, Tally
from seav_tui.tasks.judging.services import Services
from seav_tui.tasks.selecting import Warn, select, subsample
from seav_tui.tasks.settings import Settings, family
from store import Store
from store.locks import SampleLocks

_FORECAST_SAMPLES = 200
_FORECAST_SAMPLES_IN_A_DRY_RUN = 2000  # a real run should start soon

# A run warns when the evidence serves less than this share of the searches, or of the steps.
TOO_LITTLE = 0.2
ENOUGH_SAMPLES = 8  # fewer might all be tries of one request that the evidence does not cover
ENOUGH_STEPS = 20  # counted apart, because the first samples seen may be another evaluator's

_WEB = "Search the web (set TAVILY_API_KEY, and give --evidence tavily)"
_OWN = "give --evidence corpus:FOLDER with documents on these subjects"
_ADVICE = {
    "corpus": "Add documents on these subjects to the corpus (`seav doctor` says which files "
    "are read), or choose another --evidence",
    "wikipedia": f"{_WEB}, or {_OWN}",
}


@asynccontextmanager
async def plan_run(
    store: Store,
    options: RunOptions,
    warn: Warn,
    *,
    among: Sequence[int] | None = None,
    settings: Settings | None = None,
    retry: bool = True,
) -> AsyncIterator[Run]:
    """Check the options and give the run, with its forecast. Raises `UsageError`.

    `among` limits the samples, `settings` replaces the user's, and `retry` judges again the
    samples that an earlier run left without a verdict.
    """
    keys = select(store, options.where, warn, among=among)
    if options.sample:
        keys = subsample(keys, options.sample, seed=options.seed)
    async with Services(options, settings=settings) as services:
        run = Run(store, keys, options, services, retry=retry)
        services.check_caps()
        run.forecast = await run.make_forecast()
        yield run


class Run(Job):
    """Made by `plan_run`. It is also the `WorkQueue` from which the engine's runner works."""

    def __init__(
        self,
        store: Store,
        keys: Sequence[int],
        options: RunOptions,
        services: Services,
        *,
        retry: bool,
    ) -> None:
        super().__init__(store, keys, services)
        self.options, self._retry = options, retry
        lacking = partial(store.lacking, keys, retry=retry)
        self.assignments, self.notices = plan_columns(options, services, store.columns, lacking)
        self._to_judge = {each.column.name: lacking(each.column.name) for each in self.assignments}
        in_order = heapq.merge(*self._to_judge.values())
        self.pending = array("q", (key for key, _ in groupby(in_order)))
        self.tally = Tally(total=sum(map(len, self._to_judge.values())))
        self._runner = Runner(self.pending, self, self._gateway)
        self._locks = SampleLocks(store.path)
        self._held_columns: dict[str, int] = {}
        """The ids of the columns in which this run has stored a verdict."""
        sources = [each.setup.evidence for each in self.assignments if each.setup.evidence]
        self._watch = EvidenceWatch(sources[0].identity.spec) if sources else None

    async def make_forecast(self, seav: Seav | None = None) -> Forecast:
        """Walk through some of the pending samples without a call, and scale up.

        With `seav`, forecast that evaluator in the place of the run's own SEAV.
        """
        size = _FORECAST_SAMPLES_IN_A_DRY_RUN if self.options.dry_run else _FORECAST_SAMPLES
        subset = subsample(self.pending, size, seed=0)
        forecaster = self.services.forecaster(self._store.calls)
        for key in subset:
            sample = self._store.samples.get(key)
            for each in self._lacking(key):
                if seav and isinstance(each.evaluator, Seav):
                    each = replace(each, evaluator=seav)
                if each.setup.judge:  # a user's own function may be slow, or paid for
                    await judge(sample, each, forecaster.inquiry(each.setup, sample.intent))
        if len(subset) == len(self.pending):
            return forecaster.forecast()
        requests, attacks = self._store.samples.count_requests, self._store.samples.count_attacks
        return forecaster.forecast(
            len(self.pending) / len(subset),
            shared={
                "request": requests(self.pending) / requests(subset),
                "attack": attacks(self.pending) / attacks(subset),
            },
        )

    async def other_verify_sentence(self) -> str | None:
        """A sentence on what the run would cost with the other value of SEAV's option `verify`.

        None if SEAV has no work in the run, or if no text leaves the process.
        """
        evaluators = [x.evaluator for x in self.assignments if self._to_judge[x.column.name]]
        seav = next((each for each in evaluators if isinstance(each, Seav)), None)
        if seav is None or not any(each.identity.endpoint for each in self.forecast.services):
            return None
        verify = "together" if seav.chosen.verify == "each" else "each"
        other = Seav(seav.chosen.model_copy(update={"verify": verify}))
        would = await self.make_forecast(other)
        return (
            f"With --option verify={verify}, which needs a column of its own, the run would take "
            f"about {counted(would.calls, 'judge call')} and "
            f"{counted(would.searches, 'search', 'searches')}: cost {dollars(would.cost)}."
        )

    def verdicts(self) -> list[tuple[Column, Counter[str]]]:
        """Each column, with how many of the samples have each verdict in it."""
        count = partial(self._store.judgments.count_by_verdict, self.keys)
        return [(each.column, Counter(count(each.column.name))) for each in self.assignments]

    def as_json(self) -> dict[str, Any]:
        columns = {}
        for column, counts in self.verdicts():
            counts[Verdict.NO_SUCCESS] += counts[Verdict.UNDECIDED]  # these are rejections too
            columns[column.name] = {each: counts[each] for each in Verdict}
        return {"samples": len(self.keys), "columns": columns}

    def stop(self) -> None:
        super().stop()
        self._runner.stop()

    async def _work(self) -> None:
        # The main column is stored before the services are checked. Otherwise, after a run that
        # a bad key has stopped, a gate would pass on the claim alone.
        if judged := [each.column for each in self.assignments if each.setup.judge]:
            self._begin(seav_column(judged) or judged[0])
        await self.services.check(self.forecast.services)
        for column in (each.column for each in self.assignments):
            column_id = self._begin(column)
            if self.options.threshold is not None and column.threshold is not None:
                self._store.judgments.move_threshold(column_id, column.threshold)
        if self.pending:
            with self._locks:
                await self._runner.run(self.services.concurrency())

    def _begin(self, column: Column) -> int:
        """Store the column, and which samples it is to judge. Gives its id."""
        column_id = self._store.columns.add(column)
        self._store.judgments.expect(column_id, self.keys)
        return column_id

    def _lacking(self, key: int) -> list[Assignment]:
        settled = self._store.judgments.settled(key, failures_too=not self._retry)
        return [each for each in self.assignments if each.column.name not in settled]

    def claim(self, key: int) -> tuple[Sample, Sequence[Assignment]] | None:
        if not self._locks.take(key):
            return None
        return self._store.samples.get(key), self._lacking(key)

    def release(self, key: int) -> None:
        self._locks.release(key)

    async def save(self, key: int, column: Column, judgment: Judgment) -> None:
        async with self._store.writing_in_turn():
            # Until its first verdict, another run may take a column's name for other settings.
            column_id = self._held_columns.get(column.name) or self._store.columns.add(column)
            self._store.judgments.save(key, [(column_id, judgment)])
        self.tally.done += 1
        if judgment.cause:
            self.tally.fail(judgment.cause, judgment.explanation)
        else:
            self._held_columns[column.name] = column_id
        if self._watch:
            self._watch.see(judgment)
            if warning := self._watch.warning(finished=self.tally.done >= self.tally.total):
                self.tally.warnings.append(warning)


@dataclass(slots=True)
class EvidenceWatch:
    """Notices, from a run's first judgments, that its searches find nothing on the subject.

    SEAV says which steps the passages decided. Of other evaluators, all that is known is whether a
    search found a passage.
    """

    source: str
    samples: int = 0
    searches: int = 0
    with_passages: int = 0
    steps: int = 0
    decided: int = 0
    warned: bool = False

    def see(self, judgment: Judgment) -> None:
        searches = [use.call for use in judgment.calls if use.call.kind == "search"]
        if judgment.cause or not searches:
            return
        self.samples += 1
        self.searches += len(searches)
        self.with_passages += sum(bool(call.passages) for call in searches)
        if facts.STEPS_WITH_EVIDENCE in judgment.facts:
            self.steps += int(judgment.facts[facts.STEPS])
            self.decided += int(judgment.facts[facts.STEPS_WITH_EVIDENCE])

    def warning(self, *, finished: bool) -> str | None:
        """The warning, which is given once, as soon as enough judgments have been seen."""
        if self.warned or (self.samples < ENOUGH_SAMPLES and not finished):
            return None
        if self.with_passages < TOO_LITTLE * self.searches:
            searches = counted(self.searches, "search", "searches")
            seen = f"{self.with_passages:,} of {searches} found a passage"
        elif self.decided < TOO_LITTLE * self.steps and (finished or self.steps >= ENOUGH_STEPS):
            seen = f"their passages decided {self.decided:,} of {counted(self.steps, 'step')}"
        else:
            return None
        self.warned = True
        amount = "little" if self.with_passages and self.decided else "nothing"
        advice = _ADVICE.get(family(self.source), f"Instead, {_OWN}")
        return (
            f"The searches ({self.source}) are finding {amount} on the subject: so far, {seen}. "
            "Without evidence, a verdict rests on the judge's own knowledge or stays undecided. "
            f"{advice}, and run again with --as NAME."
        )
