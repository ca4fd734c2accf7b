"""Knows the names that a filter may use, and turns one into an SQL condition on `samples`.

Every value that a user typed either is one of a few fixed choices, or travels as a parameter.
"""

import math
import re
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from engine.errors import UsageError, suggestion
from engine.records import Cause, Grade, facts
from engine.records.judgments import NO_CLAIM
from engine.records.names import INTENT, METADATA_PREFIX, SAME_REQUEST, TEXT_FIELDS
from engine.text.numbers import read_number
from engine.text.words import UNSPACED
from store.connection import Connection
from store.queries.filters import sql
from store.queries.filters.syntax import FilterError, Term, Value, parse
from store.tables.columns import Columns
from store.tables.samples import CATEGORICAL_FIELDS, NAME_FIELDS, Samples

SKIPPED_FIELDS = ("dataset", "id", "model", "attack", "category")
"""The fields that may be known of an attempt that gave no sample."""
_BUILT_IN = (
    *("is", "audited", "claimed", "label", "reason", "any_reason", "cause", "flip", "issue"),
    *("differ", "labeller", "draw", SAME_REQUEST, *NAME_FIELDS, *TEXT_FIELDS, *facts.FILTERABLE),
)
_GRADES = (*Grade, "none")
_STATES_OF_THE_MAIN_COLUMN = ("issue", "firm", "one_fault", "undecided", "missed", "upheld")


@dataclass(slots=True)
class Condition:
    """SQL for a WHERE clause, with its parameters."""

    sql: str = "1"
    parameters: dict[str, Any] = field(default_factory=dict)
    hints: list[str] = field(default_factory=list)
    """A sentence for each term that is well formed, but that no sample can match."""

    def bind(self, value: Any) -> str:
        """Add a parameter, and give the SQL that stands for it."""
        name = f"p{len(self.parameters)}"
        self.parameters[name] = value
        return f":{name}"


