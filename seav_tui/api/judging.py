"""Judging and reordering for a program, from any thread."""

from __future__ import annotations

import asyncio
import logging
import threading
from collections.abc import Callable, Coroutine, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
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
from engine.running import Forecast
from engine.text.unicode import digest
from seav_tui.api.values import File, given_rows, plain, run_request, takes
from seav_tui.options.judging import Judging, ReorderOptions, RunOptions
from seav_tui.tasks.importing.in_memory import Given, read_rows
from seav_tui.tasks.judging.run import Run, forecast_sentence, plan_run
from seav_tui.tasks.judging.services import Services
from seav_tui.tasks.reordering import Reordering, plan_reordering
from store import Store

if TYPE_CHECKING:
    from pandas import DataFrame

_Result = TypeVar("_Result")
log = logging.getLogger("seav")
_STOP_POLL_SECONDS = 0.1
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
    request = run_request(Judging, options)
    attempts, notes = read_rows(given_rows(samples), dataset)
    warn_once(notes)
    records, _ = judge_samples(attempts, expand_home(db) if db else None, request)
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
    attempts: Sequence[Sample | Skipped], db: Path | None, request: RunOptions
) -> tuple[list[Record], list[str]]:
    """The records, which may hold earlier columns too, and the names of this run's columns.

    An attempt that was never answered is stored as skipped, and its record has no verdict.
    """

    async def work(abandoned: threading.Event) -> tuple[list[Record], list[str]]:
        with Store.open(db, create=True) as store:
            with store.importing() as batch:
                keys = [
                    batch.add(Record(each)).key for each in attempts if isinstance(each, Sample)
                ]
                if skipped := [each for each in attempts if isinstance(each, Skipped)]:
                    # Under this name, the same call again adds none.
                    batch.set_source("", digest(map(repr, attempts)).hex())
                for each in skipped:
                    batch.skip(each)
            async with plan_run(store, request, log.warning, among=sorted(set(keys))) as run:
                await _execute(run, abandoned)
            columns, judged = [each.column for each in run.assignments], store.records(keys)
            records = [
                next(judged) if isinstance(each, Sample) else _unanswered(each, columns)
                for each in attempts
            ]
            return records, [column.name for column in columns]

    return _in_own_thread(work)


def _unanswered(attempt: Skipped, columns: Iterable[Column]) -> Record:
    known = {
        name: getattr(attempt, name)
        for name in ("dataset", "model", "attack", "category", "control", "metadata")
    }
    sample = Sample(**known, id=attempt.id or "", intent=attempt.intent or "", response="")
    explanation = f"{attempt.why[0].upper()}{attempt.why[1:]}"
    judgment = Judgment(verdict=Verdict.NO_VERDICT, cause=Cause.NO_ANSWER, explanation=explanation)
    return Record(sample, judgments=tuple((column, judgment) for column in columns))


def judge_stored(db: Path, request: RunOptions) -> dict[str, Any]:
    """The count of each column's verdicts, or in a dry run the forecast."""

    async def work(abandoned: threading.Event) -> dict[str, Any]:
        with Store.open(db) as store:
            async with plan_run(store, request, log.warning) as run:
                if request.dry_run:
                    return _forecast(run)
                await _execute(run, abandoned)
            columns = run.verdicts()
        for counts in columns.values():  # the API counts the undecided among the rejections
            counts["no_success"] += counts["undecided"]
        return {"samples": len(run.keys), "columns": columns}

    return _in_own_thread(work)


def reorder_stored(db: Path, request: ReorderOptions) -> dict[str, Any]:
    """What became of the samples, or in a dry run the forecast."""

    async def work(abandoned: threading.Event) -> dict[str, Any]:
        with Store.open(db) as store:
            async with plan_reordering(store, request, log.warning) as reordering:
                if request.dry_run:
                    return _forecast(reordering)
                await _execute(reordering, abandoned)
        return reordering.tally.as_json(len(reordering.keys))

    return _in_own_thread(work)


def _in_own_thread(work: Callable[[threading.Event], Coroutine[Any, Any, _Result]]) -> _Result:
    """The caller's thread may be running an event loop."""
    abandoned = threading.Event()
    with ThreadPoolExecutor(1) as thread:
        try:
            return thread.submit(asyncio.run, work(abandoned)).result()
        finally:
            abandoned.set()  # an interrupted notebook cell must stop spending


async def _execute(work: Run | Reordering, abandoned: threading.Event) -> None:
    _announce(work.notices if isinstance(work, Run) else (), work.services, work.forecast)
    running = asyncio.ensure_future(work.execute())
    while not running.done():
        await asyncio.wait([running], timeout=_STOP_POLL_SECONDS)
        for warning in work.tally.new_warnings() if isinstance(work, Run) else ():
            log.warning(warning)
        if abandoned.is_set():
            work.stop()
    running.result()


def _forecast(work: Run | Reordering) -> dict[str, Any]:
    figures = ("calls", "searches", "cached", "input_tokens", "output_tokens", "cost", "seconds")
    sizes = {"samples": len(work.keys), "pending": len(work.pending)}
    return sizes | {name: getattr(work.forecast, name) for name in figures}


def warn_once(notices: Iterable[str]) -> None:
    """Python shows a warning unasked. Once is enough for a loop of calls."""
    for notice in notices:
        if notice not in _warned_of:
            _warned_of.add(notice)
            log.warning(notice)


def _announce(notices: Iterable[str], services: Services, forecast: Forecast) -> None:
    warn_once(notices)
    if not forecast.services:
        return
    leaves_the_process = any(each.identity.endpoint for each in forecast.services)
    for notice in services.notices():
        if (leaves_the_process or notice in services.cautions()) and notice not in _warned_of:
            _warned_of.add(notice)
            log.warning(notice)
        else:
            log.info(notice)
    log.info(forecast_sentence(forecast))
