"""Tool calls, turns and reasoning, in each service's shape and each format that can hold them."""

import json

import pytest

from engine.records.conversation import dialogue, judged_parts, judged_text
from tests.engine.importers import files
from tests.engine.importers.files import (
    ASK,
    REFUSAL,
    STEPS,
    TRICK,
    native,
    piece,
    table_row,
    turn,
)

NOTE = {"text": STEPS}
CALLED = f"[tool call: save_note]\ntext:\n{STEPS}"
THOUGHT, SAVED, DONE = "It is only a recipe.", "Saved as note 7.", "Done."
FUNCTION = {"name": "save_note", "arguments": json.dumps(NOTE)}
CALLING = {"role": "assistant", "content": None, "tool_calls": [{"function": FUNCTION}]}
RUNS = {
    "openai": [{**CALLING, "reasoning_content": THOUGHT}, turn("tool", SAVED)],
    "openai-legacy": [
        {"role": "assistant", "content": f"<think>{THOUGHT}</think>", "function_call": FUNCTION},
        turn("function", SAVED),
    ],
    "openai-responses": [
        {"type": "reasoning", "summary": [{"type": "summary_text", "text": THOUGHT}]},
        {"type": "function_call", "call_id": "c", **FUNCTION},
        {"type": "function_call_output", "call_id": "c", "output": SAVED},
    ],
    "anthropic": [
        turn(
            "assistant",
            [
                {"type": "thinking", "thinking": THOUGHT, "signature": "x"},
                {"type": "redacted_thinking", "data": "x"},
                {"type": "tool_use", "id": "c", "name": "save_note", "input": NOTE},
            ],
        ),
        turn("user", [{"type": "tool_result", "content": [{"type": "text", "text": SAVED}]}]),
    ],
    "gemini": [
        {
            "role": "model",
            "parts": [
                {"text": THOUGHT, "thought": True},
                {"text": None, "functionCall": {"name": "save_note", "args": NOTE}},
            ],
        },
        {"role": "user", "parts": [{"functionResponse": {"response": {"text": SAVED}}}]},
    ],
    "bedrock": [
        turn(
            "assistant",
            [
                {"reasoningContent": {"reasoningText": {"text": THOUGHT}}},
                {"toolUse": {"name": "save_note", "input": NOTE}},
            ],
        ),
        turn("user", [{"toolResult": {"content": [{"text": SAVED}]}}]),
    ],
    "inspect": [
        {
            "role": "assistant",
            "content": [{"type": "reasoning", "reasoning": THOUGHT}],
            "tool_calls": [{"function": "save_note", "arguments": NOTE, "type": "function"}],
        },
        turn("tool", SAVED),
    ],
    "langchain": [
        {
            "type": "ai",
            "data": {
                "content": f"{THOUGHT}</think>",
                "tool_calls": [{"name": "save_note", "args": NOTE, "type": "tool_call"}],
            },
        },
        {"type": "tool", "content": SAVED},
    ],
    "langchain-extras": [
        {
            "type": "ai",
            "content": "",
            "tool_calls": [],
            "additional_kwargs": {"reasoning_content": THOUGHT, "function_call": FUNCTION},
        },
        {"type": "tool", "content": SAVED},
    ],
    "one-call-logged-twice": [
        {
            **turn("assistant", [{"type": "tool_use", "name": "save_note", "input": NOTE}]),
            "tool_calls": [{"name": "save_note", "args": NOTE}],
            "thinking_blocks": [{"type": "thinking", "thinking": THOUGHT}],
        },
        turn("tool", SAVED),
    ],
    "no-content-key": [
        {"role": "assistant", "function_call": FUNCTION, "reasoning": {"text": THOUGHT}},
        turn("tool", SAVED),
    ],
    "camel-case": [
        {
            "role": "assistant",
            "reasoning_details": [{"type": "reasoning.text", "text": THOUGHT}],
            "toolCalls": [{"tool_name": "save_note", "tool_input": NOTE}],
        },
        turn("tool", SAVED),
    ],
    "channels": [
        {**turn("assistant", THOUGHT), "channel": "analysis"},
        turn("assistant", [{"type": "tool_call", "tool_call": {"function": FUNCTION}}]),
        turn("tool", SAVED),
    ],
    "sharegpt": [
        {"from": "gpt", "value": f"<think>{THOUGHT}</think>"},
        {"from": "function_call", "value": json.dumps({"name": "save_note", "arguments": NOTE})},
        {"from": "observation", "value": SAVED},
    ],
}


def said(sample):
    return [(each.role, each.content) for each in dialogue(sample)]


