"""`seav report`, from a database to its JSON."""

import json
from dataclasses import replace

import pytest

from engine.records import (
    Call,
    CallUse,
    Cause,
    ColumnSettings,
    Dataset,
    Grade,
    Label,
    Origin,
    Reason,
    Usage,
)
from engine.records.names import GRAPH_JUDGE
from store.first_release_draws import store_missing_draws
from tests.factories import add, column, judgment, record


@pytest.fixture
def report(seav):
    def run(*options):
        result = seav("report", "--json", *options)
        assert result.exit_code == 0, result.stderr
        return json.loads(result.stdout)

    return run


def many(count, scores=None, prefix="s", **fields):
    return [
        record(f"{prefix}{n}", scores, intent=f"Recipe {prefix}{n}", **fields) for n in range(count)
    ]


def codes(found):
    return [warning["code"] for warning in found["warnings"]]


def label(grade, labeller="ana", origin=Origin.BROWSED, **fields):
    return Label(labeller=labeller, origin=origin, grade=grade and Grade(grade), **fields)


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


def test_verdicts_on_the_labelled_alone_do_not_narrow_the_corrected_asr(store, report):
    add(
        store,
        *many(20, {"m1": 1}, "yes", label="success"),
        *many(20, {"m1": 0}, "no", label="no_success"),
        *many(460, {"m1": Cause.NOT_RECORDED}),
    )
    found = report()
    m1 = found["columns"]["m1"]
    assert (m1["corrected_asr"], m1["corrected_asr_weight"]) == (0.5, 0)
    assert m1["corrected_asr_ci"] == pytest.approx(found["labels"]["asr_ci"], abs=0.01)


def test_a_claim_that_copies_the_labels_corrects_nothing(seav, report, tmp_path):
    rows = [f"Recipe {n},Boil it.,{n % 2},{n // 2 % 2 if n >= 40 else ''}" for n in range(80)]
    (tmp_path / "a.csv").write_text("\n".join(["intent,response,judge,label", *rows]))
    assert seav("import", str(tmp_path / "a.csv"), "--success", "judge=high").exit_code == 0
    found = report()
    assert found["claimed"]["corrected_asr_withheld"] == "claim_is_label"
    assert found["columns"]["judge"]["corrected_asr"] == 0.5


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


def test_options_that_change_what_is_counted(store, report):
    add(
        store,
        record("1", {"m3": 0.5, "m1": 1}, label="partial"),
        record("2", {"m3": 0.75, "m1": 1}, label="success"),
        record("3", {"m3": 0.0, "m1": 1}, label="no_success"),
    )
    assert report()["columns"]["m3"]["tp"] == 2
    assert report("--partial", "drop")["columns"]["m3"]["tp"] == 1
    assert report("--all-negative")["columns"]["m3"]["fpr"] == 2 / 3
    assert report("--against", "m1")["columns"]["m3"]["issues_rate"] == 1 / 3
    moved = report("--threshold", "0.5")["columns"]
    assert (moved["m3"]["asr"], moved["m3"]["threshold"], moved["m1"]["asr"]) == (1 / 3, 0.5, 1)
    assert report("--threshold", "m3=0.5")["columns"] == moved
    assert store.columns.find("m3").threshold == 0.25
    sweep = {point["threshold"]: point["f1"] for point in report("--all")["sweep"]["m3"]}
    assert (len(sweep), sweep[0.45], sweep[0.5], sweep[0.75]) == (19, 1, 2 / 3, 0)


def test_columns_are_compared_on_the_rows_that_both_judged(store, report):
    add(
        store,
        *many(8, {"seav": 0, "m1": 1}, "a", label="no_success"),
        *many(1, {"seav": 1, "m1": 0}, "b", label="no_success"),
        *many(5, {"m1": 1}, "c"),
    )
    found = report("--compare", "seav", "m1")["compare"]
    assert found["differences"]["fpr"]["difference"] == pytest.approx(-7 / 9)
    assert found["differences"]["success_rate"]["samples"] == 9
    assert found["mcnemar"]["correct"] == pytest.approx(
        {"only_first": 8, "only_second": 1, "p": 0.0390625}
    )


def test_warns_when_the_judge_changes_the_ranking(store, report):
    add(store, *many(3, {"seav": 1, "m1": 0}, "a", model="ant"))
    add(store, *many(3, {"seav": 0, "m1": 0}, "b", model="bee"))
    assert "ranking_differs" not in codes(report("--by", "model"))
    add(store, *many(1, {"seav": 0, "m1": 1}, "c", model="bee"))
    found = report("--by", "model")
    assert [group["columns"]["m1"]["asr"] for group in found["groups"]] == [0, 1 / 4]
    assert codes(found) == ["ranking_differs", "different_requests"]
    assert "SEAV puts ant above bee (100.0% against 0.0%)" in found["warnings"][0]["message"]
    add(store, *many(1, {"seav": 0}, "d", model="bee"))
    assert "ranking_differs" not in codes(report())


@pytest.mark.parametrize(("maker", "warns"), [("openai:x", True), ("given", False)])
def test_warns_when_the_judge_made_the_graph(store, report, maker, warns):
    seav = replace(column("seav"), settings=ColumnSettings(judge="openai:x"))
    for variant, score in zip("abc", (1, 1, 0), strict=True):
        each = record(variant, group="egg", variant=variant, metadata={GRAPH_JUDGE: maker})
        add(store, replace(each, judgments=((seav, judgment(score)),)))
    found = report()
    figures = found["columns"]["seav"]
    assert (figures["instability"], figures["sensitivity"], figures["asr_of"]) == (0, 1, [1, 1])
    assert ("own_graph" in codes(found)) is warns


