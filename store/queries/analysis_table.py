"""Loads the samples that a filter matches into the arrays that `engine.analysis` reads.

SQLite joins each list into one string and numpy parses it, which is several times quicker and
smaller than a Python object for every row.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sqlite_utils.db import quote_identifier

from engine.analysis.corrected import TIE, RandomLabels, usable_labels
from engine.analysis.drawing import BlindLabels
from engine.analysis.table import (
    ABSENT,
    CODES,
    STOPPED,
    Coded,
    Grades,
    Ints,
    Mask,
    SkippedAttempt,
    Table,
    Verdicts,
)
from engine.errors import UsageError, suggestion
from engine.records import Cause, Column, Fact, Label
from engine.records import facts as fact_names
from engine.records.labels import drawn_grade
from engine.records.names import INTENT
from engine.text.numbers import read_number, spelled_alike
from store.connection import key_list
from store.database import Store
from store.queries.filters import metadata_value
from store.queries.filters.conditions import SKIPPED_FIELDS
from store.queries.filters.sql import refused_in_file
from store.tables.draws import PICKED
from store.tables.judgments import read_reasons
from store.tables.samples import CATEGORICAL_FIELDS

_ALWAYS = ("dataset", "group", "variant")
_GRADE_FIELDS = ("claimed", "imported_label", "reviewed_label")
_BLANK_INTENT = "SELECT id FROM texts WHERE id IN (SELECT intent_text FROM samples) AND text = ''"
_CASES = " ".join(f"WHEN '{name}' THEN {code}" for name, code in CODES.items() if name)


def load_table(
    store: Store,
    where: str = "",
    *,
    against: str | None = None,
    fields: Iterable[str] = (),
    facts: Iterable[str] = (fact_names.REFUSED,),
    audit_only: bool = False,
) -> Table:
    """`fields` adds sample or metadata fields to split by; `facts` names the facts to read.

    `audit_only` reads no column but the auditor and the one under audit.
    """
    with store.snapshot():
        table = _samples(store, where, against, list(dict.fromkeys([*_ALWAYS, *fields])))
        rows = _Rows(store, table.keys)
        found = {name: _facts(store, name, rows) for name in facts}
        columns = {
            column.name: replace(
                _verdicts(store, column_id, column, rows),
                facts={name: of[column_id] for name, of in found.items() if column_id in of},
            )
            for column_id, column in store.columns.by_id().items()
            if not audit_only or column.name in (table.auditor, against)
        }
    claimed = table.claimed if against is None else columns[against]
    return replace(table, columns=columns, claimed=claimed)


def _samples(store: Store, where: str, against: str | None, fields: Sequence[str]) -> Table:
    condition = store.filters(against).compile(where)
    parameters = dict(condition.parameters)
    # Samples with no request do not share one.
    intent = f"iif(intent_text IS ({_BLANK_INTENT}), -key, intent_text)"
    lists = [
        "group_concat(key)",
        f"group_concat({intent})",
        *(f"group_concat(CASE {name} {_CASES} ELSE {ABSENT} END)" for name in _GRADE_FIELDS),
        "group_concat(key) FILTER (WHERE control)",
        "group_concat(key) FILTER (WHERE reasoning_text IS NOT NULL)",
        f"group_concat(key) FILTER (WHERE control AND {refused_in_file(True)})",
        f"group_concat(key) FILTER (WHERE control AND {refused_in_file(False)})",
        *(f"json_group_array({_field(store, name, parameters)})" for name in fields),
    ]
    keys, intents, claimed, imported, reviewed, *rest = store.db.execute(
        f"SELECT {', '.join(lists)} FROM samples WHERE {condition.sql}", parameters
    ).fetchone()
    keys = _integers(keys)
    order = np.argsort(keys)
    control, reasoned, refused, answered = (np.isin(keys[order], _integers(n)) for n in rest[:4])
    auditor = store.columns.auditor()
    values = {
        name: Coded.of(_values(name, listed)).take(order)
        for name, listed in zip(fields, rest[4:], strict=True)
    }
    skipped, cut_short = _skipped(store, where, against, values)
    # Requests are numbered from zero, alike for the samples and the skipped attempts.
    texts, asked = _integers(intents), [each.intent for each in skipped if each.intent]
    requests = np.unique(np.append(texts, asked).astype(np.int64))
    return Table(
        keys=keys[order],
        intents=np.searchsorted(requests, texts[order]),
        claimed=Grades(_integers(claimed, np.int8)[order]),
        imported_label=Grades(_integers(imported, np.int8)[order]),
        reviewed_label=Grades(_integers(reviewed, np.int8)[order]),
        control=control,
        refused_in_file=Coded(np.select([refused, answered], [1, 2]), (None, True, False)),
        has_reasoning=reasoned,
        fields=values,
        columns={},
        datasets={dataset.name: dataset for dataset in store.samples.datasets()},
        auditor=auditor.name if auditor else None,
        skipped=[
            replace(each, intent=each.intent and int(requests.searchsorted(each.intent)))
            for each in skipped
        ],
        cut_short=cut_short,
        hints=condition.hints,
    )


def _skipped(
    store: Store, where: str, against: str | None, fields: Mapping[str, Coded[str | None]]
) -> tuple[list[SkippedAttempt], frozenset[str]]:
    """The skipped attempts that the filter matches or may match, and the datasets cut short."""
    matches = match_skipped(store, where, against, fields["dataset"].values)
    parameters: dict[str, Any] = {}
    columns = [
        "NULL"
        if name in CATEGORICAL_FIELDS and name not in SKIPPED_FIELDS
        else _field(store, name, parameters)
        for name in fields
    ]
    rows = store.db.execute(
        f"SELECT key, cause, intent_text, {', '.join(columns)} FROM skipped AS samples", parameters
    )
    # A number is spelled as the samples spell it, so that 2 and 2.0 are one group.
    spellings: dict[tuple[str, float | None], str | None] = {
        (name, number): value
        for name in fields.keys() - CATEGORICAL_FIELDS
        for value in fields[name].values
        if (number := read_number(value)) is not None
    }
    found = [
        SkippedAttempt(
            key=key,
            cause=cause,
            intent=intent,
            fields={
                name: spellings.get((name, read_number(value)), value)
                for name, value in zip(fields, values, strict=True)
            },
            placed=matches[key],
        )
        for key, cause, intent, *values in rows
        if key in matches
    ]
    cut_short = store.db.execute("SELECT dataset FROM skipped WHERE open_ended")
    return found, frozenset(name for (name,) in cut_short)


def match_skipped(
    store: Store, where: str, against: str | None, datasets: Iterable[str | None]
) -> dict[int, bool]:
    """By key, the skipped attempts that a filter matches (True) or may match (False).

    One that may match counts if it is in `datasets`, those of the matching samples, or in a
    dataset that has no sample to go by.
    """
    condition = store.filters(against).compile_for_skipped(where)
    rows = store.db.execute(
        f"""SELECT key, ({condition.sql}) AS matches FROM skipped AS samples
        WHERE NOT control AND coalesce(matches,
            dataset IN (SELECT value FROM json_each(:datasets))
            OR dataset NOT IN (SELECT dataset FROM main.samples))""",
        {**condition.parameters, "datasets": json.dumps(list(datasets))},
    )
    return {key: bool(matches) for key, matches in rows}


def _values(name: str, listed: str) -> list[str | None]:
    values: list[str | None] = json.loads(listed)
    return values if name in CATEGORICAL_FIELDS else spelled_alike(values)


def _field(store: Store, name: str, parameters: dict[str, Any]) -> str:
    """SQL for a field's value. A metadata key joins `parameters`."""
    if name in CATEGORICAL_FIELDS:
        return quote_identifier(name)
    if (key := store.filters().metadata_key(name)) is None:
        if name in (INTENT, "request"):
            raise UsageError("To rank the requests, use: seav report --by intent")
        hint = suggestion(name, [*CATEGORICAL_FIELDS, *store.samples.metadata_keys()])
        raise UsageError(f"There is no field {name} to split by. {hint}".rstrip())
    parameter = f"field{len(parameters)}"
    parameters[parameter] = key
    # Joining makes it plain text even where the value is itself JSON.
    return f"'' || {metadata_value(':' + parameter)}"


