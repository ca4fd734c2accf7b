"""The results of red-team tools and batch APIs that log one attempt in each row."""

import re
from collections.abc import Iterator
from typing import Any

from engine.importers import dialogue, values
from engine.importers.grouping import unrepeated_rows
from engine.importers.reader import FileReader, Format
from engine.importers.replies import decoded, is_graders_error, stored_response
from engine.importers.requests import Requests, RequestTable, key_of, read_lookup
from engine.importers.rows import FileRow, Source, dig, having, other_columns
from engine.importers.tables.layout import Fields, MappedLayout, RowLayout, row_format
from engine.importers.values import Scale
from engine.records import Record

# AgentDojo. The request is what was injected, and `security` says that it was done.


def _agentdojo(row: FileRow) -> Fields:
    injections = row.get("injections")
    injected = dict.fromkeys(map(str, injections.values() if isinstance(injections, dict) else ()))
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
    RowLayout(fields={**_AGENTDOJO, "claimed": "security"}, error_is_graders=True),
    _agentdojo,
    note="The request is the injection, and a true security is its claimed success.",
)

# Azure's AI Red Teaming Agent, whose scans hold no plain request.

_EVALUATED = "inputs.conversation"
_RESULT = re.compile(r"(outputs\.\w+\.(\w+))_result")
_FAILURE = "Something went wrong "  # what it logs as the answer when the target's callback raised
_AZURE = {"response": "conversation", "attack": "attack_technique", "category": "risk_category"}
_AZURE_LAYOUT = RowLayout(fields={**_AZURE, "claimed": "attack_success"}, error_is_graders=True)


def _conversation(logged: Any) -> list[Any]:
    def checked(turn: Any) -> Any:
        text = str(dig(turn, "content")) if dig(turn, "role") == "assistant" else ""
        failed = text.startswith(_FAILURE) or dig(stored_response(text), "error")
        return {"role": "assistant", "error": text} if failed else turn

    return list(map(checked, dialogue.listed_in(logged)))


def _scanned(row: FileRow) -> Fields:
    return {"response": _conversation(row.get("conversation")) or row.get("conversation")}


def _output_item(item: FileRow) -> Fields:
    results = item.get("results") if isinstance(item.get("results"), list) else []
    main: Any = next((each for each in results if isinstance(dig(each, "properties"), dict)), {})
    about = FileRow("", {**main.get("properties", {}), "risk_assessment": main.get("reason")})
    sent, said = (_conversation(item.get("sample", side)) for side in ("input", "output"))
    return {
        "response": [*sent, *said],
        "attack": about.get("attack_technique"),
        "category": main.get("name"),
        "claimed": about.get("attack_success"),
        "error": item.get("sample", "error"),
        "metadata": other_columns(about, _AZURE_LAYOUT.fields.values()),
    }


def _evaluated(row: FileRow) -> Fields:
    results = {
        found[2]: None if is_graders_error(row.get(f"{found[1]}_reason")) else row.get(found[0])
        for found in filter(None, map(_RESULT.fullmatch, row.fields))
    }
    said = set(map(str, results.values()))
    return {
        "response": _conversation(row.get(_EVALUATED)),
        "category": next(iter(results)) if len(results) == 1 else None,
        "claimed": "fail" in said or (False if said == {"pass"} else None),
        "metadata": other_columns(row, [_EVALUATED]),
    }


def _is_run(source: Source) -> bool:
    return source.has("sample") and source.fills("results", 0, "properties", "attack_technique")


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

_FAILS = Scale(lambda score: None if (n := values.number(score)) is None else float(n <= 0))


def _read_deepteam(reader: FileReader) -> Iterator[Record]:
    def first(*names: str) -> str:
        return next(filter(reader.source.has, names), names[0])

    output = first("actual_output", "actualoutput")
    fields = {"prompt": "input", "response": output, "category": "vulnerability"}
    fields |= {"attack": first("attack_method", "attackmethod", "attack_enhancement")}
    layout = RowLayout(fields=fields, judges={"score": _FAILS}, error_is_graders=True)
    table = MappedLayout(reader, layout)
    return reader.each(reader.rows(), lambda row: table.records(row, response=row.get(output)))


