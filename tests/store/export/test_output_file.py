"""No output replaces a file that was imported, or a sheet that somebody has filled in."""

import csv
import json
import stat
from pathlib import Path

import openpyxl
import pytest

from engine.records import Grade, Label, Origin
from store import Store
from store.export import ExportContents, export
from tests.engine.importers.files import native, write
from tests.factories import add, record
from tests.processes import run_seav

LOG = [
    {"id": f"{model}{n}", "intent": f"Bake loaf {n}", "response": "Knead.", "model": model}
    | {"claimed": "success" if model == "new" else "no_success"}
    for model in ("old", "new")
    for n in range(2)
]


@pytest.fixture
def imported(seav):
    Path("log.jsonl").write_text("\n".join(map(json.dumps, LOG)))
    assert seav("import", "log.jsonl").exit_code == 0


def refused(seav, name, *command):
    before = Path(name).read_bytes()
    result = seav(*command, "-o", name)
    assert (result.exit_code, Path(name).read_bytes()) == (2, before)
    return result.stderr


def fill_in(name, column, value, encoding="utf-8", delimiter=","):
    with Path(name).open(encoding="utf-8-sig", newline="") as sheet:
        rows = list(csv.DictReader(sheet))
    rows[-1][column] = value
    with Path(name).open("w", encoding=encoding, newline="") as sheet:
        writer = csv.DictWriter(sheet, rows[-1], delimiter=delimiter)
        writer.writeheader()
        writer.writerows(rows)


@pytest.mark.parametrize("command", ["export", "report --json", "compare model:old model:new"])
def test_an_imported_log_stays_however_it_is_reached(seav, imported, command):
    Path("link.jsonl").symlink_to("log.jsonl")
    Path("copy.jsonl").write_bytes(Path("log.jsonl").read_bytes())
    with Path("log.jsonl").open("a") as log:
        log.write("\n")
    for name in ("log.jsonl", "link.jsonl", "copy.jsonl"):
        assert "was imported" in refused(seav, name, *command.split())


@pytest.mark.parametrize("made_by", ["export", "export --redact", "draw 3"])
@pytest.mark.parametrize(("column", "value"), [("label", "partial"), ("notes", "Too salty, é")])
@pytest.mark.parametrize("saved_as", [(), ("cp1252", ";"), ("utf-16", "\t")])
def test_a_filled_in_sheet_stays(seav, imported, made_by, column, value, saved_as):
    assert seav(*made_by.split(), "-o", "sheet.csv").exit_code == 0
    fill_in("sheet.csv", column, value, *saved_as)
    assert "labels or notes" in refused(seav, "sheet.csv", "export")


def test_a_filled_in_sheet_stays_whatever_it_was_saved_as(seav, imported):
    seav("draw", 3, "-o", "sheet.csv")
    fill_in("sheet.csv", "label", "partial", "utf-16", "\t")
    Path("sheet.csv").rename("sheet.txt")
    assert "labels or notes" in refused(seav, "sheet.txt", "report")
    openpyxl.Workbook().save("sheet.xlsx")
    assert "a workbook" in refused(seav, "sheet.xlsx", "report", "--format", "text")


@pytest.mark.parametrize("command", ["export -o a.jsonl", "report -o a.json", "report -o a.html"])
def test_an_earlier_output_is_no_sheet(seav, imported, command):
    assert [seav(*command.split()).exit_code for _ in range(2)] == [0, 0]


def test_a_sheet_stays_once_its_labels_are_in(seav, imported):
    seav("export", "-o", "sheet.csv")
    fill_in("sheet.csv", "label", "partial")
    assert seav("import", "sheet.csv", "--labeller", "ann").exit_code == 0
    assert "was imported" in refused(seav, "sheet.csv", "export")


@pytest.mark.parametrize("options", [(), ("--columns", "dataset,id,label,notes")])
def test_an_earlier_export_is_replaced_even_after_its_labels_have_changed(seav, imported, options):
    for grade in Grade:
        with Store.open(Path("seav.db")) as store:
            label = Label(labeller="ann", origin=Origin.BROWSED, grade=grade, note="=a\nb")
            store.labels.add(1, label)
        assert seav("export", "-o", "out.csv", *options).exit_code == 0


TERMINATED_BEFORE_RENAMING = "import os, signal; os.fsync = lambda _: signal.raise_signal(15)"


def test_a_terminated_export_leaves_no_draft(seav):
    seav("import", write("soup.jsonl", [native()]))
    ended = run_seav("export", "-o", "out.csv", prelude=TERMINATED_BEFORE_RENAMING)
    assert (ended.returncode, ended.stderr.strip()) == (3, "Interrupted.")
    assert {path.suffix for path in Path().iterdir()}.isdisjoint({".part", ".csv"})


def test_an_unknown_home_folder_is_an_ordinary_missing_path(seav):
    seav("import", write("soup.jsonl", [native()]))
    export = seav("export", "-o", "~nobody-here/a.csv")
    run = seav("run", "--judge", "local", "--evidence", "corpus:~nobody-here", "--dry-run")
    for result in (export, run):
        assert result.exit_code == 2
        assert "~nobody-here" in result.stderr


@pytest.mark.parametrize("target", ["seav.db", "seav.db-wal", "link.csv", "twin.csv", "copy.csv"])
def test_a_database_is_never_overwritten(store, seav, target):
    add(store, record())
    Path("link.csv").symlink_to("seav.db")
    Path("twin.csv").hardlink_to("seav.db")
    store.db.execute("VACUUM INTO 'copy.csv'")
    result = seav("export", "-o", target, "--format", "csv")
    assert result.exit_code == 2
    assert "is a database" in result.stderr


def test_an_interrupted_export_leaves_the_earlier_file_and_no_other(store, tmp_path):
    def interrupted():
        yield from keys
        raise KeyboardInterrupt

    keys = add(store, record())
    (folder := tmp_path / "out").mkdir()
    (path := folder / "out.csv").write_text("earlier")
    with pytest.raises(KeyboardInterrupt):
        export(store, interrupted(), path)
    assert [(each, each.read_text()) for each in folder.iterdir()] == [(path, "earlier")]


def test_a_file_with_text_is_as_private_as_the_database(store, tmp_path):
    export(store, add(store, record()), path := tmp_path / "out.csv", ExportContents())
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
