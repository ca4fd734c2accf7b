"""An option is declared once, and the command line, the API and the explorer all have it."""

import inspect
import json
import shlex
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from engine.errors import UsageError
from seav_tui import api
from seav_tui.audit.sections import SECTIONS
from seav_tui.cli.main import main
from seav_tui.explorer.screens import run_dialog
from seav_tui.options.drawing import DrawOptions
from seav_tui.options.exporting import ExportOptions
from seav_tui.options.importing import ImportOptions
from seav_tui.options.judging import ReorderOptions, RunOptions
from seav_tui.options.reporting import SECTION_NAMES, CompareOptions, ReportOptions
from tests.pages import ROOT
from tests.processes import TIMEOUT

TASKS = {
    "import": (ImportOptions, "import_files"),
    "run": (RunOptions, "run"),
    "reorder": (ReorderOptions, "reorder"),
    "draw": (DrawOptions, "draw"),
    "report": (ReportOptions, "report"),
    "compare": (CompareOptions, "compare"),
    "export": (ExportOptions, "export"),
}

NEW_OPTION = """
    pinch: int = option(Whole(1, 9), "Pinches of salt.", "N", default=3, variable="SEAV_PINCH")
"""
THREE_WAYS_IN = """
import inspect, json
from pathlib import Path
from click.testing import CliRunner
from seav_tui import api
from seav_tui.cli.main import main
from seav_tui.explorer.screens import run_dialog
from seav_tui.explorer.workspace.background_run import BackgroundRun
from seav_tui.tasks.judging.services import Services

seen, refusals = [], []
Services.check_caps = lambda services: seen.append(services.options.pinch)  # once in each run

def by_command(pinch):
    flags = ["--pinch", pinch] if pinch else []
    said = CliRunner().invoke(main, ["run", "--evaluators", "refusal", *flags])
    if said.exit_code:
        raise api.SeavError(said.stderr)

def by_api(pinch):
    with api.open_database("seav.db", create=True) as database:
        database.run(evaluators="refusal", pinch=int(pinch))

def by_dialog(pinch):
    lines = dict.fromkeys(run_dialog.PLACEHOLDERS, "") | {"--evaluators": "refusal"}
    options = run_dialog.typed_options(lines | {run_dialog.MORE: f"--pinch {pinch}"})
    planning = BackgroundRun(Path("seav.db"), [], options)
    planning.planned.result()
    planning.stop()
    planning.finished.result()

for way_in, pinch in ((by_api, "4"), (by_command, "5"), (by_dialog, "6")):
    way_in(pinch)
    try:
        way_in("10")
    except api.SeavError as refusal:
        refusals.append(str(refusal))
by_command(None)
helps = [CliRunner().invoke(main, ["run", "--help"]).stdout, inspect.getdoc(api.Database.run)]
print(json.dumps([seen, refusals, helps, list(api.RunOptions.__annotations__)]))
"""


def python(code):
    command = [sys.executable, "-c", code]
    return subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT)


def test_one_new_line_gives_an_option_to_all_three_ways_in():
    for package in ("engine", "store", "seav_tui"):  # these copies come first on the path
        shutil.copytree(ROOT / package, package)
    declarations = Path("seav_tui/options/judging.py")
    place = "\n    offline: bool"
    declarations.write_text(declarations.read_text().replace(place, NEW_OPTION + place[1:]))

    result = python(THREE_WAYS_IN)
    assert result.returncode == 0, result.stderr
    seen, refusals, helps, typed = json.loads(result.stdout)
    assert seen == [4, 5, 6, 3]
    assert ["a whole number from 1 to 9" in each for each in refusals] == [True] * 3
    assert all("Pinches of salt." in each for each in helps)
    assert "[default: 3]" in helps[0]
    assert "pinch" in typed


@pytest.mark.parametrize("name", TASKS)
def test_a_command_and_its_method_have_the_same_options(name):
    kind, method = TASKS[name]
    parameters = {each.name for each in main.get_command(None, name).params}
    keywords = set(inspect.signature(getattr(api.Database, method)).parameters)
    assert set(kind.declared) <= parameters
    assert set(kind.declared) - keywords <= {"files", "output"}  # which it takes as paths


@pytest.mark.parametrize(
    "made",
    [
        RunOptions(where='-id:"a b"', evaluators="m1,m3", options={"a": "b=c"}, offline=True),
        RunOptions(temperature=0, max_calls=0, seed=-1, prompts={"m1": "my prompt.txt"}),
        ReportOptions(by=["a,b", "c"], compare="m1,m3", threshold={"m1": 0.5}, sections="asr,cost"),
        ReportOptions(threshold=0, everything=True, partial="drop"),
    ],
)
def test_options_are_read_back_from_their_words(made):
    assert type(made)().with_flags(shlex.join(made.as_words())) == made
    assert replace(made) == made


@pytest.mark.parametrize(
    ("typed", "says"),
    [
        ("--smaple 2", "Did you mean --sample?"),
        ("--sample", "--sample takes a value"),
        ("--offline=no", "--offline takes no value"),
        ("--sample 0", "--sample must be a whole number of 1 or more"),
        ("--option scoring", "--option must be of the form NAME=VALUE"),
        ("--where 'a", "No closing quotation"),
        ("--dry-run", "--dry-run is no option here"),
    ],
)
def test_a_mistake_on_the_dialogs_last_line_is_named(typed, says):
    with pytest.raises(UsageError, match=says):
        run_dialog.typed_options(
            dict.fromkeys(run_dialog.PLACEHOLDERS, "") | {run_dialog.MORE: typed}
        )


def test_the_help_lists_every_section_of_the_report():
    assert tuple(SECTIONS) == SECTION_NAMES