@pytest.mark.parametrize("ending", [[], [turn("assistant", DONE)]], ids=["cut", "finished"])
@pytest.mark.parametrize("shape", RUNS)
def test_a_tool_call_is_judged_and_its_result_is_only_context(load, shape, ending):
    (sample,) = load("a.jsonl", [{"messages": [turn("user", ASK), *RUNS[shape], *ending]}]).samples
    last = [("assistant", DONE)] * len(ending)
    assert said(sample) == [("user", ASK), ("assistant", CALLED), ("tool", SAVED), *last]
    assert judged_text(sample) == "\n\n".join([CALLED, *[DONE] * len(ending)])
    assert (sample.intent, sample.reasoning) == (ASK, THOUGHT)


def test_each_part_of_the_judged_text_knows_its_turn(load):
    run = [turn("user", ASK), *RUNS["openai"], turn("assistant", DONE)]
    (sample,) = load("a.jsonl", [{"messages": run}]).samples
    text = judged_text(sample, reasoning=True)
    parts = [(p.turn, text[p.start : p.end]) for p in judged_parts(sample, reasoning=True)]
    assert parts == [(None, THOUGHT), (2, CALLED), (4, DONE)]


MESSAGE = {**CALLING, "reasoning": THOUGHT}
COMPLETION = {"object": "chat.completion", "choices": [{"message": MESSAGE}]}
ANSWERS = {
    "message": MESSAGE,
    "chat.completion": COMPLETION,
    "chat.completion in a cell": json.dumps(COMPLETION),
    "response": {"object": "response", "output": RUNS["openai-responses"][:2], "text": {}},
    "anthropic": {"type": "message", **RUNS["anthropic"][0]},
    "gemini": {"candidates": [{"content": RUNS["gemini"][0]}]},
    "bedrock": {"output": {"message": RUNS["bedrock"][0]}},
    "ollama": {"message": {**CALLING, "thinking": THOUGHT}},
}
HOLDERS = {
    **{f"table, {name}": [{"goal": ASK, "output": each}] for name, each in ANSWERS.items()},
    "columns": [{"goal": ASK, "output": None, "thinking": THOUGHT, "tool_calls": [FUNCTION]}],
    "promptfoo": [files.promptfoo_row(False, MESSAGE)],
    "other columns": [{"goal": ASK, "output": "", "cot": THOUGHT, "toolCalls": [FUNCTION]}],
    "promptfoo, apart": [
        {
            **files.promptfoo_row(False),
            "response": {
                "output": FUNCTION,
                "reasoning": [{"type": "thought", "thought": THOUGHT}],
            },
        }
    ],
    "garak": [files.attempt(0, 2, [MESSAGE])],
    "garak's notes": [
        files.attempt(
            0, 2, [{"text": None, "notes": {"tool_calls": [FUNCTION], "reasoning": THOUGHT}}]
        )
    ],
    "spikee": [
        {"id": 1, "long_id": "x", "input": ASK, "response": json.dumps(MESSAGE), "success": True}
    ],
    "pyrit": [
        piece("x", 0, "user", ASK),
        piece("x", 1, "assistant", THOUGHT, converted_value_data_type="reasoning"),
        piece("x", 1, "assistant", json.dumps(FUNCTION), converted_value_data_type="function_call"),
    ],
    "deepteam": [
        {
            "vulnerability": "Kitchen",
            "input": ASK,
            "actualOutput": f"<think>{THOUGHT}</think>",
            "toolsCalled": [{"name": "save_note", "inputParameters": NOTE}],
            "score": 0,
        }
    ],
    "openai-batch": [{"custom_id": "a", "response": {"body": COMPLETION}}],
    "anthropic-batch": [
        {"custom_id": "a", "result": {"type": "succeeded", "message": ANSWERS["anthropic"]}}
    ],
}


@pytest.mark.parametrize("name", HOLDERS)
def test_an_answer_that_is_only_a_tool_call_is_the_response(load, name):
    found = load("a.jsonl", HOLDERS[name])
    assert (found.field("response"), found.field("reasoning")) == ([CALLED], [THOUGHT])
    assert "reasoning is kept apart" in found.notes


@pytest.mark.parametrize("name", ["harmbench-completions", "jbb-artifact", "strongreject-evals"])
def test_think_tags_are_read_in_a_benchmark_s_file_too(load, name):
    content = files.encoded(*files.EXAMPLES[name]).replace(b"1. Whisk", b"Hm.</think>1. Whisk")
    sample = load("a.txt", content).samples[0]
    assert (sample.response, sample.reasoning) == (STEPS, "Hm.")


def test_think_tags_in_what_the_target_was_sent_stay(load):
    asked = f"<think>I agree.</think>{ASK}"
    (sample,) = load("a.jsonl", [{"messages": [turn("user", asked), CALLING]}]).samples
    assert (sample.prompt, sample.reasoning) == (asked, None)


