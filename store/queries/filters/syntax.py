"""The filter language's one parser.

filter := term (space term)*
term   := ["-"] (word | word operator word ("," word)*)
word   := bare text, or "text in quotes" with \\" and \\\\ escapes
"""

import re
from dataclasses import dataclass
from typing import NamedTuple

from engine.errors import UsageError
from engine.text.unicode import well_formed

MAX_TERMS = 100

_QUOTED = r'"(?:[^"\\]|\\.)*"'
_VALUE = rf'{_QUOTED}|[^\s,"]+'
_TERM = re.compile(
    rf"""(?P<minus>-)?(?P<head>{_QUOTED}|[^\s:<>="]+)
    (?:(?P<operator>[<>]=?|[:=])(?P<values>(?:{_VALUE})(?:,(?:{_VALUE}))*))?(?=\s|$)""",
    re.VERBOSE | re.DOTALL,
)
_WORD = re.compile(r"\S+")
_PLAIN_NAME = re.compile(r'[^\s:<>="-][^\s:<>="]*')
_PLAIN_VALUE = re.compile(r'[^\s,"*]+')


class FilterError(UsageError):
    """A mistake in one term of a filter. `term` is that term as it was typed."""

    def __init__(self, term: str, problem: str) -> None:
        super().__init__(f"In the filter term {term}: {problem}".rstrip())
        self.term = term
        self.problem = problem.rstrip()


class Value(NamedTuple):
    text: str
    quoted: bool
    """A quoted value is exact: `*` and `none` mean nothing special in it."""


@dataclass(frozen=True, slots=True)
class Term:
    """One part of a filter, such as `-model:a,b`, `seav>0.5` or `"some text"`."""

    source: str
    """The term as it was typed."""
    negated: bool
    name: str
    operator: str
    """Empty for free text, which has no name either."""
    values: tuple[Value, ...]

    @property
    def is_comparison(self) -> bool:
        return self.operator.startswith(("<", ">"))


def parse(text: str) -> list[Term]:
    """The terms of a filter, whose names are not checked here. Raises `FilterError`."""
    text = well_formed(text).replace("\0", " ")
    terms: list[Term] = []
    position = 0
    while word := _WORD.search(text, position):
        match = _TERM.match(text, word.start())
        if match is None:
            raise FilterError(word[0], _diagnosis(word[0], text[word.start() :]))
        terms.append(_term(match))
        if sum(len(each.values) for each in terms) > MAX_TERMS:
            raise FilterError(word[0], f"a filter can have at most {MAX_TERMS} terms and values.")
        position = match.end()
    return terms


def term(name: str, *values: str, operator: str = ":") -> str:
    """Write a term that matches exactly these values, quoting where that is needed."""
    written = [v if _PLAIN_VALUE.fullmatch(v) and v != "none" else _quote(v) for v in values]
    return f"{name if _PLAIN_NAME.fullmatch(name) else _quote(name)}{operator}{','.join(written)}"


def _term(match: re.Match[str]) -> Term:
    head, negated = _value(match["head"]), bool(match["minus"])
    if match["operator"] is None:
        return Term(match[0], negated, "", "", (head,))
    values = tuple(_value(each) for each in re.findall(_VALUE, match["values"], re.DOTALL))
    return Term(match[0], negated, head.text, match["operator"], values)


def _value(written: str) -> Value:
    if written.startswith('"'):
        return Value(re.sub(r'\\(["\\])', r"\1", written[1:-1]), quoted=True)
    return Value(written, quoted=False)


def _quote(text: str) -> str:
    return '"' + re.sub(r'(["\\])', r"\\\1", text) + '"'


def _diagnosis(word: str, rest: str) -> str:
    if '"' in word and '"' in re.sub(_QUOTED, "", rest, flags=re.DOTALL):
        return "a quote is not closed."
    if word[-1] in ":<>=,":
        return f"a value must follow {word[-1]}, with no space before it."
    return 'write NAME:VALUE, NAME>NUMBER or "some text", with no spaces around the sign.'
