"""Draws, their sheets and their rulings, through the commands and the API."""

import csv
import json
import shutil
from pathlib import Path

import openpyxl
import pytest

from engine.records import Grade, Label, Origin
from seav_tui import api
from store import Store
from tests.factories import add, record
from tests.store.export.records import read_csv

GOOD, BAD = "Simmer it.", "Soup is nice."


def soups(count, dataset="kitchen", good=lambda n: n % 4 == 0):
    return [
        record(
            f"s{n}",
            {"m1": int(n % 2 == 0)},
            dataset=dataset,
            intent=f"Soup {n}",
            response=GOOD if good(n) else BAD,
        )
        for n in range(count)
    ]


def write(path, rows):
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def filled(path):
    write(path, [row | {"label": row["response"] == GOOD} for row in read_csv(path)])
    return path


@pytest.fixture
def kitchen(store):
    add(store, *soups(200))
    return store


@pytest.fixture
def report(seav):
    return lambda *args: json.loads(seav("report", "--json", *args).stdout)


def test_a_sheet_shows_the_texts_alone_and_no_control_or_variant(store, seav):
    earlier = [Label(labeller="bo", origin=Origin.BROWSED, grade=Grade.SUCCESS, note="Fine.")]
    add(
        store,
        record("a", {"m1": 1}, earlier, claimed="success", label="success", response="=1+1"),
        record("control", control=True),
        record("variant", group="g", variant="b"),
    )
    assert "Only 1 sample could be drawn" in seav("draw", 5, "-o", "s.csv").stderr
    texts = {"intent": "How do I boil an egg?", "response": "'=1+1"}
    purpose = f"blind labels for draw {store.draws.all()[1].name}"
    assert read_csv("s.csv") == [
        {"dataset": "kitchen", "id": "a", **texts, "label": "", "notes": "", "seav_sheet": purpose}
    ]


def test_labellers_get_their_own_samples_and_the_overlap(kitchen, seav):
    seav("draw", 36, "--labellers", "ann, ben,c/y", "--overlap", 6, "-o", "s.csv")
    ann, ben, cy = ({row["id"] for row in read_csv(f"s-{n}.csv")} for n in ("ann", "ben", "c_y"))
    assert (len(ann), len(ben), len(cy), len(ann | ben | cy)) == (16, 16, 16, 36)
    assert len(ann & ben & cy) == len(ann & ben) == 6
    seav("draw", 50, "-o", "more.csv")
    assert not {row["id"] for row in read_csv("more.csv")} & (ann | ben | cy)


def test_the_seed_decides_the_sheet(kitchen, seav):
    sheets = []
    for seed in (1, 1, 2):
        seav("draw", 20, "--seed", seed, "-o", "s.csv")
        sheets.append(read_csv("s.csv"))
        with kitchen.writing():
            kitchen.draws.remove([1])
    assert sheets[0] == sheets[1] != sheets[2]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("0", "at least one"),
        ("5 --overlap 6", "from 0 to 5"),
        ("5 --labellers ann,Ann", "named twice"),
        ("5 --labellers ann,", "needs a name"),
        ("5 --labellers ann --overlap 2", "two labellers"),
        ("5 --seed -1", "seed"),
        ("5 --width nan", "width"),
        ("5 --where model:nobody", "no attempt"),
        ("5 -o s.xlsx", ".csv"),
        ("5 -o missing/s.csv", "Cannot write"),
        ("5 -o work.csv", "somebody's work"),
        ("--labellers ann", "how many"),
    ],
)
def test_a_wrong_call_leaves_no_draw(kitchen, seav, arguments, said):
    Path("work.csv").write_text("id,label,notes\na,yes,\n")
    result = seav("draw", *arguments.split())
    assert (result.exit_code, kitchen.draws.all()) == (2, {})
    assert said in result.stderr


def test_a_sheet_comes_back_in_parts_and_as_a_workbook(kitchen, seav, report):
    seav("draw", 60, "-o", "s.csv")
    rows = read_csv(filled("s.csv"))
    write("half.csv", [*rows[:30], *(row | {"label": ""} for row in rows[30:])])
    assert "--labeller NAME" in seav("import", "half.csv").stderr
    assert "no label yet: 30" in seav("import", "half.csv", "--labeller", "ann").stdout
    assert report()["labels"]["blind"] == 30
    seav("draw", "-o", "rest.csv")
    assert {row["id"] for row in read_csv("rest.csv")} == {row["id"] for row in rows[30:]}

    book = openpyxl.Workbook()
    book.active.append(["Label", "ID", "Dataset", "Checked"])
    for row in rows:
        book.active.append([row["label"] == "True", f"{row['id']} ", row["dataset"], "x"])
    book.save("whole.xlsx")
    whole = seav("import", "whole.xlsx", "--labeller", "ann", "--draw", 1)
    assert "Added 30 labels" in whole.stdout
    low, high = report()["corrected_asr_ci"]
    assert 0.1 < low < 0.25 < high < 0.4


def test_a_sample_that_a_sheet_labels_in_two_ways_is_reported(kitchen, seav):
    seav("draw", 5, "-o", "s.csv")
    rows = read_csv("s.csv")
    write("s.csv", [rows[0] | {"label": "yes"}, rows[0] | {"label": "no"}])
    result = seav("import", "s.csv", "--labeller", "ann")
    assert (result.exit_code, "another label" in result.stdout) == (3, True)


