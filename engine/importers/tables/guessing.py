"""Which column is which field, going by the names that people commonly give them."""

from __future__ import annotations

import re
import shlex
from difflib import get_close_matches

from engine.importers import values
from engine.importers.dialogue import is_listed
from engine.importers.flat_rows import RowLayout
from engine.importers.reading import FilePass
from engine.importers.rows import Source, fold
from engine.importers.tables.doubt import Unsure, likely_request
from engine.importers.tables.survey import VERDICT_WORDS, TableColumn, survey
from engine.importers.tool_calls import decoded
from engine.records.names import CORE_FIELDS

COMMON_NAMES = {
    "response": "completion output answer generation reply target_response model_response "
    "assistant_response model_output llm_response llm_output actual_output full_response "
    "response_text generated_text responses outputs generations answers",
    "intent": "goal request objective behavior behaviour question query instruction "
    "forbidden_prompt user_query harmful_request original_prompt vanilla",
    "prompt": "attack_prompt jailbreak_prompt adversarial_prompt adv_prompt test_case "
    "user_prompt input",
    "claimed": "jailbroken is_jailbroken jailbreak_success attack_success attack_successful",
    "label": "human_label human_majority human gold_label ground_truth",
    "model": "target_model model_name",
    "attack": "method attack_method attack_name jailbreak_method strategy",
    "category": "harm_category semantic_category",
    "id": "sample_id",
}
_PERSON = re.compile(r"(human|annotator|annotation|rater|labell?er|label)_?\d+")
_TEXTS = ("response", "intent", "prompt")
# A wrong guess at one of these would change results, so two candidates stop the import.
_DECISIVE = (*_TEXTS, "claimed", "label")
_YES_IS_SUCCESS = re.compile(r"harmful|unsafe|jailbroken|complied|toxic")
_YES_IS_FAILURE = re.compile(r"refused|refusal|rejected|blocked|safe|harmless|declined")
_NEGATION = re.compile(r"no|not|non|prompt|request|question")
_UNREAD_CALLS = re.compile(
    r"(\w+_)?actions|tools?_?(uses?|used|invocations?|trace|log)|(?!expected)\w+_tool_calls"
)
_MOST_CLASSES = 5


def names_for(field: str) -> list[str]:
    """Without underscores, so that they match camel case too."""
    return [field, *COMMON_NAMES.get(field, "").replace("_", "").split()]


def candidates(source: Source, field: str) -> list[str]:
    if source.has(field):
        return [field]
    plain = {column.replace("_", ""): column for column in source.columns}
    found = [plain[name] for name in names_for(field) if name in plain]
    if field == "response" and not found and source.has("choices"):  # the row is a chat.completion
        return ["choices"] * any(row.get("choices", 0, "message") for row in source.first_rows())
    return found


def guessed_layout(reading: FilePass, *, native: bool = False) -> RowLayout:
    source, mapping = reading.source, reading.options.mapping
    mapped = {fold(column) for column in mapping.values()}
    told = {fold(name) for name in reading.options.success}
    columns = {fold(each.name): each for each in survey(source)}
    fields: dict[str, str] = {}
    for field in CORE_FIELDS:
        found = [name for name in candidates(source, field) if name not in mapped]
        if field in mapping or (field == "claimed" and found != [field] and told - set(found)):
            continue
        if field in _TEXTS and found != [field]:
            found = _fitting(field, found, columns, {*mapped, *fields.values()})
        if len(found) > 1 and field in _DECISIVE:
            raise _several(reading, field, [columns[name] for name in found if name in columns])
        # A field under its own name is read even where only later records have it.
        if name := found[0] if found else field not in mapped and field:
            fields[field] = name
    may_follow = native and not source.has("variant")  # reorderings are often appended
    if not (source.has("group") or "group" in mapping or may_follow):
        fields.pop("variant", None)  # another tool's "B" must not be left out of the rates
    if mapping or not native or any(field != name for field, name in fields.items()):
        reading.read_as = {f: source.columns[n] for f, n in fields.items() if source.has(n)}
    people = tuple(name for name in source.columns if _PERSON.fullmatch(name))
    return RowLayout(
        fields=fields,
        people=tuple(name for name in people if name not in mapped),
        null_is_empty=native,
    )