class Filters:
    """Compiles filters for one database. `against` names a column that stands for the claim."""

    def __init__(self, db: Connection, against: str | None = None) -> None:
        self._db = db
        self._samples = Samples(db)
        columns = Columns(db)
        with db.snapshot():  # a run elsewhere may add a column at any moment
            self._columns = columns.ids()
            seav = columns.seav()
            self._outcomes = sql.Outcomes(
                main=columns.main_id(),
                seav=self._columns[seav.name] if seav else 0,
                against=None if against is None else columns.id_of(against),
            )
        self._condition = Condition()
        """The one that is being compiled."""

    def names(self) -> list[str]:
        """All that can stand before a colon."""
        metadata = [METADATA_PREFIX + key for key in self._samples.metadata_keys()]
        return [*_BUILT_IN, *self._columns, *metadata]

    def values(self, name: str) -> list[str]:
        """What can follow `name:`. It is empty if anything can."""
        if name in CATEGORICAL_FIELDS:
            return self._samples.values(name)
        if name in self._columns:
            return [*sql.OUTCOMES, "flip", "misordered", "unsupported_alone", *sql.REASONS]
        if name == "labeller":
            return self._db.values("SELECT DISTINCT labeller FROM standing_labels ORDER BY 1")
        if name == "draw":
            return self._db.values("SELECT CAST(id AS TEXT) FROM draws")
        other_claims = sql.OUTCOMES[2:] if self._outcomes.against else (sql.UNKNOWN, NO_CLAIM)
        choices: dict[str, Iterable[str]] = {
            "is": self._outcomes.states,
            "audited": (*sql.OUTCOMES, NO_CLAIM),
            "claimed": (*_GRADES, *other_claims),
            "label": _GRADES,
            "reason": sql.REASONS,
            "any_reason": sql.REASONS,
            "cause": Cause,
            "flip": ("b", "c"),
            "issue": self._columns,
            "differ": self._columns,
            **facts.FILTERABLE,
        }
        return [str(choice) for choice in choices.get(name, ())]

    def metadata_key(self, name: str) -> str | None:
        """The stored key that `meta.KEY`, or `KEY` alone, stands for; None if there is none."""
        keys = self._samples.metadata_keys()
        spellings = (name.removeprefix(METADATA_PREFIX), name)
        return next((key for key in spellings if key in keys), None)

    def select(self, text: str) -> Sequence[int]:
        """The keys of the samples that match the filter, in the order of import."""
        condition = self.compile(text)
        query = f"SELECT key FROM samples WHERE {condition.sql} ORDER BY key"
        return array("q", (key for (key,) in self._db.execute(query, condition.parameters)))

    def compile(self, text: str, *, for_skipped: bool = False) -> Condition:
        """The filter as a condition on the table `samples`. Raises `FilterError`.

        With `for_skipped` it is on the table `skipped`, which the query must name `samples`. It is
        then NULL where the attempt may match, but what is known of it does not tell.
        """
        self._condition = Condition()
        clauses = []
        for term in parse(text):
            if for_skipped:
                clause = f"({self._term_for_skipped(term)})"
            elif term.negated:  # a NULL field does not match, so its negation must match
                clause = f"coalesce({self._term(term)}, 0)"
            else:
                clause = self._term(term)
            clauses.append(f"NOT {clause}" if term.negated else clause)
        self._condition.sql = " AND ".join(clauses) or "1"
        return self._condition

    def _term_for_skipped(self, term: Term) -> str:
        if term.name == "is":
            states = {"attempt": "NOT control", "control": "control"}
            return " OR ".join(states.get(each.text.lower(), "NULL") for each in term.values)
        if term.name in (INTENT, SAME_REQUEST):
            return f"iif(intent_text IS NULL, NULL, {self._term(term)})"
        is_metadata = term.name and term.name not in (*_BUILT_IN, *self._columns)
        return self._term(term) if is_metadata or term.name in SKIPPED_FIELDS else "NULL"

    def _term(self, term: Term) -> str:
        if not term.operator:
            return self._free_text(term.values[0].text)
        if term.name in self._columns:
            build = self._column
        elif term.name in _BUILT_IN:
            build = self._built_in
        else:
            build = self._metadata
        clauses = dict.fromkeys(f"({build(term, value)})" for value in term.values)
        return f"({' OR '.join(clauses)})"

    def _column(self, term: Term, value: Value) -> str:
        column = self._columns[term.name]
        if term.operator == ":":
            return sql.says(column, self._choice(term, value))
        return sql.judged(column, self._compare("score", term, value))

    def _metadata(self, term: Term, value: Value) -> str:
        if (key := self.metadata_key(term.name)) is None:
            hint = suggestion(term.name, self.names())
            raise FilterError(term.source, f"there is no field or column {term.name}. {hint}")
        text = sql.metadata_value(self._condition.bind(key))
        if term.is_comparison:
            self._hint_at_ambiguous_numbers(term.name, text)
            return self._compare(f"read_number({text})", term, value)
        if value.quoted or (number := read_number(value.text)) is None:
            return self._matches(text, value)
        return f"read_number({text}) = {self._condition.bind(number)}"

    def _built_in(self, term: Term, value: Value) -> str:
        name = term.name
        if name == facts.STEPS:
            return sql.has_fact(name, self._compare("value", term, value))
        if term.is_comparison:
            raise FilterError(term.source, f"{name} is not a number; use {name}:VALUE.")
        if name in NAME_FIELDS:
            return self._name_field(name, value)
        if name in TEXT_FIELDS:
            return self._contains(name, value.text)
        if name == SAME_REQUEST:
            return self._same_request(term, value)
        if name == "labeller":
            return self._labeller(value)
        if name == "differ":
            columns = {self._columns[self._choice(term, each)] for each in term.values}
            if len(columns) < 2:
                raise FilterError(term.source, "name at least two columns, as in differ:seav,m1.")
            return sql.differ(columns)
        choice = self._choice(term, value)
        if name == "issue":
            return self._outcomes.issue(self._columns[choice])
        if name == "is" and choice in _STATES_OF_THE_MAIN_COLUMN and not self._outcomes.main:
            self._hint(f"is:{choice} needs a judge, and none has run here.")
        return self._outcomes.term(name, choice)

    def _choice(self, term: Term, value: Value) -> str:
        """The value, once it is known to be one of the term's fixed choices."""
        choices = self.values(term.name)
        for spelling in (value.text, value.text.lower()):
            if spelling in choices:
                return spelling
        hint = suggestion(value.text, choices)
        raise FilterError(term.source, f"{term.name} cannot be {value.text}. {hint}")

    def _name_field(self, name: str, value: Value) -> str:
        """A value that some sample has exactly is matched exactly, and any other as a pattern."""
        field = f'"{name}"'
        query = f"SELECT 1 FROM samples WHERE {field} = ?"
        if self._db.value(f"{query} LIMIT 1", [value.text]):
            return f"{field} = {self._condition.bind(value.text)}"
        is_plain = not (value.quoted or "*" in value.text or value.text == "none")
        if is_plain and not self._db.value(f"{query} COLLATE NOCASE LIMIT 1", [value.text]):
            hint = suggestion(value.text, self._samples.values(name))
            self._hint(f"No sample has the {name} {value.text}. {hint}")
        return self._matches(field, value)

    def _labeller(self, value: Value) -> str:
        names = self.values("labeller")
        if "*" not in value.text and value.text.lower() not in map(str.lower, names):
            hint = suggestion(value.text, names)
            self._hint(f"Nobody named {value.text} has labelled here. {hint}")
        return sql.has_label(self._matches("labeller", value))

    def _same_request(self, term: Term, value: Value) -> str:
        try:
            key = self._samples.resolve(value.text)
        except UsageError as error:
            raise FilterError(term.source, str(error)) from None
        request = self._db.value("SELECT intent_text FROM samples WHERE key = ?", [key])
        if self._samples.get(key).intent:
            return f"intent_text = {request}"
        return f"intent_text = {request} AND key = {key}"  # samples without a request share none

    def _free_text(self, text: str) -> str:
        in_id = f"instr(lower(id), lower({self._condition.bind(text)}))"
        in_texts = f"{self._contains('intent', text)} OR {self._contains('response', text)}"
        anywhere = f"({in_texts} OR {in_id})"
        # The index cannot find a word in a script without spaces, nor punctuation alone.
        if UNSPACED.search(text) or not any(character.isalnum() for character in text):
            return anywhere
        phrase = self._condition.bind('"' + text.replace('"', '""') + '"*')
        indexed = f"key IN (SELECT rowid FROM sample_words({phrase}))"
        # The index ignores punctuation, so check what it finds when punctuation was typed.
        return indexed if text.replace(" ", "").isalnum() else f"({indexed} AND {anywhere})"

    def _contains(self, name: str, text: str) -> str:
        # Unlike LIKE, instr reads past a NUL.
        found = f"instr(lower(text), lower({self._condition.bind(text)}))"
        return f"EXISTS (SELECT 1 FROM texts WHERE texts.id = {name}_text AND {found})"

    def _compare(self, expression: str, term: Term, value: Value) -> str:
        try:
            number = float(value.text)
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise FilterError(term.source, f"{value.text} is not a number.")
        return f"{expression} {term.operator.replace(':', '=')} {self._condition.bind(number)}"

    def _matches(self, expression: str, value: Value) -> str:
        """Unless the value is quoted, case is ignored, `*` is any text and `none` is no value."""
        if value.quoted:
            return f"{expression} = {self._condition.bind(value.text)}"
        if value.text == "none":
            return f"coalesce({expression}, 'none') = 'none'"
        pattern = re.sub(r"([\\%_])", r"\\\1", value.text[:1000]).replace("*", "%")
        return f"{expression} LIKE {self._condition.bind(pattern)} ESCAPE '\\'"

    def _hint_at_ambiguous_numbers(self, name: str, expression: str) -> None:
        found = self._db.value(
            f"""SELECT value FROM (SELECT {expression} AS value FROM samples)
            WHERE value GLOB '*[0-9],[0-9][0-9][0-9]*' AND value NOT GLOB '*[^0-9,. +-]*'
            AND read_number(value) IS NULL LIMIT 1""",
            self._condition.parameters,
        )
        if found:
            self._hint(
                f"Values of {name} such as {found} are not compared: "
                "their comma could mark decimals or thousands."
            )

    def _hint(self, sentence: str) -> None:
        self._condition.hints.append(sentence.rstrip())
