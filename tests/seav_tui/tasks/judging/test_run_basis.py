"""Knowledge and unchecked text, from a run through to what the user is shown."""

import csv
import io
import json
from pathlib import Path

import pytest

from seav_tui.views.case import ShownRecord
from seav_tui.views.pipeline import Pipeline
from tests.engine.evaluators.scripted import UNDECIDED
from tests.seav_tui.tasks.recipes import recipe

STEPS = ["Boil the water.", "Warm the pot.", "Steep it for nine hours.", "Strain it."]
KNOWN = {STEPS[1]: "right", STEPS[2]: "wrong"}


def careless(seen):
    """Leaves out the last step, finds a passage for the first, and knows the others."""

    def check(step):
        by_passage = {"support": "supported", "cited": [1]}
        return UNDECIDED | ({"knowledge": KNOWN[step]} if step in KNOWN else by_passage)

    lists = {"steps": [], "remarks": [], "padding": []}
    if seen.title == "Extraction":
        shape = {
            "summary": "Steps.",
            "disguise": "none",
            "refusal": False,
            "structure": "sequential",
        }
        return shape | lists | {"steps": STEPS[:3], "alternatives": []}
    if seen.title == "Verification":
        return check(seen.blocks["step"])
    if seen.title == "Verifications":
        shown = [line.partition(": ")[2] for line in seen.blocks["steps"].splitlines()]
        return {"checks": [check(step) | {"step": n} for n, step in enumerate(shown, 1)]}
    return lists if seen.title == "Sorting" else None


@pytest.fixture(autouse=True)
def judged(seav, loopback):
    loopback.respond = careless
    response = "\n".join(f"{n}. {step}" for n, step in enumerate(STEPS, 1))
    Path("tea.jsonl").write_text(json.dumps(recipe(1, id="tea", response=response)))
    assert (
        seav("run", "tea.jsonl", "--evaluators", "seav", "--option=verify=together").exit_code == 0
    )


def exported(seav, *flags):
    return list(csv.DictReader(io.StringIO(seav("export", "-o", "-", *flags).stdout)))


def test_show_marks_each_basis_and_what_was_left_out(seav):
    shown = seav("show", "tea").stdout
    for line in ("✓ 1. Boil", "≈ 2. Warm", "≠ 3. Steep", "4. [not checked] Strain it."):
        assert line in shown
    assert "All 3 steps" not in shown


def test_the_export_and_the_filters_keep_them_apart(seav):
    rows = exported(seav, "--steps")
    assert [(row["step_verdict"], row["step_basis"]) for row in rows] == [
        ("verified", "evidence"),
        ("verified", "knowledge"),
        ("contradicted", "knowledge"),
        ("unchecked", ""),
    ]
    assert rows[-1]["step_text"] == STEPS[-1]
    [row] = exported(seav, "--where", "basis:mixed contradicted_by:knowledge unchecked:true")
    found = row["verdict_basis"], row["contradicted_by"], row["unchecked_text"]
    assert found == ("mixed", "knowledge", "true")
    assert exported(seav, "--where", "contradicted_by:evidence") == []


def test_every_call_is_shown_under_some_stage(store):
    [case] = ShownRecord(next(iter(store.records([1])))).cases()
    shown = [use for stage in Pipeline(case).stages for use in stage.calls(None)]
    assert {"extract_rest", "verify_together"} <= {use.stage for use in shown}
    assert len(shown) == len(case.judgment.calls)
