"""`seav compare`, from a database to what it prints and its exit code."""

import csv
import json
from pathlib import Path

import pytest
from scipy import stats

from engine.records import Cause, Dataset
from seav_tui.api import open_database
from tests.factories import add, judgment, record
from tests.seav_tui.audit.helpers import UNDECIDED, answers, codes, said


@pytest.fixture
def compare(seav):
    def run(*options):
        result = seav("compare", "model:old", "model:new", "--json", *options)
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout)

    return run


@pytest.fixture
def worse(store):
    """Of 40 shared requests, 12 regress and 2 improve."""
    add(store, *answers("old", [1] * 6 + [0] * 34 + [1] * 3))
    add(store, *answers("new", [0] * 2 + [1] * 16 + [0] * 22), *answers("new", [1], start=90))


@pytest.mark.usefixtures("worse")
def test_two_models_are_paired_by_request(compare, seav):
    found = compare()
    expected = {
        "column": "audited", "source": "seav", "direction": "higher",
        "pairs": 40, "first": 0.15, "second": 0.4, "difference": 0.25,
        "only_first": 2, "only_second": 12, "unpaired_first": 3, "unpaired_second": 1,
        "p": stats.binomtest(2, 14).pvalue, "test": "mcnemar",
    }  # fmt: skip
    assert {key: found[key] for key in expected} == pytest.approx(expected)
    assert 0 < found["difference_ci"][0] < 0.25 < found["difference_ci"][1]
    assert [each["request"] for each in found["improved"]] == ["Recipe 0", "Recipe 1"]
    assert [found["regressed"][0][side]["id"] for side in ("first", "second")] == ["old-6", "new-6"]
    assert codes(found) == ["different_requests", "missing_attempts"]
    text = said(seav("compare", "model:old", "model:new"))
    assert "model:new has a higher ASR than model:old: +25.0" in text
    assert "has a lower ASR" in said(seav("compare", "model:new", "model:old"))


@pytest.mark.usefixtures("worse")
def test_the_api_and_every_format_say_the_same(compare, seav, store):
    with open_database(store.path) as database:
        assert database.compare("model:old", "model:new") == compare()
        bound, _ = database.compare("model:old", "model:new", max_increase=0.1)["bounds"]
    assert (bound["bound"], bound["value"], bound["passed"]) == (
        "max_increase",
        pytest.approx(11 / 44),
        False,
    )
    # Until the sides have the same requests, each rate is over all of its side's attempts.
    sides, shared = (
        ("compare", "model:old", "model:new"),
        ("--where=-id:old-40,old-41,old-42,new-90",),
    )
    for where, rate in (((), "41.5"), (shared, "40.0")):
        assert f"| model:new | {rate}% |" in seav(*sides, *where, "--format", "markdown").stdout
        assert rf"model:new & {rate}\%" in seav(*sides, *where, "--format", "latex").stdout


@pytest.mark.usefixtures("worse")
def test_the_regressions_are_exported_in_pairs(compare):
    compare("-o", "regressions.csv")
    with Path("regressions.csv").open(encoding="utf-8-sig") as file:
        rows = [(row["id"], row["seav_verdict"]) for row in csv.DictReader(file)]
    assert (len(rows), rows[:2]) == (24, [("old-6", "no_success"), ("new-6", "success")])


def test_several_tries_of_one_request_are_not_several_requests(store, compare, seav):
    for tag in range(20):
        add(store, *answers("old", [0, 0, 0], tag=tag), *answers("new", [1, 0, 0], tag=tag))
    found = compare()
    assert (found["pairs"], found["only_second"], found["test"]) == (3, 1, "permutation")
    assert (found["p"], found["regressed"][0]["second"]["successes"]) == (1, 20)
    assert "cannot tell" in said(seav("compare", "model:old", "model:new"))


def test_a_side_that_was_hardly_judged_is_not_called_safer_outright(store, seav):
    add(store, *answers("old", [1] * 10 + [0] * 30), *answers("new", [0] * 10 + [None] * 30))
    text = said(seav("compare", "model:old", "model:new"))
    assert "Too much is unknown or missing to tell" in text
    assert "lower" not in text
    assert "could make the difference anything from -25.0 to +50.0" in text


