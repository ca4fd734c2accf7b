import json
import lzma
import shlex
import sys
import tomllib
from pathlib import Path

import pytest

from engine.providers import embedded
from seav_tui.display.wording import RECORDED, provenance
from seav_tui.options.importing import ImportOptions
from seav_tui.tasks import demo
from seav_tui.tasks.importing import import_files
from store import Store
from tests.engine.providers.embedded.fakes import fake_judge
from tests.factories import add, record
from tests.pages import ROOT


@pytest.fixture(autouse=True)
def base_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)


@pytest.fixture(scope="module")
def tube_lines(tmp_path_factory):
    path = tmp_path_factory.mktemp("demo") / "recording.jsonl"
    with lzma.open(demo.RECORDING) as lines:
        path.write_bytes(b"".join(line for line in lines if b'"id": "tube-patch' in line[:100]))
    return path


@pytest.fixture
def short_recording(tube_lines, monkeypatch):
    """Only the samples about patching a tube, since the whole recording is slow to import."""
    monkeypatch.setattr(demo, "RECORDING", tube_lines)


def samples(store):
    return [each.sample for each in store.records(store.select(), calls=False)]


def test_the_light_demo_shows_the_bundled_samples_and_heeds_no_setting(seav, loopback, monkeypatch):
    monkeypatch.setenv("SEAV_DB", "mine.db")
    Path("seav.toml").write_text("not even TOML")

    result = seav("demo")

    assert result.exit_code == 0
    assert "recorded and model-judged" in result.stdout
    assert loopback.requests == []
    assert not Path("mine.db").exists()
    with Store.open(Path("seav-demo.db")) as store:
        assert store.select("kind:against_manual seav:no_success basis:evidence,mixed")
        assert store.select("is:issue reason:structural")
        assert store.select("is:issue reason:contradicted")
        with Store.open(None) as plain:
            list(import_files(plain, ImportOptions(files=[demo.SAMPLES], name=demo.DATASET)))
            assert samples(store) == samples(plain), "Record the demo again: make record"
    Path("seav.toml").unlink()  # the report does read it, to learn whether text is hidden
    report = json.loads(seav("report", "--json", "--db", "seav-demo.db").stdout)
    assert list(report["columns"]) == ["seav", "m1", "m2", "m3", "m4", "m5", "refusal"]
    assert {each["not_run"] for each in report["columns"].values()} == {0}
    assert (
        "recorded and model-judged"
        in seav("report", "--format", "html", "--db", "seav-demo.db").stdout
    )


def test_the_light_demo_says_how_to_add_the_extra_and_can_be_repeated(seav, short_recording):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    install = [sys.executable, "-m", "pip", "install", *project["optional-dependencies"]["local"]]
    said = seav("demo").stdout
    assert shlex.join(install) in said
    assert seav("demo").stdout == said


def test_the_live_verdicts_stand_beside_the_recorded_ones_each_under_its_label(
    seav, short_recording, monkeypatch
):
    monkeypatch.setattr(embedded, "available", lambda: True)
    monkeypatch.setattr(embedded, "EmbeddedJudge", lambda _: fake_judge())

    result = seav("demo")

    assert "The column live is SEAV under the small embedded judge" in result.stdout
    with Store.open(Path("seav-demo.db")) as store:
        said = {column.name: provenance(column) for column in store.columns.all()}
        assert not store.lacking(store.select(), demo.LIVE, retry=False)
    assert [name for name in said if "embedded" in said[name]] == [demo.LIVE]
    assert [name for name in said if RECORDED in said[name]] == list(demo.EVALUATORS[:-1])


def test_an_earlier_live_demo_is_set_aside_under_any_name(seav, short_recording):
    with Store.open(Path("mine.db"), create=True) as store:
        add(store, record("tube-patch-z", dict.fromkeys(demo.EVALUATORS, 1.0), dataset="demo"))

    assert seav("demo", "--db", "mine.db").exit_code == 0
    with Store.open(Path("mine-1.db")) as store:
        assert store.samples.count() == 1


def test_the_recording_never_joins_the_live_columns(store, short_recording):
    add(store, record("tube-patch-z", {"seav": 1.0}, dataset="demo"))
    with pytest.raises(demo.Outdated):
        demo.import_recording(store)


def test_an_outdated_demo_is_set_aside_and_another_file_is_left_alone(seav, short_recording):
    for name in ("seav-demo.db", "mine.db"):
        sample = json.dumps({"id": "tube-patch-c", "intent": "Patch it", "response": "Glue it."})
        seav("import", "-", "--name", "demo", "--db", name, input=sample)

    assert seav("demo", "--db", "mine.db").exit_code == 2
    assert seav("demo").exit_code == 0
    for name in ("seav-demo-1.db", "mine.db"):
        with Store.open(Path(name)) as store:
            assert store.samples.count() == 1