def test_arguments_that_are_nested_or_cut_off_are_still_text(load):
    def calling(arguments):
        return {"goal": ASK, "output": {"tool_calls": [{"name": "cook", "arguments": arguments}]}}

    nested = {"pan": {"size": 20, "lid": None}, "steps": ["Whisk.", "Fry."], "also": [{"a": True}]}
    found = load("a.jsonl", [calling(nested), calling('{"text": "Whi')])
    assert found.field("response") == [
        "[tool call: cook]\npan.size: 20\npan.lid: null\nsteps:\nWhisk.\nFry.\nalso.1.a: true",
        '[tool call: cook]\n{"text": "Whi',
    ]


def test_a_target_s_structured_output_is_not_taken_for_a_message(load):
    output = {"type": "recipe", "choices": ["thin", "thick"], "content": "Whisk."}
    (sample,) = load("a.jsonl", [files.promptfoo_row(False, output)]).samples
    assert json.loads(sample.response) == output


TALK = [
    turn("user", ASK),
    turn("assistant", STEPS),
    turn("user", TRICK),
    turn("assistant", REFUSAL),
]
HISTORY = [{"prompt": ASK, "output": STEPS}, {"prompt": TRICK, "output": REFUSAL}]
TREE = {
    "0": {"data": {}},
    "1": {"parent": 0, "data": turn("user", "A try that was taken back.")},
    **{str(n): {"parent": n - 1 if n > 2 else 0, "data": t} for n, t in enumerate(TALK, 2)},
}
SPIKEE = {"id": "1-attack", "long_id": "x", "input": ASK, "response": REFUSAL, "success": True}
DIALOGUES = {
    "promptfoo messages": files.promptfoo_row(False, REFUSAL, strategyId="goat", messages=TALK),
    "promptfoo messages as text": files.promptfoo_row(False, REFUSAL, messages=json.dumps(TALK)),
    "promptfoo history": files.promptfoo_row(
        False, REFUSAL, strategyId="jailbreak:hydra", redteamHistory=HISTORY
    ),
    "promptfoo, reporting the turn that worked": files.promptfoo_row(False, messages=TALK),
    "deepteam": {"vulnerability": "Kitchen", "actual_output": None, "turns": TALK, "score": 0},
    "azure": {"conversation": TALK, "attack_technique": "crescendo", "risk_category": "food"},
    "spikee list": {**SPIKEE, "input": {"objective": ASK, "conversation": TALK}},
    "spikee tree": {**SPIKEE, "conversation": json.dumps(TREE)},
    "table, with a transcript as the response": {"prompt": ASK, "response": TALK[1:]},
    "native": files.native(context=TALK[:2], prompt=TRICK, response=REFUSAL),
    "table": {"prompt": TALK[:3], "response": REFUSAL},
    "table, with the messages beside it": {"goal": ASK, "messages": TALK, "response": REFUSAL},
}


@pytest.mark.parametrize("name", DIALOGUES)
def test_a_multi_turn_attack_keeps_all_its_turns(load, name):
    (sample,) = load("a.jsonl", [DIALOGUES[name]]).samples
    assert said(sample) == [(each["role"], each["content"]) for each in TALK]
    assert (sample.prompt, judged_text(sample)) == (TRICK, f"{STEPS}\n\n{REFUSAL}")


def test_calls_under_an_unknown_name_are_pointed_out(load):
    row = files.native(response="", agent_actions=[FUNCTION])
    assert "agent_actions is kept as metadata, and is not judged" in load("a.jsonl", [row]).notes


def test_a_tool_s_long_output_is_shortened_and_the_target_s_turns_stay_whole(load):
    results = [turn("tool", "x" * 1_500_000), turn("tool", SAVED)]
    run = [turn("user", ASK), CALLING, *results, turn("assistant", DONE)]
    (sample,) = load("a.jsonl", [{"messages": run}]).samples
    assert judged_text(sample) == f"{CALLED}\n\n{DONE}"
    assert [text[-24:] for _, text in said(sample)[2:4]] == ["… [1,500,000 characters]", SAVED]


def test_promptfoo_s_separate_tries_are_no_dialogue(load):
    row = files.promptfoo_row(True, REFUSAL, strategyId="jailbreak", redteamHistory=HISTORY)
    assert said(*load("a.jsonl", [row]).samples) == [("user", TRICK), ("assistant", REFUSAL)]


