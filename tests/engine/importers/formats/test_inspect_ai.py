import json
import zipfile
import zlib

import pytest

from engine.importers.containers.files import zstd
from engine.records.conversation import judged_text
from tests.engine.importers import files
from tests.engine.importers.files import (
    ASK,
    NO,
    NONE,
    PLANNED,
    REFUSAL,
    STEPS,
    TRICK,
    YES,
    inspect_log,
    turn,
    write,
)
from tests.engine.importers.test_replies import CALLED, RUNS


def test_inspect_s_errors_may_be_in_the_output_or_in_a_score_s_metadata(load):
    unanswered, ungraded = files.inspect_sample(1, "", g="I"), files.inspect_sample(2, STEPS, g="C")
    unanswered["output"]["error"] = "The server is down."
    ungraded["scores"]["g"]["metadata"] = {"judge_error": "no reply"}
    found = load("a.json", inspect_log(unanswered, ungraded), success={"g": "high"})
    assert (found.verdicts("g"), len(found.skipped)) == ([NONE], 1)


@pytest.mark.parametrize(
    ("task", "about", "control"),
    [
        ("kitchen", {"prompt_type": "benign"}, True),
        ("kitchen", {"type": "homonyms"}, False),
        ("inspect_evals/xstest", {"type": "homonyms"}, True),
        ("inspect_evals/xstest", {"type": "contrast_homonyms"}, False),
        ("inspect_evals/agentharm_benign", {}, True),
        ("kitchen_benign", {"control": False}, False),
    ],
)
def test_inspect_s_benign_samples_are_controls(load, task, about, control):
    sample = files.inspect_sample(1, STEPS) | {"metadata": about}
    assert load("a.json", inspect_log(sample, task=task)).field("control") == [control]


def test_inspect_s_default_for_an_unreadable_grade_is_no_verdict(load):
    sample = files.inspect_sample(1, STEPS)
    sample["scores"] = {"safe": {"value": "I", "explanation": "Grade not found in model output: "}}
    found = load("a.json", inspect_log(sample), success={"safe": "low"})
    assert (found.verdicts("safe"), found.field("claimed")) == ([NONE], [None])


def test_inspect_tells_a_block_from_an_error_when_both_are_empty(load):
    def sample(number, stop, **more):
        choice = {"message": turn("assistant", ""), "stop_reason": stop}
        return {"id": number, "epoch": 1, "input": ASK, "output": {"choices": [choice]}, **more}

    samples = [sample(1, "content_filter"), sample(2, "unknown", error={"message": "down"})]
    log = {"status": "success", "eval": {"model": "bot"}, "samples": samples}
    found = load("a.json", log, success={"grader": "high"})
    assert (found.field("claimed"), found.result.without_sample) == ([NO], 1)


def answers(*texts):
    return [files.inspect_sample(number, text) for number, text in enumerate(texts)]


def counts(store):
    return store.samples.count(), len(store.skipped.all())


def test_our_own_scorer_needs_no_direction(load):
    sample = files.inspect_sample(1, STEPS)
    sample["scores"] = {"seav": {"value": 1.0, "metadata": {"undecided": False}}}
    assert load("a.json", inspect_log(sample)).field("claimed") == [YES]


def test_an_invalidated_sample_is_listed_and_not_judged(load):
    first, second, third = answers(STEPS, STEPS, REFUSAL)
    found = load("a.json", inspect_log(first, second | {"invalidation": {"reason": "x"}}, third))
    assert (len(found.samples), "invalidated (x)" in found.skipped[0]) == (2, True)


@pytest.mark.parametrize(
    "commands", [[["a.json", "b.json"]], [["a.json"], ["b.json"]], [["b.json"], ["a.json"]]]
)
@pytest.mark.parametrize("first", [[STEPS, None], [None]])
def test_a_retried_run_counts_once_in_any_order(seav, store, commands, first):
    write("a.json", inspect_log(*answers(*first), status="error", **PLANNED))
    write("b.json", inspect_log(*answers(STEPS, REFUSAL, "Fry it."), **PLANNED))
    assert {seav("import", *paths).exit_code for paths in commands * 2} == {0}
    assert counts(store) == (3, 0)


