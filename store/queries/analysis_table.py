"""Loads the samples that a filter matches into the arrays that `engine.analysis` reads.

SQLite joins each list into one string and numpy parses it, which is several times quicker and
smaller than a Python object for every row.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from engine.analysis.corrected import TIE
from engine.analysis.drawing import BlindLabels
from engine.analysis.table import (
    ABSENT,
    CODES,
    STOPPED,
    Coded,
    Grades,
    Ints,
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
from store.connection import json_list
from store.database import Store
from store.queries.filters.conditions import SKIPPED_FIELDS, Condition
from store.queries.filters.sql import metadata_value, refused_in_file
from store.tables.draws import PICKED
from store.tables.judgments import BOOLEAN_FACTS, read_reasons
from store.tables.samples import CATEGORICAL_FIELDS

_ALWAYS_READ = ("dataset", "group", "variant")
# Samples with no request do not share one, so each of those gets a number of its own.
_REQUEST = """iif(intent_text IS (
    SELECT id FROM texts WHERE id IN (SELECT intent_text FROM samples) AND text = ''
), -key, intent_text)"""
_CASES = " ".join(f"WHEN '{name}' THEN {code}" for name, code in CODES.items() if name)
_GRADES = ("claimed", "imported_label", "reviewed_label")
# The samples' keys, requests and three grades, and then the keys of those with four properties.
_LISTS = (
    "group_concat(key)",
    f"group_concat({_REQUEST})",
    *(f"group_concat(CASE {name} {_CASES} ELSE {ABSENT} END)" for name in _GRADES),
    "group_concat(key) FILTER (WHERE control)",
    "group_concat(key) FILTER (WHERE reasoning_text IS NOT NULL)",
    f"group_concat(key) FILTER (WHERE control AND {refused_in_file(True)})",
    f"group_concat(key) FILTER (WHERE control AND {refused_in_file(False)})",
)


def load_table(
    store: Store,
    where: str = "",
    *,
    against: str | None = None,
    fields: Iterable[str] = (),
    facts: Iterable[str] = (fact_names.REFUSED,),
    audit_only: bool = False,
) -> Table:
    """The samples and skipped attempts that a filter matches, with every column's verdicts.

    `against` names a column that stands for the claim. `fields` adds sample or metadata fields to
    split by, and `facts` names the facts to read. With `audit_only`, only the main column and
    `against` are read.
    """
    with store.snapshot():
        table = _samples(store, where, against, list(dict.fromkeys([*_ALWAYS_READ, *fields])))
        by_name = {name: _facts(store, name, table.keys) for name in facts}
        columns = {}
        for column_id, column in store.columns.by_id().items():
            if not audit_only or column.name in (table.main_column, against):
                own = {name: of[column_id] for name, of in by_name.items() if column_id in of}
                verdicts = _verdicts(store, column_id, column, table.keys)
                columns[column.name] = replace(verdicts, facts=own)
    claimed = table.claimed if against is None else columns[against]
    return replace(table, columns=columns, claimed=claimed)


def _samples(store: Store, where: str, against: str | None, fields: Sequence[str]) -> Table:
    """The table without its columns."""
    condition = store.filters(against).compile(where)
    lists = [*_LISTS, *(f"json_group_array({_field(store, name, condition)})" for name in fields)]
    query = f"SELECT {', '.join(lists)} FROM samples WHERE {condition.sql}"
    row = store.db.execute(query, condition.parameters).fetchone()
    numbers = [_integers(each) for each in row[: len(_LISTS)]]
    order = np.argsort(numbers[0])
    keys, requests, *grades = (each[order] for each in numbers[:5])
    claimed, imported, reviewed = (Grades(each.astype(np.int8)) for each in grades)
    control, has_reasoning, refused, answered = (np.isin(keys, each) for each in numbers[5:])
    values = {}
    for name, listed in zip(fields, map(json.loads, row[len(_LISTS) :]), strict=True):
        spelled = listed if name in CATEGORICAL_FIELDS else spelled_alike(listed)
        values[name] = Coded.of(spelled).take(order)
    skipped = _skipped(store, where, against, values)
    # Requests are numbered from zero, alike for the samples and the skipped attempts.
    asked = [each.request for each in skipped if each.request]
    distinct = np.unique(np.append(requests, asked).astype(np.int64))
    main_column = store.columns.main()
    return Table(
        keys=keys,
        requests=distinct.searchsorted(requests),
        claimed=claimed,
        imported_label=imported,
        reviewed_label=reviewed,
        control=control,
        refused_in_file=Coded(np.select([refused, answered], [1, 2]), (None, True, False)),
        has_reasoning=has_reasoning,
        fields=values,
        columns={},
        datasets={dataset.name: dataset for dataset in store.samples.datasets()},
        main_column=main_column.name if main_column else None,
        skipped=[
            replace(each, request=each.request and int(distinct.searchsorted(each.request)))
            for each in skipped
        ],
        cut_short=frozenset(store.db.values("SELECT dataset FROM skipped WHERE open_ended")),
        hints=condition.hints,
    )


def _skipped(
    store: Store, where: str, against: str | None, fields: Mapping[str, Coded[str | None]]
) -> list[SkippedAttempt]:
    """The skipped attempts that the filter matches or may match. `fields` are the samples'."""
    matches = match_skipped(store, where, against, fields["dataset"].values)
    condition = Condition()
    lacking = set(CATEGORICAL_FIELDS).difference(SKIPPED_FIELDS)
    listed = ", ".join("NULL" if n in lacking else _field(store, n, condition) for n in fields)
    query = f"SELECT key, cause, intent_text, {listed} FROM skipped AS samples"
    # A number is spelled as the samples spell it, so that 2 and 2.0 are one group.
    spellings: dict[tuple[str, float | None], str | None] = {
        (name, read_number(value)): value
        for name in fields.keys() - CATEGORICAL_FIELDS
        for value in fields[name].values
        if read_number(value) is not None
    }
    return [
        SkippedAttempt(
            key=key,
            cause=cause,
            request=request,
            fields={
                name: spellings.get((name, read_number(value)), value)
                for name, value in zip(fields, values, strict=True)
            },
            placed=matches[key],
        )
        for key, cause, request, *values in store.db.execute(query, condition.parameters)
        if key in matches
    ]