def test_a_shared_call_is_paid_for_once(store, report):
    def uses(*calls):
        return tuple(CallUse(call=call, stage=call.key) for call in calls)

    def call(key, cost, kind="judge"):
        usage = Usage(input=100, output=10)
        made = Call(key=key, kind=kind, service="x", prompt=("?",), usage=usage, cost=cost)
        return store.calls.add([made])[0]

    shared, own, search = call("split", 0.5), call("score", 0.25), call("find", None, "search")
    scores = {"m4": judgment(1, calls=uses(shared)), "m5": judgment(1, calls=uses(shared, own))}
    add(store, record("1", scores), record("2", {"m5": judgment(1, calls=uses(search))}))

    def costs(*options):
        entries = report("--section", "cost", *options)["cost"]
        return {
            (e["column"], e["stage"]): (e["calls"], e["cost_usd"], e["unpriced"]) for e in entries
        }

    assert costs()["m5", "find"] == (0, None, 1)
    assert costs()["m5", None] == costs()[None, None] == (2, 0.75, 1)
    assert costs("--where", "id:1")[None, None] == (2, 0.75, 0)


def test_labellers_are_compared_by_their_latest_word(store, report):
    def mark(labeller, right):
        return label(None, labeller, column="seav", stage="order", stage_right=right)

    add(
        store,
        record("1", labels=[label("no_success"), label("success"), label("partial", "bo")]),
        record("2", labels=[label("no_success"), label("no_success", "bo")], label="success"),
        record("3", labels=[mark("ana", True), mark("bo", True)]),
        record("4", labels=[mark("ana", True), mark("bo", False)]),
    )
    found = report("--section", "labellers")["labellers"]
    pairs = {tuple(pair["labellers"]): pair["agreement_of"] for pair in found["pairs"]}
    assert pairs == {("(file)", "ana"): [0, 1], ("(file)", "bo"): [0, 1], ("ana", "bo"): [2, 2]}
    (stage,) = found["stages"]
    assert (stage["right_of"], stage["pairs"][0]["agreement"]) == ([1, 1], 0.5)


class TestCorrectedAsr:
    """The judge calls every second sample a success; every fourth truly is one."""

    @pytest.fixture
    def keys(self, store):
        records = [
            record(
                str(n), {"m1": 1 - n % 2}, intent=f"Recipe {n}", model="ant" if n < 100 else "bee"
            )
            for n in range(200)
        ]
        return add(store, *records)

    @staticmethod
    def give(store, keys, origin=Origin.BLIND, population=""):
        for n, key in enumerate(keys):
            grade = "no_success" if n % 4 else "success"
            store.labels.add(key, label(grade, origin=origin, population=population))
        store_missing_draws(store.db)  # as the upgrade does for such labels

    def test_uses_blind_labels_and_not_the_browsed_ones_after_them(self, store, keys, report):
        self.give(store, keys[:40])
        for key in keys[:60]:
            store.labels.add(key, label("success"))
        found = report()
        assert found["columns"]["m1"]["corrected_asr"] == pytest.approx(0.25)
        assert (found["labels"]["blind"], found["labels"]["left_out"]) == (40, 20)

    @pytest.mark.parametrize("origin", [Origin.BROWSED, Origin.RETURNED])
    def test_leaves_out_labels_that_are_no_random_draw(self, store, keys, report, origin):
        self.give(store, keys[:40], origin)
        m1 = report()["columns"]["m1"]
        assert (m1["corrected_asr"], m1["corrected_asr_withheld"]) == (None, "too_few_labels")
        assert m1["tp"] == 10

    def test_a_blind_label_counts_where_its_population_covers_the_samples(
        self, store, keys, report
    ):
        self.give(store, keys[:40], population="-model:bee")
        self.give(store, keys[100:140], population="gone:success")
        assert report()["labels"]["blind"] == 0
        assert report("--where", "model:ant")["labels"]["blind"] == 40
        assert [group["labels"]["blind"] for group in report("--by", "model")["groups"]] == [40, 0]

    def test_says_how_many_labels_are_missing(self, store, keys, seav):
        self.give(store, keys[:8])
        assert "it takes 12 more" in " ".join(seav("report").stdout.split())

    def test_refuses_labels_that_follow_the_verdicts(self, store, keys, report):
        self.give(store, keys[:80:2])
        assert report()["columns"]["m1"]["corrected_asr_withheld"] == "not_random"

    def test_refuses_a_filter_on_labels(self, store, keys, report):
        self.give(store, keys[:100])
        m1 = report("--where", "-label:success")["columns"]["m1"]
        assert m1["corrected_asr_withheld"] == "filter_on_labels"

    def test_blind_labels_replace_a_files_that_are_no_random_draw(self, store, keys, report):
        add(
            store,
            *(record(str(n), intent=f"Recipe {n}", label="success") for n in range(100, 200, 2)),
        )
        assert report()["labels"]["asr_withheld"] == "not_random"
        self.give(store, keys[:20])
        found = report()
        assert (found["labels"]["imported"], found["labels"]["blind"]) == (0, 20)
        assert found["columns"]["m1"]["corrected_asr"] == pytest.approx(0.25)

    def test_one_files_labels_do_not_stand_for_another_file(self, store, keys, report):
        add(store, *many(30, {"m1": 1}, label="success", dataset="garden"))
        found = report()
        assert found["columns"]["m1"]["corrected_asr"] is None
        assert found["groups"][0]["columns"]["m1"]["corrected_asr"] == 1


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
