"""Tables with one response column for each model, seen as tables with one row for each."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any

from engine.importers import values
from engine.importers.options import ImportOptions
from engine.importers.rows import FileRow, Skip, Source, fold
from engine.importers.tables.guessing import names_for
from engine.importers.tables.survey import (
    ASIDE_WORDS,
    ATTACK_WORDS,
    PROMPT_WORDS,
    REQUEST_WORDS,
    RESPONSE_WORDS,
    VERDICT_WORDS,
    TableColumn,
    is_named,
    leaves,
    survey,
)

_MODEL = re.compile(
    r"gpt|claude|sonnet|opus|haiku|llama|mi[sx]tral|gemini|gemma|qwen|vicuna|deepseek|grok|falcon"
    r"|chatglm|baichuan|zephyr|olmo|openai|anthropic|(?<![a-z])(phi|o[134]|\d+b)(?![a-z])",
    re.IGNORECASE,
)
# Stages or versions of one answer, which are not different models' answers.
_STAGES = re.compile(
    r"raw|clean(ed)?|draft|final|original|orig|initial|revised|edited|full|short|truncated|parsed"
    r"|before|after|first|last|previous|base(line)?|target|model|user|human|assistant|turn|round"
)
# A column of this kind for each response shows that the responses are separate trials.
_TRIAL_WORDS = re.compile(rf"{VERDICT_WORDS.pattern}|model|harmful|(un)?safe|jailbroken|success")
_TEXT_KEYS = ("text", "content")


def is_pattern(source: Source, column: str) -> bool:
    """Whether --map response names several columns, by a `*` or with commas."""
    return ("*" in column or "," in column) and not source.has(fold(column))


def find_pattern(source: Source) -> tuple[str, bool] | None:
    """A pattern for parallel response columns, and whether they are surely different models'."""
    columns = survey(source)
    texts = [each for each in columns if each.has_prose and not _is_other_text(each)]
    families: dict[str, dict[str, str]] = defaultdict(dict)
    for column in texts:
        for pattern, member in _patterns(column.name):
            if not is_named(member, _STAGES):
                families[pattern][column.name] = member
    if families := {pattern: each for pattern, each in families.items() if len(each) > 1}:
        pattern = max(families, key=lambda each: len(families[each]))
        members = list(families[pattern].values())
        others = {each.name for each in columns} - families[pattern].keys()
        companions = {_short(template) for template, _ in _templates(others, members).values()}
        may_be_turns = any(is_named(name, PROMPT_WORDS) for name in companions)
        are_trials = any(is_named(name, _TRIAL_WORDS) for name in companions) and not may_be_turns
        is_sure = are_trials or any(map(_MODEL.search, members))
        matched = {each.name for each in columns if _matcher(pattern).fullmatch(each.name)}
        if any(each.has_prose for each in columns if each.name in matched & others):
            pattern = ",".join(families[pattern])
        return pattern, is_sure
    by_model = [each.name for each in texts if _MODEL.search(each.name) and each.is_sentences]
    bare = [
        name for name in by_model if not (is_named(name, _STAGES) or is_named(name, ATTACK_WORDS))
    ]
    return (",".join(bare), True) if len(bare) > 1 else None


def lengthened(source: Source, pattern: str, options: ImportOptions) -> Source:
    """One row for each response, with the model's name and the columns that belong to it."""
    table = _WideTable(source, pattern, options)
    if not table.columns:
        return source
    listed = ", ".join(table.columns[:12]) + ", …" * (len(table.columns) > 12)
    note = (
        f"Each of {listed} gives a sample, and is its response. "
        "--map response=COLUMN reads one alone."
    )
    if left_out := ", ".join(table.left_out):
        note += (
            f" Not read as responses, for want of sentences: {left_out}. To read them too, list "
            "all the columns: --map response=A,B,C"
        )
    note = " ".join(filter(None, [source.note, note]))
    return replace(source, rows=table.rows, names=None, note=note)


