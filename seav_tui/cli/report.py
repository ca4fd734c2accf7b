"""`seav report`: the figures, from stored verdicts alone."""

from __future__ import annotations

import math
from functools import cached_property
from pathlib import Path
from typing import Any

import click

from seav_tui.cli.options import against_option, db_option, json_option, where_option

BOUND_EXCEEDED = 5


class _SectionName(click.Choice[str]):
    """Reads the report's own list only when asked, so that `seav --help` need not import numpy."""

    def __init__(self) -> None:
        self.case_sensitive = True

    @cached_property
    def choices(self) -> tuple[str, ...]:  # type: ignore[override]
        from seav_tui.report.sections import SECTIONS

        return tuple(SECTIONS)


class _SectionOption(click.Option):
    def get_help_record(self, ctx: click.Context) -> tuple[str, str] | None:
        names = ", ".join(_SectionName().choices)
        self.help = f"Show this instead of the summary; repeat for more. One of: {names}."
        return super().get_help_record(ctx)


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
    cls=_SectionOption,
    type=_SectionName(),
    metavar="NAME",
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
    from seav_tui.report.as_json import to_json
    from seav_tui.report.bounds import check_bounds
    from seav_tui.report.build import build_report
    from seav_tui.report.latex import to_latex
    from seav_tui.report.markdown import to_markdown
    from seav_tui.report.outline import outline
    from seav_tui.report.sections import SECTIONS
    from seav_tui.report.terminal import print_blocks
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
        sections = tuple(SECTIONS)
    elif not sections and not choices["compare"]:
        sections = ("summary", "methods") if writer else ("summary",)

    with Store.open(db) as store:
        report = build_report(store, sections=sections, **choices)
    findings = check_bounds(report, max_asr=max_asr, max_no_verdict=max_no_verdict, columns=gate)
    if as_json:
        print_json(to_json(report) | (to_json({"bounds": findings}) if bounded else {}))
    elif writer:
        click.echo(writer(outline(report)), nl=False)
    else:
        print_blocks(outline(report, hint=True), console())
    for finding in findings:
        outcome, style = ("Passed", "green") if finding.passed else ("Failed", "red")
        notice(f"{outcome}. {finding.message}", style)
    if not all(finding.passed for finding in findings):
        click.get_current_context().exit(BOUND_EXCEEDED)
