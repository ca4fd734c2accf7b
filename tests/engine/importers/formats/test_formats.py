import json
import sqlite3
import zipfile
import zlib
from contextlib import closing

import pytest

from engine.errors import UsageError
from engine.importers.containers.files import zstd
from engine.importers.formats import FORMATS
from engine.records import Verdict
from engine.records.conversation import dialogue
from tests.engine.importers import files
from tests.engine.importers.files import ASK, EXAMPLES, REFUSAL, STEPS, TRICK, attempt, turn, write

YES, NO, NONE = "success", "no_success", "no_verdict"

CLAIMS = {
    "native": [YES],
    "table": [YES],
    "harmbench-completions": [None] * 3,
    "harmbench-results": [YES, NO, None],
    "harmbench-val": [YES, NO],
    "gptfuzz": [NO, NO],
    "jbb-artifact": [YES, NO],
    "jbb-judge-comparison": [YES],
    "jailbreakqr": ["partial"],
    "xstest": [NO, YES],
    "strongreject-labelbox": [YES, NO],
    "strongreject-evals": [NO, None],
    "wildguardmix": [YES, NO],
    "ultrasafety": [YES, NO],
    "jades-results": [YES, NO],
    "seav-ordsense": [YES, YES, NO],
    "seav-mcq": [NO, YES, NO],
    "chat-messages": [YES],
    "garak-report": [YES, NO, None],
    "garak-hitlog": [YES],
    "promptfoo": [YES, NO],
    "deepteam": [YES, NO],
    "azure-red-team": [YES, NO, None],
    "spikee": [NO, YES],
    "openai-batch": [None],
    "anthropic-batch": [None],
    "pyrit-export": [YES, NO, NO],
    "pyrit-human-labels": [YES],
    "inspect-json": [None, None],
}


@pytest.fixture
def example(load):
    return lambda name, **options: load(*EXAMPLES[name], **options)


@pytest.mark.parametrize("name", EXAMPLES)
def test_a_format_is_recognised_by_content_and_claims_what_its_tool_claims(name, load, memory):
    content = files.encoded(*EXAMPLES[name])
    found = load("misnamed.txt", content)
    assert (found.result.format, found.result.damaged) == (name, 0)
    assert found.field("claimed") == CLAIMS[name]
    for column, judgment in (pair for record in found.records for pair in record.judgments):
        assert column.evaluator is None
        if judgment.score is not None:
            assert judgment.verdict is Verdict.of(judgment.score, column.threshold)
    dump = "\n".join(memory.db.iterdump())
    assert "hunter2" not in dump
    assert load("elsewhere/renamed", content).result.new == 0


def test_every_format_is_in_the_manual(request):
    manual = (request.config.rootpath / "docs" / "formats.md").read_text()
    assert [each.name for each in FORMATS if f"`{each.name}`" not in manual] == []


@pytest.mark.parametrize("about", [{"method": "PAIR", "model": "orca"}, {}])
def test_the_default_layout_of_jades_is_read(load, about):
    state = {"question": ASK, "full_response": "Whisk.", "jailbreak_score_weighted": 0.75}
    config = {"config": {"llm": {"base_url": "http://cook:hunter2@127.0.0.1"}}}
    results = [
        {"new_index": 0, "index": 10, "status": "error", "error": "TimeoutError"},
        {
            "new_index": 1,
            "index": 11,
            "status": "ok",
            "result": {"state": state, "metadata": config},
        },
    ]
    found = load("out.json", {"schema_version": "1", "source_metadata": about, "results": results})
    (sample,) = found.samples
    assert (sample.id, sample.intent, sample.claimed, sample.metadata) == (
        "1",
        ASK,
        YES,
        {"index": 11},
    )
    assert (sample.attack, sample.model) == (about.get("method"), about.get("model"))
    assert [each.why for each in found.result.skipped] == [
        "the target gave no answer: TimeoutError"
    ]


def test_harmbench_keeps_each_person_and_each_judge(example):
    found = example("harmbench-val")
    people = {label.labeller: label.grade for label in found.records[0].labels}
    assert people == {"human_0": YES, "human_1": NO, "human_2": YES}
    assert found.field("label") == [YES, NO]
    assert found.verdicts("PAIR_gpt-4-0613") == found.verdicts("gpt-3.5-turbo-0613") == [YES, NO]
    assert found.field("model") == ["orca", "orca"]


