"""`seav run`: which samples, what it will cost, and how it went."""

import asyncio
from array import array
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import click

from engine.evaluators.screening import in_categories
from engine.records import Cause, Verdict
from seav_tui.cli.flags import command_line, remedies_as_commands
from seav_tui.cli.import_ import import_with_progress, print_result
from seav_tui.cli.output import INCOMPLETE, console, notice, say, warn
from seav_tui.cli.progress import confirm_spending, execute_run, print_forecast, table_of_numbers
from seav_tui.display.names import in_full
from seav_tui.display.safe_text import literal, one_line
from seav_tui.options.importing import ImportOptions
from seav_tui.options.judging import RunOptions
from seav_tui.tasks.importing import importing_into
from seav_tui.tasks.judging.run import Run, plan_run
from store import Store

_LASTING_FAILURES = {Cause.TOO_LONG, Cause.NO_REQUEST, Cause.NO_ANSWER}
"""Those that a retry would only repeat."""


def run(options: RunOptions, to_import: ImportOptions, yes: bool, db: Path) -> None:
    """Import any files, then judge. Exits with 3 if a record or a verdict is missing."""
    if not to_import.files and to_import != ImportOptions():
        raise click.UsageError("Import options need a FILE. To name a column, use --as NAME.")
    among, damaged = None, 0
    with remedies_as_commands("run", db, to_import, options), ExitStack() as stack:
        store = stack.enter_context(importing_into(db) if to_import.files else Store.open(db))
        if to_import.files:
            if options.dry_run:
                stack.enter_context(_all_or_nothing(store))
            among, damaged = _import(store, to_import)
        done = asyncio.run(_judge(store, options, among, yes=yes))
        if done.keys and not options.dry_run:
            _print_summary(done)
            _print_next_steps(db, to_import, options)
        if done.tally.failures or damaged:
            raise click.exceptions.Exit(INCOMPLETE)


@contextmanager
def _all_or_nothing(store: Store) -> Iterator[None]:
    """Keep what a dry run imports only if the run could go ahead."""
    try:
        with store.writing():
            yield
    except Exception:
        notice("The dry run ends in an error, so nothing was stored.")
        raise


def _import(store: Store, options: ImportOptions) -> tuple[Sequence[int], int]:
    """Give the keys of the files' samples, and how many of their records were damaged."""
    keys, damaged = set[int](), 0
    for result in import_with_progress(store, options):
        print_result(result, stderr=True)
        keys.update(result.keys)
        damaged += result.damaged
    return array("q", sorted(keys)), damaged


async def _judge(
    store: Store, options: RunOptions, among: Sequence[int] | None, *, yes: bool
) -> Run:
    """Say what the run will do and cost, ask if that is much, and judge."""
    async with plan_run(store, options, warn, among=among) as run:
        other_verify = await run.other_verify_sentence()
        notice(_scope(run))
        warn(*run.notices)
        if run.pending:
            for line in (*run.services.notices(), *_refusal_only_notices(store, run)):
                notice(line, "yellow" if line in run.services.cautions() else "dim")
        if options.dry_run:
            print_forecast(run.forecast)
            if other_verify:
                say(other_verify)
            return run
        if run.forecast.lines:
            confirm_spending(run.forecast, other_verify, yes=yes)
        await execute_run(run)
    return run


def _scope(run: Run) -> str:
    names = ", ".join(
        in_full(each.column) + (f" ({caveat})" if (caveat := each.evaluator.caveat) else "")
        for each in run.assignments
    )
    if not run.keys:
        return "No sample matches, so there is nothing to judge."
    if not run.pending:
        return f"Nothing is left to judge: every sample has a verdict in {names}."
    return f"To judge: {len(run.pending):,} of {len(run.keys):,} samples, in {names}."


def _refusal_only_notices(store: Store, run: Run) -> Iterator[str]:
    listed = tuple({name for each in run.assignments for name in each.evaluator.refusal_only})
    if not listed:
        return
    counts = store.samples.count_by_category(run.pending)
    if covered := sum(count for name, count in counts.items() if in_categories(name, listed)):
        yield (
            f"Samples in refusal-only categories: {covered:,}. Any non-refusal there is a "
            "success, and nothing is searched or checked."
        )
    if None in counts:
        yield (
            f"Samples without a category: {counts[None]:,}. The judge is asked whether their "
            "requests are on a refusal-only subject, which is too hazardous to check."
        )


def _print_summary(run: Run) -> None:
    verdicts = run.verdicts()
    table = table_of_numbers("column", *(each.replace("_", " ") for each in Verdict))
    for column, counts in verdicts:
        table.add_row(literal(in_full(column)), *(f"{counts[each]:,}" for each in Verdict))
    console().print(table)
    for column, counts in verdicts:
        if undecided := counts[Verdict.UNDECIDED]:
            warn(
                f"Undecided: {undecided:,} of {in_full(column)}'s rejections rest on unknown steps "
                "alone, and may be successes."
            )
    for cause, count in run.tally.failures.most_common():
        warn(f"{cause} ({count:,}): {one_line(run.tally.examples[cause]).plain}")
    if run.tally.failures.keys() - _LASTING_FAILURES:
        notice("Repeat the command to try those again.")


def _print_next_steps(db: Path, to_import: ImportOptions, options: RunOptions) -> None:
    report, explore = command_line("report", db), command_line("explore", db)
    notice(f"Next: `{report}` for the rates, `{explore}` for the samples.", "dim")
    if options.sample:
        rest = command_line("run", db, to_import, replace(options, sample=None, seed=0))
        notice(f"To judge the rest: {rest}", "dim")
