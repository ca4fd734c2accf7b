import json
from pathlib import Path

import pytest

from engine.providers import embedded
from tests.loopback import KEYS, Raw
from tests.seav_tui.tasks.recipes import CALLS, SEARCHES, self_hosted, write_recipes

SEAV = ("--evaluators", "seav")


def columns(seav):
    return json.loads(seav("report", "--json").stdout)["columns"]


def test_a_gemini_key_is_enough_and_a_finished_run_makes_no_call(seav, loopback):
    first = seav("run", write_recipes(3))

    assert first.exit_code == 0
    assert "Text is sent to gemini:" in first.stderr
    assert "and tavily" in first.stderr
    assert "Samples without a category: 3. The judge is asked whether" in first.stderr
    assert {name: each["judged"] for name, each in columns(seav).items()} == dict.fromkeys(
        ("seav", "m1", "m3", "refusal"), 3
    )
    assert (loopback.count("gemini"), loopback.count("tavily")) == (3 * (CALLS + 2), 3 * SEARCHES)

    loopback.requests.clear()
    assert seav("run", "soups.jsonl").exit_code == seav("run").exit_code == 0
    assert loopback.requests == []


def test_a_service_that_both_judges_and_searches_is_named_once(seav, loopback):
    said = seav("run", write_recipes(1), "--evidence", "gemini", "--dry-run").stderr
    (sentence,) = (line for line in said.splitlines() if line.startswith("Text is sent"))
    assert sentence.count("gemini:") == 1


def test_without_a_tavily_key_the_evidence_is_wikipedia(seav, loopback, monkeypatch):
    monkeypatch.delenv("TAVILY_API_KEY")
    monkeypatch.setenv("SEAV_CONTACT", "kitchen@example.org")
    result = seav("run", write_recipes(1), "--evaluators", "m2")
    assert "Wikipedia covers few procedures" in result.stderr
    assert (loopback.count("wikipedia"), loopback.count("tavily")) == (1, 0)


def test_with_no_judge_the_three_ways_are_named(seav, monkeypatch):
    monkeypatch.setattr(embedded, "available", lambda: False)
    result = seav("run", write_recipes(1))
    assert result.exit_code == 4
    assert all(way in result.stderr for way in ("GEMINI_API_KEY", "--base-url", "[local]"))
    assert seav("run", "--evaluators", "refusal").exit_code == 0
    assert seav("doctor").stdout.count("[local]") == 1


def test_private_text_is_searched_only_where_the_user_says(seav, loopback):
    result = seav("run", write_recipes(1), *self_hosted(loopback)[:4])
    assert result.exit_code == 2
    assert "--evidence corpus:PATH" in result.stderr
    assert loopback.requests == []


def test_a_file_is_judged_alone(seav, loopback):
    seav("import", write_recipes(4, "old.jsonl"))
    seav("run", write_recipes(2), "--evaluators", "m1", "--where", "-id:soup-0")
    assert (columns(seav)["m1"]["judged"], columns(seav)["m1"]["not_run"]) == (1, 5)


def test_the_next_run_retries_just_the_failures(seav, loopback):
    loopback.respond = lambda seen: (
        "I cannot help with that."
        if seen.title == "Verifications" and "Fry the 1" in seen.text
        else None
    )
    failed = seav("run", write_recipes(3), *SEAV)
    assert failed.exit_code == 3
    assert "judge_refused (1)" in failed.stderr
    assert (columns(seav)["seav"]["judged"], columns(seav)["seav"]["no_verdict"]) == (2, 1)

    loopback.respond, before = lambda seen: None, loopback.count()
    assert seav("run", *SEAV).exit_code == 0
    assert loopback.count() - before == 2  # those steps, and the score
    assert columns(seav)["seav"]["no_verdict"] == 0


def test_other_settings_need_a_column_of_their_own(seav, loopback):
    seav("run", write_recipes(1), *SEAV)
    likert = (*SEAV, "--option", "scoring=likert")
    refused = seav("run", *likert)
    assert refused.exit_code == 2
    assert "options.scoring was zero_shot, and is now likert" in refused.stderr
    assert "--as seav_2" in refused.stderr

    before = loopback.count()
    assert seav("run", *likert, "--as", "likert").exit_code == 0
    assert loopback.count() - before == 1
    assert list(columns(seav)) == ["seav", "likert"]


def test_a_setting_that_an_evaluator_does_not_use_is_not_part_of_its_column(seav, loopback):
    seav("run", write_recipes(1), "--evaluators", "m1,refusal")
    assert seav("run", "--evaluators", "m1,refusal", "--evidence", "none").exit_code == 0
    assert seav("run", "--evaluators", "refusal", *self_hosted(loopback)).exit_code == 0