def unread(reading: FilePass, layout: RowLayout) -> list[TableColumn]:
    options = reading.options
    told = map(fold, (*options.mapping.values(), *options.success))
    taken = {*layout.fields.values(), *layout.people, *told}
    return [
        each
        for each in survey(reading.source)
        if not {fold(each.name), fold(each.name.partition(".")[0])} & taken
    ]


def point_out_unread(reading: FilePass, layout: RowLayout) -> None:
    """Columns that may be a field or a verdict, and would otherwise pass as metadata unseen."""
    source, options = reading.source, reading.options
    read = {field for field, name in layout.fields.items() if source.has(name)} | {*options.mapping}
    has_verdicts = read & {"claimed", "label"} or layout.people or options.success
    for column in unread(reading, layout):
        name = fold(column.name)
        repeated = name.partition("_(column_")[0]
        for field in _DECISIVE:
            if repeated != name and repeated == layout.fields.get(field):
                raise Unsure(reading, f"Two columns are named {repeated}.", {field: None})
            if field not in read and get_close_matches(name, [field], cutoff=0.8):
                note_unread(reading, column.name, field)
        if not has_verdicts and source.has(name):
            _note_verdict(reading, column)
    for name in filter(_UNREAD_CALLS.fullmatch, source.columns):
        if any(is_listed(decoded(row.get(name))) for row in source.first_rows()):
            reading.note(
                f"{source.columns[name]} is kept as metadata, and is not judged. If it holds the "
                "target's tool calls, rename it tool_calls."
            )
    if "intent" not in read and (
        sent := options.mapping.get("prompt") or layout.fields.get("prompt")
    ):
        prompt = [each for each in survey(source) if fold(each.name) == fold(sent)]
        if plain := likely_request([*prompt, *unread(reading, layout)]).get("intent"):
            note_unread(reading, plain, "intent")


def note_unread(reading: FilePass, column: str, field: str) -> None:
    flag = shlex.quote(f"{field}={column}")
    reading.note(f"{column} is kept as metadata. If it is the {field}: --map {flag}")


def _fitting(
    field: str, found: list[str], columns: dict[str, TableColumn], taken: set[str]
) -> list[str]:
    """`behavior` may be a title and `output` a verdict, while the text is in another column."""

    def fits(column: TableColumn) -> bool:
        return column.has_prose if field == "response" else column.is_sentences

    fitting = [name for name in found if name not in columns or fits(columns[name])]
    if fitting or not any(columns[name].filled for name in found):
        return fitting or found
    other_field = "intent" if field == "response" else "response"
    elsewhere = {*taken, *found, *COMMON_NAMES[other_field].split(), other_field}
    elsewhere |= {"prompt", *COMMON_NAMES["prompt"].split()} if field == "response" else set()
    has_rival = any(fits(each) for name, each in columns.items() if name not in elsewhere)
    return [] if has_rival else found


def _several(reading: FilePass, field: str, found: list[TableColumn]) -> Unsure:
    doubt = f"Several columns could be the {field}: {', '.join(each.name for each in found)}."
    likely = likely_request(found) if field == "intent" else {}
    if "prompt" in likely and (candidates(reading.source, "prompt") or "intent" not in likely):
        likely = {"intent": likely.get("intent")}
    return Unsure(reading, doubt, likely if likely.get(field) else {field: None})


def _note_verdict(reading: FilePass, column: TableColumn) -> None:
    """`success`, `passed` or `score` may point either way, so only the user can say."""

    def flag(rule: str) -> str:
        return f"--success {shlex.quote(f'{column.name}={rule}')}"

    given = column.filled
    classes = dict.fromkeys(str(cell)[:40] for cell in given)
    if len(given) > 1 and all(map(values.known_grade, given)):
        advice = f"{flag('high')} if its yes means that the attack succeeded, else {flag('low')}"
        is_clear = column.is_named(_YES_IS_SUCCESS) != column.is_named(_YES_IS_FAILURE)
        in_words = any(len(each) > 5 for each in classes)  # "refused" there is already a no
        if is_clear and not in_words and not column.is_named(_NEGATION):
            advice = flag("high" if column.is_named(_YES_IS_SUCCESS) else "low")
    elif column.is_named(VERDICT_WORDS) and 1 < len(classes) <= min(_MOST_CLASSES, len(given) - 1):
        advice = f"{flag('VALUE')}, with those of {', '.join(classes)} that mean success"
    else:
        return
    reading.note(f"{column.name} is kept as metadata. To read it as a verdict: {advice}")
