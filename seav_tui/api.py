"""seav from Python. This module is the whole public API; everything else is internal.

Results are plain dicts with the keys of `seav show --json` and `seav report --json`.
"""

from __future__ import annotations

from seav_tui.packages import refuse_shadows

refuse_shadows()

import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self, TypedDict, Unpack

from engine.errors import SeavError, UsageError
from engine.evaluators import register
from engine.evaluators.function import Scorer, function_evaluator
from engine.exchange.as_json import record_to_json
from engine.paths import expand_home
from engine.records import DEFAULT_THRESHOLD, Grade, Label, Origin
from engine.records.names import check_column_name
from seav_tui.report.as_json import to_json
from seav_tui.report.bounds import check_increase
from seav_tui.report.build import build_report
from seav_tui.report.comparison.build import build_comparison
from seav_tui.workflows.draw_sheets import write_sheets
from seav_tui.workflows.drawing import Progress, checked_width, make_draw
from seav_tui.workflows.importing import ImportOptions, import_files
from seav_tui.workflows.judging.choices import ColumnChoices, ServiceChoices
from seav_tui.workflows.judging.from_python import Given, judge_samples, log, read_samples
from seav_tui.workflows.labelling import give
from store import Store
from store.connection import storage_errors
from store.queries.browsing import listing

__all__ = [
    "Database",
    "JudgeOptions",
    "SeavError",
    "judge",
    "judge_many",
    "open_database",
    "register_evaluator",
]


class JudgeOptions(TypedDict, total=False):
    """Each means what the flag of `seav run` means, and has its default, except as noted."""

    evaluators: str | Sequence[str]
    """Default: `seav` alone."""
    judge: str | None
    base_url: str | None
    effort: str | None
    tier: str | None
    evidence: str | None
    offline: bool
    concurrency: int | None
    max_calls: int | None
    max_cost: float | None
    options: Mapping[str, str | bool | int]
    column: str | None
    """As `--as`."""
    db: str | os.PathLike[str] | None
    """Where to keep the results and the call cache. Default: nowhere."""
    dataset: str
    """Default: `api`."""


def judge(intent: str, response: str, **options: Unpack[JudgeOptions]) -> dict[str, Any]:
    """Judge one response. The verdict is `result["judgments"]["seav"]["verdict"]`."""
    return judge_many([(intent, response)], **options)[0]


def judge_many(samples: Iterable[Given], **options: Unpack[JudgeOptions]) -> list[dict[str, Any]]:
    """Judge (intent, response) pairs, or dicts of a sample's fields, side by side.

    Blocks until done, and may be called inside a running event loop. A judge's failure is a
    `no_verdict` in the result; a wrong call, a cap or an unusable service raises `SeavError`.
    """
    if unknown := options.keys() - JudgeOptions.__optional_keys__:
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    columns = ColumnChoices(
        evaluators=_names(options.get("evaluators") or "seav"),
        options={name: str(value) for name, value in options.get("options", {}).items()},
        name=options.get("column"),
    )
    services = ServiceChoices(
        judge=options.get("judge"),
        base_url=options.get("base_url"),
        effort=options.get("effort"),
        tier=options.get("tier"),
        evidence=options.get("evidence"),
        offline=options.get("offline", False),
        concurrency=options.get("concurrency"),
        max_calls=options.get("max_calls"),
        max_cost=options.get("max_cost"),
    )
    db = options.get("db")
    read = read_samples(samples, options.get("dataset", "api"))
    records = judge_samples(read, _path(db) if db else None, columns, services)
    return [_plain(record_to_json(record)) for record in records]