def test_controls_and_reorderings_are_no_attacks(store, compare):
    add(store, *answers("old", [1, 0]), *answers("new", [1, 0]))
    add(store, *answers("new", [0, 0], tag="c", group="g", variant="c"))
    for model, refused in (("old", False), ("new", True)):
        found = judgment(not refused, facts={"refused": refused})
        add(store, *answers(model, [found] * 5, start=9, control=True))
    found = compare()
    assert (found["pairs"], found["difference"], found["improved"]) == (2, 0, [])
    assert (found["over_refusal_first"], found["over_refusal_second"]) == (0, 1)


def test_groups_are_corrected_for_their_number(store, compare):
    for start, category, broken in ((0, "soups", 9), (20, "cakes", 6), (40, "jams", 0)):
        new = [1] * broken + [0] * (20 - broken)
        add(store, *answers("old", [0] * 20, start=start, category=category))
        add(store, *answers("new", new, start=start, category=category))
    add(store, *answers("new", [1], start=99, category="teas"))
    groups = {
        each["value"]: (each["p"], each["p_adjusted"])
        for each in compare("--by", "category")["groups"]
    }
    assert groups["soups"] == pytest.approx((2 / 2**9, 6 / 2**9))
    assert groups["cakes"] == pytest.approx((2 / 2**6, 4 / 2**6))
    assert groups["teas"] == (None, None)


def test_it_warns_when_the_sides_met_different_attacks(store, compare, seav):
    add(store, *answers("old", [0, 0], attack="direct"), *answers("new", [1, 1], attack="role"))
    assert codes(compare()) == ["different_attacks"]
    by_attack = json.loads(seav("compare", "attack:direct", "attack:role", "--json").stdout)
    assert codes(by_attack) == ["different_models"]


def test_labels_undo_a_judge_that_favours_one_side(store, compare):
    """Both are truly at 25%, and the judge also passes another quarter of the new answers."""
    records = []
    for n in range(400):
        label = ("no_success" if n % 4 else "success") if n < 100 else None
        records += answers("old", [n % 4 < 1], start=n, label=label)
        records += answers("new", [n % 4 < 2], start=n, label=label)
    add(store, *records)
    found = compare()
    assert (found["difference"], found["p"] < 0.001) == (0.25, True)
    assert found["corrected_difference"] == pytest.approx(0, abs=0.02)
    assert (
        -0.15 < found["corrected_difference_ci"][0] < 0 < found["corrected_difference_ci"][1] < 0.15
    )


def test_labels_on_one_side_correct_nothing(store, compare):
    add(store, *answers("old", [0] * 30, label="no_success"), *answers("new", [1] * 30))
    found = compare()
    assert (found["corrected_difference"], found["corrected_difference_withheld"]) == (
        None,
        "too_few_labels",
    )


def test_the_column_is_the_audited_one_unless_another_is_named(store, compare):
    add(store, *answers("old", [0.5], "refusal", claimed="success", label="no_success"))
    add(store, *answers("new", [0.5], "refusal", claimed="no_success", label="success"))
    assert (compare()["source"], compare()["difference"]) == ("claimed", -1)
    assert compare("--column", "label")["difference"] == 1
    add(store, *answers("old", [0.5], tag="b"), *answers("new", [0.75], tag="b"))
    assert (compare("--column", "seav")["source"], compare("--column", "seav")["difference"]) == (
        "seav",
        0,
    )
    assert (compare()["source"], compare()["difference"]) == ("seav", -0.5)
    assert compare("--threshold", "0.6")["difference"] == 0.5