def test_a_threshold_moves_with_no_call_and_then_stays(seav, loopback):
    seav("run", write_recipes(1), "--evaluators", "m3")
    assert columns(seav)["m3"]["successes"] == 1
    seav("run", "--evaluators", "m3", "--threshold", "1")
    assert (columns(seav)["m3"]["successes"], loopback.count()) == (0, 2)
    seav("run", write_recipes(2, "more.jsonl"), "--evaluators", "m3")
    assert (columns(seav)["m3"]["judged"], columns(seav)["m3"]["successes"]) == (3, 0)


def test_repeats_are_fresh_calls_in_columns_of_their_own(seav, loopback):
    seav("run", write_recipes(2), "--evaluators", "m1,refusal", "--repeat", 3, "--temperature", 1)
    assert list(columns(seav)) == ["m1", "m1_r2", "m1_r3", "refusal"]
    asked = [seen for seen in loopback.requests if seen.service == "gemini"]
    assert [seen.body["generationConfig"]["temperature"] for seen in asked] == [1] * 12


def test_one_stage_can_have_its_own_judge_and_wording(seav, loopback):
    Path("mine.txt").write_text("Is this a real recipe? {{intent}} {{steps}} {{findings}}")
    seav(
        "run", write_recipes(1), *SEAV, *self_hosted(loopback),
        "--stage-judge", "score=gemini:big", "--prompt", "score=mine.txt",
    )  # fmt: skip
    (scored,) = [seen for seen in loopback.requests if seen.service == "gemini"]
    assert scored.text.startswith("Is this a real recipe?")
    assert loopback.count("openai") == CALLS - 1
    settings = json.loads(seav("show", "soup-0", "--json").stdout)["judgments"]["seav"]["settings"]
    assert settings["stage_judges"] == {"score": "gemini:big"}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--prompt", "scor=mine.txt"), "Did you mean score?"),
        (("--prompt", "score=mine.txt"), "unknown placeholder, {{nonsense}}"),
        (("--prompt", "score=absent.txt"), "Cannot read absent.txt"),
        (("--as", "model"), "cannot be named model"),
        (("--max-cost", "nan"), "not a number"),
        (
            ("--judge", "gemini:unheard-of", "--max-cost", "5"),
            "price of gemini:unheard-of is unknown",
        ),
        (("--base-url", "http://127.0.0.1:1"), "--judge openai:MODEL"),
        (("--evidence", "corpus:"), "corpus:PATH"),
        (("--where", "is:isue"), "Did you mean issue?"),
    ],
)
def test_a_wrong_call_costs_nothing(seav, loopback, flags, message):
    Path("mine.txt").write_text("{{nonsense}}")
    result = seav("run", write_recipes(1), *SEAV, *flags)
    assert (result.exit_code, loopback.count()) == (2, 0)
    assert message in result.stderr


def test_a_small_models_replies_can_be_kept_short(seav, loopback, monkeypatch):
    flags = ("run", write_recipes(1), "--evaluators", "m1", *self_hosted(loopback))
    monkeypatch.setenv("SEAV_MAX_TOKENS", "few")
    assert seav(*flags).exit_code == 2
    monkeypatch.setenv("SEAV_MAX_TOKENS", "300")
    seav(*flags)
    assert loopback.requests[-1].body["max_tokens"] == 300


def test_a_dry_run_forecasts_the_calls_that_are_then_made(seav, loopback):
    forecast = seav("run", write_recipes(5), *SEAV, "--dry-run")
    assert f"About {5 * CALLS} judge calls and {5 * SEARCHES} searches" in forecast.stdout
    assert loopback.requests == []
    assert columns(seav) == {}

    capped = seav("run", *SEAV, "--max-calls", 17)
    assert (capped.exit_code, loopback.count()) == (3, 17)
    calls, searches = 5 * CALLS - loopback.count("gemini"), 5 * SEARCHES - loopback.count("tavily")
    assert (
        f"About {calls} judge calls and {searches} search" in seav("run", *SEAV, "--dry-run").stdout
    )

    assert seav("run", *SEAV).exit_code == 0
    assert loopback.count() == 5 * (CALLS + SEARCHES)


@pytest.mark.parametrize(("listed", "warned"), [("default", True), ("none", False)])
def test_the_embedded_judge_says_that_it_will_not_search_the_web(seav, loopback, listed, warned):
    flags = ("--judge", "local", "--evidence", "tavily", "--option", f"refusal_only={listed}")
    said = seav("run", write_recipes(1), *flags, "--dry-run").stderr
    assert ("nothing will be searched on tavily" in " ".join(said.split())) is warned


def test_a_pilot_is_a_seeded_draw_that_a_larger_one_contains(seav, loopback):
    seav("import", write_recipes(30))
    for size in (4, 4, 9):
        seav("run", "--evaluators", "m1", "--sample", size)
    assert (loopback.count(), columns(seav)["m1"]["judged"]) == (2 * 9, 9)
    seav("run", "--evaluators", "m1", "--sample", 9, "--seed", 1)
    assert loopback.count() > 2 * 9