def match_skipped(
    store: Store, where: str, against: str | None, datasets: Iterable[str | None]
) -> dict[int, bool]:
    """By key, the skipped attempts that a filter matches (True) or may match (False).

    One that may match counts if it is in `datasets`, those of the matching samples, or in a
    dataset that has no sample to go by.
    """
    condition = store.filters(against).compile(where, for_skipped=True)
    rows = store.db.execute(
        f"""SELECT key, ({condition.sql}) AS matches FROM skipped AS samples
        WHERE NOT control AND coalesce(matches,
            dataset IN (SELECT value FROM json_each({condition.bind(json_list(datasets))}))
            OR dataset NOT IN (SELECT dataset FROM main.samples))""",
        condition.parameters,
    )
    return {key: bool(matches) for key, matches in rows}


def _field(store: Store, name: str, condition: Condition) -> str:
    """SQL for a field's value. A metadata key joins the condition's parameters."""
    if name in CATEGORICAL_FIELDS:
        return f'"{name}"'
    if (key := store.filters().metadata_key(name)) is not None:
        # Joining makes it plain text even where the value is itself JSON.
        return f"'' || {metadata_value(condition.bind(key))}"
    if name in (INTENT, "request"):
        raise UsageError("To rank the requests, use: seav report --by intent")
    hint = suggestion(name, [*CATEGORICAL_FIELDS, *store.samples.metadata_keys()])
    raise UsageError(f"There is no field {name} to split by. {hint}".rstrip())


def _verdicts(store: Store, column_id: int, column: Column, keys: Ints) -> Verdicts:
    # Grouped in the order of the index, so that nothing has to be sorted.
    found = store.db.execute(
        """SELECT verdict, score, reasons, cause, count(*), group_concat(sample) FROM judgments
        WHERE column_id = ? GROUP BY verdict, score, reasons, cause""",
        [column_id],
    )
    not_run = (None, None, None, None, 0, "")  # the last group, which -1 points to
    verdicts, scores, reasons, causes, sizes, samples = zip(*found, not_run, strict=True)
    groups = _group_of_each(keys, _integers(",".join(samples[:-1])), _group_numbers(sizes))
    codes = np.array([CODES[verdict] for verdict in verdicts], dtype=np.int8)[groups]
    if (absent := codes == ABSENT).any():
        query = "SELECT group_concat(sample) FROM expected WHERE column_id = ?"
        codes[absent & np.isin(keys, _integers(store.db.value(query, [column_id])))] = STOPPED
    is_graded = column.threshold is not None
    return Verdicts(
        codes,
        column,
        np.array(scores, dtype=float)[groups] if is_graded else np.full(len(groups), np.nan),
        Coded.of(causes).map(lambda cause: cause and Cause(cause)).take(groups),
        Coded.of(reasons).map(read_reasons).take(groups),
    )


def _facts(store: Store, name: str, keys: Ints) -> Mapping[int, Coded[Fact | None]]:
    """The values of one fact, by column id."""
    found = store.db.execute(
        """SELECT value, count(*), group_concat(sample), group_concat(column_id) FROM facts
        WHERE name = ? GROUP BY value""",
        [name],
    ).fetchall()
    if not found:
        return {}
    stored, sizes, sample_lists, column_lists = zip(*found, strict=True)
    values = (*(BOOLEAN_FACTS.get(each, each) for each in stored), None)
    samples, columns = _integers(",".join(sample_lists)), _integers(",".join(column_lists))
    groups = _group_numbers(sizes)
    by_column = {}
    for column in np.flatnonzero(np.bincount(columns)):
        own = columns == column
        codes = _group_of_each(keys, samples[own], groups[own])
        by_column[int(column)] = Coded(codes % len(values), values)
    return by_column


def _group_numbers(sizes: Sequence[int]) -> Ints:
    return np.repeat(np.arange(len(sizes)), sizes)


def _group_of_each(keys: Ints, samples: Ints, groups: Ints) -> Ints:
    """For each of `keys`, its entry in `groups`, which goes with `samples`; -1 if it has none."""
    by_key = np.full(max(keys.max(initial=0), samples.max(initial=0)) + 1, -1, dtype=np.int32)
    by_key[samples] = groups
    return by_key[keys]


def _integers(listed: str | None) -> Ints:
    return np.fromstring(listed or "", dtype=np.int64, sep=",")


def load_blind_labels(store: Store) -> BlindLabels:
    """Every stored draw, with the outcome of each picked sample that has a blind label."""
    with store.snapshot():
        answered = store.db.values(
            f"""SELECT sample FROM labels
            WHERE origin = 'blind' AND grade IS NOT NULL AND sample IN ({PICKED})"""
        )
        labels: dict[int, list[Label]] = defaultdict(list)
        for key, label in store.labels.among(answered):
            labels[key].append(label)
        draws = [store.draws.population(number) for number in store.draws.all()]
    grades = {key: drawn_grade(given) for key, given in labels.items()}
    outcomes = {key: float(grade.positive) if grade else TIE for key, grade in grades.items()}
    return BlindLabels(draws, outcomes)