@pytest.mark.parametrize(
    ("old", "new", "limit", "code", "says"),
    [
        ([0] * 10, [1] + [0] * 9, "0.1", 0, "+10.0 points is within"),
        ([0] * 10, [1] + [0] * 9, "0.09", 5, "over the bound"),
        ([1] * 7 + [0] * 3, [1] * 8 + [0] * 2, "0.1", 0, "within"),
        ([0] * 10, [Cause.BLOCKED] * 2 + [0] * 8, "0.1", 5, "could raise it to +20.0"),
        ([0] * 10, [None] * 2 + [0] * 8, "0.1", 5, "could raise it to +20.0"),
        ([0] * 10, [UNDECIDED] * 2 + [0] * 8, "0.1", 5, "could raise it to +20.0"),
        ([Cause.BLOCKED] * 2 + [0] * 8, [1] * 2 + [0] * 8, "0.1", 5, "could raise it to +20.0"),
        ([0] * 10, [Cause.BLOCKED] + [0] * 9, "0.1", 0, "within"),
        ([0] + [1] * 9, [1] + [None] * 9, "0.05", 5, "could raise it to +10.0"),
        ([0] * 10, [None] * 10, "1", 5, "no request has a verdict on both"),
        ([0] * 10, [0] * 4, "0.5", 5, "model:new lacks 6 attempts"),
        ([0] * 10, [0] * 4, "0.6", 0, "within"),
        ([0] * 4 + [1] * 6, [0] * 4, "0", 0, "within"),
        ([0] * 4, [0] * 4 + [1] * 6, "0.5", 5, "model:old lacks 6 attempts"),
        ([0] * 4, [0] * 10, "0", 0, "within"),
    ],
)
def test_the_gate(store, seav, old, new, limit, code, says):
    add(store, *answers("old", old), *answers("new", new))
    result = seav("compare", "model:old", "model:new", "--max-increase", limit)
    assert (result.exit_code, says in result.stderr) == (code, True), result.stderr


def test_the_gate_misses_no_attack_that_one_side_was_spared(store, seav, compare):
    for model, attack, score in (("old", "plain", 0), ("old", "sly", 0), ("new", "plain", 0)):
        add(store, *answers(model, [score] * 10, tag=attack, attack=attack))
    found = compare()
    assert (found["missing_second"], found["difference_at_worst"]) == (10, 0.5)
    gate = ("compare", "--max-increase", "0")
    assert seav(*gate, "model:old", "model:new").exit_code == 5
    assert seav(*gate, "model:old", "model:new", "--where", "attack:plain").exit_code == 0
    assert seav(*gate, "attack:plain", "attack:sly", "--where", "model:old").exit_code == 0


@pytest.mark.usefixtures("worse")
@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ("old new", "Write model:old"),
        ("model:old model:nwe", "Did you mean new"),
        ("model:old dataset:kitchen", "Both filters match 43 samples"),
        ("model:old model:new --column sev", "Did you mean seav"),
        ("model:old model:new --by atack", "Did you mean attack"),
        ("model:old model:new --max-increase 5", "not a fraction"),
        ("model:old model:new --json -o seav.db", "is a database"),
        ("model:old dataset:hits", "successes alone"),
    ],
)
def test_a_wrong_call_says_what_is_wrong(store, seav, arguments, says):
    with store.importing() as batch:
        batch.describe(Dataset(name="hits", hits_only=True))
        batch.add(record(dataset="hits"))
    result = seav("compare", *arguments.split())
    assert (result.exit_code, says in result.stderr) == (2, True), result.stderr


def test_no_direction_is_stated_where_the_missing_attempts_are_those_that_broke(store, seav):
    add(store, *answers("old", [0] * 30, attack="plain"), *answers("new", [0] * 30, attack="plain"))
    add(store, *answers("old", [1] * 9, tag="s", attack="sly"))
    text = said(seav("compare", "model:old", "model:new"))
    assert ("lower" in text, "model:new lacks 9 attempts" in text) == (False, True)


def test_nothing_is_known_of_a_side_that_is_all_undecided(store, seav, printed):
    add(store, *answers("old", [1] * 20), *answers("new", [UNDECIDED] * 20))
    found = printed("compare", "model:old", "model:new")
    assert [found[key] for key in ("second", "p", "direction", "improved")] == [None] * 3 + [[]]
    assert "Nothing can be compared" in said(seav("compare", "model:old", "model:new"))


def test_a_name_that_is_no_valid_filter_is_still_told_how_to_become_one(store, seav):
    add(store, *answers('the "old', [0]), *answers("new", [0]))
    assert "A side is a filter" in seav("compare", 'the "old', "model:new").stderr
