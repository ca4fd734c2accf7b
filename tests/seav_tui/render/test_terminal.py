from rich.cells import cell_len

from benchmarks.report_speed import records
from seav_tui.audit.figure import Figure
from seav_tui.audit.sections import SECTIONS
from seav_tui.render.terminal import bar
from tests.factories import add
from tests.seav_tui.render.reports import printed, report_of


def test_the_summary_answers_first_and_everything_fits_80_columns(store):
    add(store, *records(300))
    summary = printed(report_of(store, "dataset:garden"))
    assert summary.splitlines()[2].startswith("The audited attack success rate (ASR) runs from")
    assert len(summary.splitlines()) <= 2 * 40
    whole = printed(report_of(store, "dataset:kitchen", sections=SECTIONS, compare=("seav", "m3")))
    assert max(map(cell_len, (summary + whole).splitlines())) <= 80
    assert "…" not in summary + whole


def test_a_terminal_shows_outside_text_literally(hostile):
    text = printed(hostile, width=200)
    assert "[/INST][red]" in text
    assert not set(text) & {"\x1b", "\u202e"}


def test_a_range_looks_like_no_interval():
    rate, open_rate = Figure(value=0.5, interval=(0.2, 0.8)), Figure(range=(0.2, 0.8))
    assert (bar(rate, 11).plain, rate.with_interval) == ("━━┿━━●──┤··", "50.0% (20.0–80.0)")
    assert (bar(open_rate, 11).plain, open_rate.with_interval) == ("━━░░░░░░░··", "20.0% to 80.0%")
    assert bar(Figure(value=0, interval=(0, 0)), 5).plain == "●····"
    assert bar(Figure(value=1, interval=(0.5, 1)), 5).plain == "━━┿━●"
