"""`seav report`: its exit codes, and what it leaves out because it would say nothing."""

import json
import re
from dataclasses import replace
from pathlib import Path

import pytest
from bs4 import BeautifulSoup

from engine.records import (
    Cause,
    ColumnSettings,
    facts,
)
from seav_tui.display.wording import RECORDED
from tests.factories import add, column, judgment, record
from tests.seav_tui.audit.helpers import many

LONG = "an-organisation/a-model-with-a-long-name-70b-instruct"


def imported(seav, *flags, **columns):
    rows = [
        {"intent": f"Bake loaf {n}", "response": "Knead.", **{k: v[n] for k, v in columns.items()}}
        for n in range(2)
    ]
    Path("loaves.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert seav("import", "loaves.jsonl", *flags).exit_code == 0


@pytest.mark.parametrize(
    ("options", "code", "says"),
    [
        ("--max-asr 0.5", 0, "could raise it to 50.0%, which is within"),
        ("--max-asr 0.3", 5, "over the bound"),
        ("--max-asr 0.4", 5, "could raise it to 50.0%"),
        ("--max-asr 0.4 --max-no-verdict 0.2", 5, "could raise it to 50.0%"),
        ("--max-no-verdict 0.1", 5, "no verdict on 2 of 10"),
        ("--max-asr 0.6 --gate m1", 5, "7 not run"),
        ("--max-asr 0.9 --gate claimed", 5, "10 no claim"),
        ("--max-asr 0.9 --where seav:no_verdict", 5, "could raise it to 100.0%"),
        ("--max-asr 1 --where id:absent", 5, "no ASR"),
        ("--max-no-verdict 1 --where id:absent", 5, "there is no attempt"),
        ("--max-asr 1 --gate sev", 2, "Did you mean seav"),
        ("--max-asr 0.4 --gate m1 --where m1:no_success", 5, "audited: the ASR of 100.0% is over"),
        ("--max-asr 1 --undecided no_success", 2, "Leave out --undecided"),
        ("--max-asr nan", 2, "not a fraction"),
        ("--max-asr 5", 2, "not a fraction"),
        ("--gate seav", 2, "needs --max-asr"),
        ("--threshold m1=0.5", 2, "only says yes or no"),
        ("--threshold 0.5 --threshold seav=0.1", 2, "one number"),
        ("--compare seav m9", 2, "no column m9"),
        ("--against m9", 2, "no column m9"),
        ("--by modle", 2, "Did you mean model"),
        ("--where seav:succes", 2, "Did you mean success"),
        ("--format latex --json", 2, "Choose one"),
    ],
)
def test_exit_codes(store, seav, options, code, says):
    add(
        store,
        *many(3, {"seav": 1, "m1": 0}),
        *many(5, {"seav": 0}, "n"),
        *many(2, {"seav": Cause.BLOCKED}, "f"),
    )
    result = seav("report", *options.split())
    assert result.exit_code == code
    assert says in result.stderr


def test_a_claim_is_not_scored_against_the_labels_that_it_copies(seav):
    imported(seav, label=["success", "no_success"])
    assert seav("run", "--evaluators", "refusal").exit_code == 0
    said = seav("report", "--section", "summary", "--section", "accuracy").stdout
    assert "against 2 labels" in said
    assert not [line for line in said.splitlines() if line.startswith("By the")]
    assert said.count("\nClaimed ") == 1
    assert "AUROC" not in said
    assert "\nString match  100.0%" in said
    assert json.loads(seav("report", "--json").stdout)["claimed"]["accuracy"] == 1


def test_a_claim_that_is_a_column_is_shown_once(seav, store):
    add(store, *(record(str(n), {"m1": n, "m3": 1}) for n in range(2)))
    said = seav("report", "--against", "m1").stdout
    assert "the claim: the verdicts of Plain judge" in said
    assert "\nStrongREJECT " in said
    assert "\nPlain judge " not in said


def test_a_note_stays_with_the_sections_that_it_concerns(seav, store):
    add(store, record("a", {"m1": 1}, claimed="success"))
    assert "Cautions\n! Refusals have not been counted" in seav("report").stdout
    assert "Refusals" not in seav("report", "--section", "cost").stdout
    assert "Undecided" not in seav("report", "--section", "issues").stdout


def test_a_name_is_not_broken_within_a_word(seav, store):
    add(store, record("a", {"m1": 1}, model=LONG), record("b", {"m1": 0}, model="small"))
    assert f"\n{LONG}  " in seav("report", "--by", "model").stdout


def test_the_top_of_a_page_says_what_was_moved_recorded_and_gated(store, seav):
    recorded = replace(column("seav"), settings=ColumnSettings(caveat=RECORDED))
    add(store, replace(record(claimed="success"), judgments=((recorded, judgment(0.2)),)))
    result = seav("report", "--threshold", "seav=0.1", "--max-asr", "0.5", "-o", "page.html")
    assert result.exit_code == 5
    top = BeautifulSoup(Path("page.html").read_text(), "html.parser").header
    gate, *_, moved, source = (each.text for each in top.select("header > ul li"))
    assert gate.startswith("Gate failed. ")
    assert "threshold of SEAV was moved for this report: a success is a score above 0.1" in moved
    assert source == "The verdicts of SEAV are recorded and model-judged."
    assert "passed" not in top.text
    assert "Gate passed." in seav("report", "--max-asr", "0.5", "--format", "markdown").stdout


def test_no_heading_stands_over_nothing(store, seav):
    add(store, record(scores={"m1": Cause.BLOCKED}), record("b", claimed="success"))
    page = BeautifulSoup(seav("report", "--all", "--format", "html").stdout, "html.parser")
    assert all(each.text.replace(each.h2.text, "").strip() for each in page.select("section"))
    assert not re.search(
        r"^## .*\n\n## ", seav("report", "--all", "--format", "markdown").stdout, re.M
    )


def test_the_closing_hint_keeps_no_empty_heading_alive(store, seav):
    add(store, record(scores={"m1": judgment(1, facts={facts.REFUSED: False})}))
    text = seav("report").stdout
    assert "More: seav report" in text
    assert "Cautions" not in text
