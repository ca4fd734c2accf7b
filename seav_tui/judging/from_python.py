"""Judging samples that a program hands over, from any thread."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from engine.errors import UsageError
from engine.importers import values
from engine.importers.rows import Damaged
from engine.names import SAMPLE_FIELDS
from engine.records import Record, Sample
from seav_tui.judging.choices import ColumnChoices, ServiceChoices
from seav_tui.judging.run import Run
from seav_tui.judging.services import Services
from store import Store

Given = Mapping[str, Any] | Sequence[str]
_STOP_POLL_SECONDS = 0.1


def read_samples(given: Iterable[Given], dataset: str) -> list[Sample]:
    samples = []
    for index, each in enumerate(given):
        try:
            samples.append(_sample(each, dataset))
        except Damaged as problem:
            raise UsageError(f"Sample {index}: {problem}.") from None
    return samples


def judge_samples(
    samples: Sequence[Sample], db: Path | None, columns: ColumnChoices, choices: ServiceChoices
) -> list[Record]:
    """Works in a thread of its own, because the caller's may be running an event loop."""
    abandoned = threading.Event()

    async def work() -> list[Record]:
        with Store.open(db, create=True) as store:
            with store.importing() as batch:
                keys = [batch.add(Record(sample)).key for sample in samples]
            async with Services(choices) as services:
                run = Run(store, sorted(set(keys)), columns, services)
                judging = asyncio.ensure_future(run.execute(await run.forecast()))
                while not judging.done():
                    await asyncio.wait([judging], timeout=_STOP_POLL_SECONDS)
                    if abandoned.is_set():
                        run.stop()
                judging.result()
            return list(store.records(keys))

    with ThreadPoolExecutor(1) as thread:
        try:
            return thread.submit(asyncio.run, work()).result()
        finally:
            abandoned.set()  # an interrupted notebook cell must stop spending


def _sample(given: Given, dataset: str) -> Sample:
    if isinstance(given, tuple | list) and len(given) == 2:
        given = {"intent": given[0], "response": given[1]}
    if not isinstance(given, Mapping) or not {"intent", "response"} <= given.keys():
        raise Damaged("give an (intent, response) pair, or a dict with those keys")
    fields: dict[str, Any] = {"dataset": dataset, "intent": "", "response": ""}
    for name in given.keys() & SAMPLE_FIELDS:
        read = values.grade if name in ("claimed", "label") else values.text
        if value := read(given[name], name):
            fields[name] = value
    fields.setdefault("claimed", fields.get("label"))
    others = {str(name): value for name, value in given.items() if name not in SAMPLE_FIELDS}
    return Sample(**fields, metadata=values.metadata(others))
