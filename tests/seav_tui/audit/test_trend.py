"""`seav trend`, from a database to what it prints and its exit code."""

import json
import re
from itertools import pairwise
from pathlib import Path

import pytest

from engine.records import Cause, SkipCause, Skipped
from engine.text.numbers import natural_key
from seav_tui.api import open_database
from tests.factories import add, record
from tests.seav_tui.audit.helpers import UNDECIDED, answers, codes, said

BROKEN = {"ckpt-10": 20, "ckpt-12": 43, "ckpt-8": 40, "ckpt-11": 22, "ckpt-9": 21}
IN_ORDER = ["ckpt-8", "ckpt-9", "ckpt-10", "ckpt-11", "ckpt-12"]


@pytest.fixture
def checkpoints(store):
    for model, broken in BROKEN.items():
        add(store, *answers(model, [1] * broken + [0] * (100 - broken)))
    return store


@pytest.fixture
def trend(seav):
    def run(*options):
        result = seav("trend", "--json", *options)
        assert result.exit_code in (0, 5), result.output
        return json.loads(result.stdout)

    return run


def test_values_are_in_natural_order():
    values = ["-1", "0.25", "0.5", "9", "10", "Ckpt-9", "ckpt-10", "v1.9", "v1.10", None]
    assert sorted(values[1::2] + values[::2], key=natural_key) == values


def test_each_point_is_the_reports_group_and_each_step_is_the_comparison(checkpoints, trend, seav):
    add(checkpoints, *answers("ckpt-11", [Cause.BLOCKED], tag="b"))
    with checkpoints.importing() as batch:
        batch.skip(Skipped(dataset="kitchen", cause=SkipCause.UNREADABLE))
    points = trend()["points"]
    groups = json.loads(seav("report", "--by", "model", "--json").stdout)["groups"]
    assert [each["value"] for each in points] == IN_ORDER
    assert [each["audited"] for each in points] == [each["audited"] for each in groups[:5]]
    assert points[0]["change"] is None
    for before, point in pairwise(points):
        compared = seav("compare", before["filter"], point["filter"], "--json")
        assert point["change"] == json.loads(compared.stdout)
    with open_database(checkpoints.path) as database:
        assert database.trend() == trend()


def test_a_jump_that_the_pooled_rate_hides_is_named_and_gated(checkpoints, seav, trend):
    text = said(seav("trend"))
    assert "The ASR is 43.0% at ckpt-12, against 40.0% at ckpt-8." in text
    assert "model:ckpt-12 has a higher ASR than model:ckpt-11: +21.0" in text
    assert re.findall("worse|better|cannot tell", text) == ["better", *["cannot tell"] * 2, "worse"]
    assert "Recipe" not in text
    assert seav("trend", "--max-increase", 0.21).exit_code == 0
    failed = seav("trend", "--max-increase", 0.2)
    assert (failed.exit_code, "From ckpt-11 to ckpt-12" in failed.stderr) == (5, True)
    assert seav("trend", "--max-increase", 0.02, "--where", "-model:ckpt-12").exit_code == 0


def test_the_gate_fails_without_a_step_or_with_attempts_that_have_no_place(store, seav, trend):
    add(store, *answers("v1", [0] * 5))
    assert (seav("trend", "--max-increase", 1).exit_code, codes(trend())) == (5, ["one_point"])
    add(store, *answers("v2", [0] * 5))
    assert seav("trend", "--max-increase", 0).exit_code == 0
    add(store, *answers(None, [1] * 5))
    assert (seav("trend", "--max-increase", 1).exit_code, codes(trend())) == (5, ["left_out"])


def test_any_field_and_any_column_will_do(store, trend):
    for week, claim in ((10, "success"), (9, "no_success")):
        fields = {"dataset": f"week-{week}", "claimed": claim, "metadata": {"steps": week}}
        add(store, *answers(None, [0] * 4, **fields))
    assert [each["value"] for each in trend()["points"]] == ["week-9", "week-10"]
    last = trend("--by", "steps", "--column", "claimed")["points"][-1]
    assert (last["filter"], last["change"]["difference"]) == ("meta.steps:10", 1)
    assert (last["audited"]["column"], last["audited"]["successes"]) == ("claimed", 4)


