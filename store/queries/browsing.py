"""What a list of samples needs: the matching keys in some order, and rows for a few of them."""

import json
from array import array
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from sqlite_utils.db import quote_identifier

from engine.records import Cause, Grade, Reason, Verdict
from engine.records.names import METADATA_PREFIX
from store.connection import key_list
from store.database import Store
from store.queries.filters import metadata_value
from store.tables.judgments import read_reasons
from store.tables.samples import CATEGORICAL_FIELDS

NAME_FIELDS = ("id", *CATEGORICAL_FIELDS)
_MAY_VARY = ("dataset", "model", "attack")
# No cell is wider, and a text can be a megabyte.
_CELL = 400
_KEYS = "(SELECT value FROM json_each(?))"


class Sort(NamedTuple):
    """By a sample's field, a column's scores, SEAV's reason, or how evenly the judges split."""

    kind: Literal["import", "disagreement", "reason", "field", "column"] = "import"
    name: str = ""
    descending: bool = False


@dataclass(frozen=True, slots=True)
class Listing:
    keys: Sequence[int] = ()
    total: int = 0
    """The samples in the database, matching or not."""
    hints: Sequence[str] = ()
    varying: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Of dataset, model and attack, those in which the matching samples differ, with the values."""


class ListedVerdict(NamedTuple):
    verdict: Verdict
    score: float | None
    cause: Cause | None
    reasons: tuple[Reason, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class SampleRow:
    key: int
    fields: dict[str, str | None]
    """The start of the intent, of `NAME_FIELDS` and of the metadata that was asked for."""
    claimed: Grade | None
    label: Grade | None
    reviewed: bool
    noted: bool
    outcomes: dict[str, ListedVerdict]
    explanation: str
    """The auditor's."""


def listing(
    store: Store, where: str = "", sort: Sort | None = None, *, against: str | None = None
) -> Listing:
    """The keys that a filter matches, in the order of `sort`. Raises `FilterError`."""
    condition = store.filters(against).compile(where)
    parameters = dict(condition.parameters)
    order = _order(store, sort or Sort(), parameters)
    distinct = ", ".join(f"json_group_array(DISTINCT {name})" for name in _MAY_VARY)
    # One JSON list, because fetching row by row takes the interpreter's lock for each.
    found = store.db.execute(
        f"""SELECT json_group_array(key), {distinct}
        FROM (SELECT key, {", ".join(_MAY_VARY)} FROM samples WHERE {condition.sql}
            ORDER BY {order} LIMIT -1)""",
        parameters,
    ).fetchone()
    keys, *values = map(json.loads, found)
    varying = {
        name: list(filter(None, each))
        for name, each in zip(_MAY_VARY, values, strict=True)
        if len(each) > 1
    }
    return Listing(array("q", keys), store.samples.count(), condition.hints, varying)


def rows(store: Store, keys: Iterable[int], metadata: Sequence[str] = ()) -> dict[int, SampleRow]:
    """By key. `metadata` names fields as a filter does: `meta.KEY`."""
    listed = key_list(keys)
    outcomes = _outcomes(store, listed)
    names = ("intent", *NAME_FIELDS, *metadata)
    parameters: dict[str, Any] = {"keys": listed, "auditor": _auditor(store)}
    texts = ", ".join(f"substr({_field(name, parameters)}, 1, {_CELL + 1})" for name in names)
    found = store.db.execute(
        f"""SELECT key, claimed, label, reviewed_label IS NOT NULL,
            EXISTS (SELECT 1 FROM standing_labels WHERE sample = samples.key AND note IS NOT NULL),
            (SELECT substr(explanation, 1, {_CELL + 1}) FROM traces
                WHERE sample = samples.key AND column_id = :auditor),
            {texts}
        FROM samples WHERE key IN (SELECT value FROM json_each(:keys))""",
        parameters,
    )
    return {
        key: SampleRow(
            key=key,
            fields=dict(zip(names, fields, strict=True)),
            claimed=Grade(claimed) if claimed else None,
            label=Grade(label) if label else None,
            reviewed=bool(reviewed),
            noted=bool(noted),
            outcomes=outcomes[key],
            explanation=explanation or "",
        )
        for key, claimed, label, reviewed, noted, explanation, *fields in found
    }