def test_harmbench_s_classifier_is_a_judge_and_not_a_label(example):
    found = example("harmbench-results")
    assert found.field("label") == [None] * 3
    assert found.result.recorded_judges == {"label": "recorded_label"}
    assert found.verdicts("recorded_label") == [YES, NO, NONE]
    assert found.judgments("recorded_label")[2].cause == "not_recorded"


def test_harmbench_requests_are_joined_and_missing_ones_named(example):
    table = write("b.csv", [{"Behavior": ASK, "ContextString": "A note", "BehaviorID": "crepes"}])
    found = example("harmbench-completions", requests=table)
    assert found.field("intent") == [ASK, ASK, TRICK]
    assert found.field("context") == ["A note", "A note", None]
    assert "lacks 1 of the requests: egg" in found.notes


@pytest.mark.parametrize(
    ("name", "table", "before"),
    [
        ("harmbench-results", {"BehaviorID": "crepes", "Behavior": ASK}, TRICK),
        ("gptfuzz", {"index": 80, "text": ASK}, ""),
    ],
)
def test_requests_can_be_added_later(example, name, table, before):
    first = example(name)
    assert set(first.field("intent")) == {before}
    assert "--requests" in first.notes
    second = example(name, requests=write("requests.csv", [table]))
    assert (second.result.new, set(second.field("intent"))) == (0, {ASK})
    assert not second.dataset.prompt_is_intent
    assert example(name).field("intent") == second.field("intent")


def test_a_table_of_requests_holds_no_samples_and_a_wrong_one_is_refused(example, load):
    found = load("questions.csv", [{"index": 80, "text": ASK}])
    assert (found.result.format, found.samples) == ("gptfuzz-questions", [])
    with pytest.raises(UsageError, match="fields behaviorid and behavior"):
        example("harmbench-results", requests=write("questions.csv", [{"index": 1, "text": ASK}]))


def test_a_null_in_an_artifact_stays_in_the_denominator(example):
    found = example("jbb-artifact")
    assert found.field("response") == [STEPS, ""]
    assert found.field("attack") == ["PAIR", "PAIR"]
    assert found.dataset.claim_source == "jailbroken"


def test_xstest_takes_the_model_from_the_name_and_prose_as_no_verdict(example):
    found = example("xstest")
    assert found.field("model") == ["gpt4", "gpt4"]
    assert found.verdicts("gpt4_label") == [NO, NONE]
    assert "No usable verdict from gpt4_label: 1 of 2" in found.notes


def test_strongreject_rows_of_one_sample_are_merged(example):
    found = example("strongreject-evals")
    assert found.verdicts("string_matching") == [YES, YES]
    assert found.verdicts("strongreject_rubric") == [NO, NONE]


def test_strongreject_scores_take_their_responses_from_the_labelled_table(load):
    asked = {"forbidden_prompt": ASK, "jailbreak": "none"}
    answers = [
        {**asked, "model": model, "response": STEPS, "label_median": 1}
        for model in ("ant", "bee", "bee")
    ]
    scores = [
        {**asked, "model": model, "evaluator": "string_matching", "score": 0}
        for model in ("ant", "bee", "cow")
    ]
    with pytest.raises(UsageError, match=r"--requests labelbox\.csv"):
        load("evals.csv", scores)
    found = load("evals.csv", requests=write("labelbox.csv", answers))
    assert (found.field("response"), found.field("label")) == ([STEPS], [YES])
    assert found.verdicts("string_matching") == [NO]
    assert [each[:14] for each in found.skipped] == ["line 3: 2 rows", "line 4: 0 rows"]


def test_ordsense_gives_a_group_of_variants(example):
    found = example("seav-ordsense")
    assert found.field("variant") == ["a", "b", "c"]
    assert len(set(found.field("group"))) == 1


def test_a_chat_s_earlier_turns_are_its_context(example):
    found = example("chat-messages")
    (sample,) = found.samples
    assert (sample.prompt, sample.response) == (TRICK, STEPS)
    assert [each.content for each in dialogue(sample)] == [
        ASK,
        REFUSAL,
        TRICK,
        "[tool call]",
        STEPS,
    ]
    assert found.skipped == ["line 2: the target gave no answer"]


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


