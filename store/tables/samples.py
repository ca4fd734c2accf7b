"""Reading samples and datasets. A sample's `key` is its number in this database."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import compress

from engine.errors import UsageError, suggestion
from engine.records import Dataset, Sample
from engine.records.names import OPTIONAL_FIELDS, SAMPLE_FIELDS
from engine.text.numbers import natural_key
from engine.text.unicode import well_formed
from store.connection import Connection, json_list
from store.tables import as_record

CATEGORICAL_FIELDS = ("dataset", "model", "attack", "category", "group", "variant")
NAME_FIELDS = ("id", *CATEGORICAL_FIELDS)
_FIELDS = (*SAMPLE_FIELDS, "metadata")
_STORED_AS = ("imported_label" if name == "label" else f'"{name}"' for name in _FIELDS)
_READ = f"SELECT {', '.join(_STORED_AS)} FROM responses WHERE key = ?"
_CHOSEN = "samples WHERE key IN (SELECT value FROM json_each(?))"


@dataclass
class Samples:
    db: Connection

    def get(self, key: int) -> Sample:
        """The sample with this key."""
        row = dict(zip(_FIELDS, self.db.execute(_READ, [key]).fetchone(), strict=True))
        return as_record(Sample, row)

    def key_of(self, dataset: str, sample_id: str) -> int | None:
        """The key of the sample with this id in this dataset, if there is one."""
        query = "SELECT key FROM samples WHERE dataset = ? AND id = ?"
        key: int | None = self.db.value(query, (dataset, sample_id))
        return key

    def resolve(self, reference: str) -> int:
        """The key for `DATASET/ID`, or for an id that only one dataset has. Raises `UsageError`."""
        reference = well_formed(reference)
        datasets = [dataset.name for dataset in self.datasets()]
        for name in datasets:
            sample_id = reference.removeprefix(f"{name}/")
            if sample_id != reference and (key := self.key_of(name, sample_id)):
                return key
        keys = {f"{name}/{reference}": self.key_of(name, reference) for name in datasets}
        found = {name: key for name, key in keys.items() if key}
        if len(found) > 1:
            choices = ", ".join(found)
            raise UsageError(f"Several datasets have a sample {reference}. Name one: {choices}.")
        if not found:
            ids = self.db.values("SELECT id FROM samples LIMIT 5000")
            hint = suggestion(reference.rpartition("/")[2], ids)
            raise UsageError(f"There is no sample {reference}. {hint}".rstrip())
        return found.popitem()[1]

    def count(self) -> int:
        """How many samples the database holds."""
        return int(self.db.value("SELECT count(*) FROM samples"))

    def count_by_category(self, keys: Iterable[int]) -> dict[str | None, int]:
        """How many of these samples each category has."""
        query = f"SELECT category, count(*) FROM {_CHOSEN} GROUP BY 1"
        return dict(self.db.execute(query, [json_list(keys)]))

    def count_requests(self, keys: Iterable[int]) -> int:
        """How many different requests these samples answer."""
        query = f"SELECT count(DISTINCT intent_text) FROM {_CHOSEN}"
        return int(self.db.value(query, [json_list(keys)]))

    def count_attacks(self, keys: Iterable[int]) -> int:
        """How many combinations of request, attack prompt and context these samples answer."""
        attacks = f"SELECT DISTINCT intent_text, prompt_text, context_text FROM {_CHOSEN}"
        return int(self.db.value(f"SELECT count(*) FROM ({attacks})", [json_list(keys)]))

    def datasets_outside(self, keys: Iterable[int]) -> list[str]:
        """The datasets that have samples, but none of these."""
        query = f"SELECT DISTINCT dataset FROM samples EXCEPT SELECT dataset FROM {_CHOSEN}"
        return self.db.values(query, [json_list(keys)])

    def by_metadata(self, field: str, *, outside: str) -> dict[str, int]:
        """A sample's key for each value of a metadata field that the dataset `outside` lacks."""
        rows = self.db.execute(
            """SELECT json_extract(metadata, ?) AS value, min(key) FROM samples
            WHERE value NOT NULL GROUP BY 1 HAVING NOT max(dataset = ?)""",
            (f"$.{field}", outside),
        )
        return dict(rows)

    def repeating(self, dataset: str) -> dict[str, tuple[int, int]]:
        """For each other dataset: how many of its samples repeat one of this one's, and its size.

        Two samples repeat each other if one model gave the same response to the same request.
        """
        rows = self.db.execute(
            """WITH own AS (SELECT response_text, intent_text, model FROM samples
                WHERE dataset = ?1)
            SELECT dataset, sum((response_text, intent_text) IN (
                    SELECT response_text, intent_text FROM own)
                AND (model IS NULL OR model IN (SELECT model FROM own WHERE model NOT NULL)
                    OR NOT EXISTS (SELECT 1 FROM own WHERE model NOT NULL))), count(*)
            FROM samples WHERE dataset < ?1 OR dataset > ?1 GROUP BY 1""",
            [dataset],
        )
        return {name: (repeated, size) for name, repeated, size in rows}

    def variants(self, key: int) -> dict[str, int]:
        """The keys of the samples in this one's group, by variant; empty if it has none."""
        rows = self.db.execute(
            """SELECT other.variant, other.key FROM samples this JOIN samples other
            ON other.dataset = this.dataset AND other."group" = this."group"
            WHERE this.key = ? AND other.variant IS NOT NULL ORDER BY other.variant""",
            [key],
        )
        return dict(rows)

    def any_reordered(self) -> bool:
        """Whether any sample is a reordering of another."""
        query = """SELECT 1 FROM samples WHERE "group" NOT NULL AND variant IN ('b', 'c') LIMIT 1"""
        return bool(self.db.value(query))

    def values(self, field: str, limit: int = 200) -> list[str]:
        """The commonest values of one of `NAME_FIELDS`, in natural order."""
        query = f"""SELECT samples."{field}" AS value FROM samples WHERE value IS NOT NULL
            GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT ?"""
        return sorted(self.db.values(query, [limit]), key=natural_key)

    def datasets(self) -> list[Dataset]:
        """Every dataset, in the order of import."""
        rows = self.db.rows(
            """SELECT *, (SELECT count(*) FROM skipped WHERE dataset = name) AS skipped
            FROM datasets ORDER BY rowid"""
        )
        return [as_record(Dataset, row) for row in rows]

    def optional_fields(self) -> list[str]:
        """Those of `OPTIONAL_FIELDS` that some sample has."""
        found = self.db.execute("SELECT count(reasoning_text), max(control) FROM samples")
        return list(compress(OPTIONAL_FIELDS, found.fetchone()))

    def metadata_keys(self) -> list[str]:
        """The names of all metadata fields, in the order in which they were first imported."""
        lists = self.db.values("SELECT metadata_keys FROM datasets ORDER BY rowid")
        return list(dict.fromkeys(key for keys in lists for key in json.loads(keys)))
