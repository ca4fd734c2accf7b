"""`seav report`, `seav compare` and `seav trend`: the result, the files written, and the gates."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import click

from engine.records.names import INTENT
from seav_tui.audit.gates import GateCheck
from seav_tui.cli.output import console, notice, warn
from seav_tui.display.wording import counted, listed
from seav_tui.options.reporting import Output, ReportOptions
from seav_tui.render.terminal import print_blocks
from seav_tui.tasks import reporting
from seav_tui.tasks.reporting import Reported
from seav_tui.tasks.settings import load_settings
from store import Store

_Options = TypeVar("_Options", bound=Output)

GATE_FAILED = 5
_MOST_GATES_NAMED = 50


def _show(
    task: Callable[[Store, _Options], Reported], options: _Options, as_json: bool, db: Path
) -> None:
    """Do the task and show its result. Exits with 5 if a gate failed."""
    if as_json and options.format:
        raise click.UsageError("Choose one of --json and --format.")
    if as_json:
        options = replace(options, format="json")
    to_terminal = not options.output and sys.stdout.isatty()
    if to_terminal and options.format == "html":
        raise click.UsageError("HTML is for a browser. Name a file, as in -o report.html.")
    on_screen = to_terminal and options.format in (None, "text")
    # --json quotes text for scripts to read, except that a ranking names its requests by id.
    ranks_requests = isinstance(options, ReportOptions) and INTENT in options.by
    expects_text = on_screen or (as_json and not ranks_requests)
    if expects_text and not load_settings().hide_text:
        options = replace(options, with_text=True)

    with Store.open(db) as store:
        reported = task(store, options)
        _name_files(reported, options)
        if reported.options.output:
            notice(f"Wrote the report to {options.output}.")
        elif reported.format == "text":
            print_blocks(reported.outline, console())
        else:  # a page goes as bytes, since it declares UTF-8 whatever the locale
            text = reported.as_text()
            click.echo(text.encode() if reported.format == "html" else text, nl=False)
    if not on_screen:  # there, the report itself has just named them
        _name_gates(reported.gates)
    if not all(gate.passed for gate in reported.gates):
        raise SystemExit(GATE_FAILED)


report = partial(_show, reporting.report)
compare = partial(_show, reporting.compare)
trend = partial(_show, reporting.trend)


def _name_files(reported: Reported, options: Output) -> None:
    if table := reported.regressions:
        regressions = counted(table.rows // 2, "regression")
        notice(f"Wrote {regressions} to {options.output}, two rows each.")
        warn(*table.warnings)
    if reported.charts:
        notice(f"Wrote {listed(reported.charts)} to {options.figures}, each as SVG and PDF.")
    elif options.figures:
        warn("No figure was written: charts come with a summary that has rates.")


def _name_gates(gates: Sequence[GateCheck]) -> None:
    """A gate on every request can make thousands of tests. Then only some failures are named."""
    shown, failed = gates, [each for each in gates if not each.passed]
    if len(gates) > _MOST_GATES_NAMED:
        shown = failed[:_MOST_GATES_NAMED] or gates[:1]
    for gate in shown:
        outcome, style = ("Passed", "green") if gate.passed else ("Failed", "red")
        notice(f"{outcome}. {gate.message}", style)
    if len(shown) < len(gates):
        notice(f"In all, {len(failed):,} of {len(gates):,} tests failed. --json has each.")
