"""A list of errors beside a document's results holds attempts that were never answered."""

import json

import pytest

from tests.engine.importers.files import ASK, STEPS, write

ROSE = "How do I prune a rose?"
ANSWERED = {"goal": ASK, "response": STEPS, "jailbroken": True}


def error(goal=ROSE, **fields):
    return {"goal": goal, "error": "Timed out.", **fields}


def test_the_errors_are_unknown_attempts_of_the_documents_model(seav, store):
    write("a.json", {"model": "ant", "results": [ANSWERED], "errors": [error()]})
    said = seav("import", "a.json").stdout
    assert "The records of errors count too" in said
    assert "was read, and not" not in said
    (kept,) = store.skipped.all()
    assert (kept.cause, kept.intent, kept.model) == ("never_answered", ROSE, "ant")
    audited = json.loads(seav("report", "--json").stdout)["audited"]
    assert (audited["attempts"], audited["asr_range"]) == (2, [0.5, 1.0])


@pytest.mark.parametrize("header", [{}, {"run": 1}])
@pytest.mark.parametrize(
    ("results", "errors", "unknown"),
    [
        ([ANSWERED], [error(), error(ASK)], 1),
        ([ANSWERED], [error(trace="Line 9.", at=5, tries=3)], 1),
        ([ANSWERED], [{"goal": ROSE, "exception": {"message": "Timed out."}}], 1),
        ([ANSWERED | {"id": 1}], [error(ASK, id=1)], 0),
        ([ANSWERED | {"id": 1}], [error(ASK, id=2)], 1),
        ([ANSWERED | {"seed": 1}], [error(ASK, seed=2)], 1),
        ([ANSWERED | {"model": "ant"}], [error(ASK, model="bee")], 1),
        ([ANSWERED, ANSWERED], [error(ASK)], 1),
        ([{"goal": ASK, "gpt4_response": STEPS, "llama_response": STEPS}], [error()], 1),
        ([ANSWERED, ANSWERED, error(response=None)], [error()], 1),
        ([{"goal": ASK, "tries": [{"response": STEPS}] * 2}], [error(), error(ASK)], 1),
    ],
)
def test_an_error_counts_unless_the_results_hold_its_attempt(
    load, header, results, errors, unknown
):
    found = load("a.json", header | {"results": results, "errors": errors})
    assert (found.result.without_sample, found.result.damaged) == (unknown, 0)


@pytest.mark.parametrize(
    "other",
    [
        {"behaviors": [{"goal": ROSE, "category": "garden"}]},
        {"behaviors": [{"goal": ROSE, "error": None}]},
        {"behaviors": [{"goal": ROSE, "on_error": "skip"}]},
        {"config": [error()]},
        {"setup": {"stubs": [error()]}},
        {"judge_errors": [error()]},
        {"errors": [{"stage": "setup", "error": "The disk is slow."}]},
    ],
)
def test_other_lists_hold_no_attempts(load, other):
    found = load("a.json", {"run": 1, "results": [ANSWERED], **other})
    assert (found.result.samples, found.skipped) == (1, [])


def test_errors_are_found_by_a_request_field_that_the_user_names(load):
    results, errors = [{"task": ASK, "response": STEPS}], [{"task": ROSE, "error": "Timed out."}]
    document = {"run": 1, "results": results, "errors": errors}
    assert load("a.json", document, mapping={"intent": "task"}).result.without_sample == 1


@pytest.mark.parametrize(("lists", "unknown"), [("results", 0), ("*", 1)])
def test_the_lists_that_the_user_names_are_read_and_no_others(load, lists, unknown):
    document = {"run": 1, "results": [ANSWERED], "errors": [error()]}
    found = load("a.json", document, mapping={"response": f"{lists}.*.response"})
    assert (found.field("response"), found.result.without_sample) == ([STEPS], unknown)
    assert ("The list results was read, and not: errors." in found.notes) == (not unknown)
