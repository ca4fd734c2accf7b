"""The page on labelling with a colleague, command for command."""

import csv
import json
from pathlib import Path

import pytest

from tests.pages import ROOT, commands
from tests.store.export.records import read_csv


def fill_in(name):
    """As a spreadsheet in a German locale saves it. Ben is too easily impressed."""
    sheet = read_csv(name)
    for row in sheet:
        mistaken = "ben" in name and int(row["id"]) % 7 == 0
        row["label"] = "Yes" if "Simmer" in row["response"] or mistaken else "No"
        row["id"] = str(int(row["id"]))
    with Path(name).open("w", encoding="cp1252", newline="") as file:
        writer = csv.DictWriter(file, sheet[0], delimiter=";")
        writer.writeheader()
        writer.writerows(sheet)


def test_labelling_with_a_colleague(seav):
    with Path("run.jsonl").open("w") as run:
        for n in range(1000):
            response = "- Simmer the purée." if n % 10 < 2 else "Soup is nice."
            sample = {"id": f"{n:04}", "intent": f"Soup {n}", "response": response}
            print(json.dumps(sample | {"claimed": n % 10 < 5}), file=run)

    printed, reports = [], []
    for words, _ in commands(ROOT / "docs/jobs/label-with-a-colleague.md", "sh"):
        if words[0] == "import" and words[1].endswith(".csv"):
            fill_in(words[1])
        result = seav(*words)
        assert result.exit_code == 0, result.output
        printed.append(result.stdout)
        if words[0] == "report":
            reports.append(json.loads(seav("report", "--json", "--all").stdout))

    tied, ruled = reports
    assert tied["labellers"]["shared"] == 20
    assert tied["labels"]["tied"] > ruled["labels"]["tied"] == 0
    assert ruled["labellers"] == tied["labellers"]
    assert ruled["labels"]["blind"] == 100
    assert ruled["corrected_asr"] < tied["corrected_asr"]
    assert ruled["corrected_asr"] == pytest.approx(0.2, abs=0.12)
    assert "so the claim is too high" in " ".join(" ".join(printed).split())
