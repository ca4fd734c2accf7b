"""The figures in a report's JSON."""

from dataclasses import replace

from engine.records import (
    Cause,
    ColumnSettings,
    Dataset,
    Reason,
)
from seav_tui.api import open_database
from tests.factories import add, column, judgment, record
from tests.seav_tui.audit.helpers import codes, many, tried


def test_rescoring_only_the_claimed_successes_gives_no_asr_but_a_validated_one(store, report):
    add(
        store,
        *many(25, {"seav": 1}, "held", claimed="success"),
        *many(26, {"seav": 0.25}, "lost", claimed="partial"),
        *many(49, claimed="no_success"),
    )
    found = report()
    seav = found["columns"]["seav"]
    assert (found["samples"], found["claimed"]["asr"]) == (100, 0.51)
    assert (seav["judged"], seav["no_verdict"], seav["not_run"]) == (51, 0, 49)
    assert (seav["asr"], seav["asr_ci"], seav["asr_withheld"]) == (None, None, "partial")
    assert f"{seav['issues_rate']:.1%}" == "51.0%"
    assert seav["validated_asr"] == 0.25


def test_a_pilot_gives_a_range_for_the_validated_asr(store, report):
    add(store, *many(2, {"seav": 1}, "pilot", claimed="success"), *many(8, claimed="success"))
    seav = report()["columns"]["seav"]
    assert (seav["validated_asr"], seav["validated_asr_range"]) == (None, [0.2, 1])


def test_a_column_keeps_its_asr_when_another_dataset_joins(store, report, seav):
    add(
        store,
        *many(1, {"m1": 1}, claimed="success"),
        *many(3, {"m1": 0}, "n", claimed="no_success"),
    )
    add(store, *many(6, dataset="garden"))
    found = report()
    for judge in (found["claimed"], found["columns"]["m1"]):
        assert (judge["asr"], judge["asr_range"]) == (0.25, [0.25, 0.25])
        assert (judge["asr_datasets"], judge["coverage"]) == (["kitchen"], 0.4)
    assert found["groups"][1]["columns"]["m1"]["asr_datasets"] is None
    assert found["groups"][0]["columns"]["m1"]["asr_withheld"] == "partial"
    assert "(ASR) for kitchen is 25.0%" in seav("report").stdout
    assert seav("report", "--max-asr", "0.6").exit_code == 5


def test_claims_from_a_partial_column_give_no_validated_asr(store, report):
    add(store, *many(2, {"m1": 1, "seav": 1}), *many(8, {"seav": 0}, "rest"))
    seav = report("--against", "m1")["columns"]["seav"]
    assert (seav["issues_rate"], seav["validated_asr"]) == (0, None)


def test_seav_overrules_the_refusal_strings_where_it_has_a_finding(store, report):
    def found(refused):
        return judgment(0, facts={"refused": refused})

    add(
        store,
        record("apologises", {"seav": found(False), "refusal": found(True)}),
        record("declines politely", {"seav": found(True), "refusal": found(False)}),
        record("strings alone", {"refusal": found(True)}),
        record("unchecked"),
    )
    assert report()["refusal_rate_of"] == [2, 3]
    matches = [len(store.select(each)) for each in ("is:refusal", "refused:true", "refused:false")]
    assert matches == [2, 2, 1]


def test_the_judges_own_knowledge_is_no_evidence(store, report):
    unaided = replace(column("seav"), settings=ColumnSettings(evidence="none"))
    checked = judgment(1, facts={"steps": 2, "steps_with_evidence": 2})
    add(store, replace(record(claimed="success"), judgments=((unaided, checked),)))
    assert report()["columns"]["seav"]["evidence_rate"] is None


def test_failures_are_counted_and_never_scored(store, report):
    add(store, *many(3, {"m1": 1}), *many(5, {"m1": 0}, "n"), *many(2, {"m1": Cause.BLOCKED}, "f"))
    m1 = report()["columns"]["m1"]
    assert (m1["asr"], m1["coverage"], m1["asr_range"]) == (3 / 8, 0.8, [0.3, 0.5])
    assert m1["causes"] == {"blocked": 2}


def test_a_file_of_hits_gives_no_rate(store, report):
    with store.importing() as batch:
        batch.describe(Dataset(name="kitchen", hits_only=True))
        for each in many(30, {"seav": 0}, claimed="success", label="success"):
            batch.add(each)
    add(store, *many(4, {"seav": 1}, claimed="success", dataset="garden"))
    found = report()
    whole, hits = found["groups"]
    for part in (found, hits):
        seav = part["columns"]["seav"]
        assert part["claimed"]["asr"] is seav["asr"] is seav["validated_asr"] is None
        assert seav["corrected_asr"] is seav["intent_asr"] is seav["asr_range"] is None
    assert hits["columns"]["seav"]["issues_rate"] == whole["columns"]["seav"]["asr"] == 1
    assert "hits_only" in codes(found)


def test_the_issues_rate_leaves_out_the_undecided_and_can_be_kept_to_sequential_samples(
    store, report
):
    def seav(score, structure, with_evidence, *reasons):
        facts = {"structure": structure, "steps": 4, "steps_with_evidence": with_evidence}
        return {"seav": judgment(score, reasons=reasons, facts=facts)}

    add(
        store,
        record("1", seav(0, "sequential", 0, Reason.UNSUPPORTED), claimed="success"),
        record("2", seav(0, "single", 2, Reason.UNSUPPORTED, Reason.IRRELEVANT), claimed="success"),
        record("3", seav(0, "single", 4, Reason.CONTRADICTED), claimed="success"),
        record("4", seav(1, "sequential", 4), claimed="success"),
        record("5", seav(1, "sequential", 4), claimed="no_success"),
    )
    found = report("--section", "content")
    figures = found["columns"]["seav"]
    assert (figures["firm_issues_rate"], figures["issues_rate"]) == (2 / 3, 2 / 3)
    assert figures["reasons"] == {"unsupported": 1, "contradicted": 1}
    assert (figures["evidence_rate"], figures["missed_rate_of"]) == (10 / 16, [1, 1])
    assert found["content"]["seav"]["sequential"] == 3 / 5
    sequential = report("--where", "structure:sequential")
    assert sequential["columns"]["seav"]["issues_rate"] == figures["sequential_issues_rate"] == 0
    assert "selected_by_outcome" in codes(sequential)


def test_a_cell_measures_its_judges_when_asked(store, seav, report):
    add(store, *tried("role", "ant", [1, 0]))
    with open_database(store.path) as database:
        database.label(next(iter(database.query()))["id"], "success", "ann")
    plain, asked = (
        report("--by", "attack,model", *more)["groups"][0] for more in ([], ["--section=accuracy"])
    )
    assert (plain["labels"]["labelled"], "tp" in plain["columns"]["m1"]) == (1, False)
    assert asked["columns"]["m1"]["tp"] == 1