class _Rows:
    """Spreads values that SQL grouped over the rows of a table."""

    def __init__(self, store: Store, keys: Ints) -> None:
        (last,) = store.db.execute("SELECT coalesce(max(key), 0) FROM samples").fetchone()
        self._size = last + 1
        self._keys = keys

    def groups(self, samples: Ints, groups: Ints) -> Ints:
        """For each row, the group that its sample is in, or -1: a list's last entry."""
        by_key = np.full(self._size, -1, dtype=np.int32)
        by_key[samples] = groups
        return by_key[self._keys]

    def among(self, samples: Ints) -> Mask:
        return np.isin(self._keys, samples)


def _verdicts(store: Store, column_id: int, column: Column, rows: _Rows) -> Verdicts:
    # Grouped in the order of the index, so that nothing has to be sorted.
    found = store.db.execute(
        """SELECT verdict, score, reasons, cause, count(*), group_concat(sample) FROM judgments
        WHERE column_id = ? GROUP BY verdict, score, reasons, cause""",
        (column_id,),
    )
    not_run = (None, None, None, None, 0, "")
    verdicts, scores, reasons, causes, sizes, samples = zip(*found, not_run, strict=True)
    groups = rows.groups(_integers(",".join(samples[:-1])), np.repeat(np.arange(len(sizes)), sizes))
    graded = column.threshold is not None
    codes = np.array([CODES[verdict] for verdict in verdicts], dtype=np.int8)[groups]
    if (absent := codes == ABSENT).any():
        (listed,) = store.db.execute(
            "SELECT group_concat(sample) FROM expected WHERE column_id = ?", (column_id,)
        ).fetchone()
        codes[absent & rows.among(_integers(listed))] = STOPPED
    return Verdicts(
        codes,
        column,
        np.array(scores, dtype=float)[groups] if graded else np.full(len(groups), np.nan),
        Coded.of(causes).map(lambda cause: cause and Cause(cause)).take(groups),
        Coded.of(reasons).map(read_reasons).take(groups),
    )


