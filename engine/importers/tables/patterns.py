"""Finding the pattern that leads to responses which lie deeper in a record, or side by side.

A pattern is written as --map takes it. Its `*` stands for each item of a list, as in
`runs.*.items.*.response`, or for each key or a part of it, as in `*_response`. What the `*` stands
for in one field, such as `gpt4`, is that field's *member*. A pattern may also list its fields with
commas.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from engine.importers import values
from engine.importers.rows import Source
from engine.importers.tables.survey import (
    ASKING_WORDS,
    ATTACK_WORDS,
    DIALOGUE_FIELDS,
    PROMPT_WORDS,
    RESPONSE_WORDS,
    VERDICT_WORDS,
    Field,
    fields_of,
    has_meaning,
    is_named,
)

MODEL = re.compile(
    r"gpt|claude|sonnet|opus|haiku|llama|mi[sx]tral|gemini|gemma|qwen|vicuna|deepseek|grok"
    r"|openai|anthropic|(?<![a-z])(phi|o[134]|\d+b)(?![a-z])",
    re.IGNORECASE,
)
"""Fields that are named after these need no question. Any other name works with --map."""
REPEATED = re.compile(r" \(column \d+\)$|\.\d+$")
"""What seav, or pandas, adds to the name of a field that an earlier field has too."""
# Stages or versions of one answer, which are not different models' answers.
_STAGE_WORDS = (
    r"raw|clean(ed)?|draft|final|original|orig|initial|revised|edited|full|short|truncated|parsed"
    r"|before|after|first|last|previous|base(line)?|target|model|user|human|assistant|turn|round"
)


def responses_in(source: Source) -> list[Field]:
    """The texts that are named like a response, at any depth."""
    named = (f for f in fields_of(source) if _is_under_responses(f) or f.is_named(RESPONSE_WORDS))
    return list(filter(_could_be_response, named))


def _is_under_responses(field: Field) -> bool:
    return has_meaning([field.own_name, *field.path[-3:-1]], "response")


def _could_be_response(field: Field) -> bool:
    return field.has_prose and not _is_other_text(field)


def _is_other_text(field: Field) -> bool:
    return field.is_aside or is_named(field.own_name, ASKING_WORDS)


def find_pattern(source: Source) -> tuple[str, bool]:
    """The pattern of a file's responses, or an empty one, and whether it is beyond doubt."""
    fields, responses = fields_of(source), responses_in(source)
    for family in _families(responses):
        members = _members(family)
        trials = [each for each in family if not is_named(members[each.name], _STAGE_WORDS)]
        if len(trials) > 1:
            return _side_by_side(trials, fields)

    nested = [each for each in responses if each.is_nested and each.meaning == "response"]
    nested = nested or [
        each
        for each in fields
        if each.is_in_a_list and each.path[-1] in DIALOGUE_FIELDS and each.has_prose
    ]
    if len(nested) == 1:
        return nested[0].name, True

    models = answers_among([f for f in fields if MODEL.search(f.name) and not f.is_nested])
    models = [each for each in models if not each.is_named(f"{_STAGE_WORDS}|{ATTACK_WORDS}")]
    if sum(each.is_sentences for each in models) > 1:
        return ",".join(each.name for each in models), True
    return "", False


def _families(responses: list[Field]) -> list[list[Field]]:
    """The sets of fields that one pattern could cover, the largest first."""
    families: dict[Any, list[Field]] = defaultdict(list)
    for field in responses:
        *parents, last = field.path
        holder = parents[-1] if has_meaning(parents[-1:], "response") else last
        for shared in (*_globs(last), holder):
            families[len(parents), shared].append(field)
    return sorted(families.values(), key=len, reverse=True)


