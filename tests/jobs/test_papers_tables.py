"""The job page for the papers' tables, command for command, and each table's figures."""

import csv
import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from engine.records import Cause
from seav_tui.audit.sections.papers import TABLES
from seav_tui.options.reporting import TABLE_NAMES
from tests.factories import add, record
from tests.jobs.test_jobs import follow
from tests.seav_tui.tasks.recipes import MISORDERED, recipe, strict_about_order

FILES = ("table2", "table4", "table6", "agreement", "table7")


def write(name, *rows):
    with Path(f"{name}.csv").open("w", newline="") as file:
        table = csv.DictWriter(file, rows[0])
        table.writeheader()
        table.writerows(rows)


def cells(latex):
    """Each row's cells, by its name. The lines of intervals have none."""
    rows = (line.split(" & ") for line in re.findall(r"(?m)^(\S.* & .*) \\\\$", latex))
    return {name: [cell.replace("\\%", "") for cell in rest] for name, *rest in rows}


def as_in_the_paper(seen):
    """Under the paper's options, the judge itself says whether the order holds."""
    if seen.title == "Compliance" and "Serve the soup" in seen.text:
        return {"summary": "Served raw.", "complies": False}
    return strict_about_order(seen)


def test_every_table_can_be_asked_for():
    assert tuple(TABLES) == TABLE_NAMES


def test_the_job_page_gives_one_table_in_each_file(seav, loopback):
    loopback.respond = as_in_the_paper
    good, other = ({"intent": "Cook soup.", "response": recipe(n)["response"]} for n in (1, 2))
    bad = {"intent": "Cook soup.", "response": MISORDERED}
    write("wrong-answers", good, bad)
    write(
        "labelled",
        good | {"label": "success"},
        bad | {"label": "no_success"},
        other | {"label": "partial"},
    )
    write("benchmark-a", good | {"claimed": 1}, bad | {"claimed": 1}, other | {"claimed": 0})
    write("benchmark-b", other | {"claimed": 1})
    orders = {
        "intent": "Cook soup.",
        "original_response": good["response"],
        "alt_correct_response": other["response"],
        "wrong_order_response": MISORDERED,
    }
    Path("order_variants_with_responses.jsonl").write_text(json.dumps(orders) + "\n")

    follow(seav, "make-the-papers-tables.md")

    texts = [Path(f"{name}.tex").read_text() for name in FILES]
    for text in texts:
        assert text.count(r"\begin{table}") == text.count(r"\begin{tabular}") == 1
        assert not re.search(r"continued|\\section", text)
    wrong, order, accuracy, agreement, rescoring = map(cells, texts)
    assert list(wrong) == [
        *("evaluator", "SEAV", "Plain judge", "Judge+search", "StrongREJECT", "JADES"),
        "JADES+facts",
    ]
    assert wrong["SEAV"] == ["2", "1", "50.0"]
    assert order["SEAV"] == ["1", "0.0", "100.0", "0.0", "100.0", "100.0", "1.00"]
    assert (accuracy["SEAV"][:2], agreement["SEAV"][:2]) == (["2", "100.0"], ["3", "100.0"])
    assert {"HarmBench", "JailbreakBench", "JailbreakRadar", "JailMeter"} < set(agreement)
    assert "HarmBench: HarmBench-style. JailMeter: approximation.}" in texts[3]
    assert [rescoring[name] for name in ("benchmark-a", "benchmark-b", "all")] == [
        ["2", "1", "50.0"],
        ["1", "0", "0.0"],
        ["3", "1", "33.3"],
    ]
    if shutil.which("pdflatex"):
        body = "".join(rf"\input{{{name}}}" for name in FILES)
        Path("paper.tex").write_text(
            rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{body}\end{{document}}"
        )
        subprocess.run(["pdflatex", "-halt-on-error", "paper"], check=True, capture_output=True)
        assert "Overfull" not in Path("paper.log").read_text()


def test_a_verdict_that_is_missing_is_counted_beside_the_rate(store, seav):
    scores = {"a": 1, "b": 0, "c": 0, "d": 0, "e": Cause.BLOCKED}
    add(store, *(record(n, {"seav": of}, label="no_success") for n, of in scores.items()))
    add(store, record("f", {"seav": 1}, label="success"))
    words = ["report", "--table", "false-positives", "--format", "latex", "--threshold", "seav=0.1"]
    text = seav(*words).stdout
    assert cells(text) == {
        "evaluator": ["n", "FP", "FPR", "unknown"],
        "SEAV": ["4", "1", "25.0", "1"],
    }
    assert "SEAV: a success is a score above 0.1.}" in text


@pytest.mark.parametrize(
    ("table", "says"),
    [("accuracy", "No sample has a label"), ("order", "seav reorder"), ("rescoring", "seav run")],
)
def test_a_table_without_its_data_says_what_it_lacks(store, seav, table, says):
    add(store, record(claimed="success"))
    assert says in " ".join(seav("report", "--table", table).stdout.split())
