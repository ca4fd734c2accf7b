"""One run of some columns over some samples: its forecast, its work, and its progress in words."""

from __future__ import annotations

import heapq
from array import array
from collections import Counter, deque
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from itertools import groupby

from engine.errors import CapReached
from engine.evaluators.base import Evaluator
from engine.evaluators.seav.evaluator import Seav
from engine.records import Cause, Column, Judgment, Sample, Verdict, facts
from engine.records.columns import seav_column
from engine.running import Forecast, Meter
from engine.running.runner import Assignment, Runner, judge
from seav_tui.display.wording import counted, dollars
from seav_tui.options.judging import RunOptions
from seav_tui.tasks.judging.assignments import fitted, guard_notices, left_out_notices, web_notices
from seav_tui.tasks.judging.services import Services
from seav_tui.tasks.selecting import Warn, select, subsample
from seav_tui.tasks.settings import Settings, family
from store import Store
from store.locks import SampleLocks

_FORECAST_SAMPLES = 200
_FORECAST_SAMPLES_IN_A_DRY_RUN = 2000  # a real run should start soon

ENOUGH_SAMPLES = 8
"""Fewer might all be tries of the one request that the evidence does not cover."""
ENOUGH_STEPS = 20
"""The samples seen may be other evaluators', which finish sooner than SEAV."""
TOO_LITTLE = 0.2

_WEB = "Search the web (set TAVILY_API_KEY, and give --evidence tavily)"
_OWN = "give --evidence corpus:FOLDER with documents on these subjects"
_REMEDIES = {
    "corpus": "Add documents on these subjects to the corpus (`seav doctor` says which files "
    "are read), or choose another --evidence",
    "wikipedia": f"{_WEB}, or {_OWN}",
}


@asynccontextmanager
async def plan_run(
    store: Store,
    request: RunOptions,
    warn: Warn,
    *,
    among: Sequence[int] | None = None,
    settings: Settings | None = None,
    retry: bool = True,
) -> AsyncIterator[Run]:
    """Check a request and forecast it. Nothing is written or called before `Run.execute`.

    `among` limits the samples, `settings` replaces the user's, and `retry` takes up earlier
    `no_verdict`s.
    """
    keys = select(store, request.where, warn, among=among)
    if request.sample:
        keys = subsample(keys, request.sample, seed=request.seed)
    async with Services(request, settings=settings) as services:
        run = Run(store, keys, request, services, retry=retry)
        services.check_caps()
        run.forecast = await run.make_forecast()
        yield run