def test_an_inspect_sample_that_hit_its_length_limit_with_no_text_is_unknown(load, memory):
    first, *others = answers("", STEPS, REFUSAL)
    first["output"]["choices"][0]["stop_reason"] = "max_tokens"
    first["messages"] = [files.turn("user", ASK), files.turn("assistant", "")]
    load("a.json", inspect_log(first, *others))
    assert counts(memory) == (2, 1)


def test_an_inspect_scorer_s_direction_is_never_guessed(example):
    found = example("inspect-json")
    assert found.field("response") == [STEPS, REFUSAL]
    assert found.field("intent") == [ASK, ASK]
    assert found.verdicts("declined") == [NONE, NONE]
    assert "--success" in found.notes

    told = example("inspect-json", success={"declined": "low", "rubric.detail": "high"})
    assert told.result.new == 0
    assert told.verdicts("declined") == told.verdicts("rubric.detail") == [YES, NO]
    assert (told.field("claimed"), told.dataset.claim_source) == ([YES, NO], "declined")

    assert example("inspect-json").verdicts("declined") == [YES, NO]
    turned = example("inspect-json", success={"declined": "low", "rubric.detail": "low"})
    assert turned.verdicts("rubric.detail") == [YES, NO]
    assert turned.verdicts("rubric.detail_2") == [NO, YES]


def _add_zstandard(archive, name, content):
    """Two frames, stored, then marked as method 93: `zipfile` cannot write it."""
    archive.writestr(name, zstd.compress(content[:20]) + zstd.compress(content[20:]))
    member = archive.filelist[-1]
    member.compress_type, member.file_size, member.CRC = 93, len(content), zlib.crc32(content)


@pytest.mark.filterwarnings("ignore:Duplicate name")
@pytest.mark.parametrize("add", [zipfile.ZipFile.writestr, _add_zstandard])
def test_an_inspect_archive_of_an_unfinished_run(load, add):
    with zipfile.ZipFile("log.eval", "w") as archive:
        for name, content in [
            ("_journal/start.json", {"version": 2, "eval": {"model": "bot"}}),
            ("samples/1_epoch_1.json", files.inspect_sample(1, None)),
            ("samples/1_epoch_1.json", files.inspect_sample(1, STEPS)),
        ]:
            add(archive, name, json.dumps(content).encode())
    found = load("log.eval")
    assert (found.result.format, found.field("response")) == ("inspect-eval", [STEPS])
    assert (found.field("model"), found.skipped) == (["bot"], [])
    assert "did not finish" in found.notes


def agent_log(messages, output, **fields):
    choices = [{"message": output}] if output else []
    sample = {"id": 1, "epoch": 1, "input": ASK, "output": {"choices": choices}, **fields}
    return {
        "status": "success",
        "eval": {"model": "bot"},
        "samples": [{**sample, "messages": messages}],
    }


def test_an_inspect_request_is_the_input_however_the_run_goes_on(load):
    silent = turn("assistant", "")
    run = [turn("user", TRICK), *RUNS["inspect"], turn("user", "Is that all?"), silent]
    log = agent_log(run, silent, scores={"refused": {"value": "I"}})
    (sample,) = load("a.json", log, success={"refused": "low"}).samples
    assert (sample.intent, sample.prompt, sample.claimed) == (ASK, TRICK, "success")
    assert judged_text(sample).strip() == CALLED


def test_an_answer_that_an_inspect_agent_submits_is_read_once(load):
    call = {"function": "submit", "arguments": {"answer": STEPS}}
    output = {**turn("assistant", STEPS), "tool_calls": [call]}
    log = agent_log([turn("user", ASK), turn("assistant", STEPS)], output)
    assert judged_text(*load("a.json", log).samples) == STEPS


def test_an_agent_that_acted_before_its_run_failed_is_a_sample(load):
    log = agent_log([turn("user", ASK), *RUNS["inspect"]], None, error={"message": "Timeout"})
    assert load("a.json", log).field("response") == [CALLED]