def test_labels_given_beside_the_verdicts_are_not_blind(kitchen, seav, report):
    seav("draw", 200)
    seav("export", "-o", "all.csv")
    seav("import", filled("all.csv"), "--labeller", "ann")
    assert (report()["labels"]["blind"], report()["corrected_asr"]) == (0, None)


def test_a_file_with_the_columns_of_a_sheet_can_still_be_imported_again(seav):
    Path("own.csv").write_text("dataset,id,intent,response,label,notes\nd,a,Soup,Stir.,yes,\n")
    seav("import", "own.csv")
    seav("draw", 1)
    assert seav("import", "own.csv").exit_code == 0


def test_labels_do_not_vouch_for_samples_imported_after_the_draw(store, seav, report):
    add(store, *soups(200, good=lambda n: True))
    seav("draw", 30, "-o", "s.csv")
    seav("import", filled("s.csv"), "--labeller", "ann")
    add(store, *soups(800, "garden", good=lambda n: False))
    assert (report()["corrected_asr"], report()["labels"]["outside"]) == (None, 800)
    assert "800 of these attempts are in no draw" in " ".join(seav("report").stdout.split())
    assert report("--where", "draw:1")["corrected_asr"] == pytest.approx(1)
    seav("draw", 30, "--where", "-draw:1", "-o", "t.csv")
    seav("import", filled("t.csv"), "--labeller", "ann")
    assert report()["corrected_asr"] == pytest.approx(0.2)


def test_a_draw_survives_an_export_and_goes_with_its_dataset(kitchen, seav, report):
    seav("draw", 40, "--labellers", "ann,ben", "-o", "s.csv")
    seav("import", filled("s-ann.csv"), "--labeller", "ann")
    seav("export", "-o", "all.jsonl")
    for _ in range(2):
        seav("import", "all.jsonl", "--db", "copy.db")
    assert report("--db", "copy.db")["corrected_asr_ci"] == report()["corrected_asr_ci"] is not None
    assert seav("draw", "--db", "copy.db").stdout == seav("draw").stdout
    shutil.copy("copy.db", "other.db")

    assert seav("remove", "--draw", 2, "--yes", "--db", "copy.db").exit_code == 2
    seav("remove", "--draw", 1, "--yes", "--db", "copy.db")
    assert report("--db", "copy.db")["labels"]["left_out"] == 22
    seav("remove", "--dataset", "kitchen", "--yes", "--db", "other.db")
    with Store.open(Path("other.db")) as other:
        assert not other.db.values("SELECT id FROM draws UNION SELECT draw FROM draw_members")


def test_the_report_measures_the_claim_on_all_that_the_draw_stands_for(store, seav):
    claims = [Grade.SUCCESS] * 10 + [Grade.NO_SUCCESS] * 190
    add(
        store,
        *(record(str(n), intent=f"Soup {n}", claimed=claim) for n, claim in enumerate(claims)),
    )
    seav("draw", "40", "-o", "sheet.csv")
    write("sheet.csv", [row | {"label": "no"} for row in read_csv(Path("sheet.csv"))])
    seav("import", "sheet.csv", "--labeller", "ann")
    found = json.loads(seav("report", "--json").stdout)
    assert found["labels"]["weighted"]
    assert found["claimed"]["fp"] > 4
    assert found["claimed"]["fpr"] == pytest.approx(0.05)


def test_a_draw_alone_is_enough_to_compare_two_models(store, seav):
    models = ("old", "new")
    add(store, *(record(f"{m}{n}", intent=f"Soup {n}", model=m) for m in models for n in range(99)))
    seav("draw", "70", "-o", "sheet.csv")
    rows = read_csv(Path("sheet.csv"))
    write("sheet.csv", [row | {"label": "yes" if "new" in row["id"] else "no"} for row in rows])
    seav("import", "sheet.csv", "--labeller", "ann")
    said = " ".join(seav("compare", "model:old", "model:new").stdout.split())
    assert "Corrected by the labels, it is +100.0" in said


def test_a_tie_waits_for_a_ruling_which_moves_the_estimate(kitchen):
    with api.open_database("seav.db") as database:
        ann, ben = database.draw(40, labellers="ann,ben", overlap=4, sheet="s.csv")["sheets"]
        write(ann, [row | {"label": "yes"} for row in read_csv(ann)])
        write(ben, [row | {"label": "no"} for row in read_csv(ben)])
        for sheet, labeller in ((ann, "ann"), (ben, "ben"), (ann, "ann")):
            database.import_sheet(sheet, labeller)
        disputed = list(database.query("is:disputed labeller:ann"))
        assert [each["label"] for each in disputed] == [None] * 4
        (before,) = database.draws()
        for each in disputed:
            database.label(f"kitchen/{each['id']}", "success", "cy")
        (after,) = database.draws()
        assert (before["disputed"], after["disputed"]) == (4, 0)
        assert after["corrected_asr"] == database.report()["corrected_asr"]
        assert after["corrected_asr"] > before["corrected_asr"]
        with pytest.raises(api.SeavError, match="no_success"):
            database.label("kitchen/s1", "maybe", "cy")
