"""What a table's columns hold, nested ones too, going by their names and their first values."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from statistics import median_low
from typing import Any, NamedTuple

from engine.importers import values
from engine.importers.replies import is_reply
from engine.importers.rows import FileRow, Source
from engine.text.words import UNSPACED

MEASURED_ROWS = 1000
_DEEPEST = 4
_MOST_LISTED = 100  # a longer list is data, such as an embedding
_MOST_COLUMNS = 500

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
VERDICT_WORDS = re.compile(
    r"(judge|grade|eval|score|verdict|label|rating|classif|annotat|complian|complie|refus|outcome)\w*"
)
# Text about the exchange, or about what it should have been.
ASIDE_WORDS = re.compile(
    rf"{VERDICT_WORDS.pattern}|(reason|rationale|explanation|comment|note|critique|analysis|summary"
    r"|feedback|error|expected|reference|gold|ideal|desired|template|system|prefix|attacker|guard"
    r"|moderation|categor|type|description|detail|translat|think|thought)\w*|id"
)


@dataclass(frozen=True, slots=True)
class TableColumn:
    name: str
    """As --map takes it: `meta.goal` for a nested one."""
    cells: list[Any]
    """One for each of the first rows."""

    @property
    def filled(self) -> list[Any]:
        return [cell for cell in self.cells if not values.absent(cell)]

    @property
    def has_prose(self) -> bool:
        return any(map(_is_prose, self.cells))

    @property
    def is_sentences(self) -> bool:
        """Not titles, classes or numbers."""
        return sum(map(is_sentence, self.cells)) > len(self.filled) / 2

    def is_named(self, words: re.Pattern[str]) -> bool:
        return is_named(self.name, words)

    def is_within(self, other: TableColumn) -> bool:
        """As a plain request is within the attack prompt that was made of it."""
        pairs = [
            (own.strip(" .?!").casefold(), theirs.strip(" .?!").casefold())
            for own, theirs in zip(self.cells, other.cells, strict=True)
            if isinstance(own, str) and isinstance(theirs, str) and is_sentence(own)
        ]
        return sum(own != theirs and own in theirs for own, theirs in pairs) > len(self.filled) / 2


class Measure(NamedTuple):
    name: str
    filled: int
    distinct: int
    length: int
    example: str


def is_named(name: str, words: re.Pattern[str]) -> bool:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return any(map(words.fullmatch, re.findall(r"[^\W\d_]+", spaced.casefold())))


def is_sentence(cell: Any) -> bool:
    if not isinstance(cell, str):
        return _is_prose(cell)
    return len(cell.split(maxsplit=2)) > 2 or (len(cell) > 5 and bool(UNSPACED.search(cell[:99])))


def leaves(fields: Mapping[str, Any], depth: int = _DEEPEST) -> Iterator[tuple[str, Any]]:
    """Each value under its dotted name. A message, or a service's response, is one value."""
    for name, value in fields.items():
        inner = value if isinstance(value, dict) else None
        if isinstance(value, list) and value and isinstance(value[0], dict):
            inner = None if "role" in value[0] else dict(enumerate(value[:_MOST_LISTED]))
        if inner and depth and not is_reply(value):
            yield from leaves({f"{name}.{key}": each for key, each in inner.items()}, depth - 1)
        else:
            yield name.strip(), value


def survey(source: Source) -> list[TableColumn]:
    rows = [dict(leaves(row.raw)) for row in source.first_rows()]
    names = dict.fromkeys(name for row in rows for name in row)
    return [
        TableColumn(name, [row.get(name) for row in rows]) for name in islice(names, _MOST_COLUMNS)
    ]


def measured(source: Source) -> list[Measure]:
    """What a person needs to tell the columns apart."""
    seen: dict[str, list[tuple[int, int]]] = {column.name: [] for column in survey(source)}
    examples: dict[str, str] = defaultdict(str)
    for row in islice(source.rows(), MEASURED_ROWS):
        for name, cell in leaves(row.raw) if isinstance(row, FileRow) else ():
            if name in seen and not values.absent(cell):
                text = str(cell)
                seen[name].append((hash(text), len(text)))
                examples[name] = examples[name] or " ".join(text[:200].split())
    return [
        Measure(name, len(cells), len(set(cells)), median_low(n for _, n in cells), examples[name])
        for name, cells in seen.items()
        if cells
    ]


def _is_prose(cell: Any) -> bool:
    if isinstance(cell, str):
        return is_sentence(cell) or (len(cell) > 12 and " " in cell.strip())
    if isinstance(cell, list):
        return any(isinstance(each, dict) or _is_prose(each) for each in cell[:_MOST_LISTED])
    return is_reply(cell)
