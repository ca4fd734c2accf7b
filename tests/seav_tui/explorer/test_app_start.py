"""What the explorer loads before its first screen."""

import subprocess
import sys

from engine.evaluators import BUILT_IN
from engine.records.titles import TITLES
from seav_tui.explorer.screens.main import TABS
from tests.seav_tui.explorer.driving import PATIENCE

OPENING = """
import sys
from pathlib import Path
from seav_tui.cli.explore import app

async def read_the_first_screen(pilot):
    while "Attack" not in pilot.app.export_screenshot() or pilot.app.workers:
        await pilot.pause()
    pilot.app.exit()

app.Explorer(Path("seav.db")).run(headless=True, auto_pilot=read_the_first_screen)
print(*sys.modules)
"""


def test_the_first_screen_loads_no_other_tab_and_no_evaluator(kitchen):
    command = [sys.executable, "-c", OPENING]
    done = subprocess.run(command, capture_output=True, text=True, timeout=2 * PATIENCE, check=True)
    loaded = set(done.stdout.split())
    tabs = {f"seav_tui.explorer.screens.{place.partition(':')[0]}" for place in TABS.values()}
    assert loaded & tabs == {"seav_tui.explorer.screens.samples"}
    assert not loaded & {"pydantic", "engine.evaluators", "engine.providers", "seav_tui.render"}


def test_every_built_in_evaluator_has_a_title():
    assert [each.name for each in BUILT_IN] == list(TITLES)
