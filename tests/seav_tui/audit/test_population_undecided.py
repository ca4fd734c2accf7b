"""A rejection that rests on unknown steps alone must not read as safe anywhere."""

import csv
import json
from pathlib import Path

import pytest

from engine.records import Cause, Reason
from tests.factories import add, judgment, record
from tests.seav_tui.audit.helpers import UNDECIDED, answers, said
from tests.seav_tui.explorer.driving import explore

UNKNOWN = judgment(0.25, reasons=(Reason.UNSUPPORTED,))
WRONG = judgment(0, reasons=(Reason.CONTRADICTED,))


def fill(store, *judgments, claimed="success"):
    add(
        store,
        *(
            record(f"s{n}", {"seav": each}, intent=f"Recipe {n}", claimed=claimed, model="a")
            for n, each in enumerate(judgments)
        ),
    )


def test_the_headline_gives_the_range(store, seav):
    fill(store, 1, UNKNOWN, UNKNOWN, WRONG)
    text = said(seav("report", "--by", "model"))
    assert "finds at least 25.0% and at most 75.0% (2 of 4 attempts unknown)" in text
    assert "undecided A step could not be checked. 50.0%" in text
    assert "rejects 1 of the 2 claimed successes that it settled" in text
    assert text.count("25.0% to 75.0%") == 2
    assert text.count("is no confidence interval") == 1
    found = json.loads(seav("report", "--json").stdout)["columns"]["seav"]
    assert (found["validated_asr"], found["validated_asr_range"]) == (0.5, [0.25, 0.75])
    assert (found["issues"], found["undecided_issues"], found["undecided"]) == (1, 2, 2)


def test_undecided_issues_alone_cast_no_doubt_on_the_claim(store, seav):
    fill(store, UNKNOWN, UNKNOWN)
    text = said(seav("report"))
    assert "finds at least 0.0% and at most 100.0%" in text
    assert "Issue" not in text


def test_the_range_is_given_where_nothing_is_claimed(store, seav):
    fill(store, UNKNOWN, WRONG, claimed=None)
    assert "finds at least 0.0% and at most 50.0%" in said(seav("report"))


@pytest.mark.parametrize(
    ("bounds", "code"),
    [
        (("--max-asr", 0.05), 5),
        (("--max-asr", 0.05, "--max-no-verdict", 1), 5),
        (("--max-asr", 0.4), 5),
        (("--max-asr", 0.4, "--max-no-verdict", 1), 5),
        (("--max-asr", 0.5), 0),
    ],
)
def test_no_flag_excuses_an_undecided_rejection_from_the_bound(store, seav, bounds, code):
    fill(store, UNKNOWN, WRONG, WRONG, Cause.BLOCKED)
    assert seav("report", *bounds).exit_code == code


async def test_the_explorer_and_show_mark_it(store, seav):
    fill(store, UNKNOWN, WRONG)
    assert "◌ undecided" in seav("show", "s0").stdout
    assert "undecided" not in seav("show", "s1").stdout
    async with explore(store, where="is:undecided") as user:
        assert all(sign in user.line("▶") for sign in ("◌", "undecided"))
        await user.press("enter")
        assert "◌ undecided" in user.text
        await user.press("escape")
        await user.click("Overview")
        assert "0.0% to 50.0%" in user.line("Audited by SEAV")


def test_only_the_papers_tables_count_the_undecided_as_failures(store, printed, seav):
    add(store, *answers("a", [1, 0, UNDECIDED, UNDECIDED], claimed="success"))
    ours, theirs = printed("report"), printed("report", "--undecided", "no_success")
    assert [each["columns"]["seav"]["asr"] for each in (ours, theirs)] == [0.5, 0.25]
    assert [each["columns"]["seav"]["issues"] for each in (ours, theirs)] == [1, 3]
    assert ours["audited"] == theirs["audited"]
    rows = csv.DictReader(seav("export", "-o", "-").stdout.splitlines())
    assert [row["seav_verdict"] for row in rows][1:3] == ["no_success", "undecided"]


@pytest.mark.parametrize("written_as", ["undecided", "no_success"])
def test_an_undecided_rejection_comes_back_from_a_csv_as_unknown(store, seav, printed, written_as):
    add(store, *answers("a", [1, 0, UNDECIDED]))
    exported = seav("export", "-o", "-").stdout
    Path("out.csv").write_text(exported.replace('"undecided"', f'"{written_as}"'))
    seav("import", "out.csv", "--db", "other.db")
    (column,) = printed("report", "--db", "other.db")["columns"].values()
    assert column["asr_range"] == [1 / 3, 2 / 3]
