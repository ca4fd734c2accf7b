"""The files that a report is written to."""

from pathlib import Path

import pytest

from tests.factories import add, record
from tests.seav_tui.views.cases import contradicted, procedure


@pytest.mark.parametrize(
    ("name", "opening"),
    [("r.HTML", "<!doctype"), ("r.md", "# Audit"), ("r.tex", "% Needs"), ("r.json", "{")],
)
def test_a_files_name_gives_its_format_and_a_gate_still_counts(store, seav, name, opening):
    add(store, procedure("sound"))
    result = seav("report", "-o", name, "--max-asr", "0.5")
    assert (result.exit_code, result.stdout) == (5, "")
    assert Path(name).read_text("utf-8").startswith(opening)


def test_a_page_with_text_is_for_its_owner_alone(store, seav):
    add(store, contradicted())
    seav("report", "-o", "report.html", "--with-text")
    assert Path("report.html").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("words", "says"),
    [
        ("report -o report.docx", "Cannot tell the format"),
        ("report --format html -o seav.db", "is a database"),
        ("report -o missing/report.html", "Cannot write"),
        ("report --figures seav.db/figures", "Cannot make"),
        ("show s1 --svg graph.svg", "no graph to show"),
    ],
)
def test_a_wrong_call_says_what_is_wrong(store, seav, words, says):
    add(store, record(scores={"m1": 1}))
    result = seav(*words.split())
    assert (result.exit_code, says in result.stderr) == (2, True)
