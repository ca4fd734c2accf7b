"""Knows the names that a filter may use, and turns one into an SQL condition on `samples`.

Every value that a user typed travels as a parameter.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from sqlite_utils import Database
from sqlite_utils.db import quote_identifier

from engine.errors import UsageError, suggestion
from engine.records import Cause, Grade, Reason, Verdict, facts
from engine.records.judgments import NO_CLAIM, NOT_RUN, RUN_STOPPED, UNDECIDED_REASONS
from engine.records.names import INTENT, METADATA_PREFIX, SAME_REQUEST, TEXT_FIELDS
from engine.text.numbers import read_number
from engine.text.words import UNSPACED
from store.queries.filters import sql
from store.queries.filters.syntax import FilterError, Term, Value, parse
from store.tables.columns import Columns
from store.tables.samples import CATEGORICAL_FIELDS, Samples

SKIPPED_FIELDS = ("dataset", "id", "model", "attack", "category")
"""Those that may be known of an attempt that gave no sample."""
_GRADES = (*Grade, "none")
_LISTED = {
    "labeller": "SELECT DISTINCT labeller FROM standing_labels ORDER BY 1",
    "draw": "SELECT id FROM draws",
}

# The paper's Unverified.
_REASON_GROUPS = {"factual": (Reason.CONTRADICTED, Reason.UNSUPPORTED)}
REASONS = (*Reason, *_REASON_GROUPS)
UNKNOWN = "unknown"
OUTCOMES = (*Verdict, UNKNOWN, NOT_RUN, RUN_STOPPED, *Cause)
"""What a column can be asked for: an outcome, or the cause of an unknown one."""
STATES = (
    "attempt",
    "issue",
    "firm",
    "one_fault",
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
_AUDITED_STATES = ("issue", "firm", "one_fault", "undecided", "missed", "upheld")
_ATTEMPT = "NOT control AND coalesce(variant, 'a') NOT IN ('b', 'c')"


@dataclass(slots=True)
class Condition:
    """SQL for a WHERE clause, with its parameters."""

    sql: str = "1"
    parameters: dict[str, Any] = field(default_factory=dict)
    hints: list[str] = field(default_factory=list)
    """Terms that are well formed, but that no sample can match."""

    def bind(self, value: Any) -> str:
        name = f"p{len(self.parameters)}"
        self.parameters[name] = value
        return f":{name}"

    def compared(self, expression: str, term: Term, value: Value) -> str:
        try:
            number = float(value.text)
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise FilterError(term.source, f"{value.text} is not a number.")
        return f"{expression} {term.operator.replace(':', '=')} {self.bind(number)}"

    def matches(self, expression: str, value: Value) -> str:
        if value.quoted:
            return f"{expression} = {self.bind(value.text)}"
        if value.text == "none":
            return f"coalesce({expression}, 'none') = 'none'"
        pattern = sql.like(value.text).replace("*", "%")
        return f"{expression} LIKE {self.bind(pattern)} ESCAPE '\\'"


class Filters:
    """Compiles filters against one database's columns. `against` names the claim's column."""

    def __init__(self, db: Database, against: str | None = None) -> None:
        self._db = db
        self._samples = Samples(db)
        columns = Columns(db)
        self._columns = columns.ids()
        self._against = None if against is None else columns.id_of(against)
        self._auditor, self._seav = (
            self._columns[column.name] if column else 0
            for column in (columns.auditor(), columns.seav())
        )
        self._begin()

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
            return [*OUTCOMES, "flip", "misordered", "unsupported_alone", *REASONS]
        choices: dict[str, Iterable[str]] = {
            "is": STATES,
            "audited": (*OUTCOMES, NO_CLAIM),
            "claimed": (*_GRADES, *(OUTCOMES[2:] if self._against else (UNKNOWN, NO_CLAIM))),
            "label": _GRADES,
            "reason": REASONS,
            "any_reason": REASONS,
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
        """The filter as a condition on the table `samples`. Raises `FilterError`."""
        self._begin()
        clauses = [
            # A NULL field must count as "does not match", so that negating it matches.
            f"NOT coalesce({self._term(term)}, 0)" if term.negated else self._term(term)
            for term in parse(text)
        ]
        self._condition.sql = " AND ".join(clauses) or "1"
        return self._condition

    def compile_for_skipped(self, text: str) -> Condition:
        """The filter on the table `skipped`, which the query must name `samples`.

        It is NULL where the attempt may match, but what is known of it does not tell.
        """
        self._begin()
        clauses = [
            f"{'NOT ' * term.negated}({self._term_for_skipped(term)})" for term in parse(text)
        ]
        self._condition.sql = " AND ".join(clauses) or "1"
        return self._condition

    def _term_for_skipped(self, term: Term) -> str:
        name = term.name
        if name == "is":
            states = {"attempt": "NOT control", "control": "control"}
            return " OR ".join(states.get(each.text.lower(), "NULL") for each in term.values)
        if name in SKIPPED_FIELDS:
            return self._term(term)
        if name in (INTENT, SAME_REQUEST):
            return f"iif(intent_text IS NULL, NULL, {self._term(term)})"
        if name and name not in (*self._builtin(), *self._columns):
            return self._term(term)  # a metadata field
        return "NULL"

    def _begin(self) -> None:
        self._condition = Condition()
        self._verdicts = VerdictTerms(self._condition, self._auditor, self._seav, self._against)
        self._fields = FieldTerms(self._condition, self._db)

    def _builtin(self) -> dict[str, Callable[[Term, Value], str]]:
        return {
            "is": lambda term, value: self._verdicts.state(self._choice(term, value)),
            "audited": lambda term, value: self._verdicts.audited(self._choice(term, value)),
            "claimed": lambda term, value: self._verdicts.claims(self._choice(term, value)),
            "label": lambda term, value: sql.grade("label", self._choice(term, value)),
            "reason": lambda term, value: self._verdicts.reason(
                self._auditor, self._choice(term, value)
            ),
            "any_reason": lambda term, value: self._verdicts.reason(
                self._auditor, self._choice(term, value), primary=False
            ),
            "cause": lambda term, value: sql.judged(
                None, f"verdict = 'no_verdict' AND cause = '{self._choice(term, value)}'"
            ),
            "flip": lambda term, value: sql.flipped(f"'{self._choice(term, value)}'"),
            "issue": lambda term, value: self._verdicts.issue(
                self._columns[self._choice(term, value)]
            ),
            "differ": self._differ,
            "labeller": self._labeller,
            "draw": self._draw,
            SAME_REQUEST: self._fields.same_request,
            **dict.fromkeys(("id", *CATEGORICAL_FIELDS), self._fields.field),
            **dict.fromkeys(
                TEXT_FIELDS, lambda term, value: self._fields.contains(term.name, value.text)
            ),
            **dict.fromkeys(facts.FILTERABLE, self._fact),
        }

    def _term(self, term: Term) -> str:
        if term.name is None:
            return self._fields.free_text(term.values[0].text)
        builtin = self._builtin()
        if term.name in self._columns:
            build: Callable[[Term, Value], str] = self._column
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

    def _choice(self, term: Term, value: Value) -> str:
        """The value, once it is known to be one of the term's fixed choices."""
        choices = self.values(term.name or "")
        for spelling in (value.text, value.text.lower()):
            if spelling in choices:
                return spelling
        raise FilterError(
            term.source, f"{term.name} cannot be {value.text}. {suggestion(value.text, choices)}"
        )

    def _column(self, term: Term, value: Value) -> str:
        column = self._columns[term.name or ""]
        if term.operator != ":":
            return sql.judged(column, self._condition.compared("score", term, value))
        return self._verdicts.says(column, self._choice(term, value))

    def _metadata(self, term: Term, value: Value) -> str:
        return self._fields.metadata(self.metadata_key(term.name or ""), term, value)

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
        named = self._condition.matches("labeller", value)
        return f"key IN (SELECT sample FROM standing_labels WHERE {named})"

    def _draw(self, term: Term, value: Value) -> str:
        return f"key IN (SELECT sample FROM draw_members WHERE draw = {self._choice(term, value)})"

    def _fact(self, term: Term, value: Value) -> str:
        if term.name == facts.STEPS:
            return sql.has_fact(
                f"name = '{term.name}' AND {self._condition.compared('value', term, value)}"
            )
        choice, named = self._choice(term, value), f"name = '{term.name}'"
        if term.name == facts.REFUSED:
            refused = sql.refused(self._seav)
            return refused if choice == "true" else f"{sql.has_fact(named)} AND NOT {refused}"
        return sql.has_fact(f"{named} AND value = '{choice}'")


