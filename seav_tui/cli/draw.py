"""`seav draw`: pick samples to label, write their sheets, and see how far the labelling is."""

from pathlib import Path

from engine.errors import UsageError
from seav_tui.cli.output import notice, print_json, say, warn
from seav_tui.display.wording import counted
from seav_tui.options.drawing import DrawOptions
from seav_tui.tasks import drawing
from store import Store


def draw(options: DrawOptions, as_json: bool, db: Path) -> None:
    with Store.open(db) as store:
        draws, sheets = drawing.draw(store, options)
    if not draws:
        raise UsageError("There is no draw yet. Make one with: seav draw 100")
    if as_json:
        print_json({"draws": [each.as_json() for each in draws], "sheets": list(map(str, sheets))})
    else:
        for each in draws:
            _print_progress(each)
    if options.size and draws[0].size < options.size:
        warn(f"Only {counted(draws[0].size, 'sample')} could be drawn.")
    for path, written in sheets.items():
        notice(f"Wrote {counted(written.rows, 'row')} to {path}.")
        warn(*written.warnings)
    if sheets:
        notice("Fill in `label` with success, partial or no_success.")
        notice("Then bring each sheet back with: seav import SHEET.csv --labeller NAME")
    elif options.sheet:
        notice("The latest draw has no sample left to label.")
    elif options.size:
        named = " --labeller NAME" if options.labellers else ""
        notice(f"Label them in `seav explore{named}`: press B.")


def _print_progress(draw: drawing.Progress) -> None:
    chosen = f" that match {draw.where}" if draw.where else ""
    say(f"Draw {draw.draw}: {draw.size:,} of {counted(draw.population, 'sample')}{chosen}")
    disputed = f", {draw.disputed:,} of them disputed (is:disputed)" if draw.disputed else ""
    say(f"  {draw.answered:,} labelled{disputed}.")
    if waiting := [f"{name} {left:,}" for name, left in draw.waiting.items() if left]:
        shared = f" Everyone labels {draw.overlap:,} of the draw." if draw.overlap else ""
        say(f"  Left to label: {', '.join(waiting)}.{shared}")
    say(f"  {draw.precision.sentence()}")
