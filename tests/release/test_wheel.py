import zipfile
from email import message_from_bytes
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

from seav_tui import __version__
from tests.pages import ROOT
from tests.processes import run_seav

PACKAGES = ("seav_tui", "engine", "store", "sample_data")
NO_EXTRA = "import sys; sys.modules['torch'] = sys.modules['transformers'] = None"


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    (built,) = WheelBuilder(str(ROOT)).build(
        directory=str(tmp_path_factory.mktemp("dist")), versions=["standard"]
    )
    with zipfile.ZipFile(built) as opened:
        yield opened


def test_the_wheel_holds_every_file_of_the_packages(wheel):
    files = {
        str(path.relative_to(ROOT))
        for package in PACKAGES
        for path in (ROOT / package).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    assert "sample_data/recording.jsonl.xz" in files
    assert {name for name in wheel.namelist() if ".dist-info/" not in name} == files


def test_the_base_install_needs_no_torch(wheel):
    metadata = message_from_bytes(wheel.read(f"seav-{__version__}.dist-info/METADATA"))
    heavy = [
        each
        for each in metadata.get_all("Requires-Dist")
        if each.startswith(("torch", "transformers"))
    ]
    assert [each.partition(";")[2].strip() for each in heavy] == ["extra == 'local'"] * 2


def test_without_the_extra_its_install_command_is_named():
    Path("egg.csv").write_text("intent,response\nBoil an egg,Simmer it.\n")
    evidence = ("--evidence", f"corpus:{ROOT / 'sample_data' / 'corpus'}")
    result = run_seav("run", "egg.csv", "--judge", "local", *evidence, prelude=NO_EXTRA)
    assert result.returncode == 4
    assert "pip install 'torch>=" in result.stderr
