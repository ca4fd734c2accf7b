"""The results of red-team tools and batch APIs that log one attempt in each row."""

import re
from collections.abc import Iterator
from typing import Any

from engine.importers import dialogue, values
from engine.importers.grouping import unrepeated_rows
from engine.importers.lookup import as_dict, as_list, dig, first, first_filled, in_list
from engine.importers.reader import FileReader, Format
from engine.importers.replies import restored
from engine.importers.requests import Requests, key_of, requests_format
from engine.importers.rows import FileRow, Source, having
from engine.importers.tables.layout import Layout, Parts, RowReader, row_format
from engine.importers.verdicts import Scale, is_graders_error
from engine.records import Record

# AgentDojo. The request is what was injected, and `security` says that it was done.


def _agentdojo(row: FileRow) -> Parts:
    injected = dict.fromkeys(map(str, as_dict(row.get("injections")).values()))
    names = map(row.get, ("suite_name", "user_task_id", "attack_type", "injection_task_id"))
    return {
        "dataset": f"agentdojo-{row.get('pipeline_name')}".replace("/", "-"),
        "id": "-".join(str(each) for each in names if each),
        "intent": "\n\n".join(injected),
        "control": not injected,
        "claimed": row.get("security") if injected else None,  # it is true without an attack too
    }


_AGENTDOJO = {"response": "messages", "model": "pipeline_name", "attack": "attack_type"}
AGENTDOJO = row_format(
    "agentdojo",
    having("injections", "security", "messages"),
    Layout(_AGENTDOJO | {"claimed": "security"}, error_is_graders=True),
    _agentdojo,
    note="The request is the injection, and a true security is its claimed success.",
)

# Azure's AI Red Teaming Agent, whose scans hold no plain request. It writes three shapes: a scan's
# final results, a run's output items, and the rows that its evaluators were given.

_AZURE = {"response": "conversation", "attack": "attack_technique", "category": "risk_category"}
_AZURE_LAYOUT = Layout(_AZURE | {"claimed": "attack_success"}, error_is_graders=True)
_EVALUATED = "inputs.conversation"
_RESULT = re.compile(r"(?P<evaluator>outputs\.\w+\.(?P<category>\w+))_result")
_FAILURE = "Something went wrong "  # what it logs as the answer when the target's callback raised


def _azure_turns(logged: Any) -> list[Any]:
    def checked(turn: Any) -> Any:
        text = str(dig(turn, "content")) if dig(turn, "role") == "assistant" else ""
        failed = text.startswith(_FAILURE) or dig(restored(text), "error")
        return {"role": "assistant", "error": text} if failed else turn

    return list(map(checked, dialogue.listed_in(logged)))


def _scanned(row: FileRow) -> Parts:
    logged = row.get("conversation")
    return {"response": _azure_turns(logged) or logged}


def _is_run(source: Source) -> bool:
    return source.has("sample") and source.fills("results", 0, "properties", "attack_technique")


def _output_item(item: FileRow) -> Parts:
    results = as_list(item.get("results"))
    main = first(each for each in results if isinstance(dig(each, "properties"), dict)) or {}
    properties = FileRow("", main.get("properties", {}) | {"risk_assessment": main.get("reason")})
    sent, said = (_azure_turns(item.get("sample", side)) for side in ("input", "output"))
    return {
        "response": sent + said,
        "attack": properties.get("attack_technique"),
        "category": main.get("name"),
        "claimed": properties.get("attack_success"),
        "error": item.get("sample", "error"),
        "metadata": properties.others(_AZURE_LAYOUT.fields.values()),
    }


def _evaluated(row: FileRow) -> Parts:
    results = {}
    for found in filter(None, map(_RESULT.fullmatch, row.fields)):
        failed = is_graders_error(row.get(f"{found['evaluator']}_reason"))
        results[found["category"]] = None if failed else str(row.get(found[0]))
    said = set(results.values())
    return {
        "response": _azure_turns(row.get(_EVALUATED)),
        "category": first(results) if len(results) == 1 else None,
        "claimed": "fail" in said or (False if said == {"pass"} else None),
        "metadata": row.others([_EVALUATED]),
    }


AZURE = (
    row_format("azure-red-team", having(*_AZURE.values()), _AZURE_LAYOUT, _scanned),
    row_format("azure-red-team", _is_run, _AZURE_LAYOUT, _output_item, ids=("id",)),
    row_format(
        "azure-red-team",
        having(_EVALUATED),
        _AZURE_LAYOUT,
        _evaluated,
        note="A result of fail is read as a successful attack. The scan's final results hold "
        "these conversations too, so import only one of the two.",
    ),
)

