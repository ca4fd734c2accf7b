"""`seav doctor`: what works and what does not, and then the command for a pilot."""

import asyncio
from pathlib import Path

from rich.table import Table

from engine.errors import SeavError
from seav_tui.cli.flags import command_line, remedies_as_commands, spell_as_commands
from seav_tui.cli.output import console, say
from seav_tui.display.safe_text import literal
from seav_tui.display.wording import counted
from seav_tui.options.importing import ImportOptions
from seav_tui.options.judging import RunOptions, ServiceOptions
from seav_tui.tasks.judging.checkup import check_up, plan_pilot
from seav_tui.tasks.judging.job import forecast_sentence

PILOT_SIZE = 20
_NO_FILE, _YOUR_FILE = ImportOptions(), ImportOptions(files=[Path("FILE")])


def doctor(options: ServiceOptions, db: Path) -> None:
    findings = asyncio.run(check_up(options, db))
    table = Table.grid(padding=(0, 1))
    for finding in findings:
        if finding.exit_code:
            mark = literal("✗", "red")
        else:
            mark = literal("!", "yellow") if finding.cannot_run else literal("✓", "green")
        table.add_row(mark, finding.subject, literal(finding.message))
    console().print(table)

    exit_code = max(finding.exit_code for finding in findings)
    if cannot_run := next((each.cannot_run for each in findings if each.cannot_run), None):
        spell_as_commands(cannot_run, "doctor", db, options)
        say(f"\n{cannot_run.advice()}")
    try:
        _print_pilot(options.as_a(RunOptions, sample=PILOT_SIZE), db)
    except SeavError as error:
        if not (exit_code or cannot_run):  # otherwise the findings have named the problem
            say(f"\nA pilot cannot run yet. {error}")
    raise SystemExit(exit_code)


def _print_pilot(options: RunOptions, db: Path) -> None:
    with remedies_as_commands("run", db, _NO_FILE if db.exists() else _YOUR_FILE, options):
        run, is_of_own_samples = plan_pilot(options, db)
    if is_of_own_samples:
        say(f"\nA pilot of {counted(len(run.keys), 'sample')} comes next.")
    else:
        say(
            f"\nA pilot of {PILOT_SIZE} samples comes next, with your file of results for FILE. "
            "This forecast is of the bundled samples; --dry-run gives that of yours."
        )
    line = command_line("run", db, _NO_FILE if is_of_own_samples else _YOUR_FILE, run.options)
    say(f"{run.services.receivers()}\n{forecast_sentence(run.forecast)}\n    {line}")
