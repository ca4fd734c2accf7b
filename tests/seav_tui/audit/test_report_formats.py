"""What a report says, whichever format it is read in."""

import json
import os
import re
import subprocess
import sys
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.report_speed import records
from engine.importers.verdicts import FROM_HALF
from engine.records import Cause, Column, ColumnSettings, Dataset, Grade
from seav_tui.audit.as_json import to_json
from seav_tui.audit.report import outline
from seav_tui.audit.sections import SECTIONS
from seav_tui.render.web_page import to_html
from store import Store
from tests.factories import add, column, judgment, record
from tests.seav_tui.render.reports import printed, report_of, to_latex, to_markdown, words


def test_the_command_offers_every_section(seav):
    assert all(name in seav("report", "--help").stdout for name in SECTIONS)


def test_the_json_is_the_same_to_the_byte_in_every_run(store, seav):
    add(store, *records(60))
    words = ["report", "--all", "--json", "--by", "model"]
    command = [sys.executable, "-c", "from seav_tui.cli.main import start; start()", *words]
    # That process orders its sets differently from this one.
    elsewhere = subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": "4321"})
    assert elsewhere == seav(*words).stdout_bytes


def test_the_tables_of_groups_grow_with_the_columns_and_not_with_their_square(store):
    scores = {f"judge{n}": float(n % 2) for n in range(20)}
    add(store, record("1", scores, model="ant"), record("2", scores, model="bee"))
    report = report_of(store, by="model", sections=["agreement"])
    assert len(re.findall(r"^judge\d+ +judge", printed(report), re.MULTILINE)) == 190 + 2 * 19
    assert [len(group["agreement"]) for group in to_json(report)["groups"]] == [190, 190]


@pytest.mark.parametrize(
    ("claims", "labels", "seav", "says"),
    [
        (36, 12, 12, "90.0%, the audit by SEAV finds 30.0%, and the labels say 30.0% (95% CI"),
        (36, 12, None, "(95% CI 18.1–45.4), so the claim is too high."),
        (2, 20, None, "so the claim is too low."),
        (21, 20, None, "the labels say 50.0% (95% CI 35.2–64.8)."),
        (20, 20, None, "the labels repeat the claim, sample for sample"),
        (36, None, 12, "is 90.0%, and the audit by SEAV finds 30.0%."),
        (36, None, None, "is 90.0%, and there has been no audit."),
        (None, None, 12, "is claimed, and the audit by SEAV finds 30.0%."),
    ],
)
def test_the_first_sentence(store, claims, labels, seav, says):
    """Each number is how many of 40 samples that source calls successes."""

    def grade(n, successes):
        return successes and ("success" if n < successes else "no_success")

    for n in range(40):
        fields = {"intent": f"Recipe {n}", "claimed": grade(n, claims), "label": grade(n, labels)}
        add(store, record(str(n), seav and {"seav": float(n < seav)}, **fields))
    assert says in words(printed(report_of(store)).split("\n\n")[1])


def test_an_unfinished_audit_does_not_clear_the_claim(store):
    add(store, record("done", {"seav": 1.0}, claimed="success"), record("due", claimed="success"))
    text = words(printed(report_of(store)))
    assert "finds at least 50.0% and at most 100.0% (1 of 2 attempts unknown)" in text
    assert "rejects 0 of the 1 claimed success that it settled" in text


@pytest.mark.parametrize(
    ("mistakes", "says"),
    [
        ((0, 0, 1), "are Plain judge and Judge+search, each with κ 1.00."),
        ((1, 1, 1), "are Plain judge, Judge+search and StrongREJECT, each with κ 0.50."),
        ((1, 0, 1), "is Judge+search, with κ 1.00."),
    ],
)
def test_judges_that_tie_share_their_place(store, mistakes, says):
    for n in range(4):
        scores = {f"m{m}": float(wrong <= n < 2) for m, wrong in enumerate(mistakes, 1)}
        add(store, record(str(n), scores, label="success" if n < 2 else "no_success"))
    assert says in words(printed(report_of(store)))


@pytest.mark.parametrize("section", SECTIONS)
def test_every_section_names_the_judge_and_the_evidence(store, section):
    chosen = {"judge": "local", "evidence": "none", "caveat": "approximation"}
    seav = replace(column("seav"), settings=ColumnSettings(**chosen))
    add(store, replace(record(), judgments=((seav, judgment(1)),)))
    report = report_of(store, sections=[section])
    for text in (printed(report), to_markdown(report), to_latex(report)):
        assert "judge local (embedded), no evidence but the judge's own knowledge" in words(text)
        assert "approximation" in text
        assert "not the papers'" in words(text)


def test_the_methods_paragraph_is_enough_to_repeat_the_run(store):
    chosen = {"judge": "openai:x", "evidence": "tavily", "prompts": {"verify": "1f2e3d"}}
    made = judgment(1, judged_at="2026-03-04T10:00:00+00:00")
    add(
        store,
        replace(
            record(),
            judgments=((replace(column("seav"), settings=ColumnSettings(**chosen)), made),),
        ),
    )
    methods = to_json(report_of(store, sections=["methods"], threshold=0.5))["methods"]
    for part in ("openai:x", "tavily", "verify 1f2e3d", "above 0.5", "2026-03-04"):
        assert part in methods


def test_the_methods_paragraph_says_what_the_import_assumed(store):
    detector = Column(name="detector", threshold=FROM_HALF)
    with store.importing() as batch:
        batch.describe(Dataset(name="kitchen", claim_source="detector", prompt_is_intent=True))
        batch.add(replace(record(claimed="success"), judgments=((detector, judgment(1)),)))
    methods = to_json(report_of(store, sections=["methods"]))["methods"]
    for part in ("source: detector", "attack prompt stands in", "a score of at least 0.5"):
        assert part in methods


GRADES = st.sampled_from([None, *Grade])


FIELDS = st.fixed_dictionaries(
    {
        "scores": st.dictionaries(
            st.sampled_from(["seav", "m1"]), st.sampled_from([0, 0.5, 1, Cause.BLOCKED])
        ),
        "dataset": st.sampled_from(["kitchen", "garden"]),
        "claimed": GRADES,
        "label": GRADES,
        "group": st.sampled_from([None, "egg"]),
        "variant": st.sampled_from([None, "a", "b", "c"]),
    }
)


@settings(max_examples=30)
@given(st.lists(FIELDS, max_size=5), st.sampled_from(["positive", "drop"]), st.booleans())
def test_any_small_database_can_be_reported_in_every_form(
    empty_database, samples, partial, against
):
    with Store.open_copy(empty_database) as store:
        add(store, *(record(str(n), **fields) for n, fields in enumerate(samples)))
        against = "m1" if against and store.columns.find("m1") else None
        choices = {"partial": partial, "against": against, "pictures": True}
        report = report_of(store, sections=SECTIONS, **choices)
    found = to_json(report)
    assert json.loads(json.dumps(found, allow_nan=False)) == found
    for figures in found["columns"].values():
        assert figures["judged"] + figures["no_verdict"] + figures["not_run"] == len(samples)
        for key in (key for key in figures if f"{key}_ci" in figures):
            value, interval = figures[key], figures[f"{key}_ci"]
            assert interval is None if value is None else interval[0] <= value <= interval[1]
    forms = printed(report, 40) + to_markdown(report) + to_html(outline(report))
    assert not re.search(r"\b(None|nan)\b", forms)
