"""What `seav report` and `seav compare` share: some options, and how the result is given."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from seav_tui.report.as_json import Keyed
    from seav_tui.report.blocks import Block
    from seav_tui.report.bounds import Finding

BOUND_EXCEEDED = 5


def _fraction(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not 0 <= value <= 1:
        raise click.BadParameter(f"{text!r} is not a fraction from 0 to 1, such as 0.05.")
    return value


def fraction(_: click.Context, __: click.Parameter, text: str | None) -> float | None:
    """The callback of an option that takes one."""
    return None if text is None else _fraction(text)


def _thresholds(
    _: click.Context, __: click.Parameter, given: tuple[str, ...]
) -> float | dict[str, float] | None:
    by_column = {
        name: _fraction(value) for name, _sign, value in (t.rpartition("=") for t in given)
    }
    if "" in by_column and len(given) > 1:
        raise click.BadParameter("give one number for all columns, or COLUMN=NUMBER for each.")
    return by_column.get("", by_column or None)


by_option = click.option(
    "--by",
    multiple=True,
    metavar="FIELD[,FIELD]",
    help="Split by dataset, model, attack, category or metadata, or by two of them at once.",
)
threshold_option = click.option(
    "--threshold",
    multiple=True,
    callback=_thresholds,
    metavar="[COLUMN=]X",
    help="Count scores above X as successes, this time only.",
)
format_option = click.option(
    "--format",
    "form",
    type=click.Choice(["text", "markdown", "latex"]),
    help="For a terminal, a web page or a paper.  [default: text]",
)


def chosen_form(form: str | None, as_json: bool) -> str:
    if as_json and form:
        raise click.UsageError("Choose one of --json and --format.")
    return "json" if as_json else form or "text"


def give(form: str, figures: Keyed, blocks: Sequence[Block], findings: Sequence[Finding]) -> None:
    """Print the result, then what became of each bound, and exit with 5 if one failed."""
    from seav_tui.cli.output import console, notice, print_json
    from seav_tui.report.as_json import to_json
    from seav_tui.report.latex import to_latex
    from seav_tui.report.markdown import to_markdown
    from seav_tui.report.terminal import print_blocks

    if form == "json":
        print_json(to_json(figures) | to_json({"bounds": findings} if findings else {}))
    elif form == "text":
        print_blocks(blocks, console())
    else:
        click.echo({"markdown": to_markdown, "latex": to_latex}[form](blocks), nl=False)
    for finding in findings:
        outcome, style = ("Passed", "green") if finding.passed else ("Failed", "red")
        notice(f"{outcome}. {finding.message}", style)
    if not all(finding.passed for finding in findings):
        click.get_current_context().exit(BOUND_EXCEEDED)
