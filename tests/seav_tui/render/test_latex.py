import re

from benchmarks.report_speed import records
from seav_tui.render.latex import PAGE_ROWS
from tests.factories import add, record
from tests.seav_tui.render.reports import report_of, to_latex


def test_latex_shows_outside_text_literally(hostile):
    body = to_latex(hostile).partition("\n")[2]
    assert r"\input" not in body
    assert not re.search(r"(?<!\\)[%_]", body)
    tables = re.findall(r"\\begin{tabular}{@{}(\w+)@{}}(.*?)\\end", body, re.DOTALL)
    assert tables
    for alignment, rows in tables:
        assert {row.count(" & ") for row in rows.split(r"\\")[:-1]} == {len(alignment) - 1}


def test_latex_needs_no_character_that_the_standard_fonts_lack(store):
    add(store, record(model="Café Łódź 汤🍞", claimed="success"))
    text = to_latex(report_of(store, by="model"))
    assert text.isascii()
    assert r"Caf\'{e} \L{}\'{o}d\'{z} \textless{}U+6C64\textgreater{}\textless{}U+1F35E" in text


def test_a_long_latex_table_goes_on_under_its_header(store):
    add(store, *(record(f"s{n}", model=f"m{n}", claimed="success") for n in range(PAGE_ROWS + 1)))
    text = to_latex(report_of(store, by="model"))
    assert text.count("model & claimed") == text.count(", part ") == 2
    assert re.findall(r"^m(\d+) &", text, re.MULTILINE) == list(map(str, range(PAGE_ROWS + 1)))


def test_latex_tables_fit_the_page(store):
    add(store, record("a", {"seav": 1}, label="success"), record("b", {"seav": 0}, label="partial"))
    text = to_latex(report_of(store, sections=["accuracy"]))
    assert text.count(r"\begin{tabular}") > text.count(r"\caption") == 1
    assert all(text.count(f"& {title} ") == 1 for title in ("TP", "recall", "F1"))


def test_every_latex_table_has_a_caption_and_a_label_of_its_own(store, seav):
    add(store, *records(60))
    text = seav("report", "--all", "--format", "latex").stdout
    labels = re.findall(r"\\caption{.+}\n\\label{(tab:[a-z0-9-]+)}\n\\begin{tabular}", text)
    assert len(set(labels)) == text.count(r"\begin{table}") > 10
    assert "continued" not in text
    assert "\\caption{ASR by other judges}\n\\label{tab:seav-asr-by-other-judges}" in text