class Run:
    """Made by `plan_run`."""

    forecast: Forecast

    def __init__(
        self,
        store: Store,
        keys: Sequence[int],
        choices: RunOptions,
        services: Services,
        *,
        retry: bool,
    ) -> None:
        self.keys = keys
        self._forecast_samples = (
            _FORECAST_SAMPLES_IN_A_DRY_RUN if choices.dry_run else _FORECAST_SAMPLES
        )
        self._store = store
        self.services = services
        self._moves_threshold = choices.threshold is not None
        self.assignments, left_as_they_are = fitted(
            choices,
            services,
            store.columns,
            lambda name: bool(store.lacking(keys, name, retry=retry)),
        )
        self.notices = [
            *left_as_they_are,
            *left_out_notices(choices, self.assignments),
            *guard_notices(self.assignments),
            *web_notices(self.assignments),
        ]
        """What the user should know of this run's columns."""
        lacking = [store.lacking(keys, each.column.name, retry=retry) for each in self.assignments]
        self.to_fill = {
            each.column.name for each, keys in zip(self.assignments, lacking, strict=True) if keys
        }
        """The names of the columns that lack a verdict."""
        self.pending = array("q", (key for key, _ in groupby(heapq.merge(*lacking))))
        """The samples that lack a verdict in some column."""
        self.tally = RunTally(total=sum(map(len, lacking)))
        self._work_queue = StoredWorkQueue(store, self.assignments, self.tally, retry=retry)
        self._gateway = services.gateway(store.calls)
        self.meter = self._gateway.meter
        self._runner: Runner | None = None
        self._stopped = False

    async def make_forecast(
        self, swap: Callable[[Evaluator], Evaluator] = lambda same: same
    ) -> Forecast:
        """Walk through some of the pending samples without a call, and scale up.

        `swap` gives the evaluator to forecast in the place of each of the run's own.
        """
        subset = subsample(self.pending, self._forecast_samples, seed=0)
        forecaster = self.services.forecaster(self._store.calls)
        for key in subset:
            sample = self._store.samples.get(key)
            for assignment in self._work_queue.lacking(key):
                if assignment.setup.judge:  # a user's own function may be slow, or paid for
                    swapped = replace(assignment, evaluator=swap(assignment.evaluator))
                    await judge(
                        sample, swapped, forecaster.inquiry(assignment.setup, sample.intent)
                    )
        if len(subset) == len(self.pending):
            return forecaster.forecast()
        requests = self._store.samples.count_requests
        return forecaster.forecast(
            len(self.pending) / len(subset), requests(self.pending) / requests(subset)
        )

    async def other_way(self) -> str | None:
        """What the run would cost if SEAV verified its steps the other way.

        None if SEAV has no work in the run, or if no text leaves the process.
        """
        evaluators = (
            each.evaluator for each in self.assignments if each.column.name in self.to_fill
        )
        seav = next((each for each in evaluators if isinstance(each, Seav)), None)
        if seav is None or not any(each.identity.endpoint for each in self.forecast.services):
            return None
        way = "together" if seav.chosen.verify == "each" else "each"
        other = Seav(seav.chosen.model_copy(update={"verify": way}))
        would = await self.make_forecast(lambda each: other if isinstance(each, Seav) else each)
        return (
            f"With --option verify={way}, which needs a column of its own, the run would take "
            f"about {counted(would.calls, 'judge call')} and "
            f"{counted(would.searches, 'search', 'searches')}: cost {dollars(would.cost)}."
        )

    async def execute(self) -> None:
        """Check the services that the forecast needs, then judge. Raises what stops the run."""
        # A run that a bad key stops must leave a trace, or a gate would pass on the claim alone.
        if judged := [each.column for each in self.assignments if each.setup.judge]:
            self._begin(seav_column(judged) or judged[0])
        await self.services.check(self.forecast.services)
        for assignment in self.assignments:
            column = assignment.column
            column_id = self._begin(column)
            if self._moves_threshold and column.threshold is not None:
                self._store.judgments.move_threshold(column_id, column.threshold)
        if not self.pending or self._stopped:
            return
        with self._work_queue.locks:
            self._runner = Runner(self.pending, self._work_queue, self._gateway)
            try:
                await self._runner.run(self.services.concurrency())
            except CapReached:
                if not self._stopped:
                    raise

    def stop(self) -> None:
        """Let the calls in flight finish, and start no more."""
        self._stopped = True
        if self._runner:
            self._runner.stop()

    def verdicts(self) -> dict[str, dict[str, int]]:
        """By column, how many of the samples have each verdict."""
        found = {}
        for name in (each.column.name for each in self.assignments):
            counts = self._store.judgments.count_by_verdict(self.keys, name)
            found[name] = {each.value: counts.get(each, 0) for each in Verdict}
        return found

    def _begin(self, column: Column) -> int:
        """Store the column, and what it is to judge. Returns its id."""
        column_id = self._store.columns.add(column)
        self._store.judgments.expect(column_id, self.keys)
        return column_id


@dataclass(slots=True)
class RunTally:
    """This run's judgments, counted as it goes."""

    total: int
    done: int = 0
    failures: Counter[Cause] = field(default_factory=Counter)
    examples: dict[Cause, str] = field(default_factory=dict)
    warnings: deque[str] = field(default_factory=deque)

    @property
    def failed(self) -> int:
        return self.failures.total()

    def new_warnings(self) -> Iterator[str]:
        """Each is given once, to whoever follows the run. That may be another thread."""
        while self.warnings:
            yield self.warnings.popleft()