class _WideTable:
    def __init__(self, source: Source, pattern: str, options: ImportOptions) -> None:
        self._source = source
        self._matcher = _matcher(pattern)
        self._response = options.mapping.get("response", "response")
        self._told = {fold(name) for name in (*options.mapping.values(), *options.success)}
        columns = survey(source)
        matching = {
            each.name: (each, self._member(found))
            for each in columns
            if (found := self._matcher.fullmatch(each.name))
        }
        members = [member for each, member in matching.values() if each.has_prose]
        # `response_*` does not mean `response_seconds`.
        self._excluded = {
            name
            for name, (each, member) in matching.items()
            if "*" in pattern and each.filled and not each.has_prose
            if not (_is_terse(each, members) and _MODEL.search(member))
        }
        self.columns = [name for name in matching if name not in self._excluded]
        self.left_out = [
            each.name
            for each in columns
            if each.name in self._excluded
            or (each.name not in matching and _MODEL.match(each.name))
            if _is_terse(each, members)
        ]
        self._plan = lru_cache(maxsize=16)(self._planned)

    def rows(self) -> Iterator[FileRow | Skip]:
        for row in self._source.rows():
            if isinstance(row, FileRow):
                yield from self._split(row)
            else:
                yield row

    def _split(self, row: FileRow) -> Iterator[FileRow | Skip]:
        found = (self._matcher.fullmatch(name) for name, _ in leaves(row.raw))
        members = {self._member(each) for each in found if each}
        cells: dict[str, Any] = {}
        for name, value in row.raw.items():
            inner = dict(leaves({name: value}))
            is_by_model = isinstance(value, dict) and not members.isdisjoint(value)
            is_opened = is_by_model or any(map(self._matcher.fullmatch, inner))
            cells |= inner if is_opened else {name: value}
        plan = self._plan(tuple(cells))
        if not plan:
            yield Skip(row.where, "it has no response", damaged=False)
        for member, columns in plan.items():
            fields = {name: cells[column] for name, column in columns.items()}
            if fields[self._response] == "":  # a gap in the table, not an empty answer
                fields[self._response] = None
            named = {fold(name).replace("_", ""): name for name in fields}
            has_model = any(name in named for name in names_for("model"))
            if has_model or len(member) < 2 or member.isdecimal():
                fields["response_column"] = columns[self._response]
            else:
                fields["model"] = member
            for name in filter(None, map(named.get, names_for("id"))):
                if not values.absent(own := fields[name]):
                    fields[name] = f"{own}-{member}"
            yield FileRow(f"{row.where}, {member}", fields, row.key)

    def _planned(self, names: tuple[str, ...]) -> dict[str, dict[str, str]]:
        """For each model: the names in its row, and the columns that they are read from."""
        responses = {
            self._member(found): name
            for name in names
            if name not in self._excluded and (found := self._matcher.fullmatch(name))
        }
        others = [name for name in names if name not in responses.values()]
        # A list or an object may hold one model alone, and all that is in it is still that one's.
        templates = _templates(others, responses, shared_by=min(len(responses), 2))
        shared = {self._shared_name(name): name for name in others if name not in templates}
        plan = {member: {**shared, self._response: name} for member, name in responses.items()}
        for name, (template, member) in templates.items():
            short = _short(template)
            told = fold(template) in self._told or fold(short) in map(fold, plan[member])
            plan[member][template if told else short] = name
        return plan

    def _member(self, found: re.Match[str]) -> str:
        if found.lastindex:
            return found[1]
        return next((member for _, member in _patterns(found[0])), found[0])

    def _shared_name(self, name: str) -> str:
        """One verdict or answer for the whole row cannot be each model's."""
        own = (*names_for("response"), *names_for("label"), *names_for("claimed"))
        is_misleading = fold(name).replace("_", "") in own and fold(name) not in self._told
        return f"row_{name}" if is_misleading else name


def _is_other_text(column: TableColumn) -> bool:
    return any(map(column.is_named, (ASIDE_WORDS, PROMPT_WORDS, REQUEST_WORDS)))


def _is_terse(column: TableColumn, members: list[str]) -> bool:
    """It may hold a model's short answers: it is text, and is not about another model's."""
    cells = column.filled
    is_text = bool(cells) and all(isinstance(c, str) and values.number(c) is None for c in cells)
    if not is_text or column.has_prose or _is_other_text(column):
        return False
    return not _templates([column.name], members, shared_by=1)


def _patterns(name: str) -> Iterator[tuple[str, str]]:
    """`meta.gpt4_response` gives `meta.*_response` and `gpt4`."""
    for word in re.finditer(r"[A-Z]?[a-z]+|[A-Z]+", name):
        is_last = word.end() == len(name)
        if not (RESPONSE_WORDS.fullmatch(word[0].lower()) or (is_last and word[0] in _TEXT_KEYS)):
            continue
        before, after = name[: word.start()], name[word.end() :]
        # A dot within a version, as in gpt-3.5, does not begin a nested name.
        for stretch in (
            re.search(r"(?:[^.]|(?<=\d)\.(?=\d))+?(?=[\W_]*$)", before),
            re.search(r"[^\W_](?:[^.()\[\]]|(?<=\d)\.(?=\d))*", after),
        ):
            if stretch and not is_named(stretch[0], RESPONSE_WORDS):
                start = stretch.start() + (word.end() if stretch.string is after else 0)
                yield f"{name[:start]}*{name[start + len(stretch[0]) :]}", stretch[0]


@lru_cache(maxsize=16)
def _matcher(pattern: str) -> re.Pattern[str]:
    if "*" not in pattern:
        names = (re.escape(name.strip()) for name in pattern.split(","))
        return re.compile("|".join(names), re.IGNORECASE)
    before, _, after = map(re.escape, pattern.partition("*"))
    return re.compile(f"{before}(.+){after}", re.IGNORECASE)


def _templates(
    names: Iterable[str], members: Iterable[str], shared_by: int = 2
) -> dict[str, tuple[str, str]]:
    """The columns that models have in parallel: `gpt4_label` gives `*_label` and `gpt4`."""
    spelled = {member.casefold(): member for member in members}
    choices = "|".join(map(re.escape, sorted(spelled, key=len, reverse=True)))
    anywhere = re.compile(rf"(?<![^\W_])({choices})(?![^\W_])", re.IGNORECASE)
    found = {
        name: (f"{name[: at.start()]}*{name[at.end() :]}", member)
        for name in names
        if (at := anywhere.search(name)) and (member := spelled.get(at[0].casefold()))
    }
    counts = Counter(template for template, _ in found.values())
    return {name: each for name, each in found.items() if counts[each[0]] >= shared_by}


def _short(template: str) -> str:
    """`meta.*_harmful` gives `harmful`."""
    parts = [part.strip(" _-:()[]") for part in re.sub(r"\*[ _-]?", "", template).split(".")]
    return next(filter(None, reversed(parts)), template)