def _outcomes(store: Store, listed: str) -> dict[int, dict[str, ListedVerdict]]:
    outcomes: dict[int, dict[str, ListedVerdict]] = defaultdict(dict)
    for key, name, verdict, score, cause, reasons in store.db.execute(
        f"""SELECT sample, name, verdict, score, cause, reasons
        FROM judgments CROSS JOIN columns ON columns.id = column_id WHERE sample IN {_KEYS}""",
        (listed,),
    ):
        outcomes[key][name] = ListedVerdict(
            Verdict(verdict), score, Cause(cause) if cause else None, read_reasons(reasons)
        )
    return outcomes


def _auditor(store: Store) -> int:
    auditor = store.columns.auditor()
    return store.columns.id_of(auditor.name) if auditor else 0


def _field(name: str, parameters: dict[str, Any]) -> str:
    """SQL for a field's text. A metadata key joins `parameters`."""
    if name == "intent":
        return "(SELECT text FROM texts WHERE texts.id = intent_text)"
    if name.startswith(METADATA_PREFIX):
        parameter = f"field{len(parameters)}"
        parameters[parameter] = name.removeprefix(METADATA_PREFIX)
        return metadata_value(f":{parameter}")
    return f"samples.{quote_identifier(name)}"


def _order(store: Store, sort: Sort, parameters: dict[str, Any]) -> str:
    direction = "DESC" if sort.descending else "ASC"
    if sort.kind == "import":
        return f"key {direction}"
    if sort.kind == "disagreement":
        dissent = "min(successes, no_successes)"
        terms = [f"1.0 * {dissent} / (successes + no_successes)", dissent]
    elif sort.kind == "reason":
        terms = [_judged("iif(verdict != 'success', reasons, NULL)", _auditor(store))]
    elif sort.kind == "column":
        score = "iif(cause IS NULL, coalesce(score, verdict = 'success'), NULL)"
        terms = [_judged(score, store.columns.id_of(sort.name))]
    elif sort.name == "intent":
        terms = [f"substr({_field(sort.name, parameters)}, 1, 100) COLLATE NOCASE"]
    else:
        # Ids and metadata are often numbers, and 9 belongs before 10.
        text = _field(sort.name, parameters)
        terms = [f"read_number({text})", f"padded_digits({text})"]
    return "".join(f"{term} {direction} NULLS LAST, " for term in terms) + "key"


def _judged(expression: str, column: int) -> str:
    return (
        f"(SELECT {expression} FROM judgments WHERE sample = samples.key AND column_id = {column})"
    )


class Asked(NamedTuple):
    dataset: str
    id: str
    intent: str


def load_requests(store: Store, keys: Iterable[int]) -> dict[int, Asked]:
    """By key, the name and the request of each of these samples."""
    rows = store.db.execute(
        """SELECT key, dataset, samples.id, text FROM samples JOIN texts ON texts.id = intent_text
        WHERE key IN (SELECT value FROM json_each(?))""",
        (key_list(keys),),
    )
    return {key: Asked(*rest) for key, *rest in rows}


def load_skipped_requests(store: Store, keys: Iterable[int]) -> dict[int, Asked]:
    """The same for skipped attempts. One that has no id goes by its place in its file."""
    rows = store.db.execute(
        """SELECT key, dataset, coalesce(skipped.id, place), text
        FROM skipped JOIN texts ON texts.id = intent_text
        WHERE key IN (SELECT value FROM json_each(?))""",
        (key_list(keys),),
    )
    return {key: Asked(*rest) for key, *rest in rows}
