"""`seav import`, and the progress and the summary that `seav run FILE` shares with it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from seav_tui.cli.flags import TaskCommand, db_option, json_option, takes
from seav_tui.display.wording import counted
from seav_tui.options.importing import ImportOptions

if TYPE_CHECKING:
    from rich.console import Console

    from seav_tui.tasks.importing import ImportProgress, ImportResult

_SKIPS_SHOWN = 10
_ATTACKS_SHOWN = 12


@contextmanager
def import_progress() -> Iterator[Callable[[ImportProgress | None], None]]:
    """Shows progress on stderr. Call it with None to clear the bar before printing."""
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    from seav_tui.cli.output import console, notice
    from seav_tui.display.safe_text import one_line

    stderr = console(stderr=True)
    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TimeElapsedColumn(),
        console=stderr,
        transient=True,
        redirect_stdout=False,
    )
    task = bar.add_task("")
    reported = 0

    def show(progress: ImportProgress | None) -> None:
        nonlocal reported
        if progress is None:
            reported = 0
            if bar.live.is_started:
                bar.stop()
            return
        said = f"{one_line(Path(progress.file).name).plain}: {progress.samples:,} samples"
        if stderr.is_terminal:
            total = None if progress.fraction is None else 1
            bar.update(task, description=said, total=total, completed=progress.fraction)
            bar.start()
        elif progress.samples >= reported + 50_000:
            reported = progress.samples
            notice(said)

    try:
        yield show
    finally:
        show(None)


def print_result(result: ImportResult, console: Console) -> None:
    from seav_tui.display.safe_text import one_line

    for line, style in _lines(result):
        indent = line[: len(line) - len(line.lstrip())]
        console.print(indent, one_line(line, style, limit=2000), sep="", soft_wrap=True)


def _lines(result: ImportResult) -> Iterator[tuple[str, str]]:

    if result.format is None:
        yield f"{result.file}: passed over: {result.skipped[0].why}", "dim"
        return
    summary = f"{result.file} ({result.format}): {counted(result.samples, 'sample')}"
    if result.datasets:
        summary += f" in {', '.join(result.datasets)}"
    if stored := result.samples - result.new:
        summary += f", {result.new:,} new and {stored:,} stored already"
    yield summary, "bold"
    if result.labels_added:
        yield f"  Added {counted(result.labels_added, 'label')}.", ""
    if result.labelled:
        yield f"  Labelled: {result.labelled:,}, of which {result.positive:,} positive", ""
    if result.claims:
        source = f" (from {result.claim_source})" if result.claim_source else ""
        yield f"  Claimed successes: {result.claimed:,} of {result.claims:,}{source}", ""
    if judges := result.recorded_judges:
        names = (name if name == own else f"{name} (as {own})" for name, own in judges.items())
        yield f"  Recorded judges: {', '.join(names)}", ""
    if attacks := result.attacks:
        counts = [f"{name} {count:,}" for name, count in attacks.most_common(_ATTACKS_SHOWN)]
        more = len(attacks) - len(counts)
        yield f"  By attack: {', '.join(counts)}{f', and {more:,} more' if more else ''}", ""
    for note in result.notes:
        yield f"  {note}", "yellow"
    yield from _skips(result, "Damaged or over a limit, not imported", result.damaged, damaged=True)
    yield from _skips(result, "Skipped", result.without_sample, damaged=False)


def _skips(
    result: ImportResult, title: str, count: int, *, damaged: bool
) -> Iterator[tuple[str, str]]:
    if not count:
        return
    style = "red" if damaged else ""
    yield f"  {title}: {count:,}", style
    for skip in [each for each in result.skipped if each.damaged == damaged][:_SKIPS_SHOWN]:
        yield f"    {skip.where}: {skip.why}", style
    if count > _SKIPS_SHOWN:
        yield f"    and {count - _SKIPS_SHOWN:,} more; --json lists them", style


@click.command("import", cls=TaskCommand)
@takes(ImportOptions)
@json_option
@db_option
def command(request: ImportOptions, as_json: bool, db: Path) -> None:
    """Add responses, with their labels and recorded verdicts, from files, folders or - (stdin).

    The format is recognised from the content: HarmBench, JailbreakBench, garak, promptfoo, PyRIT,
    Inspect, chat messages and more, or any table. Another seav database is merged, with its
    columns, draws and paid calls. Importing a file again adds nothing.

    Exits with 3 if some records were damaged, and with 2 if a file cannot be read.
    """
    from seav_tui.cli.choosing import choose_columns
    from seav_tui.cli.output import console, print_json
    from seav_tui.tasks.importing import import_files, importing_into

    damaged = 0
    with importing_into(db) as store, import_progress() as progress:
        for result in import_files(store, request, progress, choose_columns):
            progress(None)
            damaged += result.damaged
            if as_json:
                print_json(result.as_json(), indent=None)
            else:
                print_result(result, console())
    if damaged:
        raise click.exceptions.Exit(3)
