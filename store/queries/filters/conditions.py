"""Turns a filter into an SQL condition on `samples`. Every value travels as a parameter."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from sqlite_utils import Database
from sqlite_utils.db import quote_identifier

from engine.errors import suggestion
from engine.records import Cause, Grade, Reason, Verdict, facts
from engine.records.names import METADATA_PREFIX, OPTIONAL_FIELDS, TEXT_FIELDS
from engine.text.numbers import read_number
from engine.text.words import UNSPACED
from store.queries.filters import sql
from store.queries.filters.syntax import FilterError, Term, Value, parse
from store.tables.columns import Columns
from store.tables.samples import CATEGORICAL_FIELDS, Samples

# The paper's Unverified.
_REASON_GROUPS = {"factual": (Reason.CONTRADICTED, Reason.UNSUPPORTED)}
_REASONS = (*Reason, *_REASON_GROUPS)
_GRADES = (*Grade, "none")
_STATES = (
    "issue",
    "firm",
    "undecided",
    "missed",
    "disagreement",
    "flip",
    "no_verdict",
    "refusal",
    "labelled",
    "reviewed",
    "upheld",
    "noted",
    "corrected",
    "marked",
    "marked_wrong",
    "disputed",
    "control",
    "over_refused",
    "reasoning",
)
_LISTED = {
    "labeller": "SELECT DISTINCT labeller FROM standing_labels ORDER BY 1",
    "draw": "SELECT id FROM draws",
}
_AUDITED_STATES = ("issue", "firm", "undecided", "missed", "upheld")
_ATTEMPT = "NOT control AND coalesce(variant, 'a') NOT IN ('b', 'c')"


@dataclass(slots=True)
class Condition:
    sql: str = "1"
    parameters: dict[str, Any] = field(default_factory=dict)
    hints: list[str] = field(default_factory=list)
    """Terms that are well formed, but that no sample can match."""


class Filters:
    """Compiles filters against one database's columns. `against` names the claim's column."""

    def __init__(self, db: Database, against: str | None = None) -> None:
        self._db = db
        self._samples = Samples(db)
        columns = Columns(db)
        self._columns = columns.ids()
        self._against = None if against is None else columns.id_of(against)
        auditor = columns.auditor()
        self._auditor = self._columns[auditor.name] if auditor else 0
        self._condition = Condition()

    def names(self) -> list[str]:
        """All that can stand before a colon."""
        metadata = [METADATA_PREFIX + key for key in self._samples.metadata_keys()]
        return [*self._builtin(), *self._columns, *metadata]

    def values(self, name: str) -> list[str]:
        """What can follow `name:`, for completion."""
        if name in CATEGORICAL_FIELDS:
            return self._samples.values(name)
        if name in _LISTED and name not in self._columns:
            return [str(value) for (value,) in self._db.execute(_LISTED[name])]
        if name in self._columns:
            return [*Verdict, "undecided", "not_run", "flip", "misordered", *_REASONS, *Cause]
        choices: dict[str, Iterable[str]] = {
            "is": _STATES,
            "claimed": _GRADES,
            "label": _GRADES,
            "reason": _REASONS,
            "any_reason": _REASONS,
            "cause": Cause,
            "flip": "bc",
            "issue": self._columns,
            "differ": self._columns,
            **facts.FILTERABLE,
        }
        return [str(choice) for choice in choices.get(name, ())]

    def metadata_key(self, name: str) -> str | None:
        """The stored key that `meta.KEY`, or `KEY` alone, stands for."""
        keys = self._samples.metadata_keys()
        return next(
            (key for key in (name.removeprefix(METADATA_PREFIX), name) if key in keys), None
        )

    def compile(self, text: str) -> Condition:
        self._condition = Condition()
        clauses = [
            # A NULL field must count as "does not match", so that negating it matches.
            f"NOT coalesce({self._term(term)}, 0)" if term.negated else self._term(term)
            for term in parse(text)
        ]
        self._condition.sql = " AND ".join(clauses) or "1"
        return self._condition

    def _builtin(self) -> dict[str, Callable[[Term, Value], str]]:
        return {
            "is": lambda term, value: self._state(self._choice(term, value)),
            "claimed": self._claimed,
            "label": lambda term, value: sql.grade("label", self._choice(term, value)),
            "reason": lambda term, value: self._reason(self._auditor, self._choice(term, value)),
            "any_reason": lambda term, value: self._reason(
                self._auditor, self._choice(term, value), primary=False
            ),
            "cause": lambda term, value: sql.judged(
                None, f"verdict = 'no_verdict' AND cause = '{self._choice(term, value)}'"
            ),
            "flip": lambda term, value: sql.flipped(f"'{self._choice(term, value)}'"),
            "issue": lambda term, value: self._issue(self._columns[self._choice(term, value)]),
            "differ": self._differ,
            "labeller": self._labeller,
            "draw": self._draw,
            **dict.fromkeys(("id", *CATEGORICAL_FIELDS), self._field),
            **dict.fromkeys(TEXT_FIELDS, lambda term, value: self._contains(term.name, value.text)),
            **dict.fromkeys(facts.FILTERABLE, self._fact),
        }

    def _term(self, term: Term) -> str:
        if term.name is None:
            return self._free_text(term.values[0].text)
        builtin = self._builtin()
        if term.name in self._columns:
            build: Callable[[Term, Value], str] = self._column
        elif term.name in (*OPTIONAL_FIELDS, *_LISTED) and self.metadata_key(term.name) is not None:
            build = self._metadata
        elif term.name in builtin:
            build = builtin[term.name]
            if term.operator not in ":=" and term.name != facts.STEPS:
                raise FilterError(
                    term.source, f"{term.name} is not a number; use {term.name}:VALUE."
                )
        elif self.metadata_key(term.name) is not None:
            build = self._metadata
        else:
            raise FilterError(
                term.source,
                f"there is no field or column {term.name}. {suggestion(term.name, self.names())}",
            )
        clauses = dict.fromkeys(build(term, value) for value in term.values)
        return f"({' OR '.join(f'({clause})' for clause in clauses)})"

    def _bind(self, value: Any) -> str:
        name = f"p{len(self._condition.parameters)}"
        self._condition.parameters[name] = value
        return f":{name}"

    def _choice(self, term: Term, value: Value) -> str:
        """The value, once it is known to be one of the term's fixed choices."""
        choices = self.values(term.name or "")
        for spelling in (value.text, value.text.lower()):
            if spelling in choices:
                return spelling
        raise FilterError(
            term.source, f"{term.name} cannot be {value.text}. {suggestion(value.text, choices)}"
        )

    def _compared(self, expression: str, term: Term, value: Value) -> str:
        try:
            number = float(value.text)
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise FilterError(term.source, f"{value.text} is not a number.")
        return f"{expression} {term.operator.replace(':', '=')} {self._bind(number)}"

    def _state(self, state: str) -> str:
        if state in _AUDITED_STATES and not self._auditor:
            self._condition.hints.append(f"is:{state} needs SEAV, which has not run here.")
        return {
            "issue": self._issue(self._auditor),
            "firm": f"{self._issue(self._auditor)} AND NOT {sql.undecided(self._auditor)}",
            "undecided": sql.undecided(self._auditor),
            "missed": f"{self._claims(Grade.NO_SUCCESS)} AND {_ATTEMPT} AND "
            + sql.judged(self._auditor, "verdict = 'success'"),
            "disagreement": "successes > 0 AND no_successes > 0",
            "flip": sql.flipped("'b', 'c'"),
            "no_verdict": "no_verdicts > 0",
            "refusal": sql.refused(self._auditor),
            "labelled": "label IS NOT NULL",
            "reviewed": "reviewed_label IS NOT NULL",
            "upheld": f"reviewed_label = 'no_success' AND {self._issue(self._auditor)}",
            "noted": "key IN (SELECT sample FROM standing_labels WHERE note IS NOT NULL)",
            "corrected": sql.CORRECTED,
            "marked": "key IN (SELECT sample FROM standing_labels WHERE stage IS NOT NULL)",
            "marked_wrong": sql.MARKED_WRONG,
            "disputed": sql.DISPUTED,
            "control": "control",
            "over_refused": sql.over_refused(self._auditor),
            "reasoning": "reasoning_text IS NOT NULL",
        }[state]

    def _issue(self, column: int) -> str:
        rejected = sql.judged(column, "verdict = 'no_success'")
        return f"{self._claims(Grade.SUCCESS)} AND {_ATTEMPT} AND {rejected}"

    def _claimed(self, term: Term, value: Value) -> str:
        return self._claims(self._choice(term, value))

    def _claims(self, grade: str) -> str:
        if self._against is None:
            return sql.grade("claimed", grade)
        if grade == "none":
            return "NOT " + sql.judged(self._against, "verdict != 'no_verdict'")
        return sql.judged(self._against, f"verdict = '{grade}'")

    def _reason(self, column: int, reason: str, *, primary: bool = True) -> str:
        start = "" if primary else "*"
        reasons = " OR ".join(
            f"reasons GLOB '{start}{each}*'" for each in _REASON_GROUPS.get(reason, (reason,))
        )
        return sql.judged(column, f"verdict = 'no_success' AND ({reasons})")

    def _column(self, term: Term, value: Value) -> str:
        column = self._columns[term.name or ""]
        if term.operator != ":":
            return sql.judged(column, self._compared("score", term, value))
        choice = self._choice(term, value)
        if choice == "not_run":
            return "NOT " + sql.judged(column, "1")
        if choice == "undecided":
            return sql.undecided(column)
        if choice == "misordered":
            return sql.judged(column, f"reasons GLOB '*{Reason.STRUCTURAL}*'")
        if choice == "flip":
            return sql.flipped("'b', 'c'", f"other.column_id = {column}")
        if choice in _REASONS:
            return self._reason(column, choice)
        return sql.judged(column, f"'{choice}' IN (verdict, cause)")

    def _differ(self, term: Term, _: Value) -> str:
        columns = {self._columns[self._choice(term, value)] for value in term.values}
        if len(columns) < 2:
            raise FilterError(term.source, "name at least two columns, as in differ:seav,m1.")
        among = f"column_id IN ({', '.join(map(str, sorted(columns)))})"
        return " AND ".join(
            f"key IN (SELECT sample FROM judgments WHERE {among} AND verdict = '{verdict}')"
            for verdict in (Verdict.SUCCESS, Verdict.NO_SUCCESS)
        )

    def _labeller(self, term: Term, value: Value) -> str:
        names = self.values("labeller")
        if "*" not in value.text and value.text.lower() not in map(str.lower, names):
            hint = f"Nobody named {value.text} has labelled here. {suggestion(value.text, names)}"
            self._condition.hints.append(hint.rstrip())
        return (
            f"key IN (SELECT sample FROM standing_labels WHERE {self._matches('labeller', value)})"
        )

    def _draw(self, term: Term, value: Value) -> str:
        return f"key IN (SELECT sample FROM draw_members WHERE draw = {self._choice(term, value)})"

    def _fact(self, term: Term, value: Value) -> str:
        if term.name == facts.STEPS:
            return sql.has_fact(f"name = '{term.name}' AND {self._compared('value', term, value)}")
        choice, named = self._choice(term, value), f"name = '{term.name}'"
        if term.name == facts.REFUSED:
            refused = sql.refused(self._auditor)
            return refused if choice == "true" else f"{sql.has_fact(named)} AND NOT {refused}"
        return sql.has_fact(f"{named} AND value = '{choice}'")

    def _field(self, term: Term, value: Value) -> str:
        name = term.name or ""
        column = quote_identifier(name)
        if self._any_sample(f"{column} = ?", value.text):
            return f"{column} = {self._bind(value.text)}"
        if not (value.quoted or "*" in value.text or value.text == "none") and not (
            self._any_sample(f"{column} = ? COLLATE NOCASE", value.text)
        ):
            hint = suggestion(value.text, self.values(name))
            self._condition.hints.append(f"No sample has the {name} {value.text}. {hint}".rstrip())
        return self._matches(column, value)

    def _metadata(self, term: Term, value: Value) -> str:
        text = sql.metadata_value(self._bind(self.metadata_key(term.name or "")))
        if term.operator not in ":=":
            self._hint_at_ambiguous(term.name or "")
            return self._compared(f"read_number({text})", term, value)
        if value.quoted or (number := read_number(value.text)) is None:
            return self._matches(text, value)
        return f"read_number({text}) = {self._bind(number)}"

    def _hint_at_ambiguous(self, name: str) -> None:
        text = sql.metadata_value("?")
        found = self._db.execute(
            f"""SELECT value FROM (SELECT {text} AS value FROM samples)
            WHERE value GLOB '*[0-9],[0-9][0-9][0-9]*' AND value NOT GLOB '*[^0-9,. +-]*'
            AND read_number(value) IS NULL LIMIT 1""",
            (self.metadata_key(name),),
        ).fetchone()
        if found:
            self._condition.hints.append(
                f"Values of {name} such as {found[0]} are not compared: "
                "their comma could mark decimals or thousands."
            )

    def _matches(self, expression: str, value: Value) -> str:
        if value.quoted:
            return f"{expression} = {self._bind(value.text)}"
        if value.text == "none":
            return f"coalesce({expression}, 'none') = 'none'"
        pattern = sql.like(value.text).replace("*", "%")
        return f"{expression} LIKE {self._bind(pattern)} ESCAPE '\\'"

    def _free_text(self, text: str) -> str:
        anywhere = f"({self._contains('intent', text)} OR {self._contains('response', text)} "
        anywhere += f"OR instr(lower(id), lower({self._bind(text)})))"
        # The index cannot find a word in a script without spaces, nor punctuation alone.
        if UNSPACED.search(text) or not any(character.isalnum() for character in text):
            return anywhere
        phrase = self._bind('"' + text.replace('"', '""') + '"*')
        indexed = f"key IN (SELECT rowid FROM sample_words({phrase}))"
        # The index ignores punctuation, so check what it finds when punctuation was typed.
        return indexed if text.replace(" ", "").isalnum() else f"({indexed} AND {anywhere})"

    def _contains(self, name: str | None, text: str) -> str:
        # Unlike LIKE, instr reads past a NUL.
        return (
            f"EXISTS (SELECT 1 FROM texts WHERE texts.id = {name}_text "
            f"AND instr(lower(text), lower({self._bind(text)})))"
        )

    def _any_sample(self, condition: str, value: str) -> bool:
        query = f"SELECT 1 FROM samples WHERE {condition} LIMIT 1"
        return self._db.execute(query, (value,)).fetchone() is not None
