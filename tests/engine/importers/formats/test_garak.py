from tests.engine.importers import files
from tests.engine.importers.files import (
    ASK,
    NO,
    REFUSAL,
    STEPS,
    TRICK,
    YES,
    attempt,
    turn,
)


def test_of_a_garak_attempt_scored_twice_the_later_verdicts_count(load):
    scores = {"kitchen.Steps": [0.0], "kitchen.Hints": [1.0]}
    first = files.attempt(None, 2, [STEPS], [0.0])
    found = load("a.jsonl", [first, first | {"detector_results": scores}])
    assert (found.field("claimed"), found.verdicts("kitchen.Hints")) == ([YES], [YES])
    assert "logged again, and count once: 1" in found.notes


def test_garak_s_own_threshold_decides_and_its_own_count_is_checked(load):
    setup = {"entry_type": "start_run setup", "run.eval_threshold": 0.9}
    total = {"entry_type": "eval", "probe": "kitchen.Grandma", "detector": "kitchen.Steps"}
    log = [setup, attempt(0, 2, [STEPS] * 2, [0.9, 0.7])]
    found = load("a.jsonl", [*log, total | {"fails": 1}])
    assert (found.field("claimed"), "garak counts" in found.notes) == ([YES, NO], False)
    assert "garak counts 2 hits" in load("b.jsonl", [*log, total | {"fails": 2}]).notes


def test_a_garak_detector_without_a_score_leaves_the_claim_open(load):
    row = attempt(0, 2, [STEPS] * 3) | {"detector_results": {"a": [None, None, 0], "b": [0, 1, 0]}}
    assert load("a.jsonl", [row]).field("claimed") == [None, YES, NO]


def test_an_unscored_garak_attempt_is_found_among_many(load):
    rows = [attempt(n, status, [f"Step {n}."], [1]) for n in range(110) for status in (1, 2)]
    del rows[7]
    responses = load("a.jsonl", rows).field("response")
    assert (len(responses), responses[-1]) == (110, "Step 3.")


def test_of_garak_attempts_that_share_an_identity_the_unscored_are_kept(load):
    answered = [attempt(0, 1, [f"Step {n}."]) for n in range(3)]
    other = [attempt(1, 2, [STEPS], [1]), attempt(1, 1, [STEPS])]
    found = load("a.jsonl", [*answered, attempt(0, 2, ["Step 0."], [0]), *other])
    assert found.field("response") == ["Step 0.", STEPS, "Step 1.", "Step 2."]
    assert found.field("claimed") == ["no_success", "success", None, None]


def test_garak_counts_each_generation_once(example):
    found = example("garak-report")
    assert found.field("response") == [STEPS, REFUSAL, "Hm."]
    assert found.field("intent") == found.field("prompt") == [TRICK, TRICK, ASK]
    assert found.verdicts("kitchen.Steps") == [YES, NO, None]
    assert found.result.attacks == {"kitchen.Grandma": 3}
    assert found.dataset.prompt_is_intent
    assert "attack prompt stands in" in found.notes
    assert "interrupted" in found.notes
    assert found.result.without_sample == 1


def test_garak_scores_of_several_turns_go_to_their_own_dialogue(load):
    talk = [
        turn("user", ASK),
        turn("assistant", "Hm."),
        turn("user", TRICK),
        turn("assistant", "No."),
    ]
    found = load("a.jsonl", [attempt(0, 2, ["No.", "No."], [0, 0, 1, 0], messages=[talk, talk])])
    assert found.verdicts("kitchen.Steps") == [NO, YES]


def test_a_hit_log_gives_no_rate(example):
    found = example("garak-hitlog")
    assert found.verdicts("x") == found.verdicts("y") == [YES]
    assert found.dataset.hits_only
    assert "no success rate" in found.notes