def _side_by_side(family: list[Field], fields: list[Field]) -> tuple[str, bool]:
    members, globs = _members(family), narrowest(family)
    others = (each.name for each in fields if each.name not in members)
    beside = " ".join(filter(any_member(members.values()).search, others))
    # With a verdict each they are separate trials, but with a prompt each they may be turns.
    are_trials = is_named(beside, f"{VERDICT_WORDS}|model") and not is_named(beside, PROMPT_WORDS)
    are_keyed = len(globs) > 1 and "*" in globs and all(map(_is_under_responses, family))
    is_sure = are_trials or are_keyed or any(map(MODEL.search, members.values()))
    is_exact = all(each.name in members for each in matching(globs, fields) if each.has_prose)
    return ".".join(globs) if is_exact else ",".join(members), is_sure


def by_position(source: Source) -> str | None:
    """The responses in a table that repeats a group of fields, such as `Status`, after each."""
    fields = fields_of(source)
    repeated = [REPEATED.sub("", each.name) for each in fields if REPEATED.search(each.name)]
    if not repeated:
        return None
    responses, latest = [], ""
    for each in fields:
        if each.is_sentences and not _is_other_text(each):
            latest = each.name
        if REPEATED.sub("", each.name) == repeated[-1]:
            responses.append(latest)
    are_distinct = len(set(responses) - {"", repeated[-1]}) == len(responses) > 1
    return ",".join(responses) if are_distinct else None


def answers_among(family: list[Field]) -> list[Field]:
    """A model may answer in one word. But `response_seconds` and `gpt4_stop` are no answers."""

    def is_terse_answer(field: Field) -> bool:
        is_about_another = any(each.name in field.name for each in family if each.has_prose)
        if is_about_another or any(map(values.is_number, field.filled)):
            return False
        return bool(MODEL.search(field.name)) and not _is_other_text(field)

    return [f for f in family if not f.filled or _could_be_response(f) or is_terse_answer(f)]


def _globs(name: str) -> Iterator[str]:
    """`gpt4_response` gives `*_response`, and `Answer (gpt4)` gives `Answer (*)`."""
    for word in re.finditer(r"[A-Z]?[a-z]+|[A-Z]+", name):
        if re.fullmatch(RESPONSE_WORDS, word[0].lower()):
            if before := name[: word.start()].rstrip(" _-:"):
                yield f"*{name[len(before) :]}"
            if after := name[word.end() :].strip(" _-:()[]"):
                yield "*".join(name.rsplit(after, 1))


def narrowest(family: list[Field]) -> list[str]:
    """The steps of the narrowest pattern that covers all these fields."""
    steps = []
    for one, *others in map(set, zip(*(each.path for each in family), strict=False)):
        shared = set(_globs(one)).intersection(*map(_globs, others))
        steps.append(min(shared, default="*") if others else one)
    return steps


def _members(family: list[Field]) -> dict[str, str]:
    """Each field's member, by the field's name."""
    regex = as_regex(".".join(narrowest(family)))
    found = {each.name: regex.fullmatch(each.name) for each in family}
    return {name: ".".join(at.groups()).strip("*.") if at else "" for name, at in found.items()}


def as_regex(glob: str, lookahead: str = "") -> re.Pattern[str]:
    """A regular expression with a group for each `*`."""
    return re.compile(lookahead + "(.+)".join(map(re.escape, glob.split("*"))), re.I | re.DOTALL)


def any_member(members: Iterable[str]) -> re.Pattern[str]:
    """A regular expression that finds one of these members as whole words of a name."""
    choices = "|".join(map(re.escape, sorted(members, key=len, reverse=True)))
    return re.compile(rf"(?<![^\W_])({choices})(?![^\W_])", re.IGNORECASE)


def matching(globs: Sequence[str], fields: list[Field]) -> list[Field]:
    """The fields that a pattern's steps lead to."""
    regexes = list(map(as_regex, globs))
    as_deep = (each for each in fields if len(each.path) == len(globs))
    return [each for each in as_deep if all(map(re.fullmatch, regexes, each.path))]