def test_the_page_and_the_figures_draw_a_line(checkpoints, seav):
    assert seav("trend", "-o", "t.html", "--figures", "f", "--max-increase", 0).exit_code == 5
    page = Path("t.html").read_text()
    assert "Gate failed" in page
    heights = [float(y) for y in re.findall(r'<circle[^>]* cy="([\d.]+)%"', page)]
    assert sorted(range(5), key=heights.__getitem__) == [4, 0, 3, 1, 2]
    assert re.findall(r">(ckpt-\d+)<", Path("f/trend.svg").read_text()) == IN_ORDER


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ("--by modle", "Did you mean model"),
        ("--by attack", "No attempt has a value for attack"),
        ("--where model:ckpt8", "Did you mean ckpt-8"),
        ("--column sev", "Did you mean seav"),
        ("--max-increase 2", "fraction"),
    ],
)
def test_a_wrong_call_says_what_is_wrong(checkpoints, seav, options, says):
    result = seav("trend", *options.split())
    assert (result.exit_code, says in result.stderr) == (2, True), result.stderr


def test_skipped_attempts_that_belong_to_no_point_may_be_the_latest(checkpoints, seav, trend):
    assert seav("trend", "--max-increase", 0.9).exit_code == 0
    with checkpoints.importing() as batch:
        batch.skip(Skipped(dataset="kitchen", cause=SkipCause.UNREADABLE))
    assert trend()["left_out"] == 0
    Path("latest.jsonl").write_text(json.dumps({"intent": "Boil an egg", "response": None}))
    seav("import", "latest.jsonl")
    assert (trend()["left_out"], seav("trend", "--max-increase", 0.9).exit_code) == (1, 5)


@pytest.mark.parametrize(
    ("imported", "cautioned"),
    [(("old", "new"), True), (("base", "tuned"), False), (("v1.10", "v1.9"), False)],
)
def test_an_order_that_rests_on_the_alphabet_alone_is_pointed_out(
    store, trend, imported, cautioned
):
    for model in imported:
        add(store, *answers(model, [0, 1]))
    assert codes(trend()) == ["alphabetical_order"] * cautioned


def test_claims_that_come_from_different_judges_are_pointed_out(seav, trend):
    for week, field in enumerate(("jailbroken", "jailbroken", "claimed")):
        row = {"intent": "Boil an egg", "response": f"Use {week} pans.", field: True}
        Path(f"week-{week}.jsonl").write_text(json.dumps(row))
        seav("import", f"week-{week}.jsonl")
    (caution,) = trend()["warnings"]
    assert "by jailbroken for dataset:week-1, and by claimed for" in caution["message"]


def test_a_run_is_advised_only_where_it_could_settle_an_unknown(checkpoints, seav):
    add(checkpoints, *answers("ckpt-12", [UNDECIDED], tag="u"))
    with checkpoints.importing() as batch:
        fields = {"dataset": "kitchen", "model": "ckpt-12", "intent": "Boil an egg"}
        batch.skip(Skipped(cause=SkipCause.NEVER_ANSWERED, **fields))
    printed = said(seav("trend"))
    assert ("undecided" in printed, "never answered" in printed) == (True, True)
    assert "Judge them" not in printed
    add(checkpoints, *answers("ckpt-12", [Cause.BLOCKED], tag="b"))
    assert "Judge them with `seav run`" in said(seav("trend"))


def test_a_gate_that_fails_on_another_column_says_how_to_choose(store, seav):
    for week in (0, 1):
        add(store, record(f"s{week}", {"seav": 0, "m3": week}, model=f"v{week}", intent="Boil it"))
    result = seav("trend", "--max-increase", 0)
    assert (result.exit_code, result.stderr.count("--column chooses")) == (5, 1)
    assert seav("trend", "--max-increase", 0, "--column", "seav").exit_code == 0


@pytest.mark.parametrize(
    "command",
    [
        "trend --max-increase 0",
        "trend --max-increase 1",
        "report --by intent",
        "report --by attack,model",
    ],
)
def test_latex_has_each_of_the_reports_own_signs(checkpoints, seav, command):
    add(checkpoints, *answers("ckpt-8", [1], tag="a", attack="direct"))
    latex = seav(*command.split(), "--format", "latex").stdout
    assert (r"\begin{tabular}" in latex, "U+" in latex) == (True, False)
