"""The papers' tables. `tests/jobs` follows their page from import to LaTeX."""

import re
from dataclasses import replace

import pytest

from engine.records import Cause, Column
from seav_tui.audit.sections.papers import TABLES
from seav_tui.options.reporting import TABLE_NAMES
from tests.factories import add, judgment, record


def cells(latex):
    """Each row's cells, by its name. The lines of intervals have none."""
    rows = (line.split(" & ") for line in re.findall(r"(?m)^(\S.* & .*) \\\\$", latex))
    return {name: [cell.replace("\\%", "") for cell in rest] for name, *rest in rows}


def test_every_table_can_be_asked_for():
    assert tuple(TABLES) == TABLE_NAMES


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


def test_a_column_that_a_user_named_goes_by_its_evaluator(store, seav):
    names = {"seav": "seav", "v2_seav": "seav", "v2_m3": "m3", "house_rules": "mine"}
    columns = [Column(name=name, evaluator=evaluator) for name, evaluator in names.items()]
    judgments = tuple((each, judgment(1)) for each in columns)
    add(store, replace(record(label="success"), judgments=judgments))
    text = seav("report", "--table", "accuracy", "--format", "latex").stdout
    assert list(cells(text))[1:] == ["SEAV", r"SEAV (v2\_seav)", "StrongREJECT", r"house\_rules"]
    assert "v2_m3 (StrongREJECT)" in text
