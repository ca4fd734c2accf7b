"""How a command shows a report: the result, the files that were written, and the bounds."""

import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import click

from seav_tui.audit.gates import GateCheck
from seav_tui.cli.output import console, notice, warn
from seav_tui.display.wording import counted, listed
from seav_tui.options.reporting import Output
from seav_tui.render.terminal import print_blocks
from seav_tui.tasks.reporting import Reported
from seav_tui.tasks.settings import load_settings
from store import Store

_Request = TypeVar("_Request", bound=Output)

BOUND_EXCEEDED = 5
_MOST_BOUNDS = 50


def show_report(
    task: Callable[[Store, _Request], Reported], request: _Request, db: Path, *, as_json: bool
) -> None:
    """Do the task and show its result. Exits with 5 if a bound failed."""
    if as_json and request.format:
        raise click.UsageError("Choose one of --json and --format.")
    if request.format == "html" and not request.output and sys.stdout.isatty():
        raise click.UsageError("HTML is for a browser. Name a file, as in -o report.html.")
    to_terminal = not (as_json or request.output) and request.format in (None, "text")
    on_screen = to_terminal and sys.stdout.isatty()
    if as_json:
        request = replace(request, format="json")
    expects_text = on_screen or (as_json and request.json_has_text)
    if expects_text and not load_settings({}, os.environ).hide_text:
        request = replace(request, with_text=True)
    with Store.open(db) as store:
        reported = task(store, request)
        _name_files(reported, request)
        if not reported.to.output:
            _print(reported)
    if not on_screen:  # where the report has just said it
        _name_bounds(reported.bounds)
    if not all(bound.passed for bound in reported.bounds):
        raise click.exceptions.Exit(BOUND_EXCEEDED)


def _name_bounds(bounds: Sequence[GateCheck]) -> None:
    """A gate on every request can make thousands of tests. Then the failed ones come first."""
    shown = bounds
    if len(bounds) > _MOST_BOUNDS:
        shown = [each for each in bounds if not each.passed][:_MOST_BOUNDS] or bounds[:1]
    for bound in shown:
        outcome, style = ("Passed", "green") if bound.passed else ("Failed", "red")
        notice(f"{outcome}. {bound.message}", style)
    if len(shown) < len(bounds):
        failed = sum(not each.passed for each in bounds)
        notice(f"In all, {failed:,} of {len(bounds):,} tests failed. --json has each.")


def _name_files(reported: Reported, request: Output) -> None:
    if table := reported.regressions:
        regressions = counted(table.rows // 2, "regression")
        notice(f"Wrote {regressions} to {request.output}, two rows each.")
        for warning in table.warnings:
            warn(warning)
    if reported.charts:
        notice(f"Wrote {listed(reported.charts)} to {request.figures}, each as SVG and PDF.")
    elif request.figures:
        warn("No figure was written: charts come with a summary that has rates.")
    if reported.to.output:
        notice(f"Wrote the report to {request.output}.")


def _print(reported: Reported) -> None:
    if reported.to.form == "text":
        print_blocks(reported.to.shown(reported.blocks, reported.bounds), console())
    elif reported.to.form == "html":  # as bytes, since a page declares UTF-8 whatever the locale
        click.echo(reported.as_text().encode(), nl=False)
    else:
        click.echo(reported.as_text(), nl=False)