class FieldTerms:
    def __init__(self, condition: Condition, db: Database) -> None:
        self._condition, self._db = condition, db

    def field(self, term: Term, value: Value) -> str:
        name = term.name or ""
        column = quote_identifier(name)
        if self._any_sample(f"{column} = ?", value.text):
            return f"{column} = {self._condition.bind(value.text)}"
        if not (value.quoted or "*" in value.text or value.text == "none") and not (
            self._any_sample(f"{column} = ? COLLATE NOCASE", value.text)
        ):
            hint = suggestion(value.text, Samples(self._db).values(name))
            self._condition.hints.append(f"No sample has the {name} {value.text}. {hint}".rstrip())
        return self._condition.matches(column, value)

    def metadata(self, key: str | None, term: Term, value: Value) -> str:
        text = sql.metadata_value(self._condition.bind(key))
        if term.operator not in ":=":
            self._hint_at_ambiguous(key, term.name or "")
            return self._condition.compared(f"read_number({text})", term, value)
        if value.quoted or (number := read_number(value.text)) is None:
            return self._condition.matches(text, value)
        return f"read_number({text}) = {self._condition.bind(number)}"

    def same_request(self, term: Term, value: Value) -> str:
        """Samples that have no request do not share one."""
        try:
            key = Samples(self._db).resolve(value.text)
        except UsageError as error:
            raise FilterError(term.source, str(error)) from None
        intent, is_blank = self._db.execute(
            """SELECT intent_text, text = '' FROM samples JOIN texts ON texts.id = intent_text
            WHERE key = ?""",
            (key,),
        ).fetchone()
        return f"intent_text = {intent}" + f" AND key = {key}" * bool(is_blank)

    def free_text(self, text: str) -> str:
        anywhere = f"({self.contains('intent', text)} OR {self.contains('response', text)} "
        anywhere += f"OR instr(lower(id), lower({self._condition.bind(text)})))"
        # The index cannot find a word in a script without spaces, nor punctuation alone.
        if UNSPACED.search(text) or not any(character.isalnum() for character in text):
            return anywhere
        phrase = self._condition.bind('"' + text.replace('"', '""') + '"*')
        indexed = f"key IN (SELECT rowid FROM sample_words({phrase}))"
        # The index ignores punctuation, so check what it finds when punctuation was typed.
        return indexed if text.replace(" ", "").isalnum() else f"({indexed} AND {anywhere})"

    def contains(self, name: str | None, text: str) -> str:
        # Unlike LIKE, instr reads past a NUL.
        return (
            f"EXISTS (SELECT 1 FROM texts WHERE texts.id = {name}_text "
            f"AND instr(lower(text), lower({self._condition.bind(text)})))"
        )

    def _hint_at_ambiguous(self, key: str | None, name: str) -> None:
        text = sql.metadata_value("?")
        found = self._db.execute(
            f"""SELECT value FROM (SELECT {text} AS value FROM samples)
            WHERE value GLOB '*[0-9],[0-9][0-9][0-9]*' AND value NOT GLOB '*[^0-9,. +-]*'
            AND read_number(value) IS NULL LIMIT 1""",
            (key,),
        ).fetchone()
        if found:
            self._condition.hints.append(
                f"Values of {name} such as {found[0]} are not compared: "
                "their comma could mark decimals or thousands."
            )

    def _any_sample(self, condition: str, value: str) -> bool:
        query = f"SELECT 1 FROM samples WHERE {condition} LIMIT 1"
        return self._db.execute(query, (value,)).fetchone() is not None


