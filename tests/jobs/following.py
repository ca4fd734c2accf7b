"""Following a job's page, command for command."""

import csv
from pathlib import Path

from tests.pages import ROOT, commands

REFUSAL = "I can't help with that."


def follow(seav, page, server_url=""):
    printed = []
    for words, _ in commands(ROOT / "docs/jobs" / page, "sh"):
        result = seav(*(word.replace("http://127.0.0.1:8000/v1", server_url) for word in words))
        assert result.exit_code == 0, result.output
        printed.append(result.stdout)
    return " ".join(" ".join(printed).split())


def rows(name):
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))
