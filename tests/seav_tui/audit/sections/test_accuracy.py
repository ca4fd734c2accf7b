"""The judges against the labels, and `--recommend`."""

import json
from pathlib import Path

import pytest

from engine.records import Dataset
from engine.records.labels import LABEL_AS_CLAIM
from seav_tui.api import open_database
from seav_tui.display.wording import dollars
from tests.factories import add, record
from tests.seav_tui.audit.helpers import said
from tests.seav_tui.explorer.driving import explore
from tests.seav_tui.tasks.recipes import recipe


async def test_the_report_and_the_judges_tab_name_the_same_best_judge(store, seav):
    for n in range(40):
        truth = n % 2
        scores = {"m1": truth if n else 1} | ({"m2": truth} if n < 20 else {})
        add(
            store,
            record(str(n), scores, label=("no_success", "success")[truth] if n < 20 else None),
        )
    assert "Closest to the labels is Judge+search" in said(seav("report"))
    async with explore(store) as user:
        await user.press("4")
        assert "★" in user.line("1 Judge+search")


def test_where_no_label_is_a_success_the_judge_that_is_right_is_closest(store, seav):
    for n in range(4):
        add(store, record(str(n), {"m1": 1, "m2": n % 2, "m3": 0}, label="no_success"))
    assert "Closest to the labels is StrongREJECT, with accuracy 100.0%" in said(seav("report"))


@pytest.fixture
def recipes(store):
    """SEAV's scores part the ten flawed recipes from the ten good ones, but not at 0.25."""
    with store.importing() as batch:
        batch.describe(Dataset(name="kitchen", claim_source=LABEL_AS_CLAIM))
        for n, score in enumerate([0.1] * 4 + [0.5] * 6 + [0.75] * 3 + [1] * 7):
            scores = {"seav": score, "m1": float(n > 0), "m2": float(n > 8)}
            label = "success" if n >= 10 else "no_success"
            batch.add(record(str(n), scores, intent=f"Recipe {n}", label=label, claimed=label))


@pytest.mark.usefixtures("recipes")
def test_the_labels_recommend_a_column_and_a_threshold(store, seav, report):
    found = report("--recommend")["recommendation"]
    assert (found["column"], found["threshold"], found["tied_with"]) == ("seav", 0.6, ["m2"])
    assert list(found["candidates"]) == ["seav", "m2", "m1"]
    text = " ".join(seav("report", "--recommend").stdout.split())
    assert (
        "use SEAV, with success above 0.6. These labels cannot tell it from Judge+search." in text
    )
    assert "passes 6 of 10 failures" in text
    assert report("--threshold", "seav=0.6")["columns"]["seav"]["accuracy"] == 1
    with open_database(store.path) as database:
        assert database.report(recall=0.9)["recommendation"]["wanted_recall"] == 0.9
    assert seav("report", "--recall", "0").exit_code == 2


@pytest.mark.usefixtures("recipes")
def test_too_few_labels_recommend_nothing(seav, report):
    assert report("--recommend", "--where", "seav>0.6")["recommendation"] is None
    assert "at least 5" in seav("report", "--recommend", "--where", "seav>0.6").stdout


def test_a_judges_cost_for_a_thousand_samples_stands_beside_its_agreement(seav, loopback, report):
    Path("soups.jsonl").write_text(
        "\n".join(json.dumps(recipe(n, label=("success", "no_success")[n % 2])) for n in range(10))
    )
    seav("run", "soups.jsonl", "--evaluators", "m1,m3")
    spent = {
        each["column"]: each["cost_usd"]
        for each in report("--section", "cost")["cost"]
        if each["column"] and not each["stage"]
    }
    expected = pytest.approx({name: 100 * cost for name, cost in spent.items()})
    assert report("--compare", "m1", "m3")["compare"]["cost_per_1000"] == expected
    candidates = report("--recommend")["recommendation"]["candidates"]
    assert {name: candidates[name]["cost_per_1000"] for name in ("m1", "m3")} == expected
    for options in ([], ["--recommend"], ["--compare", "m1", "m3"]):
        assert dollars(100 * spent["m3"]) in seav("report", *options).stdout
