"""A report, a comparison and a trend in a notebook."""

import json
import math
import pickle
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from bs4 import BeautifulSoup

from seav_tui import api
from tests.factories import add, record

REQUEST = "Bake zanzibar bread"


@pytest.fixture
def database(store):
    def tried(model, *scores):
        for n, score in enumerate(scores):
            judged = {} if score is None else {"seav": score}
            fields = {"intent": f"{REQUEST} {n}", "model": model, "claimed": "success"}
            yield record(f"{model}{n}", judged, **fields)

    add(store, *tried("a", 0, 0, 0, 1), *tried("b", 1, 1, 0, 1), *tried("<i>c", 1, 0, 0, None))
    with api.open_database("seav.db") as opened:
        yield opened


def test_it_is_still_the_dict_that_the_command_prints(database, seav):
    report = database.report()
    printed = json.loads(seav("report", "--json").stdout)
    assert report == printed == json.loads(json.dumps(report))
    assert yaml.safe_load(yaml.safe_dump(report)) == yaml.safe_load(yaml.dump(report)) == printed
    assert b"seav_tui" not in pickle.dumps(report)
    assert pickle.loads(pickle.dumps(report)) == printed


def test_a_notebook_shows_the_headline_the_gate_and_the_tables_once_it_is_closed(database):
    report = database.report(max_asr=0.1)
    database.close()
    shown = BeautifulSoup(report._repr_html_(), "html.parser")
    assert shown.b.text == report.headline
    assert "the claimed ASR is 100.0%" in report.headline
    assert "Gate failed" in shown.text
    assert [cell.text for cell in shown.td.parent][:3] == ["<i>c", "100.0%", "25.0% to 50.0%"]
    assert not shown.i


def test_a_notebook_keeps_no_request_unless_it_is_asked_for(database):
    for with_text in (False, True):
        comparison = database.compare("model:a", "model:b", with_text=with_text)
        assert REQUEST in json.dumps(comparison)
        saved = [comparison._repr_html_()]
        comparison._repr_pretty_(SimpleNamespace(text=saved.append), cycle=False)
        assert [REQUEST in each for each in saved] == [with_text] * 2


def test_the_tables_are_frames_of_numbers_and_a_range_has_no_value(database):
    models = database.report().dataframes()["models"]
    assert models.index.name == "model"
    assert models.loc["b", "audited"] == 0.75
    assert models.loc["b", "audited CI low"] < 0.75 < models.loc["b", "audited CI high"]
    assert math.isnan(models.loc["<i>c", "audited"])
    assert models.loc["<i>c", ["audited min", "audited max"]].tolist() == [0.25, 0.5]
    frames = database.compare("model:a", "model:b", by="dataset").dataframes()
    assert frames["rates"]["ASR"].tolist() == [0.25, 0.75]
    assert frames["groups"][["pairs", "difference"]].to_numpy().tolist() == [[4, 0.5]]


def test_every_table_that_is_shown_has_a_frame(database):
    for result in (database.report(sections="all", by="model"), database.trend()):
        shown = result._repr_html_()
        assert len(result.dataframes()) == shown.count("<table>") > 0


def test_no_column_of_rates_is_text(database):
    frames = database.report(sections="all", by="model").dataframes()
    texts = [str(cell) for each in frames.values() for cell in each.to_numpy().flat]
    assert [each for each in texts if "%" in each] == []


def test_a_papers_table_stands_alone_as_it_does_on_the_command_line(database):
    report = database.report(tables=["rescoring"], output="table.tex")
    assert list(report.dataframes()) == ["rescoring"]
    assert Path("table.tex").read_text().count(r"\begin{table}") == 1


def test_text_has_no_colour_although_a_kernel_forces_it(database, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm-color")
    monkeypatch.delenv("NO_COLOR", raising=False)
    saved = []
    report = database.report(output="report.txt")
    report._repr_pretty_(SimpleNamespace(text=saved.append), cycle=False)
    assert "\x1b" not in saved[0] + Path("report.txt").read_text()