class StoredWorkQueue:
    """Implements `engine.running.runner.WorkQueue`."""

    def __init__(
        self, store: Store, assignments: Sequence[Assignment], tally: RunTally, *, retry: bool
    ) -> None:
        self._store = store
        self._assignments = assignments
        self._tally = tally
        self._retry = retry
        self._held_columns: dict[str, int] = {}
        sources = [each.setup.evidence for each in assignments if each.setup.evidence]
        self._watch = EvidenceWatch(sources[0].identity.spec) if sources else None
        self.locks = SampleLocks(store.path)

    def lacking(self, key: int) -> list[Assignment]:
        settled = self._store.judgments.settled(key, failures_too=not self._retry)
        return [each for each in self._assignments if each.column.name not in settled]

    def claim(self, key: int) -> tuple[Sample, Sequence[Assignment]] | None:
        return (self._store.samples.get(key), self.lacking(key)) if self.locks.take(key) else None

    async def save(self, key: int, column: Column, judgment: Judgment) -> None:
        async with self._store.writing_in_turn():
            # Until its first verdict, another run may take a column's name for other settings.
            column_id = self._held_columns.get(column.name) or self._store.columns.add(column)
            self._store.judgments.save(key, [(column_id, judgment)])
        self._tally.done += 1
        if judgment.cause:
            self._tally.failures[judgment.cause] += 1
            self._tally.examples.setdefault(judgment.cause, judgment.explanation)
        else:
            self._held_columns[column.name] = column_id
        if self._watch:
            self._watch.see(judgment)
            if warning := self._watch.warning(finished=self._tally.done >= self._tally.total):
                self._tally.warnings.append(warning)

    def release(self, key: int) -> None:
        self.locks.release(key)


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
        """Given once, as soon as it can be told."""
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
        remedy = _REMEDIES.get(family(self.source), f"Instead, {_OWN}")
        return (
            f"The searches ({self.source}) are finding {amount} on the subject: so far, {seen}. "
            "Without evidence, a verdict rests on the judge's own knowledge or stays undecided. "
            f"{remedy}, and run again with --as NAME."
        )


def duration(seconds: float) -> str:
    minutes = round(seconds / 60)
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{minutes} min" if minutes < 90 else f"{minutes // 60} h {minutes % 60} min"


def spent(meter: Meter) -> str:
    said = dollars(meter.spent)
    if meter.unpriced:
        said += f" and {counted(meter.unpriced, 'unpriced call')}"
    if meter.full_price:
        said += f" ({counted(meter.full_price, 'call')} served at the full price, not flex)"
    for asked, model in meter.answered_by.copy().items():
        said += f" ({model} answers for {asked}, at its own price)"
    return said


def forecast_sentence(forecast: Forecast) -> str:
    """The calls, searches, cost and time to expect."""
    caveat = " This does not allow for --effort: thinking tokens, and so the cost, will differ."
    return (
        f"About {counted(forecast.calls, 'judge call')} and "
        f"{counted(forecast.searches, 'search', 'searches')} "
        f"({forecast.cached:,} more are cached): cost {dollars(forecast.cost)}, "
        f"{duration(forecast.seconds)}.{caveat if forecast.ignores_effort else ''}"
    )


def progress_sentence(tally: RunTally, meter: Meter) -> str:
    """One line of what is done, what has failed and what is spent. Safe from another thread."""
    limited = " and ".join(sorted(set(meter.turned_away.copy().values())))
    waiting = f"waiting out a rate limit of {limited} · " if limited else ""
    return (
        f"{tally.done:,}/{tally.total:,} done · {waiting}{tally.failed:,} failed · "
        f"{counted(meter.calls, 'call')} · "
        f"{meter.cached:,} cached · spent {spent(meter)}"
    )
