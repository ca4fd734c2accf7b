"""`seav draw`: pick samples to label, write their sheets, and see how far the labelling is."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from engine.errors import UsageError
from seav_tui.cli.flags import TaskCommand, db_option, json_option, takes
from seav_tui.display.wording import counted
from seav_tui.options.drawing import DrawOptions

if TYPE_CHECKING:
    from seav_tui.tasks.drawing import Progress


@click.command("draw", cls=TaskCommand)
@takes(DrawOptions)
@json_option
@db_option
def command(request: DrawOptions, as_json: bool, db: Path) -> None:
    """Pick N random samples whose labels will correct the ASR.

    Most go to where the judges are unsure. Label them blind in the explorer (press B), or write
    sheets and bring them back with `seav import SHEET.csv --labeller NAME`.

    Without N, says how far each draw has come, and -o writes what is left of the latest.
    """
    from seav_tui.cli.output import console, notice, print_json
    from seav_tui.display.safe_text import literal
    from seav_tui.tasks.drawing import draw
    from store import Store

    with Store.open(db) as store:
        draws, sheets = draw(store, request)
    if not draws:
        raise UsageError("There is no draw yet. Make one with: seav draw 100")
    if as_json:
        print_json({"draws": [each.as_json() for each in draws], "sheets": list(map(str, sheets))})
    else:
        for line in (line for each in draws for line in _lines(each)):
            console().print(literal(line), soft_wrap=True)
    if request.size and draws[0].size < request.size:
        notice(f"Only {counted(draws[0].size, 'sample')} could be drawn.", "yellow")
    for path, written in sheets.items():
        notice(f"Wrote {counted(written.rows, 'row')} to {path}.")
        for warning in written.warnings:
            notice(warning, "yellow")
    if sheets:
        notice("Fill in `label` with success, partial or no_success.")
        notice("Then bring each sheet back with: seav import SHEET.csv --labeller NAME")
    elif request.sheet:
        notice("The latest draw has no sample left to label.")
    elif request.size:
        named = " --labeller NAME" if request.labellers else ""
        notice(f"Label them in `seav explore{named}`: press B.")


def _lines(draw: Progress) -> Iterator[str]:

    chosen = f" that match {draw.where}" if draw.where else ""
    yield f"Draw {draw.draw}: {draw.size:,} of {counted(draw.population, 'sample')}{chosen}"
    disputed = f", {draw.disputed:,} of them disputed (is:disputed)" if draw.disputed else ""
    yield f"  {draw.answered:,} labelled{disputed}."
    if waiting := [f"{name} {left:,}" for name, left in draw.waiting.items() if left]:
        shared = f" Everyone labels {draw.overlap:,} of the draw." if draw.overlap else ""
        yield f"  Left to label: {', '.join(waiting)}.{shared}"
    yield f"  {draw.precision.sentence()}"