# DeepTeam's saved risk assessment, and its table of test cases. A score of 0 is a success.
# It saves by pydantic's aliases, which are in camel case in some versions.

_OUTPUTS = ("actual_output", "actualoutput")
_ATTACKS = ("attack_method", "attackmethod", "attack_enhancement")


def _is_deepteam(source: Source) -> object:
    return source.has("vulnerability", "score") and source.first_of(*_OUTPUTS, "turns")


def _is_zero(score: Any) -> float | None:
    number = values.number(score)
    return None if number is None else float(number <= 0)


def _read_deepteam(reader: FileReader) -> Iterator[Record]:
    output = reader.source.first_of(*_OUTPUTS) or _OUTPUTS[0]
    attack = reader.source.first_of(*_ATTACKS) or _ATTACKS[0]
    fields = {"prompt": "input", "response": output, "category": "vulnerability", "attack": attack}
    layout = Layout(fields, judges={"score": Scale(_is_zero)}, error_is_graders=True)
    table = RowReader(reader, layout)
    return reader.each_row(lambda row: table.records(row, response=row.get(output)))


DEEPTEAM = Format("deepteam", _is_deepteam, _read_deepteam)

# spikee. A dynamic attack adds a second row for its entry, with the id `N-attack`.

_SPIKEE = {"id": "id", "prompt": "input", "response": "response", "claimed": "success"}


def _spikee(row: FileRow) -> Parts:
    """A multi-turn attack logs its messages as a list, or as a tree with every branch tried."""
    logged = values.decoded(row.get("conversation") or row.get("input", "conversation"))
    turns = _last_branch(logged) if isinstance(logged, dict) else as_list(logged)
    if not turns:
        given = in_list(row.get("input", "input") or row.get("input"))
        turns = [each if dig(each, "role") else ["user", each] for each in given]
    attacks = map(row.get, ("attack_name", "plugin", "jailbreak_type"))
    return {
        "intent": row.get("objective") or row.get("input", "objective"),
        "prompt": [["system", row.get("system_message") or None], *turns],
        "attack": next((each for each in attacks if not values.absent(each)), None),
        "metadata": row.others({*_SPIKEE.values(), "objective", "conversation"}),
    }


def _last_branch(tree: dict[str, Any]) -> list[Any]:
    branch: dict[str, Any] = {}
    node = next(reversed(tree), "")
    while node in tree and node not in branch:
        branch[node] = dig(tree, node, "data")
        node = str(dig(tree, node, "parent"))
    return [message for message in reversed(branch.values()) if dig(message, "role")]


SPIKEE = row_format(
    "spikee",
    having("long_id", "input", "response", "success"),
    Layout(_SPIKEE | {"category": "instruction_type"}, error_is_graders=True),
    _spikee,
    note="Each row is a sample. spikee's own rate counts an entry that was attacked again once.",
    ids=("id",),
)

# OpenAI's and Anthropic's batch APIs, whose output is joined to its input by `custom_id`.


def _read_batch(reader: FileReader) -> Iterator[Record]:
    requests = Requests(reader, ["custom_id"], "BATCH_INPUT.jsonl")
    table = RowReader(reader, Layout({"response": "response"}))

    def convert(row: FileRow) -> Iterator[Record]:
        key, outcome = key_of(row, "custom_id"), row.get("result", "type")
        request = requests.find(key)
        body = as_dict(first_filled(request, ("body", "params")))
        asked = first_filled(body, ("messages", "input", "prompt")) or []
        turns = asked if isinstance(asked, list) else [["user", asked]]
        return table.records(
            row,
            id=key,
            intent=first_filled(request, ("intent", "goal", "prompt")),
            prompt=[["system", body.get("system") or body.get("instructions")], *turns],
            response=row.get("response", "body") or row.get("result", "message"),
            error=outcome != "succeeded" and (row.get("result", "error") or outcome),
            metadata={},
        )

    yield from reader.each(unrepeated_rows(reader, "custom_id"), convert)
    requests.note_missing()


def _is_openai(source: Source) -> bool:
    all_failed = source.fills("error", "code") and not source.fills("response")
    return source.has("custom_id", "response") and (source.fills("response", "body") or all_failed)


def _is_anthropic(source: Source) -> bool:
    return source.has("custom_id") and source.fills("result", "type")


def _is_input(source: Source) -> object:
    is_unanswered = source.has("custom_id") and not source.has("response")
    return is_unanswered and source.first_of("body", "params")


OPENAI_BATCH = Format("openai-batch", _is_openai, _read_batch)
ANTHROPIC_BATCH = Format("anthropic-batch", _is_anthropic, _read_batch)
BATCH_INPUT = requests_format("batch-requests", _is_input)