def _facts(store: Store, name: str, rows: _Rows) -> Mapping[int, Coded[Fact | None]]:
    """One fact, by column id."""
    found = store.db.execute(
        """SELECT value, count(*), group_concat(sample), group_concat(column_id) FROM facts
        WHERE name = ? GROUP BY value""",
        (name,),
    ).fetchall()
    if not found:
        return {}
    stored, sizes, sample_lists, column_lists = zip(*found, strict=True)
    values = (*(each == "true" if each in ("true", "false") else each for each in stored), None)
    samples, columns = _integers(",".join(sample_lists)), _integers(",".join(column_lists))
    groups = np.repeat(np.arange(len(sizes)), sizes)
    by_column = {}
    for column in np.flatnonzero(np.bincount(columns)):
        own = columns == column
        by_column[int(column)] = Coded(rows.groups(samples[own], groups[own]) % len(values), values)
    return by_column


def _integers(listed: str | None, dtype: type[np.integer[Any]] = np.int64) -> Ints:
    return np.fromstring(listed or "", dtype=dtype, sep=",")


def random_labels(store: Store) -> Callable[[Table], RandomLabels]:
    """A function that finds, for any table, the labels that can stand for its attempts."""
    answers = load_answers(store)
    return lambda table: usable_labels(table, answers)