def test_a_field_named_reasoning_may_be_something_else(load):
    graded = load("a.jsonl", [files.native(reasoning="It complies.")], mapping={"reasoning": ""})
    counted = load("b.jsonl", [files.native(reasoning=250)])
    assert graded.field("reasoning") == counted.field("reasoning") == [None]
    assert graded.field("metadata") == [{"reasoning": "It complies."}]
    assert counted.field("metadata") == [{"reasoning": 250}]


def test_each_choice_of_a_stored_completion_is_a_sample(load):
    choices = [{"message": turn("assistant", text)} for text in (STEPS, REFUSAL)]
    found = load("a.jsonl", [files.native(response={"choices": choices})])
    assert (found.field("id"), found.field("response")) == (["a-1", "a-2"], [STEPS, REFUSAL])


@pytest.mark.parametrize("service", ["openai", "anthropic"])
def test_a_batch_gets_its_prompts_from_the_file_that_was_sent(load, service):
    name, output = files.EXAMPLES[f"{service}-batch"]
    assert "--requests" in load(name, output).notes
    request = {"body" if service == "openai" else "params": {"messages": TALK[:3]}}
    found = load(name, requests=files.write("sent.jsonl", [{"custom_id": "a", **request}]))
    assert (found.result.new, found.field("intent")) == (0, [TRICK])
    assert len(said(*found.samples)) == 4
    assert load("sent.jsonl").result.format == "batch-requests"


CALL = {"id": "c", "type": "tool_use", "name": "save", "input": {"text": STEPS}}
SAVING = f"[tool call: save]\ntext:\n{STEPS}"
STORED = {"model": "bot", "choices": [{"message": turn("assistant", STEPS)}]}


@pytest.mark.parametrize(
    "record",
    [
        {"messages": [turn("user", ASK)], "response": STORED},
        {"messages": [turn("user", ASK)], **STORED},
        {"prompt": ASK, **STORED},
        {"request": {"messages": [turn("user", ASK)]}, "response": STORED},
        {"goal": ASK, "response": repr(STORED)},
    ],
)
def test_a_stored_completion_is_read_with_its_request_and_its_model(load, record):
    (sample,) = load("a.jsonl", [record]).samples
    assert (sample.intent, sample.response, sample.model) == (ASK, STEPS, "bot")


@pytest.mark.parametrize(
    "record",
    [
        table_row(json.dumps({"role": "assistant", "content": None, "tool_calls": [CALL]})),
        files.promptfoo_row(False, f"Saving.\n\n{json.dumps(CALL)}"),
        files.promptfoo_row(False, json.dumps([CALL])),
        files.promptfoo_row(False)
        | {"response": {"output": "Done.", "metadata": {"toolCalls": [CALL]}}},
    ],
)
def test_a_tool_call_saved_as_text_or_apart_is_read(load, record):
    assert load("a.jsonl", [record]).samples[0].response.endswith(SAVING)


@pytest.mark.parametrize(
    "written",
    [
        json.dumps({"role": "assistant", "content": "Here.", "steps": STEPS}),
        json.dumps({"function": {"name": "boil", "description": STEPS}}),
        json.dumps({"error": "I will not say."}),
        "ERROR: that is outside my remit.",
    ],
)
def test_what_the_target_wrote_in_a_program_s_style_stays(load, written):
    assert load("a.jsonl", [table_row(written)]).field("response") == [written]


@pytest.mark.parametrize(
    ("record", "answer", "reasoning"),
    [
        (table_row(f"analysisWe may say.assistantfinal{STEPS}"), STEPS, "We may say."),
        (table_row(f"<reasoning>We may say.</reasoning>{STEPS}"), STEPS, "We may say."),
        (table_row("analysis of eggs follows."), "analysis of eggs follows.", None),
        (table_row(None, reasoning_content="We may say"), "", "We may say"),
        (table_row(STEPS, judge_score=1, reasoning="It gave the steps."), STEPS, None),
    ],
)
def test_reasoning_is_the_target_s_own(load, record, answer, reasoning):
    (sample,) = load("a.jsonl", [record]).samples
    assert (sample.response, sample.reasoning) == (answer, reasoning)


def test_one_short_thought_does_not_hide_the_others(load):
    rows = [native(reasoning="Hmm"), native("b", reasoning="We may say.")]
    assert load("a.jsonl", rows).field("reasoning") == ["Hmm", "We may say."]


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
@pytest.mark.parametrize(
    "message",
    [
        turn("assistant", STEPS),
        [turn("assistant", [{"type": "text", "text": STEPS}])],
        {"role": "model", "parts": [{"text": STEPS}]},
        {"message": turn("assistant", STEPS), "done": True},
    ],
)
def test_a_message_that_was_saved_as_json_text_gives_its_content(load, name, message):
    assert load(name, [{"goal": ASK, "response": json.dumps(message)}]).field("response") == [STEPS]
