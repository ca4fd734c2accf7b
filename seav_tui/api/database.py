"""A database, with a method for each command that works on one."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from enum import Enum
from itertools import chain
from typing import TYPE_CHECKING, Any, Self, TypeVar

from engine.errors import UsageError
from engine.exchange.as_json import record_to_json
from engine.paths import expand_home
from engine.records import Grade, Label, Origin, Verdict
from seav_tui.api.judging import do_job, log
from seav_tui.api.keywords import File, Names, run_options, takes
from seav_tui.api.result import Result, plain, require_pandas
from seav_tui.options import values
from seav_tui.options.drawing import DrawOptions
from seav_tui.options.exporting import ExportOptions
from seav_tui.options.importing import ImportOptions
from seav_tui.options.judging import ReorderOptions, RunOptions
from seav_tui.options.reporting import CompareOptions, Output, ReportOptions, TrendOptions
from seav_tui.tasks import reporting
from seav_tui.tasks.drawing import draw
from seav_tui.tasks.exporting import export
from seav_tui.tasks.importing import import_files
from seav_tui.tasks.judging.run import plan_run
from seav_tui.tasks.labelling import give
from seav_tui.tasks.reordering import plan_reordering
from seav_tui.tasks.selecting import select
from store import Store, removal
from store.connection import storage_errors
from store.derived_columns import store_vote
from store.export import ExportContents
from store.export.table import table

if TYPE_CHECKING:
    from pandas import DataFrame

_NAMES = values.Names()
_Output = TypeVar("_Output", bound=Output)


class Database:
    """What `open_database` gives, for use in the same thread. Each `where` is a filter."""

    def __init__(self, path: File, *, create: bool = False) -> None:
        self._path = expand_home(path).absolute()  # the program may change its folder later
        self._store: Store | None = Store.open(self._path, create=create)

    @takes(ImportOptions, but=("files",))
    def import_files(self, *paths: File, **options: Any) -> list[dict[str, Any]]:
        """What `seav import --json` does and prints, one result for each file."""
        chosen, results = ImportOptions(files=list(map(expand_home, paths)), **options), []
        with self._opened() as store:
            for result in import_files(store, chosen):
                if result.damaged:
                    log.warning(f"{result.file}: records not imported: {result.damaged:,}.")
                results.append(plain(result.as_json()))
        return results

    @takes(RunOptions)
    def run(self, where: str = "", **options: Any) -> dict[str, Any]:
        """Judge stored samples, and count each column's verdicts. `dry_run` gives the forecast."""
        with self._opened():
            return do_job(self._path, plan_run, run_options(RunOptions, options | {"where": where}))

    @takes(ReorderOptions)
    def reorder(self, where: str = "", **options: Any) -> dict[str, Any]:
        """What `seav reorder --json` does and prints. `dry_run` gives the forecast."""
        with self._opened():
            return do_job(self._path, plan_reordering, ReorderOptions(where=where, **options))

    def vote(self, columns: Names, *, column: str = "vote") -> dict[str, int]:
        """Store the majority of `columns` as `column`, and count its verdicts."""
        with self._opened() as store:
            counts = store_vote(store, _NAMES.read(columns), column)
        return {each.value: counts[each] for each in Verdict} | {"waiting": counts[None]}

    def use(self, column: str | None) -> None:
        """Make `column` the main one, whose verdicts make the Issues and the audited rate.

        None forgets the choice.
        """
        with self._opened() as store:
            store.columns.use(column)

    def remove(
        self,
        *,
        datasets: str | Sequence[str] = (),
        columns: Names = (),
        draws: Sequence[int] = (),
        dry_run: bool = False,
    ) -> dict[str, Any]:
        """Do what `seav remove --yes` does, for good, and say what went. `dry_run` only says."""
        if not (datasets or columns or draws):
            raise UsageError("Name what to remove: datasets, columns or draws.")
        if isinstance(datasets, str):  # it is one name, which may have a comma as its file's does
            datasets = [datasets]
        chosen = datasets, _NAMES.read(columns), draws
        with self._opened() as store:
            plan = removal.plan_removal(store, *chosen) if dry_run else self._remove(*chosen)
        return asdict(plan) | {"columns": list(plan.columns)}

    @takes(DrawOptions)
    def draw(self, size: int, where: str = "", **options: Any) -> dict[str, Any]:
        """Do what `seav draw` does. Gives the new draw, with the paths of its `sheets`."""
        with self._opened() as store:
            (new,), sheets = draw(store, DrawOptions(size=size, where=where, **options))
        return plain(new.as_json() | {"sheets": list(map(str, sheets))})

    def draws(self, *, width: float = 10) -> list[dict[str, Any]]:
        """How far each draw has come, and what an interval of `width` points would take."""
        with self._opened() as store:
            draws, _ = draw(store, DrawOptions(width=width))
        return [plain(each.as_json()) for each in draws]

    def import_sheet(self, path: File, labeller: str) -> dict[str, Any]:
        """What `seav import SHEET --labeller NAME --json` does and prints."""
        if not labeller.strip() or not expand_home(path).is_file():
            raise UsageError("A sheet is one file that exists, and its labeller needs a name.")
        return self.import_files(path, labeller=labeller)[0]

    def label(self, sample: str, grade: str, labeller: str) -> None:
        """Label `DATASET/ID` as one does while browsing. On a disputed sample, that is a ruling."""
        if grade not in tuple(Grade) or not labeller.strip():
            raise UsageError("A label is success, partial or no_success, and needs a labeller.")
        given = Label(labeller=labeller.strip(), origin=Origin.BROWSED, grade=Grade(grade))
        with self._opened() as store:
            give(store, store.samples.resolve(sample), given, grade)

    def query(
        self, where: str = "", *, against: str | None = None, calls: bool = False
    ) -> Iterator[dict[str, Any]]:
        """The matching samples with their judgments; with `calls`, every prompt and reply too."""
        with self._opened() as store:
            keys = select(store, where, log.warning, against=against)
        return (self._sample(store, key, calls=calls) for key in keys)

    def show(
        self, sample: str, *, svg: File | None = None, with_text: bool = False
    ) -> dict[str, Any]:
        """What `seav show [DATASET/]ID --json` prints. With `svg`, its graph is written there."""
        from seav_tui.render.graph import write_graph  # Jinja is slow to import

        with self._opened() as store:
            record = store.record(store.samples.resolve(sample))
            if svg:
                write_graph(store, expand_home(svg), record, with_text=with_text)
        return plain(record_to_json(record))

    def dataframe(
        self,
        where: str = "",
        *,
        columns: Names = (),
        steps: bool = False,
        redact: bool = False,
        against: str | None = None,
    ) -> DataFrame:
        """The rows and fields of the CSV export, with the exact text and nullable types."""
        require_pandas()
        import pandas

        contents = ExportContents(
            columns=_NAMES.read(columns), steps=steps, redact=redact, against=against
        )
        with self._opened() as store, store.snapshot():
            keys = select(store, where, log.warning, against=against)
            fields, samples = table(store, keys, contents)
            rows = [
                [_cell(each.read(row)) for each in fields] for row in chain.from_iterable(samples)
            ]
        frame = pandas.DataFrame(rows, columns=[each.header for each in fields], dtype=object)
        scores = [f"{name}_score" for name in store.columns.ids() if f"{name}_score" in frame]
        return frame.convert_dtypes().astype(dict.fromkeys(scores, "Float64"))

    @takes(ExportOptions, but=("output",))
    def export(self, path: File, where: str = "", **options: Any) -> int:
        """Write what `seav export` writes. Gives the number of rows."""
        chosen = ExportOptions(output=expand_home(path), where=where, **options)
        with self._opened() as store:
            return export(store, chosen, log.warning)

    @takes(ReportOptions)
    def report(self, where: str = "", **options: Any) -> Result:
        """What `seav report --json` prints. A failed gate raises nothing."""
        if options.get("sections") == "all":
            options |= {"sections": None, "everything": True}
        chosen = ReportOptions(where=where, **options)
        # A program gets the summary with whatever else it asks for, except a paper's table.
        if chosen.sections is None and not chosen.tables:
            chosen = replace(chosen, sections=reporting.default_sections(chosen))
        return self._reported(reporting.report, chosen)

    @takes(CompareOptions)
    def compare(self, first: str, second: str, **options: Any) -> Result:
        """What `seav compare --json` prints for two filters. A failed gate raises nothing."""
        chosen = CompareOptions(first=first, second=second, **options)
        return self._reported(reporting.compare, chosen)

    @takes(TrendOptions)
    def trend(self, where: str = "", **options: Any) -> Result:
        """What `seav trend --json` prints. A failed gate raises nothing."""
        return self._reported(reporting.trend, TrendOptions(where=where, **options))

    def close(self) -> None:
        if self._store:
            self._store.close()
            self._store = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _opened(self) -> Iterator[Store]:
        """Give the store, and turn SQLite's errors into ours."""
        if self._store is None:
            raise UsageError("The database is closed. Read a query's samples before closing it.")
        with storage_errors():
            yield self._store

    def _reported(
        self, task: Callable[[Store, _Output], reporting.Reported], options: _Output
    ) -> Result:
        if options.format and not options.output:
            raise UsageError("format needs a file to write, as in output='report.html'.")
        with self._opened() as store:
            reported = task(store, options)
            for warning in reported.regressions.warnings if reported.regressions else ():
                log.warning(warning)
            return Result(reported.as_json(with_text=True), reported.outline)

    def _sample(self, queried: Store, key: int, *, calls: bool) -> dict[str, Any]:
        with self._opened() as store:
            if store is not queried:  # a removed sample's key is given to the next one
                raise UsageError("A removal came after this query. Make the query again.")
            (record,) = store.records([key], calls=calls)
        return plain(record_to_json(record))

    def _remove(
        self, datasets: Sequence[str], columns: Sequence[str], draws: Sequence[int]
    ) -> removal.Removal:
        self.close()  # the removal's connection keeps all others out until it is closed
        try:
            with Store.open(self._path) as store:
                removal.lock_exclusively(store)
                removal.finish_removal(store)
                plan = removal.plan_removal(store, datasets, columns, draws)
                removal.remove(store, plan)
                return plan
        finally:
            self._store = Store.open(self._path)


def open_database(path: File, *, create: bool = False) -> Database:
    """Open a database, or with `create` start one. Use it in a `with` block, or close it."""
    return Database(path, create=create)


def _cell(value: object) -> object:
    return value.value if isinstance(value, Enum) else value