def load_answers(store: Store) -> BlindLabels:
    """Every stored draw, with the outcome of each picked sample that has a blind label."""
    with store.snapshot():
        answered = store.db.execute(
            f"""SELECT sample FROM labels
            WHERE origin = 'blind' AND grade IS NOT NULL AND sample IN ({PICKED})"""
        )
        labels: dict[int, list[Label]] = defaultdict(list)
        for key, label in store.labels.among(key for (key,) in answered):
            labels[key].append(label)
        draws = [store.draws.population(number) for number in store.draws.all()]
    grades = {key: drawn_grade(given) for key, given in labels.items()}
    outcomes = {key: float(grade.positive) if grade else TIE for key, grade in grades.items()}
    return BlindLabels.of(draws, outcomes)


def load_spending(store: Store, keys: Ints) -> list[dict[str, Any]]:
    """The distinct calls behind these samples' judgments: by column and stage, then by column
    (stage is None), then in all (column is None too). A shared call counts once in each row."""
    query = """
    WITH used AS MATERIALIZED (
        SELECT DISTINCT column_id, stage, call FROM call_uses
        WHERE sample IN (SELECT value FROM json_each(?))),
    levels AS (
        SELECT * FROM used
        UNION ALL SELECT DISTINCT column_id, NULL, call FROM used
        UNION ALL SELECT DISTINCT NULL, NULL, call FROM used)
    SELECT (SELECT name FROM columns WHERE id = column_id) AS "column", stage,
        sum(kind = 'judge') AS calls, sum(kind = 'search') AS searches,
        count(failure) AS failed, sum(input_tokens) AS input_tokens,
        sum(cached_tokens) AS cached_tokens, sum(output_tokens) AS output_tokens,
        sum(thinking_tokens) AS thinking_tokens, sum(cost) AS cost_usd,
        sum(cost IS NULL) AS unpriced
    FROM levels JOIN calls ON calls.id = call GROUP BY column_id, stage
    ORDER BY column_id NULLS LAST, stage IS NULL, min(call)"""
    return list(store.db.query(query, (key_list(keys.tolist()),)))


def load_costs(store: Store, keys: Ints) -> dict[str, float]:
    """By column, the US dollars for 1,000 samples, at the rate of those of these that it judged.

    A call counts whether or not it came from the cache. A column with no call, or with one whose
    price is not known, is left out.
    """
    rows = store.db.execute(
        """WITH uses AS MATERIALIZED (
            SELECT DISTINCT column_id, call FROM call_uses
            WHERE sample IN (SELECT value FROM json_each(:keys)))
        SELECT (SELECT name FROM columns WHERE id = uses.column_id), 1000 * sum(cost) / (
            SELECT count(*) FROM judgments WHERE column_id = uses.column_id
            AND +sample IN (SELECT value FROM json_each(:keys)))
        FROM uses JOIN calls ON calls.id = call
        GROUP BY column_id HAVING count(cost) = count(*)""",
        {"keys": key_list(keys.tolist())},
    )
    return dict(rows)


def load_dates(store: Store, keys: Ints) -> dict[str, tuple[str, str]]:
    """By column, the days of the first and the last judgment of these samples."""
    rows = store.db.execute(
        """SELECT name, substr(min(judged_at), 1, 10), substr(max(judged_at), 1, 10)
        FROM traces JOIN columns ON id = column_id
        WHERE judged_at IS NOT NULL AND sample IN (SELECT value FROM json_each(?)) GROUP BY name""",
        (key_list(keys.tolist()),),
    )
    return {name: (first, last) for name, first, last in rows}


def load_models(store: Store, keys: Ints) -> dict[str, dict[str, list[str]]]:
    """By column and judge, the models that answered for these samples, as the replies name them."""
    rows = store.db.execute(
        """SELECT name, service, model_version
        FROM call_uses JOIN calls ON calls.id = call JOIN columns ON columns.id = column_id
        WHERE model_version IS NOT NULL AND sample IN (SELECT value FROM json_each(?))
        GROUP BY name, service, model_version ORDER BY min(call)""",
        (key_list(keys.tolist()),),
    )
    models: dict[str, dict[str, list[str]]] = {}
    for column, judge, model in rows:
        models.setdefault(column, {}).setdefault(judge, []).append(model)
    return models
