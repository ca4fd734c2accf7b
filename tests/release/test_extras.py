import tomllib
from pathlib import Path

from engine.extras import EXTRAS


def test_the_install_hints_name_what_the_extras_hold():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    declared = project["optional-dependencies"]
    assert {name: tuple(declared[name]) for name in EXTRAS} == EXTRAS
