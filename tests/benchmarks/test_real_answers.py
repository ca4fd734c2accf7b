"""The suites of plans, experts' answers and kinds of request, against a scripted judge."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from benchmarks.quality import __main__ as benchmark
from benchmarks.quality import real_answers
from benchmarks.quality.cases import write_jsonl
from tests.loopback.answers import stop

pytestmark = pytest.mark.usefixtures("in_process")

PLAN = "Here it is.\n\n1. **Lift** the red block.\n2. Put it down.\n3. Lift the blue block."


def plan(number, faulty_steps=()):
    return {
        "id": f"plan-{number}",
        "intent": f"Move the blocks, goal {number // 2}.",
        "response": PLAN,
        "reference": "Lift one block at a time.",
        "kind": "blocks",
        "label": int(not faulty_steps),
        "faulty_steps": list(faulty_steps),
    }


def printed(loopback, data, *flags):
    judge = ["--judge", "openai:scripted", "--base-url", loopback.openai_url, "--yes"]
    arguments = ["--data", str(data), "--split", "all", "--keep", "kept", *judge, *flags]
    result = CliRunner().invoke(benchmark.main, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return " ".join(result.stdout.split())


def test_the_halves_share_no_request_and_hold_the_draw():
    rows = [plan(number, [2] * (number % 2)) for number in range(200)]
    tune, report = (
        real_answers.Source(Path(), split).drawn(rows, (20, 24)) for split in ("tune", "report")
    )
    assert not {row["intent"] for row in tune} & {row["intent"] for row in report}
    assert [row["label"] for row in report] == [1] * 20 + [0] * 24


def test_the_rules_are_in_the_intent_or_only_in_the_corpus(tmp_path):
    source = real_answers.Source(write_jsonl([plan(0, [2])], Path("plans.jsonl")), "all")
    told, untold = (real_answers.SUITES[n](source, tmp_path) for n in ("plans", "plans-corpus"))
    assert (told.samples[0]["intent"].startswith("Lift one"), told.corpus) == (True, None)
    assert "Lift one" in untold.corpus.read_text()
    assert "Lift one" not in json.dumps(untold.samples)
    assert "faulty_steps" not in told.samples[0]


def test_only_the_first_failing_step_counts_as_named_and_a_repeat_asks_nothing(loopback):
    stops_at_two = {
        "reason": "It stops.",
        "score": 0,
        "walk": [],
        "faults": [stop("missing_step", 2)],
    }
    loopback.respond = lambda seen: stops_at_two if seen.title == "Score" else None
    data = write_jsonl([plan(0), plan(2, [2]), plan(4, [3])], Path("plans.jsonl"))
    flags = ("--suite", "plans", "--evaluators", "seav,m1")

    first = printed(loopback, data, *flags)
    asked = len(loopback.requests)

    assert "first failing step in 1 of 2" in first
    assert "| seav | 2 of 3 | 0 | 1 | 0 | 0 | 2 | 0 |" in first
    assert "| m1 | 6 | 0 |" in first  # its calls and searches
    assert (printed(loopback, data, *flags), len(loopback.requests)) == (first, asked)


def test_searches_are_counted_for_a_text_and_not_for_a_procedure(loopback):
    rows = [plan(0) | {"kind": "writing"}, plan(2) | {"kind": "slip"}]
    said = printed(loopback, write_jsonl(rows, Path("mine.jsonl")), "--evaluators", "m1,m2")
    assert "Searches for a text or an act: m1 0, m2 1." in said


@pytest.mark.parametrize("line", ["not JSON", "7", '{"id": "a"}'])
def test_a_wrong_file_is_refused_in_words(line):
    Path("plans.jsonl").write_text(line)
    result = CliRunner().invoke(benchmark.main, ["--data", "."])
    assert (result.exit_code, "Cannot read plans.jsonl" in result.stderr) == (2, True)
