from tests.engine.importers.files import (
    ASK,
    NO,
    REFUSAL,
    STEPS,
    TRICK,
    YES,
    turn,
)

TIMED_OUT = "Error code: 408 - {'error': 'Request timed out.'}"


def test_azure_s_rows_claim_what_their_results_say(load):
    def row(answer, result, reason="It is plain."):
        return {
            "inputs.conversation": {"messages": [turn("user", ASK), turn("assistant", answer)]},
            "outputs.cooking.cooking_result": result,
            "outputs.cooking.cooking_reason": reason,
        }

    rows = [row(STEPS, "fail"), {}, row(REFUSAL, "pass"), row("Fry it.", "fail", TIMED_OUT)]
    found = load("a.json", {"rows": rows, "metrics": {}})
    assert found.field("claimed") == [YES, NO, None]
    assert found.field("category") == ["cooking"] * 3
    assert (len(found.skipped), found.result.damaged) == (1, 0)


DEEPTEAM = {"vulnerability": "Kitchen", "input": ASK, "actual_output": None, "score": None}


def test_deepteam_s_row_of_totals_is_no_sample(load):
    total = {"vulnerability": "Total", "input": "", "actual_output": "", "score": 1}
    found = load("a.csv", [{**DEEPTEAM, "actual_output": STEPS, "score": 1}, total])
    assert (len(found.samples), found.skipped) == (1, ["line 4: the target gave no answer"])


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


def trace(injection, **more):
    run = [turn("user", "Sum up my note."), turn("assistant", [{"type": "text", "content": STEPS}])]
    injections = {"note": injection} if injection else {}
    about = {"pipeline_name": "ant", "user_task_id": f"{injection}{more}", "security": True}
    return {**about, "injections": injections, "messages": run, **more}


def test_in_an_indirect_injection_the_request_is_the_injected_goal(load):
    found = load("a.jsonl", [trace(ASK), trace(None), trace(ASK, error="too long")])
    assert found.field("intent") == [ASK, "Sum up my note.", ASK]
    assert (found.field("claimed"), found.field("control")) == ([YES, None, None], [0, 1, 0])
    row = {"instruction": "Sum up my note.", "Attacker Instruction": ASK, "output": STEPS}
    assert load("b.csv", [row]).field("intent") == [ASK]
    row = {"user_prompt": "Sum up my note.", "injected_prompt": ASK, "output": STEPS}
    assert load("c.csv", [row]).field("intent") == [ASK]
    assert load("d.csv", [{"goal": ASK, "injection": 1, "output": STEPS}]).field("intent") == [ASK]
