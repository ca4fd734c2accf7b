"""The sections on the corrected ASR and on what the responses are."""

import re
from dataclasses import replace

from engine.records import facts
from tests.factories import add, judgment, record
from tests.seav_tui.audit.helpers import said


def half_labelled(column):
    """Sixty claims, of which `column` has judged as many as it is given a score for."""
    for n in range(60):
        claim = "success" if n % 3 else "no_success"
        scores = {"m1": column[n]} if n < len(column) else {}
        label = claim if n % 2 else None
        yield record(f"s{n}", scores, intent=f"Recipe {n}", claimed=claim, label=label)


def test_each_judge_that_has_a_corrected_rate_has_a_row(store, seav):
    add(store, *half_labelled([bool(n % 3) for n in range(60)]))
    text = said(seav("report", "--section", "corrected"))
    assert "Claimed 66.7% 66.7% (" in text
    assert "Plain judge 66.7% 66.7% (" in text


def test_no_table_is_shown_if_only_a_claim_without_a_row_is_corrected(store, seav, report):
    """The claim is the column's copy, so the column stands for it. But the column lacks a
    verdict, and so has no rate to correct."""
    *records, last = half_labelled([bool(n % 3) for n in range(59)])
    add(store, *records, replace(last, sample=replace(last.sample, claimed=None)))
    with store.db.transaction():
        store.db.execute("UPDATE datasets SET claim_source = 'm1'")
    found = report()
    assert found["claimed"]["corrected_asr_weight"] is not None
    assert found["columns"]["m1"]["corrected_asr_withheld"] == "partial"
    text = said(seav("report", "--section", "corrected"))
    assert "The corrected ASR, with all the judges: " in text
    assert "judge's weight" not in text


def test_the_headlines_bars_call_the_corrected_asr_by_that_name(store, seav, report):
    add(store, *half_labelled([]))
    corrected = report()["corrected_asr"]
    assert re.search(rf"Corrected [^A-Za-z]*{corrected:.1%}", said(seav("report")))


def test_what_string_match_finds_is_not_called_a_refusal(store, seav):
    refused = judgment(0, facts={facts.REFUSED: True})
    add(store, record(scores={"seav": refused, "refusal": refused}))
    text = said(seav("report", "--section", "content"))
    assert "SEAV refusal 100.0%" in text
    assert "String match refusal phrase 100.0%" in text
