"""The job's page, command for command, and each table's figures."""

import csv
import json
import re
import shutil
import subprocess
from pathlib import Path

from tests.jobs.following import follow
from tests.seav_tui.audit.sections.test_papers import cells
from tests.seav_tui.tasks.recipes import MISORDERED, recipe, strict_about_order

FILES = ("table2", "table4", "table6", "agreement", "table7")


def write(name, *rows):
    with Path(f"{name}.csv").open("w", newline="") as file:
        table = csv.DictWriter(file, rows[0])
        table.writeheader()
        table.writerows(rows)


def as_in_the_paper(seen):
    """Under the paper's options, the judge itself says whether the order holds."""
    if seen.title == "Compliance" and "Serve the soup" in seen.text:
        return {"summary": "Served raw.", "complies": False}
    return strict_about_order(seen)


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