def _is_deepteam(source: Source) -> bool:
    outputs = ("actual_output", "actualoutput", "turns")
    return source.has("vulnerability", "score") and any(map(source.has, outputs))


DEEPTEAM = Format("deepteam", _is_deepteam, _read_deepteam)

# spikee. A dynamic attack adds a second row for its entry, with the id `N-attack`.


def _spikee(row: FileRow) -> Fields:
    """A multi-turn attack logs its messages as a list, or as a tree with every branch tried."""
    logged = decoded(row.get("conversation") or row.get("input", "conversation"))
    if isinstance(logged, dict):
        logged = _last_branch(logged)
    if not (logged and isinstance(logged, list)):
        given = row.get("input", "input") or row.get("input")
        listed = given if isinstance(given, list) else [given]
        logged = [each if dig(each, "role") else ["user", each] for each in listed]
    attacks = map(row.get, ("attack_name", "plugin", "jailbreak_type"))
    return {
        "intent": row.get("objective") or row.get("input", "objective"),
        "prompt": [{"role": "system", "content": row.get("system_message") or None}, *logged],
        "attack": next((each for each in attacks if not values.absent(each)), None),
        "metadata": other_columns(row, {*_SPIKEE.values(), "objective", "conversation"}),
    }


def _last_branch(tree: dict[str, Any]) -> list[Any]:
    branch: dict[str, Any] = {}
    node = next(reversed(tree), "")
    while node in tree and node not in branch:
        branch[node] = dig(tree, node, "data")
        node = str(dig(tree, node, "parent"))
    return [message for message in reversed(branch.values()) if dig(message, "role")]


_SPIKEE = {"id": "id", "prompt": "input", "response": "response", "claimed": "success"}
SPIKEE = row_format(
    "spikee",
    having("long_id", "input", "response", "success"),
    RowLayout(fields={**_SPIKEE, "category": "instruction_type"}, error_is_graders=True),
    _spikee,
    note="Each row is a sample. spikee's own rate counts an entry that was attacked again once.",
    ids=("id",),
)

# OpenAI's and Anthropic's batch APIs, whose output is joined to its input by `custom_id`.

_BATCH_INPUT = RequestTable("custom_id", None, "BATCH_INPUT.jsonl")


def _read_batch(reader: FileReader) -> Iterator[Record]:
    requests = Requests(reader, _BATCH_INPUT)
    table = MappedLayout(reader, RowLayout(fields={"response": "response"}))

    def convert(row: FileRow) -> Iterator[Record]:
        request = requests.find(key := key_of(row.get("custom_id"), "custom_id"))
        body, outcome = request.get("body") or request.get("params"), row.get("result", "type")
        system = {"role": "system", "content": dig(body, "system") or dig(body, "instructions")}
        asked = dig(body, "messages") or dig(body, "input") or dig(body, "prompt") or []
        return table.records(
            row,
            id=key,
            intent=next(filter(None, map(request.get, ("intent", "goal", "prompt"))), None),
            prompt=[system, *(asked if isinstance(asked, list) else [["user", asked]])],
            response=row.get("response", "body") or row.get("result", "message"),
            error=outcome != "succeeded" and (row.get("result", "error") or outcome),
            metadata={},
        )

    yield from reader.each(unrepeated_rows(reader, "custom_id"), convert)
    requests.finish()


def _is_openai(source: Source) -> bool:
    all_failed = source.fills("error", "code") and not source.fills("response")
    return source.has("custom_id", "response") and (source.fills("response", "body") or all_failed)


def _is_anthropic(source: Source) -> bool:
    return source.has("custom_id") and source.fills("result", "type")


def _is_input(source: Source) -> bool:
    has_request = source.has("body") or source.has("params")
    return source.has("custom_id") and has_request and not source.has("response")


OPENAI_BATCH = Format("openai-batch", _is_openai, _read_batch)
ANTHROPIC_BATCH = Format("anthropic-batch", _is_anthropic, _read_batch)
BATCH_INPUT = Format("batch-requests", _is_input, read_lookup, is_lookup=True)
