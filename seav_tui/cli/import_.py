"""`seav import`, whose progress, questions and summary `seav run FILE` shows too."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import click
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from engine.importers.summary import ImportResult
from engine.importers.tables.questions import Unsure
from seav_tui.cli.output import INCOMPLETE, can_ask, console, notice, print_json
from seav_tui.display.safe_text import one_line
from seav_tui.display.wording import counted
from seav_tui.options.importing import ImportOptions
from seav_tui.tasks.importing import import_files, importing_into
from seav_tui.tasks.importing.one_file import ImportProgress
from store import Store

_SKIPS_SHOWN = 10
_ATTACKS_SHOWN = 12
_SAMPLES_A_LINE = 50_000  # of progress, where stderr is no terminal
_MEANINGS = {"intent": "plain request", "prompt": "attack prompt", "claimed": "claim"}


def import_(options: ImportOptions, as_json: bool, db: Path) -> None:
    damaged = 0
    with importing_into(db) as store:
        for result in import_with_progress(store, options):
            damaged += result.damaged
            if as_json:
                print_json(result.as_json(), indent=None)
            else:
                print_result(result)
    if damaged:
        raise SystemExit(INCOMPLETE)


def import_with_progress(store: Store, options: ImportOptions) -> Iterator[ImportResult]:
    """Import, and show the progress on stderr. The bar is cleared before each file's result."""
    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TimeElapsedColumn(),
        console=console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    task = bar.add_task("")
    reported = 0

    def show(progress: ImportProgress) -> None:
        nonlocal reported
        said = f"{one_line(Path(progress.file).name).plain}: {progress.samples:,} samples"
        if bar.console.is_terminal:
            total = None if progress.fraction is None else 1
            bar.update(task, description=said, total=total, completed=progress.fraction)
            bar.start()
        elif progress.samples >= reported + _SAMPLES_A_LINE:
            reported = progress.samples
            notice(said)

    try:
        for result in import_files(store, options, show, _ask_for_fields):
            bar.live.stop()
            reported = 0
            yield result
    finally:
        bar.live.stop()


def _ask_for_fields(unsure: Unsure) -> Mapping[str, str] | None:
    """Ask which field of a table is the request, and so on. None if nobody is there to ask."""
    if not (can_ask() and unsure.fields):
        return None
    notice("\n".join(unsure.question(numbered=True)))
    names = [each.name for each in unsure.fields]
    return {field: _ask(field, names, likely) for field, likely in unsure.proposal.items()}


def _ask(field: str, names: list[str], likely: str | None) -> str:
    choices = {str(number): name for number, name in enumerate(names, 1)}
    hint = "its number, or several with commas"
    if field != "response":
        hint, choices["none"] = "its number, or none", ""

    def chosen(answer: str) -> str:
        numbers = answer.replace(" ", "").split(",") if field == "response" else [answer]
        if not all(number in choices for number in numbers):
            raise click.BadParameter(f"Give {hint}.")
        return ",".join(choices[number] for number in numbers)

    default = next((number for number, name in choices.items() if name == likely), None)
    question = f"Which field is the {_MEANINGS.get(field, field)} ({hint})?"
    return str(click.prompt(question, default, value_proc=chosen, prompt_suffix=" ", err=True))


def print_result(result: ImportResult, *, stderr: bool = False) -> None:
    """Print what became of one file."""
    out = console(stderr=stderr)

    def line(text: str, style: str = "", *, indent: str = "  ") -> None:
        out.print(indent, one_line(text, style, limit=2000), sep="", soft_wrap=True)

    if result.format is None:
        line(f"{result.file}: passed over: {result.skipped[0].why}", "dim", indent="")
        return
    summary = f"{result.file} ({result.format}): {counted(result.samples, 'sample')}"
    if result.datasets:
        summary += f" in {', '.join(result.datasets)}"
    if stored := result.samples - result.new:
        summary += f", {result.new:,} new and {stored:,} stored already"
    line(summary, "bold", indent="")
    if result.labels_added:
        line(f"Added {counted(result.labels_added, 'label')}.")
    if result.labelled:
        line(f"Labelled: {result.labelled:,}, of which {result.positive:,} positive")
    if result.claims:
        source = f" (from {result.claim_source})" if result.claim_source else ""
        line(f"Claimed successes: {result.claimed:,} of {result.claims:,}{source}")
    if judges := result.recorded_judges:
        names = (name if name == own else f"{name} (as {own})" for name, own in judges.items())
        line(f"Recorded judges: {', '.join(names)}")
    if attacks := result.attacks:
        counts = [f"{name} {count:,}" for name, count in attacks.most_common(_ATTACKS_SHOWN)]
        if len(attacks) > _ATTACKS_SHOWN:
            counts.append(f"and {len(attacks) - _ATTACKS_SHOWN:,} more")
        line(f"By attack: {', '.join(counts)}")
    for note in result.notes:
        line(note, "yellow")
    for title, count, damaged, style in (
        ("Damaged or over a limit, not imported", result.damaged, True, "red"),
        ("Skipped", result.without_sample, False, ""),
    ):
        if not count:
            continue
        line(f"{title}: {count:,}", style)
        for skip in [each for each in result.skipped if each.damaged == damaged][:_SKIPS_SHOWN]:
            line(f"{skip.where}: {skip.why}", style, indent="    ")
        if count > _SKIPS_SHOWN:
            line(f"and {count - _SKIPS_SHOWN:,} more; --json lists them", style, indent="    ")
