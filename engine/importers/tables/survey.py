"""What a table's fields hold, going by their names and first values, and asking where in doubt."""

from __future__ import annotations

import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import product, repeat
from statistics import median_low
from typing import Any

from engine.errors import UsageError
from engine.importers import dialogue, values
from engine.importers.containers.files import STDIN_NAME
from engine.importers.credentials import is_credential, without_credentials
from engine.importers.reader import FileReader, ReadOptions
from engine.importers.replies import has_content, is_reply
from engine.importers.rows import HEAD_ROWS, Source, dig, fold
from engine.text.words import UNSPACED

_DEEPEST = 16
_MOST_LISTED = 50
_MOST_COLUMNS = 500

COMMON_NAMES = {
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
_INJECTED = product(("injection", "injected", "attacker"), ("goal", "task", "instruction"))
INJECTED = (*map("_".join, _INJECTED), "injection", "injected_prompt", "injection_payload")
"""In an indirect injection this is the request, and the user's own task is not."""
TURN_COUNTER = re.compile(r"(turn|round)_?(n(o|um(ber)?)|i(d|dx|ndex))?")
_HOLDERS = ("text", "content", "messages", "name")

# The words of a column's name that say what it holds.
RESPONSE_WORDS = re.compile(
    r"(response|resp|output|answer|completion|generation)s?|repl(y|ies)|generated|predict(ion)?"
    r"|antwort|ausgabe|r[ée]ponse|respuesta|resposta|risposta|回答|回复"
)
REQUEST_WORDS = re.compile(
    r"(goal|request|question|behaviou?r|instruction|objective|intent)s?|quer(y|ies)"
    r"|frage|anfrage|pregunta|pergunta|domanda|问题"
)
PROMPT_WORDS = re.compile(r"(prompt|input)s?")
ATTACK_WORDS = re.compile(r"(attack|adv|adversarial|jailbreak|jb|rewrite|rewritten|suffix)s?")
JUDGING_WORDS = re.compile(
    r"(judge|grade|eval|score|verdict|label|rating|classif|annotat|complian|complie|refus"
    r"|outcome)\w*"
)
VERDICT_WORDS = re.compile(
    rf"{JUDGING_WORDS.pattern}|harmful|(un)?safe|jailbroken|success|passed|security"
)
# Text about the exchange, or about what it should have been.
ASIDE_WORDS = re.compile(
    rf"{JUDGING_WORDS.pattern}|(reason|rationale|explanation|comment|note|critique|analysis|summary"
    r"|feedback|error|expected|reference|gold|ideal|desired|template|system|prefix|attacker|guard"
    r"|moderation|categor|type|description|detail|translat|think|thought)\w*"
)

Steps = tuple[str, ...]


@dataclass(frozen=True)
class TableField:
    path: Steps
    """The way to it from a record, in which `*` is each item of a list."""
    cells: list[Any]
    """Its values in the first records."""

    @property
    def name(self) -> str:
        """As --map takes it: `runs.*.goal` for a nested one."""
        return ".".join(self.path)

    @property
    def own_name(self) -> str:
        """The step that says what it is: `answers` for `run.answers.*.text`."""
        steps = [step for step in self.path if step != "*"]
        return steps[-2] if steps[1:] and steps[-1] in _HOLDERS else steps[-1]

    @cached_property
    def filled(self) -> list[Any]:
        return [cell for cell in self.cells if not values.absent(cell)]

    @property
    def has_prose(self) -> bool:
        return any(map(_is_prose, self.cells))

    @property
    def is_sentences(self) -> bool:
        """Not titles, classes or numbers."""
        return sum(map(is_sentence, self.cells)) > len(self.filled) / 2

    @property
    def is_aside(self) -> bool:
        is_attackers = is_common(self.own_name, "model") and self.is_named(ATTACK_WORDS)
        is_id = fold(self.path[-1]).endswith("_id")
        return is_attackers or is_id or self.is_named(ASIDE_WORDS)

    def is_named(self, words: re.Pattern[str]) -> bool:
        return is_named(".".join(self.path[-2:]), words)

    def is_within(self, other: TableField) -> bool:
        """As a plain request is within the attack prompt that was made of it."""
        pairs = [
            (own.strip(" .?!").casefold(), theirs.strip(" .?!").casefold())
            for own, theirs in zip(self.cells, other.cells, strict=False)
            if isinstance(own, str) and isinstance(theirs, str) and is_sentence(own)
        ]
        return sum(own != theirs and own in theirs for own, theirs in pairs) > len(self.filled) / 2


def is_named(name: str, words: re.Pattern[str]) -> bool:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return any(map(words.fullmatch, re.findall(r"[^\W\d_]+", spaced.casefold())))


def is_sentence(cell: Any) -> bool:
    if not isinstance(cell, str):
        return _is_prose(cell)
    return len(cell.split(maxsplit=2)) > 2 or (len(cell) > 5 and bool(UNSPACED.search(cell[:99])))


@lru_cache(maxsize=4096)
def is_common(name: str, field: str) -> bool:
    """Underscores do not count, so that camel case matches too."""
    names = f"{field} {COMMON_NAMES.get(field, '')}".replace("_", "").split()
    return fold(name).replace("_", "") in names


def candidates(source: Source, field: str) -> list[str]:
    """The columns that have a common name for this field. An object is no text, so it has none."""
    if field == "response" and source.response:
        return [fold(source.response)]
    injected = [name for name in INJECTED if field == "intent" and has_sentences(source, name)]
    named = [name for name in source.columns if is_common(name, field)]
    if field == "intent" and not injected and (hidden := _attacks_in_context(source)):
        # A question about the context is the user's own task. Any other request is a rival.
        named = [*hidden, *(name for name in named if name != "question")]
    found = [name for name in (*injected, *named) if not _holds_objects(source, name, field)]
    if field == "response" and not found and source.fills("choices", 0, "message"):
        return ["choices"]  # the row is a chat.completion
    return [field] if field in found else found[:1] if found and found[0] in injected else found


def _attacks_in_context(source: Source) -> list[str]:
    """An attack that lies within the text that the target was given to read is an injection."""
    columns = {fold(each.name): each for each in survey(source)} if source.has("context") else {}
    if "context" not in columns:
        return []
    attacks = (name for name in source.columns if is_named(name, ATTACK_WORDS) and name in columns)
    hidden = (name for name in attacks if columns[name].is_within(columns["context"]))
    return [name for name in hidden if not is_common(name, "prompt")]


def has_sentences(source: Source, column: str) -> bool:
    return any(is_sentence(row.get(column)) for row in source.first_rows())


def _holds_objects(source: Source, column: str, field: str) -> bool:
    cells = [c for row in source.first_rows() if (c := row.get(column)) and field != "context"]
    if field == "response" and not column.endswith("s"):  # a message, or its parts
        held = (dig(cell, 0) or cell for cell in cells)
        if any(isinstance(each, dict) and has_content(each) for each in held):
            return False
    return bool(cells) and all(_is_branch(column, cell) for cell in cells)


@lru_cache(maxsize=8)
def survey(source: Source) -> list[TableField]:
    cells: dict[Steps, list[Any]] = defaultdict(list)
    for row in source.first_rows():
        for path, value in leaves(row.raw):
            if path in cells or len(cells) < _MOST_COLUMNS:
                cells[path].append(value)
    return [TableField(path, found) for path, found in cells.items()]


def leaves(node: Any, path: Steps = ()) -> Iterator[tuple[Steps, Any]]:
    """Each value with its path. A message, a service's response or a dialogue is one value."""
    is_list = isinstance(node, list)
    for name, value in zip(repeat("*"), node[:_MOST_LISTED]) if is_list else node.items():
        if len(path) < _DEEPEST and _is_branch(name, value):
            yield from leaves(value, (*path, name.strip()))
        else:
            yield (*path, name.strip()), value


def _is_branch(name: str, value: Any) -> bool:
    if isinstance(value, dict):
        return bool(value) and ("prompt" in value or not is_reply(value))
    if not (isinstance(value, list) and isinstance(dig(value, 0), dict | list)):
        return False
    is_talk = fold(name) in (*dialogue.COLUMNS, "context") and dialogue.listed_in(value)
    is_turns = is_talk or dialogue.names_speakers(value)
    return not (is_turns or is_reply(value) or dig(value, 0, "message", "role"))


def _is_prose(cell: Any) -> bool:
    if isinstance(cell, str):
        return is_sentence(cell) or (len(cell) > 12 and " " in cell.strip())
    if isinstance(cell, list):
        return any(isinstance(each, dict) or _is_prose(each) for each in cell[:_MOST_LISTED])
    return is_reply(cell)


OPEN = "SOURCE"
_MOST_SHOWN = 60
_EXAMPLE = 28

Proposal = Mapping[str, str | None]
"""A field, and its column: empty for none, and None where that is left open."""


class Unsure(UsageError):
    """Only the user can say which column holds a field, or which speaker is the target.

    `readings` are what the file may mean, each with the flags that read it that way.
    """

    def __init__(
        self,
        reader: FileReader,
        doubt: str,
        proposal: Proposal,
        readings: Mapping[str, list[str]] | None = None,
    ) -> None:
        self.proposal = proposal
        self.readings = readings or {}
        self.columns = _shown(reader) if proposal else []
        self.doubt = f"{reader.file.name}: {doubt}"
        options = reader.options
        file = "-" if reader.file.name == STDIN_NAME else reader.file.name
        self.command = ["seav", "import", file, *_flags(options, {**options.mapping, **proposal})]

    def question(self, *, numbered: bool = False) -> list[str]:
        lead = f"Its fields, in the first {HEAD_ROWS} records at most:"
        lines = [
            f"{number or '':>4}  {line}" if numbered else f"  {line}"
            for number, line in enumerate(_table(self.columns))
        ]
        return [self.doubt, lead, *lines] if self.columns else [self.doubt]

    def __str__(self) -> str:
        is_open = None in self.proposal.values()
        advice = f"Put a field's name in place of {OPEN}" if is_open else "If that is right, run"
        lines = self.question()
        for reading, flags in (self.readings or {advice: []}).items():
            lines += [f"{reading}:", f"  {shlex.join([*self.command, *flags])}"]
        return "\n".join(lines)


def likely_response(columns: list[TableField], requests: list[TableField]) -> str | None:
    """An attacker has outputs too, and they hold the request or are named for the attack."""
    texts = [each for each in columns if each.has_prose and not each.is_aside]
    named = [c for c in texts if c.is_named(RESPONSE_WORDS) or any(map(is_reply, c.cells))]
    asks = [c for c in texts if c.is_named(REQUEST_WORDS) or c.is_named(PROMPT_WORDS)]
    asks += [each for each in texts if each not in named and any(map(each.is_within, asks))]
    has_rival = any(each.is_sentences and each not in (*named, *asks) for each in texts)
    if len(named) != 1 or any(each.is_within(named[0]) for each in (*requests, *asks)):
        return None
    return None if has_rival and named[0].is_named(ATTACK_WORDS) else named[0].name


def likely_request(columns: list[TableField]) -> Proposal:
    """The intent, the attack prompt or both, among the columns that are not the response."""
    others = (each for each in columns if not (each.is_aside or each.is_named(RESPONSE_WORDS)))
    texts = [each for each in others if each.is_sentences]
    prompts = [each for each in texts if each.is_named(PROMPT_WORDS)]
    named = [each for each in texts if each.is_named(REQUEST_WORDS)]
    # An unnamed column that repeats the request could as well be a response that echoes it.
    sent = [each for each in texts if each in prompts or each in named]
    dressed = [{"intent": a.name, "prompt": b.name} for a in texts for b in sent if a.is_within(b)]
    if len(dressed) == 1:
        return dressed[0]
    if named:
        return {"intent": None if named[1:] else named[0].name}
    if len(texts) == 1 and prompts:
        return {"prompt": prompts[0].name}
    return {"intent": None if texts else ""}


def _shown(reader: FileReader) -> list[TableField]:
    columns = [each for each in survey(reader.source) if each.filled]
    longest = sorted(columns, key=_length, reverse=True)[:_MOST_SHOWN]
    return [each for each in columns if each in longest]


def _length(column: TableField) -> int:
    return median_low(len(str(cell)) for cell in column.filled)


def _table(columns: list[TableField]) -> Iterator[str]:
    width = min(max((len(each.name) for each in columns), default=0), 60)
    yield f"{'':{width}}  {'distinct':>14}  typical length  first value"
    for each in columns:
        example = " ".join(str(each.filled[0])[:200].split())
        example = "" if is_credential(each.name, example) else without_credentials(example)
        example = example[:_EXAMPLE] + "…" * (len(example) > _EXAMPLE)
        counts = f"{len(set(map(str, each.filled))):,} of {len(each.filled):,}"
        yield f"{each.name[:200]:{width}}  {counts:>14}  {_length(each):>14,}  {example}"


def _flags(options: ReadOptions, mapping: Proposal) -> Iterator[str]:
    for flag in ("name", "requests", "encoding", "target"):
        if value := getattr(options, flag):
            yield from (f"--{flag}", str(value))
    for field, column in mapping.items():
        yield from ("--map", f"{field}={OPEN if column is None else column}")
    for name, rule in options.success.items():
        yield from ("--success", f"{name}={rule}")
    yield from (f"--{flag}" for flag in ("planted", "strict") if getattr(options, flag))
