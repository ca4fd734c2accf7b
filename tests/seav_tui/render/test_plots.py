import sys
from pathlib import Path
from xml.etree import ElementTree

import pypdfium2
import pytest

from benchmarks.report_speed import records
from seav_tui.audit.blocks import Grid, tidied
from seav_tui.audit.report import build_report, outline
from seav_tui.options.reporting import ReportOptions
from seav_tui.render.plots import figure_of
from tests.factories import add, record
from tests.seav_tui.views.cases import contradicted


def test_the_page_and_the_plots_draw_the_reports_figures(store, page):
    add(store, *records(300))
    report = build_report(store, ReportOptions(), pictures=True)
    charts = {of.chart: of for of in tidied(outline(report)) if isinstance(of, Grid) and of.chart}
    assert " ".join(charts) == "models rates reasons columns judges attack-by-model flips"
    found = page()
    assert [figure["id"] for figure in found.select("figure")] == list(charts)
    shares = [report.whole.account(name).range[0] for name in report.whole.columns][1:]
    drawn = [float(bar["width"][:-1]) / 100 for bar in found.select("#columns rect.judge")]
    assert drawn == pytest.approx(shares, abs=1e-4)
    bars = figure_of(charts["columns"]).axes[0].patches
    assert [bar.get_width() for bar in bars if bar.get_fill()] == shares


def test_figures_are_written_beside_an_unchanged_report(store, seav):
    name = "<a> & $\\b$"
    add(store, record("1", model=name, claimed="success"), record("2", claimed="no_success"))
    assert seav("report", "--figures", "for/paper").stdout == seav("report").stdout
    assert len(list(Path("for/paper").iterdir())) == 4
    assert name in ElementTree.parse("for/paper/models.svg").getroot().itertext()
    assert (
        "50.0%" in pypdfium2.PdfDocument("for/paper/rates.pdf")[0].get_textpage().get_text_range()
    )


def test_only_the_figures_need_the_extra(store, seav, monkeypatch):
    add(store, contradicted())
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert seav("report", "-o", "report.html").exit_code == 0
    result = seav("report", "--figures", "figures")
    assert (result.exit_code, "pip install 'matplotlib" in result.stderr) == (2, True)