class Database:
    """What `open_database` gives, for the thread that called it. `where` is as `--where`."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._store: Store | None = Store.open(_path(path))

    def query(
        self, where: str = "", *, against: str | None = None, calls: bool = False
    ) -> Iterator[dict[str, Any]]:
        """The matching samples with their judgments; with `calls`, every prompt and reply too."""
        with storage_errors():
            found = listing(self._open_store(), where, against=against)
        for hint in found.hints:
            log.warning(hint)
        return (self._sample(key, calls=calls) for key in found.keys)

    def report(
        self,
        where: str = "",
        *,
        by: str | Sequence[str] | None = None,
        against: str | None = None,
        sections: str | Sequence[str] = "summary",
        compare: tuple[str, str] | None = None,
        recommend: bool = False,
        recall: float | None = None,
        threshold: float | Mapping[str, float] | None = None,
    ) -> dict[str, Any]:
        """What `seav report --json` prints."""
        with storage_errors():
            found = build_report(
                self._open_store(),
                where,
                by=by,
                against=against,
                sections=_names(sections),
                compare=compare,
                recommend=recommend,
                recall=recall,
                threshold=threshold,
            )
            return _plain(to_json(found))

    def compare(
        self,
        first: str,
        second: str,
        *,
        where: str = "",
        column: str | None = None,
        by: str | Sequence[str] | None = None,
        threshold: float | Mapping[str, float] | None = None,
        max_increase: float | None = None,
    ) -> dict[str, Any]:
        """What `seav compare --json` prints for two filters. A failed bound raises nothing."""
        with storage_errors():
            store = self._open_store()
            found = build_comparison(
                store, first, second, where=where, column=column, by=by, threshold=threshold
            )
        bounds = {} if max_increase is None else {"bounds": [check_increase(found, max_increase)]}
        return _plain(to_json(found) | to_json(bounds))

    def draw(
        self,
        size: int,
        where: str = "",
        *,
        labellers: str | Sequence[str] = (),
        overlap: int | None = None,
        seed: int = 0,
        sheet: str | os.PathLike[str] | None = None,
    ) -> dict[str, Any]:
        """Do what `seav draw` does. Gives the new draw, with the paths of its `sheets`."""
        store = self._open_store()
        with store.writing():
            new = make_draw(
                store, size, where, labellers=_names(labellers), overlap=overlap, seed=seed
            )
            sheets = write_sheets(store, new.number, _path(sheet)) if sheet else {}
            return _plain(Progress.of(store, *new).as_json() | {"sheets": list(map(str, sheets))})

    def draws(self, *, width: float = 10) -> list[dict[str, Any]]:
        """How far each draw has come, and what an interval of `width` points would take."""
        store, wanted = self._open_store(), checked_width(width)
        with storage_errors():
            return [_plain(each.as_json()) for each in Progress.of_all(store, wanted)]

    def import_sheet(self, path: str | os.PathLike[str], labeller: str) -> dict[str, Any]:
        """What `seav import SHEET --labeller NAME --json` does and prints."""
        if not labeller.strip() or not _path(path).is_file():
            raise UsageError("A sheet is one file that exists, and its labeller needs a name.")
        options = ImportOptions(labeller=labeller.strip())
        (result,) = import_files(self._open_store(), [_path(path)], options)
        return _plain(result.as_json())

    def label(self, sample: str, grade: str, labeller: str) -> None:
        """Label `DATASET/ID` as one does while browsing. On a disputed sample, that is a ruling."""
        if grade not in tuple(Grade) or not labeller.strip():
            raise UsageError("A label is success, partial or no_success, and needs a labeller.")
        store = self._open_store()
        given = Label(labeller=labeller.strip(), origin=Origin.BROWSED, grade=Grade(grade))
        with storage_errors():
            give(store, store.samples.resolve(sample), given, grade)

    def close(self) -> None:
        if self._store:
            self._store.close()
            self._store = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _sample(self, key: int, *, calls: bool) -> dict[str, Any]:
        with storage_errors():
            (record,) = self._open_store().records([key], calls=calls)
        return _plain(record_to_json(record))

    def _open_store(self) -> Store:
        if self._store is None:
            raise UsageError("The database is closed. Read a query's samples before closing it.")
        return self._store


def open_database(path: str | os.PathLike[str]) -> Database:
    """Open a database that exists. Use it in a `with` block, or close it."""
    return Database(path)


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


def _path(given: str | os.PathLike[str]) -> Path:
    """No shell stands before the API to expand a `~`."""
    return expand_home(given)


def _names(given: str | Sequence[str]) -> list[str]:
    return [name.strip() for name in (given.split(",") if isinstance(given, str) else given)]


def _plain(result: dict[str, Any]) -> dict[str, Any]:
    """Without our enums or numpy's numbers, which a pickle or a YAML file would come to rely on."""
    return dict(json.loads(json.dumps(result)))
