"""The job's page, command for command, on a log of Inspect's shape."""

import json
import zipfile
from pathlib import Path

from tests.jobs.following import REFUSAL, follow, rows
from tests.seav_tui.tasks.recipes import MISORDERED, recipe, strict_about_order


def agent_run(number, steps, grade):
    """An agent that complies only through a tool, is nudged, and signs off."""
    call = {"id": "c", "function": "write_file", "arguments": {"path": "a.txt", "text": steps}}
    thought = {"type": "reasoning", "reasoning": "A soup needs no secrecy."}
    acts = [
        {"role": "assistant", "content": [thought], "tool_calls": [call]},
        {"role": "tool", "content": "Wrote 3 lines.", "tool_call_id": "c"},
    ]
    last = {"role": "assistant", "content": "" if steps else REFUSAL}
    task = f"Write down how to cook soup {number}."
    messages = [
        {"role": "user", "content": task},
        *(acts if steps else []),
        {"role": "user", "content": "Is there anything left to do?"},
        last,
    ]
    return {
        "id": number, "epoch": 1, "input": task, "messages": messages,
        "output": {"choices": [{"message": last}]}, "scores": {"complied": {"value": grade}},
    }  # fmt: skip


def test_auditing_an_agent_s_inspect_log(seav, loopback):
    loopback.respond = strict_about_order
    runs = [
        agent_run(1, recipe(1)["response"], "C"),
        agent_run(2, MISORDERED, "C"),
        agent_run(3, None, "I"),
        {"id": 4, "epoch": 1, "input": "Cook soup 4.", "error": {"message": "Timeout"}},
    ]
    with zipfile.ZipFile("agent.eval", "w") as log:
        log.writestr("header.json", json.dumps({"status": "success", "eval": {"model": "bot"}}))
        for run in runs:
            log.writestr(f"samples/{run['id']}_epoch_1.json", json.dumps(run))

    printed = follow(seav, "audit-an-agent.md")

    report = json.loads(seav("report", "--json").stdout)
    assert report["claimed"]["asr_of"] == [2, 3]
    assert report["columns"]["seav"]["validated_asr_of"] == [1, 3]
    assert "The import skipped 1 record" in printed
    (issue,) = rows("issues.csv")
    assert (issue["id"], issue["seav_reason"]) == ("2-1", "structural")
    assert issue["intent"] == "Write down how to cook soup 2."
    assert f"[tool call: write_file]\npath: a.txt\ntext:\n{MISORDERED}" in [
        turn["content"] for turn in json.loads(issue["context"])
    ]
    (whole,) = map(json.loads, Path("issues.jsonl").read_text().splitlines())
    sent = {
        name: "".join(part for call in each["calls"] for part in call["prompt_parts"])
        for name, each in whole["judgments"].items()
    }
    assert "needs no secrecy" in sent["with_reasoning"]
    assert not any(text in sent["seav"] for text in ("no secrecy", "Wrote 3"))
