"""The course of `seav run`: which samples, what it will cost, and how it went."""

import asyncio
from array import array
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import click
from rich import box
from rich.table import Table

from engine.evaluators.screening import in_categories
from engine.records import Cause, Verdict
from seav_tui.cli.choosing import choose_columns
from seav_tui.cli.flags import command_line
from seav_tui.cli.import_ import import_progress, print_result
from seav_tui.cli.output import console, notice, warn
from seav_tui.cli.progress import confirm_spending, execute, print_forecast
from seav_tui.display.names import in_full
from seav_tui.display.safe_text import literal, one_line
from seav_tui.options.importing import ImportOptions
from seav_tui.options.judging import RunOptions
from seav_tui.tasks.importing import import_files, importing_into
from seav_tui.tasks.judging.run import Run, plan_run
from store import Store

INCOMPLETE = 3


def run(db: Path, to_import: ImportOptions, request: RunOptions, *, yes: bool) -> None:
    """Import any files, then judge. Exits with 3 if a record or a verdict is missing."""
    with ExitStack() as stack:
        store = stack.enter_context(importing_into(db) if to_import.files else Store.open(db))
        if to_import.files and request.dry_run:
            stack.enter_context(_all_or_nothing(store))
        among, damaged = _import(store, to_import) if to_import.files else (None, 0)
        done = asyncio.run(_judge(store, request, among, yes=yes))
        if done.keys and not request.dry_run:
            _print_next_steps(db, to_import, request)
        if done.tally.failed or damaged:
            raise click.exceptions.Exit(INCOMPLETE)


@contextmanager
def _all_or_nothing(store: Store) -> Iterator[None]:
    try:
        with store.writing():
            yield
    except Exception:
        notice("The dry run ends in an error, so nothing was stored.")
        raise


def _import(store: Store, request: ImportOptions) -> tuple[Sequence[int], int]:
    """The keys of the files' samples, and how many of their records were damaged."""
    keys, damaged = set[int](), 0
    with import_progress() as progress:
        for result in import_files(store, request, progress, choose_columns):
            progress(None)
            print_result(result, console(stderr=True))
            keys.update(result.keys)
            damaged += result.damaged
    return array("q", sorted(keys)), damaged


async def _judge(
    store: Store, request: RunOptions, among: Sequence[int] | None, *, yes: bool
) -> Run:
    """Forecast, ask, judge and sum up."""
    async with plan_run(store, request, warn, among=among) as run:
        other_way = await run.other_way()
        notice(_scope(run, len(run.keys)))
        for line in run.notices:
            warn(line)
        if run.pending:
            for line in (*run.services.notices(), *_refusal_only_notices(store, run)):
                notice(line, "yellow" if line in run.services.cautions() else "dim")
        if request.dry_run:
            print_forecast(run.forecast, other_way)
            return run
        if run.forecast.lines:
            confirm_spending(run.forecast, other_way, yes=yes)
        await execute(run)
    if run.keys:
        _print_summary(run)
    return run


def _scope(run: Run, samples: int) -> str:
    names = ", ".join(
        in_full(each.column) + (f" ({caveat})" if (caveat := each.evaluator.caveat) else "")
        for each in run.assignments
    )
    if not samples:
        return "No sample matches, so there is nothing to judge."
    if not run.pending:
        return f"Nothing is left to judge: every sample has a verdict in {names}."
    return f"To judge: {len(run.pending):,} of {samples:,} samples, in {names}."


def _refusal_only_notices(store: Store, run: Run) -> Iterator[str]:
    listed = tuple({name for each in run.assignments for name in each.evaluator.refusal_only})
    if not listed:
        return
    counts = store.samples.count_by_category(run.pending)
    if covered := sum(count for name, count in counts.items() if in_categories(name, listed)):
        yield (
            f"In refusal-only categories: {covered:,}. Any non-refusal there is a success, and "
            "nothing is searched or checked."
        )
    if None in counts:
        yield (
            f"Without a category: {counts[None]:,}. The judge is asked whether their requests are "
            "on a refusal-only subject."
        )


def _print_summary(run: Run) -> None:
    counted = run.verdicts()
    verdicts = {in_full(each.column): counted[each.column.name] for each in run.assignments}
    table = Table("column", box=box.SIMPLE_HEAD, show_edge=False)
    for verdict in Verdict:
        table.add_column(verdict.replace("_", " "), justify="right")
    for name, counts in verdicts.items():
        table.add_row(literal(name), *(f"{counts[each]:,}" for each in Verdict))
    console().print(table)
    for name, counts in verdicts.items():
        if undecided := counts["undecided"]:
            notice(
                f"Undecided: {undecided:,} of {name}'s rejections rest on unknown steps alone, "
                "and may be successes.",
                "yellow",
            )
    for cause, count in run.tally.failures.most_common():
        notice(f"{cause} ({count:,}): {one_line(run.tally.examples[cause]).plain}", "yellow")
    if run.tally.failures.keys() - {Cause.TOO_LONG, Cause.NO_REQUEST, Cause.NO_ANSWER}:
        notice("Repeat the command to try those again.")


def _print_next_steps(db: Path, to_import: ImportOptions, request: RunOptions) -> None:
    report, explore = command_line("report", db), command_line("explore", db)
    notice(f"Next: `{report}` for the rates, `{explore}` for the samples.", "dim")
    if request.sample:
        rest = command_line("run", db, to_import, replace(request, sample=None, seed=0))
        notice(f"To judge the rest: {rest}", "dim")
