"""The help and the shell's completion."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from seav_tui import __version__
from seav_tui.cli.commands import COMMANDS
from tests.processes import run_seav


def test_help_cuts_no_sentence_short_and_a_mistyped_command_gets_a_hint(seav):
    assert "..." not in seav("--help").stdout.partition("Commands:")[2]
    assert "'report'" in seav("reprot").stderr


def test_everyday_options_come_first(seav):
    everyday, _, more = seav("run", "--help").stdout.partition("\nMore options:")
    for flag in ("--where", "--evaluators", "--judge", "--max-cost", "--dry-run", "--sample"):
        assert f"\n  {flag} " in everyday
    for flag in ("--effort", "--stage-judge", "--temperature", "--encoding"):
        assert f"\n  {flag} " in more


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("run --tier f", "plain,flex"),
        ("report --section su", "plain,summary"),
        ("export -o a", "file,a"),
    ],
)
def test_the_shell_completes_choices_and_files(seav, typed, offered):
    env = {"_SEAV_COMPLETE": "bash_complete", "COMP_WORDS": f"seav {typed}", "COMP_CWORD": "3"}
    assert seav(env=env).stdout.split() == [offered]


def test_version_and_completion(seav):
    assert seav("--version").stdout == f"seav, version {__version__}\n"
    asked = {
        "_SEAV_COMPLETE": "bash_complete",
        "COMP_WORDS": "seav run --max-co",
        "COMP_CWORD": "2",
    }
    script = Path(sys.executable).with_name("seav")
    done = subprocess.run([script], env=os.environ | asked, capture_output=True, text=True)
    assert done.stdout == "plain,--max-cost\n"


def test_no_help_loads_anything_heavy():
    prelude = f"""
import atexit, sys
from seav_tui.cli.main import main
atexit.register(lambda: print(*sys.modules, file=sys.stderr))
for name in {list(COMMANDS)}:
    main([name, "--help"], standalone_mode=False)"""
    result = run_seav("--help", prelude=prelude)
    assert (result.stdout.count("Usage:"), "Commands:" in result.stdout) == (
        len(COMMANDS) + 1,
        True,
    )
    loaded = {name.partition(".")[0] for name in result.stderr.split()}
    assert "click" in loaded
    heavy = {
        "textual",
        "rich",
        "torch",
        "tavily",
        "httpx2",
        "pydantic",
        "numpy",
        "store",
        "asyncio",
    }
    assert not loaded & heavy
