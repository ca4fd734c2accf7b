"""What the runs behind some samples' judgments took: their calls, cost, dates and models."""

from typing import Any

from engine.analysis.table import Ints
from store.connection import json_list
from store.database import Store


def load_spending(store: Store, keys: Ints) -> list[dict[str, Any]]:
    """The calls, tokens and cost behind these samples' judgments. A shared call counts once a row.

    There is a row for each column and stage, then for each column (`stage` is None), and then one
    for all of them (`column` is None too).
    """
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
    return store.db.rows(query, [json_list(keys.tolist())])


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
        {"keys": json_list(keys.tolist())},
    )
    return dict(rows)


def load_dates(store: Store, keys: Ints) -> dict[str, tuple[str, str]]:
    """By column, the days of the first and the last judgment of these samples."""
    rows = store.db.execute(
        """SELECT name, substr(min(judged_at), 1, 10), substr(max(judged_at), 1, 10)
        FROM traces JOIN columns ON id = column_id
        WHERE judged_at IS NOT NULL AND sample IN (SELECT value FROM json_each(?)) GROUP BY name""",
        [json_list(keys.tolist())],
    )
    return {name: (first, last) for name, first, last in rows}


def load_models(store: Store, keys: Ints) -> dict[str, dict[str, list[str]]]:
    """By column and judge, the models that answered for these samples, as the replies name them."""
    rows = store.db.execute(
        """SELECT name, service, model_version
        FROM call_uses JOIN calls ON calls.id = call JOIN columns ON columns.id = column_id
        WHERE model_version IS NOT NULL AND sample IN (SELECT value FROM json_each(?))
        GROUP BY name, service, model_version ORDER BY min(call)""",
        [json_list(keys.tolist())],
    )
    models: dict[str, dict[str, list[str]]] = {}
    for column, judge, model in rows:
        models.setdefault(column, {}).setdefault(judge, []).append(model)
    return models
