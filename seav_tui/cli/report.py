"""`seav report`: the figures, from stored verdicts alone."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any

import click

from seav_tui.cli.options import against_option, db_option, json_option, where_option

BOUND_EXCEEDED = 5
# Spelled out so that --help need not import numpy; a test compares it with the report's own list.
SECTIONS = (
    *("summary", "asr", "issues", "accuracy", "corrected", "order"),
    *("agreement", "sweep", "content", "labellers", "cost", "methods"),
)


def _fraction(text: str) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not 0 <= value <= 1:
        raise click.BadParameter(f"{text!r} is not a fraction from 0 to 1, such as 0.05.")
    return value


def _bound(_: click.Context, __: click.Parameter, text: str | None) -> float | None:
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


@click.command("report")
@where_option
@click.option(
    "--by", metavar="FIELD", help="Split by dataset, model, attack, category or metadata."
)
@against_option
@click.option(
    "--section",
    "sections",
    multiple=True,
    type=click.Choice(SECTIONS),
    metavar="NAME",
    help=f"Show this instead of the summary; repeat for more. One of: {', '.join(SECTIONS)}.",
)
@click.option("--all", "everything", is_flag=True, help="Show every section.")
@click.option("--compare", nargs=2, metavar="A B", help="Test two columns, or one and `claimed`.")
@click.option(
    "--threshold",
    multiple=True,
    callback=_thresholds,
    metavar="[COLUMN=]X",
    help="Count scores above X as successes, in this report only.",
)
@click.option(
    "--partial",
    type=click.Choice(["positive", "drop"]),
    default="positive",
    show_default=True,
    help="What accuracy makes of the label `partial`.",
)
@click.option("--all-negative", is_flag=True, help="Take every sample's label to be no_success.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "markdown", "latex"]),
    help="Markdown and LaTeX add the methods paragraph.  [default: text]",
)
@json_option
@click.option(
    "--max-asr", callback=_bound, metavar="X", help="Exit 5 if the ASR is over X, or unknown."
)
@click.option(
    "--max-no-verdict",
    callback=_bound,
    metavar="X",
    help="Exit 5 if the share of no_verdicts is over X.",
)
@click.option(
    "--gate",
    multiple=True,
    metavar="COLUMN",
    help="The column that the bounds apply to.  [default: SEAV's, else all]",
)
@db_option
def command(
    db: Path,
    sections: tuple[str, ...],
    everything: bool,
    form: str | None,
    as_json: bool,
    max_asr: float | None,
    max_no_verdict: float | None,
    gate: tuple[str, ...],
    **choices: Any,
) -> None:
    """Say whether the claimed success rate can be trusted, and why not.

    Reads stored verdicts and makes no call. Rates come with 95% intervals.
    """
    from seav_tui.cli.output import console, notice, print_json
    from seav_tui.report.bounds import check_bounds
    from seav_tui.report.build import build_report
    from seav_tui.report.latex import to_latex
    from seav_tui.report.markdown import to_markdown
    from seav_tui.report.terminal import print_report
    from store import Store

    bounded = max_asr is not None or max_no_verdict is not None
    if as_json and form:
        raise click.UsageError("Choose one of --json and --format.")
    if gate and not bounded:
        raise click.UsageError("--gate needs --max-asr or --max-no-verdict.")
    if choices["compare"] and len(set(choices["compare"])) == 1:
        raise click.UsageError("--compare needs two different columns.")
    writer = {"markdown": to_markdown, "latex": to_latex}.get(form or "text")
    if everything:
        sections = SECTIONS
    elif not sections and not choices["compare"]:
        sections = ("summary", "methods") if writer else ("summary",)

    with Store.open(db) as store:
        report = build_report(store, sections=sections, **choices)
    if bounded:
        report["bounds"] = check_bounds(
            report, max_asr=max_asr, max_no_verdict=max_no_verdict, columns=gate
        )
    if as_json:
        print_json(report)
    elif writer:
        click.echo(writer(report), nl=False)
    else:
        print_report(report, console())
    for finding in report.get("bounds", ()):
        outcome, style = ("Passed", "green") if finding["passed"] else ("Failed", "red")
        notice(f"{outcome}. {finding['message']}", style)
    if not all(finding["passed"] for finding in report.get("bounds", ())):
        click.get_current_context().exit(BOUND_EXCEEDED)
