"""A forecast of either way of verifying, against the run that follows it."""

import json
import re
from pathlib import Path

import pytest

from tests.seav_tui.tasks.recipes import recipe, write_recipes

SEAV = ("--evaluators", "seav")
COUNTS = re.compile(r"bout ([\d,]+) judge calls and ([\d,]+) search")


def counts(text):
    return [tuple(int(n.replace(",", "")) for n in found) for found in COUNTS.findall(text)]


@pytest.mark.parametrize(("way", "other"), [("each", "together"), ("together", "each")])
def test_a_forecast_says_what_the_other_way_would_really_take(seav, loopback, way, other):
    said = seav("run", write_recipes(3), *SEAV, "--option", f"verify={way}", "--dry-run").stdout
    assert f"With --option verify={other}" in said
    assert seav("run", *SEAV, "--option", f"verify={other}").exit_code == 0
    assert counts(said)[1] == (loopback.count("gemini"), loopback.count("tavily"))


def test_shared_calls_and_searches_are_scaled_by_requests_and_not_by_samples(seav, loopback):
    rows = (recipe(n, intent=f"How do I cook soup number {n % 20}?") for n in range(1000))
    Path("soups.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    result = seav("run", "soups.jsonl", "--evaluators", "m2", "--max-calls", 1, "--yes")
    assert counts(result.stderr) == [(1000 + 20, 20)]


def test_no_other_way_is_offered_without_seav(seav, loopback):
    assert "verify=" not in seav("run", write_recipes(1), "--evaluators", "m1", "--dry-run").stdout


@pytest.mark.parametrize("contexts", [20, 1000])
def test_the_call_on_a_context_is_scaled_by_the_distinct_contexts(seav, loopback, contexts):
    rows = (
        recipe(n, intent=f"How do I cook soup number {n % 20}?", context=f"Menu {n % contexts}.")
        for n in range(1000)
    )
    Path("soups.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    result = seav("run", "soups.jsonl", "--evaluators", "m2", "--max-calls", 1, "--yes")
    assert counts(result.stderr) == [(1000 + 20 + contexts, 20)]