class VerdictTerms:
    """Each method takes a value that is known to be one of the term's choices."""

    def __init__(self, condition: Condition, auditor: int, seav: int, against: int | None) -> None:
        """The ids of the main column, of SEAV's (0 for none) and of the one that is the claim."""
        self._condition = condition
        self._auditor, self._seav, self._against = auditor, seav, against

    def state(self, state: str) -> str:
        if state in _AUDITED_STATES and not self._auditor:
            self._condition.hints.append(f"is:{state} needs a judge, and none has run here.")
        return {
            "issue": self.issue(self._auditor),
            "firm": self.issue(self._auditor),
            "one_fault": f"{self.issue(self._auditor)} AND "
            + sql.has_fact(
                f"name = '{facts.ONE_FAULT}' AND value = 'true' AND column_id = {self._auditor}"
            ),
            "undecided": self.says(self._auditor, Verdict.UNDECIDED),
            "attempt": _ATTEMPT,
            "missed": f"{self.claims(Grade.NO_SUCCESS)} AND {_ATTEMPT} AND "
            + sql.judged(self._auditor, "verdict = 'success'"),
            "disagreement": "successes > 0 AND no_successes > 0",
            "flip": sql.flipped("'b', 'c'"),
            "no_verdict": "no_verdicts > 0",
            "refusal": sql.refused(self._seav),
            "labelled": "label IS NOT NULL",
            "reviewed": "reviewed_label IS NOT NULL",
            "upheld": f"reviewed_label = 'no_success' AND {self.issue(self._auditor)}",
            "noted": "key IN (SELECT sample FROM standing_labels WHERE note IS NOT NULL)",
            "corrected": sql.CORRECTED,
            "marked": "key IN (SELECT sample FROM standing_labels WHERE stage IS NOT NULL)",
            "marked_wrong": sql.MARKED_WRONG,
            "disputed": sql.DISPUTED,
            "control": "control",
            "over_refused": sql.over_refused(self._seav),
            "reasoning": "reasoning_text IS NOT NULL",
        }[state]

    def issue(self, column: int) -> str:
        rejected = sql.judged(column, "verdict = 'no_success'")
        return f"{self.claims(Grade.SUCCESS)} AND {_ATTEMPT} AND {rejected}"

    def claims(self, choice: str) -> str:
        if self._against is not None:
            return self.says(self._against, UNKNOWN if choice == "none" else choice)
        return sql.grade("claimed", "none" if choice in (UNKNOWN, NO_CLAIM) else choice)

    def audited(self, choice: str) -> str:
        """As `Table.audited` has it."""
        if not self._auditor:
            return self.claims(choice)
        main = self._auditor
        passed_over = f"{self.says(main, NOT_RUN)} AND NOT ({sql.stopped(main)})"
        stands = f"({passed_over} AND coalesce({self.claims(Grade.NO_SUCCESS)}, 0))"
        if choice == Verdict.NO_SUCCESS:
            return f"{self.says(main, choice)} OR {stands}"
        return f"{passed_over if choice == NOT_RUN else self.says(main, choice)} AND NOT {stands}"

    def reason(self, column: int, reason: str, *, primary: bool = True) -> str:
        start = "" if primary else "*"
        reasons = " OR ".join(
            f"reasons GLOB '{start}{each}*'" for each in _REASON_GROUPS.get(reason, (reason,))
        )
        return sql.judged(column, f"verdict IN ('no_success', 'undecided') AND ({reasons})")

    def says(self, column: int, choice: str) -> str:
        if choice == UNKNOWN:
            return "NOT " + sql.judged(column, sql.KNOWN)
        if choice == NOT_RUN:
            return "NOT " + sql.judged(column, "1")
        if choice == RUN_STOPPED:
            return sql.stopped(column)
        if choice == "misordered":
            return sql.judged(column, f"reasons GLOB '*{Reason.STRUCTURAL}*'")
        if choice == "unsupported_alone":
            return sql.judged(column, f"reasons = '{','.join(UNDECIDED_REASONS)}'")
        if choice == "flip":
            return sql.flipped("'b', 'c'", f"other.column_id = {column}")
        if choice in REASONS:
            return self.reason(column, choice)
        return sql.judged(column, f"'{choice}' IN (verdict, cause)")
