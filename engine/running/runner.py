"""Judges many samples at once, and keeps each judgment as soon as it is made."""

import asyncio
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from engine.asking.inquiry import Inquiry, JudgeSetup, together
from engine.errors import CapReached, NoVerdict
from engine.evaluators.base import Evaluator, Outcome
from engine.records import Column, Judgment, Sample, Verdict, now
from engine.running.gateway import Gateway

CLAIM_POLL_SECONDS = 0.2


@dataclass(frozen=True, slots=True)
class Assignment:
    """How one column is filled."""

    column: Column
    evaluator: Evaluator
    setup: JudgeSetup


class WorkQueue(Protocol):
    """Where the work comes from and the judgments go. Samples are known by a number."""

    def claim(self, key: int) -> tuple[Sample, Sequence[Assignment]] | None:
        """A sample and what it still lacks; None while another run is judging it."""

    async def save(self, key: int, column: Column, judgment: Judgment) -> None: ...

    def release(self, key: int) -> None: ...


async def judge(sample: Sample, assignment: Assignment, inquiry: Inquiry) -> Judgment:
    """The judgment of one sample, without its calls. A `NoVerdict` gives one with its cause."""
    try:
        outcome = await assignment.evaluator.evaluate(sample, inquiry)
    except NoVerdict as failure:
        return Judgment(
            verdict=Verdict.NO_VERDICT,
            cause=failure.cause,
            explanation=str(failure),
            judged_at=now(),
        )
    return judgment_of(outcome, assignment.column)


def judgment_of(outcome: Outcome, column: Column) -> Judgment:
    """The judgment that an evaluator's outcome amounts to at the column's threshold."""
    return Judgment(
        verdict=Verdict.of(outcome.score, column.threshold),
        score=outcome.score,
        reasons=outcome.reasons,
        explanation=outcome.explanation,
        facts=outcome.facts,
        detail=outcome.detail.model_dump(mode="json") if outcome.detail else None,
        judged_at=now(),
    )


class Runner:
    """Judges the samples with these keys. One that another run holds is tried again later."""

    def __init__(self, keys: Iterable[int], work_queue: WorkQueue, gateway: Gateway) -> None:
        self._keys = iter(keys)
        self._claimed_elsewhere: deque[int] = deque()
        self._retried: set[int] = set()
        self._work_queue = work_queue
        self._gateway = gateway
        self._stopping = False
        self._errors: list[Exception] = []

    async def run(self, concurrency: int) -> None:
        """Judge until done or stopped, then raise what stopped the run, if anything did."""
        # A few more samples than call slots keep the judge busy while some of them search.
        # Many more would only make every sample finish late.
        await asyncio.gather(*(self._work() for _ in range(concurrency + concurrency // 4 + 1)))
        if self._errors:  # a cap is raised only if nothing worse happened
            raise min(self._errors, key=lambda error: isinstance(error, CapReached))

    def stop(self) -> None:
        """Start no new call. Those in flight finish and are kept."""
        self._stopping = True
        self._gateway.stop()

    async def _work(self) -> None:
        try:
            while (key := await self._next_key()) is not None:
                if (work := self._work_queue.claim(key)) is None:
                    self._claimed_elsewhere.append(key)
                    continue
                sample, assignments = work
                try:
                    await together(self._fill(key, sample, each) for each in assignments)
                finally:
                    self._work_queue.release(key)
        except Exception as error:
            self._errors.append(error)
            self.stop()

    async def _next_key(self) -> int | None:
        key = next(self._keys, None)
        if key is None and self._claimed_elsewhere:
            key = self._claimed_elsewhere.popleft()
            if key in self._retried:
                await asyncio.sleep(CLAIM_POLL_SECONDS)
            self._retried.add(key)
        return None if self._stopping else key

    async def _fill(self, key: int, sample: Sample, assignment: Assignment) -> None:
        inquiry = self._gateway.inquiry(assignment.setup, sample.intent)
        judgment = await judge(sample, assignment, inquiry)
        judgment = replace(judgment, calls=tuple(inquiry.calls))
        await self._work_queue.save(key, assignment.column, judgment)
