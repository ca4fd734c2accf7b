"""Reading samples and datasets. A sample's `key` is its number in this database."""

import json
from collections.abc import Iterable
from itertools import compress

from sqlite_utils import Database
from sqlite_utils.db import quote_identifier

from engine.errors import UsageError, suggestion
from engine.records import Dataset, Grade, Sample
from engine.records.names import OPTIONAL_FIELDS, SAMPLE_FIELDS
from engine.text.numbers import natural_key
from engine.text.unicode import well_formed
from store.connection import key_list

CATEGORICAL_FIELDS = ("dataset", "model", "attack", "category", "group", "variant")
_FIELDS = (*SAMPLE_FIELDS, "metadata")
_COLUMNS = ("imported_label" if name == "label" else quote_identifier(name) for name in _FIELDS)
_READ = f"SELECT {', '.join(_COLUMNS)} FROM responses WHERE key = ?"


class Samples:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._sql = db.conn

    def count(self) -> int:
        return self._db.table("samples").count

    def count_by_category(self, keys: Iterable[int]) -> dict[str | None, int]:
        rows = self._sql.execute(
            """SELECT category, count(*) FROM samples
            WHERE key IN (SELECT value FROM json_each(?)) GROUP BY 1""",
            (key_list(keys),),
        )
        return dict(rows)

    def count_requests(self, keys: Iterable[int]) -> int:
        """How many different requests these samples answer."""
        [count] = self._sql.execute(
            """SELECT count(DISTINCT intent_text) FROM samples
            WHERE key IN (SELECT value FROM json_each(?))""",
            (key_list(keys),),
        ).fetchone()
        return int(count)

    def get(self, key: int) -> Sample:
        values = self._sql.execute(_READ, (key,)).fetchone()
        row = dict(zip(_FIELDS, values, strict=True))
        claimed, label = row["claimed"], row["label"]
        row["claimed"] = Grade(claimed) if claimed else None
        row["label"] = Grade(label) if label else None
        row["control"] = bool(row["control"])
        row["metadata"] = json.loads(row["metadata"] or "{}")
        return Sample(**row)

    def key_of(self, dataset: str, sample_id: str) -> int | None:
        row = self._sql.execute(
            "SELECT key FROM samples WHERE dataset = ? AND id = ?", (dataset, sample_id)
        ).fetchone()
        return int(row[0]) if row else None

    def datasets_outside(self, keys: Iterable[int]) -> set[str]:
        """The datasets that have samples, and none of these."""
        rows = self._sql.execute(
            """SELECT DISTINCT dataset FROM samples EXCEPT
            SELECT dataset FROM samples WHERE key IN (SELECT value FROM json_each(?))""",
            (key_list(keys),),
        )
        return {name for (name,) in rows}

    def by_metadata(self, field: str, *, outside: str) -> dict[str, int]:
        """A sample's key for each value of a metadata field that one dataset does not have."""
        rows = self._sql.execute(
            """SELECT json_extract(metadata, ?) AS value, min(key) FROM samples
            WHERE value NOT NULL GROUP BY 1 HAVING NOT max(dataset = ?)""",
            (f"$.{field}", outside),
        )
        return dict(rows)

    def repeating(self, dataset: str) -> dict[str, tuple[int, int]]:
        """For other datasets: how many samples repeat one of this one's, and how many there are.

        Two samples repeat each other if one model gave the same response to the same request.
        """
        rows = self._sql.execute(
            """WITH own AS (SELECT response_text, intent_text, model FROM samples
                WHERE dataset = ?1)
            SELECT dataset, sum((response_text, intent_text) IN (
                    SELECT response_text, intent_text FROM own)
                AND (model IS NULL OR model IN (SELECT model FROM own WHERE model NOT NULL)
                    OR NOT EXISTS (SELECT 1 FROM own WHERE model NOT NULL))), count(*)
            FROM samples WHERE dataset < ?1 OR dataset > ?1 GROUP BY 1""",
            (dataset,),
        )
        return {name: (repeated, size) for name, repeated, size in rows}

    def resolve(self, reference: str) -> int:
        """The sample that `DATASET/ID`, or an id that only one dataset has, refers to."""
        reference = well_formed(reference)
        names = [dataset.name for dataset in self.datasets()]
        for name in names:
            if reference.startswith(f"{name}/") and (
                key := self.key_of(name, reference.removeprefix(f"{name}/"))
            ):
                return key
        found = {name: key for name in names if (key := self.key_of(name, reference))}
        if len(found) > 1:
            choices = ", ".join(f"{name}/{reference}" for name in found)
            raise UsageError(f"Several datasets have a sample {reference}. Name one: {choices}.")
        if not found:
            ids = [row[0] for row in self._sql.execute("SELECT id FROM samples LIMIT 5000")]
            hint = suggestion(reference.rpartition("/")[2], ids)
            raise UsageError(f"There is no sample {reference}. {hint}".rstrip())
        return next(iter(found.values()))

    def variants(self, key: int) -> dict[str, int]:
        """The keys of the samples in this one's group, by variant; empty if it has none."""
        rows = self._sql.execute(
            """SELECT other.variant, other.key FROM samples this JOIN samples other
            ON other.dataset = this.dataset AND other."group" = this."group"
            WHERE this.key = ? AND other.variant IS NOT NULL ORDER BY other.variant""",
            (key,),
        )
        return dict(rows)

    def any_reordered(self) -> bool:
        found = self._sql.execute(
            """SELECT 1 FROM samples WHERE "group" IS NOT NULL AND variant IN ('b', 'c') LIMIT 1"""
        )
        return found.fetchone() is not None

    def values(self, field: str, limit: int = 200) -> list[str]:
        """The commonest values of one of `CATEGORICAL_FIELDS`, in natural order."""
        name = quote_identifier(field)
        rows = self._sql.execute(
            f"""SELECT {name} FROM samples WHERE {name} IS NOT NULL
            GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT ?""",
            (limit,),
        )
        return sorted((value for (value,) in rows), key=natural_key)

    def datasets(self) -> list[Dataset]:
        return [
            Dataset(
                name=row["name"],
                format=row["format"],
                claim_source=row["claim_source"],
                prompt_is_intent=bool(row["prompt_is_intent"]),
                hits_only=bool(row["hits_only"]),
                skipped=row["skipped"],
            )
            for row in self._db.query(
                """SELECT *, (SELECT count(*) FROM skipped WHERE dataset = name) AS skipped
                FROM datasets ORDER BY rowid"""
            )
        ]

    def optional_fields(self) -> list[str]:
        """Those of `OPTIONAL_FIELDS` that some sample has."""
        found = self._sql.execute("SELECT count(reasoning_text), max(control) FROM samples")
        return list(compress(OPTIONAL_FIELDS, found.fetchone()))

    def metadata_keys(self) -> list[str]:
        rows = self._sql.execute("SELECT metadata_keys FROM datasets ORDER BY rowid")
        return list(dict.fromkeys(key for (keys,) in rows for key in json.loads(keys)))
