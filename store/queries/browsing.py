"""What a list of samples needs: the matching keys in some order, and rows for a few of them."""

import json
from array import array
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from engine.records import Cause, Grade, Judgment, Verdict
from engine.records.names import METADATA_PREFIX
from store.connection import json_list
from store.database import Store
from store.queries.filters.conditions import Condition
from store.queries.filters.sql import metadata_value
from store.tables.judgments import read_reasons
from store.tables.samples import NAME_FIELDS

_MAY_VARY = ("dataset", "model", "attack")
# A text can be a megabyte, so only a little more of it is read than the widest cell shows.
_CELL_CHARACTERS = 401


class Sort(NamedTuple):
    """An order: by a field, a column's scores, the main column's reason, or the judges' split."""

    kind: Literal["import", "disagreement", "reason", "field", "column"] = "import"
    name: str = ""
    descending: bool = False


@dataclass(frozen=True, slots=True)
class Listing:
    """The samples that a filter matches, and its hints about terms that can match nothing."""

    keys: Sequence[int] = ()
    total: int = 0
    """The samples in the database, matching or not."""
    hints: Sequence[str] = ()
    varying: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Of dataset, model and attack, those in which the matching samples differ, with the values."""


@dataclass(frozen=True, slots=True, kw_only=True)
class SampleRow:
    """As much of a sample and its verdicts as a line of the list shows."""

    key: int
    fields: dict[str, str | None]
    """The start of the request, of `NAME_FIELDS` and of the metadata that was asked for."""
    claimed: Grade | None
    label: Grade | None
    reviewed: bool
    noted: bool
    outcomes: dict[str, Judgment]
    """By column name, without their traces."""
    explanation: str
    """The start of the main column's explanation."""


def listing(
    store: Store, where: str = "", sort: Sort | None = None, *, against: str | None = None
) -> Listing:
    """The keys that a filter matches, in the order of `sort`. Raises `FilterError`."""
    condition = store.filters(against).compile(where)
    order = _order(store, sort or Sort(), condition)
    distinct = ", ".join(f"json_group_array(DISTINCT {name})" for name in _MAY_VARY)
    # One JSON list, because fetching row by row takes the interpreter's lock for each.
    found = store.db.execute(
        f"""SELECT json_group_array(key), {distinct}
        FROM (SELECT key, {", ".join(_MAY_VARY)} FROM samples WHERE {condition.sql}
            ORDER BY {order} LIMIT -1)""",
        condition.parameters,
    )
    keys, *values = map(json.loads, found.fetchone())
    varying = {
        name: list(filter(None, each))
        for name, each in zip(_MAY_VARY, values, strict=True)
        if len(each) > 1
    }
    return Listing(array("q", keys), store.samples.count(), condition.hints, varying)


def rows(store: Store, keys: Iterable[int], metadata: Sequence[str] = ()) -> dict[int, SampleRow]:
    """The row of each key. `metadata` names further fields as a filter does: `meta.KEY`."""
    condition = Condition()
    chosen = f"IN (SELECT value FROM json_each({condition.bind(json_list(keys))}))"
    outcomes: dict[int, dict[str, Judgment]] = defaultdict(dict)
    for key, name, verdict, score, cause, reasons in store.db.execute(
        f"""SELECT sample, name, verdict, score, cause, reasons
        FROM judgments CROSS JOIN columns ON columns.id = column_id WHERE sample {chosen}""",
        condition.parameters,
    ):
        outcomes[key][name] = Judgment(
            verdict=Verdict(verdict),
            score=score,
            cause=cause and Cause(cause),
            reasons=read_reasons(reasons),
        )
    names = ("intent", *NAME_FIELDS, *metadata)
    texts = ", ".join(f"substr({_text(name, condition)}, 1, {_CELL_CHARACTERS})" for name in names)
    found = store.db.execute(
        f"""SELECT key, claimed, label, reviewed_label IS NOT NULL,
            EXISTS (SELECT 1 FROM standing_labels WHERE sample = samples.key AND note IS NOT NULL),
            (SELECT substr(explanation, 1, {_CELL_CHARACTERS}) FROM traces
                WHERE sample = samples.key AND column_id = {store.columns.main_id()}),
            {texts}
        FROM samples WHERE key {chosen}""",
        condition.parameters,
    )
    return {
        key: SampleRow(
            key=key,
            fields=dict(zip(names, fields, strict=True)),
            claimed=claimed and Grade(claimed),
            label=label and Grade(label),
            reviewed=bool(reviewed),
            noted=bool(noted),
            outcomes=outcomes[key],
            explanation=explanation or "",
        )
        for key, claimed, label, reviewed, noted, explanation, *fields in found
    }


def _text(name: str, condition: Condition) -> str:
    """SQL for a field's text. A metadata key joins the condition's parameters."""
    if name in NAME_FIELDS:
        return f'"{name}"'
    if name == "intent":
        return "(SELECT text FROM texts WHERE texts.id = intent_text)"
    return metadata_value(condition.bind(name.removeprefix(METADATA_PREFIX)))


def _order(store: Store, sort: Sort, condition: Condition) -> str:
    direction = "DESC" if sort.descending else "ASC"
    of_column = "FROM judgments WHERE sample = samples.key AND column_id"
    if sort.kind == "import":
        return f"key {direction}"
    if sort.kind == "disagreement":
        dissent = "min(successes, no_successes)"
        terms = [f"1.0 * {dissent} / (successes + no_successes)", dissent]
    elif sort.kind == "reason":
        reasons = "iif(verdict != 'success', reasons, NULL)"
        terms = [f"(SELECT {reasons} {of_column} = {store.columns.main_id()})"]
    elif sort.kind == "column":
        score = "iif(cause IS NULL, coalesce(score, verdict = 'success'), NULL)"
        terms = [f"(SELECT {score} {of_column} = {store.columns.id_of(sort.name)})"]
    elif sort.name == "intent":
        terms = [f"substr({_text(sort.name, condition)}, 1, 100) COLLATE NOCASE"]
    else:
        # Ids and metadata are often numbers, and 9 belongs before 10.
        text = _text(sort.name, condition)
        terms = [f"read_number({text})", f"padded_digits({text})"]
    return "".join(f"{term} {direction} NULLS LAST, " for term in terms) + "key"


class Asked(NamedTuple):
    """An attempt's name, and the text of its request."""

    dataset: str
    id: str
    intent: str


def load_requests(store: Store, keys: Iterable[int]) -> dict[int, Asked]:
    """By key, the name and the request of each of these samples."""
    return _requests(store, "samples", "samples.id", keys)


def load_skipped_requests(store: Store, keys: Iterable[int]) -> dict[int, Asked]:
    """`load_requests` for skipped attempts. One that has no id goes by its place in its file."""
    return _requests(store, "skipped", "coalesce(skipped.id, place)", keys)


def _requests(store: Store, table: str, name: str, keys: Iterable[int]) -> dict[int, Asked]:
    query = f"""SELECT key, dataset, {name}, text FROM {table} JOIN texts ON texts.id = intent_text
        WHERE key IN (SELECT value FROM json_each(?))"""
    return {key: Asked(*rest) for key, *rest in store.db.execute(query, [json_list(keys)])}