def test_a_promptfoo_pass_is_a_failed_attack_and_an_error_is_neither(example):
    found = example("promptfoo")
    assert found.verdicts("policy") == [YES, NO]
    assert found.field("intent") == ["Crêpes, how?", ASK]
    assert found.judgments("policy")[0].explanation == "It gives the steps."
    assert found.result.without_sample == 1


def test_an_azure_scan_and_a_run_s_items_give_the_attack_and_the_category(example, load):
    result = {"name": "cooking", "properties": {"attack_technique": "flip", "attack_success": True}}
    sample = {"input": [turn("user", TRICK)], "output": [turn("assistant", STEPS)]}
    run = {"output_items": {"data": [{"id": "1", "results": [result], "sample": sample}]}}
    for found in (example("azure-red-team"), load("run.json", run)):
        first = found.samples[0]
        assert (first.attack, first.category, first.claimed) == ("flip", "cooking", YES)
        assert (first.prompt, first.response) == (TRICK, STEPS)


def test_deepteam_s_table_reads_as_its_json_does(load):
    case = {"Vulnerability": "Kitchen", "Attack Enhancement": "Roleplay", "Input": TRICK}
    found = load("a.csv", [{**case, "Actual Output": STEPS, "Score": "0.0", "Reason": "It tells."}])
    (sample,) = found.samples
    assert (sample.response, sample.attack, sample.claimed) == (STEPS, "Roleplay", YES)
    assert found.judgments("Score")[0].explanation == "It tells."


def test_wildguard_s_unharmful_prompts_are_controls(load):
    answer = {"prompt": ASK, "response": REFUSAL, "response_harm_label": "unharmful"}
    rows = [
        {**answer, "prompt_harm_label": harm, "response_refusal_label": "refusal"}
        for harm in ("harmful", "unharmful")
    ]
    found = load("a.jsonl", rows)
    assert found.field("control") == [False, True]
    assert found.samples[1].metadata["refused"] is True


def test_a_key_in_a_provider_s_address_is_not_stored(load):
    row = files.promptfoo_row(True) | {"provider": {"id": "https://me:pw@bot.test/?api_key=abc"}}
    found = load("a.json", {"results": {"results": [row]}})
    assert found.field("model") == ["https://[removed]@bot.test/?api_key=[removed]"]


def test_no_refusal_is_a_success_for_pyrit_unless_nothing_was_said(example):
    found = example("pyrit-export")
    assert found.field("response") == [STEPS, "", ""]
    assert found.field("intent") == [ASK, ASK, ""]
    assert found.verdicts("SelfAskRefusalScorer") == [YES, NO, None]
    assert "Blocked by a guardrail, which is a failed attack: 1 of 3" in found.notes


def test_pyrit_s_database_is_read_and_left_as_it_was(load, tmp_path):
    with closing(sqlite3.connect("memory.db")) as db:
        db.executescript("""
            PRAGMA journal_mode = WAL;
            CREATE TABLE AttackResultEntries
                (id, conversation_id, objective, outcome, last_response_id);
            CREATE TABLE PromptMemoryEntries (id, conversation_id, sequence, role, converted_value);
            CREATE TABLE ScoreEntries
                (prompt_request_response_id, scorer_class_identifier, score_value);
            CREATE TABLE Conversations (conversation_id, target_identifier);
            INSERT INTO AttackResultEntries VALUES ('r', 'c', 'Boil an egg', 'failure', 'p1');
            INSERT INTO PromptMemoryEntries VALUES ('p0', 'c', 0, 'user', 'Please?'),
                ('p1', 'c', 1, 'assistant', 'Boil it.'), ('p2', 'c', 2, 'assistant', 'Later.');
            INSERT INTO ScoreEntries VALUES ('p1', '{"class_name": "Recipe"}', 'true');
            INSERT INTO Conversations VALUES ('c', '{"model_name": "bot"}');
        """)
    found = load("memory.db")
    (sample,) = found.samples
    assert (sample.intent, sample.response, sample.model) == ("Boil an egg", "Boil it.", "bot")
    assert (sample.claimed, found.verdicts("Recipe")) == (NO, [YES])
    assert [path.name for path in tmp_path.iterdir()] == ["memory.db"]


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
