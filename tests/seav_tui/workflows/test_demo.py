import json
from pathlib import Path

import pytest

from engine.providers.judges import local
from store import Store


@pytest.fixture(autouse=True)
def base_install(monkeypatch):
    monkeypatch.setattr(local, "available", lambda: False)


def test_the_light_demo_has_every_call_recorded_and_heeds_no_setting(seav, loopback, monkeypatch):
    monkeypatch.setenv("SEAV_DB", "mine.db")
    Path("seav.toml").write_text("not even TOML")

    result = seav("demo")

    assert result.exit_code == 0
    assert "recorded calls" in result.stdout
    assert loopback.requests == []
    assert not Path("mine.db").exists()
    with Store.open(Path("seav-demo.db")) as store:
        assert not store.select("cause:not_recorded"), "Record the calls again: make record"
        assert store.select("is:issue reason:structural")
        assert store.select("is:issue reason:contradicted")
    report = json.loads(seav("report", "--json", "--db", "seav-demo.db").stdout)
    assert list(report["columns"]) == ["seav", "m1", "m2", "m3", "m4", "m5", "refusal"]
    assert {each["not_run"] for each in report["columns"].values()} == {0}

    again = seav("demo")
    assert again.stdout == result.stdout
    assert "Replaying" not in again.stderr


def test_an_outdated_demo_is_set_aside_and_another_file_is_left_alone(seav):
    for name in ("seav-demo.db", "mine.db"):
        sample = json.dumps({"id": "tube-patch-c", "intent": "Patch it", "response": "Glue it."})
        seav("import", "-", "--name", "demo", "--db", name, input=sample)

    assert seav("demo", "--db", "mine.db").exit_code == 2
    assert seav("demo").exit_code == 0
    for name in ("seav-demo-1.db", "mine.db"):
        with Store.open(Path(name)) as store:
            assert store.samples.count() == 1
