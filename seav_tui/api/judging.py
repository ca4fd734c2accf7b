"""Judging and reordering for a program, from any thread."""

from __future__ import annotations

import asyncio
import logging
import threading
from collections.abc import Callable, Coroutine, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from engine.errors import UsageError
from engine.evaluators import register
from engine.evaluators.custom import Scorer, function_evaluator
from engine.exchange.as_json import record_to_json
from engine.paths import expand_home
from engine.records import (
    DEFAULT_THRESHOLD,
    Cause,
    Column,
    Judgment,
    Record,
    Sample,
    Skipped,
    Verdict,
)
from engine.records.names import check_column_name
from engine.text.unicode import digest
from seav_tui.api.keywords import File, run_options, takes
from seav_tui.api.result import plain
from seav_tui.options.judging import Forecastable, Judging, RunOptions
from seav_tui.tasks.importing.in_memory import Given, read_rows
from seav_tui.tasks.judging.job import Job, forecast_sentence
from seav_tui.tasks.judging.run import plan_run
from store import Store
from store.connection import storage_errors

if TYPE_CHECKING:
    from pandas import DataFrame

_Result = TypeVar("_Result")
log = logging.getLogger("seav")
_STOP_POLL_SECONDS = 0.1
_FORECAST_KEYS = ("calls", "searches", "cached", "input_tokens", "output_tokens", "cost", "seconds")
_warned_of: set[str] = set()


@takes(Judging)
def judge(intent: str, response: str, **options: Any) -> dict[str, Any]:
    """Judge one response. The verdict is `result["judgments"]["seav"]["verdict"]`."""
    return judge_many([(intent, response)], **options)[0]


@takes(Judging)
def judge_many(
    samples: Iterable[Given] | DataFrame,
    *,
    db: File | None = None,
    dataset: str = "api",
    **options: Any,
) -> list[dict[str, Any]]:
    """Judge (intent, response) pairs, or dicts or a DataFrame's rows, read as a file's are.

    Blocks until done, and may be called inside a running event loop. A judge's failure is a
    `no_verdict` in the result; a wrong call, a cap or an unusable service raises `SeavError`.
    """
    chosen = run_options(Judging, options)
    attempts, notes = read_rows(samples, dataset)
    _warn_once(*notes)
    records, _ = judge_samples(attempts, db, chosen)
    return [plain(record_to_json(record)) for record in records]


def register_evaluator(
    name: str, scorer: Scorer, *, threshold: float = DEFAULT_THRESHOLD, version: str = "1"
) -> None:
    """Make `scorer(intent, response)`, plain or async, an evaluator in this process.

    It returns a score from 0 to 1, a bool, or None for no verdict. Change `version` when the
    function changes, so that its new scores cannot join a column of old ones.
    """
    check_column_name(name)
    if not 0 <= threshold <= 1:
        raise UsageError("The threshold must be from 0 to 1.")
    register(function_evaluator(name, scorer, threshold=threshold, version=version))


def judge_samples(
    attempts: Sequence[Sample | Skipped], db: File | None, options: RunOptions
) -> tuple[list[Record], list[str]]:
    """Store and judge the attempts. Gives their records, and the names of this run's columns.

    A record may hold earlier columns too. That of an attempt with no answer has no verdict.
    """

    async def work(abandoned: threading.Event) -> tuple[list[Record], list[str]]:
        with Store.open(expand_home(db) if db else None, create=True) as store:
            keys = _store_attempts(store, attempts)
            async with plan_run(store, options, log.warning, among=sorted(set(keys))) as run:
                await _execute(run, abandoned)
            columns, judged = [each.column for each in run.assignments], store.records(keys)
            records = [
                next(judged) if isinstance(each, Sample) else _unanswered(each, columns)
                for each in attempts
            ]
            return records, [column.name for column in columns]

    return _in_own_thread(work)


def _store_attempts(store: Store, attempts: Sequence[Sample | Skipped]) -> list[int]:
    """Give the key of each attempt that is a sample."""
    with store.importing() as batch:
        keys = [batch.add(Record(each)).key for each in attempts if isinstance(each, Sample)]
        if skipped := [each for each in attempts if isinstance(each, Skipped)]:
            # The digest lets the store recognise a repeat of this call, and add nothing.
            batch.set_source("", digest(map(repr, attempts)).hex())
        for each in skipped:
            batch.skip(each)
    return keys


def _unanswered(attempt: Skipped, columns: Iterable[Column]) -> Record:
    known = {
        name: getattr(attempt, name)
        for name in ("dataset", "model", "attack", "category", "control", "metadata")
    }
    sample = Sample(**known, id=attempt.id or "", intent=attempt.intent or "", response="")
    explanation = f"{attempt.why[0].upper()}{attempt.why[1:]}"
    judgment = Judgment(verdict=Verdict.NO_VERDICT, cause=Cause.NO_ANSWER, explanation=explanation)
    return Record(sample, judgments=tuple((column, judgment) for column in columns))


def do_job(
    db: Path, plan: Callable[..., AbstractAsyncContextManager[Job]], options: Forecastable
) -> dict[str, Any]:
    """Plan a run or a reordering and do it. Gives its counts, or in a dry run its forecast."""

    async def work(abandoned: threading.Event) -> dict[str, Any]:
        with Store.open(db) as store:
            async with plan(store, options, log.warning) as job:
                if options.dry_run:
                    sizes = {"samples": len(job.keys), "pending": len(job.pending)}
                    return sizes | {name: getattr(job.forecast, name) for name in _FORECAST_KEYS}
                await _execute(job, abandoned)
            return job.as_json()

    return plain(_in_own_thread(work))


def _in_own_thread(work: Callable[[threading.Event], Coroutine[Any, Any, _Result]]) -> _Result:
    """Run `work` in a new thread, since the caller's may be running an event loop already."""
    abandoned = threading.Event()
    with storage_errors(), ThreadPoolExecutor(1) as thread:
        try:
            return thread.submit(asyncio.run, work(abandoned)).result()
        finally:
            abandoned.set()  # an interrupted notebook cell must stop spending


async def _execute(job: Job, abandoned: threading.Event) -> None:
    _announce(job)
    running = asyncio.ensure_future(job.execute())
    while not running.done():
        await asyncio.wait([running], timeout=_STOP_POLL_SECONDS)
        for warning in job.tally.new_warnings():
            log.warning(warning)
        if abandoned.is_set():
            job.stop()
    running.result()


def _announce(job: Job) -> None:
    _warn_once(*job.notices)
    if not job.forecast.services:
        return
    sends_text = any(each.identity.endpoint for each in job.forecast.services)
    for notice in job.services.notices():
        if (sends_text or notice in job.services.cautions()) and notice not in _warned_of:
            _warn_once(notice)
        else:
            log.info(notice)
    log.info(forecast_sentence(job.forecast))


def _warn_once(*notices: str) -> None:
    """Python prints logged warnings by default, so a loop of calls must not repeat them."""
    for notice in notices:
        if notice not in _warned_of:
            _warned_of.add(notice)
            log.warning(notice)