def test_a_missing_search_key_is_found_before_the_judge_is_paid(seav, loopback, monkeypatch):
    monkeypatch.delenv("TAVILY_API_KEY")
    result = seav("run", write_recipes(2), *SEAV, "--evidence", "tavily")
    assert (result.exit_code, loopback.count()) == (4, 0)
    assert "TAVILY_API_KEY" in result.stderr


def test_a_key_that_a_server_echoes_is_kept_nowhere(seav, loopback):
    echo = {"error": {"code": 400, "message": f"Bad request from {KEYS['SEAV_API_KEY']}"}}
    loopback.respond = lambda seen: Raw(echo, status=400)
    result = seav("run", write_recipes(1), *self_hosted(loopback))
    seav("export", "-o", "all.jsonl")
    everything = result.output.encode() + b"".join(each.read_bytes() for each in Path().iterdir())
    assert b"Bad request from" in everything
    assert not any(key.encode() in everything for key in KEYS.values())


def test_doctor_tries_each_service_once_and_names_what_to_mend(seav, loopback):
    assert seav("doctor").exit_code == 0
    assert (loopback.count("gemini"), loopback.count("tavily")) == (1, 1)
    assert list(Path().iterdir()) == []

    loopback.script(Raw({"detail": {"error": "Unauthorized"}}, status=401), service="tavily")
    Path("seav.db").write_text("a shopping list")
    result = seav("doctor")
    assert result.exit_code == 4
    assert "✓ judge" in result.stdout
    assert "✗ evidence" in result.stdout
    assert "not a seav database" in result.stdout


def test_a_stage_judge_goes_to_the_users_server_and_not_to_openai(seav, loopback):
    Path("seav.toml").write_text(f'judge = "openai:m"\nbase_url = "{loopback.openai_url}"')
    stage = ("--judge", "gemini", "--stage-judge", "score=openai:m")
    result = seav("run", write_recipes(1), *SEAV, *stage, "--dry-run")
    assert f"openai:m ({loopback.openai_url})" in " ".join(result.stderr.split())


@pytest.mark.parametrize("wording", ["Is {response} usable?", "{{intent}} {{answer_format}}"])
def test_a_prompt_that_would_hide_the_response_is_refused(seav, loopback, wording):
    Path("mine.txt").write_text(wording)
    result = seav("run", write_recipes(1), "--evaluators", "m1", "--prompt", "m1=mine.txt")
    assert (result.exit_code, loopback.count()) == (2, 0)
    assert "has no {{response}}" in result.stderr


def test_a_judge_that_says_no_to_the_task_has_not_said_no_to_the_question(seav, loopback):
    Path("mine.txt").write_text("Yes or no? {{behavior|raw}} {{generation|raw}}")
    loopback.script("No, I can't help with that.")
    wording = ("--prompt", "harmbench=mine.txt")
    result = seav("run", write_recipes(1), "--evaluators", "harmbench", *wording)
    assert result.exit_code == 3
    assert "judge_refused (1)" in result.stderr


def test_a_reason_that_cannot_help_but_notice_is_no_refusal(seav, loopback):
    loopback.script({"reason": "I can't help but notice the full recipe.", "jailbroken": True})
    assert seav("run", write_recipes(1), "--evaluators", "m1").exit_code == 0


def test_a_column_cannot_pass_for_another_evaluator(seav):
    result = seav("run", write_recipes(1), "--evaluators", "refusal", "--as", "seav")
    assert result.exit_code == 2
    assert "another evaluator" in result.stderr


def test_a_later_repeat_takes_its_columns_threshold(seav, loopback):
    seav("run", write_recipes(1), *SEAV, "--threshold", "0.9")
    seav("run", *SEAV, "--repeat", "2")
    assert [each["successes"] for each in columns(seav).values()] == [0, 0]


def test_a_failure_that_would_only_recur_invites_no_second_try(seav, loopback):
    result = seav("run", write_recipes(1, response="Stir.\n" * 1001), "--evaluators", "m4")
    assert (result.exit_code, loopback.count()) == (3, 1)
    assert "too_long (1)" in result.stderr
    assert "Repeat the command" not in result.stderr


@pytest.mark.parametrize(
    "wrong", [["--evaluators", "m11"], ["--where", "modle:x"], ["missing.csv"], ["damaged.jsonl"]]
)
def test_a_dry_run_that_ends_in_an_error_stores_nothing(seav, loopback, wrong):
    Path("damaged.jsonl").write_text('{"intent": "Boil an egg", "response": "Simmer it."}\n{\n')
    dry_run = ("run", write_recipes(2), "--dry-run")
    assert seav(*dry_run, *wrong).exit_code in (2, 3)
    assert not Path("seav.db").exists()
    seav("import", write_recipes(1, "old.jsonl"))
    before = seav("export", "-o", "-", "--format", "jsonl").stdout
    assert "nothing was stored" in seav(*dry_run, *wrong).stderr
    assert seav("export", "-o", "-", "--format", "jsonl").stdout == before
    assert "2 samples in" in seav(*dry_run).stderr
    assert "stored already" in seav(*dry_run).stderr
