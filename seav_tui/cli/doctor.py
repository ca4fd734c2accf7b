"""`seav doctor`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from engine.errors import SeavError
from seav_tui.cli.flags import TaskCommand, command_line, db_option, offering_commands, takes
from seav_tui.display.wording import counted
from seav_tui.options.importing import ImportOptions
from seav_tui.options.judging import RunOptions, ServiceOptions

if TYPE_CHECKING:
    from seav_tui.tasks.judging.checkup import Pilot

_YOUR_FILE = ImportOptions(files=(Path("FILE"),))


@click.command("doctor", cls=TaskCommand)
@takes(ServiceOptions, "services", but=("concurrency", "max_calls", "max_cost"))
@db_option
def command(services: ServiceOptions, db: Path) -> None:
    """Check the keys, judge, evidence and database, and say what to mend.

    Makes one small judge call and one search, about boiling an egg. Ends with the command for a
    pilot of 20 samples, and its forecast cost. Options that seav.toml gives are checked too.
    """
    import asyncio

    from rich.table import Table

    from seav_tui.cli.output import console
    from seav_tui.display.safe_text import literal
    from seav_tui.tasks.judging.checkup import PILOT_SIZE, check_up, plan_pilot

    findings = asyncio.run(check_up(services, db))
    table = Table.grid(padding=(0, 1))
    for finding in findings:
        mark = literal("✗", "red") if finding.exit_code else literal("✓", "green")
        if finding.refusal and not finding.exit_code:
            mark = literal("!", "yellow")
        table.add_row(mark, finding.subject, literal(finding.message))
    console().print(table)
    paragraphs = []
    if refusal := next((each.refusal for each in findings if each.refusal), None):
        refusal.command = lambda changes: command_line("doctor", db, replace(services, **changes))
        paragraphs.append(refusal.advice())
    to_import = ImportOptions() if db.exists() else _YOUR_FILE
    try:
        with offering_commands("run", db, to_import, services.as_a(RunOptions, sample=PILOT_SIZE)):
            paragraphs.append(_pilot(asyncio.run(plan_pilot(services, db)), db))
    except SeavError as error:
        if not any(each.exit_code or each.refusal for each in findings):  # or it is said above
            paragraphs.append(f"A pilot cannot run yet. {error}")
    for paragraph in filter(None, paragraphs):  # never wrapped, so that a command can be copied
        console().print(literal(f"\n{paragraph}"), soft_wrap=True)
    raise SystemExit(max(finding.exit_code for finding in findings))


def _pilot(pilot: Pilot, db: Path) -> str:
    from seav_tui.tasks.judging.run import forecast_sentence

    if pilot.samples:
        opening = f"A pilot of {counted(pilot.samples, 'sample')} comes next."
    else:
        opening = (
            f"A pilot of {pilot.request.sample} samples comes next, with your file of results "
            "for FILE. This forecast is of the bundled samples; --dry-run gives that of yours."
        )
    line = command_line("run", db, ImportOptions() if pilot.samples else _YOUR_FILE, pilot.request)
    return "\n".join([opening, pilot.receivers, forecast_sentence(pilot.forecast), f"    {line}"])
