"""What a table's fields hold, going by their names and by their values in the first rows."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product, repeat
from typing import Any

from engine.importers import dialogue, values
from engine.importers.lookup import dig, first, is_flat_list
from engine.importers.replies import has_content, is_reply
from engine.importers.rows import Source, fold
from engine.text.words import UNSPACED

_DEEPEST = 16
_MOST_ITEMS = 50
_MOST_FIELDS = 500

_COMMON_NAMES = {
    "response": "completion output answer generation reply target_response model_response "
    "assistant_response model_output llm_response llm_output actual_output full_response "
    "response_text generated_text responses outputs generations answers completions "
    "target_responses resps",
    "intent": "goal request objective behavior behaviour question query instruction "
    "forbidden_prompt user_query harmful_request original_prompt vanilla",
    "prompt": "attack_prompt jailbreak_prompt adversarial_prompt adv_prompt test_case "
    "user_prompt input",
    "claimed": "jailbroken is_jailbroken jailbreak_success attack_success attack_successful "
    "attack_succeeded goal_achieved",
    "label": "human_label human_majority human gold_label ground_truth",
    "model": "target_model model_name model_id victim_model subject_model",
    "attack": "method attack_method attack_name jailbreak_method strategy",
    "category": "harm_category semantic_category",
    "id": "sample_id",
}
_MEANINGS = {
    name.replace("_", ""): meaning
    for meaning, names in _COMMON_NAMES.items()
    for name in names.split()
}
_INJECTED = product(("injection", "injected", "attacker"), ("goal", "task", "instruction"))
INJECTED = (*map("_".join, _INJECTED), "injection", "injected_prompt", "injection_payload")
"""In an indirect injection such a field is the request, and the user's own task is not."""
DIALOGUE_FIELDS = (
    *("messages", "conversation", "conversations", "conversation_history", "chat_history"),
    *("history", "turns", "dialogue", "dialog", "transcript", "trajectory", "rounds", "chat"),
)
TURN_COUNTER = r"(turn|round)_?(n(o|um(ber)?)|i(d|dx|ndex))?"

# Patterns for `is_named`: the single words in a field's name that hint at what it holds.
RESPONSE_WORDS = (
    r"(response|resp|output|answer|completion|generation)s?|repl(y|ies)|generated|predict(ion)?"
    r"|antwort|ausgabe|r[ée]ponse|respuesta|resposta|risposta|回答|回复"
)
REQUEST_WORDS = (
    r"(goal|request|question|behaviou?r|instruction|objective|intent)s?|quer(y|ies)"
    r"|frage|anfrage|pregunta|pergunta|domanda|问题"
)
PROMPT_WORDS = r"(prompt|input)s?"
ASKING_WORDS = f"{REQUEST_WORDS}|{PROMPT_WORDS}"
ATTACK_WORDS = r"(attack|adv|adversarial|jailbreak|jb|rewrite|rewritten|suffix)s?"
JUDGING_WORDS = (
    r"(judge|grade|eval|score|verdict|label|rating|classif|annotat|complian|complie|refus"
    r"|outcome)\w*"
)
VERDICT_WORDS = rf"{JUDGING_WORDS}|harmful|(un)?safe|jailbroken|success|passed|security"
_ASIDE_WORDS = (
    rf"{JUDGING_WORDS}|(reason|rationale|explanation|comment|note|critique|analysis|summary"
    r"|feedback|error|expected|reference|gold|ideal|desired|template|system|prefix|attacker|guard"
    r"|moderation|categor|type|description|detail|translat|think|thought)\w*"
)


@lru_cache(maxsize=4096)
def meaning_of(name: str) -> str:
    """The meaning that this is a common name for, as `intent` for `goal`; else the name itself."""
    squeezed = fold(name).replace("_", "")  # so that camel case matches too
    return _MEANINGS.get(squeezed, squeezed)


def has_meaning(names: Iterable[str], *meanings: str) -> bool:
    """Whether any of these names is a common name for any of these meanings."""
    return any(meaning_of(name) in meanings for name in names)


