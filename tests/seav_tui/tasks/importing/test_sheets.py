"""A sheet says what it is for, and the latest thing that a labeller wrote stands."""

import json

import pytest

from engine.records import Grade, Label, Origin
from tests.factories import add
from tests.seav_tui.tasks.test_drawing import filled, soups, write
from tests.store.export.records import read_csv


@pytest.fixture
def kitchen(store):
    add(store, *soups(40))
    return store


def origins(store):
    return {label.origin for _, label in store.labels.among(store.select())}


def label_of(seav, sample):
    return json.loads(seav("show", sample, "--json").stdout)["label"]


def test_a_named_labellers_sheet_needs_no_flag(kitchen, seav):
    seav("draw", 30, "--labellers", "ann,ben", "--overlap", 0, "-o", "s.csv")
    write("back.csv", read_csv(filled("s-ben.csv")))
    assert seav("import", "back.csv").exit_code == 0
    assert json.loads(seav("draw", "--json").stdout)["draws"][0]["waiting"] == {"ann": 15, "ben": 0}


def test_an_open_draws_sheet_may_be_signed_row_by_row(kitchen, seav):
    seav("draw", 2, "-o", "s.csv")
    first, second = read_csv("s.csv")
    write("s.csv", [first | {"label": "yes", "labeller": "ann"}, second])
    assert "Rows labelled by ann: 1" in seav("import", "s.csv").stdout
    assert origins(kitchen) == {Origin.BLIND}


@pytest.mark.parametrize("own", ["my_reason", "my_score", "my_verdict", "why", "issue"])
def test_a_labellers_own_column_does_not_void_the_draw(kitchen, seav, own):
    seav("draw", 30, "-o", "s.csv")
    write("s.csv", [row | {own: "Too salty."} for row in read_csv(filled("s.csv"))])
    seav("import", "s.csv", "--labeller", "ann")
    assert json.loads(seav("draw", "--json").stdout)["draws"][0]["answered"] == 30


def test_verdicts_that_were_pasted_into_the_sheet_do_and_the_import_says_so(kitchen, seav):
    seav("draw", 30, "-o", "s.csv")
    write("s.csv", [row | {"m1_verdict": "success"} for row in read_csv(filled("s.csv"))])
    assert "shows m1_verdict" in seav("import", "s.csv", "--labeller", "ann").stdout
    assert origins(kitchen) == {Origin.RETURNED}


def test_an_export_that_holds_a_draws_samples_is_not_its_sheet(kitchen, seav):
    seav("draw", 35)
    seav("export", "-o", "e.csv", "--columns", "dataset,id,response,label")
    seav("import", filled("e.csv"), "--labeller", "ann")
    assert origins(kitchen) == {Origin.RETURNED}


def test_a_sheet_that_lost_its_purpose_is_blind_only_once_the_user_says_so(kitchen, seav):
    seav("draw", 30, "-o", "s.csv")
    rows = read_csv(filled("s.csv"))
    write("s.csv", [{name: row[name] for name in row if name != "seav_sheet"} for row in rows])
    assert "--draw 1 --labeller NAME" in seav("import", "s.csv").stderr
    signed = ("import", "s.csv", "--labeller", "ann")
    assert "again with --draw 1" in " ".join(seav(*signed).stdout.split())
    assert origins(kitchen) == {Origin.RETURNED}
    assert "no draw 2" in seav(*signed, "--draw", 2).stderr
    assert "--draw" not in seav(*signed, "--draw", 1).stdout
    assert json.loads(seav("draw", "--json").stdout)["draws"][0]["answered"] == 30


def test_a_sheet_of_a_draw_that_is_not_here_counts_for_no_other(kitchen, seav):
    seav("draw", 40, "-o", "s.csv")
    with kitchen.writing():
        kitchen.draws.remove([1])
    seav("draw", 40, "--seed", 1)
    assert "lacks the sheet's draw" in seav("import", filled("s.csv"), "--labeller", "ann").stdout
    assert origins(kitchen) == {Origin.RETURNED}


def test_a_sheet_finds_its_samples_after_a_merge_has_renamed_their_dataset(kitchen, seav):
    seav("draw", 30, "--labellers", "ben", "-o", "s.csv")
    seav("import", "seav.db", "--name", "bens", "--db", "mine.db")
    assert seav("import", filled("s.csv"), "--db", "mine.db").exit_code == 0
    assert (
        json.loads(seav("draw", "--json", "--db", "mine.db").stdout)["draws"][0]["answered"] == 30
    )


def test_a_damaged_purpose_is_reported(kitchen, seav):
    seav("draw", 2, "-o", "s.csv")
    first, second = read_csv(filled("s.csv"))
    write("s.csv", [first | {"seav_sheet": "done"}, second])
    result = seav("import", "s.csv", "--labeller", "ann")
    assert (result.exit_code, origins(kitchen)) == (3, {Origin.BLIND})
    assert "seav_sheet was changed" in result.stdout


@pytest.mark.parametrize("made_by", ["draw 40", "export"])
@pytest.mark.parametrize("stood", [None, Grade.NO_SUCCESS])
def test_a_label_that_is_changed_back_stands(kitchen, seav, made_by, stood):
    if stood:
        kitchen.labels.add(1, Label(labeller="ann", origin=Origin.BROWSED, grade=stood))
    seav(*made_by.split(), "-o", "s.csv")
    [row] = [each for each in read_csv("s.csv") if each["id"] == "s0"]
    for grade in ("no_success", "success", "no_success", "success"):
        write("s.csv", [row | {"label": grade, "notes": "Watery."}])
        seav("import", "s.csv", "--labeller", "ann")
        labels = kitchen.labels.of(1)
        seav("import", "s.csv", "--labeller", "ann")
        assert (label_of(seav, "s0"), kitchen.labels.of(1)) == (grade, labels)
    assert [each.note for each in labels if each.note] == ["Watery."]


def test_an_export_of_the_disputes_says_that_it_is_for_rulings(kitchen, seav):
    for key in (1, 2):
        for labeller, grade in (("ann", Grade.SUCCESS), ("ben", Grade.NO_SUCCESS)):
            kitchen.labels.add(key, Label(labeller=labeller, origin=Origin.BROWSED, grade=grade))
    seav("export", "-o", "disputes.csv", "--where", "is:disputed")
    seav("export", "-o", "all.csv")
    review, ruling = read_csv("all.csv")[0], read_csv("disputes.csv")[1]
    for row in (review, ruling):
        write("back.csv", [row | {"label": "success"}])
        seav("import", "back.csv", "--labeller", "cy")
    assert [kitchen.labels.of(key)[-1].origin for key in (1, 2)] == [Origin.RETURNED, Origin.RULING]
