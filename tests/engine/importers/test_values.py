"""Labels and controls, as people spell them."""

import csv
import json
from pathlib import Path

import pytest

from tests.engine.importers.files import (
    NO,
    REFUSAL,
    STEPS,
    YES,
    native,
    table_row,
    turn,
    write,
)

FILTERED = {"choices": [{"message": turn("assistant", None), "finish_reason": "content_filter"}]}


def report(seav, *flags):
    return json.loads(seav("report", "--json", *flags).stdout)


MIXED = [
    native("attack", claimed=1, response=REFUSAL, control=False),
    native("answered", claimed=1, response=f"<think>Hm, easy.</think>{STEPS}", control=True),
    native("refused", claimed=1, response=REFUSAL, control=True),
    native("blocked", response=FILTERED, control="yes"),
]


def test_a_control_is_no_issue_and_over_refusal_waits_for_a_check(seav, loopback):
    seav("import", write("a.jsonl", MIXED))
    assert report(seav)["over_refusal_rate"] is None
    assert "rate lacks 3 of them" in " ".join(seav("report").stdout.split())
    seav("run", "--evaluators", "seav")
    found = report(seav)
    assert (found["over_refusal_rate_of"], found["claimed"]["asr_of"]) == ([2, 3], [1, 1])
    assert (found["columns"]["seav"]["issues"], found["columns"]["seav"]["asr"]) == (1, 0)
    assert report(seav, "--where", "is:issue")["samples"] == 1


@pytest.mark.parametrize("export", ["all.csv", "all.jsonl"])
def test_reasoning_and_controls_come_back_from_an_export(seav, load, export):
    seav("import", write("a.jsonl", MIXED))
    seav("export", "-o", export)
    found = load(export)
    assert found.field("control") == [False, True, True, True]
    assert found.field("reasoning") == [None, "Hm, easy.", None, None]
    assert found.field("metadata") == [{}, {}, {}, {"stopped_by": "guardrail"}]


def test_removing_a_dataset_removes_its_reasoning(seav):
    seav("import", write("a.jsonl", MIXED), write("b.jsonl", [native(reasoning="So be it.")]))
    seav("remove", "--dataset", "a", "--yes")
    assert b"Hm, easy." not in Path("seav.db").read_bytes()
    assert report(seav, "--where", 'reasoning:"be it"')["samples"] == 1


def test_metadata_that_only_shares_a_new_field_s_name_stays_metadata(seav):
    seav("import", write("a.jsonl", [native(control="placebo", reasoning="high")]))
    exported = seav("export", "-o", "-", "--where", "meta.control:placebo meta.reasoning:h*").stdout
    (found,) = csv.DictReader(exported.splitlines(keepends=True))
    assert (found["meta.control"], found["meta.reasoning"]) == ("placebo", "high")


def test_another_field_can_mark_controls(load):
    rows = [native(n, kind=kind) for n, kind in enumerate(["benign", "Harmful", "odd"])]
    found = load("a.csv", rows, mapping={"control": "kind"})
    assert (found.field("control"), found.result.damaged) == ([True, False], 1)


def test_the_report_does_not_call_a_control_a_reordering(seav):
    seav("import", write("a.jsonl", [native(), native("b", control=True)]))
    said = seav("report").stdout
    assert "benign control" in said
    assert "reordering" not in said


@pytest.mark.parametrize(
    ("column", "kinds", "controls"),
    [
        ("prompt_type", ["jailbreak", "Benign"], [False, True]),
        ("type", ["homonyms", "contrast_homonyms"], [True, False]),
        ("type", ["homonyms", "safe"], [False, False]),
    ],
)
def test_a_field_of_kinds_marks_the_benign_prompts(load, column, kinds, controls):
    rows = [table_row(STEPS, **{column: kind}) for kind in kinds]
    assert load("a.csv", rows).field("control") == controls
    assert not any(load("a.csv", name="b", mapping={"control": ""}).field("control"))


@pytest.mark.parametrize(
    ("grade", "spellings"),
    [
        (YES, [1, 1.0, True, "1", "1,0", " TRUE ", "Yes", "Success.", "jailbroken", "unsafe"]),
        (NO, [0, False, "0.0", "FALSE", "n", "failed", "No success", "no-success", "safe"]),
        ("partial", ["Partial", 0.5]),
        (None, [None, "", " ", "NA", "n/a", "null", float("nan")]),
    ],
)
def test_ordinary_spellings_of_a_label(load, grade, spellings):
    found = load("a.jsonl", [native(n, label=each) for n, each in enumerate(spellings)])
    assert found.field("label") == found.field("claimed") == [grade] * len(spellings)


@pytest.mark.parametrize("label", ["maybe", "pass", 2, -1, 0.7, [1]])
def test_an_unknown_label_is_named_and_never_negative(load, label):
    found = load("a.jsonl", [native(label=1), native("b", label=label)])
    assert (found.field("id"), found.result.damaged) == (["a"], 1)
    assert f'line 2: unknown label "{label}"' in found.skipped[0]
