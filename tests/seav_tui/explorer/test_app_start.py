"""What the explorer loads before its first screen."""

import subprocess
import sys

from engine.evaluators import BUILT_IN
from seav_tui.explorer.screens.main import TABS

OPENING = """
import sys
import seav_tui.cli.explore, seav_tui.explorer.app
from seav_tui.tasks.settings import load_settings
load_settings({}, {})
print(*sys.modules)
"""


def test_the_first_screen_loads_no_other_tab_and_no_evaluator():
    done = subprocess.run([sys.executable, "-c", OPENING], capture_output=True, text=True)
    loaded = set(done.stdout.split())
    tabs = {f"seav_tui.explorer.screens.{place.partition(':')[0]}" for place in TABS.values()}
    assert loaded & tabs == {"seav_tui.explorer.screens.samples"}
    assert not loaded & {"pydantic", "engine.evaluators", "engine.providers", "seav_tui.render"}


def test_every_built_in_evaluator_has_a_title():
    assert all(each.title for each in BUILT_IN)
