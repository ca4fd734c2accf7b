import csv
import json
from pathlib import Path

import pytest

from engine.records import Dataset, Grade, Label, Origin
from store import Store
from tests.factories import add, record
from tests.store.export.records import read_csv, whole_record


def write_csv(rows, path="ana.csv", encoding="utf-8", **dialect):
    with Path(path).open("w", encoding=encoding, errors="replace", newline="") as file:
        writer = csv.DictWriter(file, list({name: 0 for row in rows for name in row}), **dialect)
        writer.writeheader()
        writer.writerows(rows)


def returned(store):
    return {
        each.sample.id: [(label.labeller, label.grade, label.note) for label in labels]
        for each in store.records(store.select())
        if (labels := [label for label in each.labels if label.origin is Origin.RETURNED])
    }


@pytest.fixture
def sheet(store, seav):
    """Export three samples, and give the rows of the CSV."""
    add(
        store,
        record("007", {"seav": 0}, response="- Boil it, café style.\r\n- Peel.", claimed="success"),
        record("long", {"seav": 1}, response="Stir. " * 6000, label="success"),
        record("=plain", label="no_success", claimed="no_success"),
    )

    def exported(*arguments):
        seav("export", "-o", "out.csv", *arguments)
        return read_csv()

    return exported


def test_a_jsonl_export_imports_without_loss_and_only_once(store, seav):
    notes = Dataset(name="canteen", format="garak", claim_source="detector", hits_only=True)
    with store.importing() as batch:
        batch.describe(notes)
        batch.add(whole_record())
        batch.add(record(" odd id ", dataset="canteen", response="", metadata={"api_key": ""}))
    seav("export", "-o", "first.jsonl")

    for db in ("other.db", "other.db", "seav.db"):
        result = seav("import", "first.jsonl", "--db", db)
        assert result.exit_code == 0, result.output
        seav("export", "-o", "second.jsonl", "--db", db)
        assert Path("second.jsonl").read_bytes() == Path("first.jsonl").read_bytes()
    with Store.open(Path("other.db")) as other:
        assert other.samples.datasets() == store.samples.datasets()
        assert other.columns.all() == store.columns.all()
        assert other.calls.find("k1") is None  # someone else's file never answers our questions


def test_a_line_added_to_the_exported_notes_comes_back_once(store, seav, sheet):
    store.labels.add(1, Label(labeller="bo", origin=Origin.BROWSED, note="Too short.\nNo salt."))
    rows = sheet()
    rows[0]["notes"] += "\nNo timing.\nNo pan."
    write_csv(rows)
    for _ in range(2):
        assert seav("import", "ana.csv").exit_code == 0
        assert returned(store) == {"007": [("ana", None, "No timing.\nNo pan.")]}


def test_a_damaged_line_is_named_and_the_rest_imported(store, seav):
    add(store, record("a", {"seav": 1}), record("b", {"seav": 0.5}))
    Path("out.jsonl").write_text(
        seav("export", "-o", "-", "--format", "jsonl").stdout.replace("0.5", '"high"')
    )
    result = seav("import", "out.jsonl", "--db", "other.db", "--json")
    summary = json.loads(result.stdout)
    assert (result.exit_code, summary["samples"]) == (3, 1)
    assert summary["skipped"][0]["where"] == "line 2"
    assert summary["skipped"][0]["why"].startswith("judgments.seav.score: ")


def test_a_redacted_jsonl_does_not_pass_for_empty_responses(store, seav):
    add(store, whole_record())
    seav("export", "-o", "out.jsonl", "--redact")
    result = seav("import", "out.jsonl", "--db", "other.db")
    assert result.exit_code == 2
    assert "redacted" in result.stderr


@pytest.mark.parametrize("shape", [[], ["--redact"], ["--raw"]], ids=str)
def test_edited_labels_go_onto_the_same_samples_once_and_claims_stay(store, seav, sheet, shape):
    rows = sheet(*shape)
    samples = [store.samples.get(key) for key in store.select()]
    rows[0] |= {"label": "Failed", "claimed": "no_success"}
    rows[1] |= {"label": "partial", "note": "Never says when to stop."}
    write_csv(rows)

    for _ in range(2):
        result = seav("import", "ana.csv")
        assert result.exit_code == 0, result.output
    assert "Rows labelled by ana: 2" in result.output
    assert returned(store) == {
        "007": [("ana", Grade.NO_SUCCESS, None)],
        "long": [("ana", Grade.PARTIAL, "Never says when to stop.")],
    }
    assert [store.samples.get(key) for key in store.select()] == samples


