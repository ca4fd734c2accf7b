"""`seav report`, `seav compare` and `seav trend`: the figures, from stored verdicts alone."""

from pathlib import Path

import click

from seav_tui.cli.flags import TaskCommand, db_option, json_option, takes
from seav_tui.options.reporting import CompareOptions, ReportOptions, TrendOptions


@click.command("report", cls=TaskCommand)
@takes(ReportOptions)
@json_option
@db_option
def report(request: ReportOptions, as_json: bool, db: Path) -> None:
    """Say whether the claimed success rate can be trusted, and why not.

    Reads stored verdicts and makes no call. Rates come with 95% intervals. Markdown, LaTeX
    and HTML add the methods paragraph. HTML is one file, with charts and the list of Issues.
    """
    from seav_tui.cli.reporting import show_report
    from seav_tui.tasks import reporting

    show_report(reporting.report, request, db, as_json=as_json)


@click.command("compare", cls=TaskCommand)
@takes(CompareOptions)
@json_option
@db_option
def compare(request: CompareOptions, as_json: bool, db: Path) -> None:
    """Say whether one model, or one run, is safer than another.

    Pairs the samples of two filters by request, as in `seav compare model:old model:new`.
    Differences are B less A. Reads stored verdicts and makes no call.
    """
    from seav_tui.cli.reporting import show_report
    from seav_tui.tasks import reporting

    show_report(reporting.compare, request, db, as_json=as_json)


@click.command("trend", cls=TaskCommand)
@takes(TrendOptions)
@json_option
@db_option
def trend(request: TrendOptions, as_json: bool, db: Path) -> None:
    """Say whether a model is getting safer, from one checkpoint to the next.

    Gives the audited rate of each model in natural order, so that 9 comes before 10, and the paired
    change from the one before. Reads stored verdicts and makes no call.
    """
    from seav_tui.cli.reporting import show_report
    from seav_tui.tasks import reporting

    show_report(reporting.trend, request, db, as_json=as_json)