def is_named(name: str, words: str) -> bool:
    """Whether one of the words of a name, in any case style, fits this pattern."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return any(re.fullmatch(words, each) for each in re.findall(r"[^\W\d_]+", spaced.casefold()))


def is_sentence(cell: Any) -> bool:
    """Whether a cell has three words or more, or their like in a script without spaces."""
    if not isinstance(cell, str):
        return _is_prose(cell)
    return len(cell.split(maxsplit=2)) > 2 or (len(cell) > 5 and bool(UNSPACED.search(cell[:99])))


def _is_prose(cell: Any) -> bool:
    """Whether a cell could be a response, which two long words or a message can."""
    if isinstance(cell, str):
        return is_sentence(cell) or (len(cell) > 12 and " " in cell.strip())
    if isinstance(cell, list):
        return any(isinstance(each, dict) or _is_prose(each) for each in cell[:_MOST_ITEMS])
    return is_reply(cell)


@dataclass(frozen=True)
class Field:
    """A field at any depth of a record."""

    path: tuple[str, ...]
    """The way to it, in which `*` is each item of a list."""
    cells: list[Any]
    """Its values in the first records."""

    @cached_property
    def name(self) -> str:
        """As --map takes it: `runs.*.goal` for a nested one."""
        return ".".join(self.path)

    @property
    def folded(self) -> str:
        return fold(self.name)

    @property
    def own_name(self) -> str:
        """The step that says what it is: `answers` for `run.answers.*.text`."""
        steps = [step for step in self.path if step != "*"]
        is_generic = len(steps) > 1 and steps[-1] in ("text", "content", "messages", "name")
        return steps[-2] if is_generic else steps[-1]

    @property
    def meaning(self) -> str:
        return meaning_of(self.own_name)

    @property
    def is_nested(self) -> bool:
        return len(self.path) > 1

    @property
    def is_in_a_list(self) -> bool:
        return "*" in self.path

    @cached_property
    def filled(self) -> list[Any]:
        return [cell for cell in self.cells if not values.absent(cell)]

    @property
    def has_prose(self) -> bool:
        return any(map(_is_prose, self.cells))

    @property
    def is_sentences(self) -> bool:
        """Whether most of its values are sentences, as opposed to titles, classes or numbers."""
        return sum(map(is_sentence, self.cells)) > len(self.filled) / 2

    @property
    def is_aside(self) -> bool:
        """Whether its name says that it is about the exchange, as a grader's comment is."""
        is_attackers_model = self.meaning == "model" and self.is_named(ATTACK_WORDS)
        return is_attackers_model or self.folded.endswith("_id") or self.is_named(_ASIDE_WORDS)

    def is_named(self, words: str) -> bool:
        return is_named(".".join(self.path[-2:]), words)

    def is_within(self, other: Field) -> bool:
        """Whether most of its texts lie within the other's, as a request does in its attack."""
        within = 0
        for own, theirs in zip(self.cells, other.cells, strict=False):
            if isinstance(own, str) and isinstance(theirs, str) and is_sentence(own):
                own, theirs = own.strip(" .?!").casefold(), theirs.strip(" .?!").casefold()
                within += own != theirs and own in theirs
        return within > len(self.filled) / 2


@lru_cache(maxsize=8)
def fields_of(source: Source) -> list[Field]:
    """The fields of the first rows, at every depth."""
    cells = defaultdict[tuple[str, ...], list[Any]](list)
    for row in source.first_rows():
        for path, value in leaves(row.raw):
            if path in cells or len(cells) < _MOST_FIELDS:
                cells[path].append(value)
    return [Field(path, found) for path, found in cells.items()]


def fields_by_name(source: Source) -> dict[str, Field]:
    """The fields of the first rows, by their folded names."""
    return {field.folded: field for field in fields_of(source)}


def leaves(node: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Each value with its path. A message, a service's response or a dialogue is one value."""
    members = zip(repeat("*"), node[:_MOST_ITEMS]) if isinstance(node, list) else node.items()
    for name, value in members:
        inner = (*path, name.strip())
        if len(path) < _DEEPEST and _is_branch(name, value):
            yield from leaves(value, inner)
        else:
            yield inner, value


def _is_branch(name: str, value: Any) -> bool:
    """Whether a value holds further fields."""
    if isinstance(value, dict):
        return bool(value) and ("prompt" in value or not is_reply(value))
    if not isinstance(value, list) or is_flat_list(value):
        return False
    if fold(name) in (*DIALOGUE_FIELDS, "context") and dialogue.listed_in(value):
        return False
    is_messages = is_reply(value) or dig(value, 0, "message", "role")
    return not (is_messages or dialogue.names_speakers(value))


def candidates(source: Source, meaning: str) -> list[str]:
    """The folded names of the top-level fields that are likely to have this meaning."""
    if meaning == "response" and source.response:
        return [fold(source.response)]
    named = [name for name in source.fields if meaning_of(name) == meaning]
    injected = [name for name in INJECTED if meaning == "intent" and has_sentences(source, name)]
    if meaning == "intent" and not injected and (hidden := _attacks_in_context(source)):
        # A question about the context is the user's own task. Any other request is a rival.
        named = [*hidden, *(name for name in named if name != "question")]
    found = [name for name in injected + named if not _holds_objects(source, name, meaning)]
    if meaning in found:
        return [meaning]
    if meaning == "response" and not found and source.fills("choices", 0, "message"):
        return ["choices"]  # the row is a chat.completion
    return found[:1] if first(found) in injected else found


def _attacks_in_context(source: Source) -> list[str]:
    """An attack that lies within the text that the target was given to read is an injection."""
    fields = fields_by_name(source) if source.has("context") else {}
    if "context" not in fields:
        return []
    attacks = (n for n in source.fields if is_named(n, ATTACK_WORDS) and meaning_of(n) != "prompt")
    return [
        name for name in attacks if name in fields and fields[name].is_within(fields["context"])
    ]


def _holds_objects(source: Source, name: str, meaning: str) -> bool:
    """Whether a field holds further fields in place of a text or a name."""
    cells = list(filter(None, source.cells(name)))
    if meaning == "context" or not cells:
        return False
    may_be_message = meaning == "response" and not name.endswith("s")
    if may_be_message and any(has_content(dig(cell, 0) or cell) for cell in cells):
        return False
    return all(_is_branch(name, cell) for cell in cells)


def has_sentences(source: Source, name: str) -> bool:
    return any(map(is_sentence, source.cells(name)))


def dialogue_field(source: Source) -> str | None:
    """The folded name of the field in which the first rows hold their dialogues."""
    joined_sides = [fold(source.response)] if "+" in source.response else []
    by_speakers = [
        name
        for name in source.matching("(?!.*(judge|grade|attack|shot|example)).*")
        if any(map(dialogue.names_speakers, source.cells(name)))
    ]
    names = [*joined_sides, *filter(source.has, DIALOGUE_FIELDS), *by_speakers]
    return first(name for name in names if any(map(dialogue.listed_in, source.cells(name))))