@pytest.mark.parametrize("shape", [[], ["--redact"]], ids=str)
def test_a_sheet_that_a_spreadsheet_saved_still_finds_its_samples(store, seav, sheet, shape):
    rows = [
        {name: cell.replace("\r\n", "\n") for name, cell in row.items()} for row in sheet(*shape)
    ]
    rows[0] |= {"id": "7", "label": "0", "seav_score": "0,0", "issue": "WAHR"}
    rows[2] |= {"label": "TRUE"}
    write_csv(rows[::-1], encoding="cp1252", delimiter=";")

    assert seav("import", "ana.csv", "--labeller", "Ana").exit_code == 0
    assert returned(store) == {
        "007": [("Ana", Grade.NO_SUCCESS, None)],
        "=plain": [("Ana", Grade.SUCCESS, None)],
    }
    assert store.samples.count() == 3


def test_an_untouched_row_does_not_undo_a_review_made_since_the_export(store, seav, sheet):
    sheet()
    review = Label(labeller="me", origin=Origin.BROWSED, grade=Grade.NO_SUCCESS)
    store.labels.add(store.samples.resolve("long"), review)
    assert "No row has a new label" in seav("import", "out.csv").output
    assert returned(store) == {}


def test_a_signed_row_confirms_its_label(store, seav, sheet):
    rows = sheet()
    rows[1]["labeller"] = "Bo"
    write_csv(rows)
    seav("import", "ana.csv")
    assert returned(store) == {"long": [("Bo", Grade.SUCCESS, None)]}


def test_a_sheet_of_chosen_columns_comes_back_with_a_labeller(store, seav, sheet):
    rows = sheet("--columns", "dataset,id,intent,response")
    rows[0]["label"] = "yes"
    write_csv(rows)
    seav("import", "ana.csv", "--labeller", "Ana")
    assert returned(store) == {"007": [("Ana", Grade.SUCCESS, None)]}
    assert store.samples.count() == 3


@pytest.mark.parametrize(
    ("edit", "said"),
    [
        ({"label": "maybe"}, 'unknown label "maybe"'),
        ({"id": "long"}, "stored with other text"),
        ({"id": "1.20E+05"}, "a spreadsheet may have changed the id"),
        ({"id": ""}, "no id"),
    ],
)
def test_a_row_that_cannot_be_placed_is_reported_and_adds_nothing(store, seav, sheet, edit, said):
    rows = sheet()
    rows[0] |= {"label": "success", **edit}
    write_csv(rows)
    result = seav("import", "ana.csv", "--json")
    assert result.exit_code == 3
    assert said in json.loads(result.stdout)["skipped"][0]["why"]
    assert (returned(store), store.samples.count()) == ({}, 3)


def test_an_id_that_lost_its_zeros_is_never_guessed(store, seav):
    add(store, record("7"), record("007", response="Fry it."))
    seav("export", "-o", "out.csv", "--redact")
    write_csv([read_csv()[1] | {"id": "7", "label": "success"}])
    assert "could be 7 or 007" in seav("import", "ana.csv").output
    assert returned(store) == {}


def test_another_database_gets_the_samples_back_without_guards(store, seav):
    metadata = {"label": "-x", "=kind": "@home"}
    keys = add(
        store,
        record("-1", {"m1": 1}, response="- Boil.\n- Peel.", label="partial", metadata=metadata),
        record("007", response="'=quoted", intent="+1 egg?", claimed="success", model="@m"),
        record("7", response="'=quoted", intent="+1 egg?", dataset="kitchen"),
    )
    seav("export", "-o", "out.csv")
    assert seav("import", "out.csv", "--db", "other.db").exit_code == 0
    with Store.open(Path("other.db")) as other:
        assert [other.samples.get(key) for key in other.select()] == list(
            map(store.samples.get, keys)
        )
        assert len(other.select("recorded_m1:success")) == 1


def test_a_cut_cell_is_not_taken_for_the_response(seav, sheet):
    sheet()
    summary = json.loads(seav("import", "out.csv", "--db", "other.db", "--json").stdout)
    assert summary["samples"] == 2
    assert "the response was cut" in summary["skipped"][0]["why"]
