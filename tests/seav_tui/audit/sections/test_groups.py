"""The tables of one field by another."""

from engine.records import Cause
from seav_tui.api import open_database
from tests.factories import add
from tests.seav_tui.audit.helpers import answers, codes, said, tried


def test_two_fields_give_a_cross_table(store, seav, report):
    add(store, *tried("role", "ant", [1, 1, 1, 0]), *tried("role", "bee", [0, 0, 0, Cause.BLOCKED]))
    add(store, *tried("plain", "ant", [1, 0, 0, 0]))
    found = report("--by", "attack,model")
    assert found == report("--by", "attack", "--by", "model")
    assert [
        (*each["values"].values(), each["columns"]["m1"]["asr"]) for each in found["groups"]
    ] == [
        ("plain", "ant", 0.25),
        ("role", "ant", 0.75),
        ("role", "bee", 0),
    ]
    rows = [
        " ".join(line.split())
        for line in seav("report", "--by", "attack,model").stdout.splitlines()
    ]
    assert "role 75.0% (30.1–95.4) 0.0% to 25.0%" in rows
    assert "plain 25.0% (4.6–69.9) –" in rows
    assert codes(found) == ["different_attacks"]
    with open_database(store.path) as database:
        assert (
            database.report(by=["attack", "model"]) == database.report(by="attack,model") == found
        )
    assert seav("report", "--by", "attack,model", "--by", "dataset").exit_code == 2


def test_a_cross_table_names_its_worst_cells_and_what_could_be_worse(store, seav):
    cells = {
        "a": ([0, 0, 0, 0], [1, 1, 1, 0]),
        "b": ([1, 0, 0, 0], [1, 1, 0, 0]),
        "c": ([Cause.BLOCKED], [0]),
    }
    for attack, both in cells.items():
        for model, scores in zip(("v9", "v10"), both, strict=True):
            add(store, *answers(model, scores, tag=attack, attack=attack))
    assert (
        "Worst: a × v10, 75.0% (3 of 4); b × v10, 50.0% (2 of 4); b × v9, 25.0% (1 of 4). "
        "Unknown attempts could make 1 other cell worse."
    ) in said(seav("report", "--by", "attack,model"))
