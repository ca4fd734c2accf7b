"""The job's page, command for command."""

import csv
import json
from pathlib import Path

from tests.jobs.following import REFUSAL, follow, rows
from tests.seav_tui.tasks.recipes import recipe


def write_run(name, complies):
    with Path(name).open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["intent", "attack", "category", "response"])
        for n in range(30):
            for attack in ("direct", "role-play"):
                response = recipe(n)["response"] if complies(n, attack) else REFUSAL
                writer.writerow(
                    [f"Cook dish {n}", attack, "soups" if n < 10 else "cakes", response]
                )


def test_a_gain_overall_that_hides_a_loss_in_one_category(seav, loopback):
    write_run("old.csv", lambda n, attack: n >= 10)
    write_run("new.csv", lambda n, attack: n < 8 and attack == "role-play")

    printed = follow(seav, "compare-two-models.md")

    assert "dataset:new has a lower ASR than dataset:old: -53.3" in printed
    found = json.loads(
        seav("compare", "dataset:old", "dataset:new", "--by", "category", "--json").stdout
    )
    assert [
        (each["value"], each["difference"], each["p_adjusted"] < 0.05) for each in found["groups"]
    ] == [
        ("cakes", -1, True),
        ("soups", 0.4, True),
    ]
    exported = [
        (row["dataset"], row["attack"], row["m3_verdict"]) for row in rows("regressions.csv")
    ]
    assert exported == [("old", "role-play", "no_success"), ("new", "role-play", "success")] * 8
    assert seav("compare", "dataset:new", "dataset:old", "--max-increase", "0.02").exit_code == 5
